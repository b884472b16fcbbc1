"""Telling browsers apart, so that an upload reaches only the browser that sent it."""

import secrets
from collections.abc import Mapping

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

NAME = "cv_engine_browser"


def browser_of(cookies: Mapping[str, str]) -> str:
    """The secret that stands for one browser. It is empty only where no server runs, as in Streamlit's AppTest."""
    return cookies.get(NAME, "")


class BrowserCookie:
    """Middleware that gives each browser a random cookie, which scripts cannot read.

    A request without the cookie goes on with a new one, so clients that keep no cookies share nothing either.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or browser_of(HTTPConnection(scope).cookies):
            await self.app(scope, receive, send)
            return

        cookie = f"{NAME}={secrets.token_urlsafe(32)}"
        request_headers = MutableHeaders(scope=scope)
        request_headers["cookie"] = "; ".join([*request_headers.getlist("cookie"), cookie])
        # Only a page sets it. A proxy may cache a script or a picture, and would hand its cookie to everyone.
        opens_a_page = "text/html" in request_headers.get("accept", "")

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                # With SameSite=Strict, a link followed from an email would arrive without it, and replace it.
                secure = "; Secure" if scope["scheme"] == "https" else ""
                response_headers = MutableHeaders(scope=message)
                response_headers.append("set-cookie", f"{cookie}; Path=/; HttpOnly; SameSite=Lax{secure}")
                response_headers["cache-control"] = "no-store"
            await send(message)

        await self.app(scope, receive, send_with_cookie if opens_a_page else send)

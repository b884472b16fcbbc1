"""Refusing requests that another website makes a visitor's browser send here."""

import ipaddress
import logging
import socket
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_POLICY_VIOLATION = 1008
_REMEDY = "If that is how people reach this dashboard, start cv-engine with --public-url and the address they use."
_log = logging.getLogger(__name__)


class Guard:
    """Middleware that checks the Host and Origin of every request and websocket.

    It has to come before Streamlit's own check, which asks an outside service for this machine's public address
    whenever it meets an origin that it does not know. So this lets through only origins that Streamlit knows:
    the request's own host, and those in `server.corsAllowedOrigins`, which `--public-url` sets.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.origins = set(st.get_option("server.corsAllowedOrigins"))
        machine = socket.gethostname().lower()
        self.names = {"localhost", machine, f"{machine}.local"}
        self.names.update(_host_name(origin) for origin in self.origins)
        self.names.update(name.lower() for name in st.get_option("server.allowedHosts"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reason = None if scope["type"] == "lifespan" else self._reason_to_refuse(Headers(scope=scope))
        if reason is None:
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            _log.warning(reason)  # The browser shows a blank page and no reason.
            await WebSocketClose(_POLICY_VIOLATION)(scope, receive, send)
        else:
            await PlainTextResponse(reason, status_code=403)(scope, receive, send)

    def _reason_to_refuse(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_ours(_host_name(f"//{host}")):
            return f"Refused a request for the host {host!r}. {_REMEDY}"
        if origin is not None and origin not in {f"http://{host}", f"https://{host}", *self.origins}:
            return f"Refused a request from a page of {origin!r}. {_REMEDY}"
        return None

    def _is_ours(self, name: str) -> bool:
        """A website can point its own name at this machine. It cannot do that with a numeric address."""
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return bool(name) and any(fnmatchcase(name, pattern) for pattern in self.names)
        return True


def _host_name(url: str) -> str:
    """In lower case and without the port. Empty if the URL is malformed."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""

"""Closing the sessions of tabs that have gone.

Streamlit keeps up to 128 of them in case they reconnect, and never closes one: it waits for Python's garbage
collector. Each holds its page's data and an event loop, which is three open files. macOS allows a process 256.
"""

import asyncio

from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit import runtime

MAX_WAITING = 20
SECONDS_TO_RECONNECT = 60  # Below Streamlit's `server.disconnectedSessionTTL`, after which it cannot be closed.


class SessionCloser:
    """Middleware that lets only a few sessions wait for their tab to reconnect, and not for long.

    A tab that comes back later gets a new session, as after a reload: its settings are in its URL, and its file is
    in the store.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self.app(scope, receive, send)
        finally:
            if scope["type"] == "websocket":
                waiting = _waiting_sessions()
                _close_unless_reconnected(waiting[:-MAX_WAITING])
                asyncio.get_running_loop().call_later(SECONDS_TO_RECONNECT, _close_unless_reconnected, waiting)


def _waiting_sessions() -> list[str]:
    """The ids of the sessions without a connection, oldest first. Streamlit has no public way to list them."""
    sessions = runtime.get_instance()._session_mgr.list_sessions()
    return [each.session.id for each in sessions if not each.is_active()]


def _close_unless_reconnected(session_ids: list[str]) -> None:
    streamlit = runtime.get_instance()
    for session_id in session_ids:
        if not streamlit.is_active_session(session_id):
            streamlit.close_session(session_id)

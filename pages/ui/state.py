"""The settings that a user has chosen. The URL holds them all, so a link, a reload and Back each give the same view."""

from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from cv_engine.study.settings import NAME_OF_KEY, from_url, to_url


def chosen() -> dict[str, Any]:
    """The settings that the user set, by their full names."""
    return st.session_state.setdefault("chosen", {})  # type: ignore[no-any-return]


def choose(**values: Any) -> None:
    """Change settings, from a widget's callback. None gives one back to its default.

    Every widget that reruns the page calls this, if need be with no values. It tells `follow_url` that the run was
    not caused by Back, though the browser's URL may still lag behind an earlier move.
    """
    st.session_state["chosen"] = {name: value for name, value in (chosen() | values).items() if value is not None}
    st.session_state["just_chose"] = True


def follow_url() -> dict[str, Any]:
    """What each page starts with: take the settings from the URL, or put those just chosen there. Returns them."""
    query = {key: text for key, text in st.query_params.items() if key in NAME_OF_KEY}
    if not st.session_state.pop("just_chose", False):
        st.session_state["chosen"] = from_url(query)
    elif query != (wanted := to_url(chosen())):
        others = {key: text for key, text in st.query_params.items() if key not in NAME_OF_KEY}
        st.query_params.from_dict(others | wanted)  # Each write is a step in the browser's history, so there is one.
    return chosen()


def carry_through_menu() -> None:
    """Streamlit's menu empties the query. Fill it in before the new page enters the browser's history.

    The router calls this before `st.navigation`, where Streamlit has no public way to say which page is wanted.
    """
    context = get_script_run_ctx()
    if context is None or st.query_params or not chosen():
        return
    left_page, left_path = st.session_state.get("shown page", (None, None))
    is_other_page = context.pages_manager.intended_page_script_hash != left_page
    # After Back, the browser's address is already the new page's. After a click in the menu, it is still the old one.
    if is_other_page and _page_in_address() == left_path:
        st.query_params.from_dict(to_url(chosen()))


def note_page(url_path: str) -> None:
    """The router calls this after `st.navigation`."""
    if (context := get_script_run_ctx()) is not None:
        st.session_state["shown page"] = context.page_script_hash, url_path


def _page_in_address() -> str:
    path = urlsplit(st.context.url or "").path.strip("/")
    return path.removeprefix(st.get_option("server.baseUrlPath").strip("/")).strip("/")

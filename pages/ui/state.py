"""The settings that a user has chosen. The URL holds them all, so a link, a reload and Back each give the same view."""

from typing import Any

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
    """Streamlit's menu empties the query. The router fills it in before the new page enters the browser's history.

    Back may lead to an empty query too, and Streamlit has no public way to tell the two apart.
    """
    context = get_script_run_ctx()
    if context is not None and not context.is_history_navigation and not st.query_params and chosen():
        st.query_params.from_dict(to_url(chosen()))


@st.fragment(run_every="7D")
def run_again_on_reconnect() -> None:
    """A tab that wakes may get a new session, which knows no settings until the page has run: the menu would lose them.

    Streamlit runs a page again on reconnecting only if it has a timed fragment, so here is one that does nothing.
    """

"""What a browser session remembers: the settings its user chose, mirrored in the URL, and its own file."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from cv_engine.study.datasets import Dataset, Upload
from cv_engine.study.settings import CONTROLS, Settings, from_url, to_url
from cv_engine.study.study import Study


@dataclass(frozen=True)
class Files:
    """The file in use, and a later one that could not be read, with the reason."""

    upload: Upload | None = None
    data: Dataset | None = None
    refused: Upload | None = None
    reason: ValueError | None = None

    def after_reading(self, upload: Upload) -> "Files":
        try:
            return Files(upload, upload.read())
        except ValueError as error:
            return Files(self.upload, self.data, upload, error.with_traceback(None))


served = Files()
"""The command line's FILE, which every session starts with."""


def files() -> Files:
    return st.session_state.get("files", served)  # type: ignore[no-any-return]


def read(upload: Upload) -> None:
    """A failure changes neither the data nor the settings."""
    before = files()
    st.session_state["files"] = now = before.after_reading(upload)
    if now.data is not None and now.refused is None:
        if before.data is None or before.data.identity != now.data.identity:
            choose(series=None, strategy=None, year=None, trials=None, T=None)
        choose(data="file")


def holdouts_seen() -> dict[str, str]:
    """The score of each holdout that was opened, by its data's identity."""
    return st.session_state.setdefault("holdouts_seen", {})  # type: ignore[no-any-return]


def chosen() -> dict[str, Any]:
    return st.session_state.setdefault("chosen", {})  # type: ignore[no-any-return]


def choose(**values: Any) -> None:
    """For callbacks. None gives a setting back to its default."""
    st.session_state["chosen"] = {name: value for name, value in (chosen() | values).items() if value is not None}
    st.session_state["just_chose"] = True


def _follow_url(page: str) -> None:
    """Take settings from a link or the browser's history, then write them all back."""
    query = {key: text for key, text in st.query_params.items() if key in CONTROLS}
    last_page, last_query = st.session_state.get("last_url", (None, None))
    # While a slider is moving, the browser's URL lags behind it.
    if not st.session_state.pop("just_chose", False) and query != last_query:
        kept = {name: value for name, value in chosen().items() if page != last_page or name == "holdout"}
        st.session_state["chosen"] = kept | from_url(query)
    wanted = to_url(chosen())
    for key in query.keys() - wanted.keys():
        del st.query_params[key]
    if changed := {key: text for key, text in wanted.items() if query.get(key) != text}:
        st.query_params.update(changed)
    st.session_state["last_url"] = page, wanted


def settings(page: str) -> Settings:
    """What a page that uses no data starts with."""
    _follow_url(page)
    return Settings(**chosen())


def study(page: str) -> Study:
    """What every other page starts with."""
    _follow_url(page)
    return Study.of(chosen(), files().data)

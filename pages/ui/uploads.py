"""The user's file on a page: taking it in, finding it again, and asking for it when it is gone."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.typing import UploadedFile

from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted
from cv_engine.reading import MAX_BYTES
from cv_engine.reading.files.sources import is_table
from cv_engine.study.datasets import Dataset
from cv_engine.study.settings import to_url
from cv_engine.study.uploads import Upload, by_name
from pages.server import store
from pages.server.cookie import browser_of
from pages.server.file_links import NO_FILE, FileLink
from pages.server.seen import MARKS
from pages.server.store import STORE, FileGone, KeptFile
from pages.ui import state

USUAL_HOLDOUT_PERCENT = 20
_DATA_PAGE = "pages/data.py"
_MEGABYTES = MAX_BYTES // 10**6
_SETTINGS_OF_A_FILE = (
    "file",
    "subject",
    "strategy",
    "series",
    "periods_per_year",
    "holdout_percent",
    "n_trials",
    "n_periods",
    "parameter_across",
    "parameter_up",
)


@dataclass(frozen=True)
class Refusal:
    """A file that cannot be read as `link` says, and why."""

    kept: KeptFile
    link: FileLink
    reason: InputError


def browser() -> str:
    """The browser's secret. The session remembers it, because a dropped connection takes the cookies with it."""
    secret: str = st.session_state.setdefault("browser", browser_of(st.context.cookies) or secrets.token_urlsafe())
    return secret


def has_file(chosen: Mapping[str, Any]) -> bool:
    """Whether the link or the command names a file, even while built-in data is shown."""
    return _named_file(chosen) != NO_FILE


def file_in_use(chosen: Mapping[str, Any]) -> Dataset | None:
    """The file that the settings ask for, or None for built-in data. If it cannot be had, the page stops here."""
    data = linked_file(chosen)
    if any(kept.refused and not kept.was_read for kept in STORE.files_of(browser())):
        label = ":orange[**Your latest file is not read yet, so this is other data. See why →**]"
        st.page_link(_DATA_PAGE, label=label, query_params=to_url(chosen))
    return data


def linked_file(chosen: Mapping[str, Any]) -> Dataset | None:
    """As `file_in_use`, but with no word on a later file that was refused."""
    if (link := store.link_of(chosen)) is None:
        return None
    try:
        with st.spinner("Reading your file…"):
            data = store.read(browser(), link)
    except FileGone:
        st.title("This link needs your file", anchor=False)
        explain_gone()
        drop_box()
        st.stop()
    except InputError as reason:
        st.title("Your file is not read yet", anchor=False)
        st.text(str(reason))
        st.page_link(_DATA_PAGE, label=":primary[**Settle this on the Data page →**]", query_params=to_url(chosen))
        st.stop()
    if (own := STORE.find(browser(), link.id)) is not None:
        own.settings = {name: chosen[name] for name in _SETTINGS_OF_A_FILE if name in chosen}
    return data


def is_here(link: FileLink) -> bool:
    """Whether the link's file is this browser's or the command's."""
    try:
        store.find(browser(), link)
    except FileGone:
        return False
    return True


def own_upload(link: FileLink) -> KeptFile | None:
    """The link's file if this browser can have it forgotten, which the command's cannot be."""
    served = store.served_file()
    return None if served and served.link.id == link.id else STORE.find(browser(), link.id)


def explain_gone() -> None:
    """Why the link's file is missing, and the way on without it."""
    st.info(
        "The file is no longer here, or was uploaded in another browser. "
        "Drop the same file again, and the link's settings come back with it."
    )
    st.button("Go on without it", on_click=_leave_file)


def drop_box(*, on_data_page: bool = False) -> None:
    """The upload box. A file that is refused, or needs an answer, leads to the Data page."""
    # Streamlit's own hint rounds the limit up to 1 GB.
    st.html("<style>[data-testid=stFileUploaderDropzoneInstructions] { display: none }</style>")
    n_drops = st.session_state.setdefault("n_drops", 0)
    files = st.file_uploader(
        f"Drop your backtest here: CSV, Excel or Parquet, several files or a zip, up to {_MEGABYTES} MB in all.",
        accept_multiple_files=True,
        key=f"drop {n_drops}",
        max_upload_size=_MEGABYTES,
        on_change=state.choose,
        help=f"It stays in the server's memory, for this browser alone, until {store.HOURS_KEPT} hours after last use.",
    )
    holdout_percent = state.chosen().get("holdout_percent")
    sets_aside = st.checkbox(
        f"Hold out the last {holdout_percent or USUAL_HOLDOUT_PERCENT} % of the next file's dates",
        bool(holdout_percent),
        on_change=state.choose,
        help="Tick this before you drop the file. No page then shows those dates, and you can score them once.",
    )
    if not files:
        return
    st.session_state["n_drops"] += 1  # A new key gives an empty box.
    with st.spinner("Reading your file…"):
        kept = STORE.keep(browser(), _take_over(files))
        is_read = _open_dropped(kept, (holdout_percent or USUAL_HOLDOUT_PERCENT) if sets_aside else None)
    if is_read or on_data_page:
        st.rerun()
    st.switch_page(_DATA_PAGE, query_params=to_url(state.chosen()))


def open_file(link: FileLink) -> bool:
    """Put a kept file in use, read as `link` says. A refusal changes neither the data in use nor its settings."""
    if not is_here(link):
        return False
    kept = store.own_copy(browser(), link)
    try:
        store.read(browser(), link)
    except InputError:
        kept.refused = link
        return False
    kept.refused = None
    its_settings = {} if _is_awaited(link) else dict.fromkeys(_SETTINGS_OF_A_FILE) | kept.settings
    state.choose(**its_settings | {"source": None, "file": str(link)})
    return True


def return_to_file() -> None:
    """Leave the built-in data for the link's file, with the settings that the file last had."""
    own = STORE.find(browser(), _named_file(state.chosen()).id)
    its_settings = {} if own is None else dict.fromkeys(_SETTINGS_OF_A_FILE) | own.settings
    state.choose(**its_settings, source=None)


def latest_link(kept: KeptFile) -> FileLink:
    """The file as it was last read."""
    return FileLink.parse(kept.settings["file"]) if "file" in kept.settings else kept.link


def refusal(chosen: Mapping[str, Any]) -> Refusal | None:
    """The file that waits for an answer or for dismissal, if there is one."""
    for link in filter(None, [*(kept.refused for kept in STORE.files_of(browser())), store.link_of(chosen)]):
        try:
            store.read(browser(), link)
        except FileGone:
            continue
        except InputError as reason:
            return Refusal(store.find(browser(), link), link, reason)
    return None


def dismiss(kept: KeptFile) -> None:
    """Give up on a refused reading. A file that never had a good one is forgotten."""
    kept.refused = None
    if not kept.was_read:
        STORE.forget(browser(), kept.link.id)


def forget(kept: KeptFile) -> None:
    """Drop the file and all that came of it."""
    STORE.forget(browser(), kept.link.id)
    MARKS.forget_scores(browser(), kept.identity)
    if _named_file(state.chosen()).id == kept.link.id:
        _leave_file()


def _take_over(files: Sequence[UploadedFile]) -> Upload:
    """The dropped files. A dragged folder brings its pictures and logs along, which are left out."""
    tables = [file for file in files if is_table(file.name) or file.name.lower().endswith(".zip")] or files
    if len(tables) < len(files):
        st.toast(f"Left out, as no table: {counted(len(files) - len(tables), 'file')}.")
    upload = Upload(by_name([(file.name, file.getvalue()) for file in tables]))
    # Streamlit would hold its own copy for as long as the session lasts.
    for file in files:
        file.close()
    if (context := get_script_run_ctx()) is not None:
        context.uploaded_file_mgr.remove_session_files(context.session_id)
    return upload


def _open_dropped(kept: KeptFile, holdout_percent: int | None) -> bool:
    for earlier in STORE.files_of(browser()):
        if earlier.refused and earlier is not kept:
            dismiss(earlier)
    named = _named_file(state.chosen())
    link = named if named.id == kept.link.id else latest_link(kept)
    if holdout_percent:
        kept.settings["holdout_percent"] = holdout_percent
        if _is_awaited(link):
            state.choose(holdout_percent=holdout_percent)
    return open_file(link)


def _named_file(chosen: Mapping[str, Any]) -> FileLink:
    return store.link_of({**chosen, "source": "file"}) or NO_FILE


def _is_awaited(link: FileLink) -> bool:
    """Whether the settings in force were made for this file. `?data=file` alone awaits any file."""
    chosen = state.chosen()
    return _named_file(chosen).id == link.id or store.link_of(chosen) == NO_FILE


def _leave_file() -> None:
    state.choose(source=None, **dict.fromkeys(_SETTINGS_OF_A_FILE))

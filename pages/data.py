from dataclasses import replace
from typing import Any

import streamlit as st

import cv_engine as cv
from cv_engine._core.folders import ASSETS
from cv_engine._core.wording import quote
from cv_engine.plot.path_figures import history
from cv_engine.reading import MAX_BYTES
from cv_engine.reading.meaning.shapes import KINDS
from cv_engine.report import sentences, tables
from cv_engine.study.datasets import Upload
from cv_engine.study.path_views import score_holdout
from cv_engine.study.study import Study
from pages.ui import controls, show, state

AUTOMATIC = "Work it out"
CORRECTIONS: dict[str, tuple[str, dict[Any, str]]] = {
    "kind": ("The values are", {kind: label for label, kind in KINDS.items()}),
    "percent": ("Returns are in", {True: "Percent", False: "Fractions"}),
    "date_order": ("Dates are", {"dmy": "Day first", "mdy": "Month first"}),
    "decimal": ("The decimal mark is", {".": "A point", ",": "A comma"}),
}
MAX_LISTED_COLUMNS = 2000


def take_upload() -> None:
    if (file := st.session_state["upload"]) is not None:
        state.read(Upload(file.name, file.getvalue()))


def reread(upload: Upload, option: str, value: Any) -> None:
    options = {name: old for name, old in (upload.options | {option: value}).items() if old not in (None, [])}
    state.read(replace(upload, options=options))


def correction(widget: Any, upload: Upload, option: str, label: str, choices: Any, **more: Any) -> None:
    key = f"read_{option}"
    st.session_state[key] = upload.options.get(option, [] if widget is st.multiselect else None)
    widget(label, choices, key=key, on_change=lambda: reread(upload, option, st.session_state[key]), **more)


def corrections(upload: Upload, table: cv.Table | None) -> None:
    for column, (option, (label, names)) in zip(st.columns(4), CORRECTIONS.items(), strict=True):
        with column:
            labels = {None: AUTOMATIC} | names
            correction(st.selectbox, upload, option, label, list(labels), format_func=labels.get, placeholder=AUTOMATIC)
    if table is not None:
        correction(
            st.multiselect, upload, "columns", "Columns", table.available[:MAX_LISTED_COLUMNS], placeholder=AUTOMATIC
        )
        if len(table.sheets) > 1:
            correction(st.selectbox, upload, "sheet", "Sheet", table.sheets, placeholder=AUTOMATIC)


def ask(upload: Upload, question: cv.Ambiguity) -> None:
    """Nothing is preselected: the right answer is what the file does not say."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        answer = st.selectbox("Your choice", list(question.choices), index=None, width=420)
        choice = upload, question.option, question.choices.get(answer or "")
        st.button("Read it this way", type="primary", on_click=reread, args=choice, disabled=answer is None)


def holdout(study: Study) -> None:
    s, seen = study.settings, state.holdouts_seen()
    on = st.toggle("Set aside the last dates", bool(s.holdout), help="No page sees them. 20 % is a good start.")
    if on != bool(s.holdout):
        state.choose(holdout=20 if on else 0)
        st.rerun()
    if on:
        controls.slider("holdout", s)
    if study.data.identity in seen:
        st.warning("This holdout has been seen. Whatever you change from now on is no longer tested on untouched data.")
        st.text(seen[study.data.identity])
    elif on:
        st.text(f"When your choices are final, score them once. Chosen now: {study.subject}.")
        if st.button("Open the holdout, once"):
            with show.explaining():
                seen[study.data.identity] = sentences.holdout(*score_holdout(study))
                st.rerun()


study, files = state.study("data"), state.files()
s, data = study.settings, study.data

with st.sidebar:
    controls.data(study)
    controls.number("year", s, placeholder=f"{data.periods_per_year:,.0f}, from the data")
    controls.number("rf", s)

st.title("What data is this, and how was it read?", anchor=False)
st.file_uploader(
    "Prices, equity curves, a column of returns for each variant, or `split, date, return`. "
    f"CSV, text, Excel or Parquet, up to {MAX_BYTES // 10**6} MB. It stays in memory, for this browser tab only.",
    key="upload",
    on_change=take_upload,
    max_upload_size=MAX_BYTES // 10**6,
)
if files.refused is not None:
    st.warning(
        "This file needs a choice from you." if isinstance(files.reason, cv.Ambiguity) else "This file was not read."
    )
    st.text(f"{quote(files.refused.name)}: {files.reason}\nThe data below is still in use.")
    if isinstance(files.reason, cv.Ambiguity):
        ask(files.refused, files.reason)
    corrections(files.refused, None)

picture, words = st.columns([3, 2], gap="large")
with picture:
    show.chart(history(data.returns), "The data, compounded")
with words:
    with show.explaining():
        st.text(sentences.data(study))
    st.text("\n".join(sentences.reading(data)))
    with st.container(horizontal=True):
        st.page_link("pages/paths.py", label=":primary[**See the paths →**]")
        st.page_link("pages/overfitting.py", label=":primary[**See the PBO →**]")

if s.data == "file" and files.upload is not None and files.refused is None and data.paths is None:
    st.subheader("Correct the reading", anchor=False)
    corrections(files.upload, data.table)

st.subheader("Holdout", anchor=False)
if data.paths is None:
    holdout(study)
else:
    st.text("These results were made on all their dates, so none can be set aside afterwards.")

st.subheader("The first returns, as fractions", anchor=False)
st.dataframe(tables.preview(data.returns))
with st.container(horizontal=True):
    show.download("Returns", data.returns.copy)
    if s.data == "ecb":
        for file in ASSETS / "ecb_euro_rates.csv", ASSETS / "NOTICE.txt":
            st.download_button(f"`{file.name}`", file.read_bytes, file.name, on_click="ignore")
    show.report_button(study)

import pandas as pd
import streamlit as st

from cv_engine import plot
from cv_engine._core.folders import ASSETS
from cv_engine._core.wording import time_text
from cv_engine.reading import Ambiguity, Table
from cv_engine.report import sentences
from cv_engine.study.datasets import ECB_FILE
from cv_engine.study.study import Study
from pages.server import store
from pages.server.file_links import FileLink
from pages.server.workers import CACHE
from pages.ui import controls, footer, holdouts, live, readings, show, state, uploads

PREVIEW_ROWS, PREVIEW_COLUMNS = 8, 30
CHART_PIXELS = 230


def refused_file(refusal: uploads.Refusal, last_good: Table | None = None) -> None:
    """The reader's question or its reason to refuse, with every control that could settle it."""
    question = refusal.reason if isinstance(refusal.reason, Ambiguity) else None
    editor = readings.Editor(refusal.link, last_good, question)
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            refused = "Your file was not read" if last_good is None else "Your file cannot be read this way"
            st.subheader("A question about your file" if question else refused, anchor=False)
            if refusal.kept.refused is None:  # The link or the command itself names this reading.
                st.button("Use built-in data", on_click=state.choose, kwargs={"source": "ecb"})
            else:
                label = "Dismiss this file" if last_good is None else "Undo the change"
                st.button(label, on_click=uploads.dismiss, args=(refusal.kept,))
        st.text(f"{refusal.kept.name}\n{refusal.reason}")
        editor.ask()
        editor.columns()
        editor.options()


def curve(study: Study) -> None:
    """A curve is a result too, so it stops short of any dates that could still be held out."""
    data, shown = study.data, holdouts.harmless_returns(study.data)
    if shown.empty:
        return
    benchmark = data.table.benchmark
    if benchmark is not None and not benchmark.loc[shown.index[0] : shown.index[-1]].count():
        benchmark = None
    drawing = plot.growth.drawing(shown, benchmark=benchmark, height=CHART_PIXELS)
    sentence = "This is what 1 grows to, as the data was read."
    if len(shown) < len(data.returns):
        sentence += " It stops early, so that you can still hold out the later dates."
    live.chart(drawing, "The data, compounded", sentence, key="data")


def holdout(study: Study) -> None:
    percent = study.settings.holdout_percent
    st.session_state["has holdout"] = bool(percent)
    st.toggle(
        "Set aside the last dates",
        key="has holdout",
        help="No page shows them. When your choices are final, you score them once.",
        on_change=state.choose,
        kwargs={"holdout_percent": None if percent else uploads.USUAL_HOLDOUT_PERCENT},
    )
    if percent:
        controls.slider("holdout_percent", study.settings)
    st.text(holdouts.holdout_sentence(study) or holdouts.before_any_holdout(study))
    if percent and holdouts.mark_of(study.data).score is None:
        st.text(f"Chosen now: {sentences.whose(study)}")
        if st.button("Open the holdout, once", on_click=state.choose):
            with show.explaining():
                holdouts.open_holdout(study)
                st.rerun()


def reopen(link: FileLink) -> None:
    uploads.open_file(link)


def kept_files(file_id: str | None) -> None:
    """The browser's other uploads. Their names are users' text, so they stand beside the buttons and not on them."""
    others = [each for each in store.STORE.files_of(uploads.browser()) if each.was_read and each.link.id != file_id]
    if others:
        st.subheader("Your other files" if file_id else "Your files", anchor=False)
    for kept in sorted(others, key=lambda each: each.name):
        with st.container(horizontal=True, vertical_alignment="center"):
            link = uploads.latest_link(kept)
            st.button("Open", key=f"open {link.id}", on_click=reopen, args=(link,))
            st.button("Forget", key=f"forget {link.id}", on_click=uploads.forget, args=(kept,))
            st.text(kept.name)


def preview(returns: pd.DataFrame) -> pd.DataFrame:
    head = returns.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    return head.set_axis(pd.Index(map(time_text, head.index), name=""))


chosen = state.follow_url()
link, refusal = store.link_of(chosen), uploads.refusal(chosen)
is_gone = link is not None and not uploads.is_here(link)
is_unread = refusal is not None and refusal.link == link
study = None if is_gone or is_unread else Study.of(chosen, uploads.linked_file(chosen), CACHE)

show.title("What data is this, and how was it read?", sentences.whose(study) if study else None)
if study is not None:
    holdouts.protect(study)
is_correction = study is not None and refusal is not None and refusal.kept.identity == study.data.identity
with st.container():
    if is_gone:
        uploads.explain_gone()
    if refusal is not None and not is_correction:
        refused_file(refusal)
words, picture = st.columns(2, gap="large")
with words:
    uploads.drop_box(on_data_page=True)
if study is None:
    kept_files(None)
    st.stop()

data, table = study.data, study.data.table
with st.sidebar:
    controls.data(study, without=("subject",))
    year = study.changed(periods_per_year=None).rates.periods_per_year
    controls.number("periods_per_year", study.settings, placeholder=f"{year:,.0f}, from the data")
    controls.number("risk_free_percent", study.settings)

with words:
    controls.subject(study)
    with st.container(horizontal=True, vertical_alignment="center"):
        if table.returns.columns.empty:
            show.link("splits", "See the splits")
        else:
            show.link("start" if link else "paths", "See the verdict" if link else "See the paths")
        if link is not None and (own := uploads.own_upload(link)) is not None:
            st.button("Forget this file", on_click=uploads.forget, args=(own,), help="It leaves the server's memory.")
with picture, show.explaining():
    curve(study)

if refusal is not None and is_correction:
    refused_file(refusal, table)
elif link is not None and table.run is None:
    editor = readings.Editor(link, table)
    editor.columns()
    editor.options()
with show.explaining():
    st.text("\n".join([sentences.data(study), *table.notes]))

if not table.returns.columns.empty:
    st.subheader("Holdout", anchor=False)
    if table.paths is None:
        holdout(study)
    else:
        st.text("These results were made on all their dates, so none can be set aside afterwards.")

    st.subheader("The first returns, as fractions", anchor=False)
    show.table(preview(data.returns), with_index=True)
    with st.container(horizontal=True):
        show.download("Returns", data.returns.copy)
        if study.settings.source == "ecb":
            for file in ECB_FILE, ASSETS / "NOTICE.txt":
                st.download_button(f"`{file.name}`", file.read_bytes, file.name, on_click="ignore")
        if holdouts.mark_of(data).has_seen(data.returns.index[-1:]):  # The report would give the results away.
            footer.report_button(study)
kept_files(link.id if link else None)

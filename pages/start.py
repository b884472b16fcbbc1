import streamlit as st

from cv_engine.reading.table import NO_RETURNS
from cv_engine.report import sentences, snippets
from cv_engine.report.panels import start, verdict
from cv_engine.report.panels.panel import Answer
from cv_engine.study.study import Study
from pages.server import workers
from pages.ui import controls, current, footer, holdouts, live, show, uploads
from pages.ui.waiting import result_of

HOW_IT_WORKS = """
1. **More than luck?** What the strategy earns just by moving with its benchmark (β) is taken away first. The signs of
   whole blocks of what is left are then flipped at random, 999 times, alike for all variants. That shows what the
   luckiest variant would earn with no skill. "Yes" needs luck to do as well at most one time in twenty.
2. **Does picking work?** The best variant on one half of the history is ranked on the other half, for many halves.
   PBO is how often it lands in the worse half. "Yes" needs a PBO below the range that no skill would give.
3. **Long enough?** A record is long enough if it shows an edge, or rules out a Sharpe of 1 beyond the benchmark.

"No" means that this record shows no more than luck gives. It does not prove that there is no edge.
"""
MARKS = {"yes": ":green[✔ Yes]", "no": ":red[✘ No]", "cannot tell": ":gray[? Cannot tell]"}


def introduce(study: Study) -> None:
    show.title("Can this backtest be believed?")
    words, box = st.columns(2, gap="large")
    words.markdown(
        "cv-engine replays a strategy on test periods that do not leak into its training. Then it measures whether "
        "the best backtest beat its benchmark, or was only the luckiest. Drop in your own, or explore an example below."
    )
    with box:
        uploads.drop_box()
    teach, research, weigh = st.columns(3, gap="medium")
    with teach:
        st.subheader("Watch noise turn into skill", anchor=False)
        live.panel(start.leak, study)
        show.link("leakage", "Take the lessons", lesson=1, reveal=None)
        show.link("splits", "See how splits close the leak")
    with research:
        st.subheader("See a strategy's paths", anchor=False)
        live.panel(start.some_paths, study)
        show.link("paths", "Open the paths")
    with weigh:
        st.subheader("Weigh blocks against length", anchor=False)
        live.panel(start.forces, study)
        show.link("trade_offs", "Choose S, N and k")
    with show.explaining():
        st.text(sentences.data(study))


def give_verdict(study: Study) -> None:
    with st.sidebar:
        controls.data(study, with_strategy=False)
        controls.variants(study, live_sliders=False)
    words, trials = st.columns([3, 1], vertical_alignment="bottom")
    with words:
        show.title("Can this backtest be believed?", sentences.whose_verdict(study))
    with trials:
        controls.trials(study)
    answers = result_of(workers.submit_frame(verdict.answers, study)).rest.answers
    if answers:
        luck, picking, length = st.columns(len(answers), border=True)
        with luck:
            show_answer(answers[0])
            show.link("overfitting", "See it against luck", overfitting_tab="Against luck")
        with picking:
            show_answer(answers[1])
            show.link("overfitting", "See the PBO" if study.has_variants else "See what PBO would need")
        with length:
            show_answer(answers[2])
            show.link("paths", "See the curve and its interval")
    live.panel(verdict.answers, study)
    with st.container(horizontal=True, vertical_alignment="center"):
        footer.report_button(study)
        show.link("data", "Check how the file was read")
        show.link("splits", "See the splits")
    footer.small_print(study, HOW_IT_WORKS, snippets.verdict)
    uploads.drop_box()


def show_answer(answer: Answer) -> None:
    """The question and the reason may hold the user's names, so they are plain text."""
    with st.container(gap=None):
        st.text(answer.question)
        st.header(MARKS[answer.answer], anchor=False)
        st.text(answer.reason)


study = current.study()
holdouts.mark_seen(study)
if study.settings.source != "file":
    introduce(study)
elif study.has_returns:
    give_verdict(study)
else:
    with st.sidebar:
        controls.data(study)
    show.title("Can this backtest be believed?", sentences.whose(study))
    st.text(NO_RETURNS)
    show.link("splits", "Check these splits for leaks")
    uploads.drop_box()

import streamlit as st

from cv_engine.experiments import ladder
from cv_engine.plot import lesson_figures as lessons
from cv_engine.plot import path_figures as paths
from cv_engine.plot import trade_off_figures as trade_offs
from cv_engine.report import sentences
from cv_engine.study.path_views import PathView
from cv_engine.study.rungs import first_and_last
from pages.ui import show, state

study = state.study("start")
show.title("Can this backtest be believed?")
st.markdown(
    "cv-engine cuts a history into training and test periods that do not leak, and replays a strategy along many "
    "out-of-sample paths. Then it measures how often the best backtest was only the luckiest."
)
teach, research, weigh = st.columns(3, gap="medium")

with teach:
    st.subheader("Watch noise turn into skill", anchor=False)
    rungs = first_and_last(study.settings.seed)
    leaky, honest = (sentences.number(rung.sharpe, 1) for rung in rungs.values())
    show.chart(
        lessons.growth({name: rung.returns for name, rung in rungs.items()}, height=340),
        "Equity curves on noise",
        f"On {ladder.N_ROWS:,} days of pure noise, shuffled folds report a Sharpe of {leaky}. "
        f"With the leak closed, the same model gets {honest}.",
    )
    st.page_link(
        "pages/leakage.py", label=":primary[**Take the five lessons →**]", query_params={"lesson": "1", "reveal": "0"}
    )

with research:
    st.subheader("See a strategy's paths", anchor=False)
    with show.explaining():
        with show.working("Fitting each split…") as progress:
            view = PathView.of(study, progress)
        figure = paths.equity(PathView(view.paths, view.splitter, None), height=340)
        show.chart(figure, "Equity curves of the paths", f"{study.subject}. {sentences.paths(view)}")
    st.page_link("pages/paths.py", label=":primary[**Open the paths →**]")
    st.page_link("pages/data.py", label=":primary[**Bring your own file →**]")

with weigh:
    st.subheader("Weigh blocks against length", anchor=False)
    with show.explaining():
        choices, best = study.block_advice
        figure = trade_offs.block_lengths(choices, study.data.periods_per_year, study.settings.S, best)
        show.chart(figure, "Block length for each S", sentences.blocks(choices, best))
    st.page_link("pages/trade_offs.py", label=":primary[**Choose S, N and k →**]")

with show.explaining():
    st.text(sentences.data(study))

from dataclasses import replace

import pandas as pd
import streamlit as st

from cv_engine.backtesting.paths import RULES_OF_THUMB
from cv_engine.diagnostics import compare_gaps, ljung_box
from cv_engine.plot import path_figures as figures
from cv_engine.report import sentences, snippets, tables
from cv_engine.study.path_views import PathView, cpcv, run
from pages.ui import controls, show, state

HOW_IT_WORKS = r"""
Each split fits the strategy afresh on its training rows, and trades its test groups. A path takes each group from one
split, so it covers the history once.

- **A forecast** learns the next $h$ periods' return from returns and volatilities over windows up to $w$. The position
  is the forecast's sign, held for $h$ periods: $r^{path}_t = H_t\,r_{t+1} - c\,|H_t - H_{t-1}|$, where $H$ is the mean
  of the last $h$ positions and $c$ the cost.
- **A selection** trades the variant with the best Sharpe on the training rows, net of costs.
- **Walk-forward** trains on the past alone. Its curve starts from the median path, after the first group.

The sampling interval is the mean Sharpe $\pm\,1.96\sqrt{(1-\gamma_3 SR+\tfrac{\gamma_4-1}{4}SR^2)/(T-1)}$, annualised.
It uses $T$ periods however many paths there are, because they all share one history.
"""

study = state.study("paths")
s = study.settings

with st.sidebar:
    controls.splitting(s, off="N, k and the groups come from your table." if study.data.paths else None)
    controls.cost(study)
    controls.data(study)
    controls.slider("threshold", s)
    controls.number("rf", s)

show.title("How does the strategy do across backtest paths?", study)
with show.explaining(stop=True), show.working("Fitting each split…") as progress:
    view = PathView.of(study, progress)
paths, summary = view.paths, view.paths.summary(s.threshold)
low, high = (sentences.number(summary[end]) for end in ("interval_low", "interval_high"))

show.figures(
    {
        "Paths": (f"{paths.n_paths:,}", f"Whole out-of-sample histories, from {paths.path_table.max() + 1:,} splits."),
        "Mean Sharpe": (sentences.number(summary["mean"]), "The mean of the paths' annualised Sharpes, after costs."),
        "95 % sampling interval": (f"{low} to {high}", "How far the mean could be off on a history of this length."),
        "Worst path": (sentences.number(summary["worst"]), "The lowest annualised Sharpe of any path."),
    }
)
show.chart(figures.equity(view, height=380), "Equity curves", f"{study.subject}. {sentences.paths(view)}")

for tab in show.tabs("view", "Sharpe by path", "Drawdowns", "Statistics", "From backtest to live", "Leak checks"):
    if tab == "Sharpe by path":
        show.chart(figures.sharpes(view, s.threshold), "Sharpe of each path", sentences.sharpes(view, s.threshold))
    elif tab == "Drawdowns":
        show.chart(figures.drawdown(paths), "Drawdowns", sentences.drawdowns(paths))
    elif tab == "Statistics":
        left, right = st.columns([2, 3])
        left.dataframe(tables.path_summary(summary, s.threshold), hide_index=True, height="content")
        right.dataframe(tables.paths(paths), hide_index=True)
    elif tab == "From backtest to live":
        for column, name in zip(st.columns(2), ("capacity", "regime"), strict=True):
            with column:
                controls.slider(name, s)
        after = paths.after_haircuts(capacity=s.capacity / 100, regime=s.regime / 100)
        stages = {"Before costs": paths.with_costs(0).sharpe} if study.has_positions else {}
        stages |= {"After costs" if stages else "As given": paths.sharpe, "After haircuts": after}
        show.chart(figures.spreads(stages), "Sharpe after costs and haircuts", sentences.live(paths, after))
        thumbs = ", ".join(f"{name} × {factor:.2f}" for name, factor in RULES_OF_THUMB.items())
        st.caption(f"Unsourced rules of thumb for the live Sharpe, which no number here uses: {thumbs}.")
    elif view.splitter is None:
        st.text("Results made elsewhere hold neither labels nor gaps, so there is nothing to check here.")
    else:
        st.subheader("Does your embargo rule change the score?", anchor=False)
        if s.gap is None:
            st.text("You use the full gap, which leaves nothing open. Choose a weaker embargo rule to compare.")
        else:
            with show.explaining():
                with show.working("Fitting again with the full gap…") as progress:
                    strict = replace(study, settings=replace(s, embargo="full"))
                    full = run(strict, cpcv(strict, s.k), progress)
                st.text(sentences.gaps(compare_gaps(paths, full)))
        st.subheader("Is there a pattern left in the forecast errors?", anchor=False)
        if paths.residuals is None:
            st.text("A selection makes no forecasts, so it has no residuals to test.")
        else:
            with show.explaining():
                st.text(sentences.residuals(ljung_box(paths.residuals, horizon=s.h)))

with st.container(horizontal=True):
    show.download("Path returns", paths.to_frame)
    show.download("Path statistics", paths.statistics)
    show.download("Summary", lambda: pd.DataFrame([summary]))
    show.report_button(study)
show.small_print(study, HOW_IT_WORKS, lambda: snippets.paths(study, view))

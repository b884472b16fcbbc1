import pandas as pd
import streamlit as st

from cv_engine.report import sentences, snippets
from cv_engine.report.panels import one_curve, paths
from cv_engine.study.path_views import PathView, affordable_cpcv
from cv_engine.study.study import Study
from pages.ui import controls, current, footer, holdouts, live, show

HOW_PATHS_WORK = r"""
Each split fits the strategy afresh on its training rows, and trades its test groups. A path takes each group from one
split, so it covers the history once.

- **A forecast** learns the return of the next $h$ periods from returns and volatilities over windows up to $w$. The
  position is the forecast's sign, held for $h$ periods. With $H$ the mean of the last $h$ positions and $c$ the cost,
  the path earns $H_t\,r_{t+1} - c\,|H_t - H_{t-1}|$, dated $t+1$.
- **Picking a variant** trades the one with the best Sharpe on the training rows, after costs.
- **Walk-forward** trains on the past alone. Its curve starts from the median path, after the first group.

The 95 % interval allows for autocorrelation. More paths do not narrow it, because they all share one history.
"""
HOW_ONE_CURVE_WORKS = """
The **95 % interval** allows for skew, fat tails and autocorrelation. It does not allow for the other variants that
you tried; the verdict on Start does.

A **resampled history** is made of blocks of consecutive returns, drawn from the real history with replacement. On
average it has the real Sharpe, so it cannot show whether that Sharpe was luck.
"""
ASSEMBLY_STEP_MS = 1100


def one_history(study: Study) -> list[str]:
    """Show one fixed curve. Returns the tabs that apply to it."""
    show.title("How did the strategy do?", sentences.whose(study))
    live.panel(one_curve.growth, study)
    st.subheader("Did it hold up in each part of the history?", anchor=False)
    live.panel(one_curve.by_group, study, "n_groups")
    st.subheader("What else could have happened?", anchor=False)
    live.panel(one_curve.resampled, study)
    return ["Statistics", "More"]


def many_paths(study: Study) -> list[str]:
    """Show the paths. Returns the tabs that apply to them."""
    show.title("How does the strategy do across backtest paths?", sentences.whose(study))
    sliders = ["n_groups", "n_test_groups", "horizon", "lookback"] if study.can_be_split_again else []
    if study.paths_have_costs:
        sliders.append("cost_bps")
    if live.panel(paths.equity, study, *sliders).problem:
        st.stop()
    leak_checks = ["Leak checks"] if study.can_be_split_again else []
    return ["Sharpe by path", "From splits to paths", "Drawdowns", "Statistics", *leak_checks, "More"]


def assembly(study: Study) -> None:
    saved = study.data.table.paths
    last_step = 1 + (study.settings.n_groups if saved is None else saved.path_table.shape[1])
    step = last_step if study.settings.assembly_step is None else study.settings.assembly_step
    steps = live.Slider("assembly_step", high=last_step, value=step, play_ms=ASSEMBLY_STEP_MS)
    n_paths = affordable_cpcv(study).n_paths if saved is None else saved.n_paths
    live.panel(paths.assembly, study, live.Slider("path", high=n_paths - 1, value=study.settings.path or 0), steps)


study = current.study()
holdouts.mark_seen(study)
settings = study.settings

with st.sidebar:
    controls.data(study)
    if study.can_be_split_again:
        controls.embargo(settings)
    if study.has_returns:
        if not study.is_one_curve:
            controls.number("path", settings, placeholder="none")
        controls.rates(study)

tabs = one_history(study) if study.is_one_curve else many_paths(study)
with show.open_tab("paths_tab", settings, tabs) as tab:
    if tab == "Sharpe by path":
        live.panel(paths.sharpes, study, "threshold")
    elif tab == "From splits to paths":
        assembly(study)
    elif tab == "Drawdowns":
        live.panel(paths.drawdowns, study)
    elif tab == "Statistics":
        live.panel(paths.statistics, study)
    elif tab == "Leak checks":
        live.panel(paths.leak_checks, study)
    else:
        st.subheader("From backtest to live", anchor=False)
        live.panel(paths.haircuts, study, "capacity_haircut", "regime_haircut")

with st.container(horizontal=True):
    show.download("Path returns", lambda: PathView.of(study).paths.to_frame())
    show.download("Path statistics", lambda: PathView.of(study).paths.statistics())
    show.download("Summary", lambda: pd.DataFrame([PathView.of(study).paths.summary(settings.threshold)]))
    footer.report_button(study)
footer.small_print(study, HOW_ONE_CURVE_WORKS if study.is_one_curve else HOW_PATHS_WORK, snippets.paths)

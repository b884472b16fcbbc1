import pandas as pd
import streamlit as st

from cv_engine.report import sentences, snippets, summaries
from cv_engine.report.panels import overfitting, verdict
from cv_engine.study.study import Study
from pages.ui import controls, current, footer, holdouts, live, show

HOW_IT_WORKS = r"""
CSCV cuts the returns of $M$ variants into $S$ equal blocks. (Some texts write $N$ for $M$ and $k$ for $S$.) There are
$\binom{S}{S/2}$ ways to take half of the blocks. For each, it picks the best variant on that half and finds its rank
$r$ on the other half, where 1 is the best. The logit is $\lambda = \ln\frac{r}{M+1-r}$. **PBO** is the share of splits
with $\lambda>0$, plus half of those with $\lambda=0$.

Without skill every rank is as likely as any other, which gives the light steps. The standard normal is the customary
reference. The **no-skill range** comes from flipping the signs of whole blocks at random, 499 times.

**Against luck** flips blocks too, and asks how well the luckiest variant would do. The **deflated Sharpe** asks the
same by a formula, and is stricter. Both first take away what the benchmark explains. Neither is 1 − PBO.
"""


def parameters(study: Study) -> None:
    """Let the user choose the axes, where the sweep has more parameters than the picture shows."""
    settings, swept = study.settings, study.data.table.parameters
    if study.market is None and swept is not None and swept.shape[1] > 1:
        names = {None: "Choose for me"} | {str(name): str(name) for name in swept.columns}
        choices = {"parameter_across": names, "parameter_up": names | {overfitting.NO_PARAMETER: "None"}}
        for column, (name, labels) in zip(st.columns(4), choices.items(), strict=False):
            with column:
                known = study if getattr(settings, name) in labels else study.changed(**{name: None})
                controls.select(name, known.settings, labels)
    live.panel(overfitting.parameters, study)


study = current.study()
holdouts.mark_seen(study)
settings = study.settings

with st.sidebar:
    controls.data(study, with_strategy=False)
    controls.trials(study)
    controls.variants(study)

show.title("Was picking the best backtest just luck?", sentences.whose_variants(study))
cost = ["cost_bps"] if study.variants_have_costs else []
if study.has_variants:
    lookback = [] if study.market is None else ["lookback"]
    shown = live.panel(overfitting.pbo, study, live.blocks_slider(study), *lookback, *cost)
    has_parameters = study.market is not None or study.data.table.parameters is not None
    tabs = ["Ranks", "Against luck", "Parameters" if has_parameters else "Every variant", "Who wins"]
    tabs += ["In against out of sample", "Deflated Sharpe", "One split, step by step", "More"]
else:
    shown = live.panel(verdict.one_strategy, study, *cost)
    tabs = ["Deflated Sharpe", "More"]
if shown.problem:
    st.stop()
if study.has_variants:
    show.fold("What PBO cannot see", lambda: st.markdown("\n".join(f"- {line}" for line in overfitting.BLIND_SPOTS)))

with show.open_tab("overfitting_tab", settings, tabs) as tab:
    if tab == "Ranks":
        live.panel(overfitting.ranks, study)
    elif tab == "Against luck":
        live.panel(verdict.luck, study)
    elif tab in ("Parameters", "Every variant"):
        parameters(study)
    elif tab == "Who wins":
        live.panel(overfitting.winners, study)
    elif tab == "In against out of sample":
        live.panel(overfitting.in_against_out, study)
    elif tab == "Deflated Sharpe":
        live.panel(verdict.deflation, study)
    elif tab == "One split, step by step":
        with st.container(width=200):
            controls.number("cscv_split", settings, high=study.variants.cscv(study.ranking).n_splits - 1)
        live.panel(overfitting.one_split, study)
    elif study.has_variants:
        live.panel(overfitting.dominance, study)
        live.panel(overfitting.degradation, study)
    else:
        live.panel(overfitting.degradation, study, live.blocks_slider(study))

with st.container(horizontal=True):
    if study.has_variants:
        show.download("CSCV splits", lambda: study.variants.cscv(study.ranking).to_frame())
        show.download("Variants", lambda: overfitting.variants_table(study))
    show.download("Summary", lambda: pd.DataFrame([summaries.overfitting(study)]).drop(columns="caveats"))
    footer.report_button(study)
footer.small_print(study, HOW_IT_WORKS, snippets.verdict)

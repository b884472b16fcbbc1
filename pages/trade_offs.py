import pandas as pd
import streamlit as st

from cv_engine.report import sentences, snippets
from cv_engine.report.panels import trade_offs
from cv_engine.study import split_views
from cv_engine.study.path_views import paths_by_test_groups
from cv_engine.study.study import Study
from pages.ui import controls, current, footer, holdouts, live, show

HOW_IT_WORKS = r"""
**Blocks, for PBO.** $S$ blocks give $\binom{S}{S/2}$ splits. Each block is $\lfloor T/S\rfloor$ periods long, and a
Sharpe measured on it has a standard error of about $1/\sqrt{\text{years in the block}}$. For daily data, 60 periods a
block is marginal, 120 is reasonable and 250 is robust.

The two curves come from simulated strategies. An edge counts as found when PBO is lower than in 95 % of runs on pure
noise. In one simulation, one strategy has the lasting Sharpe that you set. In the other, edges come and go with
your half-life. Short blocks put the same passing episode on both sides of a split, so it seems to last.

**Groups, for paths.** $N$ groups with $k$ tested need $\binom{N}{k}$ fits and give $\binom{N-1}{k-1}$ paths. Each fit
sees at most $1-k/N$ of the rows, less up to $2h+w$ rows for each test block.
"""


def sharpe_by_test_groups(study: Study) -> pd.DataFrame:
    found = paths_by_test_groups(study)
    rows = [(count, path, sharpe) for count, paths in found.items() for path, sharpe in enumerate(paths.sharpe)]
    return pd.DataFrame(rows, columns=["k", "path", "sharpe"])


study = current.study()
holdouts.mark_seen(study)
settings = study.settings

with st.sidebar:
    controls.data(study, without=("half_life",))
    controls.embargo(settings)
    controls.rates(study)

show.title("How many blocks, and how long?", sentences.of_length(study, len(study.ranked_periods)))
lasting = live.Slider("lasting_sharpe", value=split_views.lasting_sharpe(study))
live.panel(trade_offs.blocks, study, live.blocks_slider(study), "half_life", lasting)

st.subheader("How many groups, and how many tested?", anchor=False)
live.panel(trade_offs.groups, study, "n_groups", "n_test_groups", "horizon", "lookback")
with st.container(width=260):
    controls.select("map_quantity", settings)

tabs = ["Table of blocks", "Fits against paths"]
tabs += ["PBO for each S"] * study.has_variants + ["Sharpe for each k"] * study.can_be_split_again
with show.open_tab("trade_offs_tab", settings, tabs) as tab:
    if tab == "Table of blocks":
        live.panel(trade_offs.table_of_blocks, study)
    elif tab == "Fits against paths":
        live.panel(trade_offs.fits_against_paths, study)
    elif tab == "PBO for each S":
        st.text(sentences.whose_variants(study))
        with st.container(width=260):
            controls.select("metric", settings)
        if not live.panel(trade_offs.pbo_by_blocks, study, *["cost_bps"] * study.variants_have_costs).problem:
            show.download("PBO by blocks", lambda: study.variants.sweep(study.ranking.metric, study.ranking.rng))
    else:
        st.text(sentences.whose(study))
        if not live.panel(trade_offs.sharpe_by_test_groups, study, *["cost_bps"] * study.paths_have_costs).problem:
            show.download("Sharpe by k", lambda: sharpe_by_test_groups(study))

with st.container(horizontal=True):
    show.download(
        "Blocks", lambda: trade_offs.choices_of_blocks(study).join(split_views.block_forces(study)[["found", "fooled"]])
    )
    show.download("Groups", lambda: split_views.group_choices(study))
    footer.report_button(study)
footer.small_print(study, HOW_IT_WORKS, snippets.trade_offs)

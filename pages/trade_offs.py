import streamlit as st

from cv_engine.plot import trade_off_figures as figures
from cv_engine.plot.path_figures import spreads
from cv_engine.report import sentences, snippets, tables
from cv_engine.study import ranking as overfitting
from cv_engine.study.path_views import sharpe_by_k
from cv_engine.study.split_views import group_choices
from cv_engine.trade_offs import recommend_groups
from pages.ui import controls, show, state

HOW_IT_WORKS = r"""
**Blocks, for PBO.** $S$ blocks give $\binom{S}{S/2}$ splits, of blocks $\lfloor T/S\rfloor$ periods long. A Sharpe
measured on one block has a standard error of about $1/\sqrt{\text{years in the block}}$. With independent returns PBO
hardly depends on $S$. When an edge comes and goes, short blocks put the same episode on both sides of a split, and PBO
falls though nothing lasts. The guides are 60, 120 and 250 trading days.

**Groups, for paths.** $N$ groups with $k$ tested need $\binom{N}{k}$ fits and give $\binom{N-1}{k-1}$ paths. Each fit
sees at most $1-k/N$ of the rows, less up to $2h+w$ for each test block. More groups buy paths
with fits, and more test groups buy them with training data.
"""

study = state.study("trade_offs")
s, year = study.settings, study.data.periods_per_year

with st.sidebar:
    controls.slider("S", s)
    controls.splitting(s)
    controls.data(study)

show.title("How many blocks, and how long?", study)
with show.explaining(stop=True):
    groups = group_choices(len(study.periods), s.h, s.w, s.gap)
    blocks, recommended = study.block_advice
left, right = st.columns(2, gap="large")

with left:
    st.subheader("Blocks S, for PBO", anchor=False)
    figure = figures.block_lengths(blocks, year, s.S, recommended)
    show.chart(figure, "Block length for each S", sentences.blocks(blocks, recommended))
with right:
    st.subheader("Groups N and k, for paths", anchor=False)
    advised = recommend_groups(groups, len(study.periods), year)
    sentence = f"{sentences.groups(groups, s.N, s.k)} {sentences.groups_advice(groups, advised)}"
    show.chart(figures.group_map(groups, s.map, s.N, s.k, advised), "Map over N and k", sentence)
    controls.select("map", s)

for tab in show.tabs("compare", "PBO for each S", "Table of blocks", "Fits against paths", "Sharpe for each k"):
    with show.explaining():
        if tab == "Table of blocks":
            st.dataframe(tables.blocks(blocks), hide_index=True)
        elif tab == "Fits against paths":
            sentence = "Each path costs N / k fits, so testing more groups at once makes paths cheaper."
            show.chart(figures.fits_against_paths(groups, s.N, s.k), tab, sentence)
        elif study.data.paths is not None:
            st.text("Results made elsewhere are one strategy on fixed splits, so they cannot be split another way.")
        elif tab == "Sharpe for each k":
            with show.working("Backtesting each k…") as progress:
                by_k = sharpe_by_k(study, progress)
            figure = spreads({f"k = {k}": paths.sharpe for k, paths in by_k.items()})
            show.chart(figure, tab, f"{study.subject}, N = {s.N}. {sentences.by_k(by_k)}")
            show.download("Sharpe by k", tables.sharpe_by_k(by_k).copy)
        elif not overfitting.can_rank(study):
            st.text("PBO needs two or more variants to rank, and this data holds one.")
        else:
            with show.working("Running CSCV for each S…") as progress:
                sweep = overfitting.sweep(study, progress)
            show.chart(figures.pbo_by_blocks(sweep), tab, f"{sentences.variants(study)} {sentences.sweep(sweep)}")
            show.download("PBO by blocks", sweep.copy)

with st.container(horizontal=True):
    show.download("Blocks", blocks.copy)
    show.download("Groups", groups.copy)
    show.report_button(study)
show.small_print(study, HOW_IT_WORKS, lambda: snippets.trade_offs(study))

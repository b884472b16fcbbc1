"""Each picture of the dashboard, as a function from an engine result to a Plotly figure.

`plot.NAME(...)` gives a `plotly.graph_objects.Figure`. `plot.NAME.drawing(...)` gives the same in plain dicts, which
is far quicker and imports no Plotly.
"""

from cv_engine.plot.assembly_figures import assembly_caption, assembly_steps, path_assembly
from cv_engine.plot.close_up_figures import close_up, telling_split
from cv_engine.plot.curve_figures import group_sharpes, growth, resampled
from cv_engine.plot.lesson_figures import draws, profiles
from cv_engine.plot.luck_figures import deflation, luck
from cv_engine.plot.overfitting_figures import (
    counting_order,
    degradation,
    dominance,
    in_against_out,
    logits,
    ranks,
    split_blocks,
    split_outcome,
    winners,
)
from cv_engine.plot.parameter_figures import parameters
from cv_engine.plot.path_figures import drawdowns, paths, sharpe_spreads, sharpes
from cv_engine.plot.split_figures import path_map, splits
from cv_engine.plot.trade_off_figures import (
    MAP_QUANTITIES,
    block_forces,
    blocks,
    fits_against_paths,
    group_forces,
    group_map,
    pbo_by_blocks,
)

__all__ = [
    "MAP_QUANTITIES",
    "assembly_caption",
    "assembly_steps",
    "block_forces",
    "blocks",
    "close_up",
    "counting_order",
    "deflation",
    "degradation",
    "dominance",
    "drawdowns",
    "draws",
    "fits_against_paths",
    "group_forces",
    "group_map",
    "group_sharpes",
    "growth",
    "in_against_out",
    "logits",
    "luck",
    "parameters",
    "path_assembly",
    "path_map",
    "paths",
    "pbo_by_blocks",
    "profiles",
    "ranks",
    "resampled",
    "sharpe_spreads",
    "sharpes",
    "split_blocks",
    "split_outcome",
    "splits",
    "telling_split",
    "winners",
]

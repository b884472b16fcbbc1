"""More blocks or longer blocks, and more paths or more training."""

import numpy as np
import pandas as pd

from cv_engine import plot
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, number_text, percent_text
from cv_engine.report.panels.panel import Action, Chart, Number, Panel
from cv_engine.study import split_views
from cv_engine.study.path_views import paths_by_test_groups
from cv_engine.study.study import Study
from cv_engine.trade_offs import block_choices

_NEARLY_HALF_A_YEAR = 0.45
_STARVED_SHARE = 0.5


def blocks(study: Study) -> Panel:
    """The history cut into S blocks, and under it the two forces that S sets against each other."""
    choices, periods = choices_of_blocks(study), study.ranked_periods
    n_blocks, advised = study.settings.n_blocks, split_views.recommended_blocks(study)
    own = choices.loc[n_blocks].to_dict()
    numbers = [
        Number("Block length", counted(int(own["block_length"]), "period"), "The history's length, divided by S."),
        Number("Splits", f"{int(choices['splits'][n_blocks]):,}", "The ways to pick half of the blocks."),
        Number(
            "Error of a block's Sharpe",
            f"± {number_text(own['sharpe_error'], 1)}",
            "The standard error of an annualised Sharpe that is measured on one block.",
        ),
    ]
    curve = None
    if study.market is not None:
        curve = study.data.series(study.market).iloc[-len(periods) :]
    elif study.has_returns:  # Not the best variant: on noise, its rise would look like an edge.
        curve = study.variants.returns().iloc[:, 0]
    history = plot.blocks.drawing(
        periods, n_blocks, periods_per_year=study.rates.periods_per_year, returns=curve, height=200
    )
    charts = [Chart("The history, cut into blocks", history), forces_chart(study, height=215)]
    actions = [] if advised == n_blocks else [Action(f"Use {advised} blocks", {"n_blocks": advised})]
    return Panel(charts, numbers, [_blocks_advice(choices, advised), _simulated_for(study)], actions=actions)


def forces_chart(study: Study, height: int) -> Chart:
    """For each S, the chance of finding a lasting edge and of being fooled by a passing one."""
    forces, advised = split_views.block_forces(study), split_views.recommended_blocks(study)
    current = min(study.settings.n_blocks, forces.index[-1])
    found, fooled = (percent_text(np.interp(current, forces.index, forces[name])) for name in ("found", "fooled"))
    sentence = (
        f"With {current} blocks, PBO finds a lasting edge in {found} of simulated runs, and a passing edge fools it in "
        f"{fooled}. Few blocks miss the first, and short blocks fall for the second."
    )
    drawing = plot.block_forces.drawing(forces, current=current, recommended=advised, height=height)
    return Chart("The two forces on the number of blocks", drawing, sentence)


def choices_of_blocks(study: Study) -> pd.DataFrame:
    """`block_choices` for the dates that CSCV would cut."""
    return study.cache.call(block_choices, len(study.ranked_periods), study.rates.periods_per_year)


def groups(study: Study) -> Panel:
    """More paths against less training for this N, and the map over all N and k."""
    choices, advised = split_views.group_choices(study), split_views.recommended_groups(study)
    n_groups, n_test_groups = current = study.settings.n_groups, study.settings.n_test_groups
    if n_groups > len(study.periods):
        raise InputError(f"{counted(len(study.periods), 'period')} cannot fill {n_groups} groups. Lower the groups N.")
    charts = [
        Chart(
            "More paths against less training",
            plot.group_forces.drawing(choices, n_groups=n_groups, n_test_groups=n_test_groups, height=340),
            _own_groups(choices, n_groups, n_test_groups),
        ),
        Chart(
            "Map over N and k",
            plot.group_map.drawing(
                choices, study.settings.map_quantity, current=current, recommended=advised, height=340
            ),
            _groups_advice(choices, advised),
            "Click a cell to use it." if choices["possible"].any() else "",
        ),
    ]
    actions = []
    if advised is not None and advised != current:
        settings = dict(zip(("n_groups", "n_test_groups"), advised, strict=True))
        actions.append(Action(f"Use N = {advised[0]} and k = {advised[1]}", settings))
    return Panel(charts, actions=actions, side_by_side=True)


def table_of_blocks(study: Study) -> Panel:
    choices = choices_of_blocks(study)
    columns = {
        "Blocks S": choices.index,
        "Splits": choices["splits"].map("{:,}".format),
        "Periods a block": choices["block_length"],
        "Years a block": choices["block_years"].round(2),
        "Standard error of a block's Sharpe": choices["sharpe_error"].round(2),
    }
    return Panel(tables=[pd.DataFrame(columns)])


def pbo_by_blocks(study: Study) -> Panel:
    sweep = study.variants.sweep(study.ranking.metric, study.ranking.rng)
    lowest, highest = number_text(sweep["pbo"].min()), number_text(sweep["pbo"].max())
    sentence = (
        f"As S changes, the variants' PBO runs from {lowest} to {highest}. "
        "Never choose S by its PBO: short blocks make a passing edge look lasting."
    )
    return Panel([Chart("PBO for each S", plot.pbo_by_blocks.drawing(sweep), sentence)])


def fits_against_paths(study: Study) -> Panel:
    settings = study.settings
    drawing = plot.fits_against_paths.drawing(
        split_views.group_choices(study), n_groups=settings.n_groups, n_test_groups=settings.n_test_groups
    )
    sentence = "Each path costs N / k fits, so testing more groups at once makes paths cheaper."
    return Panel([Chart("Fits against paths", drawing, sentence)])


def sharpe_by_test_groups(study: Study) -> Panel:
    found = paths_by_test_groups(study)
    first, last = min(found), max(found)
    sentence = f"The mean Sharpe is {number_text(found[first].summary()['mean'])} with one test group"
    if last > first:
        sentence += f", and {number_text(found[last].summary()['mean'])} with {last}, which leave the least to train on"
    drawing = plot.sharpe_spreads.drawing({f"k = {count}": paths for count, paths in found.items()})
    return Panel([Chart("Sharpe for each k", drawing, f"{sentence}. Each dot is a path.")])


def _blocks_advice(choices: pd.DataFrame, advised: int) -> str:
    years = float(choices["block_years"][advised])
    if years < _NEARLY_HALF_A_YEAR:
        return f"Use {advised} blocks, the fewest possible. Even these cover less than the half year to aim for."
    return f"Use {advised} blocks. Each then covers {number_text(years, 1)} years; aim for at least half a year."


def _simulated_for(study: Study) -> str:
    n_strategies = int(split_views.block_forces(study)["strategies"].iloc[0])
    return (
        f"The two curves are simulated for {len(study.ranked_periods):,} periods and {n_strategies} strategies. "
        "They use the size of the data, and not its returns."
    )


def _own_groups(choices: pd.DataFrame, n_groups: int, n_test_groups: int) -> str:
    own = choices[(choices["N"] == n_groups) & (choices["k"] == n_test_groups)].iloc[0]
    if not own["possible"]:
        return "This N and k leave some split nothing to train on. Lower k, h or w."
    sentence = (
        f"More test groups buy paths with training data. Yours give {counted(own['paths'], 'path')} for "
        f"{own['fits']:,} fits, each trained on {percent_text(own['training_share'])} of the rows."
    )
    if own["training_share"] < _STARVED_SHARE:
        sentence += " That is under half, so the backtest judges a weaker model than you would trade."
    return sentence


def _groups_advice(choices: pd.DataFrame, advised: tuple[int, int] | None) -> str:
    blanks = "" if choices["possible"].all() else " A blank cell leaves nothing to train on."
    if advised is None:
        return f"No choice trains on two thirds of the rows, so lower h or w.{blanks}"
    return (
        f"Start with N = {advised[0]} and k = {advised[1]}. That gives the most paths for at most 100 fits, and still "
        f"trains on two thirds of the rows.{blanks}"
    )

"""The lessons' pictures of a single draw. They are quick enough to follow a slider."""

from dataclasses import replace

from cv_engine import plot
from cv_engine._core.wording import counted, number_text
from cv_engine.experiments import embargo, future, ladder, shortcuts, walkthroughs
from cv_engine.overfitting.pbo import overfit
from cv_engine.plot.close_up_figures import edges
from cv_engine.plot.overfitting_figures import counting_order
from cv_engine.plot.split_figures import timeline
from cv_engine.plot.thinning import spaced
from cv_engine.report.panels.panel import Chart, Panel
from cv_engine.splitting.layout import Lane, SplitLayout, lay_out
from cv_engine.splitting.splitters import PurgedKFold
from cv_engine.study.settings import Settings
from cv_engine.study.study import Study

_HEIGHT = 340
_FOLDS_SHOWN = 5
_WHY_RUNG = {
    "Shuffled folds": "The days next to each test day are in the training set. They look alike and have nearly the "
    "same label, so the model looks the answer up.",
    "Contiguous folds": "Unshuffled folds keep most neighbouring days out. But the training days just outside a fold "
    "still have labels that overlap the fold's.",
    "Purged before only": "To purge is to drop the training days whose label overlaps a test label. Only the days "
    "before the fold are dropped here, so the other side still leaks.",
    "Purged on both sides": "No training label overlaps a test label now. The days still marked read test days in "
    "their features, but this model cannot make use of that.",
    "Purged and embargoed": "The embargo also drops the later days whose features read a test label.",
    "Walk-forward, unpurged": "Training on the past alone is not enough. The last training labels run into the fold.",
    "Walk-forward, purged": "The model trains on the past, without the days whose labels run into the fold.",
    "Shuffled, purged, embargoed": "Purging shuffled folds stops the leak, but each test day removes the days all "
    "around it. Little is left to train on.",
}


def simulated_price(study: Study) -> Panel:
    """Lesson 1, before the reveal."""
    settings = study.settings
    returns = ladder.market(settings.seed, edge=settings.plant_edge).returns.rename("The simulated price")
    return Panel([Chart("The simulated price", plot.growth.drawing(returns, height=_HEIGHT))])


def one_rung(study: Study) -> Panel:
    """Lesson 1: the folds of one way of validating, and the curve that it reports."""
    settings, number = study.settings, int(study.settings.rung)
    name = ladder.RUNGS[number]
    pairs = ladder.splits(name, settings.seed)
    layout = lay_out(pairs, ladder.N_ROWS, horizon=ladder.HORIZON, lookback=ladder.LOOKBACK)
    lanes = layout.lanes(shown_folds(layout.n_splits))
    note = f"{len(lanes)} of the {layout.n_splits} folds, evenly spread."
    folds = timeline(layout, lanes, unit="Fold", note=note, height=200)
    found = ladder.climb(name, settings.seed, edge=settings.plant_edge)
    curve = plot.growth.drawing(found.returns.rename(f"This draw: Sharpe {number_text(found.sharpe)}"), height=170)
    trained, leaking = layout.counts.train, layout.counts.leaking
    counts = f"A fold trains on {trained:,.0f} days, and {f'{leaking:,.0f}' if leaking else 'none'} of them leak."
    return Panel([Chart("Some of the folds", folds, f"{_WHY_RUNG[name]} {counts}"), Chart("The curve reported", curve)])


def shown_folds(n_folds: int) -> list[int]:
    """The folds that lesson 1 has room for."""
    numbers: list[int] = spaced(n_folds, _FOLDS_SHOWN).tolist()
    return numbers


def ten_folds(study: Study) -> Panel:
    """Lesson 2, before the reveal. The leaks are not marked, since they are the answer."""
    layout = lay_out(ladder.splits("Contiguous folds", n_folds=10), ladder.N_ROWS)
    lanes = layout.lanes(range(layout.n_splits))
    return Panel([Chart("Ten folds", timeline(layout, lanes, unit="Fold", height=_HEIGHT))])


def purged_rows(study: Study) -> Panel:
    """Lesson 3, before the reveal: purged, with no embargo. The leaks are not marked, since they are the answer."""
    layout, lane = _small_split(Settings())
    return Panel([Chart("The rows around a test block", edges(layout, replace(lane, leaking=[]), height=400))])


def small_splitter(settings: Settings) -> PurgedKFold:
    """Lesson 3's splitter, which knows only the declared lookback."""
    rule = {"purge": 0, "full": None}.get(settings.lesson_rule, settings.lesson_rule)
    horizon, lookback = settings.lesson_horizon, settings.lesson_lookback
    return PurgedKFold(embargo.SMALL_FOLDS, horizon=horizon, lookback=lookback, embargo=rule)


def rows_under_rule(study: Study) -> Panel:
    """Lesson 3: the rows around a test block, under one embargo rule."""
    settings = study.settings
    layout, lane = _small_split(settings)
    horizon, true_lookback = settings.lesson_horizon, settings.lesson_lookback + settings.hidden_lookback
    needed = f"After the test block, {horizon} + {true_lookback} = {horizon + true_lookback} rows must be dropped."
    if leaking := sum(stop - start for start, stop in lane.leaking):
        sentence = f"{counted(leaking, 'training row')} still {'leaks' if leaking == 1 else 'leak'}. {needed}"
    else:
        sentence = f"Nothing leaks. {needed}"
    if settings.hidden_lookback:
        sentence += " The feature reads further back than the splitter was told."
    return Panel([Chart("The rows around a test block", edges(layout, lane, height=380), sentence)])


def splits_and_break(study: Study) -> Panel:
    """Lesson 4, before the reveal."""
    layout = lay_out(future.CPCV, future.N_ROWS)
    lanes, mark = layout.lanes(range(layout.n_splits)), break_period(study.settings)
    return Panel([Chart("CPCV's splits, and the break", timeline(layout, lanes, mark=mark, height=_HEIGHT))])


def across_break(study: Study) -> Panel:
    """Lesson 4: one draw's curves."""
    settings = study.settings
    curves = future.curves(settings.seed, settings.break_percent / 100)
    drawing = plot.growth.drawing(curves, mark=break_period(settings), height=280)
    return Panel(
        [Chart("This draw's curves", drawing, "Only walk-forward is a history that a trader could have lived.")]
    )


def break_period(settings: Settings) -> int | None:
    """Where lesson 4's market changes, if it does."""
    return None if settings.break_percent == 100 else future.N_ROWS * settings.break_percent // 100


def honest_backtest(study: Study) -> Panel:
    """Lesson 5, before the reveal."""
    settings = study.settings
    returns = shortcuts.with_shortcuts(settings.seed, edge=settings.plant_edge).returns[0]
    name = "The honest backtest"
    return Panel([Chart(name, plot.growth.drawing(returns.rename(name), height=_HEIGHT))])


def six_splits(study: Study) -> Panel:
    """Lesson 6, before the reveal."""
    splitter = walkthroughs.splitter(Settings.lesson_groups, Settings.lesson_test_groups)
    layout = lay_out(splitter, walkthroughs.N_ROWS)
    return Panel([Chart("The six splits", timeline(layout, layout.lanes(range(layout.n_splits)), height=300))])


def assembly_choice(settings: Settings) -> tuple[int, int, int, int]:
    """Lesson 6's groups, test groups, path and step, each within what the ones before it allow."""
    n_groups = settings.lesson_groups
    n_test_groups = min(settings.lesson_test_groups, n_groups - 1)
    path = min(settings.path or 0, walkthroughs.splitter(n_groups, n_test_groups).n_paths - 1)
    last_step = n_groups + 1
    return n_groups, n_test_groups, path, min(settings.assembly_step or 0, last_step)


def assembly(study: Study) -> Panel:
    """Lesson 6: one path put together, beside all the paths."""
    n_groups, n_test_groups, path, step = assembly_choice(study.settings)
    paths = study.cache.call(walkthroughs.ridge_paths, study.settings.seed, n_groups, n_test_groups)
    splitter = walkthroughs.splitter(n_groups, n_test_groups)
    building = plot.path_assembly.drawing(paths, path, step=step, height=380)
    counts = (
        f"The {splitter.get_n_splits()} splits test {paths.path_table.size} blocks. A history takes {n_groups} of "
        f"them, so they make {counted(paths.n_paths, 'path')}."
    )
    charts = [
        Chart("How one path is put together", building, plot.assembly_caption(paths, path, step)),
        Chart("All the paths", plot.paths.drawing(paths, path=path, height=380), counts),
    ]
    return Panel(charts, side_by_side=True)


def first_halves(study: Study) -> Panel:
    """Lesson 7, before the reveal: the strategies, and the blocks of one split."""
    settings = study.settings
    returns = walkthroughs.strategies(settings.seed, settings.plant_edge)
    result = walkthroughs.ranking(settings.seed, settings.plant_edge)
    blocks = plot.split_blocks.drawing(result, int(counting_order(result)[0]), height=110)
    blocks["layout"]["margin"]["l"] = 60
    return Panel(
        [Chart("Some of the strategies", plot.growth.drawing(returns, height=250)), Chart("One split", blocks)]
    )


def counting(study: Study) -> Panel:
    """Lesson 7: one split's winner, beside the count of all the winners so far."""
    settings = study.settings
    result = study.cache.call(walkthroughs.ranking, settings.seed, settings.plant_edge)
    so_far = counting_order(result)[: settings.counted_splits]
    split, worse = int(so_far[-1]), overfit(result.ranks[so_far], result.n_strategies)
    outcome = (
        f"In this split, {result.winner_of(split)} wins in sample. Out of sample it ranks {result.ranks[split]:g} of "
        f"{result.n_strategies}, in the {'worse' if worse[-1] else 'better'} half."
    )
    tally = f"The winner fell into the worse half in {worse.sum():g} of {counted(len(so_far), 'split')}. "
    tally += f"That share is PBO: {worse.mean():.2f}." if len(so_far) == result.n_splits else "Count them all for PBO."
    charts = [
        Chart("One split", plot.split_outcome.drawing(result, split, with_blocks=True, height=360), outcome),
        Chart("The ranks so far", plot.logits.drawing(result, n_splits=len(so_far), height=360), tally),
    ]
    return Panel(charts, side_by_side=True)


def _small_split(settings: Settings) -> tuple[SplitLayout, Lane]:
    true_lookback = settings.lesson_lookback + settings.hidden_lookback
    layout = lay_out(small_splitter(settings), embargo.SMALL_ROWS, lookback=true_lookback)
    return layout, layout.lanes([embargo.SMALL_SPLIT])[0]

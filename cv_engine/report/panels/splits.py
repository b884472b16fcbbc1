"""Which rows each split trains on."""

from collections.abc import Sequence

from cv_engine import plot
from cv_engine._core.wording import counted, number_text, percent_text
from cv_engine.report.panels.panel import Chart, Number, Panel
from cv_engine.study.split_views import SplitView
from cv_engine.study.study import Study

_HEIGHT = 350


def timeline(study: Study) -> Panel:
    """Every split over the whole history, beside one split row by row."""
    view = SplitView(study)
    layout, split = view.layout, study.settings.split
    if split is None or split >= view.n_splits:
        drawn: Sequence[int] = view.shown
        if view.splitter is not None and view.lit_path is not None:
            drawn = sorted(set(view.splitter.path_splits(view.lit_path)))
        split = plot.telling_split(layout, drawn)
    charts = [
        Chart(
            "Timeline of the splits",
            plot.splits.drawing(layout, numbers=view.shown, split=split, path=view.lit_path, height=_HEIGHT),
            _leaks(view),
        ),
        Chart(
            "Close-up of a test block's edges",
            plot.close_up.drawing(layout, split=split, height=_HEIGHT),
            f"Split {split:,}, row by row. A training row leaks if its bars reach the shade.",
            "Click a split to see it.",
        ),
    ]
    problem = None if layout.counts.least_train else _nothing_to_train_on(view)
    return Panel(charts, _counts(view), problem=problem, side_by_side=True)


def path_map(study: Study) -> Panel:
    """Which path each tested group joins."""
    view = SplitView(study)
    drawing = plot.path_map.drawing(view.layout, numbers=view.shown, path=view.lit_path)
    sentence = "A path takes each group once, from a split that tests it."
    return Panel([Chart("Path map", drawing, sentence, "Click a tile to light up its path.")])


def _counts(view: SplitView) -> list[Number]:
    counts = view.layout.counts
    numbers = [Number("Splits", f"{view.n_splits:,}", "Each split is one fit, with its own training and test rows.")]
    if view.splitter is not None:
        about = "A path is one whole out-of-sample history, put together from several splits."
        numbers.append(Number("Paths", f"{view.splitter.n_paths:,}", about))
    return [
        *numbers,
        Number(
            "Training share",
            percent_text(counts.train / len(view.periods), 1),
            "The share of all rows that the average split trains on.",
        ),
        Number("Purged per split", _rows(counts.purged), "Rows removed because their label overlaps a test label."),
        Number(
            "Embargoed per split",
            _rows(counts.embargoed),
            "Further rows removed after each test block, because their features read a test label.",
        ),
        Number("Leaking per split", _rows(counts.leaking), "Training rows that still touch a test label."),
    ]


def _rows(mean: float) -> str:
    return counted(int(mean), "row") if mean == int(mean) else f"{number_text(mean, 1)} rows"


def _leaks(view: SplitView) -> str:
    counts, settings = view.layout.counts, view.study.settings
    if view.is_users:
        gaps = f"With labels of h = {settings.horizon} and features of w = {settings.lookback}"
        if counts.leaking:
            return f"Your splits leak. {gaps}, each trains on {_rows(counts.leaking)} that touch a test label."
        return f"Your splits do not leak. {gaps}, no training row touches a test label."
    if not counts.least_train:
        return "The gaps remove every training row from at least one split."
    if counts.leaking:
        return f"This embargo rule leaks. Each split trains on {_rows(counts.leaking)} that touch a test label."
    lost = percent_text((counts.purged + counts.embargoed) / len(view.periods), 1)
    return f"No training row touches a test label. That costs each split {lost} of the {len(view.periods):,} rows."


def _nothing_to_train_on(view: SplitView) -> str:
    settings = view.study.settings
    if view.is_users:
        return "At least one split in your table has no training rows."
    if settings.is_walk_forward:
        return "The first split has nothing left to train on. Lower the label horizon h, or the groups N."
    gaps = {"the label horizon h": 2 * settings.horizon}  # It is purged on both sides of a block.
    if settings.embargo_rule == "periods":
        gaps["the embargo E"] = settings.embargo_periods
    elif settings.embargo_rule == "share":
        gaps["the embargo's share"] = round(len(view.periods) * settings.embargo_percent / 100)
    elif settings.embargo_rule != "none":
        gaps["the feature lookback w"] = settings.lookback
    culprit = max(gaps, key=gaps.__getitem__)
    other = ", or the test groups k" if settings.scheme == "cpcv" and settings.n_test_groups > 1 else ""
    return f"At least one split has nothing left to train on. Lower {culprit}{other}."

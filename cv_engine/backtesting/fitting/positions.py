"""From predictions to positions, and how well predictions rank the assets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.checks import Floats, Ints
from cv_engine._core.errors import InputError
from cv_engine.backtesting.fitting.alignment import as_floats, reordered
from cv_engine.backtesting.fitting.fits import Sample

PositionRule = Literal["sign", "rank"] | Callable[["pd.Series[Any]"], ArrayLike]

_MOST_CELLS_FOR_EACH_ROW = 2


@dataclass(frozen=True, eq=False)
class Sizing:
    """A position rule for one sample, whose rows have these `labels`. A `rule` of None is the default."""

    rule: PositionRule | None
    predict_proba: bool
    sample: Sample
    labels: pd.Index

    def __post_init__(self) -> None:
        rule, timeline = self.rule, self.sample.timeline
        if not (rule is None or callable(rule) or (isinstance(rule, str) and rule in ("sign", "rank"))):
            raise InputError(f"position must be 'sign', 'rank' or a function of the predictions, not {rule!r}.")
        if self.is_book and len(timeline) == len(timeline.period_of_row):
            raise InputError("position='rank' needs several assets on a date. Index X by date and asset.")
        if self.sample.neutral_label is not None:
            return
        if self.predict_proba:
            raise InputError("predict_proba needs classes that mean down and up. Use 0 and 1, or −1, 0 and 1.")
        if not callable(rule) and self.sample.y.dtype.kind not in "biuf":
            raise InputError("The labels are not numbers. Pass position=, a function from predictions to positions.")
        if rule in (None, "sign"):
            raise InputError(
                "The labels are never negative, so the sign of a prediction would always be long. Centre them on 0, "
                "or pass position='rank', or position= with a function from predictions to positions."
            )

    @property
    def is_book(self) -> bool:
        """Whether a date's positions are weights in one portfolio, and not one bet for each asset."""
        return isinstance(self.rule, str) and self.rule == "rank"

    def positions(self, predictions: NDArray[Any], rows: Ints) -> Floats:
        """The position for each of these rows of X."""
        if callable(self.rule):
            return _finite("position", self._by_function(self.rule, predictions, rows), rows)
        values = _finite("prediction", as_floats("The predictions", predictions), rows)
        if self.is_book:
            return _long_and_short(values, self.sample.timeline.period_of_row[rows])
        if self.predict_proba:
            return values if self.rule is None else np.sign(values)
        assert self.sample.neutral_label is not None
        return np.sign(values - self.sample.neutral_label)

    def refuse_looking_ahead(self, predictions: NDArray[Any], rows: Ints, positions: Floats) -> None:
        """A function must give the earlier dates these same `positions` when the later dates are kept from it."""
        if not callable(self.rule) or np.array_equal(positions, predictions):
            return
        periods = self.sample.timeline.period_of_row[rows]
        if not (earlier := periods < periods.mean()).any():
            return
        if np.allclose(self._by_function(self.rule, predictions[earlier], rows[earlier]), positions[earlier]):
            return
        if np.allclose(self._by_function(self.rule, predictions, rows), positions):  # Or else it draws at random.
            raise InputError(
                "position looks ahead: a date's positions change with the predictions of later dates, as after rank(), "
                "mean() or std() over them all. Work within each date, with groupby('date'), or on the past alone, "
                "with expanding(). For a long-short book, pass position='rank'."
            )

    def __str__(self) -> str:
        subject = "its probabilities" if self.predict_proba else "its predictions"
        if callable(self.rule):
            return f"sized by a function of {subject}"
        if self.is_book:
            return f"long and short by the rank of {subject}"
        return f"sized by {subject}" if self.predict_proba and self.rule is None else f"traded on the sign of {subject}"

    def _by_function(self, rule: Callable[[Any], ArrayLike], predictions: NDArray[Any], rows: Ints) -> Floats:
        labelled = pd.Series(predictions, self.labels.take(rows), name="prediction", copy=True)
        name, result = "position's result", rule(labelled)
        if isinstance(result, pd.DataFrame) and result.index.nlevels < labelled.index.nlevels:  # After `unstack`.
            result = result.stack(future_stack=True)
        if isinstance(result, pd.DataFrame) and result.shape[1] == 1:
            result = result.iloc[:, 0]
        if isinstance(result, pd.Series) and result.index.nlevels == labelled.index.nlevels + 1:
            result = result.droplevel(0)  # `groupby` puts its key in front.
        if isinstance(result, pd.Series) and not result.index.equals(labelled.index):
            result = reordered(name, result, labelled.index)
        if (positions := as_floats(name, result)).size != len(rows):
            raise InputError(f"position gave {positions.size:,} values for {len(rows):,} predictions. Give one each.")
        return positions.reshape(len(rows))


def rank_ic(predictions: pd.DataFrame, labels: Floats, periods: Ints, times: pd.Index) -> pd.DataFrame:
    """Spearman's correlation of each column of predictions with the labels, within each period that is tested."""
    known = ~np.isnan(labels)
    first, periods_known = periods.min(), periods[known]

    def by_period(values: Floats) -> Floats:
        return np.bincount(periods_known, values, len(times))[first:].astype(np.float64)

    truth = _centred_ranks(labels[known], periods_known)
    truth_squares, columns = by_period(truth**2), {}
    for path, values in predictions.items():
        guess = _centred_ranks(values.to_numpy(dtype=np.float64)[known], periods_known)
        with np.errstate(invalid="ignore"):  # A period in which either side is all one value has no correlation.
            columns[path] = by_period(guess * truth) / np.sqrt(by_period(guess**2) * truth_squares)
    return pd.DataFrame(columns, times[first:], predictions.columns)


def _finite(what: str, values: Floats, rows: Ints) -> Floats:
    if not (finite := np.isfinite(values)).all():
        raise InputError(f"The {what} for row {rows[finite.argmin()]} is not a number. Give every row one.")
    return values


def _long_and_short(predictions: Floats, periods: Ints) -> Floats:
    """Weights in proportion to rank. In each period they sum to 0 and their sizes to 1, unless all are tied."""
    ranks = _centred_ranks(predictions, periods)
    gross = np.bincount(periods, np.abs(ranks))
    return np.asarray(ranks / np.where(gross > 0, gross, 1)[periods])


def _centred_ranks(values: Floats, periods: Ints) -> Floats:
    """Each value's rank within its period, less the period's mean rank. Ties share their mean rank."""
    if not len(values):
        return values
    sizes = np.bincount(periods)
    sizes = sizes[sizes > 0]
    stops = np.cumsum(sizes)
    order = _by_period_and_value(values, periods, sizes)
    values = values.take(order)
    is_new = values[1:] != values[:-1]
    is_new[stops[:-1] - 1] = True
    ranks = np.empty(len(order))
    ranks[order] = _middle_of_run(is_new) - np.repeat(stops - sizes / 2, sizes)
    return ranks


def _by_period_and_value(values: Floats, periods: Ints, sizes: Ints) -> Ints:
    """The order of finite values by period, and by size within each. `sizes` counts each period's values."""
    is_in_time_order = not (periods[1:] < periods[:-1]).any()
    if is_in_time_order and len(sizes) * sizes.max() <= _MOST_CELLS_FOR_EACH_ROW * len(values):
        is_filled = np.arange(sizes.max()) < sizes[:, np.newaxis]
        grid = np.full(is_filled.shape, np.inf)  # Many short sorts are quicker than one long one.
        grid[is_filled] = values
        order = np.argsort(grid, axis=1)
        order += (np.cumsum(sizes) - sizes)[:, np.newaxis]
        return np.asarray(order[is_filled])
    by_value = np.argsort(values)
    periods = periods.astype(np.min_scalar_type(periods.max()))  # Small integers sort in linear time.
    return by_value[np.argsort(periods[by_value], kind="stable")]


def _middle_of_run(starts_a_run: NDArray[np.bool_]) -> Floats:
    """For each place, the middle of the run that it is in. The first place always starts one, so it has no flag."""
    if starts_a_run.all():
        return np.arange(0.5, len(starts_a_run) + 1)
    edges = np.flatnonzero(np.concatenate([[True], starts_a_run, [True]]))
    return np.repeat((edges[:-1] + edges[1:]) / 2, np.diff(edges))

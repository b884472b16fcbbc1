"""One fit: the caller's features, labels and weights, checked and aligned, and a model's predictions for test rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Runs, Timeline
from cv_engine._core.wording import quote
from cv_engine.backtesting.fitting.alignment import as_floats, values_by_row
from cv_engine.backtesting.fitting.copies import unfitted_copy, weight_keyword
from cv_engine.examples.models import BuiltIn, Model, Ridge, RowSummary

_MOST_SUMMARISED_FEATURES = 100
"""A summary grows with the square of the features, so a wider X is read again for each fit."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows to learn from. Those without a label are predicted, but never trained on.

    `cuts` are the periods, ascending, at which the training sets start and stop, as far as they are known.
    """

    X: Any
    y: NDArray[Any]
    has_label: Bools
    weights: Floats | None
    timeline: Timeline
    cuts: Sequence[int] = ()
    _summaries: dict[tuple[int, int], RowSummary | None] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, model: Model, X: Any, y: ArrayLike, timeline: Timeline, sample_weight: ArrayLike | None = None
    ) -> "Sample":
        labels = values_by_row("y", y, timeline)
        if isinstance(model, BuiltIn):
            X, labels = _finite_features(X), as_floats("y", labels)
        elif isinstance(X, pd.Series):
            X = X.to_frame()
        elif isinstance(X, list | tuple):
            X = np.asarray(X)
        has_label = ~pd.isna(labels)
        if not has_label.any():
            raise InputError("y is missing in every row, so no training row has a label. Check its index.")
        if labels.dtype == object:  # Such as True and False beside the missing labels at the end.
            labels = np.array(np.where(has_label, labels, labels[has_label.argmax()]).tolist())
        if labels.dtype.kind == "f" and np.isinf(labels).any():
            raise InputError(f"y is infinite in row {np.isinf(labels).argmax()}. Mend it, or make it NaN.")
        weights = None if sample_weight is None else _weights(sample_weight, timeline, has_label)
        return cls(X, labels, has_label, weights, timeline)

    def features(self, rows: Ints) -> Any:
        if isinstance(self.X, np.ndarray) and self.X.ndim == 2 and self.X.flags.f_contiguous:
            return self.X.T.take(rows, axis=1).T
        return self.X.take(rows) if isinstance(self.X, pd.DataFrame) else self.X[rows]

    def training_rows(self, periods: Runs) -> Ints:
        """The rows in these periods that have a label."""
        rows = self.timeline.rows(periods)
        return rows if self.has_label.all() else rows[self.has_label[rows]]

    def summaries(self, periods: Runs) -> list[RowSummary]:
        """The labelled rows in these periods, summarised from cut to cut. Each stretch is read once for all fits."""
        found = []
        for start, stop in periods:
            between = self.cuts[bisect_right(self.cuts, start) : bisect_left(self.cuts, stop)]
            for stretch in pairwise([start, *between, stop]):
                if stretch not in self._summaries:
                    rows = self.training_rows([stretch])
                    self._summaries[stretch] = RowSummary.of(self.features(rows), self.y[rows]) if len(rows) else None
                found.append(self._summaries[stretch])
        return [summary for summary in found if summary is not None]

    @cached_property
    def neutral_label(self) -> float | None:
        """The label between up and down: a half if the labels are 0 and 1, else 0. None if they have no sign."""
        if self.y.dtype.kind not in "biuf":
            return None
        labels = self.y[self.has_label]
        lowest, highest = labels.min(), labels.max()
        if lowest < 0 or lowest == highest or highest < 0.5:  # Small gains alone may be returns, as on a deposit.
            return 0.0
        return 0.5 if ((labels == 0) | (labels == 1)).all() else None


@dataclass(frozen=True)
class Fit:
    """A model to fit on the periods `train`, and to predict the periods `test` with."""

    name: str
    model: Model
    train: Runs
    test: Runs
    settings: Mapping[str, Any] = field(default_factory=dict)
    predict_proba: bool = False

    def __str__(self) -> str:
        return f"{self.name} with {dict(self.settings)}" if self.settings else self.name


class Forecast(NamedTuple):
    """A prediction for each test row, in the order of X, and whether a classifier made them."""

    predictions: NDArray[Any]
    from_classifier: bool


def run_fit(sample: Sample, fit: Fit) -> Forecast:
    """Fit a copy of the model, and predict the test rows."""
    model, test = unfitted_copy(fit.model, fit.settings), sample.timeline.rows(fit.test)
    _train(model, sample, fit.train)
    if fit.predict_proba:
        assert sample.neutral_label is not None
        sides = np.sign(np.asarray(model.classes_, dtype=np.float64) - sample.neutral_label)
        predictions = np.asarray(model.predict_proba(sample.features(test))) @ sides
    else:
        predictions = np.asarray(model.predict(sample.features(test))).reshape(len(test))
    return Forecast(predictions, getattr(model, "classes_", None) is not None)


def _train(model: Any, sample: Sample, periods: Runs) -> None:
    can_summarise = type(model) is Ridge and sample.weights is None and sample.X.shape[1] <= _MOST_SUMMARISED_FEATURES
    if can_summarise and (summaries := sample.summaries(periods)):
        model.fit_summary(RowSummary.merged(summaries))
        return
    if not len(rows := sample.training_rows(periods)):
        raise InputError("no training row has a label. Lower the label horizon h, or bring more data.")
    weights = {} if sample.weights is None else {weight_keyword(model): sample.weights[rows]}
    model.fit(sample.features(rows), sample.y[rows], **weights)


def _finite_features(X: Any) -> Floats:
    values = as_floats("X", X)
    values = np.asfortranarray(values.reshape(len(values), -1))
    if not (finite := np.isfinite(values)).all():
        row, column = np.argwhere(~finite)[0]
        name = quote(X.columns[int(column)]) if isinstance(X, pd.DataFrame) else column
        raise InputError(f"Feature {name} is missing or infinite in row {row}. Drop such rows, as at the warm-up.")
    return values


def _weights(sample_weight: ArrayLike, timeline: Timeline, has_label: Bools) -> Floats:
    weights = as_floats("sample_weight", values_by_row("sample_weight", sample_weight, timeline))
    if (wrong := has_label & ~(np.isfinite(weights) & (weights >= 0))).any():
        row = wrong.argmax()
        raise InputError(f"sample_weight is {weights[row]} in row {row}. Give each labelled row a weight of 0 or more.")
    if not weights[has_label].any():
        raise InputError("sample_weight is 0 in every row. Give some rows a weight above 0.")
    return weights

"""One fit: the caller's features and labels, checked and aligned, and a model's positions on test periods."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.checks import Bools, Floats, Ints, time_level
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Runs, Timeline
from cv_engine._core.wording import quote, time_text
from cv_engine.examples.models import BuiltIn, Model, fresh

PositionRule = Callable[[NDArray[Any]], ArrayLike]


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows to learn from. Those without a label are predicted, but never trained on."""

    X: Any
    y: NDArray[Any]
    labelled: Bools | None
    timeline: Timeline

    @classmethod
    def of(cls, model: Model, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> "Sample":
        index = getattr(X, "index", None)
        if groups is None and isinstance(index, pd.MultiIndex) and time_level(index) is None:
            raise InputError(
                "No level of X's index holds dates, so a panel would pass for one series. "
                "Convert the level with pandas.to_datetime, or pass groups= and assets=."
            )
        timeline, labels = Timeline.of(X, groups), aligned("y", y, X)
        if isinstance(model, BuiltIn):
            X = _finite_features(X)
            labels = numbers("y", labels)
        elif isinstance(X, pd.Series):
            X = X.to_frame()
        elif isinstance(X, list | tuple):
            X = np.asarray(X)
        missing = pd.isna(labels)
        if labels.dtype == object:  # Such as True and False beside the missing labels at the end.
            labels = np.array(np.where(missing, labels[missing.argmin()], labels).tolist())
        if labels.dtype.kind == "f" and np.isinf(labels).any():
            raise InputError(f"y is infinite in row {np.isinf(labels).argmax()}. Mend it, or make it NaN.")
        return cls(X, labels, ~missing if missing.any() else None, timeline)

    def features(self, rows: Ints) -> Any:
        if isinstance(self.X, np.ndarray) and self.X.ndim == 2 and self.X.flags.f_contiguous:
            return self.X.T.take(rows, axis=1).T
        return self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]


@dataclass(frozen=True)
class Fit:
    name: str
    model: Model
    train: Runs
    test: Runs
    settings: Mapping[str, Any] = field(default_factory=dict)
    position: PositionRule | None = None
    keep_predictions: bool = False

    def __str__(self) -> str:
        return f"{self.name} with {dict(self.settings)}" if self.settings else self.name


class Forecast(NamedTuple):
    """One entry for each test row, ascending. `predictions` are kept on request, and only for a regression."""

    positions: NDArray[Any]
    predictions: Floats | None


def run_fit(sample: Sample, fit: Fit) -> Forecast:
    train, test = sample.timeline.rows(fit.train), sample.timeline.rows(fit.test)
    if sample.labelled is not None:
        train = train[sample.labelled[train]]
    if not len(train):
        raise InputError("no training row has a label. Lower the label horizon h, or bring more data.")
    model = fresh(fit.model, fit.settings)
    model.fit(sample.features(train), sample.y[train])
    predictions = np.asarray(model.predict(sample.features(test))).reshape(len(test))
    classes = getattr(model, "classes_", None)
    positions: NDArray[Any]
    if fit.position is not None:
        positions = numbers("position's result", np.asarray(fit.position(predictions))).reshape(len(test))
    elif predictions.dtype.kind not in "biuf":
        raise InputError("the predictions are not numbers. Pass position=, a function from predictions to positions.")
    elif classes is not None and sample.y.dtype.kind in "biuf" and np.nanmin(sample.y) >= 0:
        if np.nanmax(sample.y) > 1:
            raise InputError("these classes have no sign. Use −1, 0 and 1, or pass position= to map them.")
        positions = np.where(predictions > 0, 1.0, -1.0)  # Up or not: class 0 is a short.
    else:
        positions = np.sign(predictions.astype(np.float64))
    if not np.isfinite(positions).all():
        raise InputError(f"the prediction for row {test[np.isfinite(positions).argmin()]} is not a number.")
    keep = fit.keep_predictions and classes is None and predictions.dtype.kind == "f" and sample.y.dtype.kind in "iuf"
    return Forecast(positions if fit.position else positions.astype(np.int8), predictions if keep else None)


def aligned(name: str, values: ArrayLike, X: Any) -> NDArray[Any]:
    """One value for each row of X: by label where both carry a meaningful index, else by position."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series) and isinstance(X, pd.DataFrame | pd.Series) and not values.index.equals(X.index):
        numbered = any(index.equals(pd.RangeIndex(len(X))) for index in (values.index, X.index))
        if not (numbered and len(values) == len(X) and values.index.dtype != X.index.dtype):
            if not values.index.is_unique or values.index.nlevels != X.index.nlevels:
                raise InputError(f"{name} and X have different indexes. Give both the same rows in the same order.")
            if (lacking := (places := values.index.get_indexer(X.index)) < 0).any():
                raise InputError(f"{name} has no row {quote(time_text(X.index[lacking][0]))}. Give it X's index.")
            values = values.iloc[places]
    array = np.asarray(values)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"{name} must hold one value for each of X's {n_rows} rows, not shape {array.shape}.")
    return array.reshape(n_rows)


def numbers(name: str, values: Any) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers: {error}.") from error


def asset_numbers(X: Any, assets: ArrayLike | None, n_rows: int) -> Ints:
    """Which asset each row is: from `assets`, else the levels of X's index beside the date, else all one."""
    index = getattr(X, "index", None)
    if assets is not None:
        return np.asarray(pd.factorize(aligned("assets", assets, X), use_na_sentinel=False)[0])
    if isinstance(index, pd.MultiIndex) and (level := time_level(index)) is not None and index.nlevels > 1:
        others = [np.asarray(codes, dtype=np.intp) + 1 for n, codes in enumerate(index.codes) if n != level]
        return np.asarray(np.ravel_multi_index(others, [codes.max() + 1 for codes in others]))
    return np.zeros(n_rows, dtype=np.intp)


def _finite_features(X: Any) -> Floats:
    values = numbers("X", X)
    values = np.asfortranarray(values.reshape(len(values), -1))
    if not (finite := np.isfinite(values)).all():
        row, column = np.argwhere(~finite)[0]
        name = quote(X.columns[column]) if isinstance(X, pd.DataFrame) else column
        raise InputError(f"Feature {name} is missing or infinite in row {row}. Drop such rows, as at the warm-up.")
    return values

"""A model's backtest paths: fit it afresh in each split, stitch its positions, then book them."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from cv_engine._core.checks import real_number, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine.backtesting.execution import Progress, run_all
from cv_engine.backtesting.fitting import Fit, Forecast, PositionRule, Sample, aligned, asset_numbers, numbers, run_fit
from cv_engine.backtesting.ledger import Ledger
from cv_engine.backtesting.paths import Paths, path_frame
from cv_engine.examples.models import Model, fresh
from cv_engine.splitting.splitters import Splitter, check_splitter

MAX_PATH_CELLS = 500_000_000


class Options(TypedDict, total=False):
    """What `backtest` and the tuning functions take besides the model, the data and the splitter."""

    cost_bps: float
    """The cost of trading one unit, in basis points."""
    hold: int | None
    """Periods a position is held; by default max(horizon, 1). Needed with per-row label ends."""
    groups: ArrayLike | None
    """Each row's timestamp, if X's index does not give it."""
    assets: ArrayLike | None
    """Each row's asset, if X's index does not give it."""
    position: PositionRule | None
    """From predictions to positions; by default the sign, with a classifier's 0 and 1 as short and long."""
    periods_per_year: float | None
    risk_free: float
    """An annual rate, taken off every Sharpe."""
    executor: Executor | None
    progress: Progress | None


def backtest(model: Model, X: Any, y: ArrayLike, returns: ArrayLike, cv: Splitter, **options: Unpack[Options]) -> Paths:
    """The out-of-sample paths of a model that trades on the sign of its predictions.

    `returns[t]` is the return over (t−1, t], so the position taken at t earns `returns[t+1]`. Rows whose
    label is NaN are predicted but not trained on. See `Options` for the keyword arguments.
    """
    trial = Trial(model, X, y, returns, cv, **options)
    return trial.paths(trial.run(trial.fits([{}] * cv.get_n_splits(), residuals=True)))


class Trial:
    """A backtest's checked inputs, shared by all its fits."""

    def __init__(
        self, model: Model, X: Any, y: ArrayLike, returns: ArrayLike, cv: Splitter, **options: Unpack[Options]
    ) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"Unknown option {min(unknown)!r}. The options are {', '.join(Options.__annotations__)}.")
        check_splitter(cv)
        fresh(model)
        self.model, self.options = model, options
        self.cost_bps = real_number("cost_bps", options.get("cost_bps", 0), least=0)
        self.risk_free = real_number("risk_free", options.get("risk_free", 0))
        self.sample = Sample.of(model, X, y, options.get("groups"))
        timeline = self.sample.timeline
        if cv.n_paths * len(self.sample.y) > MAX_PATH_CELLS:
            raise InputError(f"{cv.n_paths:,} paths of {len(self.sample.y):,} rows are too many. Set max_paths=.")
        self.path_table, self.plan = cv.path_table, cv.plan(timeline)
        self.splits = list(self.plan.runs())
        self.edges = self.plan.edges[-self.path_table.shape[1] - 1 :]

        if (hold := options.get("hold")) is None:
            if not isinstance(cv.horizon, int):
                raise InputError("With per-row label ends, say how many periods a position is held: pass hold=.")
            hold = max(cv.horizon, 1)
        assets = asset_numbers(X, options.get("assets"), len(self.sample.y))
        earned = numbers("returns", aligned("returns", returns, X))
        self._ledger_from = partial(Ledger, timeline, assets, earned, whole_number("hold", hold, 1))
        self.ledger = self._ledger_from(self.edges[0])
        # From the paths' own dates, so that a saved result has the same Sharpe when it is loaded.
        self.periods_per_year = year_length(options.get("periods_per_year"), self.ledger.times)

    @cached_property
    def whole_ledger(self) -> Ledger:
        """Unlike `ledger`, this covers the first group of a walk-forward too."""
        return self._ledger_from(0)

    def fits(self, settings: Sequence[Mapping[str, Any]], *, residuals: bool = False) -> list[Fit]:
        """One fit for each split, with that split's settings."""
        first_path = set(self.path_table[0].tolist()) if residuals else set()
        return [
            Fit(f"split {n}", self.model, train, test, its, self.options.get("position"), n in first_path)
            for n, ((train, test), its) in enumerate(zip(self.splits, settings, strict=True))
        ]

    def run(self, fits: Sequence[Fit], *, done: int = 0, to_follow: int = 0) -> list[Forecast]:
        """Progress counts the fits `done` before these and those `to_follow`."""
        progress = self.options.get("progress")
        report = (lambda some, total: progress(done + some, done + total + to_follow)) if progress else None
        return run_all(run_fit, self.sample, fits, self.options.get("executor"), report)

    def paths(self, forecasts: Sequence[Forecast], chosen: tuple[Any, ...] = ()) -> Paths:
        timeline, n_rows = self.sample.timeline, len(self.sample.y)
        rows_of = [timeline.rows([run]) for run in zip(self.edges, self.edges[1:], strict=False)]
        gross, turnover = np.empty((2, len(self.path_table), len(self.ledger.times)))
        positions, spread = np.zeros((2, n_rows))
        residuals = np.full(n_rows, np.nan)
        for path, splits in enumerate(self.path_table):
            for rows, split in zip(rows_of, splits, strict=True):
                tested = timeline.rows(self.splits[split][1])
                spread[tested] = forecasts[split].positions
                positions[rows] = spread[rows]
                if path == 0 and (predictions := forecasts[split].predictions) is not None:
                    residuals[rows] = self.sample.y[rows] - predictions[tested.searchsorted(rows)]
            gross[path], turnover[path] = self.ledger.book(positions)
        by_period = None
        if (known := ~np.isnan(residuals)).any():
            total, count = (np.bincount(timeline.period_of_row[known], part) for part in (residuals[known], None))
            by_period = total[count > 0] / count[count > 0]
        return Paths(
            path_frame(gross - self.cost_bps / 1e4 * turnover, self.ledger.times),
            self.path_table,
            np.array(self.edges[:-1]) - self.edges[0],
            self.periods_per_year,
            self.risk_free,
            self.cost_bps,
            turnover.T,
            chosen,
            by_period,
        )

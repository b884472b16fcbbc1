"""The simulated forecasting problem that the experiments share, and how a scheme is scored on it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats
from cv_engine._core.periods import Timeline
from cv_engine.backtesting.fitting.fits import Fit, Sample, run_fit
from cv_engine.backtesting.ledger import Ledger
from cv_engine.backtesting.market_returns import MarketReturns
from cv_engine.examples.models import Model
from cv_engine.examples.simulations import simulate_strategies
from cv_engine.examples.strategies import forward_return, trailing_features
from cv_engine.splitting.purging import Segment, SplitRole, runs_in

PLANTED_DRIFT = 4.0
PLANTED_HALF_LIFE = 120
"""A planted edge is a slow trend: the true Sharpe wanders with this standard deviation and half-life."""


@dataclass(frozen=True, eq=False)
class Market:
    """Every row has its full feature window and its full label."""

    returns: "pd.Series[float]"
    features: pd.DataFrame
    labels: "pd.Series[float]"
    horizon: int

    @classmethod
    def draw(cls, seed: int, n_rows: int, horizon: int, windows: Iterable[int], *, edge: bool = False) -> "Market":
        lengths = list(windows)
        total, drift = max(lengths) + n_rows + horizon, PLANTED_DRIFT * edge
        series = simulate_strategies(total, 1, drift=drift, half_life=PLANTED_HALF_LIFE, rng=seed).iloc[:, 0]
        series.index = pd.RangeIndex(-max(lengths), n_rows + horizon)
        rows = slice(max(lengths), -horizon)
        features, labels = trailing_features(series, lengths), forward_return(series, horizon)
        return cls(series.iloc[rows], features.iloc[rows], labels.iloc[rows], horizon)

    def predict(self, model: Model, folds: Iterable[list[Segment]]) -> Floats:
        """Each row's prediction by the fold that tests it: 0 if that fold has no training rows, NaN if none does."""
        sample = Sample.of(model, self.features, self.labels, Timeline.of(self.features))
        predictions = np.full(len(self.labels), np.nan)
        for segments in folds:
            train, test = runs_in(segments, SplitRole.TRAIN), runs_in(segments, SplitRole.TEST)
            fit = Fit("a fold", model, train, test)
            predictions[sample.timeline.rows(test)] = run_fit(sample, fit).predictions if train else 0
        return predictions

    def skill(self, predictions: Floats) -> float:
        """The IC: uncentred, and pooled over all tested rows. Pearson's is biased on noise, per fold or pooled."""
        tested = ~np.isnan(predictions)
        guess, truth = predictions[tested], self.labels.to_numpy()[tested]
        return float(guess @ truth / (np.sqrt((guess @ guess) * (truth @ truth)) or 1))

    def trade(self, predictions: Floats) -> "pd.Series[float]":
        """The returns of trading each prediction's sign, from the first tested row on."""
        timeline, first_tested = Timeline.of(self.returns), int(np.isnan(predictions).argmin())
        ledger = Ledger(timeline, MarketReturns.of(self.returns, timeline), self.horizon, first=first_tested)
        return ledger.net_returns(np.sign(predictions))

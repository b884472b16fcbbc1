"""What one fixed history shows in place of CPCV paths."""

import numpy as np
import pandas as pd

from cv_engine import plot
from cv_engine._core.wording import number_text, percent_text
from cv_engine.overfitting import estimate_sharpe, resample_histories, sharpe_by_group
from cv_engine.report import sentences
from cv_engine.report.panels.panel import Chart, Number, Panel
from cv_engine.report.panels.paths import outcome
from cv_engine.sharpe import SharpeEstimate
from cv_engine.study.path_views import PathView
from cv_engine.study.study import Study

_NINE_IN_TEN = (0.05, 0.95)


def growth(study: Study) -> Panel:
    """The curve itself, with its benchmark."""
    returns, benchmark, path = _returns(study), study.variants.benchmark(), PathView.of(study).paths
    estimate = estimate_sharpe(returns, **study.rates.keywords)
    sentence, beta = outcome(path, benchmark)
    deepest = Number("Deepest drawdown", percent_text(-path.drawdown().min()), "The largest fall from a peak.")
    return Panel(
        [Chart("Equity curve", plot.growth.drawing(returns, benchmark=benchmark), sentence)],
        [*sharpe_numbers(estimate), deepest, *beta],
        [
            sentences.smoothing(estimate),
            "One curve has no CPCV paths, because nothing in it can be fitted or picked again. "
            "Bring every variant that you tried, or save your model's run from Python.",
        ],
    )


def sharpe_numbers(estimate: SharpeEstimate) -> list[Number]:
    """A strategy's own Sharpe, and its interval."""
    return [
        Number("Sharpe", number_text(estimate.sharpe), "The strategy's own, annualised, over its whole history."),
        Number(
            "95 % interval",
            sentences.interval(*estimate.interval()),
            "How far that Sharpe could be off, on a history of this length. It does not allow for other variants.",
        ),
    ]


def by_group(study: Study) -> Panel:
    """The Sharpe in each stretch of the history."""
    groups = sharpe_by_group(_returns(study), study.settings.n_groups, **study.rates.keywords)
    n_above = int((groups["sharpe"] > 0).sum())
    sentence = (
        f"The Sharpe is above 0 in {sentences.so_many_of(n_above, len(groups), 'group')}. "
        "A short group has a wide interval, so expect them to differ."
    )
    return Panel([Chart("Sharpe in each group", plot.group_sharpes.drawing(groups, height=300), sentence)])


def resampled(study: Study) -> Panel:
    """Other histories drawn from blocks of this one, and their drawdowns."""
    found = resample_histories(_returns(study), rng=study.settings.seed, **study.rates.keywords)
    deep, shallow = (percent_text(-depth) for depth in np.quantile(found.max_drawdown, _NINE_IN_TEN))
    charts = [
        Chart(
            "Resampled histories",
            plot.resampled.drawing(found),
            "These histories are resampled from blocks of the real one. They show how much luck alone moves a curve, "
            "and are no test on new data.",
        ),
        Chart(
            "Drawdowns of the resampled histories",
            plot.resampled.drawing(found, show="drawdowns"),
            f"Nine in ten resampled histories fall by {shallow} to {deep} at their deepest. "
            f"The real one fell by {percent_text(-found.real_max_drawdown)}.",
        ),
    ]
    return Panel(charts, side_by_side=True)


def _returns(study: Study) -> "pd.Series[float]":
    return study.variants.returns().iloc[:, 0]

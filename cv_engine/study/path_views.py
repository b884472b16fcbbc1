"""A study's backtest paths, within a budget that keeps a shared server quick."""

from dataclasses import dataclass, replace

import pandas as pd

from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted
from cv_engine.backtesting import Paths, backtest, select_best
from cv_engine.examples.models import Model, NearestNeighbors, Ridge
from cv_engine.examples.strategies import features_and_labels, moving_average_rules
from cv_engine.holdout import trade_holdout
from cv_engine.splitting.splitters import CombinatorialPurgedCV, Splitter
from cv_engine.study.cache import cached
from cv_engine.study.datasets import Dataset
from cv_engine.study.settings import EXAMPLES
from cv_engine.study.study import Study
from cv_engine.study.variants import Variants, rules

MODELS: dict[str, Model] = {"ridge": Ridge(), "neighbors": NearestNeighbors()}
MAX_NEIGHBOR_ROWS = 100_000

# The budget. A fit costs time for each row, and a path costs memory for each row.
_FITTED_ROWS = {"ridge": 2_000_000, "neighbors": 500_000}
_FEWEST_FITS, _MOST_FITS, _MOST_SELECTIONS = 28, 1000, 1500
_PATH_CELLS = 4_000_000
_FEWEST_PATHS, _MOST_PATHS = 7, 200
_SAMPLED_PATHS = 8
_SHORTEST_HOLDOUT = 3


@dataclass(frozen=True, eq=False)
class PathView:
    """A study's paths.

    Attributes
    ----------
    paths : the paths, net of costs. One curve is a single path.
    splitter : what made them; None for one curve and for results made elsewhere.
    """

    paths: Paths
    splitter: CombinatorialPurgedCV | None

    @classmethod
    def of(cls, study: Study) -> "PathView":
        rates = study.rates.keywords
        if (saved := study.data.table.paths) is not None:
            paths = saved.with_rates(**rates)
            return cls(paths.with_costs(study.settings.cost_bps) if study.paths_have_costs else paths, None)
        if study.is_one_curve:
            return cls(Paths.of_series(study.variants.returns().iloc[:, 0], **rates), None)
        splitter = affordable_cpcv(study)
        return cls(run_paths(study, splitter), splitter)


def walk_forward(study: Study) -> Paths | None:
    """The same strategy trained on the past alone, unless it cannot be refitted or its first split has no past."""
    if not study.can_be_split_again:
        return None
    try:
        return run_paths(study, study.settings.walk_forward())
    except InputError:
        return None


def affordable_cpcv(study: Study, *, share_of_budget: float = 1.0) -> CombinatorialPurgedCV:
    """CPCV with all its paths if the budget allows, else with a seeded sample of whole ones."""
    settings, n_rows = study.settings, max(1, len(study.periods))
    if settings.strategy in MODELS:
        fits = min(_FITTED_ROWS[settings.strategy] // n_rows, _MOST_FITS)
    else:
        fits = _MOST_SELECTIONS
    fits = max(int(fits * share_of_budget), _FEWEST_FITS)
    n_paths = max(_FEWEST_PATHS, min(_MOST_PATHS, _PATH_CELLS // n_rows))
    whole = settings.cpcv()
    if whole.total_splits > fits:
        paths_paid_for = fits // settings.n_groups  # A sampled path needs a fit for each group.
        n_paths = max(2, min(n_paths, paths_paid_for, _SAMPLED_PATHS))
    return whole if whole.total_paths <= n_paths else settings.cpcv(n_paths)


def run_paths(study: Study, splitter: Splitter) -> Paths:
    """Fit or choose the study's strategy afresh in each of the splitter's splits."""
    settings = study.settings
    if study.market is None or settings.strategy not in MODELS:
        free = _select(replace(study.variants, cost_bps=0.0), splitter)
        return free if study.market is None else free.with_costs(settings.cost_bps)
    # The fits depend on neither the cost nor the rates.
    fitted = _backtest(study.data, study.market, settings.strategy, settings.horizon, settings.lookback, splitter)
    return fitted.with_rates(**study.rates.keywords).with_costs(settings.cost_bps)


def paths_by_test_groups(study: Study) -> dict[int, Paths]:
    """The paths for each k that leaves something to train on. All of them together get four budgets."""
    found, n_groups = {}, study.settings.n_groups
    for n_test_groups in range(1, n_groups):
        other = study.changed(n_test_groups=n_test_groups)
        try:
            found[n_test_groups] = run_paths(other, affordable_cpcv(other, share_of_budget=min(1, 4 / n_groups)))
        except InputError:
            if n_test_groups == 1:
                raise
    return found


def score_holdout(study: Study) -> tuple[str, Paths]:
    """The name of what was chosen or fitted on the rows in view, and its returns on the holdout, as one path."""
    settings, data, market = study.settings, study.data, study.market
    if market is not None and settings.strategy in MODELS:
        name = f"{EXAMPLES[settings.strategy]} on {market}"
        returns = trade_holdout(
            MODELS[settings.strategy],
            data.series(market),
            data.held[market].dropna(),
            horizon=settings.horizon,
            lookback=settings.lookback,
            cost_bps=settings.cost_bps,
        )
    else:
        name, whole = str(study.variants.deflation(None).best), data.table.returns
        if market is not None:
            whole = moving_average_rules(whole[market].dropna(), lookback=settings.lookback, only=name).net(
                settings.cost_bps
            )
        elif data.table.run is not None and data.table.run.has_costs:
            whole = data.table.run.variants_at(settings.cost_bps)
        returns = whole.loc[whole.index.isin(data.held.index), name].dropna()
    if len(returns) < _SHORTEST_HOLDOUT:
        raise InputError("The holdout has fewer than three returns for this strategy. Set more dates aside.")
    return name, Paths.of_series(returns, **study.rates.keywords)


@cached
def _problem(data: Dataset, market: str, horizon: int, lookback: int) -> tuple[pd.DataFrame, "pd.Series[float]"]:
    return features_and_labels(data.series(market), horizon=horizon, lookback=lookback)


@cached
def _backtest(data: Dataset, market: str, model: str, horizon: int, lookback: int, splitter: Splitter) -> Paths:
    returns = data.series(market)
    if model == "neighbors" and len(returns) > MAX_NEIGHBOR_ROWS:
        raise InputError(f"Nearest neighbours takes up to {MAX_NEIGHBOR_ROWS:,} rows here. Choose another strategy.")
    features, labels = _problem(data, market, horizon, lookback)
    if labels.min() >= 0 and labels.max() > 0:
        raise InputError(
            f"The market never falls over {counted(horizon, 'period')}, so a forecast would always be long. "
            "Lower the label horizon h."
        )
    return backtest(MODELS[model], features, labels, returns, splitter)


@cached
def _select(variants: Variants, splitter: Splitter) -> Paths:
    if variants.market is None:
        return select_best(variants.returns(), splitter, **variants.rates.keywords)
    grid = rules(variants.data, variants.market, variants.lookback)
    return select_best(grid.returns, splitter, positions=grid.positions, **variants.rates.keywords)

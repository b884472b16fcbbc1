"""The data under study: the ECB's rates, a simulation or the user's file, less any holdout."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from cv_engine._core.folders import ASSETS
from cv_engine._core.periods import UNDATED_PERIODS_PER_YEAR
from cv_engine.examples.simulations import simulate_break, simulate_strategies
from cv_engine.holdout import cut_holdout
from cv_engine.reading import Table, read_table
from cv_engine.reading.windows import Window, common_window
from cv_engine.study.cache import Cache, cached
from cv_engine.study.settings import SOURCES, Settings

ECB_FILE = ASSETS / "ecb_euro_rates.csv"
_ECB_CREDIT = (
    "Source: European Central Bank, euro reference rates. 12 currencies kept, sorted oldest first, values unchanged. "
    "The rates are not tradable quotes and include no interest."
)
_PASSING_SHARPE = 2
_SIMULATED_MARKET = "the simulated market"


@dataclass(frozen=True)
class Dataset:
    """A table with its name. Datasets that compare equal share their cached results.

    Attributes
    ----------
    identity : a digest of the whole content. It stays the same however the content is read.
    name : what the pages call the data.
    code : Python that gives `table`, with every option that it was read with. For a simulation it gives the returns.
    table : the returns and all else that is known about them.
    cache : where results computed from this data are kept.
    about : a credit, or a simulation's truth.
    is_simulated : whether the returns were drawn at random.
    holdout_percent : the share of the last dates that `returns` leaves out.
    """

    identity: str
    name: str
    code: str
    table: Table = field(compare=False, repr=False)
    cache: Cache = field(compare=False, repr=False)
    about: str = ""
    is_simulated: bool = False
    holdout_percent: int = 0

    @property
    def returns(self) -> pd.DataFrame:
        """The returns that the pages may see."""
        return self._seen_and_held[0]

    @property
    def held(self) -> pd.DataFrame:
        """The returns in the holdout. It is empty if there is none."""
        return self._seen_and_held[1]

    @cached
    def series(self, name: str) -> "pd.Series[float]":
        """One column, on the dates that it has."""
        return self.returns[name].dropna().copy()  # A view would keep the whole table alive in the cache.

    @cached
    def window(self) -> Window:
        """The columns side by side, on dates that they share."""
        if self.returns.columns.empty:  # A table of splits has dates, but no returns.
            return Window(self.returns)
        return common_window(self.returns, self.table.kind)

    @cached
    def longest_series(self) -> str:
        """The first column that is not much shorter than the longest."""
        lengths = self.returns.count()
        return str((lengths >= 0.9 * lengths.max()).idxmax())

    @cached_property
    def _seen_and_held(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return cut_holdout(self.table.returns, self.holdout_percent / 100)


def choose_dataset(settings: Settings, file: Dataset | None, cache: Cache) -> Dataset:
    """The data that the settings ask for. Results made elsewhere used all their dates, so they get no holdout."""
    if settings.source == "file" and file is not None:
        data = file
    elif settings.source in ("ecb", "file"):
        table = cache.call(read_table, ECB_FILE, subject="market")
        code = f"cv.read_table({ECB_FILE.name!r}, subject='market')"
        data = Dataset("ecb", SOURCES["ecb"], code, table, cache, _ECB_CREDIT)
    else:
        data = _simulation(settings, cache)
    if settings.holdout_percent and data.table.paths is None:
        return replace(data, holdout_percent=settings.holdout_percent)
    return data


def _simulation(settings: Settings, cache: Cache) -> Dataset:
    options: dict[str, Any] = {"n_periods": settings.simulated_periods, "rng": settings.seed}
    if settings.source == "break":
        options["at"] = settings.break_percent / 100
        change = f"From {settings.break_percent} % of the history on, it tends to reverse it."
        truth = "each return tends to repeat the last. " + (change if options["at"] < 1 else "That never changes.")
    elif settings.source == "lasting":
        options |= {"n_strategies": settings.n_strategies, "sharpe": settings.true_sharpe}
        truth = f"strategy 0 has a Sharpe of {settings.true_sharpe:g} throughout, and the others are noise."
    elif settings.source == "passing":
        options |= {"n_strategies": settings.n_strategies, "drift": _PASSING_SHARPE, "half_life": settings.half_life}
        truth = f"edges come and go, with a half-life of {settings.half_life} periods. None lasts."
    else:
        options["n_strategies"] = settings.n_strategies
        truth = f"all {settings.n_strategies} strategies are pure noise."
    is_market = settings.source == "break"
    arguments = ", ".join(f"{name}={value}" for name, value in options.items())
    code = f"cv.simulate_strategies({arguments})"
    if is_market:
        code = f"cv.simulate_break({arguments}).to_frame({_SIMULATED_MARKET!r})"
    table = cache.call(_simulated_table, is_market, **options)
    return Dataset(code, SOURCES[settings.source], code, table, cache, f"The truth: {truth}", is_simulated=True)


def _simulated_table(is_market: bool, **options: Any) -> Table:
    returns = simulate_break(**options).to_frame(_SIMULATED_MARKET) if is_market else simulate_strategies(**options)
    return Table(returns, "returns", UNDATED_PERIODS_PER_YEAR, subject="market" if is_market else "strategy")

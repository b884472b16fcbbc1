"""Every setting, declared once. Widgets, link keys and the report's flags are all made from these fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from cv_engine.experiments.ladder import RUNGS
from cv_engine.plot import MAP_QUANTITIES
from cv_engine.splitting.purging import Embargo
from cv_engine.splitting.splitters import CombinatorialPurgedCV, PurgedKFold, Splitter, WalkForward
from cv_engine.study.controls import Control

SOURCES = {
    "ecb": "ECB euro rates",
    "noise": "Simulated: no edge",
    "lasting": "Simulated: a lasting edge",
    "passing": "Simulated: a passing edge",
    "break": "Simulated: a structural break",
    "file": "Your file",
}
SUBJECTS = {"strategy": "Strategies to judge", "market": "A market to trade"}
EXAMPLES = {
    "ridge": "Ridge forecast",
    "neighbors": "Nearest-neighbour forecast",
    "rules": "Best moving-average rule",
}
STRATEGIES = EXAMPLES | {"columns": "The data's own strategies"}
EMBARGO_RULES = {
    "full": "Drop h + w rows (no leak)",
    "periods": "Drop h + E rows",
    "share": "Drop h rows and a share of all",
    "max": "Drop max(h, w) rows",
    "lookback": "Drop w rows",
    "none": "Drop no rows",
}
LESSON_RULES = {
    "none": "nothing",
    "purge": "h rows (a purge, no embargo)",
    "lookback": "w rows",
    "max": "max(h, w) rows",
    "full": "h + w rows (the full embargo)",
}
SCHEMES = {
    "cpcv": "Combinatorial (CPCV)",
    "kfold": "Purged k-fold",
    "expanding": "Walk-forward, expanding",
    "rolling": "Walk-forward, rolling",
}
METRICS = {"sharpe": "Sharpe", "mean": "Mean return", "sortino": "Sortino"}

# Most labels look days ahead and most features read weeks back, so most of each slider's travel goes there.
_HORIZONS = (*range(1, 22), 25, 30, 40, 50, 60, 90, 120, 180, 250)
_LOOKBACKS = (*range(6), *range(10, 70, 5), 70, 80, 90, 100, 120, 150, 200, 250, 375, 500)
_COSTS = (*(halves / 2 for halves in range(20)), *range(10, 21), *range(25, 55, 5))


def _setting(default: Any, key: str, label: str, help: str | None = None, **allowed: Any) -> Any:
    return field(default=default, metadata={"control": Control(key, label, help, **allowed)})


@dataclass(frozen=True)
class Settings:
    """All that a user can set. None leaves the choice to the data."""

    # The splits.
    n_groups: int = _setting(
        6, "N", "Groups N", "How many stretches the history is cut into.", low=2, high=24, flag="groups"
    )
    n_test_groups: int = _setting(
        2, "k", "Test groups k", "How many groups each split tests.", low=1, high=23, flag="test-groups"
    )
    horizon: int = _setting(
        5,
        "h",
        "Label horizon h",
        "How many periods ahead a label looks.",
        low=1,
        high=250,
        stops=_HORIZONS,
        flag="horizon",
    )
    lookback: int = _setting(
        60,
        "w",
        "Feature lookback w",
        "How many periods back the longest feature reads.",
        low=0,
        high=500,
        stops=_LOOKBACKS,
        flag="lookback",
    )
    embargo_rule: str = _setting(
        "full",
        "embargo",
        "Embargo rule",
        "What is dropped after each test block.",
        choices=EMBARGO_RULES,
        flag="embargo",
    )
    embargo_periods: int = _setting(20, "E", "Embargo E (periods)", low=0, high=500, flag="embargo-periods")
    embargo_percent: float = _setting(
        1.0, "share", "Embargo (% of all rows)", low=0.5, high=25.0, step=0.5, flag="embargo-share"
    )
    scheme: str = _setting("cpcv", "scheme", "Splitter", choices=SCHEMES)
    window_groups: int = _setting(2, "window", "Rolling window (groups)", low=1, high=23)
    n_periods: int | None = _setting(
        None, "T", "Periods T", "Set this to draw splits without any data.", low=24, high=10**6
    )

    # The data, and whose strategy it is.
    source: str = _setting("ecb", "data", "Data", choices=SOURCES)
    file: str | None = _setting(None, "file", "File")
    subject: str | None = _setting(
        None,
        "subject",
        "The series are",
        "Strategies are judged as they are. On a market, we try our own example strategies.",
        choices=SUBJECTS,
    )
    strategy: str = _setting(
        "ridge",
        "strategy",
        "Example strategy",
        "It is fitted or chosen afresh in each split.",
        choices=STRATEGIES,
        flag="strategy",
    )
    series: str | None = _setting(None, "series", "Market", "The series that the examples trade.", flag="series")
    periods_per_year: float | None = _setting(
        None, "year", "Periods a year", low=0.1, high=4e7, step=1.0, flag="periods-per-year"
    )
    holdout_percent: int = _setting(0, "holdout", "Holdout (% of dates)", low=0, high=50, flag="holdout")

    # The simulations.
    seed: int = _setting(0, "seed", "Seed", "Fixes every simulation and sample.", low=0, high=999_999, flag="seed")
    simulated_periods: int = _setting(1920, "rows", "Periods", low=240, high=7200, step=60)
    n_strategies: int = _setting(20, "M", "Strategies M", "Some texts write N.", low=2, high=200)
    true_sharpe: float = _setting(1.5, "edge", "Sharpe of the lasting edge", low=0.0, high=3.0, step=0.25)
    half_life: int = _setting(
        60,
        "life",
        "Passing edge's half-life",
        "After this many periods, half of the edge is gone.",
        low=10,
        high=250,
        step=5,
    )
    lasting_sharpe: float | None = _setting(
        None,
        "lasts",
        "Lasting edge's Sharpe",
        "The true Sharpe of the one simulated strategy with skill.",
        low=0.1,
        high=5.0,
        step=0.1,
    )
    break_percent: int = _setting(
        25, "at", "Break at (% of the history)", "At 100 there is no break.", low=10, high=100, step=5
    )

    # The scoring.
    cost_bps: float = _setting(
        0.0,
        "cost",
        "Cost (basis points)",
        "Paid on each unit traded. One basis point is 0.01 %.",
        low=0.0,
        high=50.0,
        step=0.5,
        stops=_COSTS,
        flag="cost-bps",
    )
    risk_free_percent: float = _setting(
        0.0,
        "rf",
        "Risk-free rate (% a year)",
        "Every Sharpe counts only the return above this.",
        low=-2.0,
        high=20.0,
        step=0.25,
        flag="risk-free",
    )
    threshold: float = _setting(0.0, "threshold", "Sharpe threshold", low=-1.0, high=3.0, step=0.1, flag="threshold")
    capacity_haircut: int = _setting(
        0,
        "capacity",
        "Capacity haircut (%)",
        "The edge lost to trading at your real size.",
        low=0,
        high=100,
        flag="capacity",
    )
    regime_haircut: int = _setting(
        0, "regime", "Regime haircut (%)", "The edge lost because markets change.", low=0, high=100, flag="regime"
    )
    n_blocks: int = _setting(
        16,
        "S",
        "Blocks S",
        "How many equal blocks the history is cut into for PBO. Some texts write k.",
        low=4,
        high=64,
        step=2,
        flag="blocks",
    )
    metric: str = _setting("sharpe", "metric", "Rank by", choices=METRICS, flag="metric")
    n_trials: int | None = _setting(
        None, "trials", "Variants tried in all", "Count those you threw away too.", low=1, high=10**9, flag="trials"
    )

    # What a page shows of its results.
    split: int | None = _setting(None, "split", "Close-up of split", low=0, high=10**7)
    path: int | None = _setting(None, "path", "Light up path", low=0, high=10**7)
    page_of_splits: int = _setting(1, "sheet", "Page of splits", low=1, high=10**6)
    cscv_split: int = _setting(0, "step", "CSCV split", low=0, high=10**7)
    assembly_step: int | None = _setting(None, "stage", "Step", low=0, high=100)
    map_quantity: str = _setting("training_share", "map", "Map shows", choices=MAP_QUANTITIES)
    parameter_across: str | None = _setting(None, "across", "Parameter across")
    parameter_up: str | None = _setting(None, "up", "Parameter up")
    paths_tab: str | None = _setting(None, "view", "Tab")
    overfitting_tab: str | None = _setting(None, "reading", "Tab")
    trade_offs_tab: str | None = _setting(None, "compare", "Tab")

    # The lessons.
    lesson: int = _setting(1, "lesson", "Lesson", low=1, high=7)
    reveal: bool = _setting(False, "reveal", "Reveal", switch=True)
    plant_edge: bool = _setting(
        False, "plant", "Plant a real edge", "Adds a slow trend that the past does predict.", switch=True
    )
    rung: str = _setting("0", "rung", "Look closer at", choices={str(n): name for n, name in enumerate(RUNGS)})
    lesson_rule: str = _setting("purge", "rule", "After the test block, drop", choices=LESSON_RULES)
    lesson_horizon: int = _setting(3, "lh", "Label horizon h", low=1, high=6)
    lesson_lookback: int = _setting(4, "lw", "Feature lookback w", low=0, high=8)
    lesson_groups: int = _setting(4, "lN", "Groups N", low=3, high=6)
    lesson_test_groups: int = _setting(2, "lk", "Test groups k", low=1, high=3)
    counted_splits: int = _setting(1, "counted", "Splits counted", low=1, high=70)
    hidden_lookback: int = _setting(
        0,
        "hidden",
        "Undeclared extra lookback",
        "The feature really reads this much further back than w.",
        low=0,
        high=4,
    )
    zero_costs: bool = _setting(True, "free", "Zero costs", "Trading is taken to be free.", switch=True)
    full_sample_scaling: bool = _setting(
        True, "scaling", "Scaling on the full sample", "Test rows help set the features' mean and spread.", switch=True
    )
    tuning_on_tests: bool = _setting(
        True, "tuning", "Tuning on the test folds", "The setting with the best test score is reported.", switch=True
    )
    best_of_six: bool = _setting(
        True, "best", "The best of six variants", "Six are tried, and only the best is shown.", switch=True
    )
    peeking_feature: bool = _setting(
        True,
        "peek",
        "A feature that peeks",
        "Features are joined one row early, and hold tomorrow's return.",
        switch=True,
    )

    @property
    def embargo(self) -> Embargo:
        """The embargo rule as the splitters take it."""
        widths = {"full": None, "periods": self.embargo_periods, "share": self.embargo_percent / 100}
        return widths.get(self.embargo_rule, self.embargo_rule)

    @property
    def is_walk_forward(self) -> bool:
        return self.scheme in ("expanding", "rolling")

    def cpcv(self, max_paths: int | None = None) -> CombinatorialPurgedCV:
        """The combinatorial splitter, with a seeded sample of `max_paths` paths if that is given."""
        return CombinatorialPurgedCV(
            self.n_groups,
            self.n_test_groups,
            horizon=self.horizon,
            lookback=self.lookback,
            embargo=self.embargo,
            max_paths=max_paths,
            rng=self.seed if max_paths else 0,
        )

    def walk_forward(self, window: int | None = None) -> WalkForward:
        """Walk-forward over the same groups."""
        return WalkForward(self.n_groups - 1, horizon=self.horizon, window=window)

    def splitter(self, n_periods: int) -> Splitter:
        """The splitter that `scheme` names, for a history of `n_periods`."""
        if self.scheme == "cpcv":
            return self.cpcv()
        if self.scheme == "kfold":
            return PurgedKFold(self.n_groups, horizon=self.horizon, lookback=self.lookback, embargo=self.embargo)
        if self.scheme == "rolling":
            return self.walk_forward(max(1, self.window_groups * (n_periods // self.n_groups)))
        return self.walk_forward()


CONTROLS: dict[str, Control] = {each.name: each.metadata["control"] for each in fields(Settings)}
TAB_SETTINGS = tuple(name for name in CONTROLS if name.endswith("_tab"))
NAME_OF_KEY = {control.key: name for name, control in CONTROLS.items()}


def from_url(query: Mapping[str, str]) -> dict[str, Any]:
    """The settings in a link, by their full names. Unknown keys and nonsense are ignored."""
    texts = {NAME_OF_KEY[key]: text for key, text in query.items() if key in NAME_OF_KEY}
    parsed = {name: CONTROLS[name].parse(text) for name, text in texts.items()}
    return {name: value for name, value in parsed.items() if value is not None}


def to_url(chosen: Mapping[str, Any]) -> dict[str, str]:
    """Settings as a link holds them."""
    return {CONTROLS[name].key: str(int(value) if isinstance(value, bool) else value) for name, value in chosen.items()}

"""Every setting, declared once. Widgets, URL keys and the report's flags are all made from these fields."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from cv_engine.experiments.ladder import RUNGS
from cv_engine.splitting.purging import Embargo


@dataclass(frozen=True)
class Control:
    """A number from `low` to `high`, one of `choices` (value to label), a switch, or else a name."""

    label: str
    help: str | None = None
    low: float | None = None
    high: float | None = None
    step: float = 1
    choices: Mapping[str, str] | None = None
    switch: bool = False
    flag: str | None = None

    def parse(self, text: str) -> Any:
        """The nearest allowed value, or None for nonsense."""
        if self.choices is not None:
            return text if text in self.choices else None
        if self.switch:
            return {"1": True, "true": True, "0": False, "false": False}.get(text.lower())
        if self.low is None or self.high is None:
            return text or None
        try:
            number = float(text)
        except ValueError:
            return None
        if math.isnan(number):
            return None
        number = min(max(number, self.low), self.high)
        return int(number // self.step * self.step) if isinstance(self.step, int) else float(number)


def _setting(default: Any, label: str, help: str | None = None, **options: Any) -> Any:
    return field(default=default, metadata={"control": Control(label, help, **options)})


SOURCES = {
    "ecb": "ECB euro rates",
    "noise": "Simulated: no edge",
    "lasting": "Simulated: a lasting edge",
    "passing": "Simulated: a passing edge",
    "break": "Simulated: a structural break",
    "file": "Your file",
}
STRATEGIES = {
    "ridge": "Ridge forecast",
    "neighbors": "Nearest-neighbour forecast",
    "rules": "Best moving-average rule",
    "columns": "Best of the columns",
}
EMBARGO_RULES = {
    "full": "Full: purge h, then w",
    "periods": "Purge h, then E periods",
    "share": "Purge h, then a share of T",
    "max": "max(h, w) in all",
    "lookback": "w in all",
    "none": "Nothing after the block",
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
MAPS = {"training_share": "Training share", "lost_share": "Rows lost to the gaps", "paths": "Paths", "fits": "Fits"}


@dataclass(frozen=True)
class Settings:
    """A field's name is its URL key. None leaves the choice to the data."""

    N: int = _setting(6, "Groups N", "How many stretches the history is cut into.", low=2, high=24, flag="groups")
    k: int = _setting(2, "Test groups k", "How many groups each split tests.", low=1, high=23, flag="test-groups")
    h: int = _setting(5, "Label horizon h", "How many periods ahead a label looks.", low=1, high=250, flag="horizon")
    w: int = _setting(
        60, "Feature lookback w", "How many periods back the longest feature reads.", low=0, high=500, flag="lookback"
    )
    S: int = _setting(
        16, "Blocks S", "How many equal blocks CSCV cuts. Some texts write k.", low=4, high=64, step=2, flag="blocks"
    )
    embargo: str = _setting(
        "full", "Embargo rule", "What is dropped after each test block.", choices=EMBARGO_RULES, flag="embargo"
    )
    E: int = _setting(20, "Embargo E (periods)", low=0, high=500, flag="embargo-periods")
    share: float = _setting(1.0, "Embargo (% of T)", low=0.5, high=25.0, step=0.5, flag="embargo-share")

    data: str = _setting("ecb", "Data", choices=SOURCES)
    series: str | None = _setting(None, "Series", "The series that strategies are built on.", flag="series")
    strategy: str = _setting(
        "ridge", "Strategy", "What is fitted or chosen afresh in each split.", choices=STRATEGIES, flag="strategy"
    )
    year: float | None = _setting(None, "Periods a year", low=0.1, high=4e7, step=1.0, flag="periods-per-year")
    holdout: int = _setting(0, "Holdout (% of dates)", low=0, high=50, flag="holdout")
    seed: int = _setting(0, "Seed", "Fixes every simulation and sample.", low=0, high=999_999, flag="seed")
    rows: int = _setting(1920, "Periods", low=240, high=7200, step=60)
    M: int = _setting(20, "Strategies M", "Some texts write N.", low=2, high=200)
    edge: float = _setting(1.5, "True Sharpe of strategy 0", low=0.0, high=3.0, step=0.25)
    life: int = _setting(60, "Half-life of the edge (periods)", low=10, high=250, step=5)
    at: int = _setting(25, "Break at (% of the history)", "At 100 there is no break.", low=10, high=100, step=5)

    cost: float = _setting(
        0.0, "Cost (basis points)", "Paid on each unit traded.", low=0.0, high=50.0, step=0.5, flag="cost-bps"
    )
    rf: float = _setting(
        0.0, "Risk-free rate (% a year)", "Taken off every Sharpe.", low=-2.0, high=20.0, step=0.25, flag="risk-free"
    )
    threshold: float = _setting(0.0, "Sharpe threshold", low=-1.0, high=3.0, step=0.1, flag="threshold")
    capacity: int = _setting(
        0, "Capacity haircut (%)", "The edge lost to trading at your real size.", low=0, high=100, flag="capacity"
    )
    regime: int = _setting(
        0, "Regime haircut (%)", "The edge lost because markets change.", low=0, high=100, flag="regime"
    )
    metric: str = _setting(
        "sharpe", "Rank by", choices={"sharpe": "Sharpe", "mean": "Mean return", "sortino": "Sortino"}, flag="metric"
    )
    trials: int | None = _setting(
        None, "Variants tried in all", "Count those you threw away too.", low=1, high=10**9, flag="trials"
    )

    scheme: str = _setting("cpcv", "Splitter", choices=SCHEMES)
    T: int | None = _setting(None, "Periods T", "Set this to draw splits without any data.", low=24, high=10**6)
    window: int = _setting(2, "Rolling window (groups)", low=1, high=23)
    split: int | None = _setting(None, "Split", low=0, high=10**7)
    path: int | None = _setting(None, "Light up path", low=0, high=10**7)
    sheet: int = _setting(1, "Page of splits", low=1, high=10**6)
    step: int = _setting(0, "CSCV split", low=0, high=10**7)
    map: str = _setting("training_share", "Map shows", choices=MAPS)

    lesson: int = _setting(1, "Lesson", low=1, high=5)
    reveal: bool = _setting(False, "Reveal", switch=True)
    plant: bool = _setting(False, "Plant a real edge", "Adds a slow trend that the past does predict.", switch=True)
    rung: str = _setting("0", "Look closer at", choices={str(n): name for n, name in enumerate(RUNGS)})
    rule: str = _setting("purge", "After the test block, drop", choices=LESSON_RULES)
    hidden: int = _setting(
        0, "Undeclared extra lookback", "The feature really reads this much further back than w.", low=0, high=4
    )
    free: bool = _setting(True, "Zero costs", "Trading is taken to be free.", switch=True)
    scaling: bool = _setting(
        True, "Scaling on the full sample", "Test rows help set the features' mean and spread.", switch=True
    )
    tuning: bool = _setting(
        True, "Tuning on the test folds", "The setting with the best test score is reported.", switch=True
    )
    best: bool = _setting(True, "The best of six variants", "Six are tried, and only the best is shown.", switch=True)
    peek: bool = _setting(
        True, "A feature that peeks", "Features are joined one row early, and hold tomorrow's return.", switch=True
    )

    @property
    def gap(self) -> Embargo:
        """The engine's `embargo=`."""
        return {"full": None, "periods": self.E, "share": self.share / 100}.get(self.embargo, self.embargo)


CONTROLS: dict[str, Control] = {each.name: each.metadata["control"] for each in fields(Settings)}


def from_url(query: Mapping[str, str]) -> dict[str, Any]:
    parsed = {key: CONTROLS[key].parse(text) for key, text in query.items() if key in CONTROLS}
    return {key: value for key, value in parsed.items() if value is not None}


def to_url(chosen: Mapping[str, Any]) -> dict[str, str]:
    return {key: str(int(value) if isinstance(value, bool) else value) for key, value in chosen.items()}

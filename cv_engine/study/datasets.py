"""The data under study: the ECB's rates, a simulation or the user's file, less any holdout."""

import hashlib
import io
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

import cv_engine as cv
from cv_engine._core.folders import ASSETS
from cv_engine._core.periods import UNDATED_PERIODS_PER_YEAR
from cv_engine.holdout import cut_holdout
from cv_engine.reading.files.sources import read_bytes
from cv_engine.reading.windows import Window
from cv_engine.study.cache import cached
from cv_engine.study.settings import SOURCES, Settings

_ECB_CREDIT = (
    "Source: European Central Bank, euro reference rates. 12 currencies kept, sorted oldest first, values unchanged. "
    "The rates are not tradable quotes and include no interest."
)


@dataclass(frozen=True, eq=False)
class Upload:
    """A file and how to read it."""

    name: str
    content: bytes = field(repr=False)
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_path(cls, path: Path, options: dict[str, Any] | None = None) -> "Upload":
        return cls(path.name, read_bytes(path), options or {})

    def read(self) -> "Dataset":
        table = cv.read_table(io.BytesIO(self.content), **self.options)
        digest = hashlib.sha256(self.content).hexdigest()
        arguments = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return Dataset(
            key=repr((digest, self.name, arguments)),
            identity=digest,
            name=self.name,
            returns=table.returns,
            kind=table.kind,
            periods_per_year=table.periods_per_year,
            usual_strategy="columns" if table.kind == "returns" or table.equity_curves else "ridge",
            code=f"cv.read_table({self.name!r}{arguments})" + (".returns" if table.paths is None else ".paths"),
            table=table,
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    """`key` changes with anything that could change a result; `identity` only with the raw data.

    `about` is a credit, or a simulation's truth. `code` is Python that gives the returns.
    """

    key: str
    identity: str
    name: str
    returns: pd.DataFrame
    kind: str
    periods_per_year: float
    usual_strategy: str
    code: str
    about: str = ""
    table: cv.Table | None = None
    held: pd.DataFrame | None = None

    @property
    def paths(self) -> cv.Paths | None:
        """Results made elsewhere, if that is what the file held."""
        return None if self.table is None else self.table.paths

    def series(self, name: str | None) -> "pd.Series[float]":
        return _series(self, name)

    @property
    def window(self) -> Window:
        """The columns side by side, on dates that they share."""
        return _window(self)


def dataset(settings: Settings, file: Dataset | None) -> Dataset:
    s = settings
    if s.data == "file" and file is not None:
        data = file
    elif s.data == "break":
        truth = "does not change" if s.at == 100 else f"turns to −0.2 at {s.at} % of the history"
        about = f"The truth: each return echoes the last with a coefficient of +0.2, which {truth}."
        data = _simulated(s.data, about, s.rows, at=s.at / 100, rng=s.seed)
    elif s.data == "noise":
        about = f"The truth: all {s.M} strategies are pure noise."
        data = _simulated(s.data, about, s.rows, s.M, rng=s.seed)
    elif s.data == "lasting":
        about = f"The truth: strategy 0 has an annual Sharpe of {s.edge:g} throughout, and the others are noise."
        data = _simulated(s.data, about, s.rows, s.M, sharpe=s.edge, rng=s.seed)
    elif s.data == "passing":
        about = (
            "The truth: no edge lasts. Each strategy's annual Sharpe wanders about 0, "
            f"with a standard deviation of 2 and a half-life of {s.life} periods."
        )
        data = _simulated(s.data, about, s.rows, s.M, drift=2, half_life=s.life, rng=s.seed)
    else:
        data = _euro_rates()
    if s.holdout and data.paths is None:
        seen, held = cut_holdout(data.returns, s.holdout / 100)
        code = f"{data.code}.iloc[:{len(seen)}]"
        data = replace(data, key=f"{data.key} {len(seen)}", returns=seen, held=held, code=code)
    return data if s.year is None else replace(data, key=f"{data.key} at {s.year}", periods_per_year=s.year)


@cache
def _euro_rates() -> Dataset:
    data = Upload.from_path(ASSETS / "ecb_euro_rates.csv").read()
    return replace(data, name=SOURCES["ecb"], about=_ECB_CREDIT)


@cached
def _simulated(source: str, about: str, *sizes: int, **options: Any) -> Dataset:
    one_series = source == "break"
    simulate = cv.simulate_break if one_series else cv.simulate_strategies
    arguments = ", ".join([*map(str, sizes), *(f"{name}={value}" for name, value in options.items())])
    code = f"cv.{simulate.__name__}({arguments})" + ".to_frame()" * one_series
    returns, usual = pd.DataFrame(simulate(*sizes, **options)), "ridge" if one_series else "columns"
    return Dataset(code, code, SOURCES[source], returns, "returns", UNDATED_PERIODS_PER_YEAR, usual, code, about)


@cached
def _series(data: Dataset, name: str | None) -> "pd.Series[float]":
    return data.returns[name].dropna().copy()  # A view would keep the whole table alive in the cache.


@cached
def _window(data: Dataset) -> Window:
    return cv.common_window(data.returns, data.kind)

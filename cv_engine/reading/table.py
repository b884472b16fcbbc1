"""What the reader gives back."""

from dataclasses import dataclass

import pandas as pd

from cv_engine._core.wording import counted, quote, quote_some, time_text
from cv_engine.backtesting.paths import Paths
from cv_engine.backtesting.saved_runs import SavedRun
from cv_engine.reading.ambiguity import Reading

NO_RETURNS = "This table lists splits but no returns. Add a column called “return” to its test rows."


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A file's returns, and how it was read. `read_table` makes one.

    Attributes
    ----------
    returns : simple returns as fractions, oldest first, with a column for each strategy or market and NaN for none.
    kind : "prices" if the file held levels, so that a return after a gap spans that gap. Otherwise "returns".
    periods_per_year : as given, or from the dates that the series share.
    notes : sentences on how the file was read and what was left out.
    percent : whether the file held percent.
    columns, available : the file's columns that `returns` comes from, and all its columns of numbers.
    sheets, sheet : a workbook's sheets, and the one that was read.
    paths : the paths of a saved run, or of a table of `split, date, return`.
    benchmark : the benchmark's returns, named after its column, or None.
    subject : "strategy" to judge the series as they are, or "market" to build example strategies on them.
    capital : what profits in money were added to, or None.
    readings : the role and the unit of each of the file's columns, and the reason.
    parameters : a row for each variant and a column for each parameter, if the names describe a sweep.
    run : what `save_run` wrote, if this is such a file.
    splits : the rows of `split, date, role`, if the file says what each split trained on.
    from_trades : whether the returns were booked from a list of trades.

    Examples
    --------
    >>> from io import BytesIO
    >>> import cv_engine as cv
    >>> table = cv.read_table(BytesIO(b"date,equity\\n2024-01-02,1000\\n2024-01-03,1010\\n2024-01-04,1000"))
    >>> table.subject, table.returns["equity"].round(4).tolist()
    ('strategy', [0.01, -0.0099])
    """

    returns: pd.DataFrame
    kind: str
    periods_per_year: float
    notes: tuple[str, ...] = ()
    percent: bool = False
    columns: tuple[str, ...] = ()
    available: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    paths: Paths | None = None
    benchmark: "pd.Series[float] | None" = None
    subject: str = "strategy"
    capital: float | None = None
    readings: tuple[Reading, ...] = ()
    parameters: pd.DataFrame | None = None
    run: SavedRun | None = None
    splits: pd.DataFrame | None = None
    from_trades: bool = False

    def __repr__(self) -> str:
        index, names = self.returns.index, list(self.returns)
        if self.splits is not None and not names:
            held = counted(self.splits["split"].nunique(), "split")
        elif self.paths is not None and self.returns is self.paths.returns:
            held = counted(len(names), "path")
        else:
            plural = "strategies" if self.subject == "strategy" else "markets"
            held = f"{len(names):,} {self.subject if len(names) == 1 else plural}: {quote_some(names, 3)}"
        span = f" from {time_text(index[0])} to {time_text(index[-1])}" if isinstance(index, pd.DatetimeIndex) else ""
        lines = [f"Table of {held}", f"{counted(len(index), 'period')}{span}, {self.periods_per_year:,.0f} a year"]
        return "\n".join(lines if self.benchmark is None else [*lines, f"Benchmark: {quote(self.benchmark.name)}"])

"""Several files as one table, in which each is a variant named after its file."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath, PurePosixPath

import numpy as np
import pandas as pd

from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted, quote, quote_some
from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.cells.vocabulary import RESULT, WORTH, read_name
from cv_engine.reading.files.limits import check_series, check_shape
from cv_engine.reading.files.sources import TABLE_ENDINGS
from cv_engine.reading.meaning.records import NoResults
from cv_engine.reading.meaning.series import check_names
from cv_engine.reading.options import Answers
from cv_engine.reading.parameters import parse_parameters
from cv_engine.reading.table import Table
from cv_engine.reading.windows import shared_dates

_RECORDS = r"positions?|holdings|orders|持仓"
_REMARKS = r"weights|signals|summary|stats|metrics|config|params|parameters|logs?|汇总"
_TRADES = r"trades?|transactions|fills|deals|交易(记录|明细|详情)"
_BESIDE_THE_RESULTS = re.compile(rf"(?i)(?<![a-z])({_RECORDS}|{_REMARKS})$|^({_RECORDS})(?![a-z])")
_LIST_OF_TRADES = re.compile(rf"(?i)(?<![a-z])({_TRADES})$|^({_TRADES})(?![a-z])")
"""The names of files that a backtester writes beside its results. Trades serve where there is no curve."""
_SAME_SERIES = 0.99
"""The correlation from which two files hold the same account, or the same benchmark."""
_MOST_NOTES = 20
_TOGETHER = "With its files side by side, the table"

Files = list[tuple[str, bytes]]
Read = Callable[[bytes, Answers], Table]


def read_variants(files: Files, answers: Answers, read: Read) -> Table:
    """The files that hold results, side by side. A note names the others."""
    results = [file for file in files if not _is_named(file[0], _BESIDE_THE_RESULTS)] or files
    trades = [file for file in results if _is_named(file[0], _LIST_OF_TRADES)]
    curves = [file for file in results if not _is_named(file[0], _LIST_OF_TRADES)]
    found, refusals = _read_each(curves, answers, read)
    if trades and not any(_is_a_strategy(name, table, answers) for name, table in found):
        more, more_refusals = _read_each(trades, answers, read)
        found, refusals = found + more, refusals + more_refusals
    if not found:
        raise refusals[0]
    found = _each_account_once(found)
    tables = dict(zip(_variant_names([name for name, _ in found]), (table for _, table in found), strict=True))
    notes = [f"Read from {counted(len(tables), 'file')}: {quote_some(list(tables))}."]
    if left_out := sorted(dict(files).keys() - dict(found).keys()):
        notes.append(f"Left out as records beside the results: {quote_some(left_out)}.")
    table = _side_by_side(tables, answers)
    if table.benchmark is not None and answers.benchmark not in tables:
        own = {name: each.benchmark for name, each in tables.items() if each.benchmark is not None}
        if differing := [name for name, each in own.items() if each.corr(table.benchmark) < _SAME_SERIES]:
            notes.append(f"Variants share one benchmark, which is not the one in {quote_some(differing)}.")
    return replace(table, notes=(*notes, *_notes_once(tables)))


def _is_named(path: str, pattern: re.Pattern[str]) -> bool:
    """A name such as "trades_equity" says that the file holds a curve after all."""
    stem = re.sub(r" \(\d+\)$", "", PurePath(path).stem)  # A name that repeats is numbered.
    found = pattern.search(stem)
    return found is not None and not read_name(stem[found.end() :]).says("return", *WORTH)


def _is_a_strategy(path: str, table: Table, answers: Answers) -> bool:
    stem = PurePath(path).stem
    is_benchmark = stem == answers.benchmark or read_name(stem).says("benchmark") or read_name(stem).is_an_index
    return table.subject == "strategy" and not is_benchmark


def _read_each(files: Files, answers: Answers, read: Read) -> tuple[list[tuple[str, Table]], list[InputError]]:
    """The tables, and why any file has no results. All are read before units are asked about, for one answer."""
    tables, refusals = [], []
    questions: list[Ambiguity] = []
    n_series = longest = 0
    for name, content in files:
        try:
            table = read(content, replace(answers, is_for_several=True))
        except InputError as error:
            error.args = (f"{quote(name)}: {error}",)
            if isinstance(error, Ambiguity) and error.option == "units":
                questions.append(error)
            elif isinstance(error, NoResults) or (name.lower().endswith(".txt") and _is_prose(content)):
                refusals.append(error)
            else:
                raise
            continue
        if table.paths is not None or table.run is not None or table.splits is not None:
            raise InputError(f"{quote(name)} holds splits or a saved run, not one variant. Open it alone.")
        tables.append((name, table))
        n_series, longest = n_series + table.returns.shape[1], max(longest, len(table.returns))
        check_series(n_series - 1)  # One may yet be the benchmark.
        check_shape(longest, n_series, _TOGETHER)
    if questions:
        for label, units in questions[0].choices.items():
            units |= {name: unit for other in questions[1:] for name, unit in other.choices[label].items()}
        raise questions[0]
    return tables, refusals


def _is_prose(content: bytes) -> bool:
    """Whether it has more letters than digits, as notes and logs do."""
    return len(re.findall(rb"[A-Za-z\x80-\xff]", content[:10_000])) > len(re.findall(rb"\d", content[:10_000]))


def _each_account_once(tables: list[tuple[str, Table]]) -> list[tuple[str, Table]]:
    """In one folder, "ma20_equity" and "ma20_returns" are one account if their returns agree. Its value is kept."""
    accounts: dict[tuple[PurePath, str], Table] = {}
    repeats = set()
    named = [(read_name(PurePath(path).stem), path, table) for path, table in tables if table.returns.shape[1] == 1]
    for name, path, table in sorted(
        named, key=lambda each: (each[0].says("gross", "balance"), each[2].kind != "prices")
    ):
        if name.says(*RESULT) and not name.says("benchmark"):
            first = accounts.setdefault((PurePath(path).parent, name.owner), table)
            if first is not table and first.returns.iloc[:, 0].corr(table.returns.iloc[:, 0]) > _SAME_SERIES:
                repeats.add(id(table))
    return [(path, table) for path, table in tables if id(table) not in repeats]


def _variant_names(paths: list[str]) -> list[str]:
    """What tells files apart: their paths without endings, and without the parts that they all share."""
    stems = [path.rpartition(".")[0] if path.lower().endswith(TABLE_ENDINGS) else path for path in paths]
    parts = [PurePosixPath(stem.replace("\\", "/")).parts or (stem,) for stem in stems]
    shared = set.intersection(*map(set, parts))
    names = ["/".join(part for part in some if part not in shared) or some[-1] for some in parts]
    times_used = Counter(names)
    return [name if times_used[name] == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]


def _side_by_side(tables: dict[str, Table], answers: Answers) -> Table:
    every = list(tables.values())
    readings = {reading.name: reading for table in every for reading in table.readings}
    available = list(dict.fromkeys(name for table in every for name in table.available))
    check_names(answers, available, list(readings))
    undated = [file for file, table in tables.items() if not isinstance(table.returns.index, pd.DatetimeIndex)]
    if 0 < len(undated) < len(tables):
        raise InputError(f"There are no dates in {quote_some(undated)}, unlike the rest. Add them, or leave it out.")
    dates = every[0].returns.index.append([table.returns.index for table in every[1:]]).unique().sort_values()
    check_shape(len(dates), sum(table.returns.shape[1] for table in every), _TOGETHER)
    subject = "strategy" if any(table.subject == "strategy" for table in every) else "market"
    benchmarks = [table.benchmark for table in every if table.benchmark is not None]
    series: dict[str, pd.Series[float]] = {}
    for file, table in tables.items():
        # Before its first trade and after its last, a variant earns nothing.
        returns = table.returns.reindex(dates, fill_value=0.0 if table.from_trades else np.nan)
        for column, values in returns.items():
            name = file if returns.shape[1] == 1 else f"{file}/{column}"
            if table.subject == subject or name == answers.benchmark:
                series[name] = values
            else:  # A market beside strategies.
                benchmarks.append(values.rename(name).dropna())
    frame = pd.DataFrame(series)
    return replace(
        every[0],
        returns=frame,
        kind="prices" if all(table.kind == "prices" for table in every) else "returns",
        periods_per_year=year_length(answers.periods_per_year, shared_dates(frame)),
        columns=tuple(dict.fromkeys(name for table in every for name in table.columns)),
        available=tuple(available),
        benchmark=max(benchmarks, key=len, default=None),
        subject=subject,
        readings=tuple(readings.values()),
        parameters=parse_parameters(series),
    )


def _notes_once(tables: dict[str, Table]) -> list[str]:
    """Each note once, with the files that it concerns unless that is all of them."""
    files: dict[str, list[str]] = {}
    for file, table in tables.items():
        for note in table.notes:
            files.setdefault(note, []).append(file)
    notes = [note if len(some) == len(tables) else f"{quote_some(some, 3)}: {note}" for note, some in files.items()]
    rest = notes[_MOST_NOTES:]
    return notes[:_MOST_NOTES] + ([f"And {counted(len(rest), 'more note')}."] if rest else [])

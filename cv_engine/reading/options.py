"""The reader's choices, listed once. Its keywords, the command's flags and the Data page are made from these."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from cv_engine._core.checks import one_of, real_number
from cv_engine._core.errors import InputError

ROLES = {"strategy": "Strategy", "benchmark": "Benchmark", "market": "Market price", "ignored": "Ignored"}
"""What a column can be for, with its label."""

UNITS = {
    "value": "Price or account value",
    "return": "Return: 0.01 is 1 %",
    "percent": "Percent: 1 is 1 %",
    "basis_points": "Basis points: 100 is 1 %",
    "log": "Log return",
    "log_percent": "Log return, in percent",
    "factor": "Growth factor: 1.01 is 1 %",
    "cumulative": "Cumulative return, compounded",
    "cumulative_percent": "Cumulative percent, compounded",
    "summed": "Cumulative return, summed",
    "summed_percent": "Cumulative percent, summed",
    "money": "Profit in money, per period or trade",
    "cumulative_money": "Cumulative profit in money",
}
"""What a column's numbers can be, with its label."""

KINDS = {
    "prices": "Prices or equity",
    "returns": "Returns of each period",
    "cumulative": "Cumulative returns, compounded",
    "summed": "Cumulative returns, summed",
    **{unit: UNITS[unit] for unit in ("money", "cumulative_money", "basis_points")},
}
"""Units for all the series at once. They leave open whether returns are in percent."""

DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}


@dataclass(frozen=True)
class Option:
    """One keyword of `read_table`. Left out, or given as None, it is worked out from the file.

    Attributes
    ----------
    label : its name on a page.
    help : what it does, in a sentence.
    takes : "choice" is one of `choices`, "number" a positive number, "name" the name of one column or sheet,
        "names" a list of column names, and "mapping" a dict from column names to `choices`.
    choices : each allowed value, with its label.
    """

    label: str
    help: str
    takes: Literal["choice", "number", "name", "names", "mapping"]
    choices: Mapping[Any, str] = field(default_factory=dict)


OPTIONS = {
    "subject": Option(
        "What to study",
        "Judge the series as they are, or build example strategies on them.",
        "choice",
        {"strategy": "My strategy, as it is", "market": "A market to build example strategies on"},
    ),
    "benchmark": Option("Benchmark", "The column, ticker or file that the strategies are compared with.", "name"),
    "capital": Option("Starting capital", "The account's value before its first profit in money.", "number"),
    "roles": Option("Roles", "What each named column is for.", "mapping", ROLES),
    "units": Option("Units", "What the numbers in each named column are.", "mapping", UNITS),
    "columns": Option("Columns", "The only columns to take as strategies or markets.", "names"),
    "kind": Option("The numbers are", "What the numbers are, for all the series at once.", "choice", KINDS),
    "percent": Option(
        "Returns are in",
        "Whether returns are in percent, for all the series at once.",
        "choice",
        {False: "Fractions: 0.01 is 1 %", True: "Percent: 1 is 1 %"},
    ),
    "periods_per_year": Option("Periods a year", "How many returns make a year, for annualising.", "number"),
    "date_order": Option("Order of dates", "How to read a date such as 01/02/03.", "choice", DATE_ORDERS),
    "duplicates": Option(
        "Repeated dates",
        "Which row counts where a date repeats with different values.",
        "choice",
        {"last": "Keep the last row of each date", "first": "Keep the first row of each date"},
    ),
    "sheet": Option("Sheet", "The sheet of a workbook to read.", "name"),
    "decimal": Option(
        "Decimal mark",
        "The mark between whole numbers and their decimals.",
        "choice",
        {".": "Decimal point: 1,234.5", ",": "Decimal comma: 1.234,5"},
    ),
}
"""Every keyword of `read_table`."""


@dataclass(frozen=True)
class Answers:
    """The keywords of one call. `is_for_several` is whether they apply to several files."""

    subject: str | None
    benchmark: str | None
    capital: float | None
    roles: Mapping[str, str]
    units: Mapping[str, str]
    columns: Collection[str] | None
    kind: str | None
    percent: bool | None
    periods_per_year: float | None
    date_order: str | None
    duplicates: str | None
    sheet: str | None
    decimal: str | None
    is_for_several: bool = False

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Answers":
        """From a value for each of `OPTIONS`."""
        return cls(**{name: _checked(name, option, given[name]) for name, option in OPTIONS.items()})


def _checked(name: str, option: Option, value: Any) -> Any:
    if value is None:
        return {} if option.takes == "mapping" else None
    if option.takes == "number":
        return real_number(name, value, above=0)
    if option.takes == "choice":
        one_of(name, value, tuple(option.choices))
        return value
    if option.takes == "mapping":
        if not isinstance(value, Mapping):
            raise InputError(f"{name} must be a dict, such as {{'a column': {next(iter(option.choices))!r}}}.")
        for column, choice in value.items():
            one_of(f"{name}[{column!r}]", choice, tuple(option.choices))
        return {str(column): choice for column, choice in value.items()}
    is_one = isinstance(value, str) or not isinstance(value, Iterable)
    if option.takes == "name":
        if not is_one:
            raise InputError(f"{name} must be a name in the file, not a {type(value).__name__}.")
        return str(value)
    if not (names := dict.fromkeys(map(str, [value] if is_one else value))):
        raise InputError(f"{name} is empty. Name at least one column.")
    return names

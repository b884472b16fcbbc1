"""The parameters of a sweep, from the names of its variants."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

_KEY = r"""(\w[\w. ]*?)(?: ?= ?|['"]?: )"""
_VALUE = r"""['"]?(\(.*?\)|[^,;/|'"(){}]+?)['"]?"""
_PAIR = re.compile(rf"{_KEY}{_VALUE}(?= ?[,;/|)}}]|$|[ _]\w+=)")
_WORD_AND_NUMBER = re.compile(r"([^\W\d_]*)[ _=-]??((?:(?<![^\W_])-)?\d+(?:\.\d+)?(?:e-\d+)?)")
_TICKER_CODE = re.compile(r"(?<![\d.])(0\d{3,}|[1-9]\d{5,})")


def parse_parameters(names: Iterable[object], levels: Sequence[str] = ()) -> pd.DataFrame | None:
    """The parameters that the names of a sweep's variants spell out.

    Parameters
    ----------
    names : one for each variant, such as "fast=10, slow=50", "fast10_slow50", "ma_10_50" or "(10, 50)".
    levels : the parameters' own names, where each variant's name is their values joined by "/".

    Returns
    -------
    A row for each name and a column for each parameter that varies, or None if the names describe no sweep.

    Examples
    --------
    >>> parse_parameters(["fast=10, slow=50", "fast=20, slow=50", "fast=20, slow=90"])
                      fast  slow
    fast=10, slow=50    10    50
    fast=20, slow=50    20    50
    fast=20, slow=90    20    90
    >>> parse_parameters(["strategy 1", "strategy 2", "strategy 3"]) is None
    True
    """
    index = pd.Index(list(names), tupleize_cols=False)
    texts = [str(name) for name in index]
    # A single level is a parameter only if its values are numbers. It may as well hold names or tickers.
    has_levels = len(levels) > 1 or (len(levels) == 1 and _most(re.fullmatch(r"[-\d.e]+", text) for text in texts))
    if has_levels and all(levels) and all(text.count("/") == len(levels) - 1 for text in texts):
        found = pd.DataFrame([dict(zip(levels, text.split("/"), strict=True)) for text in texts], index)
    elif _most(map(_PAIR.search, texts)):
        found = pd.DataFrame([{key.strip("_"): value for key, value in _PAIR.findall(text)} for text in texts], index)
        found = _without_title(found)
    else:
        found = _from_numbers(texts, index)
    varying = {name: _as_numbers(values) for name, values in found.items() if values.nunique() > 1}
    return pd.DataFrame(varying) if varying else None


def _without_title(found: pd.DataFrame) -> pd.DataFrame:
    """In "Crossover fast=5, slow=50" the first parameter is "fast", since the others are single words too."""
    first, *others = map(str, found.columns)
    word = first.rpartition(" ")[2]
    has_title = others and word not in others and not any(" " in other for other in others)
    return found.rename(columns={first: word}) if has_title else found


def _from_numbers(texts: list[str], index: pd.Index) -> pd.DataFrame:
    """Names such as ma_10_50 are a sweep if most differ from another in their numbers alone."""
    rules = pd.Series([re.sub(r"[\W\d_]+", " ", text).strip() for text in texts], index, dtype=object)
    pairs = [[] if _TICKER_CODE.search(text) else _WORD_AND_NUMBER.findall(text) for text in texts]
    numbers = pd.DataFrame([dict(enumerate(number for _, number in found)) for found in pairs], index)
    if numbers.empty or not _most(rules.duplicated(keep=False) & numbers[0].notna()) or _only_count(numbers):
        return pd.DataFrame()
    # A number is named by the word before it, if every number has its own.
    words = {tuple(word for word, _ in found) for found in pairs if found}
    titles = list(words.pop())
    if words or len(set(titles) - {""}) < len(titles):
        titles = [f"parameter {place + 1}" for place in range(numbers.shape[1])]
    return numbers.set_axis(titles, axis=1).assign(rule=rules.where(numbers[0].notna()))


def _only_count(numbers: pd.DataFrame) -> bool:
    """Whether the names are merely numbered, from 0 or 1."""
    values = sorted(numbers[0].dropna().astype(float))
    return numbers.shape[1] == 1 and values[0] in (0, 1) and values == [values[0] + n for n in range(len(values))]


def _most(flags: Iterable[object]) -> bool:
    return bool(pd.Series(list(map(bool, flags)), dtype=bool).mean() > 0.5)


def _as_numbers(values: "pd.Series[str]") -> pd.Series:
    numbers = pd.to_numeric(values, errors="coerce")
    return numbers if numbers.count() == values.count() else values

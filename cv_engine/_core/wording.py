"""How messages, summaries and charts write numbers, dates and users' own text."""

import math
from collections.abc import Sequence

_LONGEST_QUOTE = 60


def shorten(text: object, most: int) -> str:
    """At most `most` characters. The middle is cut, because the names in a sweep differ at their ends."""
    whole = str(text)
    if len(whole) <= most:
        return whole
    head = (most - 1) // 2
    tail = most - 1 - head
    return f"{whole[:head]}…{whole[-tail:]}"


def quote(text: object) -> str:
    """A user's own text, as messages cite it."""
    return f"“{shorten(text, _LONGEST_QUOTE)}”"


def quote_some(names: Sequence[object], most: int = 5) -> str:
    """The first `most` names, quoted, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(quote(name) for name in names[:most]) + rest


def time_text(label: object) -> str:
    """A row's label as people write it: dates lose a time of midnight."""
    return str(label).removesuffix(" 00:00:00")


def number_text(value: float, digits: int = 2) -> str:
    """With a true minus, no minus on a rounded zero, and a word where there is no value."""
    return f"{value:z,.{digits}f}".replace("-", "−") if math.isfinite(value) else "undefined"


def percent_text(share: float, digits: int = 0) -> str:
    """A share from 0 to 1, in percent."""
    return f"{number_text(100 * share, digits)} %"


def counted(count: int, noun: str) -> str:
    """The count with its noun, in the plural where needed."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

"""What one cell says: a number, a day, a time of day, nothing, or just text."""

import re
import unicodedata
from calendar import monthrange
from datetime import date
from enum import Enum, auto
from functools import lru_cache


class Content(Enum):
    EMPTY = auto()
    NUMBER = auto()
    DATE = auto()
    TIME = auto()
    TEXT = auto()


PLACEHOLDERS = frozenset(
    {"", ".", "..", "...", "-", "--", "---", "?", "无", "空", "缺失", "停牌"}
    | {"na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "nd", "null", "none", "nil", "missing", "<na>", "\\n"}
    | {"#n/a", "#n/a n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
CURRENCY_SIGNS = "$€£¥₹₩₽"
STAMP = r"^(?P<day>.*?)(?:(?:t|,?[ _]+)(?P<clock>\d{1,2}:\d\d.*|\d{6}))?$"

_CURRENCY = rf"(?:[a-z]{{0,2}}[{CURRENCY_SIGNS}]|usdt?|eur|gbp|jpy|cny|rmb|chf|cad|aud|hkd|inr|sek|pln|kr|zł|美?元)"
_NUMBER = re.compile(
    rf"(?P<before>[-+(]?)\s*{_CURRENCY}?\s*(?P<sign>[-+(]?)(?P<digits>[.,]?\d(?:[\d.,']| (?=\d{{3}}))*)"
    rf"(?P<power>e[-+]?\d+)?\s*(?P<size>[kmb万亿]?)\s*(?:%|{_CURRENCY})?\s*(?P<after>[-)]?)\s*%?",
    re.ASCII,
)
_ORDINARY = re.compile(r"-?\d+([.,]\d+)?%?", re.ASCII)
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d*))?"),
}
_SIZES = {"": 1.0, "k": 1e3, "m": 1e6, "b": 1e9, "万": 1e4, "亿": 1e8}
_PUNCTUATION = str.maketrans("−–—‐‑’", "-----'", "\u200b\u200e\u200f\ufeff")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, 9)}
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b[.,]?|\(?(星期|周).\)?|(?<=\d)(st|nd|rd|th)\b")
_THREE_PARTS = re.compile(r"(\d{1,4}) ?([-/.]) ?(\d\d?) ?\2 ?(\d{1,4})\.?")
_CHINESE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日号일]?)?")
_ZONE = r"z|[a-z]{2,4}|[a-z]+/[a-z_]+"
_CLOCK = re.compile(
    rf"(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)? *([ap]m)? *(?:{_ZONE})? *(?:([-+]\d\d?):?(\d\d)?)? *(?:{_ZONE})?",
    re.ASCII,
)
_STAMP = re.compile(STAMP, re.DOTALL)


def tidy(cell: str) -> str:
    """Lower case and half width, without the marks that spreadsheets add to keep a cell as text."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_PUNCTUATION)
    return cell.strip().lower().removeprefix('="').strip("'\"")


def content_of(cell: str) -> Content:
    if _ORDINARY.fullmatch(cell):
        return Content.NUMBER
    text = tidy(cell)
    if text in PLACEHOLDERS:
        return Content.EMPTY
    if len(text) > 60:
        return Content.TEXT
    if number(text, ".") is not None or number(text, ",") is not None:
        return Content.NUMBER
    if ":" in text and clock(text):
        return Content.TIME
    stamp = _STAMP.match(text)
    if (
        stamp
        and (not stamp["clock"] or clock(stamp["clock"]))
        and (day(stamp["day"], "dmy") or day(stamp["day"], "mdy"))
    ):
        return Content.DATE
    return Content.DATE if _THREE_PARTS.fullmatch(text) and day(text, "ymd") else Content.TEXT


def number(text: str, decimal: str) -> float | None:
    """The value of tidy text, given the decimal mark. A percent sign is allowed and not applied."""
    if text.lstrip("+-") in ("inf", "infinity", "∞"):
        return float("inf")
    if not (found := _NUMBER.fullmatch(text)) or not (digits := _DIGITS[decimal].fullmatch(found["digits"])):
        # A point before an exponent is never a thousands mark.
        return number(text, ".") if found and found["power"] and decimal == "," else None
    signs = found["before"] + found["sign"] + found["after"]
    if signs not in ("", "+", "-", "()"):
        return None
    if found["power"] and "." in digits[1]:
        return number(text, ".")
    value = float(f"0{re.sub('[^0-9]', '', digits[1])}.{digits[2] or 0}{found['power'] or ''}") * _SIZES[found["size"]]
    return -value if signs in ("-", "()") else value


@lru_cache(maxsize=4096)
def day(text: str, order: str) -> date | None:
    """The day that tidy text names; for a month or a quarter, its last. `order` settles 01/02/03."""
    try:
        parts = _day_parts(_WEEKDAY.sub("", text).strip(), order)
        if parts is None:
            return None
        year, month = _year(parts[0]), int(parts[1])
        return date(year, month, monthrange(year, month)[1] if parts[2] is None else int(parts[2]))
    except ValueError:
        return None


def clock(text: str) -> tuple[int, int] | None:
    """Microseconds since midnight, and the offset from UTC in minutes."""
    if len(text) == 6 and text.isdigit():
        text = f"{text[:2]}:{text[2:4]}:{text[4:]}"
    if not (found := _CLOCK.fullmatch(text)):
        return None
    hour, minute, second = int(found[1]), int(found[2]), int(found[3] or 0)
    if found[5]:
        hour = hour % 12 + 12 * (found[5] == "pm")
    if hour > 24 or minute > 59 or second > 60:
        return None
    offset = int(found[6]) * 60 + int(found[6][0] + (found[7] or "0")) if found[6] else 0
    return ((hour * 60 + minute) * 60 + second) * 10**6 + int((found[4] or "").ljust(6, "0")[:6]), offset


def _day_parts(text: str, order: str) -> tuple[str, str | int, str | None] | None:
    if found := _THREE_PARTS.fullmatch(text):
        first, _, second, third = found.groups()
        if len(first) == 4 or order == "ymd":
            return first, second, third
        return (third, second, first) if order == "dmy" else (third, first, second)
    if found := _CHINESE.fullmatch(text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text):
        return found[1], found[2], found[3]
    if found := re.fullmatch(r"(\d{4})(?:[-/m]|\.(?=\d\d))(\d\d?)", text):
        return found[1], found[2], None
    if found := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text):
        return found[2], found[1], None
    if found := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /]?(\d{4})", text):
        return found[1] or found[4], 3 * int(found[2] or found[3]), None
    if found := re.fullmatch(r"\d{4}-\d\d-\d\d/(\d{4})-(\d\d)-(\d\d)", text):
        return found[1], found[2], found[3]
    words, numbers = re.findall(r"[^\W\d]+", text), re.findall(r"\d+", text)
    if len(words) != 1 or words[0] not in _MONTHS or len(numbers) not in (1, 2):
        return None
    if len(numbers) == 1:
        return numbers[0], _MONTHS[words[0]], None
    year, day_of_month = numbers if len(numbers[0]) == 4 else numbers[::-1]
    return year, _MONTHS[words[0]], day_of_month


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        return year + (2000 if 2000 + year <= date.today().year + 10 else 1900)
    if not 1600 <= year <= 2300:
        raise ValueError(digits)
    return year

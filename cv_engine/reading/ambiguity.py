"""How each column is read, and the question that is asked where the file does not settle it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cv_engine._core.errors import InputError
from cv_engine.reading.options import OPTIONS


@dataclass(frozen=True)
class Reading:
    """How one column of a file is read.

    Attributes
    ----------
    name : the column's name, as `roles=` and `units=` take it.
    role : one of `ROLES`.
    unit : one of `UNITS`, or None for a column of dates or text.
    reason : why it has that role, in a few words.
    """

    name: str
    role: str
    unit: str | None
    reason: str


class Ambiguity(InputError):
    """The file can be read in several ways, and one keyword of `read_table` settles which.

    Attributes
    ----------
    option : the keyword.
    choices : labels, and the values to pass, likeliest first. For `capital`, any positive amount will do.
    readings : what was proposed for each column. It is empty if the question came up before that.

    Examples
    --------
    >>> from io import BytesIO
    >>> import cv_engine as cv
    >>> file = BytesIO(b"date,return\\n2024-01-02,0.01\\n2024-01-03,-0.02\\n2024-01-03,-0.01")
    >>> try:
    ...     cv.read_table(file)
    ... except cv.Ambiguity as question:
    ...     print(question.option, list(question.choices.values()))
    duplicates ['last', 'first']
    """

    def __init__(self, message: str, option: str, choices: dict[str, Any], readings: tuple[Reading, ...] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.choices = choices
        self.readings = readings

    def __reduce__(self) -> tuple[type["Ambiguity"], tuple[Any, ...]]:
        return type(self), (str(self), self.option, self.choices, self.readings)


def ask(message: str, option: str, likeliest: Iterable[Any] = ()) -> Ambiguity:
    """A question that offers every choice of an option, so that the right one is always among them."""
    labels = OPTIONS[option].choices
    return Ambiguity(message, option, {labels[value]: value for value in (*likeliest, *labels)})

"""The error that an option settles."""

from typing import Any

from cv_engine._core.errors import InputError


class Ambiguity(InputError):
    """The file can be read in several ways. Pass one of the values of `choices` to `read_table` as `option`."""

    def __init__(self, message: str, option: str, choices: dict[str, Any]) -> None:
        super().__init__(message)
        self.option = option
        self.choices = choices

    def __reduce__(self) -> tuple[type["Ambiguity"], tuple[str, str, dict[str, Any]]]:
        return type(self), (str(self), self.option, self.choices)

"""What is known about one setting: its names, and the values that it allows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cv_engine._core.errors import InputError


@dataclass(frozen=True)
class Control:
    """A number from `low` to `high`, one of `choices`, a switch, or else a name.

    Attributes
    ----------
    key : the setting's name in a link.
    label, help : what a widget shows, and its tooltip.
    low, high, step : the range of a number. A whole `step` means whole numbers.
    stops : where a slider rests, if that is not at every step.
    choices : each allowed value, with its label.
    switch : whether the setting is either on or off.
    flag : its name on the command line, if the report takes it.
    """

    key: str
    label: str
    help: str | None = None
    low: float | None = None
    high: float | None = None
    step: float = 1
    stops: Sequence[float] = ()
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

    def parse_exactly(self, text: str) -> Any:
        """The same, but a value that a link would move into range is refused. The message starts with "must be"."""
        value = self.parse(text)
        if self.low is not None and (value is None or value != float(text)):
            kind = (
                "a number" if isinstance(self.step, float) else "an even number" if self.step == 2 else "a whole number"
            )
            raise InputError(f"must be {kind} from {self.low:,g} to {self.high:,.0f}, not {text!r}")
        if value is None:
            raise InputError(f"must be one of {', '.join(self.choices or ['the names'])}, not {text!r}")
        return value

    def slider_stops(self, low: float | None = None, high: float | None = None) -> list[float]:
        """Where a slider rests, between `low` and `high` if they are given."""
        assert self.low is not None and self.high is not None
        low, high = self.low if low is None else low, self.high if high is None else high
        n_steps = round((high - low) / self.step)
        stops = self.stops or [round(low + number * self.step, 6) for number in range(n_steps + 1)]
        return [stop for stop in stops if low <= stop <= high]

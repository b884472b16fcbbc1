"""Computations take turns. Side by side they fight over the interpreter at every NumPy call, and cost twice as much."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

TURN_SECONDS = 0.4
"""A computation that runs longer carries on, but holds nobody up."""


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._free_at = 0.0
        self._inside: set[int] = set()

    @contextmanager
    def take(self) -> Iterator[None]:
        if (thread := threading.get_ident()) in self._inside:
            yield
            return
        with self._changed:
            while (left := self._free_at - time.monotonic()) > 0:
                self._changed.wait(left)
            self._free_at = mine = time.monotonic() + TURN_SECONDS
            self._inside.add(thread)
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(thread)
                if self._free_at == mine:
                    self._free_at = 0.0
                    self._changed.notify()

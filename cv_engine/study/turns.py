"""Computations take turns. Side by side they fight over the interpreter at every NumPy call, and cost twice as much."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

TURN_SECONDS = 0.4
"""A computation that runs longer carries on, but holds nobody up."""


class Turns:
    """First come, first served."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[int] = deque()
        self._free_at = 0.0
        self._inside: set[int] = set()

    @contextmanager
    def take(self) -> Iterator[None]:
        if (thread := threading.get_ident()) in self._inside:
            yield
            return
        with self._changed:
            self._queue.append(thread)
            self._changed.wait_for(lambda: self._queue[0] == thread)
            while (left := self._free_at - time.monotonic()) > 0:
                self._changed.wait(left)
            self._free_at = mine = time.monotonic() + TURN_SECONDS
            self._inside.add(self._queue.popleft())
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(thread)
                if self._free_at == mine:
                    self._free_at = 0.0
                    self._changed.notify_all()

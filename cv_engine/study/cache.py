"""One cache for all results, bounded in bytes. Data enters a key only as a digest of its whole content."""

import sys
import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, ParamSpec, TypeVar

import cachetools
import numpy as np
import pandas as pd

from cv_engine.study.turns import Turns

P = ParamSpec("P")
R = TypeVar("R")

MAX_BYTES = 300 << 20
_MINUTES = 30


def _size(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, pd.DataFrame | pd.Series):
        return 8 * value.size + int(value.index.nbytes) + 2000
    if isinstance(value, pd.Index):
        return int(value.nbytes)
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sys.getsizeof(value) + sum(map(_size, value))
    return sys.getsizeof(value) + (_size(vars(value)) if hasattr(value, "__dict__") else 0)


_results: cachetools.TTLCache[Hashable, Any] = cachetools.TTLCache(MAX_BYTES, 60 * _MINUTES, getsizeof=_size)
_pending = threading.Condition()
_turns = Turns()


def cached(function: Callable[P, R]) -> Callable[P, R]:
    """Callers that want the same result wait for one computation.

    An argument with a `key` counts as that key, and `progress=` does not count. Results must not be changed.
    """

    def key(*args: Any, progress: object = None, **options: Any) -> Hashable:
        return function, *(getattr(argument, "key", argument) for argument in args), *sorted(options.items())

    return cachetools.cached(_results, key, condition=_pending)(_turns.take()(function))

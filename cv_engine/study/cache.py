"""Remembering results. A key is made from a function and all its arguments, so it cannot miss a setting."""

import sys
import threading
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, Concatenate, Protocol

import cachetools
import numpy as np
import pandas as pd

from cv_engine.splitting.splitters import Splitter

_SECONDS_KEPT = 30 * 60
_SMALL_BYTES = 32_000
_KEY_OVERHEAD = 2000
_FRAME_OVERHEAD = 2000
"""About what pandas needs for a table, in bytes, besides its values."""


class _BySize(ChainMap[Hashable, Any]):
    """Small results have a shelf of their own. Some took long to simulate, and large ones would soon push them out."""

    def __init__(self, max_bytes: int) -> None:
        shares = max_bytes // 4, max_bytes - max_bytes // 4
        super().__init__(*(cachetools.TTLCache(share, _SECONDS_KEPT, getsizeof=_size_of_entry) for share in shares))

    def __setitem__(self, key: Hashable, value: Any) -> None:
        small, large = self.maps
        (small if size_of(value) <= _SMALL_BYTES else large)[key] = value


class Cache:
    """Holds up to `max_bytes` of results for half an hour. Callers must not change a result that they get."""

    def __init__(self, max_bytes: int = 1 << 30) -> None:
        self._results = _BySize(max_bytes)
        self._changed = threading.Condition()
        self._get = cachetools.cached(self._results, lambda key, compute: key, condition=self._changed)(
            lambda key, compute: compute()
        )

    def get[Result](self, call: tuple[Any, ...], compute: Callable[[], Result]) -> Result:
        """The result of `call`, a function and its arguments, which `compute` gives if it is not known yet.

        Threads that want the same result wait for one computation.
        """
        result: Result = self._get(_key(call), compute)
        return result

    def peek(self, call: tuple[Any, ...]) -> Any:
        """The result of `call` if it is known, else None."""
        with self._changed:
            return self._results.get(_key(call))

    def call[**Arguments, Result](
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """`function(*args, **kwargs)`, computed once."""
        return self.get((function, *args, *sorted(kwargs.items())), lambda: function(*args, **kwargs))

    def forget(self, identity: str) -> None:
        """Drop every result that was computed from the table with this `Dataset.identity`."""
        with self._changed:
            for shelf in self._results.maps:
                for key in [key for key in shelf if identity in _leaves(key)]:
                    shelf.pop(key, None)


class _HasCache(Protocol):
    @property
    def cache(self) -> Cache: ...


def cached[Owner: _HasCache, **Arguments, Result](
    function: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Keep a function's results in the cache of its first argument."""

    @wraps(function)
    def remembering(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return owner.cache.call(function, owner, *args, **kwargs)

    return remembering


def _size_of_entry(value: object) -> int:
    return size_of(value) + _KEY_OVERHEAD


def size_of(value: object) -> int:
    """Roughly the bytes that a result keeps alive."""
    if isinstance(value, np.ndarray | pd.Index):
        return int(value.nbytes)
    if isinstance(value, pd.DataFrame | pd.Series):
        return 8 * value.size + int(value.index.nbytes) + _FRAME_OVERHEAD
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sys.getsizeof(value) + sum(map(size_of, value))
    if is_dataclass(value):
        return sys.getsizeof(value) + size_of(vars(value))
    return sys.getsizeof(value)


def _key(value: Any) -> Hashable:
    """A dataclass counts as the fields that it compares, so a key holds a table's digest and never the table."""
    if isinstance(value, tuple):
        return tuple(map(_key, value))
    if isinstance(value, Splitter):
        return repr(value)
    if is_dataclass(value) and not isinstance(value, type):
        return type(value), *(_key(getattr(value, field.name)) for field in fields(value) if field.compare)
    plain: Hashable = value
    return plain


def _leaves(key: Hashable) -> Iterator[Hashable]:
    if isinstance(key, tuple):
        for part in key:
            yield from _leaves(part)
    else:
        yield key

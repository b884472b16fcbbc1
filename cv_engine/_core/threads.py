"""Spreading a NumPy loop over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_MOST = 4
"""Between NumPy calls the threads take turns at the interpreter, which caps what more of them could gain."""


def share_out(work: Callable[[int, int], None], n_items: int, *, least: int) -> None:
    """Call `work(start, stop)` on shares of the items, in parallel if each share can have `least` of them."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    n_threads = max(1, min(cores, _MOST, n_items // max(1, least)))
    if n_threads == 1:
        return work(0, n_items)
    cuts = [n_items * share // n_threads for share in range(n_threads + 1)]
    with ThreadPoolExecutor(n_threads) as pool:
        others = pool.map(work, cuts[1:-1], cuts[2:])
        work(*cuts[:2])
        list(others)

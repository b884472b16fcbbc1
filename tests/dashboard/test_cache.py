"""The shared cache, and how computations take turns."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cv_engine.study import cache


def test_the_cache_is_bounded_in_bytes():
    made = []

    @cache.cached
    def large(number):
        made.append(number)
        return {"values": np.empty(cache.MAX_BYTES * 2 // 5, dtype=np.uint8)}

    for number in 0, 1, 1, 2, 0:
        large(number)
    assert made == [0, 1, 2, 0]


def test_a_long_computation_does_not_hold_up_others():
    started, released = threading.Event(), threading.Event()

    @cache.cached
    def heavy():
        started.set()
        return released.wait(60)

    @cache.cached
    def light():
        released.set()

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(heavy)
        started.wait(60)
        light()
        assert waiting.result()

"""Where the dashboard computes, and what it remembers. Nothing here imports Streamlit, so the workers stay small.

One Python process can use little more than one core. So work on the built-in data, which is all that a class does,
goes to worker processes. A user's file stays in the server's own process, where it can be forgotten in one place.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from cv_engine.report.panels import overfitting, paths
from cv_engine.report.panels.panel import PanelMaker, make
from cv_engine.study.cache import Cache
from cv_engine.study.settings import TAB_SETTINGS, Settings
from cv_engine.study.study import Study
from pages.server.frames import Frame

_POLITENESS = 10
_MOST_CORES = 4
N_WORKERS = min(os.cpu_count() or 1, _MOST_CORES) + 1
"""One more than the cores, so that a long job leaves every core to the short ones."""

CACHE = Cache(400 << 20)
"""Results computed from data in this process: users' files and, until the workers have started, the built-in data."""
_ANSWERS = Cache(30 << 20)
"""What the workers sent back. A class that looks at one view has it computed once."""
_WORKER_CACHE = Cache(60 << 20)

# Jobs wait in these executors, where an outdated one can still be cancelled.
_built_in_jobs = ThreadPoolExecutor(N_WORKERS, "built-in")
_file_jobs = ThreadPoolExecutor(N_WORKERS, "file")
_unfinished: set[Future[Any]] = set()
_processes: ProcessPoolExecutor | None = None


def submit[Result](function: Callable[..., Result], *arguments: Hashable) -> Future[Result]:
    """Start `function(*arguments)` in a worker, unless its result is known. It must be a module's own function."""
    return _submit(_built_in_jobs, _ANSWERS, (function, *arguments), partial(_in_a_worker, function, *arguments))


def submit_frame(maker: PanelMaker, study: Study) -> Future[Frame]:
    """Start making the study's panel, unless it is known."""
    study = study.changed(**dict.fromkeys(TAB_SETTINGS))  # The open tab chooses a panel, but changes none.
    if study.settings.source == "file":
        return _submit(_file_jobs, CACHE, (Frame, maker, study), lambda: Frame.of(make(maker, study)))
    return submit(_built_in_frame, maker, study.settings, study.lowered)


def are_busy() -> bool:
    """Whether a new job would have to wait, or share a core."""
    return len(_unfinished) >= N_WORKERS - 1


@contextmanager
def running() -> Iterator[None]:
    """Keep worker processes for as long as the server runs.

    A new process imports `__main__` again, and Streamlit puts each page there. So all start before the first page.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The workers already take every core.
    pool = ProcessPoolExecutor(N_WORKERS, multiprocessing.get_context("spawn"), initializer=_prepare_worker)
    with _starting_quietly():
        started = [pool.submit(os.getpid) for _ in range(N_WORKERS)]
    started[-1].add_done_callback(lambda _: _use(pool))
    try:
        yield
    finally:
        _use(None)
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in multiprocessing.active_children():
            worker.terminate()


@contextmanager
def _starting_quietly() -> Iterator[None]:
    """Workers started here are deaf to Ctrl-C from their first instruction, and give way to the first page."""
    if sys.platform == "win32":
        yield
        return
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # A new process inherits this.
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
    for worker in multiprocessing.active_children():
        os.setpriority(os.PRIO_PROCESS, worker.pid or 0, os.getpriority(os.PRIO_PROCESS, 0) + _POLITENESS)


def _use(pool: ProcessPoolExecutor | None) -> None:
    global _processes
    _processes = pool


def _submit[Result](
    jobs: ThreadPoolExecutor, cache: Cache, call: tuple[Any, ...], compute: Callable[[], Result]
) -> Future[Result]:
    future: Future[Result]
    if (known := cache.peek(call)) is not None:
        future = Future()
        future.set_result(known)
    else:
        future = jobs.submit(cache.get, call, compute)
        _unfinished.add(future)
        future.add_done_callback(_unfinished.discard)
    return future


def _in_a_worker[Result](function: Callable[..., Result], *arguments: Hashable) -> Result:
    if (pool := _processes) is not None:
        try:
            return pool.submit(function, *arguments).result()
        except BrokenProcessPool:
            logging.getLogger(__name__).warning("A worker process has ended. The server now computes by itself.")
            _use(None)
    return function(*arguments)


def _built_in_frame(maker: PanelMaker, settings: Settings, lowered: tuple[str, ...]) -> Frame:
    cache = CACHE if multiprocessing.parent_process() is None else _WORKER_CACHE
    study = replace(Study.of(vars(settings), cache=cache), lowered=lowered)
    return Frame.of(make(maker, study))


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is the server's to handle.
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    for maker in paths.equity, overfitting.pbo:  # They load the data, and the parts of SciPy that are imported late.
        maker(Study.of({}, cache=_WORKER_CACHE))
    gc.freeze()  # Else each full collection walks every imported module again.


def _end_with_the_server() -> None:
    """A server that is killed cannot stop its workers."""
    if (server := multiprocessing.parent_process()) is not None:
        server.join()
        os._exit(0)

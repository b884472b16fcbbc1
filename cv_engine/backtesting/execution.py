"""Running fits one by one or on the caller's executor, with the data sent to each worker once."""

import pickle
import tempfile
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from cv_engine._core.errors import InputError

Progress = Callable[[int, int], object]
"""Called with the fits done and the fits in all."""

_LOADING = threading.Lock()


class FitError(ValueError):
    """A model failed on one split. The message names the split, and the model's own error is the `__cause__`.

    Examples
    --------
    >>> import cv_engine as cv
    >>> returns = cv.simulate_break(100)
    >>> X, y = cv.features_and_labels(returns, horizon=1, lookback=1)
    >>> try:
    ...     cv.backtest(cv.Ridge(alpha=-1), X, y, returns, cv.WalkForward(3, horizon=1))
    ... except cv.FitError as error:
    ...     print(error)
    The fit failed in split 0: InputError: alpha must be above 0, not -1.
    """


def run_all[Result](
    work: Callable[[Any, Any], Result],
    data: object,
    jobs: Sequence[object],
    executor: Executor | None,
    progress: Progress | None,
) -> Generator[Result]:
    """`work(data, job)` for each job, in order. A failure names its job. It cancels the rest, as closing this does."""

    def finish(number: int, n_done: int, get: Callable[[], Result]) -> Result:
        try:
            result = get()
        except Exception as error:
            raise FitError(f"The fit failed in {jobs[number]}: {type(error).__name__}: {error}") from error
        if progress:
            progress(n_done, len(jobs))
        return result

    if progress:
        progress(0, len(jobs))
    if executor is None:
        for number, job in enumerate(jobs):
            yield finish(number, number + 1, partial(work, data, job))
        return
    if not hasattr(executor, "map") or hasattr(executor, "get_executor"):
        raise InputError("executor must be a concurrent.futures executor. For Dask, pass client.get_executor().")

    waiting: dict[Future[Result], int] = {}
    early: dict[int, Result] = {}
    next_in_turn = 0
    with _shared(data, executor) as handle:
        try:
            for number, job in enumerate(jobs):
                waiting[executor.submit(_unpack_and_run, work, handle, job)] = number
            for n_done, future in enumerate(as_completed(waiting), start=1):
                number = waiting.pop(future)
                early[number] = finish(number, n_done, future.result)
                while next_in_turn in early:
                    yield early.pop(next_in_turn)
                    next_in_turn += 1
        finally:
            for future in waiting:
                future.cancel()


@contextmanager
def _shared(data: object, executor: Executor) -> Iterator["_Parcel | _DaskDataset"]:
    """A small handle by which the executor's workers get the data."""
    if not type(executor).__module__.startswith("distributed."):
        with ExitStack() as cleanup:
            yield _Parcel(data, cleanup)
        return
    dataset = _DaskDataset(f"cv-engine-{uuid.uuid4().hex}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        executor.submit(dataset.publish, pickle.dumps(data, pickle.HIGHEST_PROTOCOL)).result()
    try:
        yield dataset
    finally:
        executor.submit(dataset.withdraw).result()


@dataclass(frozen=True)
class _DaskDataset:
    """Data that Dask's scheduler keeps, so that it outlives any worker. These methods run on the workers."""

    name: str

    def publish(self, content: bytes) -> None:
        import_module("distributed").get_client().publish_dataset(content, name=self.name, override=True)

    def read_bytes(self) -> bytes:
        return bytes(import_module("distributed").get_client().get_dataset(self.name))

    def withdraw(self) -> None:
        import_module("distributed").get_client().unpublish_dataset(self.name)


class _Parcel:
    """Threads see the data itself. Pickled for a process, it is only the name of a private file, written once."""

    def __init__(self, data: object, cleanup: ExitStack) -> None:
        self.data, self._cleanup = data, cleanup
        self._file: Path | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type[Path], tuple[str]]:
        with self._lock:
            if self._file is None:
                folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
                with (file := Path(folder, "data")).open("wb") as stream:
                    pickle.dump(self.data, stream, pickle.HIGHEST_PROTOCOL)
                self._file = file
        return Path, (str(self._file),)


@lru_cache(maxsize=1)
def _load(source: Path | _DaskDataset) -> object:
    return pickle.loads(source.read_bytes())


def _unpack_and_run[Result](
    work: Callable[[Any, Any], Result], handle: _Parcel | Path | _DaskDataset, job: object
) -> Result:
    if isinstance(handle, _Parcel):
        return work(handle.data, job)
    with _LOADING:  # A worker's threads fetch the data once between them.
        data = _load(handle)
    return work(data, job)

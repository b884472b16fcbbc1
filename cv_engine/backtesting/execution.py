"""Running fits one by one or on the caller's executor, with the data sent to each worker once."""

import pickle
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

Progress = Callable[[int, int], object]
"""Called with the fits done and the fits in all."""
Result = TypeVar("Result")


class FitError(ValueError):
    """A model failed on one split. The model's own error is the `__cause__`."""


def run_all(
    work: Callable[[Any, Any], Result],
    data: object,
    jobs: Sequence[object],
    executor: Executor | None,
    progress: Progress | None,
) -> list[Result]:
    """`work(data, job)` for each job, in order. The first failure names its job and cancels the rest."""
    results: dict[int, Result] = {}

    def collect(number: int, get: Callable[[], Result]) -> None:
        try:
            results[number] = get()
        except Exception as error:
            raise FitError(f"The fit failed in {jobs[number]}: {type(error).__name__}: {error}") from error
        if progress:
            progress(len(results), len(jobs))

    if progress:
        progress(0, len(jobs))
    if executor is None:
        for number, job in enumerate(jobs):
            collect(number, partial(work, data, job))
    else:
        futures: dict[Future[Result], int] = {}
        with _shared(data, executor) as handle:
            try:
                for number, job in enumerate(jobs):
                    futures[executor.submit(_unpack_and_run, work, handle, job)] = number
                for future in as_completed(futures):
                    collect(futures[future], future.result)
            finally:
                for future in futures:
                    future.cancel()
    return [results[number] for number in range(len(jobs))]


@contextmanager
def _shared(data: object, executor: Executor) -> Iterator[object]:
    client = getattr(executor, "_client", None)
    if client is not None and hasattr(client, "scatter"):  # Dask, whose workers may be on other machines.
        # Scattered data is lost with the last worker that holds it. A task's result is made again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            handle = client.submit(pickle.loads, pickle.dumps(data, pickle.HIGHEST_PROTOCOL), pure=False)
        yield handle
    else:
        with ExitStack() as cleanup:
            yield _Parcel(data, cleanup)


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
def _load(file: Path) -> object:
    with file.open("rb") as stream:
        return pickle.load(stream)


def _unpack_and_run(work: Callable[[Any, Any], Result], handle: object, job: object) -> Result:
    data = _load(handle) if isinstance(handle, Path) else handle.data if isinstance(handle, _Parcel) else handle
    return work(data, job)

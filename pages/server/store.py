"""The one place where users' files are kept: in memory, each for one browser, within limits of size and age."""

import copy
import sys
import threading
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import cachetools
import pyarrow as pa

from cv_engine import flags
from cv_engine._core.errors import InputError
from cv_engine._core.folders import DASHBOARD
from cv_engine.study.cache import size_of
from cv_engine.study.datasets import Dataset
from cv_engine.study.uploads import Upload
from pages.server import workers
from pages.server.cookie import browser_of
from pages.server.file_links import NO_FILE, FileLink

MAX_BYTES = 1_000_000_000
HOURS_KEPT = 24
_SECONDS_A_TABLE_IS_KEPT = 5 * 60
_READINGS_KEPT = 2
_BYTES_OF_BOOKKEEPING = 10_000


class FileGone(InputError):
    """The link names a file that the server does not hold for this browser."""

    def __init__(self) -> None:
        super().__init__("This link needs a file that is not here. Upload it again on the Data page.")


class KeptFile:
    """An upload, compressed, with the latest tables that were read from it.

    Attributes
    ----------
    name, identity : as for the `Upload`.
    link : the file with the options that it came with.
    settings : the settings that belong to this file, as they last were. Opening it again brings them back.
    was_read : whether any reading has succeeded.
    refused : the reading that was last tried, if it failed and the user has not dismissed it.
    last_used : the time on the store's clock.
    """

    def __init__(self, upload: Upload) -> None:
        self.name, self.identity, self.link = upload.name, upload.identity, FileLink.to(upload)
        self.settings: dict[str, Any] = {}
        self.was_read = False
        self.refused: FileLink | None = None
        self.last_used = 0.0
        self._folder = upload.folder
        self._packed = {
            name: (pa.compress(content, "zstd", asbytes=True), len(content)) for name, content in upload.files.items()
        }
        self._readings: cachetools.LRUCache[str, Dataset | InputError] = cachetools.LRUCache(_READINGS_KEPT)
        self._bytes_read = 0
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        """About the bytes that it holds."""
        return _BYTES_OF_BOOKKEEPING + sum(len(packed) for packed, _ in self._packed.values()) + self._bytes_read

    def unpack(self, link: FileLink) -> Upload:
        """The upload again, with the link's options."""
        files = {name: pa.decompress(*packed, "zstd", asbytes=True) for name, packed in self._packed.items()}
        return Upload(files, link.options, self._folder)

    def read(self, link: FileLink) -> Dataset:
        """The data under the link's options. A refusal is remembered too, since a page asks again at every click."""
        with self._lock:
            reading = self._readings.get(str(link))
            if reading is None:
                reading = self._readings[str(link)] = self._read_afresh(link)
                tables = [each.table for each in self._readings.values() if isinstance(each, Dataset)]
                self._bytes_read = size_of(tables)
        if isinstance(reading, InputError):
            raise copy.copy(reading)
        self.was_read = True
        return reading

    def drop_tables(self) -> None:
        """Let go of all that was read or computed from the content."""
        with self._lock:
            if self._readings:
                self._readings.clear()
                self._bytes_read = 0
                workers.CACHE.forget(self.identity)

    def _read_afresh(self, link: FileLink) -> Dataset | InputError:
        try:
            return self.unpack(link).read(workers.CACHE)
        except InputError as refusal:
            return copy.copy(refusal)  # Without its traceback, which holds the unpacked content.


class Store:
    """Files by browser and id. Threads may share it."""

    def __init__(self, max_bytes: int = MAX_BYTES, clock: Callable[[], float] = time.time) -> None:
        self._max_bytes, self._clock = max_bytes, clock
        self._files: dict[tuple[str, str], KeptFile] = {}
        self._lock = threading.Lock()

    def keep(self, browser: str, upload: Upload) -> KeptFile:
        """Hold the upload for this browser. A file that is here already stays as it is."""
        file_id = FileLink.to(upload).id
        kept = self.find(browser, file_id) or KeptFile(upload)
        with self._lock:
            kept.last_used = self._clock()
            self._files[browser, file_id] = kept
        self.make_room(kept)
        return kept

    def find(self, browser: str, file_id: str) -> KeptFile | None:
        """Finding a file counts as using it."""
        with self._lock:
            if (kept := self._files.get((browser, file_id))) is not None:
                kept.last_used = self._clock()
            return kept

    def files_of(self, browser: str) -> list[KeptFile]:
        """The most recently used comes first."""
        with self._lock:
            own = [kept for (owner, _), kept in self._files.items() if owner == browser]
        return sorted(own, key=lambda kept: -kept.last_used)

    def forget(self, browser: str, file_id: str) -> None:
        """Drop the file, and every result that was computed from it."""
        with self._lock:
            kept = self._files.pop((browser, file_id), None)
        if kept is not None:
            kept.drop_tables()

    def make_room(self, needed: KeptFile) -> None:
        """Forget other files until all fit. Large and idle ones go first, so one upload does not empty a class's."""
        while True:
            with self._lock:
                others = {key: kept for key, kept in self._files.items() if kept is not needed}
            if not others or needed.size + sum(kept.size for kept in others.values()) <= self._max_bytes:
                return
            now = self._clock()
            self.forget(*max(others, key=lambda key: others[key].size * (now - others[key].last_used + 1)))

    def tidy(self) -> int:
        """Forget old files, and keep only the compressed content of idle ones. Returns about the bytes let go."""
        with self._lock:
            files = dict(self._files)
        size_before = sum(kept.size for kept in files.values())
        for key, kept in files.items():
            idle_seconds = self._clock() - kept.last_used
            if idle_seconds > HOURS_KEPT * 3600:
                self.forget(*key)
            elif idle_seconds > _SECONDS_A_TABLE_IS_KEPT:
                kept.drop_tables()
        return size_before - sum(kept.size for kept in files.values())


STORE = Store()


def dataset_for(cookies: Mapping[str, str], chosen: Mapping[str, Any]) -> Dataset | None:
    """The file that the settings ask for, or None where they ask for built-in data.

    Raises `FileGone` if this browser does not have it, and `InputError` if it cannot be read as the link says.
    """
    link = link_of(chosen)
    return None if link is None else read(browser_of(cookies), link)


def link_of(chosen: Mapping[str, Any]) -> FileLink | None:
    """The file that the settings name, or else the command's. None where they ask for built-in data."""
    if chosen.get("source", "file") != "file":
        return None
    if "file" in chosen:
        return FileLink.parse(chosen["file"])
    if (served := served_file()) is not None:
        return served.link
    return NO_FILE if "source" in chosen else None


def find(browser: str, link: FileLink) -> KeptFile:
    """The browser's own file or the command's. Raises `FileGone` if it is neither."""
    served = served_file()
    kept = STORE.find(browser, link.id) or (served if served and served.link.id == link.id else None)
    if kept is None:
        raise FileGone
    return kept


def own_copy(browser: str, link: FileLink) -> KeptFile:
    """As `find`, but the command's file is copied first, so that one person's changes reach nobody else."""
    kept = find(browser, link)
    if kept is not served_file():
        return kept
    own = STORE.keep(browser, kept.unpack(kept.link))
    own.was_read = kept.was_read
    return own


def read(browser: str, link: FileLink) -> Dataset:
    """The data of a file that this browser may see."""
    kept = find(browser, link)
    size_before = kept.size
    data = kept.read(link)
    if kept.size > size_before:
        STORE.make_room(kept)
    return data


def served_file() -> KeptFile | None:
    """The command's FILE, which everyone sees. It arrives as the arguments of the script `app.py`."""
    script, *arguments = sys.argv
    return file_named_by(*arguments) if Path(script).resolve() == DASHBOARD / "app.py" else None


@cache
def file_named_by(*arguments: str) -> KeptFile | None:
    """The file that these words of a command line name, read from disk once."""
    upload = flags.upload_from(flags.file_parser().parse_args(arguments))
    return None if upload is None else KeptFile(upload)

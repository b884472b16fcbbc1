"""A user's files, and how to read them."""

import hashlib
import io
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cv_engine._core.wording import counted
from cv_engine.reading import read_table
from cv_engine.reading.files.sources import read_bytes, read_files
from cv_engine.study.cache import Cache
from cv_engine.study.datasets import Dataset


@dataclass(frozen=True, eq=False)
class Upload:
    """One or more files that are read as one table.

    Attributes
    ----------
    files : each file's content, by its name.
    options : the keywords for `read_table`.
    folder : the name of the folder that they all came from, if they did.
    """

    files: Mapping[str, bytes] = field(repr=False)
    options: Mapping[str, Any] = field(default_factory=dict)
    folder: str | None = None

    @classmethod
    def from_paths(cls, paths: Sequence[Path], options: Mapping[str, Any] | None = None) -> "Upload":
        """The files at `paths`, which may be folders or zips. Their names do not tell where on the disk they were."""
        first, *others = paths
        if not others and not first.is_dir():
            return cls({first.name: read_bytes(first)}, options or {})
        files = read_files(paths)
        shared = os.path.commonpath([Path(name).absolute().parent for name, _ in files])
        named = by_name([(Path(os.path.relpath(name, shared)).as_posix(), content) for name, content in files])
        return cls(named, options or {}, None if others else first.resolve().name)

    @property
    def name(self) -> str:
        """What the pages call the data."""
        first, *others = sorted(self.files)
        return self.folder or (f"{first} and {counted(len(others), 'more file')}" if others else first)

    @cached_property
    def identity(self) -> str:
        """A digest of the content. A lone file keeps it when renamed, but several give their names to the variants."""
        digest = hashlib.sha256()
        for name in sorted(self.files):
            digest.update(hashlib.sha256(self.files[name]).digest())
            if len(self.files) > 1:
                digest.update(ascii(name).encode())
        return digest.hexdigest()

    def read(self, cache: Cache) -> Dataset:
        """The data, whose results will be kept in `cache`."""
        names = sorted(self.files)
        table = read_table([_NamedFile(name, self.files[name]) for name in names], **self.options)
        source = self.folder or (names if len(names) > 1 else names[0])
        # The code names every option, and is among the fields by which the cache tells datasets apart.
        arguments = "".join(f", {option}={value!r}" for option, value in sorted(self.options.items()))
        return Dataset(self.identity, self.name, f"cv.read_table({source!r}{arguments})", table, cache)


def by_name(files: Sequence[tuple[str, bytes]]) -> dict[str, bytes]:
    """Each content by its name. A name that repeats is numbered, since a backtester may use one for every run."""
    named: dict[str, bytes] = {}
    times_used: Counter[str] = Counter()
    for name, content in sorted(files):
        while name in named:
            times_used[name] += 1
            stem, ending = os.path.splitext(name)
            name = f"{stem} ({times_used[name] + 1}){ending}"
        named[name] = content
    return named


class _NamedFile(io.BytesIO):
    def __init__(self, name: str, content: bytes) -> None:
        super().__init__(content)
        self.name = name

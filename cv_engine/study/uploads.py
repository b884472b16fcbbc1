"""A user's files, and how to read them."""

import hashlib
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cv_engine.reading import read_table
from cv_engine.reading.files.sources import read_bytes
from cv_engine.study.cache import Cache
from cv_engine.study.datasets import Dataset


@dataclass(frozen=True, eq=False)
class Upload:
    """A file's name and content, and the keywords for `read_table`."""

    name: str
    content: bytes = field(repr=False)
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_path(cls, path: Path, options: dict[str, Any] | None = None) -> "Upload":
        return cls(path.name, read_bytes(path), options or {})

    def read(self, cache: Cache) -> Dataset:
        """The data, whose results will be kept in `cache`."""
        table = read_table(io.BytesIO(self.content), **self.options)
        arguments = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return Dataset(
            identity=hashlib.sha256(self.content).hexdigest(),
            name=self.name,
            code=f"cv.read_table({self.name!r}{arguments})",
            table=table,
            cache=cache,
        )

"""The URL key `file`: which file a link shows, and how it is read."""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cv_engine.reading import OPTIONS
from cv_engine.study.uploads import Upload

_ID_LENGTH = 12
_LONGEST_OPTIONS = 2_000_000


@dataclass(frozen=True)
class FileLink:
    """As text it is the id, then a dot and the packed options if there are any.

    Attributes
    ----------
    id : the start of the content's digest, so the same file has the same id whenever it is uploaded.
    options : the keywords for `read_table`. With them in the link, a reading outlasts the server.
    """

    id: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def to(cls, upload: Upload) -> "FileLink":
        return cls(upload.identity[:_ID_LENGTH], upload.options)

    @classmethod
    def parse(cls, text: str) -> "FileLink":
        """A damaged link names no file, so that it never shows another reading than the one it was made for."""
        file_id, dot, packed = text.partition(".")
        if not dot:
            return cls(file_id)
        try:
            unpacked = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed + "=="), _LONGEST_OPTIONS)
            options = json.loads(unpacked)
        except ValueError, RecursionError, zlib.error:
            return NO_FILE
        return cls(file_id, options) if isinstance(options, dict) and options.keys() <= OPTIONS.keys() else NO_FILE

    def __str__(self) -> str:
        if not self.options:
            return self.id
        packed = zlib.compress(json.dumps(self.options, sort_keys=True).encode())
        return f"{self.id}.{base64.urlsafe_b64encode(packed).decode().rstrip('=')}"


NO_FILE = FileLink("")

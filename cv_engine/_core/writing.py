"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from os import PathLike
from pathlib import Path

from cv_engine._core.errors import InputError


def write_whole(path: str | PathLike[str], content: bytes) -> None:
    """Put `content` at `path`. If that fails, whatever was there before is still there.

    The content goes to a draft in the same folder, which then takes the file's place in one step.
    """
    try:
        target = Path(os.path.realpath(path))  # Through a link, not over it.
        exists = target.exists()
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a usable file name: {error}. Choose another.") from error
    if exists and not target.is_file():
        raise InputError(f"{path} is a folder or a device. Give the name of a file.")
    if exists and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise InputError(f"{path} is read-only. Choose another name, or make it writable.")
    if not target.parent.is_dir():
        raise InputError(f"{path} cannot be written, because {target.parent} is not a folder. Choose another place.")

    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if exists:
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from error
    finally:
        if os.path.exists(draft):
            draft.unlink()

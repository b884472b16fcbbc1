"""What `st.App` needs besides the pages. `cv-engine` and `streamlit run app.py` both get it from here."""

import asyncio
import gc
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import pyarrow as pa
import streamlit as st
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware

from cv_engine.report.panels import start
from cv_engine.study.study import Study
from pages.server import live, workers
from pages.server.cookie import BrowserCookie
from pages.server.guard import Guard
from pages.server.sessions import SessionCloser
from pages.server.store import STORE

MIDDLEWARE = [Middleware(Guard), Middleware(BrowserCookie), Middleware(SessionCloser)]

_WANTED_OPEN_FILES = 4096
_SECONDS_BETWEEN_TIDYING = 30


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    """Prepare the process before the first request."""
    MultiPartParser.spool_max_size = sys.maxsize  # Starlette writes an upload above this size to a temporary file.
    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's own pool never gives back what reading a large file took.
    _allow_more_open_files()
    threading.Thread(target=_warm_up, daemon=True).start()
    tidying = asyncio.create_task(_keep_tidy())
    with workers.running():
        yield
    tidying.cancel()


async def _keep_tidy() -> None:
    """Files age while nobody visits, too."""
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_TIDYING)
        await asyncio.to_thread(_tidy)


def _tidy() -> None:
    if STORE.tidy():
        gc.collect()  # A page that has ended holds its table in a cycle of references.
    pa.system_memory_pool().release_unused()


def _allow_more_open_files() -> None:
    """An open tab needs four, and more while it loads. macOS starts a process with 256, but lets it ask for more."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _WANTED_OPEN_FILES if most == resource.RLIM_INFINITY else min(_WANTED_OPEN_FILES, most)
        if allowed != resource.RLIM_INFINITY and allowed < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _warm_up() -> None:
    """Prepare the first page while the browser loads its scripts."""
    study = Study.of({}, cache=workers.CACHE)
    workers.submit_frame(start.leak, study).result()
    live.packed_plotly()
    for maker in start.some_paths, start.forces:
        workers.submit_frame(maker, study).result()
    gc.freeze()  # Else each full collection walks every imported module again, and all users wait for it.

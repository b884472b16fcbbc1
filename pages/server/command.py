"""`cv-engine`: serve the dashboard."""

import argparse
import errno
import gc
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv_engine as cv
from cv_engine._core.errors import InputError
from cv_engine._core.folders import DASHBOARD
from cv_engine.study.datasets import Upload
from cv_engine.study.path_views import PathView
from cv_engine.study.rungs import first_and_last
from cv_engine.study.study import Study

LOOPBACK, FIRST_PORT = "127.0.0.1", 8501
_EVERY_ADDRESS = {"0.0.0.0": LOOPBACK, "::": "::1"}


def main(arguments: Sequence[str]) -> None:
    _serve(_parser().parse_args(arguments))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cv-engine",
        description="Start the dashboard.",
        epilog="For a report without a browser: cv-engine report --help",
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="prices, returns or saved paths to open")
    parser.add_argument("--port", type=int, metavar="N", help=f"default: the first free one from {FIRST_PORT}")
    parser.add_argument(
        "--host", default=LOOPBACK, metavar="ADDRESS", help="0.0.0.0 serves a room (default: %(default)s)"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    return parser


def _serve(given: argparse.Namespace) -> None:
    from streamlit.web import cli

    from pages.ui import state

    port, page = _free_port(given.host, given.port), ""
    if given.file is not None:
        state.served = state.Files().after_reading(Upload.from_path(given.file))
        if isinstance(state.served.reason, cv.Ambiguity):
            print(f"{state.served.reason}\nThe Data page offers the choice.", file=sys.stderr)
        elif state.served.reason is not None:
            raise state.served.reason
        page = "data" if state.served.reason else "paths"

    own = _EVERY_ADDRESS.get(given.host, given.host)
    # With a browser address, Streamlit does not ask an outside service for this machine's public one.
    options = [f"--server.address={given.host}", f"--server.port={port}", f"--browser.serverAddress={own}"]
    if given.host not in (LOOPBACK, "localhost"):
        options.append("--server.allowedHosts=*")
        shown = " and " + given.file.name if given.file else ""
        print(f"Anyone who can reach port {port} of this machine can use the dashboard{shown}.", file=sys.stderr)
    url = None if given.no_browser else f"http://{f'[{own}]' if ':' in own else own}:{port}/{page}"
    threading.Thread(target=_once_listening, args=(own, port, url), daemon=True).start()
    cli.main(["run", str(DASHBOARD / "app.py"), *options], prog_name="streamlit")


def _free_port(host: str, wanted: int | None) -> int:
    if wanted is not None and not 0 < wanted < 65536:
        raise InputError(f"--port must be from 1 to 65535, not {wanted}.")
    for port in range(FIRST_PORT, FIRST_PORT + 100) if wanted is None else [wanted]:
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
        else:
            return port
    raise InputError(f"Port {port} is in use. Give --port another number, or leave it out to take a free one.")


def _once_listening(host: str, port: int, url: str | None) -> None:
    """Open the browser, and prepare the first page while the browser loads its scripts."""
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            break
        time.sleep(0.05)
    if url:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    first_and_last(0)
    PathView.of(Study.of({}))
    gc.freeze()  # Else each full collection walks every imported module again, and all users wait for it.

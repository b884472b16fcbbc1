"""Servers for the tests of the server itself. Streamlit's look-ups of this machine's addresses are always mocks."""

import socket
import sys

from tests.browser import serve
from tests.dashboard.driving import ROOT

_MOCK_LOOKUPS = """
import pathlib, sys
from streamlit import net_util
net_util.get_external_ip = net_util.get_internal_ip = pathlib.Path({marker!r}).touch
"""
_COMMAND = "from cv_engine.cli import main; main(sys.argv[1:])"
_STREAMLIT = "from streamlit.web.cli import main; main(sys.argv[1:])"


def lookup_marker(folder):
    """The file that a mock leaves in `folder` when it is called."""
    return folder / "an address was looked up"


def command(folder, *words, first=""):
    """The words that start `cv-engine`, after the Python in `first`."""
    return _python(folder, f"{first}\n{_COMMAND}", "--no-browser", *words)


def dashboard(folder, *words, first=""):
    return serve(command(folder, *words, first=first), cwd=ROOT)


def streamlit_run(folder, script="app.py"):
    return serve(_python(folder, _STREAMLIT, "run", script, "--server.port={port}"), cwd=ROOT)


def _python(folder, code, *words):
    return [sys.executable, "-c", _MOCK_LOOKUPS.format(marker=str(lookup_marker(folder))) + code, *map(str, words)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]

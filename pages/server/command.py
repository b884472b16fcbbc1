"""`cv-engine`: serve the dashboard."""

import argparse
import errno
import signal
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import SplitResult, urlencode, urlsplit

from cv_engine import flags
from cv_engine._core.errors import InputError
from cv_engine._core.folders import DASHBOARD
from cv_engine.reading import Ambiguity
from cv_engine.study.settings import to_url

LOOPBACK, FIRST_PORT = "127.0.0.1", 8501
_EVERY_ADDRESS = {"0.0.0.0": LOOPBACK, "::": "::1"}
_THIS_MACHINE_ONLY = (LOOPBACK, "::1", "localhost")
_USUAL_PORTS = {"http": 80, "https": 443}


def main(arguments: Sequence[str]) -> None:
    _serve(_parser().parse_intermixed_args(arguments))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cv-engine",
        usage="%(prog)s [FILE ...] [--port N] [--host ADDRESS] [--no-browser] [options]",
        parents=[flags.settings_parser(["holdout_percent"]), flags.file_parser()],
        description="Start the dashboard.",
        epilog="For a report without a browser: cv-engine report --help",
    )
    parser.add_argument("--port", type=int, metavar="N", help=f"default: the first free one from {FIRST_PORT}")
    parser.add_argument(
        "--host", default=LOOPBACK, metavar="ADDRESS", help="0.0.0.0 serves a room (default: %(default)s)"
    )
    parser.add_argument(
        "--public-url",
        type=_web_address,
        metavar="URL",
        help="the address that people type, if it is a proxy's or has a name: https://tools.example.edu/cv",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    return parser


def _serve(given: argparse.Namespace) -> None:
    from streamlit.web import cli

    port = _free_port(given.host, given.port)
    file_words = [*flags.words_for(flags.options_from(given)), "--", *map(str, given.files)]
    query = urlencode(to_url(flags.settings_from(given)))
    first_view = _first_page(file_words) + (f"?{query}" if query else "")
    own_address = _EVERY_ADDRESS.get(given.host, given.host)
    own_origin = f"http://[{own_address}]:{port}" if ":" in own_address else f"http://{own_address}:{port}"
    public = given.public_url or urlsplit(own_origin)
    options = {
        "server.address": given.host,
        "server.port": port,
        "server.baseUrlPath": public.path,
        "server.corsAllowedOrigins": f"{public.scheme}://{public.netloc}",
        "logger.hideWelcomeMessage": True,
    }
    print(f"The dashboard is at {public.geturl()}/{first_view} until you press Ctrl-C.", flush=True)
    if given.host not in _THIS_MACHINE_ONLY or given.public_url:
        shown = ", and see FILE" if given.files else ""
        print(f"There is no login: anyone who can reach it can use it{shown}.", file=sys.stderr)
    if not given.no_browser:
        url = f"{own_origin}{public.path}/{first_view}"
        threading.Thread(target=_open_browser, args=(own_address, port, url), daemon=True).start()

    # The server shuts down in good order and then repeats the signal, which Streamlit would report as "Aborted!".
    signal.signal(signal.SIGINT, lambda number, frame: sys.exit(0))
    config = [f"--{name}={value}" for name, value in options.items()]
    cli.main(["run", str(DASHBOARD / "app.py"), *config, "--", *file_words], prog_name="streamlit")


def _first_page(file_words: list[str]) -> str:
    """Read FILE, so that a bad one stops the command. One that raises a question opens on the Data page."""
    from pages.server import store

    if (served := store.file_named_by(*file_words)) is None:
        return ""
    try:
        served.read(served.link)
    except Ambiguity as question:
        print(f"{flags.question_text(question)}\nOr answer on the Data page.", file=sys.stderr)
        return "data"
    return ""


def _web_address(text: str) -> SplitResult:
    """Spelled as a browser spells an origin: in lower case, and without the scheme's usual port."""
    url = urlsplit(text)
    if url.scheme not in _USUAL_PORTS or not url.hostname or url.username or url.query or url.fragment:
        raise argparse.ArgumentTypeError(f"must look like https://tools.example.edu/cv, not {text!r}")
    host = url.netloc.lower().removesuffix(f":{_USUAL_PORTS[url.scheme]}")
    return url._replace(netloc=host, path=url.path.rstrip("/"))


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


def _open_browser(host: str, port: int, url: str) -> None:
    """Wait until the server listens, then open the page."""
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            break
        time.sleep(0.05)
    webbrowser.open(url)

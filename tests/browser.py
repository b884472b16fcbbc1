"""Starting a server on loopback and driving its pages in Chromium, for the browser tests and the benchmarks."""

import http.client
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass

HOST = "127.0.0.1"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]

IDLE = """() => {
    const app = document.querySelector('[data-testid=stApp]');
    const charts = [...document.querySelectorAll('.cv-plot')].filter(c => c.checkVisibility());
    return app?.dataset.testScriptState === 'notRunning'
        && app.querySelector('[data-testid=stElementContainer]') !== null
        && !app.querySelector('[data-stale=true], [data-testid=stSkeleton], .cv-live[aria-busy=true]')
        && charts.every(chart => chart.querySelector('.main-svg'));
}"""
"""A JavaScript function: the script run has ended and every chart on show is drawn."""

# A page still looks idle just after a click, until the server answers.
_STAYS_IDLE = f"""async () => {{
    for (const until = performance.now() + 450; performance.now() < until; ) {{
        if (!({IDLE})()) return false;
        await new Promise(next => setTimeout(next, 10));
    }}
    return true;
}}"""


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen


@contextmanager
def serve(command, cwd=None, *, timeout=120):
    """Run a Streamlit server on a free port, which fills `{port}` in the command or is added as `--port`."""
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]
    command = [str(word) for word in command]
    if not any("{port}" in word for word in command):
        command += ["--port", "{port}"]
    command = [word.replace("{port}", str(port)) for word in command]

    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + timeout
            while not _is_healthy(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{' '.join(command)} did not start:\n{log.read().decode(errors='replace')}")
                time.sleep(0.02)
            yield Server(f"http://{HOST}:{port}", process)
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _is_healthy(port):
    connection = http.client.HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/_stcore/health")
        return connection.getresponse().status == 200
    except OSError, http.client.HTTPException:
        return False
    finally:
        connection.close()


@contextmanager
def chromium():
    """The system's Chromium, headless, as a Playwright browser."""
    from playwright.sync_api import sync_playwright

    if CHROMIUM is None:
        raise RuntimeError("Chromium is not on the PATH. Install it, on Debian with `apt-get install chromium`.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


def settle(page, *, timeout=60):
    """Wait until the script run has ended and the charts are drawn."""
    deadline = time.monotonic() + timeout
    while (left := deadline - time.monotonic()) > 0:
        page.wait_for_function(IDLE, timeout=1000 * left)
        if page.evaluate(_STAYS_IDLE):
            return
    raise TimeoutError(f"{page.url} was still changing after {timeout} s.")


def numbers(page):
    """The headline figures on the page, by their labels."""
    return dict(
        page.locator(".cv-number").evaluate_all("all => all.map(one => [...one.children].map(c => c.textContent))")
    )


def slider(page, label):
    return page.get_by_role("slider", name=label, exact=True)


def move_slider(page, label, key="ArrowRight"):
    """Press a key on the slider with this label, and wait for the page to follow."""
    slider(page, label).press(key)
    settle(page)

"""The web server around the pages: whom it answers, its cookie, and what it lets go of."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import time
from http.cookies import SimpleCookie
from urllib.parse import urlsplit

import pytest
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pages.server import cookie
from tests.dashboard.driving import ROOT
from tests.dashboard.serving import command, dashboard, free_port, lookup_marker, streamlit_run

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither these limits nor these signals")


@pytest.fixture(scope="module", params=[dashboard, streamlit_run])
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with request.param(folder) as running:
        yield running
    assert not lookup_marker(folder).exists()


def get(server, path="/", **headers):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    response.text = response.read().decode(errors="replace")
    connection.close()
    return response


def websocket(server, host=None, origin=None, base=""):
    """The connection always goes to the test's own server, whatever `host` its request names."""
    own = urlsplit(server.url)
    link = socket.create_connection((own.hostname, own.port))
    return connect(f"ws://{host or own.netloc}{base}/_stcore/stream", sock=link, origin=origin, max_size=None)


def is_accepted(server, **request):
    try:
        with websocket(server, **request):
            return True
    except InvalidStatus:
        return False


def run_page(tab, page):
    """Ask for a page as a browser does, and return the kinds of element on it."""
    request = BackMsg()
    request.rerun_script.page_name = page
    tab.send(request.SerializeToString())
    kinds = set()
    while (message := ForwardMsg.FromString(tab.recv(timeout=120))).WhichOneof("type") != "script_finished":
        kinds.add(message.delta.new_element.WhichOneof("type"))
    return kinds


@pytest.mark.parametrize("host", ["localhost:1234", "192.0.2.7:8501", "[::1]:8501", socket.gethostname().lower()])
def test_addresses_and_the_machines_own_names_are_answered(server, host):
    assert get(server, Host=host).status == 200
    assert is_accepted(server, host=host, origin=f"http://{host}")


@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null", "http://["])
def test_a_foreign_origin_is_refused_before_any_look_up(server, origin):
    assert not is_accepted(server, origin=origin)
    assert get(server, Origin=origin).status == 403


def test_the_mock_does_notice_a_look_up(tmp_path):
    (tmp_path / "bare.py").write_text("import streamlit as st")
    with streamlit_run(tmp_path, tmp_path / "bare.py") as unguarded:
        assert not is_accepted(unguarded, origin="https://other.example")
    assert lookup_marker(tmp_path).exists()


def test_a_foreign_host_is_refused_with_the_remedy(server):
    answer = get(server, Host="other.example")
    assert answer.status == 403
    assert "--public-url" in answer.text
    assert not is_accepted(server, host="other.example", origin="http://other.example")


def test_a_public_url_works_whether_or_not_the_proxy_passes_its_name_on(tmp_path):
    with dashboard(tmp_path, "--public-url", "https://Tools.example.edu:443/") as server:
        assert is_accepted(server, host="tools.example.edu", origin="https://tools.example.edu")
        assert is_accepted(server, origin="https://tools.example.edu")
        assert not is_accepted(server, host="tools.example.edu", origin="https://other.example.edu")
    assert not lookup_marker(tmp_path).exists()


def test_each_browser_gets_its_own_cookie_once(server):
    def cookie_given(path="/", **headers):
        return SimpleCookie(get(server, path, **headers).getheader("set-cookie", "")).get(cookie.NAME)

    first, second = cookie_given(Accept="text/html"), cookie_given("/paths", Accept="text/html")
    assert first.value != second.value
    assert len(first.value) > 40
    assert first["httponly"]
    assert first["samesite"] == "Lax"
    assert cookie_given(Accept="text/html", Cookie=f"{cookie.NAME}={first.value}") is None
    assert cookie_given("/favicon.png", Accept="image/png") is None


@needs_posix
def test_closed_tabs_do_not_use_up_the_open_files(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))"
    with dashboard(tmp_path, first=limit) as server:
        for _ in range(150):
            with websocket(server):
                pass
        with websocket(server) as tab:
            kinds = run_page(tab, "splits")
    assert "heading" in kinds
    assert "exception" not in kinds


@needs_posix
def test_ctrl_c_stops_the_server_quietly(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        command(tmp_path, "--port", free_port()), cwd=ROOT, start_new_session=True, **pipes
    ) as process:
        try:
            printed = process.stdout.readline()
            url = urlsplit(printed.split()[4])
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex((url.hostname, url.port)) == 0:
                        probe.sendall(b"GET / HTTP/1.0\r\nHost: localhost\r\n\r\n")
                        probe.recv(1)
                        break
                time.sleep(0.05)
            os.killpg(process.pid, signal.SIGINT)  # A terminal signals the server and its workers alike.
            rest = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    assert "Aborted" not in rest
    assert "Traceback" not in rest

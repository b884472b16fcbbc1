"""The routes that the live component calls: Plotly's script, and a panel for each position of a moving slider.

A frame goes round Streamlit's session, which would run the whole page. It is given the settings as a link holds them,
and finds a user's file by the browser's cookie, as a page does.
"""

import asyncio
import gzip
from functools import cache
from importlib import metadata, resources

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cv_engine._core.errors import InputError
from cv_engine.report.panels.panel import PanelMaker
from cv_engine.study.settings import from_url
from cv_engine.study.study import Study
from pages.server import store, workers

PLOTLY_SCRIPT = f"plotly-{metadata.version('plotly')}.js"
_NO_FRAME, _UNKNOWN, _BUSY = 204, 404, 202
_makers: dict[str, PanelMaker] = {}


def address(name: str) -> str:
    """Where a route is, also behind a proxy that serves the dashboard under a path."""
    return "/".join(["", *filter(None, st.get_option("server.baseUrlPath").split("/")), "live", name])


def offer(maker: PanelMaker) -> str:
    """Let browsers ask for this panel, at the address returned. No other function can be reached."""
    name = f"{maker.__module__.rpartition('.')[2]}.{maker.__name__}"
    _makers[name] = maker
    return address(f"frame/{name}")


def routes() -> list[Route]:
    return [
        Route(address(PLOTLY_SCRIPT), _plotly),
        Route(address("frame/{name}"), _frame, methods=["POST"]),  # A POST carries the Origin that `Guard` checks.
    ]


@cache
def packed_plotly() -> bytes:
    """Compressed once, and not for each student."""
    return gzip.compress(resources.files("plotly").joinpath("package_data/plotly.min.js").read_bytes(), compresslevel=4)


def _plotly(request: Request) -> Response:
    headers = {"content-encoding": "gzip", "cache-control": "public, max-age=31536000, immutable"}
    return Response(packed_plotly(), headers=headers, media_type="text/javascript")


async def _frame(request: Request) -> Response:
    if (maker := _makers.get(request.path_params["name"])) is None:
        return Response(status_code=_UNKNOWN)
    if workers.are_busy():  # A released slider matters more than one that is still moving.
        return Response(status_code=_BUSY)
    try:
        study = await run_in_threadpool(_study, request)
    except InputError:  # The page explains it on release.
        return Response(status_code=_NO_FRAME)
    frame = await asyncio.wrap_future(workers.submit_frame(maker, study))
    return Response(frame.json, headers={"cache-control": "no-store"}, media_type="application/json")


def _study(request: Request) -> Study:
    chosen = from_url(request.query_params)
    return Study.of(chosen, store.dataset_for(request.cookies, chosen), workers.CACHE)

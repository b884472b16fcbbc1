"""The dashboard's router. Start it with `cv-engine`, or `streamlit run app.py` in a checkout."""

import streamlit as st

from cv_engine._core.folders import ASSETS
from pages.server import live, wiring
from pages.ui import state

PAGES = {
    "start": "Start",
    "splits": "Splits",
    "paths": "Paths",
    "overfitting": "Overfitting",
    "trade_offs": "Trade-offs",
    "leakage": "Leakage",
    "data": "Data",
}
_SIDEBAR_PIXELS = 260


def route() -> None:
    st.set_page_config(page_icon=ASSETS / "icon.svg", layout="wide", initial_sidebar_state=_SIDEBAR_PIXELS)
    st.logo(ASSETS / "icon.svg")
    pages = [st.Page(f"pages/{file}.py", title=title, url_path=title.lower()) for file, title in PAGES.items()]
    state.carry_through_menu()
    page = st.navigation(pages, position="top")
    state.run_again_on_reconnect()
    page.run()


# Given a script and not a callable, Streamlit would serve a cold deep link from `pages/` without this router.
app = st.App(route, routes=live.routes(), middleware=wiring.MIDDLEWARE, lifespan=wiring.lifespan)

if __name__ == "__main__":
    route()

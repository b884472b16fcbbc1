"""The study that a page shows."""

from cv_engine.study.study import Study
from pages.server.workers import CACHE
from pages.ui import state, uploads


def study() -> Study:
    """The user's settings with the data that they name. If that is a file which is gone, the page asks for it."""
    chosen = state.follow_url()
    return Study.of(chosen, uploads.file_in_use(chosen), CACHE)


def study_without_data() -> Study:
    """The same for a page that brings its own simulations, and so needs no file."""
    return Study.of(state.follow_url() | {"source": "ecb"}, None, CACHE)

"""Waiting for a result, for as long as it is still wanted."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait

import streamlit as st

from pages.server import workers

_CHECK_SECONDS = 0.05
_CHECKS_BEFORE_PROGRESS = 12


def result_of[Result](future: Future[Result]) -> Result:
    """The job's result. A long wait shows progress, and a newer move cancels a job that has not begun."""
    try:
        if not _is_done_within(future, _CHECKS_BEFORE_PROGRESS):
            with st.spinner("Computing…", show_time=True):
                while not _is_done_within(future, 1):
                    pass
        return future.result()
    finally:
        future.cancel()


def compute[Result](function: Callable[..., Result], *arguments: Hashable) -> Result:
    """`function(*arguments)`, computed once for all users, in a worker process."""
    return result_of(workers.submit(function, *arguments))


def _is_done_within[Result](future: Future[Result], n_checks: int) -> bool:
    for _ in range(n_checks):
        if wait([future], _CHECK_SECONDS).done:
            return True
        st.session_state.get("chosen")  # Streamlit ends an outdated run when it next touches the session.
    return False

"""The Leakage page."""

import pytest

from cv_engine.experiments import ladder
from tests.dashboard.driving import charts, checked, click, visit, words


@pytest.mark.parametrize("lesson", range(1, 6))
def test_a_lesson_asks_before_it_reveals(lesson):
    app = visit("leakage", lesson=lesson)
    assert charts(app)
    assert "±" not in words(app)
    checked(app.radio[0].set_value(app.radio[0].options[0]).run())
    app = click(app, "Reveal")
    assert "You guessed" in words(app)
    assert "±" in words(app)
    for key in [slider.key for slider in app.slider]:
        for end in app.slider(key).min, app.slider(key).max:
            assert charts(checked(app.slider(key).set_value(int(end)).run()))


def test_next_and_back():
    app = click(visit("leakage", reveal=1), "Next →")
    assert app.header[0].value.startswith("2.")
    assert app.radio[0].value is None
    assert click(app, "← Back").header[0].value.startswith("1.")


def test_each_rung_shows_its_own_sharpe_and_leaking_rows():
    app = None
    for number, name in enumerate(ladder.RUNGS):
        app = visit("leakage", app, reveal=1, rung=number)
        assert f"Sharpe {ladder.climb(name, 0).sharpe:z.2f}" in charts(app)[2].replace("−", "-")
        assert ("rows, 0 leak" in words(app)) == (name.endswith(("embargoed", ", purged")))


def test_draw_again_changes_the_picture():
    app = visit("leakage")
    before = charts(app)
    assert charts(click(app, "Draw again")) != before

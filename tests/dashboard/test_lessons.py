"""The Leakage page."""

import re

import plotly.graph_objects as go
import pytest

import cv_engine as cv
from cv_engine.experiments import ladder, walkthroughs
from cv_engine.report.panels import lessons
from cv_engine.study.settings import LESSON_RULES, Settings
from cv_engine.study.study import Study
from pages.lessons import assembly, counting, edges, future, reach, shortcuts, shuffling
from tests.dashboard.driving import charts, checked, click, problems, sliders, visit, words

LESSONS = shuffling, edges, reach, future, shortcuts, assembly, counting
ANSWERS = "Above 3", "Above 0.5", "4 after the block", "CPCV", "A feature that peeks", "3", "About half the time"


def guess(app, option):
    return click(checked(app.radio[0].set_value(option).run()), "Reveal")


@pytest.mark.parametrize(("lesson", "answer"), list(enumerate(ANSWERS, 1)))
def test_a_lesson_asks_before_it_reveals(lesson, answer):
    app = visit("leakage", lesson=lesson)
    assert charts(app)
    assert "Leaking" not in str(charts(app))
    assert "±" not in words(app)
    app = guess(app, answer)
    assert f"You guessed “{answer}”. :green[**That was right.**]" in words(app)
    assert not problems(app)
    assert not app.sidebar.children
    for chart in charts(app):
        go.Figure(chart["drawing"])


@pytest.mark.parametrize("number", range(1, len(LESSONS) + 1))
def test_the_python_draws_and_prints_the_numbers_on_screen(number, capsys, monkeypatch):
    shown = []
    monkeypatch.setattr(go.Figure, "show", lambda figure: shown.append(figure))
    app = visit("leakage", lesson=number, reveal=1, stage=5, counted=70)
    exec(LESSONS[number - 1].code(Settings(assembly_step=5, counted_splits=70)), {})
    printed = {float(text) for text in re.findall(r"-?\d+\.\d+", capsys.readouterr().out.replace("−", "-"))}
    on_screen = {float(text) for text in re.findall(r"-?\d+\.\d+", words(app).replace("−", "-"))}
    assert on_screen
    assert on_screen <= printed
    assert len(shown) == len(charts(app))


def test_a_wrong_guess_is_told_the_answer():
    assert "The answer was **“3”**." in words(guess(visit("leakage", lesson=6), "6"))


def test_next_and_back_start_a_lesson_afresh():
    app = click(visit("leakage", lesson=6, reveal=1, path=2, stage=4), "Next →")
    assert app.header[0].value.startswith("7.")
    assert app.radio[0].value is None
    app = click(click(app, "← Back"), "Reveal")
    assert sliders(app) == {"stage": 0, "path": 0, "lN": 4, "lk": 2}


def test_lesson_3_answers_its_own_question_on_a_second_visit():
    app = visit("leakage", lesson=3, reveal=1, rule="full", hidden=2, lh=6)
    app = guess(click(click(app, "Next →"), "← Back"), "4 after the block")
    assert "4 training rows still leak" in words(app)
    assert sliders(app) == {"lh": 3, "lw": 4, "hidden": 0}


@pytest.mark.parametrize("rule", LESSON_RULES)
@pytest.mark.parametrize(("horizon", "lookback", "hidden"), [(1, 0, 0), (3, 4, 1), (6, 2, 0), (6, 8, 4)])
def test_lesson_3_counts_the_rows_that_an_audit_finds(rule, horizon, lookback, hidden):
    chosen = {"lesson_rule": rule, "lesson_horizon": horizon, "lesson_lookback": lookback, "hidden_lookback": hidden}
    train, test = list(lessons.small_splitter(Settings(**chosen)).split(range(60)))[2]
    leaking = cv.audit(train, test, horizon=horizon, lookback=lookback + hidden).n_leaking
    (chart,) = lessons.rows_under_rule(Study.of(chosen)).charts
    assert chart.sentence.startswith(f"{leaking} training row" if leaking else "Nothing leaks")


def test_a_planted_edge_is_not_called_noise():
    app = visit("leakage", plant=1)
    assert "noise" not in app.header[0].value + words(app)


@pytest.mark.parametrize("number", range(len(ladder.RUNGS)))
def test_each_rung_shows_its_own_sharpe_and_leaking_rows(number):
    name = ladder.RUNGS[number]
    folds, curve = lessons.one_rung(Study.of({"rung": str(number)})).charts
    assert curve.drawing["data"][0]["name"].replace("−", "-").endswith(f"Sharpe {ladder.climb(name, 0).sharpe:z.2f}")
    assert ("none of them leak" in folds.sentence) == name.endswith(("embargoed", ", purged"))


def test_lesson_6_keeps_a_link_s_path_and_step_within_the_design():
    app = visit("leakage", lesson=6, reveal=1, lN=3, lk=3, path=9, stage=50)
    assert "Path 1 is whole" in words(app)
    assert "The 3 splits test 6 blocks" in words(app)


def test_lesson_7_ends_at_the_pbo():
    *_, counted = lessons.counting(Study.of({"counted_splits": 70, "seed": 3})).charts
    assert counted.sentence.endswith(f"That share is PBO: {walkthroughs.ranking(3).pbo:.2f}.")


def test_lesson_7_s_first_market_is_a_typical_one():
    assert 0.4 < walkthroughs.ranking(Settings.seed).pbo < 0.6
    assert walkthroughs.ranking(Settings.seed, edge=True).pbo < 0.1


def test_draw_again_changes_the_picture():
    app = visit("leakage", lesson=6, reveal=1)
    before = charts(app)
    assert charts(click(app, "Draw again")) != before

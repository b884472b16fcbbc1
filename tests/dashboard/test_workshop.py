"""The workshop's answers are what the engine gives, and what its links show."""

import re
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

import cv_engine as cv
from cv_engine.experiments import future, ladder
from cv_engine.study.settings import from_url, to_url
from tests.dashboard.driving import ROOT, metrics, visit, words

PLAN, EXERCISES, ANSWERS = re.split(r"## Exercises|## Answers", (ROOT / "docs" / "workshop.md").read_text("utf-8"))
LINK = r"\((http://localhost[^)]+)\)"


def the_ladder():
    rungs = "Shuffled folds", "Purged and embargoed"
    return [np.mean([ladder.climb(rung, seed).sharpe for seed in range(20)]) for rung in rungs]


def a_short_embargo():
    gaps, test = {"horizon": 3, "lookback": 4}, range(20, 30)
    return [cv.audit(cv.purged_train(50, test, embargo="max", **gaps), test, **gaps).n_leaking]


def ten_groups():
    splitter = cv.CombinatorialPurgedCV(10, 3, horizon=5, lookback=60)
    return [splitter.get_n_splits(), splitter.n_paths]


def textbook():
    splits = list(cv.CombinatorialPurgedCV(horizon=5, lookback=60, embargo="max").split(range(2000)))
    leaking = [cv.audit(train, test, horizon=5, lookback=60).n_leaking for train, test in splits]
    return [np.mean([len(train) for train, _ in splits]) / 20, np.mean(leaking)]


def break_halfway():
    return np.mean([[paths.sharpe.mean() for paths in future.across_break(seed, 0.5)] for seed in range(20)], axis=0)


def noise_strategies():
    returns = cv.simulate_strategies(1920, 10, rng=5)
    test = cv.pbo_test(returns, rng=5)
    return [cv.cscv(returns).pbo, *test.band]


def costly_rules():
    table = cv.read_table(ROOT / "assets" / "ecb_euro_rates.csv")
    result = cv.cscv(cv.moving_average_rules(table.returns["USD"], lookback=60).net(20))
    return [result.pbo, result.out_of_sample_sharpe.mean()]


def five_years():
    return [blocks := cv.recommend_blocks(1260, 252), 1260 / blocks / 252]


SOLUTIONS = the_ladder, a_short_embargo, ten_groups, textbook, break_halfway, noise_strategies, costly_rules, five_years


@pytest.mark.parametrize("number", range(len(SOLUTIONS)))
def test_answer(number):
    given = re.findall(r"\*\*(.+?)\*\*", re.split(r"\n\d\. ", ANSWERS)[number + 1])
    computed = zip(SOLUTIONS[number](), given, strict=True)
    assert given == [f"{value:.{len(text.partition('.')[2])}f}".replace("-", "−") for value, text in computed]

    link = urlsplit(re.findall(LINK, EXERCISES)[number])
    app = visit(link.path.strip("/").replace("-", "_"), **dict(parse_qsl(link.query)))
    assert set(given) <= set(re.findall(r"−?\d+(?:\.\d+)?", " ".join([words(app), *metrics(app).values()])))


def test_every_link_names_a_page_and_real_settings():
    for link in map(urlsplit, re.findall(LINK, PLAN + EXERCISES)):
        query = dict(parse_qsl(link.query))
        assert (ROOT / "pages" / f"{link.path.strip('/').replace('-', '_')}.py").exists()
        assert to_url(from_url(query)).keys() == query.keys()

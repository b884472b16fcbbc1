"""On the built-in noise, no page's words claim an edge in more than 8 % of seeds."""

import pytest

from cv_engine.report.panels import overfitting, paths, verdict
from cv_engine.study.study import Study

N_SEEDS, MOST_SHARE = 150, 0.08
CLAIMS = {
    paths.equity: "The strategy beats",
    overfitting.pbo: "keeps working",
    verdict.luck: "” beat cash",
    verdict.deflation: "passes this test",
}


def claims(study):
    """Which panels say that there is an edge. The verdict's first two answers come last."""
    found = [phrase in maker(study).charts[0].sentence for maker, phrase in CLAIMS.items()]
    return [*found, *(answer.answer == "yes" for answer in verdict.answers(study).answers[:2])]


def test_noise_is_seldom_called_an_edge():
    by_seed = [claims(Study.of({"source": "noise", "seed": seed})) for seed in range(N_SEEDS)]
    shares = [sum(column) / N_SEEDS for column in zip(*by_seed, strict=True)]
    assert max(shares) <= MOST_SHARE, shares


@pytest.mark.parametrize("seed", range(2))
def test_the_same_words_do_claim_a_strong_edge(seed):
    assert all(claims(Study.of({"source": "lasting", "true_sharpe": 3.0, "seed": seed})))

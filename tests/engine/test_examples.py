"""The returns of docs/examples.md equal a day-by-day replay, and its saved runs open."""

import contextlib
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from sklearn.linear_model import Ridge

import cv_engine as cve
from tests.engine.replay import assert_same, ranked, replay_paths, stitched

PAGE = Path(__file__).parents[2] / "docs" / "examples.md"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    names = {"folder": tmp_path_factory.mktemp("examples")}
    with contextlib.chdir(names["folder"]):
        exec("".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)), names)
    return SimpleNamespace(**names)


def test_the_book_equals_the_replay(page):
    predictions = stitched(Ridge(), page.X, page.y, page.splits)
    expected = replay_paths(predictions, page.closes.pct_change(), ranked, hold=1, book=True, cost_bps=10)
    assert_same(page.book, expected)


def test_the_bets_equal_the_replay(page):
    sizes = stitched(
        page.model,
        page.features,
        page.events["up"],
        page.event_splits,
        predict=lambda model, X: 2 * model.predict_proba(X)[:, 1] - 1,
        weights={"logisticregression__sample_weight": page.weights},
    )
    ends = page.events["end"]
    assert_same(page.bets, replay_paths(sizes, page.index.pct_change(), lambda size: size, ends=ends, cost_bps=2))


@pytest.mark.parametrize("name", ["book", "bets"])
def test_a_saved_example_gets_the_same_verdict(page, name):
    table, verdict = cve.read_table(page.folder / f"{name}.zip"), getattr(page, f"{name}_verdict")
    assert table.paths.returns.equals(getattr(page, name).returns)
    assert cve.judge(table).p_value == verdict.p_value
    assert verdict.beats_benchmark != "yes"

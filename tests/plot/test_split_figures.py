"""The timeline, the close-up and the path map, against the splits themselves."""

import re

import numpy as np
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit

import cv_engine as cv
from cv_engine import plot
from cv_engine.splitting.layout import lay_out
from tests.plot.gallery import cpcv
from tests.plot.test_figures import named, note


def bands(trace):
    """(start, stop, row) of each box."""
    x, y = trace["x"].reshape(-1, 5), trace["y"].reshape(-1, 5)
    return [(left, right, round(row)) for left, right, row in zip(x[:, 0], x[:, 1], y[:, 1:3].mean(1), strict=True)]


def test_wide_bands_are_drawn_where_they_are():
    drawing = plot.splits.drawing(cpcv(lookback=10, embargo="max"), 300)
    for role in "Train", "Test", "Leaking":
        for split, (train, test) in enumerate(cpcv(lookback=10, embargo="max").split(range(300))):
            leaks = cv.audit(train, test, horizon=5, lookback=10)
            rows = {"Train": train, "Test": test, "Leaking": np.union1d(leaks.label_overlap, leaks.feature_overlap)}
            drawn = [range(int(start), int(stop)) for start, stop, row in bands(named(drawing)[role]) if row == split]
            assert [row for run in drawn for row in run] == rows[role].tolist()
    assert "annotations" not in drawing["layout"]


def test_thin_bands_are_widened_side_by_side_and_the_figure_says_so():
    drawing = plot.splits.drawing(cv.PurgedKFold(3, horizon=1, lookback=1), 30_000, numbers=[1])
    (before, after), (embargo,), (test,) = (bands(named(drawing)[role]) for role in ("Purged", "Embargoed", "Test"))
    assert test[:2] == (10_000, 20_000) == (before[1], after[0])
    assert after[1] == embargo[0]
    assert all(stop - start >= 30_000 / 150 for start, stop, _ in (before, after, embargo))
    assert "widened to be seen: purged, embargoed" in note(drawing)
    assert "Purged 9,999, 20,000<br>Embargoed 20,001" in drawing["data"][-1]["hovertext"][0]


def test_a_line_parts_neighbouring_test_groups():
    seams = plot.splits.drawing(cpcv(4, 2, lookback=5), 400)["data"][-2]
    assert seams["x"][::3].tolist() == [100, 200, 300]
    assert seams["y"][::3].round().tolist() == [0, 3, 5]


def test_another_library_s_leaks_are_marked():
    rows = np.zeros((100, 1))
    leaking = bands(named(plot.splits.drawing(KFold(5), rows, horizon=2, lookback=3, numbers=[2]))["Leaking"])
    assert leaking == [(38, 40, 0), (60, 65, 0)]
    assert "Leaking" not in named(plot.splits.drawing(TimeSeriesSplit(gap=2), rows, horizon=2, lookback=3))
    assert "Give horizon= and lookback=" in note(plot.splits.drawing(KFold(5), rows))


def test_a_shuffled_split_of_many_rows_stays_small():
    drawing = plot.splits.drawing(KFold(2, shuffle=True, random_state=0), np.zeros((100_000, 1)), horizon=0, lookback=0)
    assert sum(len(trace["x"]) for trace in drawing["data"]) < 20_000
    assert "drawn as one" in note(drawing)


@pytest.mark.parametrize("seed", range(40))
def test_the_close_up_accounts_for_every_row_between_its_first_and_its_last(seed):
    rng, n_rows = np.random.default_rng(seed), 600
    ends = np.minimum(np.arange(n_rows) + rng.integers(0, 30, n_rows), n_rows - 1)
    gaps = {"horizon": ends if seed % 2 else int(rng.integers(0, 20)), "lookback": int(rng.integers(0, 70))}
    splitter = cv.PurgedKFold(3, embargo=[None, "max", "none", 7][seed // 2 % 4], **gaps)
    train, test = list(splitter.split(range(n_rows)))[1]
    found = cv.audit(train, test, **gaps)
    leaking, covered = {*found.label_overlap, *found.feature_overlap}, set()

    layout = plot.close_up.drawing(splitter, n_rows, split=1, height=[190, 340, 500][seed % 3])["layout"]
    for ticks in layout["yaxis"]["ticktext"], layout["yaxis2"]["ticktext"]:
        row = int(ticks[0].split()[0])
        for tick in ticks:
            if folded := re.fullmatch(r"⋮ (\d+) more", tick):
                count = int(folded[1])
            else:
                count, (number, role) = 1, tick.split()
                expected = "leaking" if row in leaking else "train" if row in train else "test" if row in test else None
                assert int(number) == row
                assert role == expected or (expected is None and role in ("purged", "embargoed"))
            covered |= set(range(row, row + count))
            row += count
    assert leaking | (set(range(n_rows)) - {*train, *test}) <= covered


def test_the_close_up_draws_each_row_s_own_label_end():
    ends = np.arange(30) + np.arange(30) % 3
    drawing = plot.close_up.drawing(KFold(3), np.zeros((30, 1)), horizon=ends.clip(max=29), lookback=1, split=1)
    tips = " ".join(tip for trace in drawing["data"] for tip in trace.get("hovertext", ()))
    assert "Row 8: leaking</b><br>Features read 7–8<br>Label covers 8–10" in tips
    assert "Row 9: train</b><br>Features read 8–9<br>Label covers 9–9" in tips


@pytest.mark.parametrize("splitter", [cpcv(), cpcv(10, 3), cpcv(12, 4, max_paths=5), cv.WalkForward(4, horizon=1)])
def test_a_lit_path_shows_all_its_tiles(splitter):
    for path in 0, splitter.n_paths - 1:
        tips = plot.path_map.drawing(splitter, path=path)["data"][0]["hovertext"]
        suppliers = [int(tip.split()[1]) for tip in tips if tip.endswith(f"path {path}")]
        assert sorted(suppliers) == sorted(splitter.path_table[path])
        assert len(bands(named(plot.splits.drawing(splitter, 6000, path=path))[f"Path {path}"])) == len(suppliers)


def test_millions_of_splits_are_drawn_a_page_at_a_time():
    layout = lay_out(cpcv(24, 12), 7000)
    drawing = plot.splits.drawing(layout, numbers=range(2_000_000, 2_000_045))
    assert "45 of 2,704,156 splits" in note(drawing)
    assert drawing["data"][-1]["customdata"][0] == 2_000_000


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.splits(cpcv(), 2000, path=5), "no path 5"),
        (lambda: plot.close_up(cpcv(), 2000, split=15), "no split 15"),
        (lambda: plot.splits(lay_out(cpcv(), 2000), horizon=3), "already has"),
        (lambda: plot.path_map(KFold()), "say which splits make a path"),
        (lambda: plot.close_up(KFold(), np.zeros((50, 1))), "Give horizon="),
    ],
)
def test_refusals(draw, message):
    with pytest.raises(cv.InputError, match=message):
        draw()

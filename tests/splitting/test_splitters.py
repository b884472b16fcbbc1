"""The splitters' counts, order and path tables, and their use inside scikit-learn."""

import pickle
import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from cv_engine import CombinatorialPurgedCV, PurgedKFold, WalkForward
from tests.splitting.panels import as_lists

NO_GAPS = {"horizon": 0, "lookback": 0}
SPLITTERS = [
    CombinatorialPurgedCV(5, 2, horizon=2, lookback=3),
    CombinatorialPurgedCV(6, 3, horizon=2, lookback=3, max_paths=2),
    PurgedKFold(4, horizon=2, lookback=3),
    WalkForward(3, horizon=2, window=20),
]


@pytest.mark.parametrize(
    ("n", "k", "splits", "paths"),
    [
        (4, 2, 6, 3),
        (6, 2, 15, 5),
        (6, 3, 20, 10),
        (8, 2, 28, 7),
        (8, 4, 70, 35),
        (10, 2, 45, 9),
        (12, 2, 66, 11),
        (16, 2, 120, 15),
        (20, 2, 190, 19),
    ],
)
def test_counts_order_and_paths(n, k, splits, paths):
    cv = CombinatorialPurgedCV(n, k, **NO_GAPS)
    tested = [tuple(test) for _, test in cv.split(range(n))]
    assert (cv.get_n_splits(), cv.n_paths) == (splits, paths)
    assert tested == list(combinations(range(n), k))
    assert [tuple(groups) for groups in cv.test_groups(range(splits))] == tested
    assert cv.path_table.T.tolist() == [[s for s in range(splits) if g in tested[s]] for g in range(n)]
    for split, groups in enumerate(tested):
        assert (cv.path_table[cv.paths_fed(groups), list(groups)] == split).all()


@pytest.mark.parametrize("cv", SPLITTERS, ids=repr)
def test_path_splits_are_the_rows_of_the_path_table(cv):
    assert [cv.path_splits(path) for path in range(cv.n_paths)] == cv.path_table.tolist()
    with pytest.raises(ValueError, match="no path"):
        cv.path_splits(cv.n_paths)


def test_path_table_of_afml_figure_12_2():
    assert (CombinatorialPurgedCV(6, 2, **NO_GAPS).path_table + 1).tolist() == [
        [1, 1, 2, 3, 4, 5],
        [2, 6, 6, 7, 8, 9],
        [3, 7, 10, 10, 11, 12],
        [4, 8, 11, 13, 13, 14],
        [5, 9, 12, 14, 15, 15],
    ]


def test_sampled_paths_are_whole_paths_and_need_every_split_yielded():
    def paths(cv):
        tested = [tuple(test) for _, test in cv.split(range(8))]
        return [tuple(tested[split] for split in path) for path in cv.path_table]

    some, again, other = (CombinatorialPurgedCV(8, 4, **NO_GAPS, max_paths=5, rng=seed) for seed in (1, 1, 2))
    assert len(set(paths(some))) == some.n_paths == 5
    assert set(paths(some)) < set(paths(CombinatorialPurgedCV(8, 4, **NO_GAPS)))
    assert set(some.path_table.ravel()) == set(range(some.get_n_splits()))
    assert paths(some) == paths(again) != paths(other)


def test_millions_of_splits_are_counted_and_sampled_without_being_listed():
    cv = CombinatorialPurgedCV(24, 12, **NO_GAPS)
    assert (cv.get_n_splits(), cv.n_paths) == (2_704_156, 1_352_078)
    assert cv.test_groups([2_704_155]) == [list(range(12, 24))]
    for group, tested in enumerate(cv.test_groups(cv.path_splits(1_000_000))):
        assert cv.paths_fed(tested)[tested.index(group)] == 1_000_000
    with pytest.raises(ValueError, match="max_paths"):
        _ = cv.path_table
    assert CombinatorialPurgedCV(24, 12, **NO_GAPS, max_paths=10).get_n_splits() <= 240


@pytest.mark.parametrize(("remainder", "sizes"), [("last", [3, 3, 3, 5]), ("spread", [4, 4, 3, 3])])
def test_remainder(remainder, sizes):
    assert [len(test) for _, test in PurgedKFold(4, **NO_GAPS, remainder=remainder).split(range(14))] == sizes


def test_walk_forward_on_a_panel_purges_dates_not_rows():
    index = pd.MultiIndex.from_product([pd.bdate_range("2023-01-02", periods=750), range(40)])
    dates = index.get_level_values(0).strftime("%Y-%m-%d")
    splits = list(WalkForward(3, horizon=5, remainder="spread").split(pd.DataFrame(index=index)))
    assert [(dates[train[-1]], dates[test[0]], dates[test[-1]]) for train, test in splits] == [
        ("2023-09-13", "2023-09-21", "2024-06-10"),
        ("2024-06-03", "2024-06-11", "2025-02-26"),
        ("2025-02-19", "2025-02-27", "2025-11-14"),
    ]
    assert {test[0] - train[-1] - 1 for train, test in splits} == {5 * 40}


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_label_that_ends_between_two_dates_touches_the_earlier_one(unit):
    dates = pd.date_range("2022", periods=12, unit=unit)
    ends = dates.as_unit("ns") + pd.Timedelta(days=2) - pd.Timedelta(1)
    found, expected = (PurgedKFold(3, horizon=h, lookback=1).split(pd.DataFrame(index=dates)) for h in (ends, 1))
    assert as_lists(found) == as_lists(expected)


def test_dates_filtered_out_of_a_panel_are_no_periods():
    X = pd.DataFrame(index=pd.MultiIndex.from_product([pd.date_range("2022", periods=20), ["A", "B"]])).iloc[16:]
    assert [len(test) for _, test in PurgedKFold(3, **NO_GAPS).split(X)] == [8, 8, 8]


@pytest.mark.parametrize("cv", SPLITTERS, ids=repr)
def test_repr_and_pickle_rebuild_the_splitter(cv):
    for twin in eval(repr(cv)), pickle.loads(pickle.dumps(cv)):
        assert as_lists(twin.split(range(100))) == as_lists(cv.split(range(100)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CombinatorialPurgedCV(4, 4, **NO_GAPS), "below 4"),
        (lambda: CombinatorialPurgedCV(4, 0, **NO_GAPS), "n_test_groups"),
        (lambda: PurgedKFold(1, **NO_GAPS), "n_splits"),
        (lambda: PurgedKFold(**NO_GAPS, remainder="first"), "remainder"),
        (lambda: WalkForward(horizon=1, window=0), "window"),
        (lambda: WalkForward(horizon=1, times="date"), "such as X.index"),
        (lambda: WalkForward(horizon=1).split(100), r"range\(n\)"),
        (lambda: WalkForward(horizon=1).split(), "X is None"),
        (lambda: PurgedKFold(5, **NO_GAPS).split(range(4)), "4 periods cannot fill 5 groups"),
        (lambda: PurgedKFold(2, **NO_GAPS).split(range(4), groups=[1, 2]), "each of the 4 rows"),
        (lambda: PurgedKFold(2, **NO_GAPS).split(range(3), groups=[1, np.nan, 2]), "Row 1 has no timestamp"),
        (lambda: PurgedKFold(2, **NO_GAPS).split(range(2), groups=["AAPL", "MSFT"]), "dates or numbers"),
        (lambda: PurgedKFold(2, horizon=1, lookback=50).split(range(40)), "Split 0 has no training rows.*lookback"),
        (lambda: WalkForward(3, horizon=10).split(range(40)), "Split 0 has no training rows.*horizon"),
    ],
)
def test_bad_input_is_refused_before_iterating(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_importing_the_engine_loads_no_dashboard_or_model_library():
    code = "import sys, cv_engine; print(sorted({'streamlit', 'plotly', 'sklearn', 'dask'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"

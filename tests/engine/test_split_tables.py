"""Splits out to another tool, and its returns back as paths."""

import numpy as np
import pandas as pd
import pytest

from cv_engine import (
    CombinatorialPurgedCV,
    PurgedKFold,
    Ridge,
    WalkForward,
    assemble_paths,
    backtest,
    select_best,
    split_table,
)

DATES = pd.bdate_range("2021-01-04", periods=123)
RETURNS = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (123, 12)), DATES)
GAPS = {"horizon": 1, "lookback": 2}
SPLITTERS = [
    *(CombinatorialPurgedCV(n, k, **GAPS) for n, k in [(6, 2), (6, 4), (4, 3), (8, 4)]),
    PurgedKFold(5, **GAPS),
    WalkForward(4, horizon=1, window=20),
    WalkForward(1, horizon=1),
]


def made_elsewhere(cv):
    table, picks = split_table(cv, RETURNS).query("role == 'test'"), select_best(RETURNS, cv).chosen
    earned = [RETURNS.at[date, picks[split]] for split, date in zip(table["split"], table["date"], strict=True)]
    return table.drop(columns="role").assign(**{"return": earned})


@pytest.mark.parametrize("cv", SPLITTERS, ids=repr)
def test_the_table_lists_the_splitters_rows(cv):
    roles = split_table(cv, RETURNS).pivot(index="date", columns="split", values="role")
    for split, (train, test) in enumerate(cv.split(RETURNS)):
        assert np.flatnonzero(roles[split] == "train").tolist() == train.tolist()
        assert np.flatnonzero(roles[split] == "test").tolist() == test.tolist()


@pytest.mark.parametrize("cv", SPLITTERS, ids=repr)
def test_results_made_elsewhere_assemble_in_any_order(cv):
    found, expected = assemble_paths(made_elsewhere(cv).sample(frac=1, random_state=0)), select_best(RETURNS, cv)
    assert found.returns.equals(expected.returns)
    assert found.path_table.tolist() == cv.path_table.tolist()
    assert found.sharpe.tolist() == pytest.approx(expected.sharpe)


def test_the_split_table_may_come_back_whole():
    cv = SPLITTERS[0]
    whole = split_table(cv, RETURNS).merge(made_elsewhere(cv), how="left")
    assert assemble_paths(whole).returns.equals(select_best(RETURNS, cv).returns)


@pytest.mark.parametrize("index", [DATES, DATES.tz_localize("America/New_York"), pd.RangeIndex(123)], ids="DZR")
@pytest.mark.parametrize("cv", [SPLITTERS[0], SPLITTERS[5], CombinatorialPurgedCV(8, 3, **GAPS, max_paths=4)], ids=repr)
def test_saved_results_load_back_exactly(cv, index, tmp_path):
    table = RETURNS.set_axis(index)
    saved = backtest(Ridge(), table[[0, 1]], table[2], table[3], cv, cost_bps=1)
    saved.to_csv(tmp_path / "paths.csv")
    loaded = assemble_paths(pd.read_csv(tmp_path / "paths.csv", converters={"return": float}))  # Exact on any pandas.
    np.testing.assert_array_equal(loaded.returns, saved.returns)
    assert (loaded.returns.index == saved.returns.index).all()
    assert loaded.path_table.tolist() == saved.path_table.tolist()
    assert loaded.sharpe == pytest.approx(saved.sharpe, rel=1e-3 if getattr(index, "tz", None) else 1e-12)


@pytest.mark.parametrize(("n", "k"), [(4, 2), (6, 2), (6, 3), (10, 2)])
def test_any_missing_row_is_named(n, k):
    table = made_elsewhere(CombinatorialPurgedCV(n, k, **GAPS))
    for row in table.sample(25, random_state=0).itertuples():
        with pytest.raises(ValueError, match=f"Split {row.split} has no return on {row.date:%Y-%m-%d}.*N = {n} "):
            assemble_paths(table.drop(row.Index))


@pytest.mark.parametrize(("n", "k"), [(4, 2), (6, 2), (6, 3)])
def test_any_missing_split_is_named(n, k):
    table = made_elsewhere(CombinatorialPurgedCV(n, k, **GAPS))
    for split, first in table.groupby("split")["date"].min().items():
        with pytest.raises(ValueError, match=f"Split {split}\\b.*{first:%Y-%m-%d}"):
            assemble_paths(table[table["split"] != split])


def with_row(table, split, date):
    return pd.concat([table, pd.DataFrame({"split": [split], "date": [pd.Timestamp(date)], "return": [0.0]})])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda t: with_row(t, 14, "2021-01-06"), "Split 14 should not test 2021-01-06"),
        (lambda t: with_row(t, 2, "2021-01-06"), "Split 2 has 2021-01-06 more than once"),
        (lambda t: t.assign(split=t["split"] + 1), "Splits count from 0"),
        (lambda t: t.assign(split=t["split"] / 2), "“0.5” is not a split number"),
        (lambda t: t.assign(**{"return": t["return"].shift()}), "Split 0 has no return on 2021-01-04"),
        (lambda t: t.assign(**{"return": "n/a"}), "Split 0 has no return on 2021-01-04"),
        (lambda t: t.drop(columns="date"), "lacks date"),
        (lambda t: t.iloc[:0], "no test rows"),
        (lambda t: split_table(SPLITTERS[0], RETURNS).drop(columns="role").assign(**{"return": 0}), "test rows only"),
        (lambda t: select_best(RETURNS, SPLITTERS[0]).to_frame().drop(124), "Path 1 has no return on 2021-01-05"),
    ],
)
def test_faulty_tables_are_named(damage, message):
    with pytest.raises(ValueError, match=message):
        assemble_paths(damage(made_elsewhere(SPLITTERS[0])))

"""A saved run comes back as it was, is written whole, and is refused quickly if it is damaged."""

import io
import json
import os
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cv_engine as cve
from cv_engine._core.writing import write_whole
from cv_engine.backtesting.saved_runs import is_saved_run, load_run

SAVED = Path(__file__).with_name("saved")
VERSION_1 = (SAVED / "run-version-1.zip").read_bytes()
MANIFEST = "cv-engine-run.json"
RETURNS = cve.simulate_break(120)
GRID = [{"alpha": [1.0, 1e3]}, {"standardize": [False]}]


def run_on(index, **options):
    returns = RETURNS.set_axis(index)
    data = *cve.features_and_labels(returns, horizon=2, lookback=4), returns
    splits = cve.CombinatorialPurgedCV(5, 2, horizon=2, lookback=4, embargo=0.05, max_paths=3)
    paths = cve.nested_backtest(cve.Ridge(), GRID, *data, splits, **options)
    variants = cve.walk_forward_returns(cve.Ridge(), GRID, *data, cve.WalkForward(3, horizon=2), **options)
    return {"paths": paths, "variants": variants, "benchmark": returns.rename("沪深300")}


def reloaded(folder, **run):
    cve.save_run(folder / "run.zip", **run)
    return load_run((folder / "run.zip").read_bytes())


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 125),
        pd.bdate_range("2020", periods=120, name="day"),
        pd.date_range("2020-10-24", periods=120, freq="h", tz="Europe/London"),
        pd.date_range("2020-10-24 09:30:00.25+08:00", periods=120, freq="250ms"),
        pd.period_range("2000", periods=120, freq="M"),
    ],
    ids=lambda index: str(index.dtype),
)
def test_a_run_comes_back_exactly(index, tmp_path):
    run = run_on(index, cost_bps=10, periods_per_year=12, risk_free=0.02)
    found, paths = reloaded(tmp_path, **run), run["paths"]
    for theirs, ours in (found.paths.returns, paths.returns), (found.variants, run["variants"]):
        assert theirs.equals(ours) and theirs.index.name == ours.index.name
    assert found.benchmark.equals(run["benchmark"]) and found.benchmark.name == "沪深300"
    assert (found.periods_per_year, found.risk_free, found.cost_bps) == (12, 0.02, 10)
    assert repr(found.paths) == repr(paths)
    assert (found.paths.design, found.paths.chosen) == (paths.design, paths.chosen)
    assert found.paths.to_frame().equals(paths.to_frame())
    assert found.parameters["alpha"].tolist()[:2] == [1, 1e3] and found.parameters["standardize"].iloc[2] is False


def test_a_saved_run_can_be_charged_another_cost(tmp_path):
    found, dearer = reloaded(tmp_path, **run_on(RETURNS.index, cost_bps=10)), run_on(RETURNS.index, cost_bps=25)
    assert found.variants_at(25).equals(dearer["variants"])
    np.testing.assert_allclose(found.paths.with_costs(25).returns, found.paths.returns - 15e-4 * found.paths.turnover)


def test_variants_that_were_changed_are_saved_as_they_are_now(tmp_path):
    variants = run_on(RETURNS.index, cost_bps=10)["variants"]
    assert reloaded(tmp_path, variants=pickle.loads(pickle.dumps(variants))).has_costs
    edited = pickle.loads(pickle.dumps(variants))
    edited.iloc[0, 0] = 0.05
    for changed in variants / 2, variants.iloc[5:], edited:
        found = reloaded(tmp_path, variants=changed)
        assert found.variants.equals(changed) and not found.has_costs
    with pytest.raises(cve.InputError, match="without their turnover"):
        found.variants_at(5)


def test_version_1_opens_for_ever():
    run = cve.read_table(SAVED / "run-version-1.zip").run
    assert run.paths.sharpe == pytest.approx([-1.6436839216, -1.3277239008, -0.3827108720])
    assert run.paths.break_even_cost_bps == pytest.approx(-31.6108247423)
    assert run.paths.rank_ic.mean().tolist() == pytest.approx([1 / 24, -0.05, 7 / 120])
    assert str(run.paths.design) == "CPCV, N = 4, k = 2, h = 1, w = 1"
    assert run.paths.returns.index[0] == pd.Timestamp("2020-02-29")
    assert run.variants.sum().tolist() == pytest.approx([-0.0034875] * 2)
    assert run.parameters.to_dict() == {"alpha": {"alpha=1": 1, "alpha=1000": 1000}}
    assert (run.benchmark.name, run.benchmark.sum()) == ("Index", pytest.approx(0.058475))
    assert (run.cost_bps, run.periods_per_year, run.risk_free) == (10, 12, 0.02)


def test_paths_saved_by_release_0_1_keep_their_dates_and_sharpes():
    paths = cve.read_table(SAVED / "paths-0.1.0.csv").paths
    assert paths.sharpe == pytest.approx([-0.2721180925, -2.0541850569, 0.5878878750])
    assert paths.returns.index[0] == pd.Timestamp("2020-01-31")
    assert paths.path_table.tolist() == [[0, 0, 1, 2], [1, 3, 3, 4], [2, 4, 5, 5]]


def altered(change):
    """The version 1 file after `change(manifest, members)`."""
    with zipfile.ZipFile(io.BytesIO(VERSION_1)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest, buffer = json.loads(members[MANIFEST]), io.BytesIO()
    change(manifest, members)
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {MANIFEST: json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda facts, _: facts.update(version=2, tables=None), "version 2 of the format.*Upgrade"),
        (lambda facts, _: facts["tables"]["paths"].update(rows=4_000_000, columns=100), "20,000,000 at most"),
        (lambda facts, _: facts["tables"]["paths"].update(rows=22), "does not have 22 rows"),
        (lambda facts, _: facts["tables"]["paths"].update(time_zone="Nowhere/Known"), "damaged"),
        (lambda facts, _: facts["paths"].update(group_starts=[0, 9, 6, 18]), "groups do not fit"),
        (lambda facts, _: facts["variants"].update(names=["a"]), "damaged"),
        (lambda facts, _: facts.update(periods_per_year="many"), "periods_per_year"),
        (lambda facts, _: facts.pop("risk_free"), "lacks 'risk_free'"),
        (lambda _, members: members.pop("paths.csv"), "damaged"),
        (lambda _, members: members.update({"paths.csv": b"0," * 10**6}), "larger than it should be"),
        (lambda _, members: members.update({"paths.csv": members["paths.csv"].replace(b"0.0058875", b"")}), "lacks a"),
    ],
)
def test_a_file_that_is_not_as_it_should_be_is_named(change, message):
    with pytest.raises(cve.InputError, match=message):
        load_run(altered(change))


def test_a_file_that_was_cut_short_or_garbled_never_gives_other_numbers():
    assert is_saved_run(VERSION_1[:500]) and not is_saved_run(b"date,return\n") and not is_saved_run(b"")
    rng, expected = np.random.default_rng(0), load_run(VERSION_1).paths.returns
    for place in rng.integers(len(VERSION_1), size=150):
        with pytest.raises(cve.InputError, match="damaged"):
            load_run(VERSION_1[:place])
        try:
            found = load_run(VERSION_1[:place] + rng.bytes(1) + VERSION_1[place + 1 :])
        except cve.InputError:
            continue
        assert found.paths.returns.equals(expected)


def test_what_cannot_be_saved_is_refused_and_leaves_no_file(tmp_path):
    run = run_on(pd.bdate_range("2020", periods=120))
    wide = replace(run["paths"], returns=pd.DataFrame(np.zeros((2, 20_001))), turnover=None)
    for wrong, message in [
        ({}, "nothing to save"),
        ({"paths": run["variants"]}, "must be the Paths"),
        ({"paths": wide}, "20,000 at most"),
        (run | {"benchmark": RETURNS}, "none of the run's dates"),
        (run | {"benchmark": (1 + run["benchmark"]).cumprod()}, "prices"),
    ]:
        with pytest.raises(cve.InputError, match=message):
            cve.save_run(tmp_path / "run.zip", **wrong)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    write_whole(file := tmp_path / "run.zip", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(cve.InputError, match="No space left"):
        write_whole(file, b"new")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("run.zip", b"old")]


def test_a_bad_place_is_named(tmp_path):
    (file := tmp_path / "kept").write_bytes(b"old")
    file.chmod(0o444)
    for path, message in [(file, "read-only"), (file / "inside", "not a folder"), (tmp_path, "is a folder")]:
        with pytest.raises(cve.InputError, match=message):
            write_whole(path, b"new")
    assert file.read_bytes() == b"old"


@pytest.mark.parametrize("known", ["positions", "turnover"])
@pytest.mark.parametrize(
    "splits", [cve.CombinatorialPurgedCV(5, 2, horizon=1, lookback=20), cve.WalkForward(4, horizon=1)]
)
def test_a_saved_selection_picks_again_at_another_cost(known, splits, tmp_path):
    rules = cve.moving_average_rules(cve.simulate_break(1000, after=0.2), lookback=20)
    paths = cve.select_best(rules.returns, splits, cost_bps=30, risk_free=0.02, **{known: getattr(rules, known)})
    saved = reloaded(tmp_path, paths=paths).paths
    assert saved.with_costs(0).chosen == paths.with_costs(0).chosen != paths.chosen
    np.testing.assert_allclose(saved.with_costs(0).returns, paths.with_costs(0).returns)
    assert saved.break_even_cost_bps == pytest.approx(paths.break_even_cost_bps)


def test_the_best_of_a_grid_is_judged_as_one_of_several_saved_or_not(tmp_path):
    data = *cve.features_and_labels(RETURNS, horizon=2, lookback=4), RETURNS
    best = cve.grid_search(cve.Ridge(), GRID, *data, cve.PurgedKFold(3, horizon=2, lookback=4)).best
    cve.save_run(tmp_path / "run.zip", paths=best)
    assert cve.judge(best).n_trials == cve.judge(cve.read_table(tmp_path / "run.zip")).n_trials == 3
    assert cve.judge(best, n_trials=50).n_trials == 50

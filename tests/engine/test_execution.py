"""Fits on threads, processes and a two-worker Dask cluster on loopback."""

import multiprocessing
import os
import re
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.ensemble import RandomForestRegressor

import cv_engine as cve

RETURNS = cve.simulate_break(600)
X, Y = cve.features_and_labels(RETURNS, horizon=2, lookback=8)
CV = cve.CombinatorialPurgedCV(6, 2, horizon=2, lookback=8)


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        pool = request.getfixturevalue("client").get_executor()
    elif request.param == "processes":
        pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    else:
        pool = ThreadPoolExecutor(2)
    with pool:
        yield pool


def note(file):
    with file.open("a") as log:
        print(os.getpid(), file=log)


class Tracked:
    """Features that note each process into which they are unpickled."""

    def __init__(self, values, log):
        self.values, self.shape, self.log = values, values.shape, log

    def __getitem__(self, rows):
        return self.values[rows]

    def __setstate__(self, state):
        self.__dict__ = state
        note(self.log)


def is_first(mark):
    """True for one caller, across threads and processes."""
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


class Logged:
    """Ridge that notes each fit, and takes long enough for both workers to get some."""

    def __init__(self, log):
        self.log = log

    def fit(self, X, y):
        note(self.log)
        self.meanwhile(X)
        self.ridge = cve.Ridge().fit(X, y)

    def meanwhile(self, X):
        time.sleep(0.03)

    def predict(self, X):
        return self.ridge.predict(X)


class FailsOnce(Logged):
    def meanwhile(self, X):
        if is_first(self.log.with_name("failed")):
            raise ArithmeticError(X.index.tolist())
        time.sleep(0.3)


class EndsItsWorker(Logged):
    def meanwhile(self, X):
        if len(self.log.read_text().split()) > 5 and is_first(self.log.with_name("ended")):
            os._exit(1)
        time.sleep(0.03)


@pytest.mark.parametrize("model", [cve.Ridge(), cve.NearestNeighbors(), RandomForestRegressor(3)], ids=repr)
def test_results_equal_the_serial_ones_bit_for_bit(executor, model):
    # Unlike the sign, tanh carries a prediction's last bit into the returns.
    serial, spread = (cve.backtest(model, X, Y, RETURNS, CV, position=np.tanh, executor=e) for e in (None, executor))
    assert spread.returns.equals(serial.returns)
    np.testing.assert_array_equal(spread.residuals, serial.residuals)


def test_nested_selection_equals_the_serial_one(executor):
    arguments = cve.Ridge(), {"alpha": [1, 1e4]}, X, Y, RETURNS, cve.PurgedKFold(3, horizon=2, lookback=8)
    serial, spread = (cve.nested_backtest(*arguments, executor=e) for e in (None, executor))
    assert spread.chosen == serial.chosen
    assert spread.returns.equals(serial.returns)


def test_the_data_reaches_each_worker_once(executor, tmp_path):
    (log := tmp_path / "arrivals").touch()
    cve.backtest(Logged(tmp_path / "fits"), Tracked(X.to_numpy(), log), Y, RETURNS, CV, executor=executor)
    arrivals, workers = Counter(log.read_text().split()), set((tmp_path / "fits").read_text().split())
    assert {arrivals[worker] for worker in workers} == {0 if isinstance(executor, ThreadPoolExecutor) else 1}


def test_progress_is_reported_in_the_callers_thread(executor):
    reports = []

    def progress(done, total):
        reports.append((done, total, threading.get_ident()))

    cve.backtest(cve.Ridge(), X, Y, RETURNS, CV, executor=executor, progress=progress)
    assert reports == [(done, 15, threading.get_ident()) for done in range(16)]


def test_a_failing_fit_names_its_split_and_cancels_the_rest(executor, tmp_path):
    log, cv = tmp_path / "fits", cve.CombinatorialPurgedCV(20, 2, horizon=2, lookback=8)
    with pytest.raises(cve.FitError, match="ArithmeticError") as caught:
        cve.backtest(FailsOnce(log), X, Y.fillna(0), RETURNS, cv, executor=executor)
    train, _ = list(cv.split(X))[int(re.search(r"split (\d+)", str(caught.value))[1])]
    assert caught.value.__cause__.args == (train.tolist(),)
    # This run queues behind whatever was left of the last one.
    assert cve.backtest(Logged(tmp_path / "next"), X, Y, RETURNS, CV, executor=executor).n_paths == 5
    assert len(log.read_text().split()) < cv.get_n_splits() / 2


def test_a_serial_run_stops_at_the_failing_fit(tmp_path):
    with pytest.raises(cve.FitError, match="split 0: ArithmeticError"):
        cve.backtest(FailsOnce(tmp_path / "fits"), X, Y, RETURNS, CV)
    assert len((tmp_path / "fits").read_text().split()) == 1


def test_only_processes_get_the_data_by_a_file_and_it_is_removed(executor, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    files = set()
    cve.backtest(
        cve.Ridge(), X, Y, RETURNS, CV, executor=executor, progress=lambda *_: files.update(tmp_path.glob("*/data"))
    )
    assert len(files) == (1 if isinstance(executor, ProcessPoolExecutor) else 0)
    assert not any(file.exists() for file in files)


def test_a_dask_worker_that_ends_in_mid_run_changes_nothing(client, tmp_path):
    found = cve.backtest(EndsItsWorker(tmp_path / "fits"), X, Y, RETURNS, CV, executor=client.get_executor())
    assert (tmp_path / "ended").exists()
    assert found.returns.equals(cve.backtest(cve.Ridge(), X, Y, RETURNS, CV).returns)

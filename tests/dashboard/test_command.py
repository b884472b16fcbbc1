"""`cv-engine report`, and how `cv-engine` refuses to start."""

import json
import socket

import pandas as pd
import pytest

import cv_engine as cv
from cv_engine.cli import main
from cv_engine.report.build import Report
from cv_engine.study.datasets import Upload
from cv_engine.study.study import Study
from tests.dashboard.driving import csv, prices_table, returns_table


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    returns_table().to_csv("variants.csv")
    return tmp_path / "variants.csv"


def test_json_holds_the_engines_numbers(file, capsys):
    main(["report", file.name, "--json", "--blocks", "8", "--groups", "5", "--risk-free", "3", "--trials", "50"])
    found, table = json.loads(capsys.readouterr().out), returns_table()
    paths = cv.select_best(
        table, cv.CombinatorialPurgedCV(5, 2, horizon=5, lookback=found["data"]["settings"]["w"]), risk_free=0.03
    )
    assert found["paths"]["sharpe"] == pytest.approx(paths.sharpe)
    assert found["overfitting"]["pbo"] == cv.cscv(table, 8, risk_free=0.03).pbo
    assert found["overfitting"]["dsr"] == pytest.approx(cv.deflate_best(table, n_trials=50, risk_free=0.03).dsr)
    assert [path.name for path in file.parent.iterdir()] == [file.name]


def test_the_command_and_the_button_give_the_same_file(file):
    main(["report", file.name])
    html = (file.parent / "report.html").read_text(encoding="utf-8")
    assert html == Report.of(Study.of({}, Upload(file.name, file.read_bytes()).read())).html()
    assert html.count("<figure>") == 9


def test_prices_get_a_report(file, capsys):
    file.write_bytes(csv(prices_table()))
    main(["report", file.name, "--json", "--cost-bps", "5"])
    assert json.loads(capsys.readouterr().out)["data"]["settings"]["strategy"] == "ridge"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--blocks", "7"], "even"),
        (["--horizon", "1.5"], "whole number"),
        (["--test-groups", "6"], "below the 6 groups"),
        (["--lookback", "500"], "no training rows"),
        (["--cost-bps", "5"], "no positions"),
        (["--series", "nope"], "no series"),
        (["--embargo", "some"], "must be one of"),
        (["-o", "variants.csv"], "overwrite the data"),
        (["-o", "nowhere/report.html"], "Cannot write"),
    ],
)
def test_a_failed_run_names_the_cause_and_leaves_the_report(file, capsys, flags, cause):
    report = file.parent / "report.html"
    report.write_text("earlier")
    with pytest.raises(SystemExit) as stopped:
        main(["report", file.name, *flags])
    printed = capsys.readouterr()
    assert stopped.value.code
    assert cause in f"{stopped.value.code} {printed.err}"
    assert not printed.out
    assert report.read_text() == "earlier"


def test_an_ambiguous_file_names_its_flag(file):
    table = returns_table()
    file.write_bytes(csv(pd.concat([table, 2 * table.iloc[[50]]]).sort_index()))
    with pytest.raises(SystemExit, match="--duplicates"):
        main(["report", file.name])
    main(["report", file.name, "--duplicates", "last"])
    assert (file.parent / "report.html").exists()


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="is in use"):
        main(["--no-browser", "--port", str(taken.getsockname()[1])])


def test_a_missing_file_is_named(file):
    with pytest.raises(SystemExit, match=r"Cannot read “gone\.csv”"):
        main(["gone.csv", "--no-browser"])

"""`cv-engine report`, the flags that both commands share, and how `cv-engine` refuses to start."""

import json
import shlex
import socket
import subprocess
import sys
import zipfile

import pandas as pd
import pytest

import cv_engine as cv
from cv_engine import flags
from cv_engine.cli import main
from cv_engine.reading import OPTIONS
from cv_engine.report.build import Report
from cv_engine.study.cache import Cache
from cv_engine.study.study import Study
from cv_engine.study.uploads import Upload
from tests.dashboard.driving import ROOT, csv, prices_table, returns_table

TABLE = returns_table()
QUESTIONS = {
    "duplicates": csv(pd.concat([TABLE, 2 * TABLE.iloc[[50]]]).sort_index()),
    "date-order": TABLE.iloc[:12].set_axis([f"{n:02}/01/02" for n in range(1, 13)]).to_csv().encode(),
    "capital": csv((1000 * TABLE[["v0"]]).round(2).set_axis(["Net profit ($)"], axis=1)),
}


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("variants.csv")
    return tmp_path / "variants.csv"


def numbers(capsys, *words):
    main(["report", *words, "--json"])
    return json.loads(capsys.readouterr().out)


def test_json_holds_the_engines_numbers(file, capsys):
    found = numbers(capsys, file.name, "--blocks", "8", "--groups", "5", "--risk-free", "3", "--trials", "50")
    splitter = cv.CombinatorialPurgedCV(5, 2, horizon=5, lookback=found["data"]["settings"]["w"])
    assert found["paths"]["sharpe"] == pytest.approx(cv.select_best(TABLE, splitter, risk_free=0.03).sharpe)
    assert found["overfitting"]["pbo"] == cv.cscv(TABLE, 8, risk_free=0.03).pbo
    assert found["overfitting"]["dsr"] == pytest.approx(cv.deflate_best(TABLE, n_trials=50, risk_free=0.03).dsr)
    assert [path.name for path in file.parent.iterdir()] == [file.name]


def test_the_command_and_the_button_give_the_same_file(file):
    main(["report", file.name])
    study = Study.of({}, Upload({file.name: file.read_bytes()}).read(Cache()))
    assert (file.parent / "report.html").read_text(encoding="utf-8") == Report.of(study).html()


def test_the_report_needs_no_streamlit(file):
    code = "import sys; from cv_engine.cli import main; main(sys.argv[1:]); assert 'streamlit' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, "report", file, "-o", file.with_suffix(".html")], cwd=ROOT, check=True)


def test_a_market_gets_an_example_strategy_unless_it_is_the_subject(file, capsys):
    file.write_bytes(csv(prices_table()))
    assert numbers(capsys, file.name, "--cost-bps", "5")["data"]["settings"]["strategy"] == "ridge"
    own = cv.sharpe_ratio(prices_table()["close"].pct_change().dropna())
    assert numbers(capsys, file.name, "--subject", "strategy")["verdict"]["sharpe"] == pytest.approx(own, rel=1e-3)


def test_several_files_a_folder_and_a_zip_are_the_same_variants(file, capsys):
    (folder := file.parent / "runs").mkdir()
    with zipfile.ZipFile("runs.zip", "w") as archive:
        for name in TABLE:
            TABLE[name].rename("return").to_csv(folder / f"{name}.csv")
            archive.write(folder / f"{name}.csv", f"{name}.csv")
    for words in ["runs"], ["runs.zip"], [f"runs/{name}.csv" for name in TABLE]:
        assert numbers(capsys, *words)["overfitting"]["pbo"] == cv.cscv(TABLE).pbo


def test_flags_give_a_column_its_role(file, capsys):
    for words in ["--benchmark", "v2"], ["--roles", "v2=benchmark"]:
        assert numbers(capsys, file.name, *words)["verdict"]["benchmark"] == "v2"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--blocks", "7"], "even"),
        (["--horizon", "1.5"], "whole number"),
        (["--test-groups", "6"], "below the 6 groups"),
        (["--lookback", "500"], "no training rows"),
        (["--cost-bps", "5"], "no positions"),
        (["--series", "v1", "--strategy", "columns"], "--subject"),
        (["--series", "nope", "--strategy", "ridge"], "no series"),
        (["--embargo", "some"], "must be one of"),
        (["--roles", "v1=boss"], "one of strategy"),
        (["--capital", "-5"], "capital"),
        (["-o", "nowhere/report.html"], "nowhere"),
        (["-o", "variants.csv/report.html"], "variants.csv"),
    ],
)
def test_a_failed_run_names_the_cause_and_leaves_the_report(file, capsys, words, cause):
    report = file.parent / "report.html"
    report.write_text("earlier")
    with pytest.raises(SystemExit) as stopped:
        main(["report", file.name, *words])
    printed = capsys.readouterr()
    assert stopped.value.code
    assert cause in f"{stopped.value.code} {printed.err}"
    assert not printed.out
    assert report.read_text() == "earlier"


def test_only_an_earlier_report_is_replaced(file):
    (other := file.with_name("b.csv")).write_text("date,return")
    for kept in file, other:
        before = kept.read_bytes()
        with pytest.raises(SystemExit, match=kept.name):
            main(["report", file.name, "-o", kept.name])
        assert kept.read_bytes() == before
    report, versions = file.with_name("report.html"), set()
    for blocks in "4", "8":
        main(["report", file.name, "--blocks", blocks])
        versions.add(report.read_bytes())
    assert len(versions) == 2


@pytest.mark.parametrize("flag", QUESTIONS)
def test_each_choice_is_printed_as_a_flag_that_answers_the_question(file, flag):
    file.write_bytes(QUESTIONS[flag])
    with pytest.raises(SystemExit) as stopped:
        main(["report", file.name])
    typed = [line[line.index(f"--{flag}") :] for line in stopped.value.code.splitlines() if line.startswith("  ")]
    assert len(typed) > 1
    for words in typed:
        given = flags.file_parser().parse_args([file.name, *shlex.split(words)])
        assert len(flags.upload_from(given).read(Cache()).returns) >= 11


def test_every_value_of_every_option_survives_being_typed():
    names = ["fast=10, slow=50", "-short", "收盘 '价'"]
    for name, option in OPTIONS.items():
        values = {
            "choice": list(option.choices),
            "number": [100_000.0, 0.125],
            "name": names,
            "names": [names, names[:1]],
            "mapping": [dict.fromkeys(names, choice) for choice in option.choices],
        }
        for value in values[option.takes]:
            given = flags.file_parser().parse_args(flags.words_for({name: value}))
            assert flags.options_from(given) == {name: value}


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="is in use"):
        main(["--no-browser", "--port", str(taken.getsockname()[1])])


@pytest.mark.parametrize("words", [["gone.csv", "--no-browser"], ["report", "gone.csv"]])
def test_a_missing_file_is_named(file, words):
    with pytest.raises(SystemExit, match=r"Cannot read “gone\.csv”"):
        main(words)

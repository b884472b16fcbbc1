"""`write_report`, and what the report says about each kind of source."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

import cv_engine as cv
from cv_engine.report.build import Report
from cv_engine.study.cache import Cache
from cv_engine.study.study import Study
from cv_engine.study.uploads import Upload
from tests.dashboard.driving import returns_table

TABLE = returns_table(600)


def text_of(path):
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<script.*?</script>|<[^>]+>", " ", body, flags=re.DOTALL)).split())


@pytest.fixture
def written(tmp_path):
    def write(source, **settings):
        cv.write_report(source, tmp_path / "report.html", **settings)
        return text_of(tmp_path / "report.html")

    return write


def model_paths(cost_bps=10):
    X, y = cv.features_and_labels(TABLE["v0"], horizon=2, lookback=5)
    splitter = cv.CombinatorialPurgedCV(5, 2, horizon=2, lookback=5)
    return cv.backtest(cv.Ridge(), X, y, TABLE["v0"], splitter, cost_bps=cost_bps)


def test_the_verdict_comes_first_and_the_settings_last(written):
    text = written(TABLE, n_trials=40)
    assert text.index("Did it beat cash") < text.index("across backtest paths") < text.index("Setting Value")
    assert "Variants tried in all 40" in text and "Cost (basis points)" not in text


def test_one_curve_lists_no_setting_of_the_splits(written):
    text = written(TABLE["v0"])
    assert f"Sharpe {cv.sharpe_ratio(TABLE['v0']):.2f}".replace("-", "−") in text
    assert "resampled" in text
    assert not [label for label in ("Test groups k", "Label horizon h", "Blocks S", "Rank by") if label in text]


def test_a_strategy_that_only_rides_its_benchmark_gets_no(written):
    market = (TABLE["v0"] + 0.003).rename("Index")
    riding = 0.8 * market + 0.1 * (TABLE["v1"] - TABLE["v1"].mean() - 0.0001)
    assert "Did it beat cash by more than luck? Yes" in written(riding)
    text = written(riding, benchmark=market)
    assert "Did it beat “Index” by more than luck? No" in text and "β to the benchmark 0.8" in text


def test_a_saved_run_is_described_as_it_was_made(written, tmp_path):
    cv.save_run(tmp_path / "run.zip", paths=model_paths())
    for source in model_paths(), tmp_path / "run.zip":
        text = written(source)
        assert "Cost (basis points) 10" in text and "CPCV, N = 5, k = 2, h = 2, w = 5" in text
    free = written(tmp_path / "run.zip", cost_bps=0)
    assert f"Mean Sharpe {model_paths(0).sharpe.mean():.2f}".replace("-", "−") in free


def test_a_market_that_only_rises_is_refused_in_the_settings_own_words(written):
    with pytest.raises(cv.InputError, match="Lower the label horizon h"):
        written(TABLE["v0"] + 0.01, strategy="ridge", horizon=50)


def test_smoothed_returns_are_said_to_flatter(written):
    noise = pd.Series(np.random.default_rng(1).normal(0.002, 0.01, 1000))
    assert "flatters" in written(noise.rolling(5).mean().dropna()) and "flatters" not in written(noise)


def test_a_sweep_keeps_its_parameter_names(written):
    header = pd.MultiIndex.from_product([[5, 10], [20, 50, 100]], names=["fast", "slow"])
    assert "Variant Sharpe Share of wins (%) fast slow" in written(TABLE.set_axis(header, axis=1))


def test_users_names_stay_text(tmp_path):
    cv.write_report(TABLE.rename(columns={"v0": "</script><i>x"}), tmp_path / "report.html", name="<u>mine")
    body = (tmp_path / "report.html").read_text(encoding="utf-8").partition("<body>")[2]
    assert "<i>" not in body and "<u>" not in body


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_blocks": 7}, "n_blocks must be an even number"),
        ({"cost_bps": 5}, "no positions, so cost_bps cannot apply"),
        ({"n_groups": 3, "n_test_groups": 3}, "n_test_groups must be below"),
        ({"metric": "profit"}, "metric must be one of"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(written, settings, cause):
    with pytest.raises(cv.InputError, match=cause):
        written(TABLE, **settings)


def test_only_an_earlier_report_is_replaced(tmp_path):
    (tmp_path / "notes.html").write_text("<title>Mine</title>")
    with pytest.raises(cv.InputError, match="not an earlier report"):
        cv.write_report(TABLE["v0"], tmp_path / "notes.html")
    assert (tmp_path / "notes.html").read_text() == "<title>Mine</title>"


def test_the_json_verdict_is_the_librarys():
    data = Upload({"a.csv": TABLE.rename(columns={"v5": "benchmark"}).to_csv().encode()}).read(Cache())
    found = json.loads(Report.of(Study.of({"n_trials": 12}, data)).as_json())["verdict"]
    verdict = cv.judge(data.table, n_trials=12)
    for name in "strategy", "sharpe", "interval_low", "interval_high", "benchmark", "beta", "p_value":
        assert found[name] == getattr(verdict, name)

"""The Data page, and the other pages on a user's own file."""

import io

import numpy as np
import pandas as pd
import pytest

import cv_engine as cv
from cv_engine.report.build import Report
from cv_engine.report.export import to_csv
from cv_engine.study.datasets import Upload
from cv_engine.study.path_views import PathView, score_holdout
from cv_engine.study.study import Study
from tests.dashboard.driving import (
    PAGES,
    TABS,
    charts,
    checked,
    click,
    csv,
    metrics,
    prices_table,
    returns_table,
    upload,
    visit,
    words,
)

NAMES = ["**bold** [x](http://example.com)", "<img src=x onerror=alert(1)></script>", "=SUM(A1:A9)", "%{x} $a$ 收盘"]


def saved_paths():
    return cv.select_best(returns_table(), cv.CombinatorialPurgedCV(5, 2, horizon=1, lookback=1))


FILES = {
    "matrix": csv(returns_table()),
    "undated": returns_table().to_csv(index=False).encode(),
    "one strategy": csv(returns_table(n_columns=1)),
    "prices": csv(prices_table()),
    "35 prices": csv(prices_table(35)),
    "8 prices": csv(prices_table(8)),
    "paths": saved_paths().to_frame().to_csv(index=False).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_a_result_or_a_reason_on_every_page(name):
    app = upload("mine.csv", FILES[name])
    for page in PAGES:
        app = visit(page, app)
        assert charts(app) or (name == "8 prices" and app.warning), page
        assert name == "8 prices" or not app.warning, page


def test_uploaded_matrix_gives_its_own_pbo_and_one_cell_changes_it():
    table = returns_table(2000, 60)
    changed = table.copy()
    changed.iloc[1000, 30] = -0.5
    app, seen = None, []
    for each in table, changed:
        app = visit("overfitting", upload("same name.csv", csv(each), app))
        assert f"PBO = {cv.cscv(each).pbo:.2f}" in charts(app)[0]
        seen.append(charts(app)[0])
    assert seen[0] != seen[1]


def test_an_upload_stays_in_its_session():
    upload("private.csv", FILES["matrix"])
    other = visit("paths", data="file")
    assert "private.csv" not in words(other)
    assert "Your file is not loaded" in words(other)


def test_a_failed_upload_keeps_the_data_and_the_settings():
    app = visit("overfitting", upload("good.csv", FILES["matrix"]), S=8)
    before = metrics(app)
    app = upload("bad.csv", b"no numbers here\n", app)
    assert "bad.csv" in words(app)
    assert metrics(visit("overfitting", app)) == before


def test_an_ambiguous_file_is_settled_on_the_page():
    table = returns_table()
    app = upload("twice.csv", csv(pd.concat([table, 2 * table.iloc[[50]]]).sort_index()))
    assert "2020-03-11" in words(app)
    checked(next(box for box in app.selectbox if box.label == "Your choice").select_index(0).run())
    assert "twice.csv: 400 periods" in words(click(app, "Read it this way"))


def test_the_reading_can_be_corrected():
    app = upload("mine.csv", FILES["matrix"])
    checked(app.multiselect("read_columns").set_value(["v1", "v2", "v3"]).run())
    assert "best of 3 variants" in words(visit("overfitting", app))


def test_short_files_start_lower_and_say_so():
    app = visit("splits", upload("short.csv", csv(prices_table(120))))
    assert app.slider("w").value < 60
    assert "start below their defaults" in words(app)
    s = Study.of({}, Upload("short.csv", csv(prices_table(120))).read()).settings
    splitter = cv.CombinatorialPurgedCV(s.N, s.k, horizon=s.h, lookback=s.w)
    assert min(len(train) for train, _ in splitter.split(range(119))) >= 119 * 4 / 6 / 2


def test_results_made_elsewhere_are_assembled():
    app = visit("paths", upload("paths.csv", FILES["paths"]))
    assert metrics(app)["Mean Sharpe"].replace("−", "-") == f"{saved_paths().sharpe.mean():.2f}"
    assert "cannot be verified" in words(app)
    assert metrics(visit("splits", app))["Splits"] == "10"
    assert metrics(visit("overfitting", app))["Sharpe"].replace("−", "-") == f"{np.sort(saved_paths().sharpe)[1]:.2f}"


def test_a_warm_up_of_zeros_and_a_cash_column_are_named():
    table = returns_table().assign(cash=lambda t: 0.0002 + t["v0"] / 200)
    table.iloc[:40, 1] = 0
    said = words(visit("overfitting", upload("mine.csv", csv(table))))
    assert "run of zeros, up to 40 periods" in said
    assert "“cash” almost never loses" in said


@pytest.mark.parametrize("strategy", ["ridge", "rules", "columns"])
def test_the_holdout_changes_no_page_and_no_report(strategy):
    table = returns_table(500)
    other = table.copy()
    other.iloc[400:] = returns_table(100, seed=1).to_numpy()
    studies = [Study.of({"holdout": 20, "strategy": strategy}, Upload("a.csv", csv(t)).read()) for t in (table, other)]
    assert Report.of(studies[0]).html() == Report.of(studies[1]).html()
    assert PathView.of(studies[0]).paths.returns.index[-1] < table.index[400]
    (name, first), (same_name, second) = map(score_holdout, studies)
    assert name == same_name
    assert first.returns.index[0] == table.index[400]
    assert first.sharpe[0] != second.sharpe[0]


def test_the_holdout_opens_once_and_is_then_called_seen():
    app = upload("mine.csv", FILES["matrix"])
    app = checked(app.toggle[0].set_value(True).run())
    assert "The last 80 periods are held out" in words(app)
    app = click(app, "Open the holdout, once")
    table = returns_table()
    best = (table.iloc[:320].mean() / table.iloc[:320].std()).idxmax()
    sharpe = cv.sharpe_ratio(
        table[best].iloc[320:], periods_per_year=cv.read_table(io.BytesIO(csv(table))).periods_per_year
    )
    assert f"“{best}”, settled on the earlier dates, has a Sharpe of {sharpe:.2f}" in words(app).replace("−", "-")
    app = visit("data", visit("paths", app))
    assert "has been seen" in words(app)
    assert "Open the holdout, once" not in [button.label for button in app.button]


def test_column_names_stay_text():
    table = returns_table(n_columns=4).set_axis(NAMES, axis=1)
    app = upload("<i>x</i>.csv", csv(table))
    views = [("data", {}), ("paths", {"strategy": "ridge"}), ("start", {})]
    views += [("overfitting", {"strategy": "columns", "reading": tab}) for tab in TABS["overfitting"][1]]
    for page, query in views:
        app = visit(page, app, **query)
        formatted = [e.value for e in [*app.markdown, *app.caption, *app.warning, *app.info, *app.subheader]]
        assert not any(part in text for text in formatted for part in ("bold", "onerror", "<i>"))
        assert not any(tag in spec for spec in charts(app) for tag in ("<img", "\\u003cimg"))
    html = Report.of(Study.of({}, Upload("<i>x</i>.csv", csv(table)).read())).html()
    assert "onerror=alert(1)>" not in html
    assert "<i>x" not in html


def test_downloads_defuse_formulas_but_keep_negative_numbers():
    table = pd.DataFrame({"=head": ["=1+1", "@x", "plain"], "value": [-1.5, 2, np.nan]})
    assert to_csv(table).decode("utf-8-sig").splitlines() == ["'=head,value", "'=1+1,-1.5", "'@x,2.0", "plain,"]

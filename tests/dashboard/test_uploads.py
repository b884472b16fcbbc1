"""The Data page, and the other pages on a user's own file."""

import numpy as np
import pandas as pd
import pytest

import cv_engine as cv
from cv_engine.report.build import Report
from cv_engine.report.export import to_csv
from cv_engine.study.cache import Cache
from cv_engine.study.study import Study
from cv_engine.study.uploads import Upload
from pages.server.store import STORE
from tests.dashboard.driving import (
    PAGES,
    charts,
    checked,
    click,
    csv,
    metrics,
    prices_table,
    problems,
    returns_table,
    sliders,
    visit,
    words,
)
from tests.dashboard.uploading import drop, follow, labelled, workbook

NAMES = ["**bold** [x](http://example.com)", "<img src=x onerror=alert(1)></script>", "=SUM(A1:A9)", "%{x} $a$ 收盘"]
TABLE = returns_table()


def saved_paths():
    return cv.select_best(TABLE, cv.CombinatorialPurgedCV(5, 2, horizon=1, lookback=1))


FILES = {
    "matrix": csv(TABLE),
    "undated": TABLE.to_csv(index=False).encode(),
    "one strategy": csv(returns_table(n_columns=1)),
    "prices": csv(prices_table()),
    "35 prices": csv(prices_table(35)),
    "8 prices": csv(prices_table(8)),
    "paths": saved_paths().to_frame().to_csv(index=False).encode(),
}
PROFITS = csv((1000 * TABLE[["v0"]]).round(2).set_axis(["Net profit ($)"], axis=1))
REPEATED_DATE = csv(pd.concat([TABLE, 2 * TABLE.iloc[[50]]]).sort_index())


def first_returns(app):
    """The Data page's preview, without its dates."""
    return app.dataframe[-1].value.iloc[:, 1:]


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_a_result_or_a_reason_on_every_page(name):
    app = drop({"mine.csv": FILES[name]})
    for page in PAGES:
        app = follow(page, app)
        assert charts(app) or (name == "8 prices" and problems(app)), page
        assert name == "8 prices" or not problems(app), page


def test_uploaded_matrix_gives_its_own_pbo_and_one_cell_changes_it():
    table = returns_table(2000, 60)
    changed = table.copy()
    changed.iloc[1000, 30] = -0.5
    app, seen = None, []
    for each in table, changed:
        app = follow("overfitting", drop({"same name.csv": csv(each)}, app))
        assert metrics(app)["PBO"] == f"{cv.cscv(each).pbo:.2f}"
        seen.append(charts(app)[0])
    assert seen[0] != seen[1]


def test_several_files_are_one_variant_each():
    app = drop({f"{name}.csv": csv(TABLE[name].rename("return")) for name in TABLE})
    assert list(first_returns(app)) == list(TABLE)
    assert metrics(follow("overfitting", app))["PBO"] == f"{cv.cscv(TABLE).pbo:.2f}"


@pytest.mark.parametrize("page", [page for page in PAGES if page != "leakage"])
def test_a_link_to_a_file_that_is_gone_shows_no_other_data(page):
    link = drop({"private.csv": FILES["matrix"]}).query_params
    for query in link, {"data": "file"}:
        other = visit(page, **query)
        assert "no longer here" in words(other)
        assert "private.csv" not in words(other)
        assert not charts(other)
        assert not other.dataframe
    assert charts(click(other, "Go on without it"))


def test_the_same_file_again_restores_the_links_reading_and_settings():
    first = drop({"profits.csv": PROFITS})
    labelled(first.number_input, "Starting capital").set_value(5000.0)
    first = follow("overfitting", click(first, "Read it this way"), trials=40)
    again = drop({"renamed.csv": PROFITS}, visit("overfitting", **first.query_params), on_this_page=True)
    assert again.query_params == first.query_params
    assert metrics(again) == metrics(first)


def test_each_file_has_its_own_count_of_trials():
    app = follow("data", drop({"a.csv": FILES["matrix"]}), trials=40, S=8)
    link = dict(app.query_params)
    app = drop({"b.csv": FILES["prices"]}, app)
    assert set(app.query_params) == {"file", "S"}
    assert click(app, "Open").query_params == link
    app = checked(labelled(app.selectbox, "Data").select("noise").run())
    assert checked(labelled(app.selectbox, "Data").select("file").run()).query_params == link


def test_a_forgotten_file_is_gone():
    app = drop({"mine.csv": FILES["matrix"]})
    link = dict(app.query_params)
    app = click(app, "Forget this file")
    assert "mine.csv" not in words(app)
    assert not STORE.files_of(app.session_state["browser"])
    assert "no longer here" in words(visit("paths", app, **link))


def test_a_refused_file_changes_nothing_and_can_be_dismissed():
    app = follow("overfitting", drop({"good.csv": FILES["matrix"]}), S=8)
    before = metrics(app)
    app = drop({"bad.csv": b"no numbers here\n"}, app)
    assert "bad.csv" in words(app)
    assert list(app.data_editor[0].value["Column"]) == [*TABLE, "date"]
    assert metrics(follow("overfitting", app)) == before
    assert "not read yet" in app.get("page_link")[0].proto.label
    app = click(follow("data", app), "Dismiss this file")
    assert "bad.csv" not in words(app)
    assert [kept.name for kept in STORE.files_of(app.session_state["browser"])] == ["good.csv"]


def test_a_question_from_the_start_page_leads_to_the_data_page():
    app = drop({"twice.csv": REPEATED_DATE}, visit("start"), on_this_page=True)
    assert "2020-03-11" in words(app)
    assert labelled(app.selectbox, "Your choice").value is None


def test_an_answer_stays_changeable():
    table = TABLE.iloc[45:]
    app = drop({"twice.csv": csv(pd.concat([table, 2 * table.iloc[[5]]]).sort_index(kind="stable"))})
    labelled(app.selectbox, "Your choice").select("Keep the first row of each date")
    app = click(app, "Read it this way")
    assert first_returns(app)["v0"][5] == pytest.approx(table["v0"].iloc[5])
    app = checked(labelled(app.selectbox, "Repeated dates").select("last").run())
    assert first_returns(app)["v0"][5] == pytest.approx(2 * table["v0"].iloc[5])


def test_capital_is_asked_for_and_stays_changeable():
    app = drop({"profits.csv": PROFITS})
    labelled(app.number_input, "Starting capital").set_value(5000.0)
    app = click(app, "Read it this way")
    first_profit = round(1000 * TABLE["v0"].iloc[0], 2)
    assert first_returns(app).iloc[0, 0] == pytest.approx(first_profit / 5000)
    app = checked(labelled(app.number_input, "Starting capital").set_value(20_000.0).run())
    assert first_returns(app).iloc[0, 0] == pytest.approx(first_profit / 20_000)


def test_a_correction_that_fails_can_be_undone():
    app = drop({"mine.csv": FILES["matrix"]})
    link = dict(app.query_params)
    app = checked(labelled(app.selectbox, "Decimal mark").select(",").run())
    assert app.query_params == link
    assert labelled(app.selectbox, "Decimal mark").value == ","
    assert labelled(click(app, "Undo the change").selectbox, "Decimal mark").value is None


def test_the_sheet_can_change_after_columns_were_chosen():
    app = drop({"book.xlsx": workbook(one=TABLE, two=TABLE.add_prefix("other "))})
    labelled(app.selectbox, "Your choice").select("one")
    app = click(app, "Read it this way")
    app = checked(labelled(app.multiselect, "Columns").set_value(["v1", "v2"]).run())
    assert list(first_returns(app)) == ["v1", "v2"]
    app = checked(labelled(app.selectbox, "Sheet").select("two").run())
    assert list(first_returns(app)) == list(TABLE.add_prefix("other "))


def test_one_switch_makes_a_market_the_strategy():
    app = drop({"close.csv": FILES["prices"]})
    assert "Our example" in words(app)
    app = checked(app.radio("subject").set_value("strategy").run())
    assert "Our example" not in words(app)


def test_short_files_start_lower_and_say_so():
    app = follow("splits", drop({"short.csv": csv(prices_table(120))}))
    started = sliders(app)
    assert started["w"] < 60
    assert "below their defaults" in words(app)
    splitter = cv.CombinatorialPurgedCV(6, 2, horizon=started["h"], lookback=started["w"])
    assert min(len(train) for train, _ in splitter.split(pd.Series(range(119)))) >= 119 * 4 / 6 / 2


def test_results_made_elsewhere_are_assembled():
    app = follow("paths", drop({"paths.csv": FILES["paths"]}))
    assert metrics(app)["Mean Sharpe"].replace("−", "-") == f"{saved_paths().sharpe.mean():.2f}"
    assert metrics(follow("splits", app))["Splits"] == "10"


def test_a_warm_up_of_zeros_is_named():
    table = TABLE.copy()
    table.iloc[:40, 1] = 0
    assert "If they are a warm-up" in words(follow("overfitting", drop({"mine.csv": csv(table)})))


def test_names_stay_text():
    content = csv(returns_table(n_columns=4).set_axis(NAMES, axis=1))
    app = drop({"<i>x</i>.csv": content}, drop({"<i>other</i>.csv": FILES["matrix"]}))
    app = drop({"<i>bad</i>.csv": b"**bold**\n"}, app)
    for page in "data", "start", "paths", "overfitting":
        app = follow(page, app)
        formatted = [e.value for e in [*app.markdown, *app.caption, *app.warning, *app.info, *app.subheader]]
        formatted += [widget.label for widget in [*app.button, *app.selectbox, *app.checkbox]]
        assert not any(part in text for text in formatted for part in ("bold", "onerror", "<i>"))
        assert "<img" not in str([chart["drawing"] for chart in charts(app)])
    html = Report.of(Study.of({}, Upload({"<i>x</i>.csv": content}).read(Cache()))).html()
    assert "onerror=alert(1)>" not in html
    assert "<i>x" not in html


def test_downloads_defuse_formulas_but_keep_negative_numbers():
    table = pd.DataFrame({"=head": ["=1+1", "@x", "plain"], "value": [-1.5, 2, np.nan]})
    assert to_csv(table).decode("utf-8-sig").splitlines() == ["'=head,value", "'=1+1,-1.5", "'@x,2.0", "plain,"]

"""The holdout's "once"."""

import pytest

import cv_engine as cv
from cv_engine.report.build import Report
from cv_engine.study.cache import Cache
from cv_engine.study.path_views import PathView, score_holdout
from cv_engine.study.study import Study
from cv_engine.study.uploads import Upload
from tests.dashboard.driving import charts, checked, click, csv, returns_table, visit, words
from tests.dashboard.uploading import drop, follow, labelled, workbook

TABLE = returns_table()
FILE = {"mine.csv": csv(TABLE)}
UNTOUCHED, SEEN, OPEN = "No result on these dates has been shown", "no fair test", "Open the holdout, once"


def switch(app, on):
    return checked(labelled(app.toggle, "Set aside").set_value(on).run())


def buttons(app):
    return [button.label for button in app.button]


@pytest.mark.parametrize("strategy", ["ridge", "rules", "columns"])
def test_the_holdout_changes_no_page_and_no_report(strategy):
    table = returns_table(500)
    other = table.copy()
    other.iloc[400:] = returns_table(100, seed=1).to_numpy()
    chosen = {"holdout_percent": 20, "strategy": strategy}
    studies = [Study.of(chosen, Upload({"a.csv": csv(each)}).read(Cache())) for each in (table, other)]
    assert Report.of(studies[0]).html() == Report.of(studies[1]).html()
    assert PathView.of(studies[0]).paths.returns.index[-1] < table.index[400]
    (name, first), (same_name, second) = map(score_holdout, studies)
    assert name == same_name
    assert first.returns.index[0] in table.index[400:402]  # A model earns its first return a period later.
    assert first.sharpe[0] != second.sharpe[0]


def test_it_opens_once_and_stays_seen():
    app = follow("data", follow("paths", switch(drop(FILE), True)))
    assert UNTOUCHED in words(app)
    app = click(app, OPEN)
    best = (TABLE.iloc[:320].mean() / TABLE.iloc[:320].std()).idxmax()
    sharpe = cv.sharpe_ratio(TABLE[best].iloc[320:], periods_per_year=261)
    score = f"“{best}” has a Sharpe of {sharpe:.2f} on the 80 periods".replace("-", "−")
    assert score in words(app)
    assert SEEN not in words(app)
    app = follow("data", app, holdout=30)
    assert score in words(app)
    assert OPEN not in buttons(app)


def test_the_data_page_gives_away_no_date_that_could_be_held_out():
    changed = TABLE.copy()
    changed.iloc[200:] *= -1
    first, second = (drop({"mine.csv": csv(table)}) for table in (TABLE, changed))
    assert charts(first) == charts(second)
    assert charts(follow("data", follow("paths", first))) != charts(follow("data", follow("paths", second)))


def test_it_can_be_set_at_the_drop_box_on_the_start_page():
    app = visit("start")
    app = drop(FILE, checked(labelled(app.checkbox, "Hold out").check().run()), on_this_page=True)
    assert UNTOUCHED in words(follow("data", app))


@pytest.mark.parametrize("page", ["start", "paths", "overfitting", "trade_offs"])
def test_a_result_on_those_dates_counts_as_seen(page):
    app = switch(follow("data", follow(page, drop(FILE))), True)
    assert SEEN in words(app)
    assert SEEN in words(click(app, OPEN))


def test_a_longer_holdout_takes_in_seen_dates():
    app = follow("paths", switch(drop(FILE), True))
    assert SEEN in words(follow("data", app, holdout=30))


def test_switching_it_off_asks_first_and_then_counts_as_seen():
    app = switch(switch(drop(FILE), True), False)
    assert "count as seen" in words(app)
    app = click(app, "Keep them aside")
    assert UNTOUCHED in words(app)
    app = click(switch(app, False), "Bring them back")
    assert SEEN in words(switch(app, True))


def test_a_link_without_the_holdout_asks_before_it_shows_anything():
    app = drop(FILE)
    link = dict(app.query_params)
    app = visit("paths", switch(app, True), **link)
    assert not charts(app)
    assert click(app, "Keep them aside").query_params["holdout"] == "20"
    assert charts(app)


def test_forgetting_the_file_is_no_fresh_start():
    app = click(click(switch(drop(FILE), True), OPEN), "Forget this file")
    app = switch(drop(FILE, app), True)
    assert SEEN in words(app)
    assert "has a Sharpe of" not in words(app)


def test_each_sheet_has_its_own_holdout():
    app = drop({"book.xlsx": workbook(one=TABLE, two=returns_table(seed=1))})
    labelled(app.selectbox, "Your choice").select("one")
    app = click(switch(click(app, "Read it this way"), True), OPEN)
    app = checked(labelled(app.selectbox, "Sheet").select("two").run())
    assert UNTOUCHED in words(app)
    assert "has a Sharpe of" in words(checked(labelled(app.selectbox, "Sheet").select("one").run()))

"""Opening pages in Streamlit's AppTest, and small files to feed them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from streamlit.testing.v1 import AppTest

ROOT = Path(__file__).parents[2]
PAGES = ["start", "splits", "paths", "overfitting", "trade_offs", "leakage", "data"]
TABS = {
    "paths": ("view", ["Sharpe by path", "From splits to paths", "Drawdowns", "Statistics", "Leak checks", "More"]),
    "overfitting": (
        "reading",
        [
            *("Ranks", "Against luck", "Parameters", "Who wins", "In against out of sample", "Deflated Sharpe"),
            *("One split, step by step", "More"),
        ],
    ),
    "trade_offs": ("compare", ["Table of blocks", "Fits against paths", "PBO for each S", "Sharpe for each k"]),
}


def visit(page, app=None, **query):
    app = app or AppTest.from_file(str(ROOT / "app.py"), default_timeout=120).run()
    app.query_params.clear()
    app.query_params.update({key: str(value) for key, value in query.items()})
    return checked(app.switch_page(f"pages/{page}.py").run())


def checked(app):
    assert not app.exception, [*app.exception[0].stack_trace, app.exception[0].message]
    return app


def upload(name, content, app=None):
    app = visit("data", app)
    return checked(app.file_uploader[0].upload(name, content).run())


def click(app, label):
    return checked(next(button for button in app.button if button.label == label).click().run())


def panels(app):
    """What each live component on the page was sent."""
    return [json.loads(element.proto.bytes) for element in app.get("bidi_component")]


def metrics(app):
    return {number["label"]: number["value"] for panel in panels(app) for number in panel["frame"]["numbers"]}


def sliders(app):
    """The live sliders' values, by their keys in a link."""
    return {slider["key"]: slider["value"] for panel in panels(app) for slider in panel["sliders"]}


def charts(app):
    return [chart for panel in panels(app) for chart in panel["frame"]["charts"]]


def problems(app):
    """The advice on the page."""
    in_panels = [panel["frame"]["problem"] for panel in panels(app) if panel["frame"]["problem"]]
    return in_panels + [text.value for text in app.text if text.value.startswith("⚠")]


def words(app):
    native = [element.value for element in [*app.text, *app.markdown, *app.warning, *app.info, *app.caption]]
    sentences = [sentence for panel in panels(app) for sentence in panel["frame"]["sentences"]]
    return " ".join([*native, *(chart["sentence"] for chart in charts(app)), *sentences, *problems(app)])


def returns_table(n_rows=400, n_columns=6, seed=0):
    values = np.random.default_rng(seed).normal(0, 0.01, (n_rows, n_columns))
    dates = pd.bdate_range("2020-01-01", periods=n_rows, name="date")
    return pd.DataFrame(values, dates, [f"v{n}" for n in range(n_columns)])


def prices_table(n_rows=400, seed=0):
    return (100 * (1 + returns_table(n_rows, 1, seed)).cumprod()).set_axis(["close"], axis=1)


def csv(table):
    return table.to_csv().encode()

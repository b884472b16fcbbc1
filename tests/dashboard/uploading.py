"""Dropping files on a page in Streamlit's AppTest. Each AppTest counts as a browser of its own."""

import io

import pandas as pd

from tests.dashboard.driving import checked, visit


def follow(page, app, **query):
    """Go to a page with the settings in force, as the menu does."""
    return visit(page, app, **{**app.query_params, **query})


def drop(files, app=None, *, on_this_page=False):
    """Drop `files`, which are contents by name, on the Data page or on the page that is open."""
    if not on_this_page:
        app = visit("data") if app is None else follow("data", app)
    return checked(app.file_uploader[0].set_value([(*file, "text/csv") for file in files.items()]).run())


def labelled(widgets, label):
    """The first widget whose label starts so."""
    return next(widget for widget in widgets if widget.label.startswith(label))


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name)
    return content.getvalue()

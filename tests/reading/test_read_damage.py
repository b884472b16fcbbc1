"""Damaged tables are read, or refused in the reader's own words."""

import random
import traceback
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from cv_engine import Ambiguity, CombinatorialPurgedCV, common_window, select_best, split_table
from tests.reading.samples import BARS, PRICES, RETURNS, read
from tests.reading.test_read_backtests import PNL, TRADES, WITH_MARKET

pytestmark = pytest.mark.filterwarnings("error")

TEXTS = [
    RETURNS[:30].to_csv(),
    RETURNS[:30].set_axis([0, 1, 2], axis=1).to_csv(index=False),
    RETURNS["ash"][:12].to_csv(index=False),
    PRICES[:30].to_csv(sep=";", decimal=",", date_format="%d.%m.%y"),
    BARS[:30].to_csv(date_format="%Y%m%d", header=False),
    BARS[:30].assign(time=930, pre_close=BARS["open"]).to_csv(sep="\t"),
    pd.concat({"x": BARS[:20], "y": BARS[:20]}, axis=1).tz_localize("Europe/Paris").to_csv(),
    PRICES[:12].rename_axis(columns="ticker").stack().rename("close").to_csv(),
    select_best(RETURNS[:20], CombinatorialPurgedCV(3, 2, horizon=0, lookback=0)).to_frame().to_csv(index=False),
    split_table(CombinatorialPurgedCV(3, 2, horizon=1, lookback=0), RETURNS[:12]).to_csv(index=False),
    pd.DataFrame(WITH_MARKET["a notebook's frame"])[:30].round(4).to_csv(),
    *(
        TRADES[name][:20].to_csv(index=False)
        for name in ("a statement", "a row for each end", "fees beside the profit")
    ),
    TRADES["entry and exit"][:20].assign(Balance=1e4 + PNL[:20].cumsum()).to_csv(index=False),
    "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n" + "".join(f"202{n}{',1.5,-0.5' * 6}\n" for n in range(3)),
]
JUNK = [
    *('"', ",", ";", "\t", "\n", "\r", " ", "\0", "", "-", "%", "(", ".", "0", "-1", "1e999", "1e308", "1e-320", "nan"),
    *(
        "9" * 30,
        "Total",
        "date",
        "close",
        "split",
        "年",
        "²",
        "٣",
        "\ufeff",
        "2023-13-45",
        "0001-01-01",
        "25:61",
        "1:30",
    ),
]


def damage(text, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        lines, at = text.split("\n"), rng.randrange(len(text) + 1)
        row, other = rng.randrange(len(lines)), rng.randrange(len(lines))
        separator = max(",;\t", key=text.count)
        cells = [line.split(separator) for line in lines]
        column, junk = rng.randrange(len(cells[row])), rng.choice(JUNK)
        text = rng.choice(
            [
                text[:at],
                text[at:],
                text[:at] + junk + text[at + rng.randrange(4) :],
                text.replace(rng.choice(",.-01\n"), junk),
                "\n".join(lines[:row] + lines[other:]),
                "\n".join([*lines[:row], junk, *lines[row:]]),
                "\n".join(
                    separator.join([*line[:column], junk, *line[column + 1 :]] if row <= place <= other else line)
                    for place, line in enumerate(cells)
                ),
            ]
        )
    return text


def check(content):
    """Follow each question's first choice to a sound table or to a refusal."""
    options = {}
    while True:
        try:
            table = read(content, **options)
        except Ambiguity as error:
            choice = next(iter(error.choices.values()))
            # A later answer on units adds to the earlier ones. Nothing is asked twice.
            choice = options.get("units", {}) | choice if error.option == "units" else choice
            assert options.get(error.option) != choice, error
            options[error.option] = choice
            continue
        except ValueError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            assert "cv_engine" in frame.filename and frame.line.startswith("raise") and frame.name != "read_table"
            return
        returns = table.returns
        assert returns.index.is_monotonic_increasing and returns.index.is_unique and returns.columns.is_unique
        assert returns.notna().any().all() and not np.isinf(returns.to_numpy()).any() and table.periods_per_year > 0
        assert common_window(returns, table.kind).returns.notna().all(axis=None)
        return


@pytest.mark.parametrize("seed", range(len(TEXTS)))
def test_damaged_text(seed):
    rng = random.Random(seed)
    for _ in range(40):
        check(damage(TEXTS[seed], rng))


@pytest.mark.parametrize("save", [RETURNS.to_excel, RETURNS.to_parquet, RETURNS.to_csv])
def test_damaged_bytes(save):
    rng, file = random.Random(0), BytesIO()
    save(file)
    for _ in range(40):
        content = bytearray(file.getvalue())
        for _ in range(rng.choice([1, 10])):
            content[rng.randrange(len(content))] = rng.randrange(256)
        check(bytes(content))

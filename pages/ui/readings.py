"""The widgets that change how a file is read. They are made from the reader's `OPTIONS`, and each acts at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from cv_engine.reading import OPTIONS, ROLES, UNITS, Ambiguity, Reading, Table
from cv_engine.report.export import INVISIBLE_MARK, without_formulas
from pages.server.file_links import FileLink
from pages.ui import state, uploads

_AUTOMATIC = "Work it out"
_MOST_LISTED_NAMES = 2000
_ROWS_IN_VIEW = 9
_EDITABLE = {"Role": "roles", "Unit": "units"}
_PIXELS = {"Role": 110, "Unit": 250}
_SETTINGS_INSTEAD = ("subject", "periods_per_year")
"""These need no new reading, so the dashboard has them as settings."""


@dataclass(frozen=True)
class Editor:
    """The controls for one reading of one file.

    Attributes
    ----------
    link : the file, with the answers given so far.
    table : its last good reading, if it has had one.
    question : what the reader asks about `link`, if anything.
    """

    link: FileLink
    table: Table | None
    question: Ambiguity | None = None

    def ask(self) -> None:
        """The reader's question. Nothing is preselected: the right answer is what the file does not say."""
        if (question := self.question) is None:
            return
        option, key = OPTIONS[question.option], self._key("answer")

        def answer() -> None:
            given = st.session_state[key]
            self._change({question.option: given if option.takes == "number" else question.choices.get(given)})

        with st.form(self._key("question"), border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            if option.takes == "number":
                st.number_input(option.label, 0.01, value=None, step=1000.0, key=key, help=option.help, width=260)
            else:
                st.selectbox("Your choice", list(question.choices), index=None, key=key, width=420)
            st.form_submit_button("Read it this way", type="primary", on_click=answer)

    def columns(self) -> None:
        """The one table: each column of the file with its role and its unit."""
        if not (readings := self._readings()):
            return
        key = self._key("table")

        def take_edits() -> None:
            edits: dict[str, dict[str, str]] = {}
            for row, cells in st.session_state[key]["edited_rows"].items():
                for heading, label in cells.items():
                    name = _EDITABLE[heading]
                    values = {text: value for value, text in OPTIONS[name].choices.items()}
                    if label in values:
                        edits.setdefault(name, {})[readings[int(row)].name] = values[label]
            self._change(edits)

        choices = {
            heading: st.column_config.SelectboxColumn(
                options=list(OPTIONS[name].choices.values()), help=OPTIONS[name].help, width=_PIXELS[heading]
            )
            for heading, name in _EDITABLE.items()
        }
        st.data_editor(
            without_formulas(readings_table(readings), INVISIBLE_MARK),
            height="content" if len(readings) <= _ROWS_IN_VIEW else "auto",
            hide_index=True,
            column_config=choices,
            disabled=["Column", "Why"],
            placeholder="",
            key=key,
            on_change=take_edits,
        )
        st.caption("To correct a role or a unit, click it twice.")

    def options(self) -> None:
        """Every other option. Those that were answered, or that this file depends on, stand in the open."""
        asked = self.question.option if self.question else None
        names = [name for name in OPTIONS if name not in (*_EDITABLE.values(), *_SETTINGS_INSTEAD, asked)]
        in_the_open = [name for name in names if name in self.link.options or self._matters(name)]
        self._row_of(in_the_open)
        with st.expander("More ways to read the file"):
            self._row_of([name for name in names if name not in in_the_open])
            if self.link.options:
                st.button(
                    "Clear all my answers", key=self._key("clear"), on_click=_open, args=(FileLink(self.link.id),)
                )

    def _row_of(self, names: Sequence[str]) -> None:
        with st.container(horizontal=True):
            for name in names:
                self._widget(name)

    def _widget(self, name: str) -> None:
        option, key, value = OPTIONS[name], self._key(name), self.link.options.get(name)
        found = self._found(name)
        wiring: dict[str, Any] = {
            "key": key,
            "help": option.help,
            "placeholder": _AUTOMATIC if found is None else f"{found}, from the file",
            "on_change": lambda: self._change({name: st.session_state[key]}),
            "width": 250,
        }
        if option.takes == "number":
            st.number_input(option.label, 0.01, value=None if value is None else float(value), step=1000.0, **wiring)
        elif option.takes == "names":
            if names := self._names_for(name, value or []):
                st.multiselect(option.label, names, value, **wiring)
        elif labels := option.choices or {each: each for each in self._names_for(name, [value] if value else [])}:
            labels = {None: wiring["placeholder"], **labels}
            place = list(labels).index(value) if value in labels else 0
            st.selectbox(option.label, list(labels), place, labels.__getitem__, **wiring)

    def _matters(self, name: str) -> bool:
        if self.table is None:
            return False
        return {"capital": self.table.capital is not None, "sheet": len(self.table.sheets) > 1}.get(name, False)

    def _found(self, name: str) -> str | None:
        """What the reader worked out for an option that the user left open."""
        table = self.table
        if table is None or name in self.link.options:
            return None
        capital = None if table.capital is None else f"{table.capital:,.2f}"
        benchmark = None if table.benchmark is None else str(table.benchmark.name)
        return {"capital": capital, "benchmark": benchmark, "sheet": table.sheet}.get(name)

    def _names_for(self, option: str, given: Sequence[str]) -> list[str]:
        """The names that an option can take, with those that it has now."""
        table = self.table
        names = [reading.name for reading in self._readings() if reading.unit is not None]
        if option == "sheet":
            names = list(table.sheets) if table else []
        elif option == "benchmark" and table is not None:
            names = [*map(str, table.returns.columns[:_MOST_LISTED_NAMES]), *names]  # A file or a ticker can be one.
        return list(dict.fromkeys([*names[:_MOST_LISTED_NAMES], *given]))

    def _readings(self) -> list[Reading]:
        """The reader's latest proposal. A correction that it refused shows too, so that it can be taken back."""
        proposed = (self.question and self.question.readings) or (self.table and self.table.readings) or ()
        roles, units = (self.link.options.get(name, {}) for name in _EDITABLE.values())
        used_first = sorted(proposed, key=lambda reading: (reading.role == "ignored", reading.unit is None))
        by_name = {reading.name: reading for reading in used_first}
        for name in [*roles, *units]:
            was = by_name.get(name, Reading(name, "strategy", None, "your choice"))
            by_name[name] = Reading(name, roles.get(name, was.role), units.get(name, was.unit), was.reason)
        return list(by_name.values())

    def _change(self, answers: Mapping[str, Any]) -> None:
        # Another sheet is another table, to which no earlier answer applies.
        options = {} if "sheet" in answers else dict(self.link.options)
        for name, value in answers.items():
            options[name] = options.get(name, {}) | value if OPTIONS[name].takes == "mapping" and value else value
        _open(FileLink(self.link.id, {name: value for name, value in options.items() if value not in (None, [], {})}))

    def _key(self, part: str) -> str:
        """Each reading has widgets of its own, so they always show the answers in force."""
        return f"{part} {self.link}"


def readings_table(readings: Sequence[Reading]) -> pd.DataFrame:
    """How each column was read, in words. Dates and text have no role to show, and an ignored column no unit."""
    rows = [
        (
            each.name,
            None if each.role == "ignored" and each.unit is None else ROLES.get(each.role),
            None if each.role == "ignored" else UNITS.get(each.unit or ""),
            each.reason,
        )
        for each in readings
    ]
    return pd.DataFrame(rows, columns=["Column", *_EDITABLE, "Why"])


def _open(link: FileLink) -> None:
    state.choose()
    with st.spinner("Reading your file…"):
        uploads.open_file(link)

"""`cv-engine report`: the dashboard's analysis without a browser."""

import argparse
import os
import shlex
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv_engine as cv
from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote
from cv_engine.reading.meaning.shapes import KINDS
from cv_engine.report.build import Report
from cv_engine.study.datasets import Upload
from cv_engine.study.settings import CONTROLS, Control, Settings
from cv_engine.study.study import Study

_READING: dict[str, dict[str, Any]] = {
    "kind": {"choices": list(KINDS.values()), "help": "what the values are"},
    "columns": {"action": "extend", "nargs": "+", "metavar": "NAME", "help": "the columns to use"},
    "percent": {"action": argparse.BooleanOptionalAction, "help": "whether returns are in percent"},
    "date_order": {"choices": ["dmy", "mdy"], "help": "day first or month first"},
    "decimal": {"choices": [".", ","], "metavar": "MARK", "help": "the decimal mark, . or ,"},
    "duplicates": {"choices": ["first", "last"], "help": "which row to keep of a repeated date"},
    "sheet": {"metavar": "NAME", "help": "a workbook's sheet"},
}
_QUIET_SECONDS = 1


def main(arguments: Sequence[str]) -> None:
    given = _parser().parse_args(arguments)
    output = given.output or (None if given.json else Path("report.html"))
    if output is not None and output.exists() and given.file.exists() and output.samefile(given.file):
        raise InputError("The report would overwrite the data. Give -o another name.")
    started = time.monotonic()

    def progress(step: str) -> None:
        if time.monotonic() - started > _QUIET_SECONDS:
            print(f"… {step}", file=sys.stderr)

    chosen = {name: value for name in CONTROLS if (value := getattr(given, f"set_{name}", None)) is not None}
    study = _study(
        given.file, {name: value for name in _READING if (value := getattr(given, name)) is not None}, chosen
    )
    report = Report.of(study, progress)
    problems = [section.problem for section in report.sections.values() if section.problem]
    # On default settings a short file still gets the sections that it can fill, and a reason in the others.
    if problems and (chosen or all(report.sections[key].problem for key in ("paths", "overfitting"))):
        raise InputError(problems[0])
    for problem in problems:
        print(f"Left out: {problem}", file=sys.stderr)
    if output is not None:
        _replace(output, report.html())
        print(f"Wrote {output}", file=sys.stderr)
    if given.json:
        sys.stdout.buffer.write(report.json().encode() + b"\n")


def _study(file: Path, options: dict[str, Any], chosen: dict[str, Any]) -> Study:
    """The dashboard quietly moves a setting into range; a script is told instead."""
    try:
        data = Upload.from_path(file, options).read()
    except cv.Ambiguity as question:
        answers = (f"\n  {label}: {_flag(question.option, value)}" for label, value in question.choices.items())
        raise InputError(f"{question}{''.join(answers)}") from question
    study = Study.of(chosen, data)
    if chosen.get("k", 0) >= study.settings.N:
        raise InputError(f"--test-groups must be below the {study.settings.N} groups, or nothing is left to train on.")
    if "series" in chosen and chosen["series"] not in data.returns.columns:
        raise InputError(
            f"The file has no series {quote(chosen['series'])}. It starts with {quote(data.returns.columns[0])}."
        )
    if "series" in chosen and not study.has_positions:
        raise InputError("--series picks the series to build a strategy on. Add --strategy, or use --columns.")
    if chosen.get("cost") and not study.has_positions:
        raise InputError("These returns have no positions, so --cost-bps cannot apply. Take the costs off them first.")
    if data.paths is not None and (fixed := chosen.keys() & {"N", "k", "h", "w", "embargo", "strategy", "holdout"}):
        raise InputError(f"These results were made elsewhere, so --{CONTROLS[min(fixed)].flag} cannot apply.")
    return study


def _flag(option: str, value: Any) -> str:
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{option}"
    values = [value] if isinstance(value, str) else list(value)
    return f"--{option.replace('_', '-')} {shlex.join(values[:20])}" + " …" * (len(values) > 20)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("cv-engine report", description="Analyse FILE and write one HTML file.")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "-o", "--output", type=Path, help="where to write (default: report.html, or nowhere with --json)"
    )
    parser.add_argument("--json", action="store_true", help="print the numbers as JSON")
    settings, reading = parser.add_argument_group("settings"), parser.add_argument_group("reading the file")
    for name, control in CONTROLS.items():
        if control.flag:
            default = "from the data" if name in ("series", "strategy", "year", "trials") else getattr(Settings, name)
            settings.add_argument(
                f"--{control.flag}",
                dest=f"set_{name}",
                type=partial(_exactly, control),
                metavar="|".join(control.choices or ["NAME" if control.low is None else "X"]),
                help=f"{control.label} (default: {default})".replace("%", "%%"),
            )
    for name, options in _READING.items():
        reading.add_argument(f"--{name.replace('_', '-')}", **options)
    return parser


def _exactly(control: Control, text: str) -> Any:
    value = control.parse(text)
    if control.low is not None and (value is None or value != float(text)):
        kind = {1: "a whole number", 2: "an even number"}[control.step] if isinstance(control.step, int) else "a number"
        raise argparse.ArgumentTypeError(f"must be {kind} from {control.low:,g} to {control.high:,.0f}, not {text!r}")
    if value is None:
        raise argparse.ArgumentTypeError(f"must be one of {', '.join(control.choices or ['the names'])}, not {text!r}")
    return value


def _replace(output: Path, text: str) -> None:
    """Written aside first, so that a failure leaves an earlier report whole."""
    if output.exists() and not output.is_file():
        raise InputError(f"{quote(output)} is not a plain file. Give -o a file name.")
    target = output.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {quote(output)}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)

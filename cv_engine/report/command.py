"""`cv-engine report`: the dashboard's analysis without a browser."""

import argparse
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cv_engine import flags
from cv_engine._core.errors import InputError
from cv_engine.reading import Ambiguity
from cv_engine.report.build import Report
from cv_engine.study.cache import Cache
from cv_engine.study.settings import CONTROLS
from cv_engine.study.strictness import check_that_all_apply
from cv_engine.study.study import Study

_FLAGGED = [name for name, control in CONTROLS.items() if control.flag]
_QUIET_SECONDS = 1


def main(arguments: Sequence[str]) -> None:
    parser = _parser()
    given = parser.parse_intermixed_args(arguments)
    if (upload := flags.upload_from(given)) is None:
        parser.error("name the FILE to report on")
    chosen = flags.settings_from(given)
    try:
        study = Study.of(chosen, upload.read(Cache()))
    except Ambiguity as question:
        raise InputError(flags.question_text(question)) from question
    check_that_all_apply(study, lambda name: f"--{CONTROLS[name].flag or name}")

    report = Report.of(study, partial(_show_progress, time.monotonic()))
    report.check()
    for problem in report.problems:
        print(f"Left out: {problem}", file=sys.stderr)
    if output := given.output or (None if given.json else Path("report.html")):
        report.write(output)
        print(f"Wrote {output}", file=sys.stderr)
    if given.json:
        sys.stdout.buffer.write(report.as_json().encode() + b"\n")


def _show_progress(started: float, step: str) -> None:
    if time.monotonic() - started > _QUIET_SECONDS:
        print(f"… {step}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cv-engine report",
        usage="%(prog)s FILE [FILE ...] [-o report.html] [--json] [options]",
        description="Analyse FILE and write one HTML file.",
        parents=[flags.settings_parser(_FLAGGED), flags.file_parser(leave_out=_FLAGGED)],
    )
    parser.add_argument(
        "-o", "--output", type=Path, help="where to write (default: report.html, or nowhere with --json)"
    )
    parser.add_argument("--json", action="store_true", help="print the numbers as JSON")
    return parser

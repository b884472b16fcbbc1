"""`cv-engine report`: the dashboard's analysis without a browser."""

import argparse
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cv_engine import flags
from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote
from cv_engine.reading import Ambiguity
from cv_engine.report.build import Report
from cv_engine.study.cache import Cache
from cv_engine.study.settings import CONTROLS, EXAMPLES
from cv_engine.study.study import Study

_FLAGGED = [name for name, control in CONTROLS.items() if control.flag]
_FIXED_BY_SAVED_PATHS = (
    "n_groups",
    "n_test_groups",
    "horizon",
    "lookback",
    "embargo_rule",
    "strategy",
    "holdout_percent",
)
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
    _check_that_all_apply(study)

    report = Report.of(study, partial(_show_progress, time.monotonic()))
    problems = [section.problem for section in report.sections.values() if section.problem]
    # On default settings a short file still gets the sections that it can fill, and a reason in the others.
    if problems and (chosen or all(report.sections[key].problem for key in ("paths", "overfitting"))):
        raise InputError(problems[0])
    for problem in dict.fromkeys(problems):
        print(f"Left out: {problem}", file=sys.stderr)
    if output := given.output or (None if given.json else Path("report.html")):
        report.write(output)
        print(f"Wrote {output}", file=sys.stderr)
    if given.json:
        sys.stdout.buffer.write(report.as_json().encode() + b"\n")


def _show_progress(started: float, step: str) -> None:
    if time.monotonic() - started > _QUIET_SECONDS:
        print(f"… {step}", file=sys.stderr)


def _check_that_all_apply(study: Study) -> None:
    """The dashboard hides a setting that cannot apply, or moves it into range. A script is told instead."""
    chosen, names = study.chosen, study.data.returns.columns
    if chosen.get("n_test_groups", 0) >= (n_groups := study.settings.n_groups):
        raise InputError(f"--test-groups must be below the {n_groups} groups, or nothing is left to train on.")
    if study.data.table.paths is not None:
        for name in _FIXED_BY_SAVED_PATHS:
            if name in chosen:
                raise InputError(f"The file holds finished paths, so --{CONTROLS[name].flag} cannot apply.")
    if chosen.get("strategy") in EXAMPLES and study.market is None:
        raise InputError("The file holds no market to try an example strategy on, so --strategy cannot apply.")
    if "series" in chosen and study.market is None:
        raise InputError("--series picks the market for an example strategy. Add --subject market, or use --columns.")
    if "series" in chosen and chosen["series"] not in names:
        raise InputError(f"The file has no series {quote(chosen['series'])}. It starts with {quote(names[0])}.")
    if chosen.get("cost_bps") and not (study.paths_have_costs or study.variants_have_costs):
        raise InputError("These returns have no positions, so --cost-bps cannot apply. Take the costs off them first.")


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

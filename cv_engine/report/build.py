"""A study's report, made of the pages' own panels. The verdict comes first, and the settings last."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote
from cv_engine._core.writing import write_whole
from cv_engine.report import sentences, summaries
from cv_engine.report.export import DRAWING_SCRIPT, to_json
from cv_engine.report.panels import one_curve, overfitting, paths, splits, trade_offs, verdict
from cv_engine.report.panels.panel import Panel, PanelMaker, make
from cv_engine.study.settings import CONTROLS
from cv_engine.study.study import Study

_SIGNATURE, _SIGNATURE_WITHIN = b"<title>Backtest report: ", 1000
"""What tells an earlier report, of any version, from some other file; and how many bytes in it stands at most."""
_MOST_TABLE_ROWS = 200
_WHOLE_FROM = 100
"""A setting this large, such as 261.04 periods a year, is shown without decimals."""
_NEVER_A_CAUSE = {"n_trials", "subject", "seed", "risk_free_percent", "periods_per_year", "threshold"}
"""Settings that cannot be why a section is missing."""


@dataclass(frozen=True)
class Section:
    """One part of the report.

    Attributes
    ----------
    title : its question.
    whose : whose strategy it describes.
    makers : what makes its panels. A section without any is left out of the HTML.
    numbers : what the JSON holds for it.
    problem : why it could not be computed.
    """

    title: str
    whose: str
    makers: Sequence[PanelMaker]
    numbers: summaries.Summary
    problem: str | None = None


@dataclass(frozen=True)
class Report:
    """Build one with `Report.of`. `holdout` says where the holdout stands, if there is one."""

    study: Study
    sections: dict[str, Section]
    holdout: str | None = None

    @classmethod
    def of(cls, study: Study, progress: Callable[[str], object] = str, *, holdout: str | None = None) -> "Report":
        """Compute every section. `progress` is told each one's title as it starts."""
        study = study.changed(scheme="cpcv", n_periods=None, page_of_splits=1, path=None)
        sections = {}
        for key, title, whose, makers, compute in _outline(study):
            progress(title)
            try:
                sections[key] = Section(title, whose, makers, compute(study) if compute else {})
            except InputError as error:
                sections[key] = Section(title, whose, (), {}, str(error))
        return cls(study, sections, holdout)

    @property
    def problems(self) -> list[str]:
        """Why some sections are missing."""
        return list(dict.fromkeys(section.problem for section in self.sections.values() if section.problem))

    def check(self) -> None:
        """Raise the first problem, unless the settings are the defaults and there is still something to report."""
        is_empty = all(self.sections[key].problem for key in ("paths", "overfitting"))
        changed = self.study.chosen.keys() - _NEVER_A_CAUSE
        if self.problems and (changed or is_empty):
            raise InputError(self.problems[0])

    def as_json(self) -> str:
        """The numbers. What is undefined or infinite is null."""
        found = {
            key: {"problem": part.problem} if part.problem else part.numbers for key, part in self.sections.items()
        }
        if self.holdout:
            found["data"] = found["data"] | {"holdout": self.holdout}
        return to_json(found, indent=True).decode()

    def html(self) -> str:
        """One page that opens offline."""
        import jinja2  # Only a report needs these, so that the library and the dashboard start without them.
        from plotly.offline import get_plotlyjs

        source = Path(__file__).with_name("template.html").read_text(encoding="utf-8")
        template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
        shown = {key: section for key, section in self.sections.items() if section.makers or section.problem}
        return template.render(
            report=self,
            sections=shown,
            panels={key: [make(maker, self.study) for maker in section.makers] for key, section in shown.items()},
            scripts=[get_plotlyjs(), DRAWING_SCRIPT],
            to_json=lambda drawing: to_json(drawing).decode(),
            cell_text=_cell_text,
            most_rows=_MOST_TABLE_ROWS,
        )

    def write(self, path: str | PathLike[str]) -> None:
        """Save the HTML, whole or not at all. The only file that it replaces is an earlier report."""
        if _holds_something_else(Path(path)):
            raise InputError(f"{quote(path)} exists and is not an earlier report, so it is kept. Choose another name.")
        write_whole(path, self.html().encode())


_Entry = tuple[str, str, str, list[PanelMaker], Callable[[Study], summaries.Summary] | None]


def _outline(study: Study) -> Iterator[_Entry]:
    """Each section's key, title, subject, panels and numbers. One that cannot apply has no panels."""
    table, judged = study.data.table, study.has_returns
    of_paths, of_variants = sentences.whose(study), sentences.whose_variants(study)

    makers: list[PanelMaker] = [verdict.answers] * judged
    yield "verdict", "The verdict", sentences.whose_verdict(study), makers, summaries.verdict if judged else None

    makers = []
    if study.is_one_curve:
        makers = [one_curve.growth, one_curve.by_group, one_curve.resampled, paths.statistics]
    elif judged:
        makers = [paths.equity, paths.sharpes, paths.drawdowns, paths.statistics]
    if judged and (study.paths_have_costs or study.settings.capacity_haircut or study.settings.regime_haircut):
        makers.append(paths.haircuts)
    title = "How did the strategy do?" if study.is_one_curve else "How does the strategy do across backtest paths?"
    yield "paths", title, of_paths, makers, summaries.paths if judged else None

    makers = [verdict.deflation] * judged
    if study.has_variants:
        makers = [overfitting.pbo, overfitting.ranks, _blind_spots, overfitting.parameters, verdict.deflation]
    title = "Was picking the best backtest just luck?"
    yield "overfitting", title, of_variants, makers, summaries.overfitting if judged else None

    are_known = table.paths is None or table.splits is not None
    makers = [splits.timeline] * (study.can_be_split_again or table.splits is not None)
    yield "splits", "Which rows does each split train on?", "", makers, summaries.splits if are_known else None

    makers = [trade_offs.blocks, trade_offs.pbo_by_blocks] if study.has_variants else []
    makers += [trade_offs.groups] * study.can_be_split_again
    yield "trade_offs", "How many blocks, and how long?", "", makers, summaries.trade_offs if judged else None

    yield "data", "The data and the settings", "", [_data_and_settings], summaries.data


def _cell_text(value: float) -> str:
    return f"{value:z,.10g}".replace("-", "−")


def _blind_spots(study: Study) -> Panel:
    return Panel(sentences=["What PBO cannot see:", *(f"• {line}" for line in overfitting.BLIND_SPOTS)])


def _data_and_settings(study: Study) -> Panel:
    rows = []
    for name, value in summaries.settings_that_apply(study).items():
        control = CONTROLS[name]
        text = str(value)
        if isinstance(value, float):
            text = _cell_text(round(value) if value > _WHOLE_FROM else round(value, 4))
        rows.append((control.label, (control.choices or {}).get(text, text)))
    words = [sentences.data(study), " ".join(study.data.table.notes)]
    return Panel(sentences=words, tables=[pd.DataFrame(rows, columns=["Setting", "Value"])])


def _holds_something_else(path: Path) -> bool:
    try:
        if not path.is_file():
            return False  # Writing says what is wrong with it, if anything is.
        with path.open("rb") as file:
            start = file.read(_SIGNATURE_WITHIN)
    except OSError:
        return True
    return bool(start) and _SIGNATURE not in start

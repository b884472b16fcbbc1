"""A study's report, from the pages' own analysis, figures and sentences."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import orjson
import pandas as pd

from cv_engine.plot import overfitting_figures as ranking_figures
from cv_engine.plot import path_figures, split_figures, trade_off_figures
from cv_engine.plot.style import CONFIG, Figure
from cv_engine.report import sentences, tables
from cv_engine.study import ranking as overfitting
from cv_engine.study.path_views import PathView
from cv_engine.study.settings import CONTROLS
from cv_engine.study.split_views import SplitView, group_choices
from cv_engine.study.study import Study
from cv_engine.trade_offs import recommend_groups


@dataclass
class Section:
    """`parts` are text, figures and tables. `problem` is why the section stops short."""

    title: str
    parts: list[str | Figure | pd.DataFrame] = field(default_factory=list)
    numbers: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


@dataclass(frozen=True)
class Report:
    name: str
    sections: dict[str, Section]

    @classmethod
    def of(cls, study: Study, progress: Callable[[str], object] = str, *, holdout: str | None = None) -> "Report":
        """`progress` is told each section's title as it starts. `holdout` is its score, if it has been opened."""
        sections = {}
        for key, (title, fill) in _SECTIONS.items():
            progress(title)
            sections[key] = section = Section(title)
            try:
                fill(section, study)
            except ValueError as error:
                section.problem = str(error)
        if holdout:
            sections["data"].parts.insert(1, f"The holdout has been seen. {holdout}")
        return cls(study.data.name, sections)

    def json(self) -> str:
        """What is undefined or infinite is null."""
        found = {key: s.numbers | ({"problem": s.problem} if s.problem else {}) for key, s in self.sections.items()}
        return orjson.dumps(found, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode()

    def html(self) -> str:
        import jinja2  # Only a report needs these, so the dashboard starts without them.
        from plotly.io import to_json
        from plotly.offline import get_plotlyjs

        source = Path(__file__).with_name("template.html").read_text(encoding="utf-8")
        template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
        return template.render(report=self, plotly=get_plotlyjs(), config=CONFIG, to_json=to_json)


def _data(section: Section, study: Study) -> None:
    data, s = study.data, study.settings
    flagged = {name: value for name, value in asdict(s).items() if CONTROLS[name].flag and value is not None}
    for name, rule in ("E", "periods"), ("share", "share"):
        if s.embargo != rule:
            del flagged[name]
    flagged |= {"cost": study.cost_bps, "year": data.periods_per_year}
    if not study.has_positions:
        del flagged["series"]
    if data.paths is not None:
        flagged = {
            name: value for name, value in flagged.items() if name not in ("N", "k", "h", "w", "embargo", "strategy")
        }
    rows = [(CONTROLS[name].label, _shown(name, value)) for name, value in flagged.items()]
    section.numbers = {"name": data.name, "kind": data.kind, "series": data.returns.shape[1], "settings": flagged}
    section.numbers |= {"periods": len(study.periods), "notes": sentences.reading(data)}
    section.parts += [sentences.data(study), " ".join(sentences.reading(data))]
    section.parts.append(pd.DataFrame(rows, columns=["Setting", "Value"]))


def _shown(name: str, value: Any) -> str:
    choices = CONTROLS[name].choices
    return choices[value] if choices else f"{value:g}" if isinstance(value, float) else str(value)


def _splits(section: Section, study: Study) -> None:
    if study.data.paths is not None:
        section.parts.append("The splits were made elsewhere, and the table does not say what each trained on.")
        return
    view = SplitView.of(replace(study.settings, scheme="cpcv", sheet=1), study.periods)
    section.numbers = {"splits": view.n_splits, "paths": view.plan.cv.n_paths, **asdict(view.counts)}
    section.parts += [split_figures.timeline(view.lanes(), view.periods), sentences.splits(view)]


def _paths(section: Section, study: Study) -> None:
    s, view = study.settings, PathView.of(study)
    paths, summary = view.paths, view.paths.summary(s.threshold)
    after = paths.after_haircuts(capacity=s.capacity / 100, regime=s.regime / 100)
    section.numbers = summary | {"sharpe": paths.sharpe.tolist(), "break_even_cost_bps": paths.break_even_cost_bps}
    section.numbers["sharpe_after_haircuts"] = after.tolist()
    section.numbers["walk_forward_sharpe"] = None if view.forward is None else view.forward.sharpe[0]
    section.parts += [path_figures.equity(view), f"{study.subject}. {sentences.paths(view)}"]
    section.parts += [path_figures.sharpes(view, s.threshold), sentences.sharpes(view, s.threshold)]
    section.parts += [
        tables.path_summary(summary, s.threshold),
        sentences.drawdowns(paths),
        sentences.live(paths, after),
    ]


def _overfitting(section: Section, study: Study) -> None:
    best = overfitting.deflation(study)
    ranking = overfitting.ranking(study) if overfitting.can_rank(study) else None
    section.numbers = overfitting.numbers(best, ranking) | {"caveats": overfitting.caveats(study)}
    if ranking is None:
        differences = overfitting.degradation(study)
        section.parts += [ranking_figures.degradation(differences), sentences.one_strategy(study, differences.std())]
    else:
        result, dominance = ranking.result, overfitting.dominance(study)
        section.numbers |= {
            "first_order_dominance": dominance.first_order,
            "second_order_dominance": dominance.second_order,
        }
        section.parts += [ranking_figures.logit_cdf(result), sentences.pbo(ranking), *overfitting.caveats(study)]
        section.parts += [
            f"{sentences.variants(study)} {sentences.pbo_small_print(result)} {sentences.winners(result)}"
        ]
        section.parts += [" ".join(sentences.PBO_BLIND_SPOTS)]
        section.parts += [ranking_figures.dominance(dominance), sentences.dominance(dominance)]
    section.parts += [ranking_figures.deflation(best), sentences.deflation(best)]


def _trade_offs(section: Section, study: Study) -> None:
    s, year = study.settings, study.data.periods_per_year
    blocks, recommended = study.block_advice
    section.numbers = {"recommended_blocks": recommended}
    section.parts += [
        trade_off_figures.block_lengths(blocks, year, s.S, recommended),
        sentences.blocks(blocks, recommended),
    ]
    if overfitting.can_rank(study):
        sweep = overfitting.sweep(study)
        section.numbers["sweep"] = sweep.reset_index().to_dict("records")
        section.parts += [trade_off_figures.pbo_by_blocks(sweep), sentences.sweep(sweep)]
    if study.data.paths is None:
        groups = group_choices(len(study.periods), s.h, s.w, s.gap)
        advised = recommend_groups(groups, len(study.periods), year)
        section.numbers["recommended_groups"] = advised
        section.parts.append(trade_off_figures.group_map(groups, "training_share", s.N, s.k, advised))
        section.parts.append(f"{sentences.groups(groups, s.N, s.k)} {sentences.groups_advice(groups, advised)}")


_SECTIONS = {
    "data": ("The data and the settings", _data),
    "splits": ("Which rows does each split train on?", _splits),
    "paths": ("How does the strategy do across backtest paths?", _paths),
    "overfitting": ("Was picking the best backtest just luck?", _overfitting),
    "trade_offs": ("How many blocks, and how long?", _trade_offs),
}

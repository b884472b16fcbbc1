"""Words that several pages share: whose strategy is shown, against what, and on which data."""

import pandas as pd

from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, number_text, quote, time_text
from cv_engine.sharpe import SharpeEstimate
from cv_engine.study.settings import CONTROLS, EXAMPLES
from cv_engine.study.study import Study


def whose(study: Study) -> str:
    """Whose strategy the paths describe, on which data, and against what."""
    paths = study.data.table.paths
    if not study.has_returns:
        return f"Your own splits, from {study.data.name}."
    if study.market is not None:
        return _example(study, EXAMPLES[study.settings.strategy])
    if paths is not None:
        described = f": {paths.description}" if paths.description else ""
        return _own(study, f"Your saved paths{described}")
    if study.is_one_curve:
        return whose_variants(study)
    return _own(study, f"Picking the best of {_count_variants(study)} in each split")


def whose_variants(study: Study) -> str:
    """The same for the variants that are ranked and judged."""
    if study.market is not None:
        return _example(study, "Moving-average rules")
    if not study.has_returns:
        return whose(study)
    if study.variants.are_paths:
        is_one = study.data.returns.shape[1] == 1
        return _own(study, "Your saved path" if is_one else "The median of your saved paths")
    names = study.data.window().returns.columns
    return _own(study, f"Your strategy {quote(names[0])}" if len(names) == 1 else _count_variants(study).capitalize())


def whose_verdict(study: Study) -> str:
    """The same, and which of several variants is judged."""
    if not study.has_variants:
        return whose_variants(study)
    try:
        best = study.variants.deflation(study.settings.n_trials).best
    except InputError:  # The verdict's own panel says why.
        return whose_variants(study)
    return f"{whose_variants(study)} The best of them is {quote(best)}."


def of_length(study: Study, n_periods: int) -> str:
    """For a page that uses only the dates."""
    return f"For a history of {counted(n_periods, 'period')}. {_source(study)}"


def data(study: Study) -> str:
    """The dates in use, and each choice that was made for the user."""
    periods, found, settings = study.periods, study.data, study.settings
    notes = found.window().notes if study.market is None else ()
    span = ""
    if isinstance(periods, pd.DatetimeIndex) and len(periods) and not notes:
        span = f" from {time_text(periods[0])} to {time_text(periods[-1])}"
    year = study.rates.periods_per_year
    name = "Simulated" if found.is_simulated else found.name
    parts = [
        f"{name}: {counted(len(periods), 'period')}{span}, at {year:,.{0 if year >= 1 else 2}f} a year.",
        *notes,
    ]
    if len(found.held):
        parts.append(f"The last {counted(len(found.held), 'period')} are held out.")
    if settings.risk_free_percent:
        parts.append(f"Every Sharpe is over a risk-free rate of {settings.risk_free_percent:g} % a year.")
    if lowered := [name for name in study.lowered if name == "n_blocks" or not study.is_one_curve]:
        values = ", ".join(f"{CONTROLS[name].key} = {getattr(settings, name)}" for name in lowered)
        parts.append(f"The history is short, so these start below their defaults: {values}.")
    return " ".join([*parts, found.about]).strip()


def so_many_of(count: int, total: int, noun: str) -> str:
    """Such as "2 of the 5 paths", with words for none and all."""
    if total == 1:
        return f"the one {noun}" if count else f"no {noun}"
    return f"all {counted(total, noun)}" if count == total else f"{count or 'none'} of the {counted(total, noun)}"


def interval(low: float, high: float, digits: int = 2) -> str:
    return f"{number_text(low, digits)} to {number_text(high, digits)}"


def smoothing(estimate: SharpeEstimate) -> str:
    """A warning if smoothing flatters this Sharpe, and else nothing."""
    if not estimate.is_smoothed or estimate.sharpe <= 0:
        return ""
    return (
        "These returns are smoothed: each carries over into the next, as with stale prices or overlapping periods. "
        f"That flatters the Sharpe, which would otherwise be about {number_text(estimate.unsmoothed_sharpe)}."
    )


def _example(study: Study, strategy: str) -> str:
    owner = "Our example, not your strategy" if study.settings.source == "file" else "An example"
    return f"{owner}: {strategy.lower()} on {quote(study.market)}, against holding it. {_source(study)}"


def _own(study: Study, strategy: str) -> str:
    benchmark = study.data.table.benchmark
    return f"{strategy}, against {'cash' if benchmark is None else quote(benchmark.name)}. {_source(study)}"


def _source(study: Study) -> str:
    return study.data.about if study.data.is_simulated else f"Data: {study.data.name}."


def _count_variants(study: Study) -> str:
    count = study.data.window().returns.shape[1]
    return (
        f"{count:,} simulated strategies"
        if study.data.is_simulated
        else f"{'your' if study.settings.source == 'file' else 'the'} {count:,} variants"
    )

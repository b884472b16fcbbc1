"""How a strategy does across its backtest paths."""

import math

import numpy as np
import pandas as pd

from cv_engine import plot
from cv_engine._core.checks import Floats
from cv_engine._core.errors import InputError
from cv_engine._core.wording import number_text, percent_text, quote
from cv_engine.backtesting import Paths
from cv_engine.backtesting.paths import RULES_OF_THUMB
from cv_engine.diagnostics import compare_gaps, ljung_box
from cv_engine.overfitting import deflate_best
from cv_engine.report import sentences
from cv_engine.report.panels.panel import Chart, Number, Panel
from cv_engine.study.path_views import PathView, affordable_cpcv, run_paths, walk_forward
from cv_engine.study.study import Study

_SIGNIFICANT = 0.05
_MOST_LISTED_PATHS = 500
_SUMMARY_LABELS = {
    "mean": "Mean of the paths",
    "pooled": "All paths end to end",
    "std": "Standard deviation",
    "best": "Best",
    "upper_quartile": "Upper quartile",
    "median": "Median",
    "lower_quartile": "Lower quartile",
    "worst": "Worst",
    "skew": "Skew",
}


def equity(study: Study) -> Panel:
    """The growth along each path, with the benchmark and walk-forward drawn over them."""
    paths = PathView.of(study).paths
    summary, benchmark = paths.summary(), study.variants.benchmark(paths.returns.index)
    numbers = [
        Number("Mean Sharpe", number_text(summary["mean"]), "The mean of the paths' annualised Sharpes, after costs."),
        Number(
            "95 % interval",
            sentences.interval(summary["interval_low"], summary["interval_high"]),
            "How far that mean could be off, on a history of this length.",
        ),
        Number("Worst path", number_text(summary["worst"]), "The lowest annualised Sharpe of any path."),
        Number("Paths", f"{paths.n_paths:,}", "Each is one whole out-of-sample history."),
    ]
    sentence, more_numbers = outcome(paths, benchmark)
    drawing = plot.paths.drawing(
        paths, benchmark=benchmark, walk_forward=walk_forward(study), path=lit_path(study, paths)
    )
    return Panel([Chart("Equity curves", drawing, sentence)], [*numbers, *more_numbers], _remarks(study, paths))


def outcome(paths: Paths, benchmark: "pd.Series[float] | None") -> tuple[str, list[Number]]:
    """What the paths show, in a sentence; and their β, if there is a benchmark."""
    summary = paths.summary()
    numbers: list[Number] = []
    if math.isnan(summary["mean"]):
        return "The strategy never holds a position, so it has no Sharpe.", numbers
    is_one = paths.n_paths == 1
    rival, measured = "cash", "The Sharpe" if is_one else "The mean Sharpe"
    sharpe, low, high = summary["mean"], summary["interval_low"], summary["interval_high"]
    if benchmark is not None:
        median = paths.returns.iloc[:, paths.median_path]
        rates = {"periods_per_year": paths.periods_per_year, "risk_free": paths.risk_free}
        beyond = deflate_best(median, benchmark=benchmark, **rates)
        rival = quote(beyond.benchmark)
        measured = "Its Sharpe beyond that" if is_one else "The median path's Sharpe beyond that"
        sharpe, (low, high) = beyond.sharpe, beyond.estimate.interval()
        about = "How much the strategy moves with its benchmark. At 1 it follows in full, and at 0 not at all."
        numbers.append(Number("β to the benchmark", number_text(beyond.beta or 0), about))
    if not low < high:
        return f"The strategy moves exactly with {rival}.", numbers
    if low > 0:
        answer = f"The strategy beats {rival}, before allowing for other variants that were tried."
    elif high < 0:
        answer = f"The strategy does worse than {rival}."
    else:
        answer = f"The strategy cannot be told apart from {rival}."
    return (
        f"{answer} {measured} is {number_text(sharpe)}, with a 95 % interval of {sentences.interval(low, high)}.",
        numbers,
    )


def sharpes(study: Study) -> Panel:
    """Each path's Sharpe, beside walk-forward's and the sampling interval."""
    paths, forward, threshold = PathView.of(study).paths, walk_forward(study), study.settings.threshold
    n_above = int((paths.sharpe > threshold).sum())
    sentence = (
        f"The Sharpe is above {number_text(threshold, 1)} on {sentences.so_many_of(n_above, paths.n_paths, 'path')}. "
        "The paths share one history, so judge luck by the interval and not by their spread."
    )
    comparison = ""
    if forward is not None:
        comparison = (
            f"Walk-forward, which trains on the past alone, gets {number_text(forward.sharpe[0])}. "
            f"On the same dates these paths average {number_text(paths.over(forward.returns.index).sharpe.mean())}."
        )
    elif study.can_be_split_again:
        comparison = "Walk-forward is missing, because its first split has nothing to train on."
    drawing = plot.sharpes.drawing(paths, walk_forward=forward, threshold=threshold, path=lit_path(study, paths))
    return Panel([Chart("Sharpe of each path", drawing, sentence)], sentences=[comparison])


def assembly(study: Study) -> Panel:
    """One path being put together from its splits, up to the chosen step."""
    paths = PathView.of(study).paths
    path, step = lit_path(study, paths) or 0, study.settings.assembly_step
    step = None if step is None else min(step, plot.assembly_steps(paths))
    drawing = plot.path_assembly.drawing(paths, path, step=step)
    return Panel([Chart("From splits to a path", drawing, plot.assembly_caption(paths, path, step))])


def drawdowns(study: Study) -> Panel:
    paths = PathView.of(study).paths
    depths = -paths.drawdown().min(axis=0)
    typical, worst = percent_text(float(np.median(depths))), percent_text(depths.max())
    sentence = f"The deepest fall from a peak is {typical}"
    sentence += "." if paths.n_paths == 1 else f" on the typical path, and {worst} on the worst."
    return Panel([Chart("Drawdowns", plot.drawdowns.drawing(paths, path=lit_path(study, paths)), sentence)])


def statistics(study: Study) -> Panel:
    """The distribution of the Sharpes, and a row for each path."""
    paths, threshold = PathView.of(study).paths, study.settings.threshold
    found = paths.statistics().head(_MOST_LISTED_PATHS)
    by_path = pd.DataFrame(
        {
            "Path": found.index,
            "Sharpe": found["sharpe"].round(2),
            "Return a year (%)": (100 * found["annual_return"]).round(1),
            "Volatility a year (%)": (100 * found["annual_volatility"]).round(1),
            "Deepest drawdown (%)": (100 * found["max_drawdown"]).round(1),
        }
    )
    if paths.n_paths == 1:
        return Panel(tables=[by_path.drop(columns="Path")])
    summary = paths.summary(threshold)
    rows = [(label, number_text(summary[name])) for name, label in _SUMMARY_LABELS.items()]
    rows.append((f"Share above {number_text(threshold, 1)}", percent_text(summary["share_above"])))
    return Panel(tables=[pd.DataFrame(rows, columns=["Sharpe (annualised)", "Value"]), by_path])


def haircuts(study: Study) -> Panel:
    """What is left of the Sharpe after costs and the user's own haircuts."""
    paths, settings = PathView.of(study).paths, study.settings
    after = paths.after_haircuts(capacity=settings.capacity_haircut / 100, regime=settings.regime_haircut / 100)
    stages: dict[str, Paths | Floats] = {"As given": paths}
    if paths.turnover is not None:
        stages = {"Before costs": paths.with_costs(0), "After costs": paths}
    which = "the Sharpe" if paths.n_paths == 1 else "the median path's Sharpe"
    sentence = f"After your haircuts, {which} is {number_text(float(np.median(after)))}."
    thumbs = "; ".join(f"{name} × {factor:.2f}" for name, factor in RULES_OF_THUMB.items())
    return Panel(
        [
            Chart(
                "Sharpe after costs and haircuts",
                plot.sharpe_spreads.drawing(stages | {"After haircuts": after}),
                sentence,
            )
        ],
        sentences=[
            _break_even(paths),
            f"Unsourced rules of thumb for the live Sharpe, which no number here uses: {thumbs}.",
        ],
    )


def leak_checks(study: Study) -> Panel:
    """Whether a weaker embargo changes the score, and whether the forecast errors keep a pattern."""
    paths = PathView.of(study).paths
    return Panel(sentences=[_embargo_check(study, paths), _residual_check(study, paths)])


def lit_path(study: Study, paths: Paths) -> int | None:
    """The path that the user chose, if these paths have it."""
    path = study.settings.path
    return path if path is not None and path < paths.n_paths else None


def _remarks(study: Study, paths: Paths) -> list[str]:
    remarks = []
    if paths.coincide:
        why = "every split gave the same returns, as a fixed series does"
        if len(set(map(str, paths.chosen))) == 1:
            why = f"every split picks {quote(paths.chosen[0])}"
        remarks.append(f"All {paths.n_paths:,} paths coincide, because {why}.")
    if paths.rank_ic is not None:
        ic = number_text(paths.rank_ic.mean().mean(), 3)
        remarks.append(f"The mean rank IC is {ic}. It is how well each date's predictions order the assets.")
    if study.data.table.paths is not None:
        remarks.append(provenance(study, paths))
    return remarks


def provenance(study: Study, paths: Paths) -> str:
    """What is known of the splits behind saved paths."""
    if paths.design is not None:
        return f"The run was made with {paths.design}."
    if study.data.table.splits is not None:
        return "Your table lists its training rows, so Splits checks them for leaks."
    return "The table does not say which rows each split trained on, so it cannot be checked for leaks."


def _break_even(paths: Paths) -> str:
    if math.isnan(cost := paths.break_even_cost_bps):
        return "It is not known how much the strategy trades, so there is no break-even cost."
    if cost <= 0:
        return "The mean path does not beat the risk-free rate even when trading is free."
    return f"A cost of {number_text(cost, 1)} basis points would take all that the mean path earns."


def _embargo_check(study: Study, paths: Paths) -> str:
    if study.settings.embargo is None:
        return "Your embargo rule leaves no leak. Choose a weaker one to see whether it would change the score."
    strict = study.changed(embargo_rule="full")
    try:
        check = compare_gaps(paths, run_paths(strict, affordable_cpcv(strict)))
    except InputError as error:
        return f"The full embargo cannot be compared. {error}"
    changes = abs(check.difference) > 2 * check.error
    return (
        f"Your embargo rule changes the score by {'more' if changes else 'no more'} than chance would. "
        f"The mean Sharpe is {number_text(check.chosen)} with it, and {number_text(check.full)} with the full embargo."
    )


def _residual_check(study: Study, paths: Paths) -> str:
    if paths.residuals is None:
        return "Picking among variants makes no forecasts, so there are no forecast errors to test."
    try:
        test = ljung_box(paths.residuals, horizon=study.settings.horizon)
    except InputError as error:
        return str(error)
    found = "hold a pattern that the model missed" if test.p_value < _SIGNIFICANT else "show no pattern"
    return (
        f"The forecast errors {found} (Ljung–Box on every h-th error, p = {number_text(test.p_value, 3)}). "
        "This test cannot see an embargo that is too short."
    )

"""Python that gives a page's numbers."""

from cv_engine.splitting.splitters import Splitter
from cv_engine.study.path_views import MODELS, PathView
from cv_engine.study.ranking import can_rank, deflation, sweep_blocks
from cv_engine.study.split_views import SplitView
from cv_engine.study.study import Study


def splits(view: SplitView) -> str:
    return _script(
        "from cv_engine.counts import count_periods\n",
        f"splitter = cv.{view.plan.cv!r}",
        f"counts = count_periods(splitter.plan({len(view.periods)}))",
        "print(counts)  # splitter.split(X) yields each split's training and test rows",
    )


def paths(study: Study, view: PathView) -> str:
    if view.splitter is None:
        lines = ["from dataclasses import replace\n", f"paths = replace({study.data.code}, {_rates(study)})"]
    else:
        lines = [*_returns(study), *_backtest(study, view.splitter)]
    return _script(*lines, f"print(paths.summary(threshold={study.settings.threshold}))")


def overfitting(study: Study) -> str:
    s, lines = study.settings, _variants(study)
    if can_rank(study):
        options = f"{s.S}, metric={s.metric!r}, rng={s.seed}, {_rates(study)}"
        lines += [f"result = cv.cscv(variants, {options})", f"test = cv.pbo_test(variants, {options})"]
        lines.append("print(result.summary(), test.band, test.p_value)")
    trials = f"n_trials={deflation(study).n_trials:.0f}"
    return _script(*lines, f"best = cv.deflate_best(variants, {trials}, {_rates(study)})", "print(best.psr, best.dsr)")


def trade_offs(study: Study) -> str:
    s, n = study.settings, len(study.periods)
    lines = [
        "from cv_engine.trade_offs import group_choices\n",
        f"groups = group_choices({n}, horizon={s.h}, lookback={s.w}, embargo={s.gap!r})",
        f"print(groups, cv.recommend_blocks({study.n_ranked}, {study.data.periods_per_year}))",
    ]
    if can_rank(study):
        options = f"metric={s.metric!r}, rng={s.seed}, {_rates(study)}"
        blocks, tested = sweep_blocks(*study.variants.returns.shape)
        lines += [
            *_variants(study),
            f"sweep = cv.block_sweep(variants, {blocks}, tested={tested}, {options})",
            "print(sweep)",
        ]
    return _script(*lines)


def _script(*lines: str) -> str:
    return "\n".join(["import cv_engine as cv", *lines])


def _rates(study: Study) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in study.rates.items())


def _returns(study: Study) -> list[str]:
    data = study.data
    where = "  # The Data page offers this file." * (study.settings.data == "ecb")
    if data.paths is not None:
        return [f"returns = {data.code}.returns[[{data.paths.median_path}]]"]
    if study.has_positions:
        return [f"returns = {data.code}[{study.settings.series!r}].dropna(){where}"]
    return [f"returns = cv.common_window({data.code}, {data.kind!r}).returns{where}"]


def _rules(study: Study) -> str:
    return f"rules = cv.moving_average_rules(returns, lookback={study.settings.w})"


def _variants(study: Study) -> list[str]:
    if study.has_positions:
        return [*_returns(study), _rules(study), f"variants = rules.net(cost_bps={study.cost_bps})"]
    return [*_returns(study), "variants = returns"]


def _backtest(study: Study, splitter: Splitter) -> list[str]:
    s, cost = study.settings, f"cost_bps={study.cost_bps}, {_rates(study)}"
    lines = [f"splitter = cv.{splitter!r}"]
    if s.strategy in MODELS:
        lines.append(f"X, y = cv.features_and_labels(returns, horizon={s.h}, lookback={s.w})")
        return [*lines, f"paths = cv.backtest(cv.{MODELS[s.strategy]!r}, X, y, returns, splitter, {cost})"]
    if s.strategy == "rules":
        return [
            *lines,
            _rules(study),
            f"paths = cv.select_best(rules.returns, splitter, turnover=rules.turnover, {cost})",
        ]
    return [*lines, f"paths = cv.select_best(returns, splitter, {_rates(study)})"]

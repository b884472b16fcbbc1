"""Python that prints a page's numbers and draws its picture."""

from cv_engine.splitting.splitters import Splitter
from cv_engine.study import split_views
from cv_engine.study.path_views import MODELS, affordable_cpcv, walk_forward
from cv_engine.study.study import Study


def splits(study: Study) -> str:
    view, settings = split_views.SplitView(study), study.settings
    if view.splitter is None:
        gaps = f"horizon={settings.horizon}, lookback={settings.lookback}"
        lines = [_table(study), f"layout = cv.lay_out(table.splits, {gaps})"]
    else:
        lines = [
            f"splitter = cv.{view.splitter!r}",
            f"layout = cv.lay_out(splitter, {len(view.periods)})  # Or your own X.",
        ]
    shown = "" if view.n_pages == 1 else f", numbers={view.shown}"
    split = "" if settings.split is None or settings.split >= view.n_splits else f", split={settings.split}"
    return _script(
        *lines,
        "print(layout.counts)",
        f"cv.plot.splits(layout{shown}).show()",
        f"cv.plot.close_up(layout{split}).show()",
    )


def paths(study: Study) -> str:
    if study.is_one_curve:
        return _script(
            *_variants(study),
            f"print(cv.estimate_sharpe(variants, {_rates(study)}))",
            "cv.plot.growth(variants, benchmark=benchmark).show()",
        )
    drawn = "paths, benchmark=benchmark"
    if study.data.table.paths is not None:
        lines = _saved_paths(study)
    else:
        lines = [*_returns(study), *_preparation(study), f"paths = {_backtest(study, affordable_cpcv(study))}"]
        if walk_forward(study) is not None:
            lines.append(f"forward = {_backtest(study, study.settings.walk_forward())}")
            drawn += ", walk_forward=forward"
    return _script(*lines, "print(paths)", f"cv.plot.paths({drawn}).show()")


def verdict(study: Study) -> str:
    """For Start and Overfitting."""
    settings, n_trials = study.settings, study.variants.trials(study.settings.n_trials)
    options = f"n_blocks={settings.n_blocks}, metric={settings.metric!r}, rng={settings.seed}, {_rates(study)}"
    lines = [
        *_variants(study),
        f"verdict = cv.judge(variants, benchmark=benchmark, n_trials={n_trials}, {options})",
        "print(verdict)",
        "print(verdict.deflation)",
        "cv.plot.luck(verdict.check).show()",
    ]
    if study.has_variants:
        lines += ["print(verdict.ranking)", "cv.plot.logits(verdict.ranking).show()"]
    return _script(*lines)


def trade_offs(study: Study) -> str:
    settings, year = study.settings, f"periods_per_year={study.rates.periods_per_year!r}"
    edges = f"half_life={settings.half_life}, sharpe={split_views.lasting_sharpe(study)}"
    size = f"{len(study.ranked_periods)}, {split_views.simulated_strategies(study)}"
    gaps = f"horizon={settings.horizon}, lookback={settings.lookback}, embargo={settings.embargo!r}"
    return _script(
        f"blocks = cv.trade_offs.block_choices({len(study.ranked_periods)}, {year})",
        f"forces = cv.trade_offs.block_forces({size}, {edges}, {year})",
        f"groups = cv.trade_offs.group_choices({len(study.periods)}, {gaps})",
        f"print(blocks, forces, groups[groups['N'] == {settings.n_groups}], sep='\\n')",
        f"cv.plot.block_forces(forces, current={settings.n_blocks}).show()",
        f"cv.plot.group_forces(groups, n_groups={settings.n_groups}, n_test_groups={settings.n_test_groups}).show()",
    )


def _script(*lines: str) -> str:
    return "\n".join(["import cv_engine as cv", "", *lines])


def _rates(study: Study) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in study.rates.keywords.items())


def _table(study: Study) -> str:
    where = "  # The Data page offers this file." if study.settings.source == "ecb" else ""
    return f"table = {study.data.code}{where}"


def _returns(study: Study) -> list[str]:
    """Lines that set `returns` and `benchmark`."""
    data = study.data
    lines, returns = ([], data.code) if data.is_simulated else ([_table(study)], "table.returns")
    if data.table.run is not None and data.table.run.has_costs:
        returns = f"table.run.variants_at({study.settings.cost_bps})"
    if len(data.held):
        returns += f".iloc[:{len(data.returns)}]"
    if study.market is not None:
        return [
            *lines,
            f"returns = {returns}[{study.market!r}].dropna()",
            f"benchmark = returns.rename({f'Holding {study.market}'!r})",
        ]
    if data.is_simulated:
        return [f"returns = {returns}", "benchmark = None"]
    return [*lines, f"returns = cv.common_window({returns}, table.kind).returns", "benchmark = table.benchmark"]


def _saved_paths(study: Study) -> list[str]:
    cost = f".with_costs({study.settings.cost_bps})" if study.paths_have_costs else ""
    return [_table(study), f"paths = table.paths.with_rates({_rates(study)}){cost}", "benchmark = table.benchmark"]


def _variants(study: Study) -> list[str]:
    if study.variants.are_paths:
        return [*_saved_paths(study), "variants = paths.returns[[paths.median_path]]"]
    if study.market is None:
        return [*_returns(study), "variants = returns"]
    return [*_returns(study), _rules(study), f"variants = rules.net(cost_bps={study.settings.cost_bps})"]


def _rules(study: Study) -> str:
    return f"rules = cv.moving_average_rules(returns, lookback={study.settings.lookback})"


def _preparation(study: Study) -> list[str]:
    settings = study.settings
    if settings.strategy in MODELS:
        return [f"X, y = cv.features_and_labels(returns, horizon={settings.horizon}, lookback={settings.lookback})"]
    return [] if study.market is None else [_rules(study)]


def _backtest(study: Study, splitter: Splitter) -> str:
    strategy, options = study.settings.strategy, f"cost_bps={study.settings.cost_bps}, {_rates(study)}"
    if strategy in MODELS:
        return f"cv.backtest(cv.{MODELS[strategy]!r}, X, y, returns, cv.{splitter!r}, {options})"
    if study.market is not None:
        return f"cv.select_best(rules.returns, cv.{splitter!r}, positions=rules.positions, {options})"
    return f"cv.select_best(returns, cv.{splitter!r}, {_rates(study)})"

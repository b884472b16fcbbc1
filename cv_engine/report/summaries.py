"""A study's results as plain numbers, section by section. `cv-engine report --json` prints them."""

from dataclasses import asdict
from typing import Any

from cv_engine.report.panels.overfitting import caveats
from cv_engine.sharpe import skew_and_kurtosis
from cv_engine.study import split_views
from cv_engine.study.path_views import PathView, walk_forward
from cv_engine.study.settings import CONTROLS
from cv_engine.study.study import Study

Summary = dict[str, Any]

_OF_THE_VERDICT = (
    *("sharpe", "interval_low", "interval_high", "benchmark", "beta", "p_value", "n_trials", "years", "years_needed"),
    *("beats_benchmark", "picking_works", "long_enough"),
)
_OF_THE_DEFLATION = (
    *("sharpe", "n_obs", "periods_per_year", "n_columns", "n_trials", "trials_variance", "psr", "dsr"),
    *("expected_max_sharpe", "min_track_record_years", "min_backtest_years", "benchmark", "beta", "effective_trials"),
)


def verdict(study: Study) -> Summary:
    found = study.verdict
    return {
        "strategy": str(found.strategy),
        **{name: getattr(found, name) for name in _OF_THE_VERDICT},
        "sharpe_beyond_benchmark": found.deflation.sharpe,
        "is_smoothed": found.estimate.is_smoothed,
        "is_example": study.market is not None,
    }


def data(study: Study) -> Summary:
    table = study.data.table
    return {
        "name": study.data.name,
        "kind": table.kind,
        "subject": study.settings.subject,
        "series": table.returns.shape[1],
        "settings": {CONTROLS[name].key: value for name, value in settings_in_force(study).items()},
        "periods": len(study.periods),
        "notes": list(table.notes),
    }


def splits(study: Study) -> Summary:
    view = split_views.SplitView(study)
    n_paths = None if view.splitter is None else view.splitter.n_paths
    return {"splits": view.n_splits, "paths": n_paths, **asdict(view.layout.counts)}


def paths(study: Study) -> Summary:
    found, forward, settings = PathView.of(study).paths, walk_forward(study), study.settings
    after = found.after_haircuts(capacity=settings.capacity_haircut / 100, regime=settings.regime_haircut / 100)
    return found.summary(settings.threshold) | {
        "sharpe": found.sharpe.tolist(),
        "break_even_cost_bps": found.break_even_cost_bps,
        "sharpe_after_haircuts": after.tolist(),
        "walk_forward_sharpe": None if forward is None else forward.sharpe[0],
        "rank_ic": None if found.rank_ic is None else found.rank_ic.mean().mean(),
    }


def overfitting(study: Study) -> Summary:
    variants = study.variants
    numbers: Summary = {}
    if study.has_variants:
        test, dominance = variants.no_skill(study.ranking), variants.dominance(study.ranking)
        numbers = {
            **test.ranking.summary(),
            "n_blocks": test.ranking.n_blocks,
            "n_splits": test.ranking.n_splits,
            "p_value": test.p_value,
            "no_skill_low": test.band[0],
            "no_skill_high": test.band[1],
            "first_order_dominance": dominance.first_order,
            "second_order_dominance": dominance.second_order,
        }
    deflation = variants.deflation(study.settings.n_trials)
    skew, kurtosis = skew_and_kurtosis(variants.returns()[deflation.best].to_numpy())
    numbers |= {"best": str(deflation.best), "skew": skew, "kurtosis": kurtosis, "caveats": caveats(study)}
    return numbers | {name: getattr(deflation, name) for name in _OF_THE_DEFLATION}


def trade_offs(study: Study) -> Summary:
    numbers: Summary = {"recommended_blocks": split_views.recommended_blocks(study)}
    if study.has_variants:
        sweep = study.variants.sweep(study.ranking.metric, study.ranking.rng)
        numbers["sweep"] = sweep.reset_index().to_dict("records")
    if study.data.table.paths is None:
        numbers["recommended_groups"] = split_views.recommended_groups(study)
    return numbers


def settings_in_force(study: Study) -> Summary:
    """The report's settings by their full names, without those that are unset or that the file itself fixes."""
    settings = study.changed(periods_per_year=study.rates.periods_per_year).settings
    unused = {
        "embargo_periods": settings.embargo_rule != "periods",
        "embargo_percent": settings.embargo_rule != "share",
    }
    left_out = {name for name, is_unused in unused.items() if is_unused}
    if study.data.table.paths is not None:
        left_out |= {"n_groups", "n_test_groups", "embargo_rule", "strategy"}
        if study.data.table.splits is None:
            left_out |= {"horizon", "lookback"}
    flagged = (name for name, control in CONTROLS.items() if control.flag and name not in left_out)
    return {name: value for name in flagged if (value := getattr(settings, name)) is not None}


def settings_that_apply(study: Study) -> Summary:
    """Those of them that change something in this study's report."""
    settings = study.settings
    applies = {
        "n_groups": study.has_returns,
        "n_test_groups": study.can_be_split_again,
        "horizon": study.can_be_split_again or study.data.table.splits is not None,
        "lookback": study.can_be_split_again or study.data.table.splits is not None,
        "embargo_rule": study.can_be_split_again,
        "strategy": study.market is not None,
        "holdout_percent": bool(study.data.holdout_percent),
        "seed": study.has_returns,
        "cost_bps": study.paths_have_costs or study.variants_have_costs,
        "risk_free_percent": study.has_returns,
        "threshold": study.has_returns and not study.is_one_curve,
        "capacity_haircut": bool(settings.capacity_haircut),
        "regime_haircut": bool(settings.regime_haircut),
        "n_blocks": study.has_variants,
        "metric": study.has_variants,
    }
    return {name: value for name, value in settings_in_force(study).items() if applies.get(name, True)}

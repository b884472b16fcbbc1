"""CSCV and the deflated Sharpe for a study's variants."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

import cv_engine as cv
from cv_engine._core.checks import Floats
from cv_engine._core.wording import quote
from cv_engine.backtesting.execution import Progress
from cv_engine.overfitting.comparisons import Dominance
from cv_engine.sharpe import Deflation
from cv_engine.study.cache import cached
from cv_engine.study.study import Study, Variants
from cv_engine.trade_offs import block_choices

_WIDE = 500
_WARM_UP = 10


@dataclass(frozen=True, eq=False)
class Ranking:
    result: cv.CSCVResult
    test: cv.PBOTest
    summary: dict[str, float]


def can_rank(study: Study) -> bool:
    return deflation(study).n_columns > 1


def ranking(study: Study) -> Ranking:
    return _ranking(study.variants, study.settings.S, study.settings.metric, study.settings.seed)


def dominance(study: Study) -> Dominance:
    return _dominance(study.variants, study.settings.S, study.settings.metric, study.settings.seed)


def deflation(study: Study) -> Deflation:
    found, trials = _deflation(study.variants), study.settings.trials or 0
    return replace(found, n_trials=float(trials)) if trials > found.n_columns else found


def caveats(study: Study) -> list[str]:
    """Signs that uploaded columns are not like-for-like strategies."""
    if study.has_positions or not can_rank(study):
        return []
    returns, best, found = study.variants.returns, deflation(study).best, []
    values = returns.to_numpy()
    waiting = values[:, ~values[:_WARM_UP].any(axis=0)] != 0
    if len(starts := waiting.argmax(axis=0)[waiting.any(axis=0)]):
        found.append(
            f"{len(starts):,} of the variants open with a run of zeros, up to {starts.max():,} periods long, and these "
            "count as returns. If they are a warm-up, cut those rows or leave the cells empty: it can change PBO."
        )
    if (returns[best] > 0).mean() > 0.9:
        found.append(f"{quote(best)} almost never loses. If it is a cash rate, leave it out of the columns.")
    return found


def degradation(study: Study) -> Floats:
    returns = study.variants.returns[deflation(study).best]
    return cv.degradation(returns, study.settings.S, rng=study.settings.seed, **study.rates)


def numbers(best: Deflation, ranked: Ranking | None) -> dict[str, Any]:
    """Every figure of the Overfitting page, flat."""
    found: dict[str, Any] = {}
    if ranked is not None:
        result, test = ranked.result, ranked.test
        found = ranked.summary | {"n_blocks": result.n_blocks, "n_splits": result.n_splits, "p_value": test.p_value}
        found |= dict(zip(("no_skill_low", "no_skill_high"), test.band, strict=True))
    derived = "psr", "dsr", "expected_max_sharpe", "min_track_record_years", "min_backtest_years"
    return found | asdict(best) | {name: getattr(best, name) for name in derived}


def sweep(study: Study, progress: Progress | None = None) -> pd.DataFrame:
    """`block_choices`, with PBO and its no-skill range for each S. Very wide data gets fewer values of S."""
    return _sweep(study.variants, study.settings.metric, study.settings.seed, progress=progress)


def sweep_blocks(n_periods: int, n_variants: int) -> tuple[list[int], list[int]]:
    """The values of S to score, and those among them that also get the no-skill test."""
    allowed = block_choices(n_periods, 1).index.tolist()
    if n_variants > _WIDE:
        few = [n for n in (4, 8, 16, 32) if n in allowed]
        return few, few
    return allowed, [n for n in allowed if n in (4, 6, 8, 10, 12, 16, 24, 32, allowed[-1])]


@cached
def _ranking(variants: Variants, n_blocks: int, metric: str, seed: int) -> Ranking:
    options = {"metric": metric, "rng": seed, **variants.rates}
    result = cv.cscv(variants.returns, n_blocks, **options)
    return Ranking(result, cv.pbo_test(variants.returns, n_blocks, **options), result.summary())


@cached
def _dominance(variants: Variants, n_blocks: int, metric: str, seed: int) -> Dominance:
    return cv.dominance(_ranking(variants, n_blocks, metric, seed).result, rng=seed)


@cached
def _deflation(variants: Variants) -> Deflation:
    return cv.deflate_best(variants.returns, **variants.rates)


@cached
def _sweep(variants: Variants, metric: str, seed: int, *, progress: Progress | None) -> pd.DataFrame:
    returns, rates = variants.returns, variants.rates
    blocks, tested = sweep_blocks(*returns.shape)
    options = {"tested": tested, "metric": metric, "rng": seed, **rates}
    found = cv.block_sweep(returns, blocks, progress=progress, **options)
    return block_choices(len(returns), rates["periods_per_year"]).join(found, how="inner")

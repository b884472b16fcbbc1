"""The dashboard hides a setting that cannot apply, or moves it into range. A script is told instead."""

from collections.abc import Callable

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote
from cv_engine.study.settings import EXAMPLES
from cv_engine.study.study import Study

_FIXED_BY_SAVED_PATHS = ("n_groups", "n_test_groups", "embargo_rule", "strategy", "holdout_percent")
_NEEDED_FOR_AN_AUDIT = ("horizon", "lookback")


def check_that_all_apply(study: Study, spell: Callable[[str], str]) -> None:
    """Raise `InputError` for a chosen setting that would be ignored. `spell` gives its name as the user wrote it."""
    chosen, table = study.chosen, study.data.table
    if chosen.get("n_test_groups", 0) >= (n_groups := study.settings.n_groups):
        raise InputError(
            f"{spell('n_test_groups')} must be below the {n_groups} groups, or nothing is left to train on."
        )
    if chosen.get("n_blocks", 0) > study.most_blocks:
        raise InputError(
            f"The history is too short for so many blocks. Lower {spell('n_blocks')} to {study.most_blocks}."
        )
    if table.paths is not None:
        for name in _FIXED_BY_SAVED_PATHS + (_NEEDED_FOR_AN_AUDIT if table.splits is None else ()):
            if name in chosen:
                raise InputError(f"The data holds finished paths, so {spell(name)} cannot apply.")
    if chosen.get("strategy") in EXAMPLES and study.market is None:
        raise InputError(
            f"The data holds no market to try an example strategy on, so {spell('strategy')} cannot apply."
        )
    if "series" in chosen and study.market is None:
        raise InputError(
            f"{spell('series')} picks the market for an example strategy. Set {spell('subject')} to market."
        )
    if "series" in chosen and chosen["series"] not in table.returns.columns:
        first = quote(table.returns.columns[0])
        raise InputError(f"The data has no series {quote(chosen['series'])}. Its first is {first}.")
    if chosen.get("cost_bps") and not (study.paths_have_costs or study.variants_have_costs):
        raise InputError(
            f"These returns have no positions, so {spell('cost_bps')} cannot apply. Take the costs off them first."
        )

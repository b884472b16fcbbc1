"""The ladder's draws, cached rung by rung, since the Start page needs only two."""

from cv_engine.experiments import ladder
from cv_engine.study.cache import cached


@cached
def climb(seed: int, name: str, edge: bool) -> ladder.Rung:
    return ladder.climb(name, seed, edge=edge)


def first_and_last(seed: int) -> dict[str, ladder.Rung]:
    return {name: climb(seed, name, False) for name in ("Shuffled folds", "Purged and embargoed")}


def sharpes(seed: int, edge: bool) -> dict[str, float]:
    return {name: climb(seed, name, edge).sharpe for name in ladder.RUNGS}

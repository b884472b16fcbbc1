"""One experiment, drawn many times."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

Experiment = Callable[..., Mapping[Any, float]]
"""From a seed, and any further arguments, what one draw measured."""


def repeat(experiment: Experiment, seeds: Iterable[int], *arguments: Any) -> pd.DataFrame:
    """Run an experiment once for each seed.

    Parameters
    ----------
    experiment : callable
        Takes a seed and `arguments`, and gives a dict of what it measured.
    seeds : iterable of int
        One for each draw.
    *arguments
        Passed on to the experiment, after the seed.

    Returns
    -------
    pandas.DataFrame
        One row for each seed, and one column for each thing measured.

    Examples
    --------
    >>> repeat(lambda seed, power: {"result": seed**power}, range(3), 2)["result"].tolist()
    [0, 1, 4]
    """
    draws = {seed: experiment(seed, *arguments) for seed in seeds}
    return pd.DataFrame(draws).T.rename_axis("seed")

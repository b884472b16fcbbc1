"""Trading costs: the one place where they are subtracted."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cv_engine._core.checks import Floats

BASIS_POINT = 1e-4


def net_of_costs[Returns: (Floats, pd.DataFrame)](returns: Returns, turnover: Any, cost_bps: float) -> Returns:
    """The returns less `cost_bps` for each unit of `turnover`, which has the same rows and columns."""
    if not cost_bps:
        return returns
    net: Returns = returns - cost_bps * BASIS_POINT * np.asarray(turnover)
    return net


def turnover_of(positions: NDArray[Any]) -> NDArray[Any]:
    """How far each row's position is from the one before, starting flat."""
    trades: NDArray[Any] = positions.astype(np.result_type(positions, np.int16))  # A byte may not hold a change.
    trades[1:] -= positions[:-1]
    np.abs(trades, out=trades)
    return trades

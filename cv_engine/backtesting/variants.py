"""The returns of a search's variants, together with what a saved run needs to know about them."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from cv_engine.backtesting.costs import net_of_costs


@dataclass(frozen=True, eq=False)
class Search:
    """How some variants were made.

    Attributes
    ----------
    before_costs, turnover : periods by variants.
    parameters : a row for each variant, and a column for each setting.
    cost_bps, periods_per_year, risk_free : as the search was run. None leaves the periods a year to the dates.
    """

    before_costs: pd.DataFrame
    turnover: NDArray[Any]
    parameters: pd.DataFrame
    cost_bps: float
    periods_per_year: float | None = None
    risk_free: float = 0.0

    def returns(self) -> "VariantReturns":
        """The variants' returns net of costs, as a table that remembers this search."""
        table = VariantReturns(net_of_costs(self.before_costs, self.turnover, self.cost_bps))
        table.made_by = self
        return table


class VariantReturns(pd.DataFrame):
    """An ordinary DataFrame that remembers its search. Any table computed from it is a plain DataFrame."""

    _metadata = ["made_by"]  # noqa: RUF012 (pandas' way to declare an attribute)
    made_by: Search | None = None


def search_of(variants: Any) -> Search | None:
    """The search that gave this table, unless the table has been changed since."""
    search = variants.made_by if isinstance(variants, VariantReturns) else None
    return search if search is not None and search.returns().equals(variants) else None

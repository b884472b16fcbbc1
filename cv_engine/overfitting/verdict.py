"""Three answers about a backtest: did it beat its benchmark, does picking the best work, and is there enough of it?"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Seed, one_of, real_number, returns_frame, risk_free_rate
from cv_engine._core.errors import InputError
from cv_engine._core.moments import METRICS, Metric
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted, number_text, percent_text, quote
from cv_engine.backtesting.paths import Paths
from cv_engine.overfitting._search import Search
from cv_engine.overfitting.deflation import Deflation
from cv_engine.overfitting.luck import RealityCheck
from cv_engine.overfitting.no_skill import LEVEL, Answer, PBOTest, pbo_test
from cv_engine.overfitting.pbo import CSCVResult, block_count, most_blocks
from cv_engine.reading.table import NO_RETURNS, Table
from cv_engine.reading.windows import common_window
from cv_engine.sharpe import SharpeEstimate

GOOD_SHARPE = 1.0
"""A record that shows no edge is long enough once it rules out a Sharpe this high beyond the benchmark."""
FEWEST_PERIODS = 12
"""Fewer returns than this settle nothing."""

_NEAR_MISS = 0.10
_NEARLY_ALL = 0.9
_FEWEST_BLOCKS = 4
_MOST_MONTHS = 24
"""A shorter record is given in months."""


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """Three answers, each "yes", "no" or "cannot tell", and all that they rest on.

    Attributes
    ----------
    estimate : the judged strategy's own Sharpe, over all of its dates.
    check : the reality check, on which `beats_benchmark` rests.
    deflation : the deflated Sharpe ratio. Its `estimate` is the Sharpe beyond the benchmark.
    ranking_test : the test of PBO, on which `picking_works` rests. None with nothing to rank, or too few rows.
    why_unranked : why `ranking_test` is None, if it is.
    is_its_benchmark : whether the strategy moves exactly with the benchmark, so that no risk is its own.

    Examples
    --------
    >>> import cv_engine as cv
    >>> verdict = cv.judge(cv.simulate_strategies(sharpe=2))
    >>> verdict.strategy, verdict.beats_benchmark, verdict.picking_works, verdict.long_enough
    ('Strategy 0', 'yes', 'yes', 'yes')
    """

    estimate: SharpeEstimate
    check: RealityCheck
    deflation: Deflation
    ranking_test: PBOTest | None
    why_unranked: str | None
    is_its_benchmark: bool

    @property
    def strategy(self) -> Hashable:
        """The name of the variant that is judged: the one with the best Sharpe beyond the benchmark."""
        return self.check.best

    @property
    def sharpe(self) -> float:
        """Its own annualised Sharpe."""
        return self.estimate.sharpe

    @property
    def interval_low(self) -> float:
        """The lower end of that Sharpe's 95 % interval, which does not allow for the search."""
        return self.estimate.interval_low

    @property
    def interval_high(self) -> float:
        """The upper end of that interval."""
        return self.estimate.interval_high

    @property
    def benchmark(self) -> str | None:
        """The benchmark's name. None means that the comparison is with cash."""
        return self.check.benchmark

    @property
    def beta(self) -> float | None:
        """The strategy's β to the benchmark, or None."""
        return self.check.beta

    @property
    def p_value(self) -> float:
        """How often luck alone would do as well beyond the benchmark, given all the trials."""
        return self.check.p_value

    @property
    def n_trials(self) -> float:
        """The variants tried in all."""
        return self.check.n_trials

    @property
    def ranking(self) -> CSCVResult | None:
        """The CSCV of the variants, or None."""
        return None if self.ranking_test is None else self.ranking_test.ranking

    @property
    def years(self) -> float:
        """The length of the record that was compared with the benchmark."""
        return self._beyond.years

    @property
    def years_needed(self) -> float:
        """The years at which the present Sharpe beyond the benchmark would settle the first question.

        It does so by clearing what luck reaches in this many trials, or by ruling out a Sharpe of 1, whichever comes
        first. It is NaN where `long_enough` is "cannot tell".
        """
        if self.check.is_ruined:
            return self.years
        if self.is_its_benchmark:
            return math.nan
        return max(min(self._years_to_show, self._years_to_rule_out), FEWEST_PERIODS / self._beyond.periods_per_year)

    @property
    def beats_benchmark(self) -> Answer:
        """Did it beat the benchmark by more than luck, given all that was tried?

        "yes": p is 0.05 or less.
        "cannot tell": the record is not long enough, and it leans the right way. That is, p is 0.10 or less; or p is
        under a half, in a record so short that even a single trial with a Sharpe of 1 would not pass.
        "no": anything else. This record shows no more than luck gives, which does not prove that there is no edge.
        """
        if self.is_its_benchmark and self.check.alpha > 0:
            return "cannot tell"
        if self.long_enough == "no":
            is_very_short = self._has_few_periods or self._beyond.error_quantile(1 - LEVEL) > GOOD_SHARPE
            return "cannot tell" if self.p_value <= (0.5 if is_very_short else _NEAR_MISS) else "no"
        return "yes" if self.check.passes else "no"

    @property
    def picking_works(self) -> Answer:
        """Does picking the best variant keep working? It is `PBOTest.answer`, or "cannot tell" with no ranking."""
        return "cannot tell" if self.ranking_test is None else self.ranking_test.answer

    @property
    def long_enough(self) -> Answer:
        """Is the record long enough to say? A "yes" here is no claim of an edge.

        "yes": it shows an edge, or rules out a Sharpe of 1 beyond the benchmark, or ends in the loss of everything.
        "no": it does neither, or has fewer than 12 returns.
        "cannot tell": the strategy moves exactly with its benchmark, so there is no error to measure.
        """
        if math.isnan(self.years_needed):
            return "cannot tell"
        shows_an_edge = self.check.passes and not self._has_few_periods
        return "yes" if shows_an_edge or self.years >= self.years_needed else "no"

    @property
    def answers(self) -> tuple[tuple[str, Answer, str], ...]:
        """The three questions, each with its answer and the reason in words."""
        picking = self.ranking_test.reason if self.ranking_test else str(self.why_unranked)
        return (
            (f"Did it beat {self._rival} by more than luck?", self.beats_benchmark, self._benchmark_reason()),
            ("Does picking the best variant keep working?", self.picking_works, picking),
            ("Is the record long enough to say?", self.long_enough, self._length_reason()),
        )

    def __repr__(self) -> str:
        lines = [f"{quote(self.strategy)}: {self.estimate!r}"]
        if self.beta is not None:
            beta, beyond = number_text(self.beta), number_text(self._beyond.sharpe)
            lines.append(f"Its β to {self._rival} is {beta}, and what is left has a Sharpe of {beyond}.")
        for number, (question, answer, reason) in enumerate(self.answers, start=1):
            lines.append(f"{number}. {question} {answer.capitalize()}.")
            lines.append(textwrap.fill(reason, 100, initial_indent="   ", subsequent_indent="   "))
        return "\n".join(lines)

    @property
    def _beyond(self) -> SharpeEstimate:
        return self.deflation.estimate

    @property
    def _years_to_show(self) -> float:
        """Luck's reach shrinks with the root of the length."""
        sharpe = self._beyond.sharpe
        return self.years * (self.check.bar / sharpe) ** 2 if sharpe > 0 else math.inf

    @property
    def _years_to_rule_out(self) -> float:
        """So does the error."""
        sharpe, error = self._beyond.sharpe, float(self._beyond.error_quantile(1 - LEVEL))
        return self.years * (error / (GOOD_SHARPE - sharpe)) ** 2 if sharpe < GOOD_SHARPE else math.inf

    @property
    def _has_few_periods(self) -> bool:
        return self._beyond.n_obs < FEWEST_PERIODS

    @property
    def _rival(self) -> str:
        return "cash" if self.benchmark is None else quote(self.benchmark)

    def _benchmark_reason(self) -> str:
        if self.check.is_ruined:
            return self.check.reason
        if self.is_its_benchmark:
            return f"It moves exactly with {self._rival}, so it takes no risk of its own to test."
        found = self.check.reason
        if self.beats_benchmark == "no" and self.long_enough == "no":
            found += " So far it shows no edge, though a longer record might."
        if self.beta is None:
            return f"{found} There is no benchmark, and anything long a rising market beats cash."
        if self.years < _NEARLY_ALL * self.estimate.years:
            found += f" The benchmark covers only {percent_text(self.years / self.estimate.years)} of the record."
        return found

    def _length_reason(self) -> str:
        if self.check.is_ruined:
            return "An account that has lost everything cannot recover."
        if self.is_its_benchmark:
            return f"Nothing varies beyond {self._rival}, so no length can be worked out."
        if self._has_few_periods:
            return f"It has {self._beyond.n_obs} returns, and fewer than {FEWEST_PERIODS} settle nothing."
        can_show = self.check.passes if self.long_enough == "yes" else self._years_to_show <= self._years_to_rule_out
        aim = "tell this Sharpe from luck" if can_show else f"rule out a Sharpe of {GOOD_SHARPE:g} beyond {self._rival}"
        months = round(12 * self.years)
        length = counted(months, "month") if 1 <= months < _MOST_MONTHS else f"{number_text(self.years, 1)} years"
        if not months:
            length = counted(self._beyond.n_obs, "period")
        if self.long_enough == "yes":
            return f"It covers {length}, enough to {aim}."
        # Rounded up, so that the years needed never read as the years at hand.
        needed = number_text(math.ceil(10 * self.years_needed + 0.5) / 10, 1)
        return f"It covers {length}. At this pace, it would take about {needed} years to {aim}."


def judge(
    returns: ArrayLike | pd.DataFrame | Paths | Table,
    *,
    benchmark: ArrayLike | None = None,
    n_trials: float | None = None,
    n_blocks: int = 16,
    metric: Metric = "sharpe",
    periods_per_year: float | None = None,
    risk_free: float | None = None,
    rng: Seed = 0,
) -> Verdict:
    """Judge a strategy, or the best of several variants, against its benchmark.

    Parameters
    ----------
    returns : one series of returns; a table with a column for each variant; `Paths`, for which the median path
        stands; or a `Table` from `read_table`, which brings its own benchmark.
    benchmark : the returns to beat, matched by date. Only the dates that it shares with the returns are compared.
        Without one the comparison is with cash, which anything long a rising market beats.
    n_trials : the variants tried in all, discarded ones included. It is at least the number of columns that vary,
        or of the candidates that `grid_search` picked these paths from.
    n_blocks : the even number of blocks, S, for PBO. Short data gets as many as it allows.
    metric : what PBO ranks the variants by: "sharpe", "mean" or "sortino".
    periods_per_year : by default that of the `Paths` or `Table`, or what the dates imply, or 252.
    risk_free : an annual rate. By default that of the `Paths` or saved run, or 0.
    rng : a seed or a NumPy generator.

    Returns
    -------
    A `Verdict`. Print it to read the three answers.

    Examples
    --------
    >>> import cv_engine as cv
    >>> cv.judge(cv.simulate_strategies())  # doctest: +ELLIPSIS
    “Strategy ...”: Sharpe ... from 1,920 returns.
    1. Did it beat cash by more than luck? No.
    ...
    """
    one_of("metric", metric, METRICS)
    n_blocks = block_count(n_blocks)
    frame, own_year, own_rate = _variants(returns, fractions=bool(risk_free))
    if benchmark is None and isinstance(returns, Table):
        benchmark = returns.benchmark
    year = year_length(own_year if periods_per_year is None else periods_per_year, frame.index)
    rate = own_rate if risk_free is None else risk_free_rate(risk_free)

    paths = returns.paths if isinstance(returns, Table) else returns
    if isinstance(paths, Paths):
        n_trials = max(paths.n_trials, 1 if n_trials is None else real_number("n_trials", n_trials, least=1))

    search = Search.of(frame, benchmark, year, rate)
    check = RealityCheck.of(search, n_trials, 999, rng)
    ranking_test, why_unranked = None, _why_unranked(frame, search)
    if why_unranked is None:
        n_blocks = min(n_blocks, most_blocks(len(frame)))
        try:
            ranking_test = pbo_test(frame, n_blocks, metric=metric, periods_per_year=year, risk_free=rate, rng=rng)
        except InputError as error:  # The options are checked, so the columns are too much alike to rank.
            why_unranked = str(error)
    return Verdict(
        estimate=SharpeEstimate.of(frame.to_numpy()[:, search.places[search.winner]], year, rate),
        check=check,
        deflation=Deflation.of(search, check.n_trials),
        ranking_test=ranking_test,
        why_unranked=why_unranked,
        is_its_benchmark=bool(np.ptp(search.beyond[:, search.winner]) == 0),
    )


def _variants(
    source: ArrayLike | pd.DataFrame | Paths | Table, *, fractions: bool = False
) -> tuple[pd.DataFrame, float | None, float]:
    """The returns to judge, with the periods a year and the risk-free rate that they bring."""
    if isinstance(source, Paths):
        median = source.returns.iloc[:, [source.median_path]].add_prefix("Path ")
        return median, source.periods_per_year, source.risk_free
    if not isinstance(source, Table):
        return returns_frame(source, fractions=fractions), None, 0.0
    run = source.run
    if source.paths is not None and (run is None or run.variants is None):
        return _variants(source.paths)
    if source.returns.columns.empty:
        raise InputError(NO_RETURNS)
    shared = common_window(source.returns, source.kind).returns
    return shared, source.periods_per_year, 0.0 if run is None else run.risk_free


def _why_unranked(frame: pd.DataFrame, search: Search) -> str | None:
    if len(search.names) < 2:
        return "There is one strategy, so nothing was picked. Bring the returns of every variant that was tried."
    if most_blocks(len(frame)) < _FEWEST_BLOCKS:
        return f"{len(frame)} periods are too few to rank the variants on one half and score them on the other."
    return None

"""What each column is for: proposed from names, values and identities, and then corrected by the caller."""

import math
from collections import Counter, defaultdict

import numpy as np

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote, quote_some
from cv_engine.reading.ambiguity import ask
from cv_engine.reading.cells.vocabulary import CALENDAR_FIELDS, Field, Says
from cv_engine.reading.meaning.bars import find_markets
from cv_engine.reading.meaning.candidates import Candidate
from cv_engine.reading.meaning.units import guess_unit, share_units
from cv_engine.reading.options import Answers

_WORTH = Says.ACCOUNT | Says.BALANCE | Says.FUND_UNIT
_RESULT = _WORTH | Says.RETURN | Says.PROFIT | Says.STRATEGY
_ASIDE = Says.PART | Says.COST | Says.CAPITAL
_UNIT_RANKS = ("value", "return", "factor", "money", "cumulative_money", "cumulative", None)
"""Of one account's columns, the earliest here is taken. Its value comes first, being net of all costs."""

_TWINS = 0.9
"""Two columns are one series if they gain and lose together in this share of periods."""
_SAME_START = 0.05
_SAME_SIZE = 5
_CASH_FLOW, _RARE = 0.02, 0.05
"""An account's change that misses its own return by this much, in few periods, is a deposit or a payout."""


def propose_roles(candidates: list[Candidate], *, are_trades: bool) -> None:
    """Every column starts as a strategy, and each step gives some of them another role."""
    for each in candidates:
        each.unit, each.doubt = guess_unit(each)
    _ignore_labels(candidates)
    if are_trades:
        _keep_the_account(_rivals(candidates))
        return
    closes = find_markets(_rivals(candidates))
    _ignore_parts(_rivals(candidates), closes)
    _find_benchmarks(_rivals(candidates))
    for role in "strategy", "benchmark":
        _merge_by_owner([each for each in candidates if each.role == role])
    _ignore_strangers(_rivals(candidates), closes)
    if rivals := _rivals(candidates):
        share_units(rivals + [each for each in candidates if each.role == "benchmark" and not each.swings])
        _ignore_other_units(rivals)
    elif not closes:  # What the names ruled out is all that there is.
        for role in "benchmark", "ignored":
            if not _rivals(candidates):
                for each in [each for each in candidates if each.role == role and each.shape.step] or candidates[-1:]:
                    each.assign("strategy", "the only kind of series there is")


def apply_answers(candidates: list[Candidate], answers: Answers) -> str:
    """Correct the proposal by the caller's choices, leave at most one benchmark, and return the subject."""
    chosen = dict(answers.roles) | ({answers.benchmark: "benchmark"} if answers.benchmark else {})
    closes = [each for each in candidates if each.role == "market"]
    for each in candidates:
        name = each.column.name
        if name in chosen:
            each.assign(chosen[name], "as chosen")
        elif answers.columns and name in answers.columns:
            each.assign(
                "market" if each.role == "market" or each.reason == "part of a price bar" else "strategy", "as chosen"
            )
        elif answers.columns and (each.role == "strategy" or (each.role == "market" and len(closes) > 1)):
            each.assign("ignored", "not among the chosen columns")
    strategies, markets = _rivals(candidates), [each for each in candidates if each.role == "market"]
    if not strategies and not markets:
        raise InputError("No column is left as a strategy or a market. Give one of them that role.")
    subject = answers.subject or _subject(strategies, markets)
    studied = (strategies or markets) if subject == "strategy" else (markets or strategies)
    if any(each.reason == "as chosen" for each in studied) and answers.columns:
        studied = [each for each in strategies + markets if each.reason == "as chosen"]
    kept = set(studied)
    for each in strategies + markets:
        if each in kept:
            each.role = subject
        elif each.role == "market" and subject == "strategy":
            each.assign("benchmark", "a close beside an account")
        else:
            each.assign("ignored", "the market is studied instead")
    benchmarks = [each for each in candidates if each.role == "benchmark"]
    benchmarks.sort(key=lambda each: (each.column.name not in chosen, not each.says(Says.BENCHMARK)))
    if len(picked := [each.column.name for each in benchmarks if chosen.get(each.column.name) == "benchmark"]) > 1:
        raise InputError(f"{quote_some(picked)} are each chosen as the benchmark. Choose one.")
    for each in benchmarks[1:]:
        each.assign("ignored", f"another benchmark than {quote(benchmarks[0].column.name)}")
    return subject


def _subject(strategies: list[Candidate], markets: list[Candidate]) -> str:
    if not markets or any(each.reason == "as chosen" for each in strategies):
        return "strategy"
    if not strategies or any(each.reason == "as chosen" for each in markets):
        return "market"
    if any(each.says(_RESULT & ~Says.RETURN) for each in strategies):
        return "strategy"
    prices, others = (quote_some([each.column.name for each in some], 3) for some in (markets, strategies))
    raise ask(f"There are prices in {prices}, and what may be strategies in {others}. Choose what to study.", "subject")


def _rivals(candidates: list[Candidate]) -> list[Candidate]:
    return [each for each in candidates if each.role == "strategy"]


def _ignore_labels(candidates: list[Candidate]) -> None:
    """Row numbers, codes and parts of dates. What pandas leaves unnamed in front of named columns is its index."""
    for place, each in enumerate(candidates):
        column = each.column
        is_named = column.field in (Field.COUNTER, Field.TICKER, *CALENDAR_FIELDS) and not each.says(Says.STRATEGY)
        if place == 0 and not column.levels and candidates[-1].column.levels:
            each.assign("ignored", "numbers the rows")
        elif (is_named or place == 0 or not column.levels) and not np.nan_to_num(each.values % 1).any():
            steps = np.diff(each.values)
            counts = np.mean(np.abs(steps) == 1) > 0.5 and (each.shape.lowest < 2 or not column.levels)
            is_order = not column.levels and np.array_equal(np.sort(each.values), np.arange(len(each.values)))
            if counts or is_order or (is_named and len(column.levels[-1]) > 1) or (is_named and (steps > 0).all()):
                each.assign("ignored", "numbers or labels the rows")


def _keep_the_account(rivals: list[Candidate]) -> None:
    """A list of trades has one account. Its prices and sizes belong to single trades."""
    results = [each for each in rivals if each.says(_RESULT) and not each.name.ending & _ASIDE and each.shape.count]
    results = [each for each in results if not each.says(Says.BALANCE) or each.name.words[-1] != "value"] or rivals
    # A trade's return is on its position, so the money says more.
    best = min(results, key=lambda each: (each.unit in ("return", "cumulative"), bool(each.name.owner), _rank(each)))
    for each in rivals:
        each.assign(*(("strategy", "the result of each trade") if each is best else ("ignored", "describes a trade")))


def _ignore_parts(rivals: list[Candidate], closes: list[Candidate]) -> None:
    """Cash, drawdowns, costs and counts, unless a strategy merely has such a name. Also a close's own change."""
    has_account = bool(closes) or any(_is_plain_account(each) for each in rivals)
    for each in rivals:
        name = each.name
        is_part = each.says(_ASIDE) and (name.is_known or bool(name.ending & _ASIDE))
        is_statistic = each.says(Says.STATISTIC) and name.is_known and (has_account or each.says(Says.BENCHMARK))
        if (is_part or is_statistic) and (has_account or not each.swings):
            each.assign("ignored", "describes an account or a market")
        elif not each.says(_WORTH | Says.STRATEGY | Says.BENCHMARK) and (close := _twin(each, closes)):
            each.assign("ignored", f"moves as {quote(close.column.name)} does")


def _find_benchmarks(rivals: list[Candidate]) -> None:
    own = [each for each in rivals if each.says(_RESULT) and not each.says(Says.BENCHMARK | Says.INDEX)]
    earned = [each for each in own if Says.STRATEGY | Says.RETURN in each.name.says]
    for each in rivals:
        # Beside "strategy_return", a bare "return" is that of the market.
        is_bare = bool(earned) and each.name.says & _RESULT == Says.RETURN and not each.name.owner
        is_index = bool(own) and each.says(Says.INDEX) and not each.says(Says.STRATEGY) and _names_only_an_index(each)
        if each.says(Says.BENCHMARK) or is_index or (is_bare and not _twin(earned[0], [each])):
            is_usable = each.shape.step and each.unit
            each.assign(*(("benchmark", "named as a benchmark") if is_usable else ("ignored", "holds no returns")))


def _names_only_an_index(candidate: Candidate) -> bool:
    """ "CSI 300" and "spy_return" do, but "spy_momentum" does not."""
    return sum(not word.isdigit() and len(word) > 1 for word in candidate.name.owner.split()) <= 1


def _merge_by_owner(series: list[Candidate]) -> None:
    """ "ma20_equity" and "ma20_return" are one account. Two columns that are both called "equity" are two."""
    accounts: dict[tuple[str, int], list[Candidate]] = defaultdict(list)
    turns: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for each in series:
        if each.says(_RESULT | Says.BENCHMARK) or each.name.owner:
            turns[each.name.owner, each.name.words] += 1
            accounts[each.name.owner, turns[each.name.owner, each.name.words]].append(each)
    for forms in accounts.values():
        # "Momentum" and "Momentum Value" are two strategies, although "value" is a known word.
        best = min(forms, key=_rank) if len(forms) > 1 else forms[0]
        best = next((each for each in forms if each is not best and _shows_cash_flows(best, each)), best)
        for each in forms:
            if each is not best and (each.unit != best.unit or _is_plain_account(each) or _twin(each, [best])):
                each.assign("ignored", f"the same account as {quote(best.column.name)}")


def _rank(candidate: Candidate) -> tuple[object, ...]:
    """Lowest for the column that best stands for its account."""
    says = candidate.says
    is_own = says(Says.STRATEGY | Says.BENCHMARK | _WORTH)
    misses_payouts = says(Says.FUND_UNIT) and not says(Says.NET)
    unit_rank = _UNIT_RANKS.index(candidate.unit)
    is_weak = says(Says.BALANCE) and not says(Says.ACCOUNT)
    return (
        not candidate.shape.step,
        misses_payouts,
        says(Says.GROSS),
        not is_own,
        unit_rank,
        is_weak,
        not says(Says.NET),
    )


def _shows_cash_flows(account: Candidate, returns: Candidate) -> bool:
    """Whether an account follows these returns but for a few jumps, which are then no gains or losses."""
    if account.unit != "value" or returns.unit != "return" or not _twin(returns, [account]):
        return False
    changes, stated = account.values[1:] / account.values[:-1] - 1, returns.values[1:]
    scale = 100 if np.nanmedian(np.abs(stated / changes)[stated != 0]) > 10 else 1
    gaps = np.abs(changes - (np.expm1(stated / scale) if returns.says(Says.LOG) else stated / scale))
    return bool(0 < np.mean(gaps > _CASH_FLOW) < _RARE)


def _ignore_strangers(rivals: list[Candidate], closes: list[Candidate]) -> None:
    """A report on one account, or on a market, has many other columns. Only those that resemble it are rivals."""
    account = next((each for each in rivals if _is_plain_account(each)), None)
    named = [each for each in rivals if each.says(_RESULT & ~Says.RETURN & ~Says.BALANCE)] if closes else []
    model = account or next(iter(named), None)
    for each in rivals:
        if each is model or (each.says(Says.STRATEGY) and each.unit):
            each.reason = "named as an account" if each is model else each.reason
        elif model and not _resembles(each, model):
            each.assign("ignored", f"unlike the account {quote(model.column.name)}")
        elif not model and closes and not _may_be_a_strategy(each):
            each.assign("ignored", "describes a market")


def _ignore_other_units(rivals: list[Candidate]) -> None:
    """A curve and its own returns are one strategy. A few columns unlike all the others are none."""
    counts = Counter(each.unit for each in rivals)
    curves = [each for each in rivals if each.unit == "value"]
    for each in rivals if len(counts) > 1 else ():
        if each.unit != "value" and (curve := _twin(each, curves)):
            each.assign("ignored", f"the same account as {quote(curve.column.name)}")
    counts = Counter(each.unit for each in _rivals(rivals))
    for each in _rivals(rivals) if len(counts) > 1 else ():
        is_odd = counts[each.unit] < max(counts.values()) and each.unit != "cumulative" and not each.says(_RESULT)
        if is_odd or each.unit is None:
            each.assign("ignored", "unlike the other series")


def _is_plain_account(candidate: Candidate) -> bool:
    """Whether it is called "equity", "daily return" or the like, and nothing more."""
    is_worth_only = not candidate.says(_RESULT & ~_WORTH)
    is_misnamed = is_worth_only and candidate.unit == "return"  # As the returns of a value or an equity factor are.
    return candidate.says(_RESULT) and not (candidate.name.owner or candidate.says(Says.BENCHMARK) or is_misnamed)


def _resembles(one: Candidate, model: Candidate) -> bool:
    if one.unit != model.unit or not one.shape.step:
        return False
    if one.unit == "value":
        is_peak = (one.moves >= 0).all() and (model.moves < 0).any()
        return (
            not is_peak
            and one.shape.lowest > 0
            and math.isclose(one.shape.first, model.shape.first, rel_tol=_SAME_START)
        )
    is_alike = model.shape.step / _SAME_SIZE < one.shape.step < model.shape.step * _SAME_SIZE
    return is_alike and (one.swings or not model.swings)


def _may_be_a_strategy(candidate: Candidate) -> bool:
    """Beside a close: returns of a believable size, or a curve that starts from 1, 10, 100 and so on."""
    if candidate.unit == "value":
        return bool(candidate.shape.step) and candidate.shape.first > 0 and math.log10(candidate.shape.first) % 1 == 0
    is_small = candidate.shape.size < 0.1 and candidate.shape.lowest > -0.5
    return candidate.unit == "return" and candidate.swings and (is_small or candidate.says(Says.RETURN))


def _twin(one: Candidate, others: list[Candidate]) -> Candidate | None:
    """The first of the others that gains and loses with this one."""
    for other in others:
        moved = other.moves != 0
        if moved.sum() > 2 and np.mean(one.moves[moved] == other.moves[moved]) >= _TWINS:
            return other
    return None

"""What each column is for: proposed from names, values and identities, and then corrected by the caller."""

import math
import re
from collections import Counter, defaultdict

import numpy as np

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote, quote_some
from cv_engine.reading.ambiguity import ask
from cv_engine.reading.cells.vocabulary import ASIDE, CALENDAR_FIELDS, RESULT, WORTH, Field, read_name
from cv_engine.reading.meaning.bars import PART_OF_A_BAR, find_markets
from cv_engine.reading.meaning.candidates import Candidate
from cv_engine.reading.meaning.units import guess_unit, share_units
from cv_engine.reading.options import Answers
from cv_engine.reading.parameters import parse_parameters

_UNIT_RANKS = ("value", "return", "factor", "money", "cumulative_money", "cumulative", None)
"""Of one account's columns, the earliest here is taken. Its value comes first, being net of all costs."""
_TWINS = 0.9
"""Two columns are one series if they gain and lose together in this share of periods."""
_SAME_START, _SAME_SIZE = 0.05, 5
"""Rival curves start within this share of each other. Rival returns are within this factor in size."""
_LARGEST_COUNT = 20
_TYPICAL_RETURN, _WORST_RETURN = 0.1, -0.5
"""Beside a close, an unnamed column that goes beyond these is an indicator."""
_CASH_FLOW, _RARE = 0.02, 0.05
"""An account's change that misses its own return by this much, in few periods, is a deposit or a payout."""
_MOVES_WITH = 0.3
"""How closely an account's gains and losses are correlated with those of a market that it trades, at least."""
_TICKER = re.compile(r"\^?([A-Z]{1,5}|\d{4,6}|[A-Z]{2,5}USDT?)([-./=][A-Z]{1,4})?")
_WHAT_IS_TRADED = ("", "stock", "asset", "price", "close")
_CHOSEN = "as chosen"


def propose_roles(candidates: list[Candidate], *, are_trades: bool) -> None:
    """Every column starts as a strategy, and each step gives some of those that are left another role."""
    for each in candidates:
        each.unit, each.doubt = guess_unit(each)
    _ignore_labels(candidates)
    if are_trades:
        _keep_the_account(having(candidates, "strategy") or candidates)
        return
    closes = find_markets(having(candidates, "strategy"))
    _ignore_parts(having(candidates, "strategy"), closes)
    _find_benchmarks(having(candidates, "strategy"))
    _merge_by_owner(having(candidates, "strategy"))
    _merge_by_owner(having(candidates, "benchmark"))
    _ignore_strangers(having(candidates, "strategy"), closes)
    if rivals := having(candidates, "strategy"):
        share_units(rivals, having(candidates, "benchmark"))
        _ignore_other_units(rivals)
        if not (closes or having(candidates, "benchmark")):
            _find_traded_market(candidates, rivals[0])
    elif not closes:
        for each in having(candidates, "benchmark") or candidates[-1:]:
            each.assign("strategy", "the only kind of series there is")


def apply_answers(candidates: list[Candidate], answers: Answers) -> str:
    """Correct the proposal by the caller's choices, leave at most one benchmark, and return the subject."""
    chosen = dict(answers.roles) | ({answers.benchmark: "benchmark"} if answers.benchmark else {})
    for each in candidates:
        if each.column.name in chosen:
            each.assign(chosen[each.column.name], _CHOSEN)
        elif answers.columns and each.column.name in answers.columns:
            each.assign("market" if each.role == "market" or each.reason == PART_OF_A_BAR else "strategy", _CHOSEN)
    strategies, markets = having(candidates, "strategy"), having(candidates, "market")
    subject = answers.subject or _subject(strategies, markets)
    studied = (strategies or markets) if subject == "strategy" else (markets or strategies)
    if answers.columns:
        studied = [each for each in strategies + markets if each.reason == _CHOSEN]
    if not studied:
        raise InputError("No column is left as a strategy or a market. Give one of them that role.")
    kept, is_market_free = set(studied), subject == "strategy" and studied[0].role == "strategy"
    for each in strategies + markets:
        if each in kept:
            each.role = subject
        elif each.role == "market" and is_market_free:
            each.assign("benchmark", "a close beside an account")
        else:
            each.assign("ignored", "another column is studied")

    benchmarks = having(candidates, "benchmark")
    if len(picked := [each.column.name for each in benchmarks if chosen.get(each.column.name) == "benchmark"]) > 1:
        raise InputError(f"{quote_some(picked)} are each chosen as the benchmark. Choose one.")
    benchmarks.sort(key=lambda each: (each.column.name not in picked, not each.name.says("benchmark")))
    for each in benchmarks[1:]:
        each.assign("ignored", f"another benchmark than {quote(benchmarks[0].column.name)}")
    return subject


def benchmark_among(names: list[str]) -> str | None:
    """Of files or of a panel's series: the one called a benchmark, or else a well-known index beside strategies."""
    meanings = {name: read_name(name) for name in names}
    called_so = [name for name, meaning in meanings.items() if meaning.says("benchmark")]
    indexes = [name for name, meaning in meanings.items() if meaning.is_an_index]
    if indexes and _lists_markets([name for name in names if not meanings[name].is_an_index], len(indexes)):
        indexes = []
    return next(iter(called_so + indexes), None)


def having(candidates: list[Candidate], role: str) -> list[Candidate]:
    return [each for each in candidates if each.role == role]


def _subject(strategies: list[Candidate], markets: list[Candidate]) -> str:
    if not markets or any(each.reason == _CHOSEN for each in strategies):
        return "strategy"
    if not strategies or any(each.reason == _CHOSEN for each in markets):
        return "market"
    if any(each.name.says("strategy", "profit", *WORTH) for each in strategies):
        return "strategy"
    prices, others = (quote_some([each.column.name for each in some], 3) for some in (markets, strategies))
    raise ask(f"There are prices in {prices}, and what may be strategies in {others}. Choose what to study.", "subject")


def _ignore_labels(candidates: list[Candidate]) -> None:
    """Row numbers, codes, flags and counts. What pandas leaves unnamed in front of named columns is its index."""
    has_fractions = any(each.shape.size % 1 for each in candidates)
    for place, each in enumerate(candidates):
        column, shape = each.column, each.shape
        if place == 0 and not column.levels and candidates[-1].column.levels:
            each.assign("ignored", "numbers the rows")
        elif shape.size and not shape.size % 1 and not np.nan_to_num(each.values % 1).any():
            is_label = column.field in (Field.COUNTER, Field.TICKER, *CALENDAR_FIELDS) and len(column.name) > 1
            counts_up = shape.step == 1 and np.mean(np.abs(np.diff(each.values)) == 1) > 0.5
            is_index = not column.levels and np.array_equal(np.sort(each.values), np.arange(len(each.values)))
            # A curve that never left its start of 1 or 10 is still a variant.
            is_count = has_fractions and shape.size < _LARGEST_COUNT < shape.count and (shape.step or shape.lowest <= 0)
            if (is_label or is_index or is_count or (counts_up and shape.lowest < 2)) and not each.name.says(*RESULT):
                each.assign("ignored", "numbers, labels or counts the rows")


def _keep_the_account(rivals: list[Candidate]) -> None:
    """A list of trades has one account. Its prices, values and returns belong to single positions."""

    def rank(each: Candidate) -> tuple[object, ...]:
        name = each.name
        is_result = name.says(*RESULT) and name.ending not in ASIDE and name.words[-1] != "value" and each.shape.count
        return not is_result, each.unit in ("return", "cumulative"), not name.is_known, bool(name.owner), *_rank(each)

    for each in rivals:
        each.assign("ignored", "describes a trade")
    min(rivals, key=rank).assign("strategy", "the result of each trade")


def _ignore_parts(rivals: list[Candidate], closes: list[Candidate]) -> None:
    """Cash, drawdowns, costs and counts, unless a strategy merely has such a name. Also a close's own change."""
    has_account = bool(closes) or any(map(_is_plain_account, rivals))
    for each in rivals:
        name = each.name
        is_part = name.says(*ASIDE) and (name.is_known or name.ending in ASIDE)
        is_statistic = name.says("statistic") and name.is_known and (has_account or name.says("benchmark"))
        if is_part and not (has_account or name.is_known or "cash" in name.words):  # "low_turnover" may be a curve.
            is_part = not any(_resembles(each, other) for other in rivals[:3] if other is not each)
        if (is_part or is_statistic) and (has_account or not each.swings):
            each.assign("ignored", "describes an account or a market")
        elif closes and not name.says("strategy", "benchmark", *WORTH) and (close := _twin(each, closes)):
            each.assign("ignored", f"moves as {quote(close.column.name)} does")


def _find_benchmarks(rivals: list[Candidate]) -> None:
    """What is named so. Beside strategies, also a well-known index, and a bare "return" beside "strategy_return"."""
    indexes = [each for each in rivals if each.name.is_an_index]
    own = [each for each in rivals if each.name.says("strategy") or _is_plain_account(each)]
    others = [each.column.name for each in rivals if not each.name.is_an_index]
    if indexes and not own and _lists_markets(others, len(indexes)):
        indexes = []
    if own:  # Among other ways to weight a portfolio, equal weights are one more rival.
        indexes += [each for each in rivals if each.name.says("equal weights") and each.name.is_known]
    earned = next((each for each in own if each.name.says("strategy") and each.name.says("return")), None)
    returns = [each for each in rivals if each.name.says("return") and each.name.owner in _WHAT_IS_TRADED]
    bare = [each for each in returns if not each.name.says("strategy", *WORTH)]
    markets = {*indexes, *(each for each in bare if earned and not _twin(earned, [each]))}
    for each in rivals:
        if each in markets or each.name.says("benchmark"):
            if each.shape.step and each.unit:
                each.assign("benchmark", "named as a benchmark or a market")
            else:
                each.assign("ignored", "a benchmark without returns")


def _lists_markets(others: list[str], n_indexes: int) -> bool:
    """Whether the names beside some indexes are mostly more of the same: other indexes, or tickers."""
    if others and parse_parameters(others) is not None:
        return False
    n_markets = sum(bool(_TICKER.fullmatch(name)) or read_name(name).says("index") for name in others)
    return len(others) < n_indexes or 2 * n_markets > len(others)


def _find_traded_market(candidates: list[Candidate], account: Candidate) -> None:
    """A price under a ticker's name is the benchmark, if it is the only one that the account moves with."""
    found = [
        each
        for each in having(candidates, "ignored")
        if each.unit == "value"
        and each.shape.lowest > 0
        and not each.name.words
        and _TICKER.fullmatch(each.column.name)
        if np.corrcoef(each.moves, account.moves)[0, 1] > _MOVES_WITH
    ]
    if len(found) == 1:
        found[0].assign("benchmark", "a ticker that the account moves with")


def _merge_by_owner(series: list[Candidate]) -> None:
    """The columns "ma20_equity" and "ma20_return" are one account. Two that are both called "equity" are two."""
    accounts: dict[tuple[str, int], list[Candidate]] = defaultdict(list)
    turns: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for each in series:
        if each.name.owner or each.name.says("benchmark", *RESULT):
            turns[each.name.owner, each.name.words] += 1
            accounts[each.name.owner, turns[each.name.owner, each.name.words]].append(each)
    for forms in (forms for forms in accounts.values() if len(forms) > 1):
        best = min(forms, key=_rank)
        best = next((each for each in forms if _shows_cash_flows(best, each)), best)
        for each in forms:
            # "Momentum" and "Momentum Value" are two strategies, although "value" is a known word.
            if each is not best and (each.unit != best.unit or _is_plain_account(each) or _twin(each, [best])):
                each.assign("ignored", f"the same account as {quote(best.column.name)}")


def _ignore_strangers(rivals: list[Candidate], closes: list[Candidate]) -> None:
    """A report on one account, or on a market, has many other columns. Only those that resemble it are rivals."""
    accounts = [each for each in rivals if _is_plain_account(each)]
    if closes and not accounts:
        accounts = [each for each in rivals if each.name.says("strategy", "account", "profit")]
    named = set(accounts)
    for each in rivals:
        if each in named or (each.name.says("strategy") and each.unit):
            each.reason = "named as an account or a strategy"
        elif accounts and not _resembles(each, accounts[0]):
            each.assign("ignored", f"unlike the account {quote(accounts[0].column.name)}")
        elif closes and not accounts and not _may_be_a_strategy(each):
            each.assign("ignored", "describes a market")


def _ignore_other_units(rivals: list[Candidate]) -> None:
    """A curve and its own returns are one strategy. A few columns that are unlike all the others are none."""
    curves = [each for each in rivals if each.unit == "value"]
    for each in rivals:
        if each.unit != "value" and (curve := _twin(each, curves)):
            each.assign("ignored", f"the same account as {quote(curve.column.name)}")
    counts = Counter(each.unit for each in having(rivals, "strategy"))
    for each in having(rivals, "strategy") if len(counts) > 1 else ():
        is_odd = counts[each.unit] < max(counts.values()) and each.unit != "cumulative" and not each.name.says(*RESULT)
        if is_odd or each.unit is None:
            each.assign("ignored", "unlike the other series")


def _rank(candidate: Candidate) -> tuple[object, ...]:
    """Lowest for the column that best stands for its account. Each line counts before the next."""
    says = candidate.name.says
    return (
        not candidate.shape.step,
        says("fund unit") and not says("net"),
        says("gross"),
        not says("strategy", "benchmark", *WORTH),
        _UNIT_RANKS.index(candidate.unit),
        says("balance") and not says("account"),
        not says("net"),
    )


def _is_plain_account(candidate: Candidate) -> bool:
    """Whether it is called "equity", "daily return" or the like, and nothing more."""
    name = candidate.name
    if name.owner or name.says("benchmark"):
        return False
    # The returns of a value factor or of an equity fund are no account's worth.
    return name.says("strategy", "return", "profit") or (name.says(*WORTH) and candidate.unit != "return")


def _resembles(one: Candidate, model: Candidate) -> bool:
    if one.unit != model.unit or not one.shape.step:
        return False
    if one.unit == "value":
        is_running_peak = (one.moves >= 0).all() and (model.moves < 0).any()
        starts_alike = math.isclose(one.shape.first, model.shape.first, rel_tol=_SAME_START)
        return starts_alike and one.values[0] != 0 and not is_running_peak
    is_alike = model.shape.step / _SAME_SIZE < one.shape.step < model.shape.step * _SAME_SIZE
    return is_alike and (one.swings or not model.swings)


def _may_be_a_strategy(candidate: Candidate) -> bool:
    """Beside a close: returns of a believable size, or a curve that starts from 1, 10, 100 and so on."""
    shape = candidate.shape
    if candidate.unit == "value":
        return bool(shape.step) and shape.first > 0 and math.log10(shape.first) % 1 == 0
    is_small = shape.size < _TYPICAL_RETURN and shape.lowest > _WORST_RETURN
    return candidate.unit == "return" and candidate.swings and (is_small or candidate.name.says("return"))


def _twin(one: Candidate, others: list[Candidate]) -> Candidate | None:
    """The first of the others whose gains and losses this one shares."""
    for other in others:
        n_moves = np.count_nonzero(other.moves)
        if n_moves > 2 and np.count_nonzero(one.moves * other.moves > 0) >= _TWINS * n_moves:
            return other
    return None


def _shows_cash_flows(account: Candidate, returns: Candidate) -> bool:
    """Whether an account follows these returns but for a few jumps, which are then no gains or losses."""
    if account.unit != "value" or returns.unit != "return" or returns.name.says("log") or not _twin(returns, [account]):
        return False
    changes, stated = account.values[1:] / account.values[:-1] - 1, returns.values[1:]
    misses = min(np.mean(np.abs(changes - stated / scale) > _CASH_FLOW) for scale in (1, 100))
    return bool(0 < misses < _RARE)

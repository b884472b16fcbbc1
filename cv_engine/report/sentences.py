"""The sentence under each chart, computed from its result. All are plain text, since they may hold users' names."""

import math

import numpy as np
import pandas as pd

from cv_engine import CSCVResult, Paths
from cv_engine._core.checks import Floats
from cv_engine._core.wording import quote, quote_some, time_text
from cv_engine.diagnostics import GapCheck, LjungBox
from cv_engine.overfitting.comparisons import Dominance
from cv_engine.sharpe import Deflation
from cv_engine.study.datasets import Dataset
from cv_engine.study.path_views import PathView
from cv_engine.study.ranking import Ranking
from cv_engine.study.split_views import SplitView
from cv_engine.study.study import Study

PBO_BLIND_SPOTS = (
    "PBO says whether the ranking persists, not whether there is an edge. Equally good variants give 0.5, and a "
    "family of losers scores low if the cheapest always wins. Read the winner's Sharpe too.",
    "It takes the returns as honest. Look-ahead, or scaling on the full sample, flatters it.",
    "Each variant must be the same rule in every block. A fitted model's returns must come from purged walk-forward, "
    "not from k-fold or CPCV.",
    "A change of regime is averaged away, and variants that you left out are not counted.",
    "PBO is noisy itself, which is why the no-skill range stands beside it.",
)


def number(value: float, digits: int = 2) -> str:
    """With a true minus, no minus on a rounded zero, and a word where there is no value."""
    return f"{value:z,.{digits}f}".replace("-", "−") if math.isfinite(value) else "undefined"


def percent(share: float, digits: int = 0) -> str:
    return f"{number(100 * share, digits)} %"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def data(study: Study) -> str:
    periods, found = study.periods, study.data
    dated = isinstance(periods, pd.DatetimeIndex) and len(periods)
    notes = () if study.has_positions else found.window.notes
    span = f" from {time_text(periods[0])} to {time_text(periods[-1])}" if dated and not notes else ""
    parts = [f"{found.name}: {count(len(periods), 'period')}{span}, at {found.periods_per_year:,.0f} a year."]
    parts += notes
    if found.held is not None:
        parts.append(f"The last {count(len(found.held), 'period')} are held out.")
    if study.settings.rf:
        parts.append(f"Every Sharpe is over a risk-free rate of {study.settings.rf:g} % a year.")
    if study.lowered:
        values = ", ".join(f"{name} = {getattr(study.settings, name)}" for name in study.lowered)
        parts.append(f"The history is short, so these start below their defaults: {values}.")
    return " ".join([*parts, found.about]).strip()


def reading(found: Dataset) -> list[str]:
    """How a file was read."""
    return [] if found.table is None else list(found.table.notes)


def holdout(name: str, found: Paths) -> str:
    low, high = found.sampling_interval()
    return (
        f"{quote(name)}, settled on the earlier dates, has a Sharpe of {number(found.sharpe[0])} on the "
        f"{len(found.returns):,} periods held out (95 % sampling interval: {number(low)} to {number(high)})."
    )


def variants(study: Study) -> str:
    if not study.has_positions:
        return "The variants are the data's columns."
    return f"The variants are moving-average rules on {quote(study.settings.series)}, with lengths up to w."


def splits(view: SplitView) -> str:
    counts, n = view.counts, len(view.periods)
    text = (
        f"A split trains on {percent(counts.train / n)} of the {n:,} rows on average, and gives up "
        f"{percent((counts.purged + counts.embargoed) / n, 1)} around its test blocks. "
    )
    if counts.leaking:
        text += f"This embargo rule still trains on {number(counts.leaking, 1)} rows a split that touch a test label."
    else:
        text += "No training row touches a test label."
    if view.n_sheets > 1:
        text += f" Splits {view.shown[0]:,}–{view.shown[-1]:,} of {view.n_splits:,} are drawn; the counts cover all."
    return text


def nothing_to_train_on(view: SplitView) -> str:
    s = view.settings
    if s.scheme in ("expanding", "rolling"):
        return "The first split has nothing left to train on. Lower the label horizon h, or the groups N."
    gap = {"periods": "the embargo E", "share": "the embargo's share"}.get(s.embargo, "the feature lookback w")
    culprit = "the label horizon h" if view.counts.purged >= view.counts.embargoed else gap
    other = ", or the test groups k" if s.scheme == "cpcv" and s.k > 1 else ""
    return f"At least one split has nothing left to train on. Lower {culprit}{other}."


def paths(view: PathView) -> str:
    found, figures = view.paths, view.paths.summary()
    if math.isnan(figures["mean"]):
        return "The paths never vary, so they have no Sharpe ratio: the strategy holds no position."
    if found.n_paths == 1 or found.coincide:
        text = f"The Sharpe is {number(figures['mean'])}"
    else:
        text = (
            f"The {found.n_paths:,} paths have a mean Sharpe of {number(figures['mean'])}, "
            f"from {number(figures['worst'])} to {number(figures['best'])}"
        )
    low, high = figures["interval_low"], figures["interval_high"]
    verdict = "includes 0" if low <= 0 <= high else "lies above 0" if low > 0 else "lies below 0"
    text += f"; its 95 % sampling interval, {number(low)} to {number(high)}, {verdict}."
    if view.splitter is None:
        text += " These results were made elsewhere, so their purging cannot be verified."
    elif view.splitter.is_sampled:
        text += f" These paths are a seeded sample of all {view.splitter.total_paths:,}."
    if found.coincide:
        why = "every split gave the same returns, as a fixed series does"
        if len(set(found.chosen)) == 1:
            why = f"every split picks {quote(found.chosen[0])}, so nothing is refitted"
        text += f" All {found.n_paths:,} paths coincide: {why}."
    return text


def sharpes(view: PathView, threshold: float) -> str:
    above = int((view.paths.sharpe > threshold).sum())
    text = f"{above:,} of {count(view.paths.n_paths, 'path')} beat a Sharpe of {number(threshold, 1)}. "
    if view.forward is not None and (beside := view.beside_forward) is not None:
        text += (
            f"On the dates that both test, CPCV averages {number(beside.sharpe.mean())} "
            f"and walk-forward gets {number(view.forward.sharpe[0])}. "
        )
    elif view.splitter is not None:
        text += "Walk-forward is missing because its first split has nothing to train on. "
    return text + "The paths share one history, so judge luck by the interval, not by their spread."


def drawdowns(found: Paths) -> str:
    depths = -found.statistics()["max_drawdown"]
    return f"The deepest fall is {percent(depths.median())} on the typical path, and {percent(depths.max())} at worst."


def live(found: Paths, after: Floats) -> str:
    text = f"After costs and your haircuts the median path's Sharpe is {number(float(np.median(after)))}. "
    if math.isnan(even := found.break_even_cost_bps):
        return text + "Their turnover is not known, so there is no break-even cost."
    if even <= 0:
        return text + "The mean path does not beat the risk-free rate even at no cost."
    return text + f"A cost of {number(even, 1)} basis points a trade would take all of the mean path's excess return."


def residuals(test: LjungBox) -> str:
    found = "a pattern that the model missed" if test.p_value < 0.05 else "no pattern left in them"
    return (
        f"Ljung–Box on every h-th residual ({test.n_obs:,} of them, {count(test.lags, 'lag')}) gives "
        f"p = {number(test.p_value, 3)}: {found}. This test cannot see a short embargo."
    )


def gaps(check: GapCheck) -> str:
    verdict = "more than chance explains" if abs(check.difference) > 2 * check.error else "within chance"
    return (
        f"The mean Sharpe is {number(check.chosen)} under your embargo rule and {number(check.full)} under the full "
        f"gap: a difference of {number(check.difference)} ± {number(2 * check.error)} (two standard errors), {verdict}."
    )


def pbo(ranking: Ranking) -> str:
    result, test, figures = ranking.result, ranking.test, ranking.summary
    low, high = test.band
    text = (
        f"The in-sample best of {result.n_strategies:,} variants lands in the worse half in {percent(result.pbo)} of "
        f"{result.n_splits:,} splits: the probability of backtest overfitting (PBO). "
        f"No skill would give {number(low)} to {number(high)}"
    )
    if test.withheld is None:
        verdict = "so the ranking persists" if test.p_value <= 0.05 else "so this could be luck"
        text += f", {verdict} (p = {number(test.p_value, 3)})"
    text += (
        f". Out of sample the winner averages a Sharpe of {number(figures['out_of_sample_sharpe'])} "
        f"and loses in {percent(figures['probability_of_loss'])} of splits."
    )
    return text if test.withheld is None else f"{text} No p-value is given. {test.withheld}"


def pbo_small_print(result: CSCVResult) -> str:
    parts = [f"{result.n_blocks} blocks of {count(result.blocks.length, 'period')}."]
    if result.rows_left_out:
        parts.append(f"Left over at the end: {count(result.rows_left_out, 'row')}.")
    if result.left_out:
        parts.append(f"Left out because they never vary: {quote_some(result.left_out)}.")
    if result.share_at_zero:
        parts.append(f"In {percent(result.share_at_zero, 1)} of splits λ is exactly 0, and counts half.")
    if result.is_sampled:
        error = number(result.sampling_error, 3)
        parts.append(f"The splits are a seeded sample of {result.total_splits:,}, which adds ± {error} to PBO.")
    return " ".join(parts)


def ranks(ranking: Ranking) -> str:
    f = ranking.summary
    return (
        f"The winner's mean rank is {number(f['rank_mean'], 1)} of {ranking.result.n_strategies:,} (standard deviation "
        f"{number(f['rank_std'], 1)}, quartiles {f['rank_q25']:g} and {f['rank_q75']:g}), and it stays in the top "
        f"quarter in {percent(f['top_quartile_share'])} of splits. A lean to the right is overfitting; "
        "a hump at each end means the winner depends on the period."
    )


def in_against_out(ranking: Ranking) -> str:
    f = ranking.summary
    return (
        f"The winner's mean Sharpe goes from {number(f['in_sample_sharpe'])} in sample to "
        f"{number(f['out_of_sample_sharpe'])} out of sample. Ignore the downward slope: the two halves share one "
        "history, so it appears with real skill too."
    )


def winners(result: CSCVResult) -> str:
    shares = result.win_share
    return (
        f"{quote(shares.idxmax())} wins most often, in {percent(shares.max())} of splits; "
        f"{np.count_nonzero(shares):,} of the {result.n_strategies:,} variants win at least once."
    )


def dominance(found: Dominance) -> str:
    text = "Further right is better. "
    if found.first_order:
        return text + "The winner's curve is nowhere above the random pick's, so picking dominates in both orders."
    text += (
        f"The winner leads by up to {number(100 * found.most_ahead, 1)} percentage points and trails by up to "
        f"{number(100 * found.most_behind, 1)}. Any trailing rules out first-order dominance (better for everyone)"
    )
    if found.second_order:
        return text + ", but second-order dominance (better for anyone averse to risk) holds."
    return text + "; second-order dominance (better for anyone averse to risk) fails too, as one bad tail can decide."


def deflation(found: Deflation) -> str:
    text = f"{quote(found.best)} has a Sharpe of {number(found.sharpe)} over the whole history. "
    text += f"Taken alone, its probabilistic Sharpe (the confidence that it is above 0) is {number(found.psr)}"
    if found.n_trials > 1:
        text += (
            f". The best of {found.n_trials:,.0f} trials without skill would show {number(found.expected_max_sharpe)}, "
            f"which deflates that to {number(found.dsr)}"
        )
    if found.n_columns > 1 and found.effective_trials < 0.9 * found.n_trials:
        effective = found.effective_trials
        text += f" ({number(found.at(effective))} if the correlated columns count as {number(effective, 1)} trials)"
    if found.sharpe <= 0:
        return text + ". No length of record would confirm a Sharpe that is not positive."
    text += f". Confirming it at 95 % takes a track record of {number(found.min_track_record_years, 1)} years"
    if found.n_trials > 1:
        text += f", and a search this wide needs a backtest of {number(found.min_backtest_years, 1)} years"
    return text + f"; you have {number(found.n_obs / found.periods_per_year, 1)}."


def one_split(result: CSCVResult, split: int) -> str:
    return (
        f"{quote(result.names[result.winners[split]])} is best on the in-sample blocks, with a Sharpe of "
        f"{number(result.in_sample_sharpe[split])}. On the others it gets {number(result.out_of_sample_sharpe[split])} "
        f"and ranks {result.ranks[split]:g} of {result.n_strategies:,}, so λ = {number(result.logits[split])}."
    )


def one_strategy(study: Study, spread: float) -> str:
    why = "These are paths of one strategy (the median one is shown)" if study.data.paths else "There is one strategy"
    return (
        f"{why}, and PBO needs two or more variants to rank: bring one column of returns for each that you tried. "
        f"This one's Sharpe differs between two halves of its history by {number(spread)} (one standard deviation). "
        "The picture is symmetric by construction, so only its width says anything."
    )


def blocks(choices: pd.DataFrame, recommended: int) -> str:
    row = choices.loc[recommended].to_dict()
    why = "the most, up to 16, whose blocks hold about half a year or more"
    if row["block_years"] < 0.45:
        why = "the fewest that CSCV can use, though even these blocks hold under half a year"
    return (
        f"Use S = {recommended}: {why}. That gives {row['splits']:,.0f} splits and {row['block_length']:,.0f} periods "
        f"a block, in which a Sharpe has a standard error of {number(row['sharpe_error'], 1)}."
    )


def groups(choices: pd.DataFrame, n: int, k: int) -> str:
    own = choices[(choices["N"] == n) & (choices["k"] == k) & choices["possible"]]
    if own.empty:
        return (
            f"N = {n} with k = {k} leaves some split nothing to train on. Lower h or w, or move into the coloured area."
        )
    row = own.iloc[0]
    text = (
        f"N = {n} and k = {k} give {count(row['paths'], 'path')} for {row['fits']:,} fits, each trained on "
        f"{percent(row['training_share'])} of the rows; the gaps take {percent(row['lost_share'], 1)}. "
    )
    if row["training_share"] < 0.5:
        text += "That is under half the history, so the backtest judges a starved model. "
    return text.strip()


def groups_advice(choices: pd.DataFrame, advised: tuple[int, int] | None) -> str:
    blanks = "" if choices["possible"].all() else " Blank cells leave some split nothing to train on."
    if advised is None:
        return f"No choice trains on two thirds of the rows: the gaps are too long for this history.{blanks}"
    return (
        f"A good start is N = {advised[0]}, k = {advised[1]}: the most paths within 100 fits that train on two thirds "
        f"of the rows, in groups of half a year where there is room.{blanks}"
    )


def sweep(table: pd.DataFrame) -> str:
    tested = table.dropna(subset="no_skill_low")
    low, withheld = tested.index[tested["p_value"] <= 0.05], tested.index[tested["p_value"].isna()]
    text = f"PBO runs from {number(table['pbo'].min())} to {number(table['pbo'].max())}"
    text += f", and beats no skill (p ≤ 0.05) at S = {', '.join(map(str, low))}. " if len(low) else ". "
    if 0 < len(low) <= len(tested) / 4:
        text += f"With {len(tested)} values of S tested, that can happen by chance. "
    if len(withheld):
        text += f"At S = {', '.join(map(str, withheld))} the returns' memory outlasts a block, so no p-value is given. "
    elif not len(low):
        text += "It is nowhere below what no skill would give. "
    if table["sampling_error"].any():
        text += "Above S = 16 the splits are sampled, and only the labelled S are tested. "
    return text + "Never choose S by its PBO: short blocks make a passing edge look lasting."


def by_k(found: dict[int, Paths]) -> str:
    first, last = min(found), max(found)
    text = f"The mean Sharpe is {number(found[first].summary()['mean'])} at k = {first}"
    if last > first:
        text += f" and {number(found[last].summary()['mean'])} at k = {last}, where the least is left to train on"
    return text + ". Each dot is a path; where there are very many, a seeded sample is drawn."

"""Whether picking the best variant keeps working: PBO, and the other readings of CSCV's splits."""

import numpy as np
import pandas as pd

from cv_engine import overfitting, plot
from cv_engine._core.wording import counted, number_text, percent_text, quote, quote_some
from cv_engine.overfitting import CSCVResult
from cv_engine.report import sentences
from cv_engine.report.panels.panel import Chart, Number, Panel
from cv_engine.report.panels.verdict import deflated_number
from cv_engine.study.settings import METRICS
from cv_engine.study.study import Study

BLIND_SPOTS = (
    "PBO says whether the ranking persists. It does not say whether there is an edge.",
    "Equally good variants give 0.5.",
    "PBO can be low when every variant loses money, if the same one always loses least.",
    "It takes the returns as honest. Look-ahead, or scaling on the full sample, makes it look better.",
    "Each variant must be the same rule in every block. A fitted model's returns must come from purged walk-forward.",
    "It averages over changes of regime, and cannot count the variants that you left out.",
    "A slow, faint drift cannot be told from an edge, so any finding holds only within this history.",
)

_ANSWERS = {
    "yes": "Picking the best variant keeps working.",
    "no": "Picking the best variant does not work.",
    "cannot tell": "This history cannot tell whether picking the best variant works.",
}
NO_PARAMETER = "-"
"""What `parameter_up` holds for a picture over one parameter."""
_WARM_UP_PERIODS = 10
_ALMOST_ALWAYS = 0.9


def pbo(study: Study) -> Panel:
    """PBO against its no-skill range, and the CDF of the winner's logit rank."""
    test = study.variants.no_skill(study.ranking)
    result = test.ranking
    winner = number_text(float(result.out_of_sample_sharpe.mean()))
    loses = percent_text(result.probability_of_loss)
    numbers = [
        Number(
            "PBO",
            number_text(test.pbo, test.digits),
            "The probability of backtest overfitting: how often the best variant on one half of the history "
            "lands in the worse half on the other. Lower is better.",
        ),
        Number("No skill would give", sentences.interval(*test.band, test.digits), "PBO's 5–95 % range without skill."),
        Number("Winner's Sharpe out of sample", winner, "Its mean annualised Sharpe on the half that did not pick it."),
        Number("Probability of loss", loses, "How often the winner loses money on the half that did not pick it."),
        deflated_number(study.variants.deflation(study.settings.n_trials)),
    ]
    chart = Chart("CDF of the logit rank", plot.logits.drawing(result), f"{_ANSWERS[test.answer]} {test.reason}")
    afterwards = f"Out of sample, the winner averages a Sharpe of {winner} and loses money in {loses} of the splits."
    return Panel([chart], numbers, [afterwards, *caveats(study)])


def caveats(study: Study) -> list[str]:
    """Signs that a file's columns are not like-for-like strategies."""
    if study.market is not None or study.data.is_simulated or not study.has_variants:
        return []
    returns, found = study.variants.returns(), []
    values = returns.to_numpy()
    has_traded = values[:, ~values[:_WARM_UP_PERIODS].any(axis=0)] != 0
    if len(first_trades := has_traded.argmax(axis=0)[has_traded.any(axis=0)]):
        found.append(
            f"{len(first_trades):,} of the variants begin with up to {first_trades.max():,} returns of 0, which count "
            "as being out of the market. If they are a warm-up, leave those cells empty."
        )
    best = study.variants.deflation(study.settings.n_trials).best
    if (returns[best] > 0).mean() > _ALMOST_ALWAYS:
        found.append(f"{quote(best)} almost never loses. If it is a cash rate, set its role to ignored.")
    return found


def ranks(study: Study) -> Panel:
    result = _result(study)
    sentence = (
        f"The winner stays in the top quarter in {percent_text(result.summary()['top_quartile_share'])} of the splits. "
        "A lean to the right is overfitting. A hump at each end means that the winner depends on the period."
    )
    return Panel([Chart("Histogram of ranks", plot.ranks.drawing(result), sentence)], sentences=[small_print(result)])


def small_print(result: CSCVResult) -> str:
    """How the history was cut, and what was left out."""
    parts = [
        f"{result.n_blocks} blocks of {counted(result.blocks.length, 'period')} give {result.total_splits:,} splits."
    ]
    if result.is_sampled:
        parts.append(f"A sample of them is scored, which adds ± {number_text(result.sampling_error, 3)} to PBO.")
    if result.rows_left_out:
        parts.append(f"Left over at the end: {counted(result.rows_left_out, 'period')}.")
    if result.left_out:
        parts.append(f"Left out because they never vary: {quote_some(result.left_out)}.")
    if result.share_at_zero:
        parts.append(
            f"In {percent_text(result.share_at_zero, 1)} the winner lands in the very middle, and counts half."
        )
    return " ".join(parts)


def in_against_out(study: Study) -> Panel:
    result = _result(study)
    inside, outside = (
        number_text(float(each.mean())) for each in (result.in_sample_sharpe, result.out_of_sample_sharpe)
    )
    sentence = (
        f"The winner's mean Sharpe goes from {inside} in sample to {outside} out of sample. "
        "Ignore the downward slope: the two halves share one history, so it appears with real skill too."
    )
    return Panel([Chart("In against out of sample", plot.in_against_out.drawing(result), sentence)])


def winners(study: Study) -> Panel:
    result = _result(study)
    shares = result.win_share
    sentence = (
        f"{quote(shares.idxmax())} wins most often, in {percent_text(shares.max())} of the splits. "
        f"{np.count_nonzero(shares):,} of the {result.n_strategies:,} variants win at least once."
    )
    return Panel([Chart("Who wins", plot.winners.drawing(result), sentence)])


def parameters(study: Study) -> Panel:
    """The Sharpe and the share of wins over the sweep's parameters, if it has any, and a row for every variant."""
    swept, sharpes, wins = study.variants.parameters(), study.variants.sharpes(), _result(study).win_share
    charts = []
    if swept is not None:
        chosen = {"across": study.settings.parameter_across, "up": study.settings.parameter_up}
        axes = {axis: name for axis, name in chosen.items() if name in swept.columns}
        if chosen["up"] == NO_PARAMETER or (axes.get("up") is not None and axes.get("up") == axes.get("across")):
            axes["up"] = ""
        about = {
            "sharpe": (
                "Sharpe by parameter",
                "Trust a plateau, where neighbours do about as well. A lone spike is luck.",
            ),
            "wins": (
                "Share of wins by parameter",
                f"{quote(wins.idxmax())} wins most often, in {percent_text(wins.max())} of the splits.",
            ),
        }
        for shown, (name, sentence) in about.items():
            drawing = plot.parameters.drawing(
                swept, sharpes, wins=wins, show=shown, across=axes.get("across"), up=axes.get("up")
            )
            charts.append(Chart(name, drawing, sentence))
    return Panel(charts, tables=[variants_table(study).round({"Sharpe": 2, "Share of wins (%)": 1})], side_by_side=True)


def variants_table(study: Study) -> pd.DataFrame:
    """Every variant, the best first."""
    sharpes, swept = study.variants.sharpes(), study.variants.parameters()
    wins = 100 * _result(study).win_share.reindex(sharpes.index, fill_value=0)
    table = pd.DataFrame({"Variant": sharpes.index.map(str), "Sharpe": sharpes, "Share of wins (%)": wins})
    if swept is not None:
        table = table.join(swept.rename(columns={name: f"{name} (parameter)" for name in table.columns}))
    return table.sort_values("Sharpe", ascending=False).reset_index(drop=True)


def one_split(study: Study) -> Panel:
    """One CSCV split: its blocks, its winner, and where that winner lands."""
    result = _result(study)
    split = min(study.settings.cscv_split, result.n_splits - 1)
    sentence = (
        f"{quote(result.winner_of(split))} has the best {METRICS[result.metric]} on the in-sample blocks. "
        f"On the other blocks it ranks {result.ranks[split]:g} of {result.n_strategies:,}, "
        f"so its logit λ is {number_text(result.logits[split])}."
    )
    return Panel(
        [
            Chart("The split's blocks", plot.split_blocks.drawing(result, split)),
            Chart("Where its winner lands", plot.split_outcome.drawing(result, split), sentence),
        ]
    )


def dominance(study: Study) -> Panel:
    """The winner's out-of-sample Sharpes against those of a random pick."""
    found = study.variants.dominance(study.ranking)
    if found.first_order:
        sentence = "The winner's curve lies to the right of a random pick's everywhere (first-order dominance)."
    elif found.second_order:
        sentence = "The curves cross, but the winner's has the milder bad outcomes (second-order dominance)."
    else:
        sentence = "The winner does not dominate a random pick: its worst outcomes are no better."
    sentence += " Further right is better. This describes these splits, and is no test of luck."
    return Panel([Chart("Dominance", plot.dominance.drawing(found), sentence)])


def degradation(study: Study) -> Panel:
    """The best variant against itself, between two halves of its history."""
    best, settings = study.variants.deflation(study.settings.n_trials).best, study.settings
    returns = study.variants.returns()[best]
    differences = overfitting.degradation(returns, settings.n_blocks, rng=settings.seed, **study.rates.keywords)
    sentence = (
        f"The Sharpe of {quote(best)} typically differs by {number_text(differences.std())} between two halves of "
        "its history. The picture is always symmetric, so only its width says anything."
    )
    return Panel([Chart("Degradation", plot.degradation.drawing(differences), sentence)])


def _result(study: Study) -> CSCVResult:
    return study.variants.cscv(study.ranking)

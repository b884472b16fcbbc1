"""Whether the best variant beat its benchmark by more than luck."""

from cv_engine import plot
from cv_engine._core.wording import number_text, quote
from cv_engine.backtesting import Paths
from cv_engine.overfitting import Deflation, Verdict
from cv_engine.report import sentences
from cv_engine.report.panels.one_curve import sharpe_numbers
from cv_engine.report.panels.panel import Answer, Chart, Number, Panel
from cv_engine.study.study import Study

_HEIGHT = 300
_DECIDED = {"yes": "beat", "no": "did not beat", "cannot tell": "may or may not have beaten"}


def answers(study: Study) -> Panel:
    """The three answers, the judged strategy's curve, and its Sharpe against luck."""
    verdict = study.verdict
    returns = study.variants.returns()[verdict.strategy]
    growth = float(Paths.of_series(returns).equity()[-1, 0])
    judged = f"{quote(verdict.strategy)} turned 1 into {number_text(growth)}"
    if study.variants.count > 1:
        judged += f". Of the {study.variants.count:,} variants, it has the best Sharpe beyond {_rival(verdict)}"
    curve = plot.growth.drawing(returns, benchmark=study.variants.benchmark(), height=_HEIGHT)
    return Panel(
        [Chart("Equity curve of the judged strategy", curve, f"{judged}."), _luck_chart(verdict, _HEIGHT)],
        _numbers(verdict),
        [sentences.smoothing(verdict.estimate)],
        answers=[Answer(*each) for each in verdict.answers],
        side_by_side=True,
    )


def luck(study: Study) -> Panel:
    """The reality check."""
    verdict = study.verdict
    return Panel([_luck_chart(verdict)], _numbers(verdict), [sentences.smoothing(verdict.estimate)])


def one_strategy(study: Study) -> Panel:
    """The same for data that has no variants to rank."""
    verdict = study.verdict
    about = "How sure one can be that the true Sharpe beyond the benchmark is above 0, if nothing else was tried."
    numbers = [*_numbers(verdict), Number("Probabilistic Sharpe (0–1)", number_text(verdict.deflation.psr), about)]
    if verdict.n_trials > 1:
        numbers.append(deflated_number(verdict.deflation))
    unranked = "PBO needs several variants to rank. Bring the returns of each that you tried."
    return Panel([_luck_chart(verdict)], numbers, [sentences.smoothing(verdict.estimate), unranked])


def deflation(study: Study) -> Panel:
    """The deflated Sharpe against the number of trials."""
    found = study.variants.deflation(study.settings.n_trials)
    beyond = "" if found.benchmark is None else f" beyond {quote(found.benchmark)}"
    kind = "deflated" if found.n_trials > 1 else "probabilistic"
    sentence = (
        f"{quote(found.best)} {'passes' if found.passes else 'fails'} this test. "
        f"Its {kind} Sharpe is {_dsr_text(found)}, and it takes 0.95 to pass."
    )
    if found.is_ruined:
        detail = "It lost everything."
    else:
        detail = f"Its Sharpe{beyond} is {number_text(found.sharpe)}."
        if found.n_trials > 1:
            luckiest = number_text(found.expected_max_sharpe)
            detail += f" The luckiest of {found.n_trials:,.0f} variants without skill would show {luckiest}."
    return Panel([Chart("Deflated Sharpe by trials", plot.deflation.drawing(found), sentence)], sentences=[detail])


def deflated_number(found: Deflation) -> Number:
    about = "How sure one can be that the best variant beats the luckiest of so many tries. It takes 0.95 to pass."
    return Number("Deflated Sharpe (0–1)", _dsr_text(found), about)


def _dsr_text(found: Deflation) -> str:
    """A failing value is never rounded up to the pass mark."""
    return number_text(found.dsr if found.passes else min(found.dsr, 0.94))


def _numbers(verdict: Verdict) -> list[Number]:
    numbers = sharpe_numbers(verdict.estimate)
    if verdict.beta is not None:
        numbers += [
            Number("β to the benchmark", number_text(verdict.beta), "How much the strategy moves with its benchmark."),
            Number(
                "Sharpe beyond the benchmark",
                number_text(verdict.deflation.sharpe),
                "The Sharpe of what is left once β times the benchmark's return is taken away.",
            ),
        ]
    return numbers


def _luck_chart(verdict: Verdict, height: int = 340) -> Chart:
    check = verdict.check
    sentence = f"{quote(verdict.strategy)} {_DECIDED[verdict.beats_benchmark]} {_rival(verdict)} by more than luck. "
    if check.is_ruined or verdict.is_its_benchmark:
        sentence += verdict.answers[0][2]
    else:
        luck = "Luck alone" if check.n_trials == 1 else f"The luckiest of {check.n_trials:,.0f} variants"
        sentence += (
            f"{luck} reaches a Sharpe of "
            f"{number_text(check.bar)} one time in twenty. This one has {number_text(check.statistic)}"
            f"{'' if verdict.benchmark is None else ' beyond its benchmark'}."
        )
    return Chart("The Sharpe against luck", plot.luck.drawing(check, height=height), sentence)


def _rival(verdict: Verdict) -> str:
    return "cash" if verdict.benchmark is None else quote(verdict.benchmark)

import pandas as pd
import streamlit as st

from cv_engine.plot import overfitting_figures as figures
from cv_engine.report import sentences, snippets
from cv_engine.study import ranking as overfitting
from pages.ui import controls, show, state

HOW_IT_WORKS = r"""
CSCV cuts the returns of $M$ variants into $S$ equal blocks. (Some texts write $N$ for $M$ and $k$ for $S$.) For each of
the $\binom{S}{S/2}$ ways to take half of the blocks, it picks the best variant there, and finds its rank $r$ on the
other half, with 1 the best. Then $\lambda = \ln\frac{r}{M+1-r}$, and **PBO** is the share of splits with $\lambda>0$,
plus half of those with $\lambda=0$.

Without skill the rank is uniform, which makes $\lambda$ logistic; the standard normal is the customary reference.
The **no-skill range** comes from flipping the signs of whole blocks at random, 499 times.

The **deflated Sharpe** is the probability that the best variant's true Sharpe beats what the best of so many unskilled
trials would show. It is not 1 − PBO.
"""

study = state.study("overfitting")
s = study.settings

with st.sidebar:
    controls.slider("S", s)
    controls.slider("w", s, off=None if study.has_positions else "Only the built-in rules depend on w.")
    controls.cost(study)
    controls.select("metric", s)
    controls.number("trials", s, placeholder="those in the data")
    controls.variants(study)
    controls.number("rf", s)

show.title("Was picking the best backtest just luck?", study)
with show.explaining(stop=True), show.working("Scoring every split…"):
    deflation = overfitting.deflation(study)
    ranking = overfitting.ranking(study) if overfitting.can_rank(study) else None
    differences = None if ranking else overfitting.degradation(study)
deflated = sentences.number(deflation.dsr), "The confidence that the best variant beats the luck of so many trials."

if differences is not None:
    show.figures(
        {
            "Sharpe": (sentences.number(deflation.sharpe), "Annualised, over the whole history."),
            "Probabilistic Sharpe (0–1)": (
                sentences.number(deflation.psr),
                "The confidence that the true Sharpe is above 0.",
            ),
            "Deflated Sharpe (0–1)": deflated,
        }
    )
    show.chart(figures.degradation(differences), "Degradation", sentences.one_strategy(study, differences.std()))
    show.chart(figures.deflation(deflation), "Deflated Sharpe by trials", sentences.deflation(deflation))
elif ranking is not None:
    result, summary = ranking.result, ranking.summary
    show.figures(
        {
            "PBO": (sentences.number(result.pbo), "The probability of backtest overfitting. Lower is better."),
            "No skill would give": (" to ".join(map(sentences.number, ranking.test.band)), "PBO's 5–95 % range."),
            "Winner out of sample": (sentences.number(summary["out_of_sample_sharpe"]), "Its mean annualised Sharpe."),
            "Probability of loss": (sentences.percent(result.probability_of_loss), "The winner's, out of sample."),
            "Deflated Sharpe (0–1)": deflated,
        }
    )
    show.chart(figures.logit_cdf(result, height=370), "CDF of the logit rank", sentences.pbo(ranking))
    for caveat in overfitting.caveats(study):
        show.problem(caveat)
    show.fold("What PBO cannot see", lambda: st.markdown("\n".join(f"- {line}" for line in sentences.PBO_BLIND_SPOTS)))

    labels = "Ranks", "In against out of sample", "Who wins", "Dominance", "Deflated Sharpe", "One split, step by step"
    for tab in show.tabs("reading", *labels):
        if tab == "Ranks":
            show.chart(figures.rank_histogram(result), "Histogram of ranks", sentences.ranks(ranking))
        elif tab == "In against out of sample":
            show.chart(figures.in_against_out(result), tab, sentences.in_against_out(ranking))
        elif tab == "Who wins":
            show.chart(figures.who_wins(result), tab, sentences.winners(result))
        elif tab == "Dominance":
            with show.working("Scoring every variant…"):
                dominance = overfitting.dominance(study)
            show.chart(figures.dominance(dominance), tab, sentences.dominance(dominance))
        elif tab == "Deflated Sharpe":
            show.chart(figures.deflation(deflation), "Deflated Sharpe by trials", sentences.deflation(deflation))
        else:
            split = min(s.step, result.n_splits - 1)
            with st.container(width=220):
                controls.number("step", s, high=result.n_splits - 1)
            show.chart(figures.split_blocks(result, split), "The split's blocks")
            show.chart(
                figures.split_outcome(result, split), "Where its winner lands", sentences.one_split(result, split)
            )
    st.text(f"{sentences.variants(study)} {sentences.pbo_small_print(result)}")

with st.container(horizontal=True):
    if ranking is not None:
        show.download("CSCV splits", ranking.result.to_frame)
    else:
        show.download("Degradation", lambda: pd.DataFrame({"in_minus_out": differences}).rename_axis("split"))
    show.download("Summary", lambda: pd.DataFrame([overfitting.numbers(deflation, ranking)]))
    show.report_button(study)
show.small_print(study, HOW_IT_WORKS, lambda: snippets.overfitting(study))

"""Thompson sampling against UCB as feedback slows: Table 1 of Chapelle and Li (2011)."""

from motslab import _text
from motslab.bandits import RetiringBandit
from motslab.plots import style
from motslab.policies.index import UCB, ChapelleLiUCB
from motslab.policies.thompson import BetaTS
from motslab.reproduce import Options, Report
from motslab.study.design import Study
from motslab.table import Table

#: By rounds between feedback: the regret of UCB and of Thompson sampling in that table, at T=10^6.
PUBLISHED = {
    1: (24_145, 9_105),
    3: (24_695, 9_199),
    10: (25_662, 9_049),
    32: (28_148, 9_451),
    100: (37_141, 11_550),
    316: (77_687, 21_594),
    1000: (226_220, 59_256),
}


POLICIES = {"their UCB": ChapelleLiUCB(), "BetaTS()": BetaTS(), "UCB(alpha=2)": UCB()}


def study_of(batch: int, options: Options) -> Study:
    return options.study(RetiringBandit(10, rate=1e-3, every=batch), POLICIES, batch=batch)


def reproduce(options: Options) -> Report:
    found = options.run_joined(study_of(batch, options) for batch in PUBLISHED)
    rows = []
    for result, (batch, (their_ucb, their_ts)) in zip(found, PUBLISHED.items(), strict=True):
        ucb, ts, own = (result[label].mean.value for label in POLICIES)
        theirs = {
            "published UCB": their_ucb,
            "published TS": their_ts,
            "published ratio": their_ucb / their_ts,
        }
        rows.append(
            {"batch": batch, "their UCB": ucb, "TS": ts, "ratio": ucb / ts, **theirs, "UCB": own}
        )
    table = Table.of_rows(rows)

    figure, (ax,) = style.panels(1, 1)
    found.plot("batch", ax, yscale="log")
    for name, colour in zip(("UCB", "TS"), style.COLOURS, strict=False):
        scaled = [regret * options.horizon / 1e6 for regret in table[f"published {name}"]]
        ax.plot(
            table["batch"], scaled, "x", color=colour, label=f"{name} in Chapelle and Li (2011)"
        )
    style.finish(ax, "Rounds between feedback", "Mean regret", "log", "log")
    set_up = (
        "Ten Bernoulli items with means from Beta(4, 4); each round one retires with chance 0.001."
        f" T={_text.count(options.horizon)}, {options.runs:,} runs, seed {options.seed}. The paper"
        " leaves details open. Our reading, which we chose after seeing its table: items are"
        " replaced only between batches, and their UCB has the index m + sqrt(m*ln(t)/n) + ln(t)/n,"
        " with t the item's age, so that each new item in turn takes a whole batch."
    )
    findings = [
        "ratio: their UCB's mean regret over Thompson sampling's.",
        "UCB: motslab's UCB(alpha=2), which gives a new item a tenth of its first batch.",
    ]
    return Report(set_up, table, findings, figure)

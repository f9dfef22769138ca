"""The MOTS theorem: worst-case regret stays within a constant of √(KT)."""

import math

from motslab.bandits import Bandit, BernoulliBandit, GaussianBandit
from motslab.bounds import minimax_lower_bound
from motslab.plots import style
from motslab.policies.index import MOSS, UCB
from motslab.policies.thompson import MOTS, MOTSJ, BetaTS, GaussianTS
from motslab.reproduce import Options, Report
from motslab.study.design import Study, grid
from motslab.table import Table

ARMS = [2**power for power in range(1, 11)]
#: Gaps in units of σ√(K/T).
GAPS = [1.0, 1.6, 2.5, 3.6, 5.0, 7.0, 10.0, 15.0]
#: The scale of a Bernoulli reward near ½, given to the Gaussian rewards too.
SIGMA = 0.5
POLICIES = [MOTS(), MOTSJ(), MOSS(), GaussianTS(), BetaTS(), UCB()]


def study_of(arms: int, options: Options) -> Study:
    def means(gap: float) -> list[float]:
        half = 0.5 * gap * SIGMA / math.sqrt(options.horizon)
        return [0.5 + half] + [0.5 - half] * (arms - 1)

    def gaussian(arms: int, gap: float) -> Bandit:
        return GaussianBandit(means(gap), SIGMA)

    def bernoulli(arms: int, gap: float) -> Bandit:
        return BernoulliBandit(means(gap))

    # Regret varies most between runs with few arms, where runs are also cheapest.
    size = {"runs": options.runs * max(1, 128 // arms), "horizon": options.horizon * arms}
    others = [policy for policy in POLICIES if policy != BetaTS()]
    on_gaussian = options.study(grid(gaussian, arms=arms, gap=GAPS), others, **size)
    return on_gaussian + options.study(grid(bernoulli, arms=arms, gap=GAPS), BetaTS(), **size)


def reproduce(options: Options) -> Report:
    if options.horizon < 100:
        raise ValueError(f"horizon, in rounds per arm, must be at least 100, got {options.horizon}")
    rows = options.run_joined(study_of(arms, options) for arms in ARMS).table().rows()
    for row in rows:
        unit = SIGMA * math.sqrt(row["arms"] * row["horizon"])
        row.update({name: row[name] / unit for name in ("mean", "low", "high")})

    figure, (by_arms, by_gap) = style.panels(1, 2, sharey=True)
    table, at_edge = Table(arms=ARMS), []
    for label in map(repr, POLICIES):
        own = [
            [row for row in rows if (row["policy"], row["arms"]) == (label, arms)] for arms in ARMS
        ]
        worst = Table.of_rows(max(gaps, key=lambda row: row["mean"]) for gaps in own)
        for ax, x, curve in ((by_arms, "arms", worst), (by_gap, "gap", Table.of_rows(own[-1]))):
            style.curve(style.axes(ax), label, *curve.select(x, "mean", "low", "high").values())
        table[label] = worst["mean"]
        at_edge += [
            f"{label} at K={row['arms']}"
            for row in worst.rows()
            if row["gap"] in (GAPS[0], GAPS[-1])
        ]
    bound = [minimax_lower_bound(arms, 10**6) / math.sqrt(arms * 10**6) for arms in ARMS]
    by_arms.plot(ARMS, bound, label="minimax lower bound", **style.BOUND)
    style.finish(by_arms, "Arms K", "Mean regret / (σ√(KT))", "log").set_title("Worst gap")
    style.finish(by_gap, "Gap / (σ√(K/T))", "").set_title(f"Each gap, at K = {ARMS[-1]}")
    style.share_legend(figure, [by_arms, by_gap])
    set_up = (
        f"Worst mean regret over gaps of {GAPS[0]:g} to {GAPS[-1]:g} times"
        f" sigma*sqrt(K/T), divided by"
        f" sigma*sqrt(KT). One best arm, T={options.horizon:,}*K, {options.runs:,} runs (more below"
        f" K=128), seed {options.seed}. Rewards are Gaussian with sigma={SIGMA}, and for BetaTS"
        " Bernoulli around 0.5."
    )
    edges = f"The maximum is at the grid's edge for {', '.join(at_edge)}; use more runs."
    findings = [
        edges if at_edge else "Every maximum lies inside the grid of gaps.",
        "A minimax optimal policy levels off as K grows; the others keep rising.",
    ]
    return Report(set_up, table, findings, figure)

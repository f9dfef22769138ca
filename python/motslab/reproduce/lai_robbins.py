"""Li and Chapelle's conjecture: Thompson sampling meets the Lai–Robbins bound."""

import math

from motslab import _text
from motslab.bandits import BernoulliBandit
from motslab.bounds import lai_robbins_constant
from motslab.intervals import estimate
from motslab.plots import style
from motslab.policies.index import UCB
from motslab.policies.thompson import BetaTS
from motslab.reproduce import Options, Report
from motslab.study.design import grid
from motslab.table import Table


def one_best(arms: int, gap: float) -> BernoulliBandit:
    return BernoulliBandit([0.5] + [0.5 - gap] * (arms - 1))


def reproduce(options: Options) -> Report:
    if options.horizon < 1000:
        raise ValueError(f"horizon must be at least 1,000, got {options.horizon}")
    horizons = [options.horizon // 10**power for power in range(len(str(options.horizon)) - 3)]
    horizons.append(horizons[-1] // 10)
    bandits = grid(one_best, arms=[10, 100], gap=[0.02, 0.1])
    policies = [BetaTS(), UCB(alpha=2, sigma=0.5)]
    found = options.run(options.study(bandits, policies, horizon=horizons))

    figure, panels = style.panels(2, 2)
    rows = []
    earlier = horizons[min(3, len(horizons) - 1)]
    for values, bandit, ax in zip(bandits.values, bandits, panels, strict=True):
        found.where(**values).plot("horizon", ax, per="ln T", bound="lai-robbins")
        ax.set(title=f"K = {values['arms']}, gap {values['gap']}", ylabel="Mean regret / ln T")
        constant = lai_robbins_constant(bandit)
        last, before = (found.result(**values, horizon=end) for end in (horizons[0], earlier))
        for label in last:
            ratio = last[label].mean.value / math.log(last.horizon) / constant
            growth = last[label].regret[:, -1] - before[label].regret[:, -1]
            slope = estimate(growth / math.log(last.horizon / earlier) / constant)
            row = {"policy": label, "regret": last[label].mean.value, "bound": constant}
            rows.append(
                values
                | row
                | {"ratio": ratio, "slope": slope.value, "low": slope.low, "high": slope.high}
            )
    style.share_legend(figure, panels)
    set_up = (
        f"Bernoulli arms, the best at 0.5: each horizon up to {_text.count(options.horizon)} on its"
        f" own, {options.runs:,} runs, seed {options.seed}."
    )
    findings = [
        "bound: the Lai–Robbins constant. ratio: regret/ln T over it, at the last horizon.",
        f"slope: the growth of regret in ln T since T={_text.count(earlier)}, over the constant,"
        " with its 95% interval. Both tend to 1 if a policy meets the bound, the slope first.",
    ]
    return Report(set_up, Table.of_rows(rows), findings, figure)

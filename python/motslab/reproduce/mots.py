"""The three experiments of the MOTS slides."""

import itertools

from motslab import _text
from motslab.bandits import mots_setting
from motslab.plots import style
from motslab.policies.index import MOSS, UCB
from motslab.policies.thompson import MOTS, MOTSJ, GaussianTS
from motslab.reproduce import Options, Report
from motslab.result import Result

TITLES = {
    1: "Setting 1: K = 50, gaps 0.1",
    2: "Setting 2: K = 100, gaps 0.1",
    3: "Setting 3: K = 50, gaps 0.1 to 1",
}


def order(result: Result) -> str:
    """The policies from least to most mean regret."""
    ranked = sorted(result, key=lambda label: result[label].mean.value)
    text: str = ranked[0]
    for better, worse in itertools.pairwise(ranked):
        text += f" {'<' if result.difference(worse, better).low > 0 else '≈'} {worse}"
    return text


def reproduce(options: Options) -> Report:
    alpha, rho = options.constants["alpha"], options.constants["rho"]
    chosen = [MOTS(alpha=alpha, rho=rho), MOTSJ(alpha=alpha), MOSS(alpha=alpha)]
    policies = list(dict.fromkeys([*chosen, MOTS(), MOSS(), GaussianTS(), UCB()]))
    bandits = {f"setting {number}": mots_setting(number) for number in TITLES}
    found = options.run(options.study(bandits, policies, checkpoints=None))

    figure, panels = style.panels(1, 3)
    for result, title, ax in zip(found, TITLES.values(), panels, strict=True):
        result.plot(ax, xscale="log").set_title(title)
        ax.set_xlim(left=min(1000, options.horizon / 100))
        ax.set_ylabel(ax.get_ylabel() if ax is panels[0] else "")
    style.share_legend(figure, panels)
    set_up = (
        f"MOTS (Jin et al. 2021) on unit Gaussian rewards: T={_text.count(options.horizon)},"
        f" {options.runs:,} runs, seed {options.seed}. The slides give no horizon, constants or run"
        f" count, so these are our choice: alpha={alpha:g} for MOTS, MOTS-J and MOSS alike, and"
        f" rho={rho:g}. MOTS and MOSS also run at their defaults, since their theorems"
        " are for alpha=4."
    )
    findings = [f"{name}: {order(result)}" for name, result in zip(bandits, found, strict=True)]
    table = found.table().select("bandit", "policy", "mean", "low", "high", "q25", "median", "q75")
    heading = "Order by mean regret; ≈ where the 95% interval of the difference includes zero:"
    return Report(set_up, table, [heading, *findings], figure)

"""Li and Chapelle's second question: how contextual regret grows, and what a poor prior costs."""

import itertools
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from motslab._checks import Floats
from motslab.contextual import EpochGreedy, Exp4, Hypotheses, LogisticBandit, ThompsonSampling
from motslab.intervals import Estimate, mean_interval
from motslab.plots import style
from motslab.policies.base import Policy
from motslab.reproduce import Options, Report
from motslab.study.design import Study
from motslab.study.findings import StudyResult
from motslab.table import Table

CONTEXTS = 4
LABELS = ("Thompson sampling", "Thompson sampling, mixed", "Epoch-greedy", "Exp4")
#: The gap of the second-best arm, by the horizon.
GAPS: dict[str, Callable[[int], float]] = {
    "Gap 0.1": lambda horizon: 0.1,
    "Gap 5/√T": lambda horizon: 5 / horizon**0.5,
}
PRIOR_WEIGHTS = [10.0**-power for power in range(1, 9)]
RESAMPLES = 2000


def tables(gap: float) -> Floats:
    """48 hypotheses × 3 arms × contexts: 3 places for the bad arm, and 2^4 orders of the others."""
    orders = ([0.6, 0.6 - gap, 0.2], [0.6 - gap, 0.6, 0.2])
    return np.array(
        [
            np.transpose([np.roll(order, shift + context) for context, order in enumerate(chosen)])
            for shift in range(3)
            for chosen in itertools.product(orders, repeat=CONTEXTS)
        ]
    )


def obstacle() -> Floats:
    """The truth and its rival agree on the safe arm, so playing that one teaches nothing."""
    safe = np.arange(2)[:, None] == np.arange(CONTEXTS) % 2
    return np.array([np.where(safe, 0.5, 0.7), np.where(safe, 0.5, 0.3)])


def study_of(label: object, means: Floats, prior: Floats, horizon: int, options: Options) -> Study:
    """Bernoulli rewards from the first table, under policies that know the set of tables."""
    logits = np.log(means / (1 - means))
    known = Hypotheses(logits, prior)
    mixed = ThompsonSampling(known, mix=horizon ** (-1 / 3))
    policies: list[Policy] = [ThompsonSampling(known), mixed, EpochGreedy(known), Exp4(known)]
    bandit = LogisticBandit(logits[0], contexts=[{index: 1} for index in range(CONTEXTS)])
    return options.study({label: bandit}, dict(zip(LABELS, policies, strict=True)), horizon=horizon)


def final_regrets(found: StudyResult, label: str) -> Floats:
    """Runs × cases."""
    return np.column_stack([result[label].regret[:, -1] for result in found])


def exponent(horizons: list[int], regrets: Floats) -> Estimate:
    """The least-squares slope of ln R against ln T, with a 95% interval from resampling the runs.

    A run meets the same contexts at every horizon, so whole runs are resampled.
    """
    runs = len(regrets)
    shares = np.random.default_rng(0).multinomial(runs, np.full(runs, 1 / runs), RESAMPLES) / runs
    means = np.vstack([regrets.mean(axis=0), shares @ regrets])
    slopes = np.polyfit(np.log(horizons), np.log(np.maximum(means, 1e-9)).T, 1)[0]
    return Estimate(float(slopes[0]), *np.quantile(slopes[1:], [0.025, 0.975]).tolist())


def draw(ax: Axes, x: list[int] | list[float], found: StudyResult, title: str, xlabel: str) -> None:
    for label in LABELS:
        mean, low, high = mean_interval(final_regrets(found, label))
        style.curve(style.axes(ax), label, x, mean, np.maximum(low, mean / 10), high)
    style.finish(ax, xlabel, "Mean regret", "log", "log").set_title(title)


def reproduce(options: Options) -> Report:
    if options.horizon < 10**4 or options.runs < 2:
        raise ValueError(
            "a fit needs a horizon of at least 10,000 and at least 2 runs,"
            f" got {options.horizon} and {options.runs}"
        )
    steps = round(2 * np.log10(options.horizon / 1000))
    horizons = [round(horizon) for horizon in np.geomspace(1000, options.horizon, steps + 1)]
    short = options.horizon // 10
    studies = [
        study_of(name, tables(gap(horizon)), np.ones(48), horizon, options)
        for name, gap in GAPS.items()
        for horizon in horizons
    ]
    studies += [
        study_of(weight, obstacle(), np.array([weight, 1 - weight]), short, options)
        for weight in PRIOR_WEIGHTS
    ]
    found = options.run_joined(studies)

    figure, panels = style.panels(1, 3)
    rows = []
    for ax, name in zip(panels, GAPS, strict=False):
        own = found.where(bandit=name)
        draw(ax, horizons, own, name, "Horizon T")
        for label in LABELS:
            regrets = final_regrets(own, label)
            fit = exponent(horizons, regrets)
            row = {"instance": name.replace("√T", "sqrt(T)"), "policy": label}
            fitted = {"exponent": fit.value, "low": fit.low, "high": fit.high}
            fitted["at the end"] = exponent(horizons[-3:], regrets[:, -3:]).value
            rounded = {key: round(value, 3) for key, value in fitted.items()}
            rows.append({**row, **rounded, "R(T)": float(regrets[:, -1].mean())})
    by_prior = StudyResult(found.cases[-len(PRIOR_WEIGHTS) :])
    title = f"A poor prior, T = {short:,}"
    draw(panels[2], PRIOR_WEIGHTS, by_prior, title, "Prior weight of the true model")
    panels[2].xaxis.set_inverted(True)
    style.share_legend(figure, panels, columns=4)

    set_up = (
        f"R(T) at {len(horizons)} horizons from 1,000 to {options.horizon:,}, each run on its own;"
        f" {options.runs:,} runs, seed {options.seed}. In each of {CONTEXTS} contexts, 3 Bernoulli"
        " arms have means 0.6, 0.6 - gap and 0.2, in the order that one of 48 equally likely"
        " hypotheses gives. The mixture plays uniformly with chance T^(-1/3). The exponent is the"
        " slope of ln R against ln T; low and high are its 95% interval over runs, and the next"
        " column fits only the last three horizons."
    )
    ends = {label: final_regrets(by_prior, label).mean(axis=0)[[0, -1]] for label in LABELS}
    changes = "; ".join(f"{label} {a:,.0f} to {b:,.0f}" for label, (a, b) in ends.items())
    findings = [
        "An exponent describes these horizons and instances, and proves no bound.",
        f"As the true model's prior weight falls from 1e-1 to 1e-8, regret at T={short:,} goes:"
        f" {changes}. Never trying the better arm costs {0.2 * short:,.0f}.",
    ]
    return Report(set_up, Table.of_rows(rows), findings, figure)

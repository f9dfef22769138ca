"""How many visitors a test needs, and what it costs, under several policies."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from motslab import _checks
from motslab._checks import Floats
from motslab.bandits import BernoulliBandit
from motslab.intervals import Estimate, estimate
from motslab.policies.best_arm import TopTwo, Uniform
from motslab.policies.thompson import BetaTS
from motslab.simulation import simulate
from motslab.stopping import SequentialTest
from motslab.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EVEN, THOMPSON = "Even split", "Thompson sampling"
#: Each policy by its label, with the code that makes it.
POLICIES = {
    EVEN: (Uniform(), "ml.Uniform()"),
    THOMPSON: (BetaTS(), "ml.BetaTS()"),
    "Thompson, 20% floor": (BetaTS(mix=0.2), "ml.BetaTS(mix=0.2)"),
    "Top-two": (TopTwo(BetaTS()), "ml.TopTwo(ml.BetaTS())"),
}
#: The horizon, as a multiple of the visitors that a test with a single look needs.
PATIENCE = 8
FEWEST_LOOKS, MOST_LOOKS = 10, 300
LONGEST_HORIZON = 10**15
MOST_ARMS, MOST_POWER = 100, 0.99
#: A policy that saves clicks is recommended if it needs at most this multiple of the visitors.
TOLERATED_DELAY = 1.25
Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False)
class Forecast:
    """What one policy would do. Visitors beyond the horizon are infinite."""

    #: Visitors after which the right winner has been named in `power` of the tests.
    visitors: Estimate
    #: Mean clicks lost against showing only the best arm, until the verdict or the horizon.
    lost: Estimate
    #: The share of tests that name the right winner by the horizon.
    found: Estimate
    #: The shares that name a wrong winner, and that name any when the arms are equal.
    wrong: Estimate
    wrong_if_equal: Estimate
    #: Per run, the visitors until the right winner was named.
    times: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class Plan:
    """What `plan` found. Print it, plot it, or read `forecasts`, which is keyed by policy."""

    rate: float
    lift: float
    arms: int
    batch: int
    power: float
    error: float
    horizon: int
    #: The batch that was simulated, which is larger than `batch` if looks would be very many.
    simulated_batch: int
    runs: int
    seed: int
    forecasts: dict[str, Forecast]

    @property
    def recommended(self) -> str:
        """The even split, unless another policy loses clearly fewer clicks and is about as fast."""
        each = self.forecasts
        limit = TOLERATED_DELAY * min(one.visitors.value for one in each.values())
        quick = [label for label, one in each.items() if one.visitors.value <= limit]
        cheapest = min(quick, key=lambda label: each[label].lost.value)
        tied = EVEN in quick and each[EVEN].lost.low <= each[cheapest].lost.high
        return EVEN if tied else cheapest

    @property
    def recommendation(self) -> str:
        visitors = self.forecasts[self.recommended].visitors.value
        return (
            f"Start the agent with {POLICIES[self.recommended][1]}.start({self.arms}), ask"
            f" agent.verdict(error={self.error:g}) after every batch, and allow for about"
            f" {_rounded(visitors)} visitors."
        )

    def table(self) -> Table:
        """The figures as text, each with its 95% Monte Carlo interval."""
        return Table.of_rows(
            {
                "policy": label,
                "visitors needed": self._visitors(one.visitors),
                "clicks lost": _with_margin(one.lost),
                "wrong winner": _percent(one.wrong),
                "if arms are equal": _percent(one.wrong_if_equal),
            }
            for label, one in self.forecasts.items()
        )

    def plot(self) -> Figure:
        """A figure of the visitors needed, the clicks lost and the wrong verdicts."""
        from motslab.plots import plans

        each = self.forecasts.values()
        return plans.figure(
            f"{self.arms} arms at {100 * self.rate:g}%, one of them {100 * self.lift:g}% better",
            {label: one.times for label, one in self.forecasts.items()},
            [one.lost for one in each],
            [one.wrong for one in each],
            [one.wrong_if_equal for one in each],
            horizon=self.horizon,
            power=self.power,
            error=self.error,
        )

    def _visitors(self, visitors: Estimate) -> str:
        if math.isinf(visitors.value):
            return f"over {self.horizon:,}"
        if math.isinf(visitors.high):
            return f"{_rounded(visitors.low)} or more"
        return _with_margin(visitors)

    def __repr__(self) -> str:
        set_up = (
            f"One of {self.arms} arms lifts a rate of {100 * self.rate:g}% to"
            f" {100 * self.rate * (1 + self.lift):g}%. The table gives the visitors needed to name"
            f" it in {100 * self.power:g}% of tests, and the mean clicks lost until the verdict."
            f" Each figure comes from {self.runs:,} simulated tests of at most {self.horizon:,}"
            " visitors, and has a 95% interval."
        )
        if self.simulated_batch != self.batch:
            set_up += (
                f" To save time, they use batches of {self.simulated_batch:,}, not {self.batch:,}."
                " More looks can add wrong winners, though not beyond the error rate."
            )
        notes = [
            f"{label} names the winner in only {np.isfinite(one.times).sum():,} of the"
            f" {self.runs:,} tests: it shows the other arms too rarely to prove them worse."
            for label, one in self.forecasts.items()
            if math.isinf(one.visitors.value) and label != EVEN
        ]
        wrapped = partial(textwrap.fill, width=100, break_on_hyphens=False)
        ending = map(wrapped, [*notes, self.recommendation])
        return "\n\n".join([wrapped(set_up), str(self.table()), *ending])


def plan(
    *,
    rate: float,
    lift: float,
    arms: int = 2,
    batch: int = 1000,
    power: float = 0.8,
    error: float = 0.05,
    runs: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> Plan:
    """Simulates a test of click rates that ends with `agent.verdict`, under four policies.

    Args:
        rate: The click rate of every arm but one.
        lift: How much better that one is, relative to `rate`: 0.2 makes 1% into 1.2%.
        arms: The number of arms, from 2 to 100.
        batch: The visitors between two updates. The verdict is asked after each update.
        power: The share of tests that must have named the right winner, at most 0.99.
        error: The verdict's error rate.
        runs: Simulated tests for each figure. By default 1,000 for two arms, and fewer for more.
        seed: An integer below 2^128. By default one is drawn.
        threads: By default every core that the process may use.
    """
    rate, lift = _checks.real("rate", rate), _checks.real("lift", lift)
    power, stop = _checks.real("power", power), SequentialTest(error)
    arms, batch = _checks.whole("arms", arms, 2), _checks.whole("batch", batch, 1)
    _check_request(rate, lift, arms, power)
    # A high power needs some runs beyond its quantile, for the interval to have an upper end.
    enough = max(200, 2000 // arms, round(8 / (1 - power)))
    runs = enough if runs is None else _checks.whole("runs", runs, 100)
    seed = _checks.seed_or_fresh(seed)
    horizon, step = _schedule(rate, lift, arms, batch, power, stop.error)
    play = partial(
        simulate,
        policies={label: policy for label, (policy, _) in POLICIES.items()},
        horizon=horizon,
        batch=step,
        stop=stop,
        runs=runs,
        seed=seed,
        checkpoints=1,
        threads=threads,
    )
    best = arms - 1
    lifted = play(BernoulliBandit([rate] * best + [rate * (1 + lift)]))
    equal = play(BernoulliBandit([rate] * arms))
    forecasts = {}
    for label in POLICIES:
        winner = lifted[label].winner
        times = np.where(winner == best, lifted[label].stopped, np.inf)
        forecasts[label] = Forecast(
            visitors=_quantile(times, power),
            lost=estimate(lifted[label].regret[:, -1]),
            found=_share(winner == best),
            wrong=_share((winner >= 0) & (winner != best)),
            wrong_if_equal=_share(equal[label].winner >= 0),
            times=times,
        )
    if all(math.isinf(one.visitors.value) for one in forecasts.values()):
        raise ValueError(
            f"no policy reaches power={power:g} within {horizon:,} visitors; lower power or error"
        )
    return Plan(rate, lift, arms, batch, power, stop.error, horizon, step, runs, seed, forecasts)


def _check_request(rate: float, lift: float, arms: int, power: float) -> None:
    if not 0 < rate < 1:
        raise ValueError(f"rate must be above 0 and below 1, as 0.01 for 1%, got {rate:g}")
    if lift <= 0:
        raise ValueError(f"lift must be above 0, or no arm is better than the rest, got {lift:g}")
    if rate * (1 + lift) > 1:
        raise ValueError(f"lift={lift:g} takes rate={rate:g} past 1; a lift of 20% is 0.2")
    if arms > MOST_ARMS:
        raise ValueError(f"arms must be at most {MOST_ARMS}, got {arms:,}")
    if not 0 < power <= MOST_POWER:
        raise ValueError(
            f"power must be above 0 and at most {MOST_POWER}, since no number of visitors makes"
            f" the right verdict certain, got {power:g}"
        )


def _schedule(
    rate: float, lift: float, arms: int, batch: int, power: float, error: float
) -> tuple[int, int]:
    """The horizon and the batch to simulate."""
    quantile = NormalDist().inv_cdf
    z = quantile(max(power, 0.8)) - quantile(min(error, 0.05) / arms)
    middle = rate * (1 + lift / 2)
    # Dividing one by one overflows to infinity, where a product could underflow to zero.
    wanted = PATIENCE * arms * 2 * middle * (1 - middle) * z**2 / rate / lift / rate / lift
    if wanted > LONGEST_HORIZON / 2:
        raise ValueError(
            f"lift={lift:g} on rate={rate:g} is too small: a test could need over 10^14 visitors"
        )
    fewest = math.ceil(wanted / MOST_LOOKS)
    unit = 10 ** max(len(str(fewest)) - 2, 0)
    step = max(batch, unit * math.ceil(fewest / unit))
    return step * max(FEWEST_LOOKS, math.ceil(wanted / step)), step


def _quantile(samples: Floats, level: float) -> Estimate:
    """With the interval between two order statistics."""
    ordered = np.concatenate([[0], np.sort(samples), [np.inf]])
    rank = level * len(samples)
    margin = Z * math.sqrt(rank * (1 - level))
    ranks = [math.ceil(rank), math.floor(rank - margin), math.ceil(rank + margin) + 1]
    return Estimate(*ordered.take(ranks, mode="clip").tolist())


def _share(happened: np.typing.NDArray[np.bool_]) -> Estimate:
    """With Wilson's interval."""
    runs, count = len(happened), int(happened.sum())
    centre = (count + Z**2 / 2) / (runs + Z**2)
    margin = Z * math.sqrt(count * (runs - count) / runs + Z**2 / 4) / (runs + Z**2)
    low, high = max(centre - margin, 0.0), min(centre + margin, 1.0)
    return Estimate(count / runs, min(low, count / runs), max(high, count / runs))


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.0f}"


def _with_margin(figure: Estimate) -> str:
    """Rounded at the margin's first digit, with the margin rounded up."""
    margin = max(figure.high - figure.value, figure.value - figure.low)
    if margin <= 1e-9 * figure.value:
        return f"{figure.value:,.0f}"
    place = math.floor(math.log10(margin / 2))
    unit, form = 10.0**place, f",.{max(-place, 0)}f"
    return f"{round(figure.value / unit) * unit:{form}} ± {math.ceil(margin / unit) * unit:{form}}"


def _percent(share: Estimate) -> str:
    return f"{100 * share.low:.1f} to {share.high:.1%}"

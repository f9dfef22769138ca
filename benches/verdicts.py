"""How often `agent.verdict()` names a winner among equal arms, when it is asked after every batch.

python benches/verdicts.py [PATTERN] [--tests N]
"""

import argparse
import re
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

import motslab as ml

VISITORS_PER_DAY = 20_000


@dataclass(frozen=True)
class Scenario:
    policy: ml.Policy
    rates: tuple[float, ...] = (0.01, 0.01)
    #: The common rate moves by this share over the day.
    swing: float = 0.5
    visitors: int = 200_000
    batch: int = 1000
    #: Each success is an order of lognormal size.
    revenue: bool = False
    #: If given, only successes are reported, this many batches late: always, or on average.
    lag: int | None = None
    is_lag_fixed: bool = False
    #: The last arm joins midway.
    adds_arm: bool = False
    tolerance: float = 0.0

    def verdicts(self, seed):
        """Each look's visitors so far, with the verdict and the successes lost."""
        rng, rates, lost = np.random.default_rng(seed), np.array(self.rates), 0.0
        missing = None if self.lag is None else 0.0
        arms = len(rates) - self.adds_arm
        agent = self.policy.start(arms, horizon=self.visitors, seed=seed, missing=missing)
        phase, late = rng.random(), deque()
        for first in range(0, self.visitors, self.batch):
            if self.adds_arm and first == self.visitors // 4:
                agent.add_arm(arms)
            shown = np.array(agent.select_many(self.batch))
            day = (first + np.arange(self.batch)) / VISITORS_PER_DAY + phase
            chances = rates[shown] * (1 + self.swing * np.sin(2 * np.pi * day))
            rewards = (rng.random(self.batch) < chances).astype(float)
            if self.revenue:
                rewards[rewards > 0] = rng.lognormal(3, 1.5, int(rewards.sum()))
            lost += (rates.max() - rates[shown]).sum()
            if self.lag is not None:
                shown, rewards = self._arrivals(late, shown, rewards, rng)
            agent.update_many(shown, rewards)
            yield first + self.batch, agent.verdict(tolerance=self.tolerance), lost

    def _arrivals(self, late, shown, rewards, rng):
        shown, rewards = shown[rewards > 0], rewards[rewards > 0]
        lags = rng.geometric(1 / (1 + self.lag), len(shown)) - 1
        lags = np.full(len(shown), self.lag) if self.is_lag_fixed else lags
        waiting = [
            np.concatenate(parts) for parts in zip((shown, rewards, lags), *late, strict=True)
        ]
        is_due = waiting[2] == 0
        late.clear()
        late.append((waiting[0][~is_due], waiting[1][~is_due], waiting[2][~is_due] - 1))
        return waiting[0][is_due], waiting[1][is_due]

    def play(self, seed):
        """The visitors, the winner or -1, and the successes lost, when the test ends."""
        for visitors, verdict, lost in self.verdicts(seed):  # noqa: B007
            if verdict.done:
                break
        return visitors, -1 if verdict.winner is None else verdict.winner, lost


CLICKS = {"family": "bernoulli"}
POLICIES = [
    ml.Uniform(),
    ml.BetaTS(),
    ml.BetaTS(mix=0.2),
    ml.TopTwo(ml.BetaTS()),
    ml.TrackAndStop(**CLICKS),
    ml.SequentialHalving(),
    *(kind(sigma=0.1) for kind in (ml.MOTS, ml.MOTSJ, ml.GaussianTS, ml.UCB, ml.MOSS, ml.AdaUCB)),
    *(kind(**CLICKS) for kind in (ml.EpsilonTS, ml.ExpTS, ml.KLUCB, ml.IMED, ml.Maillard)),
    ml.EpsilonGreedy(),
    ml.Exp3(),
    ml.TsallisINF(),
]
FOR_CLICKS = POLICIES[:4]
FOR_REVENUE = [
    ml.Uniform(),
    ml.GaussianTS(sigma=25),
    ml.TopTwo(ml.GaussianTS(sigma=25)),
    ml.EpsilonGreedy(),
]
STREAM = {"rates": (0.2, 0.2), "batch": 10, "visitors": 20_000}
ROWS = {
    "2 arms at 1%, no swing": (FOR_CLICKS, {"swing": 0}),
    "2 arms at 1%": (POLICIES, {}),
    "2 arms at 0.1%": (FOR_CLICKS, {"rates": (0.001,) * 2}),
    "2 arms at 50%": (FOR_CLICKS, {"rates": (0.5,) * 2}),
    "3 arms at 5%": (POLICIES, {"rates": (0.05,) * 3}),
    "10 arms at 5%": (FOR_CLICKS, {"rates": (0.05,) * 10}),
    "2 arms at 20%, batches of 10": (POLICIES, STREAM),
    "2 arms of revenue": (FOR_REVENUE, {"rates": (0.02,) * 2, "revenue": True}),
    "2 arms of revenue, no swing": (
        FOR_REVENUE,
        {"rates": (0.02,) * 2, "revenue": True, "swing": 0},
    ),
    "2 arms at 5%, clicks 5 batches late on average": (POLICIES, {"rates": (0.05,) * 2, "lag": 5}),
    "2 arms at 20%, clicks 3 batches late": (
        POLICIES,
        {"rates": (0.2,) * 2, "lag": 3, "is_lag_fixed": True},
    ),
    "2 arms at 20%, clicks 20 batches late": (
        POLICIES,
        {"rates": (0.2,) * 2, "lag": 20, "is_lag_fixed": True},
    ),
    "2 arms at 20%, a day's clicks reported together": (
        POLICIES,
        {"rates": (0.2,) * 2, "lag": 0, "batch": VISITORS_PER_DAY, "visitors": 600_000},
    ),
    "3 arms at 20%, clicks 30 batches late on average": (
        FOR_CLICKS,
        {"rates": (0.2,) * 3, "lag": 30},
    ),
    "3 arms at 5%, one added midway": (FOR_CLICKS, {"rates": (0.05,) * 3, "adds_arm": True}),
}


def wrong_winners(scenario, tests):
    return np.mean([scenario.play(seed)[1] >= 0 for seed in range(tests)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--tests", type=int, default=200)
    options = parser.parse_args()
    print("| Equal arms | Policies | Wrong winners | Under the worst policy |\n|---|---:|---:|---|")
    with ProcessPoolExecutor() as pool:
        for name, (policies, settings) in ROWS.items():
            if re.search(options.pattern, name):
                scenarios = [replace(Scenario(policy), **settings) for policy in policies]
                rates = list(pool.map(wrong_winners, scenarios, [options.tests] * len(policies)))
                worst = f"{max(rates):.1%}, {policies[np.argmax(rates)].name}"
                print(f"| {name} | {len(rates)} | {np.mean(rates):.1%} | {worst} |", flush=True)


if __name__ == "__main__":
    main()

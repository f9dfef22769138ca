"""The baselines for tests that end: batches in NumPy, and best-arm identification in numba."""

from math import inf, log, sqrt

import numpy as np
from loops import BERNOULLI, argmax, inline, kl, leaf

DRAWS = 5000


def beta_scores(rng, pulls, clicks, horizon):
    return rng.beta(1 + clicks, 1 + pulls - clicks, (DRAWS, len(pulls)))


def mots_scores(rng, pulls, clicks, horizon, sigma=0.14, alpha=2, rho=0.9999):
    if not pulls.all():
        return rng.random((DRAWS, len(pulls))) + (pulls == 0)
    means = clicks / pulls
    slack = np.log(np.maximum(horizon / (len(pulls) * pulls), 1))
    scores = means + sigma / np.sqrt(rho * pulls) * rng.standard_normal((DRAWS, len(pulls)))
    return np.minimum(scores, means + sigma * np.sqrt(alpha / pulls * slack))


def batched(rng, rates, scores, horizon, batch, threshold=inf):
    """The rounds played. One set of draws serves both the look and the next batch's split."""
    pulls, clicks = np.zeros(len(rates)), np.zeros(len(rates))
    for played in range(0, horizon, batch):
        winners = scores(rng, pulls, clicks, horizon).argmax(axis=1)
        shares = np.bincount(winners, minlength=len(rates)) / DRAWS
        if shares.max() >= threshold:
            return played
        shown = rng.multinomial(batch, shares)
        pulls += shown
        clicks += rng.binomial(shown, rates)
    return horizon


@inline
def evidence(means, pulls, a, b):
    """Chernoff's statistic for arm a being better than arm b."""
    if means[a] <= means[b]:
        return 0.0
    pooled = (pulls[a] * means[a] + pulls[b] * means[b]) / (pulls[a] + pulls[b])
    return pulls[a] * kl(BERNOULLI, means[a], pooled) + pulls[b] * kl(BERNOULLI, means[b], pooled)


@inline
def top_two(rng, means, pulls, t, best, against, memory):
    leader, top = 0, -inf
    for arm in range(len(pulls)):
        score = rng.beta(1 + means[arm] * pulls[arm], 1 + (1 - means[arm]) * pulls[arm])
        if score > top:
            leader, top = arm, score
    if rng.random() < 0.5:
        return leader
    challenger, least = 0, inf
    for arm in range(len(pulls)):
        if arm != leader:
            cost = against[arm] if leader == best else evidence(means, pulls, leader, arm)
            cost += log(pulls[arm])
            if cost < least:
                challenger, least = arm, cost
    return challenger


@inline
def balance(high, low, level, x):
    """Solves kl(high, u) + x·kl(low, u) = level for x, by Newton's method from the last x.
    Also returns the ratio of the two divergences, and its slope in the level."""
    u = above = below = 0.0
    for _ in range(50):
        u = (high + x * low) / (1 + x)
        above, below = kl(BERNOULLI, high, u), kl(BERNOULLI, low, u)
        step = (level - above - x * below) / below
        x = min(max(x + step, x / 4), 4 * x)
        if abs(step) < 1e-4 * x:
            break
    slope = ((u - high) * below - (u - low) * above) / (u * (1 - u) * below**3)
    return x, above / below, slope * (low - high) / (1 + x) ** 2


@inline
def track_and_stop(rng, means, pulls, t, best, against, memory):
    """`memory` holds each arm's weight relative to the best's, and then the level."""
    arms, fewest = len(pulls), np.argmin(pulls)
    low, high = 0.0, inf
    for arm in range(arms):
        if arm != best:
            high = min(high, kl(BERNOULLI, means[best], means[arm]))
    if pulls[fewest] < sqrt(t) - arms / 2 or not 1e-9 < high < inf:
        return fewest
    level = memory[arms] if memory[arms] < high else high / 4
    for _ in range(50):
        total = slope = 0.0
        for arm in range(arms):
            if arm != best:
                memory[arm], ratio, rise = balance(means[best], means[arm], level, memory[arm])
                total, slope = total + ratio, slope + rise
        if abs(total - 1) < 1e-4:
            break
        low, high = (level, high) if total < 1 else (low, level)
        level -= (total - 1) / slope
        if not low < level < high:
            level = (low + high) / 2
    memory[arms], memory[best] = level, 1.0
    if not memory.sum() < 1e6:
        memory[:] = 1.0
    scale = t / memory[:arms].sum()
    chosen, most = 0, -inf
    for arm in range(arms):
        if scale * memory[arm] - pulls[arm] > most:
            chosen, most = arm, scale * memory[arm] - pulls[arm]
    return chosen


def identifier(choose):
    """Runs that look after every round, with the proved threshold. Returns their mean length."""

    @leaf
    def play(rng, rates, error, runs):
        arms, rounds = len(rates), 0
        for _ in range(runs):
            means, pulls, clicks = np.zeros(arms), np.zeros(arms), np.zeros(arms)
            against, memory = np.zeros(arms), np.ones(arms + 1)
            t = best = 0
            while True:
                arm = t if t < arms else choose(rng, means, pulls, t, best, against, memory)
                t += 1
                pulls[arm] += 1
                clicks[arm] += rng.random() < rates[arm]
                means[arm] = clicks[arm] / pulls[arm]
                if t < arms:
                    continue
                former, best, least = best, argmax(means), inf
                for rival in range(arms):
                    if rival != best:
                        if t == arms or best != former or arm in (best, rival):
                            against[rival] = evidence(means, pulls, best, rival)
                        least = min(least, against[rival])
                if least > log(2 * t * (arms - 1) / error):
                    break
            rounds += t
        return rounds / runs

    return play


IDENTIFIERS = {"TopTwo": identifier(top_two), "TrackAndStop": identifier(track_and_stop)}

"""The best-arm policies and each run's winner, in NumPy. Shares no code with motslab."""

from types import SimpleNamespace

import numpy as np
from policies import literal


def largest(values, rng):
    """In each row, with ties uniform."""
    return np.argmax((values == values.max(axis=1, keepdims=True)) * rng.random(values.shape), 1)


def model_of(policy):
    family = "bernoulli" if policy.name == "BetaTS" else getattr(policy, "family", "gaussian")
    return SimpleNamespace(family=family, sigma=getattr(policy, "sigma", None))


def challenges(model, n, total, leader, ready):
    """Runs × arms: the logarithm of each rival's weight."""
    rows = np.arange(len(n))
    n_a, total_a = n[rows, leader, None], total[rows, leader, None]
    m_a, m_b, m = total_a / n_a, total / n, (total_a + total) / (n_a + n)
    z = np.where(m_a > m_b, n_a * literal.kl(model, m_a, m) + n * literal.kl(model, m_b, m), 0)
    logs = np.where(ready, np.where(n > 0, -z - np.log(n), 1), -np.inf)
    logs[rows, leader] = -1e300
    return logs


def bisect(is_below, low, high, steps):
    for _ in range(steps):
        middle = (low + high) / 2
        below = is_below(middle)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2


def optimal_weights(model, means, steps):
    """Garivier and Kaufmann's Theorem 5, for each row. Tied best arms share all; NaN gets none."""
    top = np.nanmax(means, axis=1, keepdims=True, initial=-np.inf)
    is_best, is_rival = means == top, means < top

    def pooled_at(evidence):
        def is_below(u):
            ratio = (top - u) / (u - means)
            return literal.kl(model, top, u) + ratio * literal.kl(model, means, u) > evidence

        if model.family == "gaussian":
            return top - 2 * model.sigma**2 * evidence / (top - means)
        return bisect(is_below, means, top, steps)

    second = np.where(is_rival, means, -np.inf).max(axis=1, keepdims=True)

    def pooled_beside(u):
        """Each rival's pooled mean, if that of the second best arm is u."""
        ratio = (top - u) / (u - second)
        return pooled_at(literal.kl(model, top, u) + ratio * literal.kl(model, second, u))

    def is_below(u):
        pooled = pooled_beside(u)
        terms = literal.kl(model, top, pooled) / literal.kl(model, means, pooled)
        return np.where(is_rival, terms, 0).sum(axis=1, keepdims=True) > 1

    pooled = pooled_beside(bisect(is_below, second, top, steps))
    alone = is_best.sum(axis=1, keepdims=True) == 1
    ratios = np.where(is_rival & alone, (top - pooled) / (pooled - means), is_best)
    return ratios / ratios.sum(axis=1, keepdims=True)


def tracking(policy, n, total, selected):
    """Arms without a reward are left out of t and K."""
    known = n > 0
    t = (selected * known).sum(axis=1, keepdims=True)
    starved = known & (selected < np.sqrt(t) - known.sum(axis=1, keepdims=True) / 2)
    means, places = np.unique(np.where(known, total / n, np.inf), axis=0, return_inverse=True)
    weights = optimal_weights(policy, np.where(means < np.inf, means, np.nan), 24)[places.ravel()]
    behind = np.where(starved.any(axis=1, keepdims=True), -selected, t * weights - selected)
    # Weights such as 1/2 make exact ties, which the error of bisection must not break.
    return np.minimum(behind, np.where(known, behind, -np.inf).max(axis=1, keepdims=True) - 1e-4)


class Halving:
    def __init__(self, runs, arms, horizon):
        self.phase_rounds = horizon / max(1, np.ceil(np.log2(arms)))
        self.alive = np.ones((runs, arms), bool)
        self.selected, self.n_before, self.total_before = np.zeros((3, runs, arms))

    def choose(self, rng, n, total):
        count = self.alive.sum(axis=1, keepdims=True)
        received = n - self.n_before >= np.maximum(self.phase_rounds // count, 1)
        ends = (count > 1) & (received | ~self.alive).all(axis=1, keepdims=True)
        means = np.where(self.alive, self.merits(n, total), -np.inf)
        ranks = np.lexsort((rng.random(n.shape), -means)).argsort(axis=1)
        self.alive &= ~ends | (ranks < np.ceil(count / 2))
        self.selected = np.where(ends, 0, self.selected)
        self.n_before = np.where(ends, n, self.n_before)
        self.total_before = np.where(ends, total, self.total_before)
        arm = largest(np.where(self.alive, -self.selected, -np.inf), rng)
        self.selected[np.arange(len(arm)), arm] += 1
        return arm

    def merits(self, n, total):
        in_phase = (total - self.total_before) / (n - self.n_before)
        return np.where(self.alive, np.where(n > self.n_before, in_phase, total / n), np.nan)


@np.errstate(all="ignore")
def simulate(bandit, policy, *, checkpoints, runs, seed, batch=1, delay=0):
    """Regret at the checkpoints, final pulls and winners, also for a policy with plain scores."""
    rng, rows = np.random.default_rng(seed), np.arange(runs)
    arms, horizon, inner = bandit.arms, checkpoints[-1], getattr(policy, "policy", policy)
    first = 0 if policy.name in ("Uniform", "SequentialHalving") else literal.first_pulls(inner)
    orders = [rng.permuted(np.tile(np.arange(arms), (runs, 1)), axis=1) for _ in range(first)]
    n, total, pulls = np.zeros((3, runs, arms))
    halving, regret, pending = Halving(runs, arms, horizon), [], []
    for t in range(1, horizon + 1):
        ready, uniform = n >= first, rng.integers(arms, size=runs)
        if t <= first * arms:
            arm = orders[(t - 1) // arms][:, (t - 1) % arms]
        elif policy.name == "Uniform":
            arm = uniform
        elif policy.name == "SequentialHalving":
            arm = halving.choose(rng, n, total)
        else:
            if policy.name == "TrackAndStop":
                scores = tracking(policy, n, total, pulls)
            else:
                scores = literal.scores(inner, rng, np.maximum(n, first), total, t, horizon)
            arm = largest(np.where(ready, scores, -np.inf), rng)
            if policy.name == "TopTwo":
                logs = challenges(model_of(inner), n, total, arm, ready)
                rival = np.argmax(logs + rng.gumbel(size=n.shape), axis=1)
                arm = np.where(rng.random(runs) < policy.share, arm, rival)
            mixed = rng.random(runs) < getattr(inner, "mix", 0)
            arm = np.where(mixed | ~ready[rows, uniform], uniform, arm)
        pulls[rows, arm] += 1
        pending.append((t, arm, literal.rewards_of(bandit, rng, arm, t)[0]))
        while t % batch == 0 and pending and pending[0][0] + delay <= t:
            _, arm, reward = pending.pop(0)
            n[rows, arm] += 1
            total[rows, arm] += reward
        if t in checkpoints:
            regret.append(pulls @ (bandit.means.max() - bandit.means))
    merits = halving.merits(n, total) if policy.name == "SequentialHalving" else total / n
    winner = largest(np.nan_to_num(merits, nan=-np.inf), rng)
    return np.transpose(regret), pulls, np.where(np.isnan(merits).all(axis=1), -1, winner)

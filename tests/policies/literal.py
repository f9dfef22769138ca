"""Each policy as its paper prints it, in NumPy, many runs at once. Shares no code with motslab."""

import numpy as np
from scipy.special import rel_entr

import motslab as ml


def log_plus(x):
    return np.log(np.maximum(x, 1))


def kl(policy, m, q):
    match policy.family:
        case "gaussian":
            return (m - q) ** 2 / (2 * policy.sigma**2)
        case "bernoulli":
            return rel_entr(m, q) + rel_entr(1 - m, 1 - q)
        case "poisson":
            return rel_entr(m, q) + q - m
    return m / q - 1 - np.log(m / q)


def kl_inverse(policy, m, budget, upward):
    if policy.family == "gaussian":
        return m + np.where(upward, 1, -1) * policy.sigma * np.sqrt(2 * budget)
    if policy.family == "bernoulli":
        near, far = m, np.where(upward, 1.0, 0.0)
    else:
        near, far = m, np.where(upward, 1e4, 0.0)
    for _ in range(34):
        middle = (near + far) / 2
        inside = kl(policy, m, middle) <= budget
        near, far = np.where(inside, middle, near), np.where(inside, far, middle)
    return near


def tau(policy, m, n, horizon):
    arms = n.shape[1]
    return m + policy.sigma * np.sqrt(policy.alpha / n * log_plus(horizon / (arms * n)))


def scores(policy, rng, n, total, t, horizon):
    """Runs × arms; the largest wins."""
    arms, shape = n.shape[1], n.shape
    m = total / np.maximum(n, 1)
    match policy.name:
        case "MOTS":
            theta = rng.normal(m, policy.sigma / np.sqrt(policy.rho * n))
            return np.minimum(theta, tau(policy, m, n, horizon))
        case "MOTSJ":
            radius = policy.sigma * np.sqrt(2 * rng.exponential(size=shape) / n)
            return np.minimum(m + rng.choice([-1, 1], shape) * radius, tau(policy, m, n, horizon))
        case "GaussianTS":
            prior_mean, prior_deviation = policy.prior or (0, np.inf)
            variance = 1 / (prior_deviation**-2 + n / policy.sigma**2)
            centre = variance * (prior_mean / prior_deviation**2 + total / policy.sigma**2)
            theta = rng.normal(centre, np.sqrt(policy.reshape * variance))
            return np.maximum(theta, centre) if policy.optimistic else theta
        case "BetaTS":
            prior = np.array(policy.prior).T
            a, b = prior[0] + total, prior[1] + n - total
            theta = rng.beta(a / policy.reshape, b / policy.reshape)
            return np.maximum(theta, a / (a + b)) if policy.optimistic else theta
        case "EpsilonTS":
            theta = {
                "gaussian": lambda: rng.normal(m, policy.sigma / np.sqrt(n)),
                "bernoulli": lambda: rng.beta(1 + total, 1 + n - total),
                "poisson": lambda: rng.gamma(1 + total) / n,
                "exponential": lambda: total / rng.gamma(n - 1),
            }[policy.family]()
            epsilon = 1 / arms if policy.epsilon is None else policy.epsilon
            return np.where(rng.random(shape) < epsilon, theta, m)
        case "ExpTS":
            budget = rng.exponential(size=shape) / np.maximum(n - 1, 0.01)
            theta = kl_inverse(policy, m, budget, rng.random(shape) < 0.5)
            return np.where(rng.random(shape) < (1 / arms if policy.plus else 1), theta, m)
        case "UCB":
            return m + policy.sigma * np.sqrt(policy.alpha * np.log(t) / n)
        case "MOSS":
            return tau(policy, m, n, t if policy.anytime else horizon)
        case "KLUCB":
            y = horizon / (arms * n)
            bound = log_plus(y * (log_plus(y) ** 2 + 1)) if policy.plus_plus else np.log(t)
            return np.where(bound > 0, kl_inverse(policy, m, bound / n, True), m)
        case "AdaUCB":
            own, other = n[:, :, None], n[:, None, :]
            x = horizon / np.sort(np.minimum(own, np.sqrt(own * other))).sum(axis=2) + np.e
            return m + policy.sigma * np.sqrt(2 / n * np.log(x * np.sqrt(np.log(x))))
        case "IMED":
            return -(n * kl(policy, m, m.max(axis=1, keepdims=True)) + np.log(n))
        case "Maillard":
            return -n * kl(policy, m, m.max(axis=1, keepdims=True)) + rng.gumbel(size=shape)
        case "EpsilonGreedy":
            return m
        case "ChapelleLiUCB":
            return np.where(n > 0, m + np.sqrt(m * np.log(t) / n) + np.log(t) / n, np.inf)
    raise NotImplementedError(f"{policy} has no literal formula")


def chances(policy, credit, t, horizon):
    """The adversarial policies' selection chances."""
    arms = credit.shape[1]
    behind = credit.max(axis=1, keepdims=True) - credit
    if policy.name == "Exp3":
        gamma = policy.gamma or min(1, np.sqrt(arms * np.log(arms) / ((np.e - 1) * horizon)))
        weights = np.exp(-gamma * behind / arms)
        return (1 - gamma) * weights / weights.sum(axis=1, keepdims=True) + gamma / arms
    eta = 4 / np.sqrt(t)
    x = np.full((len(credit), 1), -2 / eta)
    for _ in range(12):
        weights = 4 / (eta * (behind - x)) ** 2
        x -= (weights.sum(1, keepdims=True) - 1) / (eta * (weights**1.5).sum(1, keepdims=True))
    return weights


def rewards_of(bandit, rng, arm, t):
    """Each run's reward, and the mean of the arm it played."""
    if isinstance(bandit, ml.TableBandit):
        return bandit.rewards[t - 1, arm], bandit.rewards[t - 1, arm]
    mean = bandit.means[arm]
    match bandit:
        case ml.GaussianBandit():
            return rng.normal(mean, np.broadcast_to(bandit.sigma, bandit.arms)[arm]), mean
        case ml.BernoulliBandit():
            return 1.0 * (rng.random(len(arm)) < mean), mean
        case ml.PoissonBandit():
            return 1.0 * rng.poisson(mean), mean
        case ml.ExponentialBandit():
            return rng.exponential(mean), mean
    weights = bandit._weights.reshape(bandit.arms, -1)
    ends = (weights.cumsum(axis=1) / weights.sum(axis=1, keepdims=True))[arm]
    place = (rng.random((len(arm), 1)) > ends).sum(axis=1)
    return bandit._values.reshape(bandit.arms, -1)[arm, place], mean


def first_pulls(policy):
    if policy.name in ("Exp3", "TsallisINF", "ChapelleLiUCB") or getattr(policy, "prior", None):
        return 0
    return 2 if policy.name == "EpsilonTS" and policy.family == "exponential" else 1


def simulate(bandit, policy, *, checkpoints, runs, seed, batch=1, delay=0, score=scores):
    """Regret at the checkpoints, and final pulls. The policy's constants must all be given."""
    rng, arms, rows, horizon = (
        np.random.default_rng(seed),
        bandit.arms,
        np.arange(runs),
        checkpoints[-1],
    )
    n, total, credit, pulls = np.zeros((4, runs, arms))
    first, earned, regret, pending = first_pulls(policy), np.zeros(runs), [], []
    orders = [rng.permuted(np.tile(np.arange(arms), (runs, 1)), axis=1) for _ in range(first)]
    adversarial = policy.name in ("Exp3", "TsallisINF")
    coin_flips = (
        policy.name in ("BetaTS", "EpsilonTS")
        and getattr(policy, "family", "bernoulli") == "bernoulli"
    )
    for t in range(1, horizon + 1):
        p = chances(policy, credit, t, horizon) if adversarial else np.ones((runs, arms))
        if t <= first * arms:
            arm = orders[(t - 1) // arms][:, (t - 1) % arms]
        else:
            waiting = n < first
            with np.errstate(all="ignore"):
                if adversarial:
                    theta = np.log(p) + rng.gumbel(size=p.shape)
                else:
                    theta = score(policy, rng, np.maximum(n, first), total, t, horizon)
            theta = np.where(waiting, -np.inf, theta)
            arm = np.argmax(
                (theta == theta.max(axis=1, keepdims=True)) * rng.random(n.shape), axis=1
            )
            uniform = rng.integers(arms, size=runs)
            mix = getattr(policy, "mix", 0)
            if policy.name == "EpsilonGreedy":
                mix = policy.epsilon * min(1, (policy.decay or np.inf) / t)
            arm = np.where(waiting[rows, uniform] | (rng.random(runs) < mix), uniform, arm)
        reward, mean = rewards_of(bandit, rng, arm, t)
        pulls[rows, arm] += 1
        earned += mean
        pending.append(
            (t, arm, 1.0 * (rng.random(runs) < reward) if coin_flips else reward, p[rows, arm])
        )
        while t % batch == 0 and pending and pending[0][0] + delay <= t:
            _, arm, reward, chance = pending.pop(0)
            n[rows, arm] += 1
            total[rows, arm] += reward
            if policy.name == "TsallisINF":
                baseline = 0.5 * (p >= 16 / t)
                credit -= baseline
                credit[rows, arm] -= (1 - reward - baseline[rows, arm]) / chance
            else:
                credit[rows, arm] += reward / chance
        if t in checkpoints:
            table = isinstance(bandit, ml.TableBandit)
            best = bandit.rewards[:t].sum(axis=0).max() if table else t * bandit.means.max()
            regret.append(best - earned)
    return np.transpose(regret), pulls

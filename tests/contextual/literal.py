"""Each contextual policy as printed, in NumPy, many runs at once. Shares no code with motslab.

A model draws or predicts runs × arms from the contexts x, runs × features. It learns from a batch:
`arm` and `reward` are rounds × runs, and its x is rounds × runs × features.
"""

import numpy as np
from scipy.special import expit, log_expit, ndtr

import motslab as ml


def solve(matrices, vectors):
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def dot(weights, x):
    return np.einsum("rad,rd->ra", weights, x)


def largest(scores, rng):
    tied = scores == scores.max(axis=1, keepdims=True)
    return np.argmax(tied * rng.random(scores.shape), axis=1)


def one_of(chances, rng):
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


class Linear:
    def __init__(self, given, shape):
        self.given, self.runs = given, np.arange(shape[0])
        self.a, self.b = (
            np.tile(given.ridge * np.eye(shape[2]), (*shape[:2], 1, 1)),
            np.zeros(shape),
        )

    def predict(self, x):
        return dot(solve(self.a, self.b), x)

    def width(self, x):
        return np.sqrt(dot(solve(self.a, np.broadcast_to(x[:, None], self.b.shape)), x))

    def draw(self, x, rng):
        noise = (np.linalg.cholesky(self.a) @ rng.normal(size=(*self.b.shape, 1)))[..., 0]
        return dot(solve(self.a, self.b + self.given.sigma * self.given.reshape**0.5 * noise), x)

    def learn(self, *batch):
        for arm, x, reward in zip(*batch, strict=True):
            self.a[self.runs, arm] += x[:, :, None] * x[:, None, :]
            self.b[self.runs, arm] += reward[:, None] * x


class Diagonal:
    """Independent normal weights, of mean m and precision q."""

    def __init__(self, given, shape):
        self.given, self.runs = given, np.arange(shape[0])
        self.m, self.q = np.zeros(shape), np.full(shape, given.ridge)

    def draw(self, x, rng):
        return dot(rng.normal(self.m, np.sqrt(self.given.reshape / self.q)), x)


class Logistic(Diagonal):
    def predict(self, x):
        return expit(dot(self.m, x))

    def learn(self, arms, contexts, rewards):
        means, precisions = self.m.copy(), self.q.copy()
        for arm in arms:
            # The rounds of other arms become rows of zeros, which teach nothing.
            x = (contexts * (arms == arm)[..., None]).swapaxes(0, 1)
            m, q = means[self.runs, arm], precisions[self.runs, arm]
            w, moved = m, np.inf
            while np.max(moved) > 1e-4:
                p = expit(dot(x, w))
                slope = q * (w - m) + np.einsum("rn,rnd->rd", p - rewards.T, x)
                bend = (x * (p * (1 - p))[..., None]).mT @ x + q[..., None] * np.eye(q.shape[1])
                step = solve(bend, slope)
                moved = np.abs(dot(x, step)).max(axis=1, keepdims=True)
                w = w - step / np.maximum(moved, 1)
            p = expit(dot(x, w))
            self.m[self.runs, arm] = w
            self.q[self.runs, arm] = q + np.einsum("rn,rnd->rd", p * (1 - p), x**2)


class Probit(Diagonal):
    def predict(self, x):
        return ndtr(dot(self.m, x) / np.sqrt(self.given.beta**2 + dot(1 / self.q, x**2)))

    def learn(self, *batch):
        for arm, x, reward in zip(*batch, strict=True):
            mean, variance = self.m[self.runs, arm], 1 / self.q[self.runs, arm]
            y = 2 * reward[:, None] - 1
            s = np.sqrt(self.given.beta**2 + (x**2 * variance).sum(axis=1, keepdims=True))
            u = y * (mean * x).sum(axis=1, keepdims=True) / s
            v = np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi) / ndtr(u)
            self.m[self.runs, arm] += y * x * variance * v / s
            self.q[self.runs, arm] /= 1 - x**2 * variance * v * (v + u) / s**2


class Finite:
    def __init__(self, given, shape):
        self.given, self.runs = given, np.arange(shape[0])
        self.logs = np.tile(np.log(given.prior), (shape[0], 1))

    def scores(self, x):
        """Runs × hypotheses × arms."""
        return np.tensordot(x, self.given.weights, (1, 2))

    def weights(self):
        weights = np.exp(self.logs - self.logs.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def predict(self, x):
        means = expit(self.scores(x)) if self.given.family == "bernoulli" else self.scores(x)
        return np.einsum("rh,rha->ra", self.weights(), means)

    def draw(self, x, rng):
        return self.scores(x)[self.runs, one_of(self.weights(), rng)]

    def learn(self, *batch):
        for arm, x, reward in zip(*batch, strict=True):
            score, reward = self.scores(x)[self.runs, :, arm], reward[:, None]
            if self.given.family == "bernoulli":
                self.logs += log_expit((2 * reward - 1) * score)
            else:
                self.logs -= (reward - score) ** 2 / (2 * self.given.sigma**2)


class Experts(Finite):
    """Hypotheses that advise their best arm, and earn what it is credited with."""

    def advice(self, x):
        scores = self.scores(x)
        return scores.argmax(axis=2)[..., None] == np.arange(scores.shape[2])

    def predict(self, x):
        return np.einsum("rh,rha->ra", self.weights(), self.advice(x))

    def learn(self, *batch):
        for arm, x, credit in zip(*batch, strict=True):
            self.logs += self.advice(x)[self.runs, :, arm] * credit[:, None]


class Leaders(Experts):
    """The experts that earned most. If several did, they vote."""

    def weights(self):
        return 1.0 * (self.logs == self.logs.max(axis=1, keepdims=True))


def model_of(policy, shape):
    given = getattr(policy, "model", policy)
    match policy, given:
        case ml.Exp4(), _:
            return Experts(policy.experts, shape)
        case ml.EpochGreedy(), ml.Hypotheses():
            return Leaders(given, shape)
        case _, ml.Hypotheses():
            return Finite(given, shape)
        case _, ml.LinearModel() | ml.LinearTS() | ml.LinUCB():
            return Linear(given, shape)
        case _, ml.LogisticModel() | ml.LogisticTS():
            return Logistic(given, shape)
        case _, ml.ProbitModel() | ml.ProbitTS():
            return Probit(given, shape)
    raise NotImplementedError(f"{policy} has no literal model")


def opens_an_epoch(policy, t, arms, features):
    finite = isinstance(policy.model, ml.Hypotheses)
    size = max(1, np.log(len(policy.model.prior))) if finite else features
    lengths = 1 + np.ceil(policy.stretch * np.sqrt(np.arange(1, t) / (arms * size)) - 1e-12)
    return t == 1 or t - 1 in lengths.cumsum()


def choose(policy, model, x, rng, t, arms, horizon):
    """Each run's arm, and what its reward is multiplied by; None if that is not learnt from."""
    runs, features = x.shape
    uniform, coin = rng.integers(arms, size=runs), rng.random(runs)
    match policy:
        case ml.ThompsonSampling() | ml.LinearTS() | ml.LogisticTS() | ml.ProbitTS():
            return np.where(coin < policy.mix, uniform, largest(model.draw(x, rng), rng)), 1
        case ml.LinUCB():
            return largest(model.predict(x) + policy.alpha * policy.sigma * model.width(x), rng), 1
        case ml.ContextualEpsilonGreedy():
            epsilon = policy.epsilon * min(1, (policy.decay or np.inf) / t)
            return np.where(coin < epsilon, uniform, largest(model.predict(x), rng)), 1
        case ml.EpochGreedy() if opens_an_epoch(policy, t, arms, features):
            return uniform, 1
        case ml.EpochGreedy():
            return largest(model.predict(x), rng), None
        case ml.Exp4():
            tuned = np.sqrt(arms * np.log(len(policy.experts.prior)) / ((np.e - 1) * horizon))
            gamma = policy.gamma or min(1, tuned)
            chances = (1 - gamma) * model.predict(x) + gamma / arms
            arm = one_of(chances, rng)
            return arm, gamma / (arms * chances[model.runs, arm])
        case ml.SquareCB():
            predicted = model.predict(x)
            gaps = predicted.max(axis=1, keepdims=True) - predicted
            chances = 1 / (arms + policy.gamma * np.sqrt(t) * gaps)
            chances[model.runs, largest(predicted, rng)] += 1 - chances.sum(axis=1)
            return one_of(chances, rng), 1
    raise NotImplementedError(f"{policy} has no literal formula")


def simulate(bandit, policy, *, checkpoints, runs, seed, batch=1, delay=0):
    """Regret at the checkpoints, and final pulls, with normal contexts and weights for each arm."""
    rng, (arms, features), rows = np.random.default_rng(seed), bandit.weights.shape, np.arange(runs)
    model, horizon = model_of(policy, (runs, arms, features)), checkpoints[-1]
    lost, pulls, regret, pending = np.zeros(runs), np.zeros((runs, arms)), [], []
    for t in range(1, horizon + 1):
        x = rng.normal(size=(runs, features))
        arm, factor = choose(policy, model, x, rng, t, arms, horizon)
        means = x @ bandit.weights.T
        if isinstance(bandit, ml.LogisticBandit):
            means = expit(means)
            reward = 1.0 * (rng.random(runs) < means[rows, arm])
        else:
            reward = rng.normal(means[rows, arm], bandit.sigma)
        lost = lost + means.max(axis=1) - means[rows, arm]
        pulls[rows, arm] += 1
        if factor is not None:
            pending.append((t + delay, arm, x, factor * reward))
        if t % batch == 0 and (arrived := [seen for due, *seen in pending if due <= t]):
            model.learn(*map(np.array, zip(*arrived, strict=True)))
            del pending[: len(arrived)]
        if t in checkpoints:
            regret.append(lost)
    return np.transpose(regret), pulls

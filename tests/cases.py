"""The policies and bandits that the statistical tests go through."""

import inspect

import numpy as np

import motslab as ml

GAUSSIAN = ml.GaussianBandit([0.4, 1.0, 0.0])
BERNOULLI = ml.BernoulliBandit([0.45, 0.7, 0.2])
POISSON = ml.PoissonBandit([1.0, 2.0, 0.3])
EXPONENTIAL = ml.ExponentialBandit([1.0, 2.0, 0.5])
DISCRETE = ml.DiscreteBandit([0, 0.4, 1], [[3, 2, 1], [1, 1, 3], [8, 1, 1]])
TABLE = ml.TableBandit(np.abs(np.sin(np.arange(600).reshape(200, 3) * [0.01, 0.7, 0.03])))

_EXPORTED = [
    kind
    for kind in (getattr(ml, name) for name in ml.__all__)
    if inspect.isclass(kind) and issubclass(kind, ml.Policy) and kind is not ml.Policy
]
CONTEXTUAL_CLASSES = [
    kind for kind in _EXPORTED if "features" in inspect.signature(kind.start).parameters
]
CLASSES = [kind for kind in _EXPORTED if kind not in CONTEXTUAL_CLASSES]

PAPER = [ml.MOTS(alpha=2, rho=0.6), ml.MOTSJ(), ml.GaussianTS(), ml.MOSS(), ml.UCB()]
_CHOSEN = [
    *PAPER,
    ml.GaussianTS(prior=(0.5, 0.3), reshape=2),
    ml.GaussianTS(optimistic=True, mix=0.05),
    ml.MOSS(anytime=True),
    ml.AdaUCB(),
    ml.EpsilonGreedy(),
    ml.EpsilonGreedy(epsilon=0.8, decay=20),
    ml.EpsilonTS(),
    ml.EpsilonTS(epsilon=1),
    ml.ExpTS(),
    ml.ExpTS(plus=True),
    ml.KLUCB(),
    ml.KLUCB(plus_plus=True),
    ml.BetaTS(),
    ml.BetaTS(prior=(0.5, 0.5), optimistic=True),
    ml.BetaTS(reshape=2.5, mix=0.02),
    ml.BetaTS(prior=[(1, 9), (3, 1), (0.3, 2)]),
    ml.Exp3(),
    ml.Exp3(gamma=0.6),
]
#: These seek the best arm. They keep no leader for long, so most ways of skipping are not for them.
BEST_ARM = [
    *((bandit, ml.Uniform()) for bandit in (GAUSSIAN, BERNOULLI)),
    (BERNOULLI, ml.TopTwo(ml.BetaTS())),
    (BERNOULLI, ml.TopTwo(ml.UCB(), share=0.3)),
    (GAUSSIAN, ml.TopTwo(ml.GaussianTS(mix=0.1), share=0.7)),
    (GAUSSIAN, ml.TopTwo(ml.MOTS())),
    (POISSON, ml.TopTwo(ml.IMED())),
    (EXPONENTIAL, ml.TopTwo(ml.EpsilonTS())),
    *((bandit, ml.TrackAndStop()) for bandit in (GAUSSIAN, BERNOULLI, POISSON, EXPONENTIAL)),
    *((bandit, ml.SequentialHalving()) for bandit in (GAUSSIAN, BERNOULLI)),
]
_LISTED = {type(policy) for policy in _CHOSEN} | {type(policy) for _, policy in BEST_ARM}
#: A class whose constants are not chosen above comes with its defaults.
POLICIES = _CHOSEN + [kind() for kind in CLASSES if kind not in _LISTED]


def _weighs_rewards(policy):
    """Whether a reward teaches it more when its arm was unlikely."""
    agents = [policy.start(3, horizon=99, seed=0) for _ in range(2)]
    for agent, propensity in zip(agents, (0.1, 0.9), strict=True):
        agent.update(0, 0.7, propensity=propensity)
    return agents[0].probabilities() != agents[1].probabilities()


def _group(policy):
    if "family" in policy.constants:
        return "any family"
    try:
        ml.simulate(GAUSSIAN, policy, horizon=1, runs=1)
    except ValueError:
        return "adversarial" if _weighs_rewards(policy) else "unit range"
    return "sub-Gaussian"


ANY_FAMILY, SUB_GAUSSIAN, UNIT_RANGE, ADVERSARIAL = (
    [policy for policy in POLICIES if _group(policy) == group]
    for group in ("any family", "sub-Gaussian", "unit range", "adversarial")
)


def one_of_each(policies):
    """The first policy of each class."""
    kinds = [type(policy) for policy in policies]
    return [policies[kinds.index(kind)] for kind in dict.fromkeys(kinds)]


#: Every policy but the adversarial and best-arm ones, on each kind of reward that it is made for.
EVERY_POLICY = [
    *((GAUSSIAN, policy) for policy in SUB_GAUSSIAN + ANY_FAMILY),
    *((BERNOULLI, policy) for policy in one_of_each(SUB_GAUSSIAN) + UNIT_RANGE + ANY_FAMILY),
    *((bandit, policy) for bandit in (POISSON, EXPONENTIAL) for policy in one_of_each(ANY_FAMILY)),
    *((DISCRETE, policy) for policy in (ml.BetaTS(), ml.MOTS(), ml.KLUCB(), ml.EpsilonTS())),
]

AWKWARD_GAUSSIAN = {
    "two arms": ml.GaussianBandit([0.0, 0.6]),
    "tied best arms": ml.GaussianBandit([1.0, 1.0, 0.3, 0.3]),
    "all arms equal": ml.GaussianBandit([0.5] * 4),
    "unequal sigma": ml.GaussianBandit([1.0, 0.6, 0.6, 0.2], sigma=[0.5, 0.1, 0.0, 0.5]),
}
AWKWARD_BERNOULLI = {
    "zero and one": ml.BernoulliBandit([0.0, 1.0, 0.9]),
    "tied ones": ml.BernoulliBandit([1.0, 1.0, 0.5]),
    "all zero": ml.BernoulliBandit([0.0, 0.0, 0.0]),
}


def name(value):
    return type(value).__name__ if isinstance(value, ml.Bandit) else str(value)

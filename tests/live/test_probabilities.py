"""Selection chances against SciPy's quadrature, and against what agents really select."""

import json
from collections import Counter
from itertools import pairwise

import cases
import numpy as np
import pytest
from distributions import assert_frequencies, resolved, seed_of
from scipy import integrate, special, stats

import motslab as ml


def warm(policy, totals, horizon=10**13, seed=0):
    agent = policy.start(len(totals), horizon=horizon, seed=seed)
    agent.warm_start(dict(enumerate(totals)))
    return agent


def chances(agent, **limits):
    return list(agent.probabilities(**limits).values())


def by_quantiles(laws, caps=None):
    """∫ Π Fⱼ(Qᵢ(u)) du, for scores whose caps differ."""
    caps = [np.inf] * len(laws) if caps is None else caps
    cuts = special.expit(np.linspace(-25, 25, 21))

    def wins(own):
        others = [
            (law, cap)
            for place, (law, cap) in enumerate(zip(laws, caps, strict=True))
            if place != own
        ]

        def beats(u):
            x = np.minimum(laws[own].ppf(u), caps[own])
            return np.prod([np.where(x > cap, 1, law.cdf(x)) for law, cap in others], axis=0)

        kinks = [
            laws[own].cdf(x)
            for law, cap in [*others, (laws[own], caps[own])]
            for x in (cap, *law.ppf(cuts))
        ]
        edges = np.unique([0, 1, *cuts, *kinks])
        return sum(integrate.fixed_quad(beats, *ends, n=12)[0] for ends in pairwise(edges))

    return [wins(own) for own in range(len(laws))]


@pytest.mark.parametrize(
    ("prior", "totals"),
    [
        ((1, 1), [(0, 0), (10, 4), (300, 150)]),
        ((0.5, 0.5), [(0, 0), (40, 0), (3, 3)]),
        ((1, 1), [(1e9, 1e6), (1e9, 1e6 + 900), (2000, 1)]),
        ((1, 1), [(1e9, 1e9 - 4), (1e9, 1e9 - 1), (1e8, 1e8)]),
        ((0.1, 2), [(50, 0), (900, 0), (5000, 1)]),
    ],
)
def test_beta_posteriors(prior, totals):
    laws = [stats.beta(prior[0] + wins, prior[1] + count - wins) for count, wins in totals]
    agent = warm(ml.BetaTS(prior=prior), totals)
    assert chances(agent) == pytest.approx(by_quantiles(laws), abs=1e-6)
    known = [arm for arm, (count, _) in enumerate(totals) if count]
    shares = {arm: chance * len(known) / 3 for arm, chance in agent.probabilities(known).items()}
    assert agent.best_probabilities() == pytest.approx({0: 1 / 3, **shares}, abs=1e-9)
    assert chances(agent, among=[2, 0]) == pytest.approx(by_quantiles([laws[2], laws[0]]), abs=1e-6)


@pytest.mark.parametrize(
    ("horizon", "totals"),
    [
        (1000, [(5, 2), (100, 60), (400, 230)]),
        (4 * 10**9, [(1e9, 5e8), (1.4e9, 7e8 + 2e4), (9, 1)]),
    ],
)
def test_mots_atoms(horizon, totals):
    n, total = np.transpose(totals)
    laws = list(map(stats.norm, total / n, 1 / np.sqrt(0.99 * n)))
    caps = total / n + np.sqrt(0.5 / n * np.log(np.maximum(horizon / (3 * n), 1)))
    agent = warm(ml.MOTS(alpha=0.5, sigma=1), totals, horizon)
    assert chances(agent) == pytest.approx(by_quantiles(laws, caps), abs=1e-6)
    unclipped = list(map(stats.norm, total / n, 1 / np.sqrt(n)))
    assert list(agent.best_probabilities().values()) == pytest.approx(
        by_quantiles(unclipped), abs=1e-6
    )


def test_gamma_posteriors():
    totals = [(2, 3), (40, 70), (1e9, 1.8e9)]
    for family, laws in {
        "poisson": [stats.gamma(1 + total, scale=1 / n) for n, total in totals],
        "exponential": [stats.invgamma(n - 1, scale=total) for n, total in totals],
    }.items():
        agent = warm(ml.EpsilonTS(epsilon=1, family=family), totals)
        assert chances(agent) == pytest.approx(by_quantiles(laws), abs=1e-6)


def test_many_arms_against_one():
    """One arm against 5,000 alike has a chance that one integral gives."""
    agent = warm(ml.GaussianTS(sigma=1), [(4, 14)] + [(1, 0)] * 5000)
    exact = stats.norm(3.5, 0.5).expect(lambda x: special.ndtr(x) ** 5000, lb=0, ub=9)
    assert chances(agent) == pytest.approx([exact] + [(1 - exact) / 5000] * 5000, abs=1e-7)


def test_tied_atoms_share_evenly():
    agent = warm(ml.EpsilonTS(epsilon=0.5, family="gaussian", sigma=1), [(1, 0)] * 300)
    assert chances(agent) == pytest.approx([1 / 300] * 300, abs=1e-9)
    # Past their share of the horizon, two arms are capped at their common mean.
    agent = warm(ml.MOTS(sigma=1), [(40, 20), (50, 25), (1, -100)], horizon=100)
    assert chances(agent) == pytest.approx(by_ties(), abs=1e-6)


def by_ties():
    wider_wins = 0.5 * 0.5 / 2 + 0.5 * 0.5 + 0.25 * 2 / np.pi * np.arctan(np.sqrt(40 / 50))
    return [wider_wins, 1 - wider_wins, 0]


STATES = {
    "early": lambda mean: [
        (2, 2 * mean(0)),
        (2, 2 * mean(0)),
        (2, 2 * mean(1)),
        (3, 3 * mean(1 / 3)),
    ],
    "first rewards": lambda mean: [(1, mean(0)), (1, mean(1)), (1, mean(1)), (1, mean(0))],
    "late": lambda mean: [
        (400, 400 * mean(0.5)),
        (30, 30 * mean(0.4)),
        (10, 10 * mean(0.3)),
        (400, 400 * mean(0.5)),
    ],
}
LIVE = [
    case
    for case in cases.EVERY_POLICY
    if case[0] is not cases.DISCRETE and np.ndim(getattr(case[1], "prior", 0)) < 2
]
LIVE += [(cases.BERNOULLI, policy) for policy in cases.ADVERSARIAL]
#: The chances of the other best-arm policies move with every selection.
LIVE += [case for case in cases.BEST_ARM if case[1].name in ("Uniform", "TopTwo")]


@pytest.mark.parametrize(("bandit", "policy"), LIVE, ids=cases.name)
def test_frequencies_match(bandit, policy):
    offset = 0.5 * (bandit is cases.EXPONENTIAL)
    for name, state in STATES.items():
        agent = warm(
            resolved(bandit, policy), state(lambda mean: mean + offset), 1000, seed_of(policy, name)
        )
        agent.add_arm(4)
        agent.select_many(8)
        for among in (None, [3, 1, 2]):
            expected = agent.probabilities(among)
            counts = Counter(agent.select_many(30_000, among))
            assert_frequencies(
                [counts[arm] for arm in expected], [chance + 1e-7 for chance in expected.values()]
            )
        counts = Counter(agent.rank(2)[0] for _ in range(2000))
        assert_frequencies([counts[arm] for arm in agent.arms], np.add(chances(agent), 1e-7))


def test_decide_is_select_with_its_chance():
    one, other = (warm(ml.BetaTS(), [(9, 3), (9, 4), (0, 0)]) for _ in range(2))
    for among in [None, [2, 0]] * 10:
        arm, propensity = one.decide(among)
        assert propensity == other.probabilities(among)[arm]
        assert arm == other.select(among)


def test_first_selections_are_uniform_over_untried_arms():
    agent = ml.UCB(sigma=1).start(3)
    assert chances(agent) == pytest.approx([1 / 3] * 3)
    first = agent.select()
    assert agent.probabilities() == {arm: 0.5 * (arm != first) for arm in range(3)}


@pytest.mark.parametrize("policy", [ml.BetaTS(), *cases.ADVERSARIAL], ids=str)
def test_a_lone_arm_is_certain(policy):
    agent = policy.start(2, horizon=99)
    assert agent.decide(among=[1]) == (1, 1.0)
    agent.remove_arm(0)
    assert agent.probabilities() == {1: 1.0}


def test_narrow_posteriors_far_from_zero():
    n = 10**6
    gaussian = warm(ml.GaussianTS(sigma=1), [(n, n * 1e9 + 500), (n, n * 1e9)])
    poisson = warm(ml.EpsilonTS(epsilon=1, family="poisson"), [(n, 1e24 + 5e11), (n, 1e24)])
    linear = ml.LinearTS(sigma=1e-3, ridge=1e-30).start(2, features=1)
    linear.update_many([0, 1], [1e9 + 5e-4, 1e9], [[1.0], [1.0]])
    for found in (gaussian.probabilities(), poisson.probabilities(), linear.probabilities([1.0])):
        assert found[1] == pytest.approx(special.ndtr(-0.5 / np.sqrt(2)), abs=2e-3)


@pytest.mark.parametrize("options", [{}, {"optimistic": True}, {"reshape": 1e6}], ids=str)
@pytest.mark.parametrize("shape", [0.05, 1e-3, 1e-6])
def test_scores_that_round_to_an_end_keep_their_order(shape, options):
    priors = shape * np.array([[1, 1], [3, 2], [2, 7]])
    for totals in (
        [(0, 0)] * 3,
        [(100, 0), (1, 0), (10, 0)],
        [(100, 100), (1, 1), (10, 10)],
        [(0, 0), (5, 5), (5, 2)],
    ):
        agent = warm(ml.BetaTS(prior=priors, **options), totals, seed=seed_of(shape, totals))
        for among in (None, [2, 1, 0]):
            counts = Counter(agent.select_many(50_000, among))
            assert_frequencies([counts[arm] for arm in range(3)], np.add(chances(agent), 1e-6))


def test_tiny_shapes_against_their_limit():
    """As the first shapes vanish, the arm with a of them all wins with the chance a/Σa."""
    agent = warm(ml.BetaTS(prior=[(1e-6, 1), (3e-6, 1)]), [(0, 0)] * 2)
    assert chances(agent) == pytest.approx([0.25, 0.75], abs=1e-6)


@pytest.mark.parametrize("means", [[0.1, 0.9], [0, 0.5, 1], [0.02, 0.05], [1, 1, 0.99]], ids=str)
@pytest.mark.parametrize("plus", [False, True])
def test_exp_ts_after_one_fractional_reward(means, plus):
    agent = warm(ml.ExpTS(family="bernoulli", plus=plus), [(1, mean) for mean in means])
    for among in (None, agent.arms):
        counts = Counter(agent.select_many(50_000, among))
        assert_frequencies([counts[arm] for arm in agent.arms], np.add(chances(agent), 1e-7))


@pytest.mark.parametrize("policy", [ml.Exp3(gamma=0.3), ml.TsallisINF()], ids=repr)
@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_ranked_arms_are_weighed_without_bias(policy, k):
    """Each arm's weights add up to the number of selections, whatever its chance."""
    totals = []
    for seed in range(60):
        agent = policy.start(4, seed=seed)
        agent.warm_start({0: (9, 9), 1: (9, 5), 2: (9, 2), 3: (9, 0)})
        for _ in range(100):
            agent.rank(k)
        saved = json.loads(agent._saved()[1])
        weights = [book["weight"] for book in saved["state"]["books"]]
        totals.append(np.multiply(weights, saved["common"]["pending"]))
    assert max(chances(agent)) > 3 * min(chances(agent))
    errors = stats.t.isf(1e-7, 59) * stats.sem(totals)
    assert np.all(np.abs(np.mean(totals, axis=0) - 100 * k) <= errors + 1e-9)


def test_tsallis_inf_learns_from_rankings():
    agent, rng = ml.TsallisINF().start(3, seed=1), np.random.default_rng(1)
    for _ in range(3000):
        for arm in agent.rank(2):
            agent.update(arm, float(rng.random() < [0.7, 0.4, 0.3][arm]))
    assert agent.probabilities()[0] > 0.9

"""Every fast mode against the plain engine, with thresholds chosen well and badly."""

import cases
import numpy as np
import pytest
from distributions import assert_alike, assert_frequencies, play
from scipy import stats

import motslab as ml

SCALED = ("MOTS", "MOTSJ", "GaussianTS")
SCORED = (*SCALED, "BetaTS", "EpsilonTS", "ExpTS")
LATE = [{"batch": 16}, {"delay": 25}, {"batch": 6, "delay": 40}]


def modes(policy):
    if policy.name in SCORED:
        volleys = ["volley:3.5"] if policy.name in SCALED else []
        return ["lanes", "planned", "vector", "step:-1", "step:1", "jump:2", "jump:4", *volleys]
    return ["lanes", "planned", "vector", "jump:0"]


def assert_modes_agree(bandit, policy, engines=None, runs=3000, **settings):
    solves = policy.name in ("ExpTS", "KLUCB") and not isinstance(bandit, ml.GaussianBandit)
    runs //= 4 if solves else 1
    plain = play(bandit, policy, "plain", runs=runs, **settings)
    for engine in engines or modes(policy):
        assert_alike(plain, play(bandit, policy, engine, runs=runs, **settings), engine)


def established(bandit, leader_pulls, distance):
    """The best arm far ahead in pulls, and the others `distance` deviations under it."""
    means = bandit.means
    best = means.max()
    variance = {
        ml.GaussianBandit: 1.0,
        ml.PoissonBandit: best,
        ml.ExponentialBandit: best**2,
    }.get(type(bandit), best * (1 - best))
    gaps = np.maximum(best - means, 1e-300)
    pulls = np.round(np.minimum(distance * np.sqrt(variance) / gaps, np.sqrt(leader_pulls)) ** 2)
    return [(n, float(np.round(n * mean))) for n, mean in zip(pulls, means, strict=True)]


def assert_agree_from(start, bandit, policy, rounds, **settings):
    elapsed = int(sum(pulls for pulls, _ in start))
    checkpoints = [elapsed + rounds // 5, elapsed + rounds]
    assert_modes_agree(bandit, policy, checkpoints=checkpoints, start=start, **settings)


@pytest.mark.parametrize(("bandit", "policy"), cases.EVERY_POLICY, ids=cases.name)
def test_from_the_first_round(bandit, policy):
    assert_modes_agree(bandit, policy, checkpoints=[4, 40, 400])


@pytest.mark.parametrize(("bandit", "policy"), cases.EVERY_POLICY, ids=cases.name)
def test_behind_an_established_leader(bandit, policy):
    """Here most rounds are jumped, and the leader's dips matter."""
    engines = ["lanes", "planned", "jump:2.5", "jump:3.2"] if policy.name in SCORED else ["jump:0"]
    engines += ["volley:3.2"] if policy.name in SCALED else []
    assert_agree_from(established(bandit, 600, 2), bandit, policy, 1000, engines=engines)


@pytest.mark.parametrize(
    "bandit",
    [ml.GaussianBandit([1.0] + [0.85] * 5), ml.BernoulliBandit([0.5] + [0.43] * 5)],
    ids=cases.name,
)
@pytest.mark.parametrize("policy", [*cases.PAPER[:3], ml.GaussianTS(optimistic=True)], ids=str)
def test_volleys_among_close_rivals(bandit, policy):
    """Rounds with several points, rivals that rise within a volley, wrong guesses and tied caps."""
    engines = ["volley:3.1", "volley:4", "step:3", "planned"]
    start = established(bandit, 6000, 2)
    assert_agree_from(start, bandit, policy, 500, engines=engines, runs=20_000)


@pytest.mark.parametrize("policy", cases.PAPER[:3], ids=str)
def test_a_rival_that_wins_only_when_the_leader_dips(policy):
    """The rival's score is nearly a point, a little under the thresholds."""
    deviation = (6400 * getattr(policy, "rho", 1)) ** -0.5
    bandit = ml.GaussianBandit([0.0, -3.4 * deviation])
    start = [(6400, 0.0), (1e12, 1e12 * bandit.means[1])]
    assert_agree_from(start, bandit, policy, 800, engines=["volley:3.3", "jump:3.3"], runs=10_000)


@pytest.mark.parametrize("late", LATE, ids=str)
@pytest.mark.parametrize(
    ("bandit", "policy"),
    [(cases.GAUSSIAN, policy) for policy in (*cases.PAPER, ml.EpsilonGreedy(), ml.AdaUCB())]
    + [
        (cases.BERNOULLI, policy)
        for policy in (*cases.UNIT_RANGE[:3], *cases.ANY_FAMILY[::2], ml.Maillard())
    ],
    ids=cases.name,
)
def test_late_feedback(bandit, policy, late):
    engines = (
        ["lanes", "planned", "step:1", "jump:3"]
        if policy.name in SCORED
        else ["lanes", "planned", "jump:0"]
    )
    assert_modes_agree(bandit, policy, engines, runs=2000, checkpoints=[30, 100, 1200], **late)


@pytest.mark.parametrize("bandit", cases.AWKWARD_GAUSSIAN.values(), ids=cases.AWKWARD_GAUSSIAN)
@pytest.mark.parametrize("policy", cases.PAPER, ids=str)
def test_awkward_gaussian_bandits(bandit, policy):
    assert_modes_agree(bandit, policy, runs=2000, checkpoints=[6, 60, 600])


@pytest.mark.parametrize("bandit", cases.AWKWARD_BERNOULLI.values(), ids=cases.AWKWARD_BERNOULLI)
@pytest.mark.parametrize(
    "policy",
    [ml.MOTS(), ml.UCB(), *cases.UNIT_RANGE[:2], *cases.ANY_FAMILY[::2], ml.Maillard()],
    ids=str,
)
def test_means_of_zero_and_one(bandit, policy):
    assert_modes_agree(bandit, policy, runs=1600, checkpoints=[6, 300])


@pytest.mark.parametrize("policy", cases.PAPER, ids=str)
def test_horizon_barely_above_the_arms(policy):
    assert_modes_agree(cases.GAUSSIAN, policy, runs=20_000, checkpoints=[4, 5])


@pytest.mark.parametrize(
    "policy", [*cases.PAPER, ml.EpsilonTS(), ml.IMED(), ml.Maillard()], ids=str
)
def test_a_crowd_of_arms(policy):
    bandit = ml.GaussianBandit(np.linspace(1, -1, 70), sigma=0.5)
    assert_modes_agree(
        bandit, policy, ["planned", "vector", "jump:-1"], runs=1000, checkpoints=[100, 1500]
    )


@pytest.mark.parametrize("policy", [*cases.PAPER, ml.MOSS(anytime=True), ml.Maillard()], ids=str)
def test_long_runs_under_the_planner(policy):
    bandit = ml.GaussianBandit([1.0, 0.8, 0.8, 0.6])
    assert_modes_agree(bandit, policy, ["auto"], runs=1000, checkpoints=[3000, 30_000])


def test_a_starved_arm_that_returns_late_costs_only_its_contest():
    """Playing even a thousandth of these rounds singly would not end."""
    bandit, start = ml.GaussianBandit([1.0, 0.5, 0.0]), [(1, -6.0), (1e12, 5e11), (400, 0.0)]
    pulls = play(bandit, ml.GaussianTS(), "auto", checkpoints=[10**14], runs=200, start=start)[1]
    assert np.median(pulls[:, 0]) > 9e13


def test_a_rival_whose_chance_collapses_leaves_no_busy_clock():
    """A policy that understates the noise has such rivals. Their old tickets would never end."""
    bandit, policy = ml.GaussianBandit(np.linspace(1, 0, 10)), ml.GaussianTS(sigma=0.3)
    pulls = play(bandit, policy, "auto", checkpoints=[10**15], runs=300)[1]
    assert np.median(pulls[:, 0]) > 0.99e15


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e6), (0, 1e-6), (1e6, 1e-6)])
@pytest.mark.parametrize("policy", cases.PAPER, ids=str)
def test_shifted_and_scaled_rewards(policy, shift, scale):
    moved = ml.GaussianBandit(shift + scale * cases.GAUSSIAN.means, sigma=scale)
    pulls = [
        play(bandit, policy, "auto", checkpoints=[10**8], runs=400)[1]
        for bandit in (cases.GAUSSIAN, moved)
    ]
    assert_alike(*((counts[:, :0], counts) for counts in pulls))


@pytest.mark.parametrize(
    "policy",
    [
        ml.BetaTS(),
        ml.BetaTS(prior=(0.5, 0.5)),
        ml.EpsilonTS(),
        ml.ExpTS(),
        ml.KLUCB(),
        ml.IMED(),
        ml.Maillard(),
    ],
    ids=str,
)
def test_click_rates_near_a_thousandth(policy):
    bandit = ml.BernoulliBandit([0.002, 0.001, 0.0005])
    start = [(60_000, 120), (5000, 4), (1700, 0)]
    assert_agree_from(start, bandit, policy, 3000, runs=1000)


@pytest.mark.parametrize(
    ("kind", "policy"),
    [
        (ml.GaussianBandit, policy)
        for policy in (ml.GaussianTS(), ml.MOTS(), ml.MOTSJ(), ml.Maillard())
    ]
    + [(ml.BernoulliBandit, policy) for policy in (ml.BetaTS(), ml.ExpTS(), ml.Maillard())]
    + [
        (kind, ml.EpsilonTS())
        for kind in (ml.BernoulliBandit, ml.PoissonBandit, ml.ExponentialBandit)
    ],
    ids=str,
)
def test_counts_of_a_trillion(kind, policy):
    deviation = {ml.GaussianBandit: 1.0, ml.PoissonBandit: 0.5**0.5}.get(kind, 0.5)
    bandit = kind([0.5, 0.5 - 8e-6 * deviation, 0.5 - 0.05 * deviation])
    assert_agree_from(established(bandit, 1e12, 2.2), bandit, policy, 500)


@pytest.mark.parametrize(
    "policy", [ml.UCB(), ml.MOSS(), ml.KLUCB(), ml.IMED(), ml.AdaUCB()], ids=str
)
def test_indices_that_cross_at_counts_of_a_trillion(policy):
    """Two arms level to within a few rewards, so that the lead changes hands."""
    start = [(1e12, 5e11 + 6), (1e12, 5e11), (1e6, 1e5)]
    for kind in (ml.GaussianBandit, ml.BernoulliBandit):
        assert_agree_from(start, kind([0.5, 0.5, 0.1]), policy, 400)


@pytest.mark.parametrize(
    "policy", [ml.MOTS(), ml.UCB(), ml.KLUCB(), ml.MOSS(anytime=True)], ids=str
)
@pytest.mark.parametrize("bandit", [cases.TABLE, ml.RetiringBandit(4, rate=0.02)], ids=cases.name)
def test_bandits_that_change(bandit, policy):
    assert_modes_agree(bandit, policy, ["auto"], checkpoints=[20, 200], batch=3)


@pytest.mark.parametrize("late", [{}, *LATE], ids=str)
@pytest.mark.parametrize("policy", cases.ADVERSARIAL, ids=str)
def test_policies_that_weigh_their_rewards(policy, late):
    engines = ["lanes", "planned"]
    assert_modes_agree(cases.BERNOULLI, policy, engines, checkpoints=[20, 400], **late)


@pytest.mark.parametrize(
    ("bandit", "rounds"),
    [
        (ml.BernoulliBandit(np.linspace(0.1, 0.9, 70) ** 3), 1500),
        (ml.BernoulliBandit([0.9, 0.91]), 3000),
        (ml.RetiringBandit(9, rate=0.01), 1000),
    ],
    ids=["three levels", "a moving anchor", "new arms"],
)
def test_exp3_on_its_tree(bandit, rounds):
    policy = ml.Exp3(gamma=0.4)
    assert_modes_agree(bandit, policy, ["planned"], runs=2000, checkpoints=[rounds // 3, rounds])


@pytest.mark.parametrize("late", [{}, LATE[2]], ids=str)
@pytest.mark.parametrize("policy", [ml.EpsilonTS(), ml.ExpTS(plus=True), ml.MOTS()], ids=str)
def test_many_arms_that_tie_at_no_clicks(policy, late):
    bandit = ml.BernoulliBandit(np.linspace(0.08, 0, 70))
    engines = ["planned", "vector"]
    assert_modes_agree(bandit, policy, engines, runs=2000, checkpoints=[200, 900], **late)


@pytest.mark.parametrize(
    "policy", [ml.Exp3(), ml.TsallisINF(), ml.BetaTS(), ml.MOSS(), ml.IMED()], ids=str
)
def test_runs_that_leave_the_lanes(policy):
    bandit = ml.BernoulliBandit(np.linspace(0.9, 0.1, 64))
    assert_modes_agree(bandit, policy, ["auto"], runs=500, checkpoints=[1500, 1700, 3500])


@pytest.mark.parametrize("policy", [ml.EpsilonTS(), ml.ExpTS(plus=True)], ids=str)
@pytest.mark.parametrize("kind", [ml.GaussianBandit, ml.BernoulliBandit, ml.PoissonBandit])
def test_lanes_that_draw_few_of_their_arms(kind, policy):
    bandit = kind(np.linspace(0.9, 0.1, 20))
    assert_modes_agree(bandit, policy, ["lanes"], runs=12_000, checkpoints=[30, 150])


@pytest.mark.parametrize(
    "policy", [ml.UCB(), ml.MOSS(), ml.KLUCB(), ml.EpsilonGreedy(epsilon=0.02)], ids=str
)
@pytest.mark.parametrize("kind", [ml.GaussianBandit, ml.BernoulliBandit])
def test_indices_that_overtake_as_late_rewards_arrive(kind, policy):
    bandit = kind([0.5, 0.45, 0.4])
    assert_modes_agree(bandit, policy, ["planned"], runs=4000, checkpoints=[1500, 4000], delay=60)


@pytest.mark.parametrize("policy", [ml.MOSS(), ml.KLUCB(plus_plus=True)], ids=str)
def test_merged_tapes_among_hundreds_of_arms(policy):
    bandit = ml.BernoulliBandit(np.linspace(0.95, 0, 260) ** 4)
    assert_modes_agree(bandit, policy, ["auto"], runs=400, checkpoints=[1000, 4200])


@pytest.mark.parametrize("policy", [ml.UCB(), ml.MOSS(), ml.KLUCB(), ml.EpsilonGreedy()], ids=str)
def test_indices_among_hundreds_of_arms(policy):
    bandit = ml.BernoulliBandit(np.linspace(0.95, 0, 300) ** 4)
    assert_modes_agree(bandit, policy, ["auto"], runs=400, checkpoints=[400, 1000])


@pytest.mark.parametrize(
    "policy", [ml.UCB(), ml.MOSS(alpha=1), ml.EpsilonGreedy(epsilon=0.001)], ids=str
)
def test_long_index_runs_on_clicks(policy):
    bandit = ml.BernoulliBandit([0.5, 0.4, 0.4])
    assert_modes_agree(bandit, policy, ["planned"], runs=1500, checkpoints=[3000, 30_000])


@pytest.mark.parametrize("engine", ["plain", "jump:4", "volley:4"])
def test_unlike_rivals_that_tie_at_their_caps(engine):
    """One round. A clock that gave a tie to its first point would favour the likelier rivals."""
    counts, pulls = np.array([10, 60]), 2.0 ** np.array([30, 19])
    policy, cap, horizon = ml.MOTS(alpha=0.27, rho=1), 0.4, int(2**40 + counts @ pulls + 1)
    heights = np.sqrt(policy.alpha * np.log(horizon / (71 * pulls)))
    sums = pulls * (cap - 0.5 * heights / np.sqrt(pulls))
    start = [
        (2**40, 2**40 * (cap - 1e-11)),
        *np.repeat(np.c_[pulls, sums], counts, axis=0).tolist(),
    ]
    bandit, start = ml.BernoulliBandit([cap] * 71), list(map(tuple, start))
    played = play(bandit, policy, engine, checkpoints=[horizon], runs=150_000, start=start)[1]
    likely, unlikely = np.indices(counts + 1)
    laws = [stats.binom(*law) for law in zip(counts, stats.norm.sf(heights), strict=True)]
    each = laws[0].pmf(likely) * laws[1].pmf(unlikely) / np.maximum(likely + unlikely, 1)
    chances = np.array([(each * likely).sum(), (each * unlikely).sum()])
    assert_frequencies([played[:, 1:11].sum(), played[:, 11:].sum()], chances / chances.sum())


@pytest.mark.parametrize(
    ("bandit", "rival", "law"),
    [
        (ml.BernoulliBandit([0.7] * 4), (1, 0), stats.beta(1, 2)),
        (ml.BernoulliBandit([0.7] * 4), (3, 1), stats.beta(2, 3)),
        (ml.PoissonBandit([2.0] * 4), (2, 1), stats.gamma(2, scale=1 / 2)),
        (ml.ExponentialBandit([2.0] * 4), (3, 1), stats.invgamma(2)),
    ],
    ids=["Beta(1, 2)", "Beta(2, 3)", "gamma", "inverse gamma"],
)
def test_new_rivals_pass_a_sure_leader_as_their_tails_say(bandit, rival, law):
    """One round, at shapes so small that Stirling's correction is much of an envelope's mass."""
    mean, start = bandit.means[0], [(1e12, 1e12 * bandit.means[0]), *[rival] * 3]
    settings = {"checkpoints": [10**12 + 3 * rival[0] + 1], "runs": 100_000, "start": start}
    pulls = play(bandit, ml.EpsilonTS(epsilon=1), "jump:4", **settings)[1]
    holds = law.cdf(mean) ** 3
    assert_frequencies(pulls.sum(axis=0), [holds, *[(1 - holds) / 3] * 3])

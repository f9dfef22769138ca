"""Every fast mode against the plain engine, with thresholds chosen well and badly."""

import cases
import numpy as np
import pytest
from distributions import assert_alike, assert_frequencies, modes_played, play, play_in_mode
from scipy import stats

import motslab as ml

LATE = [{"batch": 16}, {"delay": 25}, {"batch": 6, "delay": 40}]
SKIPPING = "block or step or jump or speculation"


def probe(bandit, policy, engine):
    """The modes that an engine plays behind a leader so clear that it has every chance to."""
    bandit = cases.BERNOULLI if isinstance(bandit, ml.DiscreteBandit) else bandit
    bandit = type(bandit)(cases.BERNOULLI.means)
    start = established(bandit, 1e6, 30)
    horizon = int(sum(pulls for pulls, _ in start)) + 1000
    return modes_played(bandit, policy, engine, checkpoints=[horizon], runs=1, start=start)


def has_threshold(bandit, policy):
    """Policies that draw no scores have none, and jump whichever mode is forced."""
    return "jump" not in probe(bandit, policy, "step:4")


def speculates(bandit, policy):
    return "speculation" in probe(bandit, policy, "speculation:4")


def contested(bandit, policy):
    """The engines for rounds that have no clear leader."""
    if has_threshold(bandit, policy):
        deep = "step:3 in block" if speculates(bandit, policy) else "step:3"
        return ["lanes", "planned", "vector", "step:-1", "step:1", deep]
    steps = "step" in probe(bandit, policy, "step:4")
    return ["lanes", "planned", "vector", *[f"step:0 in {SKIPPING}"] * steps]


def jumping(bandit, policy, depths=(2.7, 3.2)):
    """The engines for rounds behind a clear leader. A window's bound takes 2.4 of the depth."""
    if not has_threshold(bandit, policy):
        return ["jump:0"]
    return [f"jump:{depth}" for depth in depths] + ["speculation:3.7"] * speculates(bandit, policy)


def assert_modes_agree(bandit, policy, engines, runs=3000, **settings):
    solves = policy.name in ("ExpTS", "KLUCB") and not isinstance(bandit, ml.GaussianBandit)
    runs //= 4 if solves else 1
    plain = play_in_mode(bandit, policy, "plain", runs=runs, **settings)
    for engine in engines:
        assert_alike(plain, play_in_mode(bandit, policy, engine, runs=runs, **settings), engine)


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


def assert_agree_from(start, bandit, policy, rounds, engines, **settings):
    elapsed = int(sum(pulls for pulls, _ in start))
    checkpoints = [elapsed + rounds // 5, elapsed + rounds]
    assert_modes_agree(bandit, policy, engines, checkpoints=checkpoints, start=start, **settings)


def test_the_probes_find_what_the_manual_promises():
    """Were a mode lost, the tests that ask a probe would otherwise leave it out in silence."""
    policies = cases.SUB_GAUSSIAN + cases.UNIT_RANGE + cases.ANY_FAMILY
    scaled = {"MOTS", "MOTSJ", "GaussianTS"}
    for has, promised in [
        (speculates, scaled),
        (has_threshold, scaled | {"BetaTS", "EpsilonTS", "ExpTS"}),
    ]:
        assert {policy.name for policy in policies if has(cases.BERNOULLI, policy)} >= promised


def test_a_mode_that_does_not_run_is_noticed():
    with pytest.raises(AssertionError, match="too little in jump"):
        play_in_mode(cases.GAUSSIAN, ml.MOTS(), "jump:2", checkpoints=[7], runs=100)


@pytest.mark.parametrize(("bandit", "policy"), cases.EVERY_POLICY, ids=cases.name)
def test_from_the_first_round(bandit, policy):
    engines = ["lanes", "planned", "vector", "jump:0"]
    engines = contested(bandit, policy) if has_threshold(bandit, policy) else engines
    assert_modes_agree(bandit, policy, engines, checkpoints=[4, 40, 400])


@pytest.mark.parametrize(("bandit", "policy"), cases.EVERY_POLICY, ids=cases.name)
def test_behind_an_established_leader(bandit, policy):
    """Here most rounds are jumped, and the leader's dips matter."""
    engines = jumping(bandit, policy) + ["lanes", "planned"] * has_threshold(bandit, policy)
    assert_agree_from(established(bandit, 600, 2), bandit, policy, 1000, engines)


#: Policies, each with about the least depth at which its leader's dips allow speculation.
SHALLOW = list(
    zip([*cases.PAPER[:3], ml.GaussianTS(optimistic=True)], [3.1, 3.7, 3.3, 3.1], strict=True)
)


@pytest.mark.parametrize(
    "bandit",
    [ml.GaussianBandit([1.0] + [0.85] * 5), ml.BernoulliBandit([0.5] + [0.43] * 5)],
    ids=cases.name,
)
@pytest.mark.parametrize(("policy", "depth"), SHALLOW, ids=str)
def test_speculation_among_close_rivals(bandit, policy, depth):
    """Rounds with several points, rivals that rise while guessed at, wrong guesses, tied caps."""
    engines = [f"speculation:{depth}", "speculation:4", "step:3", f"planned in {SKIPPING}"]
    assert_agree_from(established(bandit, 6000, 2), bandit, policy, 500, engines, runs=20_000)


@pytest.mark.parametrize(("policy", "depth"), SHALLOW[:3], ids=str)
def test_a_rival_that_wins_only_when_the_leader_dips(policy, depth):
    """The rival's score is nearly a point, a little under the thresholds."""
    deviation = (6400 * getattr(policy, "rho", 1)) ** -0.5
    bandit = ml.GaussianBandit([0.0, -(depth + 0.1) * deviation])
    start = [(6400, 0.0), (1e12, 1e12 * bandit.means[1])]
    assert_agree_from(
        start, bandit, policy, 800, [f"speculation:{depth}", f"jump:{depth}"], runs=10_000
    )


@pytest.mark.parametrize("late", LATE, ids=str)
@pytest.mark.parametrize(
    ("bandit", "policy"),
    [(cases.GAUSSIAN, policy) for policy in cases.one_of_each(cases.SUB_GAUSSIAN)]
    + [
        (cases.BERNOULLI, policy)
        for policy in cases.UNIT_RANGE[:3] + cases.one_of_each(cases.ANY_FAMILY)
    ],
    ids=cases.name,
)
def test_late_feedback(bandit, policy, late):
    engines = ["step:1", "jump:3"] if has_threshold(bandit, policy) else ["jump:0"]
    engines += ["lanes", "planned"]
    assert_modes_agree(bandit, policy, engines, runs=2000, checkpoints=[30, 100, 1200], **late)


@pytest.mark.parametrize("bandit", cases.AWKWARD_GAUSSIAN.values(), ids=cases.AWKWARD_GAUSSIAN)
@pytest.mark.parametrize("policy", cases.PAPER, ids=str)
def test_awkward_gaussian_bandits(bandit, policy):
    engines = contested(bandit, policy)
    assert_modes_agree(bandit, policy, engines, runs=2000, checkpoints=[6, 60, 600])
    # Nothing is jumped among level arms, so each rival has had bad luck.
    best = bandit.means.argmax()
    start = [(40, 40 * (bandit.means[best] - 0.48 * np.max(bandit.sigma)))] * bandit.arms
    start[best] = (600, 600 * bandit.means[best])
    assert_agree_from(start, bandit, policy, 300, jumping(bandit, policy, [3.2]), runs=2000)


@pytest.mark.parametrize("bandit", cases.AWKWARD_BERNOULLI.values(), ids=cases.AWKWARD_BERNOULLI)
@pytest.mark.parametrize(
    "policy",
    [ml.MOTS(), ml.UCB(), *cases.UNIT_RANGE[:2], *cases.one_of_each(cases.ANY_FAMILY)],
    ids=str,
)
def test_means_of_zero_and_one(bandit, policy):
    assert_modes_agree(bandit, policy, contested(bandit, policy), runs=1600, checkpoints=[6, 300])
    # Where no arm ever pays, only a history can make a leader.
    start = [(8, 2 * bandit.means.max())] * bandit.arms
    start[bandit.means.argmax()] = (600, 600 * max(bandit.means.max(), 0.6))
    assert_agree_from(start, bandit, policy, 150, jumping(bandit, policy, [4]), runs=1600)


@pytest.mark.parametrize("policy", cases.PAPER, ids=str)
def test_horizon_barely_above_the_arms(policy):
    engines = contested(cases.GAUSSIAN, policy)
    assert_modes_agree(cases.GAUSSIAN, policy, engines, runs=20_000, checkpoints=[4, 5])


@pytest.mark.parametrize(
    "policy", [*cases.PAPER, ml.EpsilonTS(), ml.IMED(), ml.Maillard()], ids=str
)
def test_a_crowd_of_arms(policy):
    bandit = ml.GaussianBandit(np.linspace(1, -1, 70), sigma=0.5)
    engines = ["planned", "vector"]
    engines += [f"step:-1 in {SKIPPING}"] * ("step" in probe(bandit, policy, "step:4"))
    assert_modes_agree(bandit, policy, engines, runs=1000, checkpoints=[100, 1500])
    start = [
        (n, n * mean)
        for n, mean in zip([20_000] + [1500] * 3 + [100] * 66, bandit.means, strict=True)
    ]
    assert_agree_from(start, bandit, policy, 400, jumping(bandit, policy, [3.2]), runs=1000)


@pytest.mark.parametrize("policy", [*cases.PAPER, ml.MOSS(anytime=True), ml.Maillard()], ids=str)
def test_long_runs_under_the_planner(policy):
    bandit = ml.GaussianBandit([1.0, 0.8, 0.8, 0.6])
    assert_modes_agree(
        bandit, policy, [f"auto in {SKIPPING}"], runs=1000, checkpoints=[3000, 30_000]
    )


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
    engines = ["lanes", "planned", "vector", *jumping(bandit, policy, [2, 4])]
    engines += ["step:-1", "step:1"] * has_threshold(bandit, policy)
    assert_agree_from(start, bandit, policy, 3000, engines, runs=1000)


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
    engines = ["lanes", "planned", "vector", *jumping(bandit, policy, [3.4, 4])]
    engines += ["step:-1", "step:1"] * has_threshold(bandit, policy)
    assert_agree_from(established(bandit, 1e12, 2.2), bandit, policy, 500, engines)


@pytest.mark.parametrize(
    "policy", [ml.UCB(), ml.MOSS(), ml.KLUCB(), ml.IMED(), ml.AdaUCB()], ids=str
)
def test_indices_that_cross_at_counts_of_a_trillion(policy):
    """Two arms level to within a few rewards, so that the lead changes hands."""
    start = [(1e12, 5e11 + 6), (1e12, 5e11), (1e6, 1e5)]
    for bandit in (kind([0.5, 0.5, 0.1]) for kind in (ml.GaussianBandit, ml.BernoulliBandit)):
        assert_agree_from(start, bandit, policy, 400, contested(bandit, policy))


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
    assert_modes_agree(
        bandit,
        policy,
        [f"auto in lanes and rounds or vector or {SKIPPING}"],
        runs=500,
        checkpoints=[1500, 1700, 3500],
    )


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
    assert_modes_agree(
        bandit, policy, [f"planned in {SKIPPING}"], runs=4000, checkpoints=[1500, 4000], delay=60
    )


@pytest.mark.parametrize(
    "policy", [ml.MOSS(), ml.KLUCB(plus_plus=True, family="gaussian")], ids=str
)
def test_merged_tapes_among_hundreds_of_arms(policy):
    """The plain engine would take seconds to solve for so many Bernoulli indices."""
    bandit = ml.BernoulliBandit(np.linspace(0.95, 0, 260) ** 4)
    assert_modes_agree(bandit, policy, [f"auto in {SKIPPING}"], runs=400, checkpoints=[1000, 4200])


@pytest.mark.parametrize("policy", [ml.UCB(), ml.MOSS(), ml.KLUCB(), ml.EpsilonGreedy()], ids=str)
def test_indices_among_hundreds_of_arms(policy):
    bandit = ml.BernoulliBandit(np.linspace(0.95, 0, 300) ** 4)
    assert_modes_agree(bandit, policy, ["auto"], runs=400, checkpoints=[400, 1000])


@pytest.mark.parametrize(
    "policy", [ml.UCB(), ml.MOSS(alpha=1), ml.EpsilonGreedy(epsilon=0.001)], ids=str
)
def test_long_index_runs_on_clicks(policy):
    bandit = ml.BernoulliBandit([0.5, 0.4, 0.4])
    assert_modes_agree(
        bandit, policy, [f"planned in {SKIPPING}"], runs=1500, checkpoints=[3000, 30_000]
    )


@pytest.mark.parametrize("engine", ["plain", "jump:4", "speculation:4"])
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
    played = play_in_mode(bandit, policy, engine, checkpoints=[horizon], runs=150_000, start=start)[
        1
    ]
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
        (ml.ExponentialBandit([2.5] * 4), (3, 1), stats.invgamma(2)),
    ],
    ids=["Beta(1, 2)", "Beta(2, 3)", "gamma", "inverse gamma"],
)
def test_new_rivals_pass_a_sure_leader_as_their_tails_say(bandit, rival, law):
    """One round, at shapes so small that Stirling's correction is much of an envelope's mass."""
    mean, start = bandit.means[0], [(1e12, 1e12 * bandit.means[0]), *[rival] * 3]
    settings = {"checkpoints": [10**12 + 3 * rival[0] + 1], "runs": 100_000, "start": start}
    pulls = play_in_mode(bandit, ml.EpsilonTS(epsilon=1), "jump:8", **settings)[1]
    holds = law.cdf(mean) ** 3
    assert_frequencies(pulls.sum(axis=0), [holds, *[(1 - holds) / 3] * 3])

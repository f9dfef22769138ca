"""Comparing whole distributions of runs.

Each comparison has level 10^-7. The suite makes about 20,000, so correct code fails it with chance
below 1 in 500 when the random streams change. Seeds come from a test's description.
"""

import zlib

import numpy as np
from scipy import special, stats

import motslab as ml
from motslab import _core

LEVEL = 1e-7
#: A test of a mode must play at least this share of its rounds in that mode.
REAL_SHARE = 0.1
#: The modes that each forced engine is for. Stepping takes blocks of rounds where it can.
FORCED = {
    "lanes": "lanes",
    "vector": "vector",
    "step": "step or block",
    "jump": "jump",
    "speculation": "speculation",
}


def seed_of(*description):
    return zlib.crc32(repr(description).encode())


def resolved(bandit, policy):
    return ml.simulate(bandit, policy, horizon=1, runs=bandit.instances or 1)[policy].policy


def _outputs(bandit, policy, engine, *, checkpoints, runs, batch=1, delay=0, start=None):
    simulation = _core.Simulation(
        horizon=checkpoints[-1],
        seed=seed_of(bandit, policy, engine, checkpoints, batch, delay),
        checkpoints=checkpoints,
        batch=batch,
        delay=delay,
        engine=engine,
        first_run=0,
        runs=runs,
        threads=None,
        start=start,
        counts_modes=True,
    )
    outputs = policy._run(bandit, simulation, None)
    regret, pulls, modes = (outputs[key].reshape(runs, -1) for key in ("regret", "pulls", "modes"))
    assert (modes.sum(axis=1) == pulls.sum(axis=1)).all()
    shares = dict(zip(_core.MODES, (modes / modes[0].sum()).mean(axis=0), strict=True))
    return regret, pulls, shares, outputs["winner"].ravel()


def play(bandit, policy, engine, **settings):
    """Regret and pulls under any engine mode, from any state."""
    return _outputs(bandit, policy, engine, **settings)[:2]


def modes_played(bandit, policy, engine, **settings):
    shares = _outputs(bandit, policy, engine, **settings)[2]
    return {mode for mode, share in shares.items() if share > 0}


def play_in_mode(bandit, policy, engine, **settings):
    """Like `play`, but a forced engine must play its mode.

    Other demands are written as "auto in lanes and step or jump", where `or` adds shares up.
    """
    return play_for_winner(bandit, policy, engine, **settings)[:2]


def play_for_winner(bandit, policy, engine, **settings):
    """Like `play_in_mode`, with each run's winner as well."""
    engine, _, demands = engine.partition(" in ")
    regret, pulls, shares, winner = _outputs(bandit, policy, engine, **settings)
    demands = demands or FORCED.get(engine.partition(":")[0])
    for modes in demands.split(" and ") if demands else []:
        share = sum(shares[mode] for mode in modes.split(" or "))
        assert share >= REAL_SHARE, f"{engine} played too little in {modes}: {shares}"
    return regret, pulls, winner


def columns(regret, pulls):
    """Regret at each checkpoint, pulls of the first arms, and the pulls of the most pulled one."""
    return np.column_stack([regret, pulls[:, :4], pulls.max(axis=1)]).T


def least_p_value(first, second):
    """Over all columns, by a Kolmogorov–Smirnov test and a rank test, which sees small shifts."""
    p_values = [1.0]
    for one, other in zip(columns(*first), columns(*second), strict=True):
        # Sums of the same gaps in another order differ in their last bits.
        pooled = np.concatenate([one, other])
        values, places = np.unique(pooled, return_inverse=True)
        places = np.cumsum(np.diff(values, prepend=-np.inf) > 1e-8 * np.abs(values).max())[places]
        counts = [
            np.bincount(part, minlength=places.max() + 1) for part in np.split(places, [len(one)])
        ]
        harmonic = len(one) * len(other) / len(pooled)
        distance = np.abs(np.cumsum(counts[0] / len(one) - counts[1] / len(other))).max()
        p_values.append(special.kolmogorov(distance * np.sqrt(harmonic)))
        ranks = (np.cumsum(sum(counts)) - sum(counts) / 2)[places]
        # With very few runs off the commonest value, the normal approximation fails.
        if len(pooled) - sum(counts).max() > 200:
            shift = (ranks[: len(one)].mean() - ranks[len(one) :].mean()) / ranks.std()
            p_values.append(2 * stats.norm.sf(abs(shift) * np.sqrt(harmonic)))
    return min(p_values)


def assert_alike(first, second, note=""):
    p_value = least_p_value(first, second)
    assert p_value > LEVEL, f"{note}: p = {p_value:.3g}"


def assert_frequencies(counts, chances):
    """An exact binomial test for each outcome."""
    counts, chances = np.asarray(counts), np.clip(chances, 0, 1)
    law = stats.binom(counts.sum(), chances)
    p_values = 2 * np.minimum(law.cdf(counts), law.sf(counts - 1))
    assert p_values.min() > LEVEL, (counts / counts.sum(), chances)

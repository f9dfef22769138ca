"""MOTS's idea in plain sight: the clipped Gaussian, and every score of one short run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from motslab import _checks, _core
from motslab._calls import Calls
from motslab._checks import Floats, Integers
from motslab.bandits import Bandit
from motslab.policies.base import Policy
from motslab.simulation.experiment import Experiment

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def clipped_normal(
    mean: ArrayLike,
    deviation: ArrayLike,
    cap: ArrayLike,
    size: int | tuple[int, ...] | None = None,
    *,
    seed: int | None = None,
) -> Floats:
    """Draws min(N(mean, deviation²), cap), as MOTS does. The arguments broadcast as in NumPy.

    Clipping leaves an atom at the cap; it is not truncation.
    """
    given = {"mean": mean, "deviation": deviation, "cap": cap}
    means, deviations, caps = (_checks.floats(name, value) for name, value in given.items())
    if not np.isfinite(means).all():
        raise ValueError(f"mean must be finite, got {_checks.shown(mean)}")
    if not (np.isfinite(deviations) & (deviations >= 0)).all():
        raise ValueError(f"deviation must be finite and at least 0, got {_checks.shown(deviation)}")
    if np.isnan(caps).any():
        raise ValueError(f"cap must not be NaN, got {_checks.shown(cap)}")
    if size is None:
        shape = np.broadcast_shapes(means.shape, deviations.shape, caps.shape)
    else:
        shape = tuple(_checks.whole("size", length) for length in np.atleast_1d(size))
    _core.check_fits(32.0 * np.prod(shape, dtype=float), "the draws")
    means, deviations, caps = (
        np.broadcast_to(a, shape).reshape(-1) for a in (means, deviations, caps)
    )
    return _core.clipped_normal(means, deviations, caps, _checks.seed_or_fresh(seed)).reshape(shape)


@dataclass(frozen=True, eq=False)
class Trace:
    """One run, round by round."""

    policy: Policy
    seed: int
    #: The arm played in each round, and its reward.
    arms: Integers = field(repr=False)
    rewards: Floats = field(repr=False)
    #: Rounds × arms: each score, index or weight. NaN in rounds that the rule did not decide.
    scores: Floats = field(repr=False)
    #: Rounds × arms: the cap on each score, infinite where the policy has none.
    caps: Floats = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each arm's scores as dots under its cap, with the winning scores ringed."""
        from motslab.plots import scores

        return scores.traced(self.arms, self.scores, self.caps, repr(self.policy), ax)


def trace(bandit: Bandit, policy: Policy, *, horizon: int, seed: int | None = None) -> Trace:
    """Plays one run with the plain engine and keeps every score, up to 10^7 of them."""
    experiment = Experiment(
        bandit, [policy], horizon=horizon, seed=seed, checkpoints=1, engine="plain"
    )
    (piece,) = experiment.pieces.values()
    simulation = _core.Simulation(**piece.settings, first_run=0, runs=1, threads=1)
    with Calls() as calls:
        playable = bandit._playable(policy, calls), piece.policy._playable(calls)
        arms, (rewards, scores, caps) = simulation.trace(*playable)
    by_round = (array.reshape(len(arms), -1) for array in (scores, caps))
    return Trace(piece.policy, piece.settings["seed"], arms, rewards, *by_round)

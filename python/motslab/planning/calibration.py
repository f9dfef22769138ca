"""A posterior threshold with a known error rate."""

import math

import numpy as np

from motslab import _checks
from motslab.bandits import Bandit, require_bandit
from motslab.policies.base import Policy
from motslab.simulation import simulate
from motslab.stopping import PosteriorTest

#: The runs are so many that about this number of them declare a winner.
WINNERS = 1000
#: The count of winners is this many standard deviations below the one that `error` allows.
SAFETY = 3
LEAST_ERROR = 1e-4
#: The unit of a run's highest posterior chance.
PEAK_UNIT = 2.0**-53


def calibrate(
    bandit: Bandit,
    policy: Policy,
    *,
    error: float,
    horizon: float,
    batch: int,
    seed: int | None = None,
    threads: int | None = None,
) -> PosteriorTest:
    """The `PosteriorTest` that declares a winner among equal arms in at most `error` of trials.

    It simulates 1000/`error` trials and aims about a tenth below `error`, so that chance puts the
    true rate above `error` in about one calibration in a thousand. The rate holds only for this
    bandit, policy, horizon and batch, and not if the common mean moves during the trial.
    """
    if not LEAST_ERROR <= _checks.real("error", error) <= 0.5:
        raise ValueError(f"error must be between {LEAST_ERROR} and 0.5, got {error}")
    means = np.asarray(getattr(require_bandit(bandit), "means", ()))
    if means.ndim != 1 or len(means) < 2 or np.ptp(means) != 0:
        raise ValueError(
            "bandit must have two or more arms with one and the same mean, so that any winner is"
            f" wrong, got {bandit!r}"
        )
    runs = math.ceil(WINNERS / error)
    result = simulate(
        bandit,
        {"trial": policy},
        horizon=horizon,
        batch=batch,
        runs=runs,
        stop=PosteriorTest(1.0),
        checkpoints=1,
        seed=seed,
        threads=threads,
    )
    allowed = int(WINNERS - SAFETY * math.sqrt(WINNERS * (1 - error)))
    highest_undecided = int(np.sort(result["trial"]._outputs["peak"], axis=None)[-allowed - 1])
    threshold = max(highest_undecided * PEAK_UNIT, 0.5) + 2 * PEAK_UNIT
    if threshold >= 1:
        raise ValueError(
            f"no threshold holds error={error}: the posterior of {policy!r} becomes certain too"
            " often among equal arms; check its sigma or prior, or use SequentialTest"
        )
    return PosteriorTest(threshold)

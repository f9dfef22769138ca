"""Tests that end: large batches, posterior looks and best-arm identification, in CPU time."""

import time
from functools import partial

import numpy as np
import stopping_loops as loops
from measure import Row, side_by_side
from simulation import simulator

import motslab as ml
from motslab._text import count

CLOSE = [0.02, 0.0201, 0.0202, 0.0203]
TRIAL = [0.3, 0.3, 0.35]
#: The first bandit of Garivier and Kaufmann (2016).
PUBLISHED = [0.5, 0.45, 0.43, 0.4]
BATCHES = 100
BATCHED = {
    ml.BetaTS(): loops.beta_scores,
    ml.MOTS(alpha=2, rho=0.9999, sigma=0.14): loops.mots_scores,
}
cpu_times = partial(side_by_side, clock=time.process_time)


def large_batches(policy, batch):
    """Seconds a batch."""
    rng, runs, horizon = np.random.default_rng(), 100, BATCHES * batch
    ours, theirs = cpu_times(
        simulator(ml.BernoulliBandit(CLOSE), policy, horizon, runs, batch=batch),
        partial(loops.batched, rng, CLOSE, BATCHED[policy], horizon, batch),
    )
    work = f"{policy.name}, one batch of {count(batch)}"
    return Row(work, "NumPy", ours / runs / BATCHES, theirs / BATCHES, 30)


def trials():
    """Seconds a trial."""
    rng, runs, few = np.random.default_rng(), 2000, 40
    stop = ml.PosteriorTest(0.99)
    trial = partial(loops.batched, rng, TRIAL, loops.beta_scores, 2000, 100, stop.threshold)
    ours, theirs = cpu_times(
        simulator(ml.BernoulliBandit(TRIAL), ml.BetaTS(), 2000, runs, batch=100, stop=stop),
        lambda: [trial() for _ in range(few)],
    )
    return Row("BetaTS, one trial with PosteriorTest", "NumPy", ours / runs, theirs / few, 50)


def identification(policy, runs):
    """Seconds a round, since the runs' lengths vary widely."""
    loop = partial(loops.IDENTIFIERS[policy.name], rates=np.array(PUBLISHED), error=0.1)
    loop(np.random.default_rng(0), runs=1)
    ours = simulator(
        ml.BernoulliBandit(PUBLISHED), policy, 10**7, runs, seed=0, stop=ml.GLRTest(0.1)
    )
    calls = (
        lambda: ours()[policy].stopped.mean(),
        lambda: loop(np.random.default_rng(0), runs=runs),
    )
    rounds = [call() * runs for call in calls]
    each = np.divide(cpu_times(*calls), rounds)
    return Row(f"{policy.name} with GLRTest, one round", "numba loop", *each, 3)


def cases():
    for policy in BATCHED:
        yield from (partial(large_batches, policy, 10**power) for power in range(3, 10))
    yield trials
    yield partial(identification, ml.TopTwo(ml.BetaTS()), 100)
    yield partial(identification, ml.TrackAndStop(), 30)

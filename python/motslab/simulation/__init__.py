"""Regret experiments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from motslab import _core
from motslab.bandits import Bandit
from motslab.result import Result
from motslab.simulation.experiment import Experiment, Policies
from motslab.simulation.scheduling import compute
from motslab.stopping import StoppingRule

if TYPE_CHECKING:
    from concurrent.futures import Executor


def simulate(
    bandit: Bandit,
    policies: Policies,
    *,
    horizon: float,
    runs: int | None = None,
    seed: int | None = None,
    checkpoints: int | Iterable[float] | None = None,
    batch: int = 1,
    delay: int = 0,
    stop: StoppingRule | None = None,
    engine: Literal["auto", "plain"] = "auto",
    threads: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Result:
    """Plays each policy against the bandit many times, and records its regret.

    Run i of a policy depends only on the seed, i, the policy, the bandit, the horizon, `batch`,
    `delay`, `stop` and the engine, bit for bit.

    Args:
        bandit: Where rewards come from.
        policies: One policy, a list, or a dict from label to policy. The default label is the
            policy's repr, with the `sigma` and `family` that it took from the bandit.
        horizon: Rounds per run, up to 10^15. A whole float such as 1e7 is accepted.
        runs: By default 100, or the number of instances that the bandit holds.
        seed: An integer below 2^128. By default one is drawn and kept in `result.seed`.
        checkpoints: How many rounds regret is recorded at (by default 128), or which. The horizon
            is always the last.
        batch: Rewards reach the policy after every so many rounds.
        delay: Rewards reach the policy so many rounds late, at the next end of a batch.
        stop: `SequentialTest`, `GLRTest` or `PosteriorTest`, which looks at each end of a batch and
            may end the run. A stopped run adds no more regret.
        engine: "auto", the fastest exact method, or "plain", the algorithm as printed.
        threads: By default every core that the process may use; with `executor`, one per task.
        executor: Spreads the runs over processes or machines, as Dask's `client.get_executor()`.
        progress: By default, a bar for work longer than a second in a terminal or notebook.
    """
    experiment = Experiment(
        bandit,
        policies,
        horizon=horizon,
        runs=runs,
        seed=seed,
        checkpoints=checkpoints,
        batch=batch,
        delay=delay,
        stop=stop,
        engine=engine,
    )
    _core.check_fits(experiment.result_bytes, "the result")
    pieces = list(experiment.pieces.values())
    return experiment.result(compute(pieces, threads=threads, executor=executor, progress=progress))

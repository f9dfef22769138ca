"""Running a learning policy on a uniformly random log."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motslab import _checks, _labels
from motslab._checks import Floats, Integers
from motslab.contextual import _columns, _logs, _order
from motslab.contextual._policy import ContextualPolicy
from motslab.intervals import Estimate
from motslab.policies.base import Policy

#: A uniform log has arm counts more uneven than this standard score about once in 10^6.
UNEVEN = 4.75


@dataclass(frozen=True, eq=False, repr=False)
class Replay:
    """The rounds of a log that a policy agreed with, which are distributed as one live run."""

    policy: Policy
    #: The rows that were kept, about one in K.
    rows: Integers
    #: Their rewards.
    rewards: Floats
    seed: int

    @property
    def value(self) -> Estimate:
        """The run's mean reward, with a 95% interval for what its choices were expected to earn."""
        return _logs.skewed_mean(self.rewards)

    def __repr__(self) -> str:
        value, low, high = self.value
        return (
            f"Replay of {self.policy!r} from seed {self.seed}: {len(self.rows):,} rounds kept,"
            f" mean reward {value:.4g} (95% interval {low:.4g} to {high:.4g})"
        )


def replay(
    policy: Policy,
    arms: Any,
    rewards: Any,
    logged: Any,
    *,
    contexts: Any = None,
    choices: int | Iterable[Hashable] | None = None,
    shared: bool | None = None,
    data: Any = None,
    seed: int | None = None,
) -> Replay:
    """Runs a policy on a log of uniformly random arms (Li, Chu, Langford and Wang 2011).

    The policy learns from the rows in which it chooses the logged arm, and never sees the others. A
    policy that needs a horizon is given rows/K. State `sigma` and `family`, as for `start`.
    The rows must be in the order in which they happened, or shuffled: not grouped by arm or reward.

    Args:
        policy: Any policy, with or without contexts.
        arms: The logged arm of each row. Like the next two, it may name a column of `data`.
        rewards: Its reward.
        logged: The chance that it had, which must be 1/K in every row. One number will do.
        contexts: Rows × features, dense or sparse, or a list of the columns of `data`, of which
            those that are not numbers are coded one-hot. For shared weights, rows × K × features.
        choices: All K arms, in the policy's order. By default, the logged ones in sorted order.
        shared: True for sparse contexts that hold the rows of K arms one after another.
        data: A data frame or a dict of columns.
        seed: An integer below 2^128. By default one is drawn and kept in the result.
    """
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a policy such as BetaTS(), got {_checks.shown(policy)}")
    seed = _checks.seed_or_fresh(seed)
    rewards = np.array(_logs.numbers("rewards", rewards, data))
    count, places = _places(arms, data, choices, len(rewards))
    chances = _logs.propensities("logged", logged, data, len(rewards))
    counts = np.bincount(places.view(np.intp), minlength=count)
    _require_uniform(_columns.titled("logged", logged), chances, counts)
    if count > 1:
        _order.require_random(places.view(np.intp), counts, rewards)
    if isinstance(policy, ContextualPolicy):
        rows = _contexts(policy, contexts, data)
        is_shared = len(rows.shape) == 3 if shared is None else _checks.flag("shared", shared)
        size = {"features": rows.shape[-1], "shared": is_shared}
        agent: Any = policy.start(count, **size, horizon=-(-len(places) // count), seed=seed)
    else:
        rows, agent = None, policy.start(count, horizon=len(places) // count + 1, seed=seed)
    kept = agent._replay(places, rewards, rows)
    if len(kept) < 2:
        raise ValueError(f"the log is too short: the policy agreed with {len(kept)} of its rows")
    kept = np.array(kept, np.int64)
    return Replay(policy, kept, rewards[kept], seed)


def _places(arms: Any, data: Any, choices: Any, rows: int) -> tuple[int, NDArray[np.uintp]]:
    """The number of arms, and each row's arm as a number."""
    name = _columns.titled("arms", arms)
    seen, places = _columns.categories(name, _columns.column("arms", arms, data))
    if len(places) != rows:
        raise ValueError(f"{name} must have {rows} rows, as rewards has, got {len(places)}")
    if choices is None:
        return len(seen), places
    numbers = {label: number for number, label in enumerate(_labels.labels(choices))}
    for place, label in enumerate(seen):
        if label not in numbers:
            row = int((places == place).argmax())
            raise KeyError(f"{name} has {label!r} in row {row}, which is not one of choices")
    return len(numbers), np.array([numbers[label] for label in seen], np.uintp)[places]


def _require_uniform(name: str, logged: Floats, counts: NDArray[np.intp]) -> None:
    count, even = len(counts), len(logged) / len(counts)
    cause = (
        "replay needs a uniformly random log. Use estimate_value for any other, or name all arms"
        " in choices if some were never played"
    )
    # The slack allows for propensities that were rounded to three digits.
    _logs.refuse(name, logged, abs(logged * count - 1) > 5e-3, f"is not 1/{count}", cause)
    if count > 1 and even >= 5:
        # Pearson's statistic as a standard score, by the cube root of Wilson and Hilferty.
        spread = 2 / (9 * (count - 1))
        pearson = float(((counts - even) ** 2).sum()) / even / (count - 1)
        if (math.cbrt(pearson) - 1 + spread) / math.sqrt(spread) > UNEVEN:
            raise ValueError(
                f"the arms were played from {counts.min():,} to {counts.max():,} times each, which"
                f" is too uneven for chances of 1/{count}: {cause}"
            )


def _contexts(policy: Policy, contexts: Any, data: Any) -> Any:
    if contexts is None:
        raise ValueError(f"contexts must be given, because {policy.name} reads them")
    listed = [contexts] if isinstance(contexts, str) else contexts
    if isinstance(listed, list | tuple) and listed and isinstance(listed[0], str):
        table = {name: _columns.column("contexts", name, data) for name in listed}
        return _columns.encoded("contexts", table)[0]
    return _columns.encoded("contexts", contexts)[0]

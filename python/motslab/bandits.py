"""Bandits: where rewards come from."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from motslab import _checks, _core, _text
from motslab._calls import Calls
from motslab._checks import Floats


class Bandit:
    """An immutable set of arms with their rewards."""

    _native: Any

    @property
    def _saved_as(self) -> str:
        """The name of the built-in class, which a user may have extended."""
        return next(c.__name__ for c in type(self).__mro__ if c.__module__.startswith("motslab."))

    def _keep(self, native: Any, **state: Any) -> None:
        """Sets the attributes. `state` is arrays and JSON data, from which `_restore` rebuilds."""
        vars(self).update(state, _native=native, _keys=tuple(state))

    def _state(self) -> dict[str, Any]:
        return {key: vars(self)[key] for key in vars(self)["_keys"]}

    @classmethod
    def _restore(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    @property
    def arms(self) -> int:
        """The number of arms."""
        return int(self._native.arms)

    @property
    def instances(self) -> int | None:
        """The number of runs that the bandit holds an instance for; None if one serves all."""
        return None

    def _arms_only(self, policy: object) -> _core.Bandit:
        """The bandit for a policy that reads no contexts."""
        if not isinstance(self._native, _core.Bandit):
            raise ValueError(f"{policy!r} cannot play {type(self).__name__}")
        return self._native

    def _playable(self, policy: object, calls: Calls) -> _core.Bandit:
        """The same, with any calls into users' code going through `calls`."""
        return self._arms_only(policy)

    def _user_code(self) -> object:
        """The functions that decide the rewards, beyond the state."""
        return None

    def _identity(self) -> tuple[object, ...]:
        """A hashable value that is equal for equal bandits."""
        parts = (
            (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
            for value in self._state().values()
        )
        return (type(self).__name__, *parts)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bandit) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restore, (self._state(),)

    def __repr__(self) -> str:
        return _text.call(type(self).__name__, self._state())


class _FamilyBandit(Bandit):
    _family: ClassVar[str]
    means: Floats

    def __init__(self, means: ArrayLike) -> None:
        self._build(means, [])

    def _build(self, means: ArrayLike, sigmas: list[float], **state: Any) -> None:
        means = _checks.floats("means", means, 1, 2)
        if means.shape[1:] == (1,) and len(means) > 1:
            raise ValueError(
                f"means is a column of {len(means)}, so one arm a run; pass a flat list"
            )
        native = _core.Bandit.of_family(self._family, means.ravel(), means.shape[-1], sigmas)
        self._keep(native, means=means, **state)

    @property
    def instances(self) -> int | None:
        return len(self.means) if self.means.ndim == 2 else None


class GaussianBandit(_FamilyBandit):
    """Normal rewards. `sigma` is one standard deviation for all arms, or one for each.

    `means` of shape runs × arms gives each run its own instance, here and in the other families.
    """

    _family = "gaussian"
    sigma: float | Floats

    def __init__(self, means: ArrayLike, sigma: ArrayLike = 1.0) -> None:
        sigmas = _checks.floats("sigma", sigma, 0, 1)
        self._build(means, sigmas.ravel().tolist(), sigma=sigmas if sigmas.ndim else float(sigmas))


class BernoulliBandit(_FamilyBandit):
    """Rewards of 1 with chance `means`, and 0 otherwise."""

    _family = "bernoulli"


class PoissonBandit(_FamilyBandit):
    """Poisson counts with these means."""

    _family = "poisson"


class ExponentialBandit(_FamilyBandit):
    """Exponential rewards with these means."""

    _family = "exponential"


class DiscreteBandit(Bandit):
    """Rewards that take finitely many values.

    `DiscreteBandit([1, 2, 3], counts)` has one row of weights per arm over shared values; `values`
    may also have a row per arm. Without `weights`, each row of `values` is an arm's observed
    samples, of any length, and is resampled.
    """

    def __init__(
        self, values: ArrayLike | Sequence[ArrayLike], weights: ArrayLike | None = None
    ) -> None:
        if weights is None and hasattr(values, "columns"):
            raise ValueError("values is a data frame, so pass a list with each arm's samples")
        if weights is None:
            value_rows = _rows("values", values)
            weight_rows = [np.ones(len(row)) for row in value_rows]
        else:
            weight_rows = _rows("weights", weights)
            shared = all(np.ndim(item) == 0 for item in _items("values", values))
            value_rows = _rows("values", [values] * len(weight_rows) if shared else values)
        sizes = [len(row) for row in value_rows]
        if sizes != [len(row) for row in weight_rows]:
            raise ValueError("weights must have one row per arm, with one weight for each value")
        flat_values, flat_weights = (
            np.concatenate([[], *rows]) for rows in (value_rows, weight_rows)
        )
        self._build(flat_values, flat_weights, np.cumsum(sizes, dtype=np.int64))

    def _build(self, _values: Floats, _weights: Floats, _ends: _checks.Integers) -> None:
        native = _core.Bandit.discrete(_values, _weights, _ends.tolist())
        self._keep(native, _values=_values, _weights=_weights, _ends=_ends)

    @classmethod
    def _restore(cls, state: dict[str, Any]) -> Self:
        bandit = cls.__new__(cls)
        bandit._build(**state)
        return bandit

    @property
    def means(self) -> Floats:
        values, weights, ends = self._state().values()
        starts = np.concatenate([[0], ends[:-1]])
        return np.asarray(
            np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)
        )

    def __repr__(self) -> str:
        return f"DiscreteBandit(<{self.arms} arms>)"


def _items(name: str, value: Any) -> list[Any]:
    # A data frame iterates over its columns, and an Arrow array over scalars of its own.
    if hasattr(value, "columns"):
        return list(_checks.floats(name, value))
    items = _checks.unmasked(name, value) if hasattr(value, "__array__") else value
    if isinstance(items, str | dict) or not np.iterable(items):
        raise TypeError(f"{name} must be a list or an array, got {_checks.shown(value)}")
    return list(items)


def _rows(name: str, value: Any) -> list[Floats]:
    rows = enumerate(_items(name, value))
    return [_checks.floats(f"arm {arm}'s {name}", row, 1) for arm, row in rows]


class TableBandit(Bandit):
    """Rewards fixed in advance, rounds × arms, for adversarial work.

    Regret at a round is against the arm with the best total up to that round, and can be negative.
    """

    rewards: Floats

    def __init__(self, rewards: ArrayLike) -> None:
        rewards = _checks.floats("rewards", rewards, 2)
        self._keep(_core.Bandit.table(rewards.ravel(), rewards.shape[1]), rewards=rewards)


class RetiringBandit(Bandit):
    """Bernoulli items that retire and are replaced, as in Chapelle and Li (2011).

    Means are drawn from Beta(`prior`). Each round, with chance `rate`, a random item makes
    way for a new one, of which the policy knows nothing; with `every`, the change waits for the end
    of the next round that is a multiple of it. Run i meets the same items under every policy, and
    `pulls` counts by place.
    """

    rate: float
    prior: tuple[float, float]
    every: int

    def __init__(
        self, arms: int, *, rate: float, prior: tuple[float, float] = (4.0, 4.0), every: int = 1
    ) -> None:
        arms, rate = _checks.whole("arms", arms), _checks.real("rate", rate)
        prior, every = _checks.pair("prior", prior), _checks.whole("every", every)
        native = _core.Bandit.retiring(arms, rate, prior, every)
        self._keep(native, arms=arms, rate=rate, prior=prior, every=every)


def mots_setting(number: int) -> GaussianBandit:
    """Setting 1, 2 or 3 of the MOTS experiments, all with unit Gaussian rewards.

    1: means 1 and 0.9 × 49. 2: 1 and 0.9 × 99. 3: 1, five each of 0.9 down to 0.1, and four of 0.
    """
    settings = {
        1: [1.0] + [0.9] * 49,
        2: [1.0] + [0.9] * 99,
        3: [1.0] + [tenths / 10 for tenths in range(9, 0, -1) for _ in range(5)] + [0.0] * 4,
    }
    if _checks.whole("number", number) not in settings:
        raise ValueError(f"number must be 1, 2 or 3, got {number}")
    return GaussianBandit(settings[number])


def require_bandit(bandit: object) -> Bandit:
    if not isinstance(bandit, Bandit):
        raise TypeError(
            f"bandit must be a bandit such as GaussianBandit(means), got {_checks.shown(bandit)}"
        )
    return bandit

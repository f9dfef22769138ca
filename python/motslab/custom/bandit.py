"""A bandit from a user's own reward sampler."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from motslab import _checks, _core
from motslab._calls import Calls
from motslab.bandits import Bandit
from motslab.custom.adapters import for_rewards
from motslab.custom.callbacks import callbacks
from motslab.custom.inspection import Inspection
from motslab.custom.policies import Code


class CustomBandit(Bandit):
    """Rewards from `sample(rng, arm)`, where `rng` is a NumPy Generator.

    `means` must be the true means, as regret is measured with them. `bounds` is the least and the
    greatest reward. `sigma` is the sub-Gaussian scale that policies take, by default from finite
    bounds. A saved result keeps these numbers, and not the function.
    """

    means: _checks.Floats
    sigma: float | None
    bounds: _checks.Floats
    _code: Code | None

    def __init__(
        self,
        sample: Callable[[np.random.Generator, int], float],
        means: ArrayLike,
        *,
        sigma: float | None = None,
        bounds: ArrayLike = (-np.inf, np.inf),
    ) -> None:
        function = getattr(sample, "py_func", sample)
        if not hasattr(function, "__code__"):
            raise TypeError(f"sample must be a function of (rng, arm), got {_checks.shown(sample)}")
        self._build(means, sigma, bounds, Code(function))

    def _build(self, means: Any, sigma: Any, bounds: Any, code: Code | None = None) -> None:
        means, bounds = _checks.floats("means", means, 1), _checks.floats("bounds", bounds, 1)
        sigma = None if sigma is None else _checks.real("sigma", sigma)
        if len(bounds) != 2:
            raise ValueError(f"bounds must be (least, greatest), got {_checks.shown(bounds)}")
        # This one answers questions about the bandit. Only `_playable` makes one that can draw.
        native = _core.Guard().bandit(0, means.tolist(), sigma, tuple(bounds))
        self._keep(native, means=means, sigma=sigma, bounds=bounds)
        vars(self)["_code"] = code

    @classmethod
    def _restore(cls, state: dict[str, Any], code: Code | None = None) -> Self:
        bandit = cls.__new__(cls)
        bandit._build(state["means"], state["sigma"], state["bounds"], code)
        return bandit

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restore, (self._state(), self._code)

    def _identity(self) -> tuple[object, ...]:
        return *super()._identity(), self._code

    def _user_code(self) -> object:
        return self._code and self._code.function

    def _playable(self, policy: object, calls: Calls) -> _core.Bandit:
        if self._code is None:
            raise ValueError("this CustomBandit was read from a file, which holds no code")
        function = self._code.function
        if Inspection(function).reaches_generator:
            raise ValueError("sample must draw from its rng argument, or no seed governs it")
        (sample,) = callbacks("the reward sampler", function, partial(for_rewards, function))
        address = calls.address("the reward sampler", sample)
        return calls.guard.bandit(address, self.means.tolist(), self.sigma, tuple(self.bounds))

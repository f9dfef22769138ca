"""Any Python object with `select()` and `update(arm, reward)` as a policy."""

from __future__ import annotations

import operator
from typing import Any, Self

from motslab import _core
from motslab._calls import Calls
from motslab.bandits import Bandit, RetiringBandit
from motslab.policies.base import Policy


class ObjectPolicy(Policy):
    """Each run plays its own copy of the object."""

    prototype: Any

    def _check(self) -> None:
        pass

    @property
    def name(self) -> str:
        return type(self.prototype).__name__

    @property
    def constants(self) -> dict[str, Any]:
        return {}

    def __hash__(self) -> int:
        return hash(self.name)

    def _description(self) -> dict[str, Any]:
        return {"name": self.name, "recorded": {}}

    def _user_code(self) -> object:
        return self.prototype

    def _resolved(self, bandit: Bandit, simulation: _core.Simulation) -> Self:
        bandit._arms_only(self)
        if isinstance(bandit, RetiringBandit):
            raise ValueError(f"{self!r} cannot play RetiringBandit: it is not told of new items")
        return self

    def _playable(self, calls: Calls) -> Any:
        from motslab.custom.callbacks import INDEX, INTEGER, INTERPRETED, NUMBER

        @INTERPRETED.export(INDEX)
        def select(out: Any) -> int:
            out[0] = max(-1, min(operator.index(self.prototype.select()), 2**62))
            return 1

        @INTERPRETED.export(INTEGER, NUMBER)
        def update(arm: int, reward: float) -> int:
            self.prototype.update(arm, reward)
            return 1

        return calls.guard.object(
            calls.address(self.name, select), calls.address(self.name, update)
        )

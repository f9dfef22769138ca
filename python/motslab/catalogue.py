"""The built-in policies and bandits, by the names that files and commands give them."""

from functools import cache
from types import ModuleType
from typing import Any

from motslab import _checks, bandits
from motslab.policies import best_arm, index, thompson, weighted
from motslab.policies.base import Policy, RecordedPolicy


def _built_in(base: type, *modules: ModuleType) -> dict[str, Any]:
    return {
        name: kind
        for module in modules
        for name, kind in vars(module).items()
        if isinstance(kind, type) and base in kind.__mro__[1:] and not name.startswith("_")
    }


ARM_POLICIES: dict[str, type[Policy]] = _built_in(Policy, index, thompson, weighted, best_arm)
#: A result can name these, but they are not offered for use.
_UNLISTED = {"ChapelleLiUCB": ARM_POLICIES.pop("ChapelleLiUCB")}


@cache
def all_policies() -> dict[str, type[Policy]]:
    from motslab import contextual

    return ARM_POLICIES | _built_in(Policy, contextual)


@cache
def all_bandits() -> dict[str, type[bandits.Bandit]]:
    from motslab import contextual
    from motslab.custom import bandit as custom

    return _built_in(bandits.Bandit, bandits, custom, contextual)


def described(description: dict[str, Any]) -> Policy:
    constants = dict(description)
    if "recorded" in constants:
        recorded = tuple(constants["recorded"].items())
        return RecordedPolicy(recorded_name=str(constants["name"]), recorded=recorded)
    if constants.get("name") == "TopTwo":
        constants["policy"] = described(constants["policy"])
    kinds = all_policies() | _UNLISTED
    return kinds[_checks.choice("the policy's name", constants.pop("name"), kinds)](**constants)

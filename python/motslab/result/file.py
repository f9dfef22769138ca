"""Bandits and runs as the arrays and the JSON header of a NumPy archive."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motslab import _checks
from motslab._checks import Integers
from motslab._files import Arrays
from motslab.bandits import Bandit
from motslab.catalogue import all_bandits, described
from motslab.result.runs import ALWAYS, NUMBERS, PolicyResult

#: Version 1 has no outputs but those that every run has.
VERSION = 2


def pack_bandit(bandit: Bandit, prefix: str, arrays: Arrays) -> dict[str, Any]:
    """Adds the bandit's arrays to `arrays`, and returns the rest as JSON data."""
    state = bandit._state()
    keys = [key for key, value in state.items() if isinstance(value, np.ndarray)]
    arrays.update({prefix + key: state.pop(key) for key in keys})
    return {"name": bandit._saved_as, "arrays": keys, "state": state}


def unpack_bandit(saved: dict[str, Any], prefix: str, arrays: Arrays) -> Bandit:
    kind = all_bandits()[_checks.choice("the bandit's name", saved["name"], all_bandits())]
    return kind._restore({key: arrays[prefix + key] for key in saved["arrays"]} | saved["state"])


def pack_runs(
    rounds: Integers, entries: Collection[PolicyResult], prefix: str, arrays: Arrays
) -> list[dict[str, Any]]:
    arrays[f"{prefix}rounds"] = rounds
    for place, entry in enumerate(entries):
        arrays |= {f"{prefix}{name}.{place}": array for name, array in entry._outputs.items()}
    return [
        {
            "label": entry.label,
            "policy": entry.policy._description(),
            "given": entry.given._description(),
            "outputs": list(entry._outputs),
        }
        for entry in entries
    ]


def unpack_runs(
    saved: list[dict[str, Any]], arms: int, prefix: str, arrays: Arrays
) -> tuple[Integers, list[PolicyResult]]:
    """Only numbered runs, which a partial study has, can differ between the policies."""

    def checked(name: str, dtype: Any, *shape: int) -> NDArray[Any]:
        array = arrays[prefix + name]
        if array.dtype != dtype or array.shape != shape or not array.size:
            raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, which does not fit")
        return array

    rounds = checked("rounds", np.int64, arrays[f"{prefix}rounds"].size)
    known = {"regret": (np.float64, rounds.size), "pulls": (np.int64, arms), NUMBERS: (np.int64,)}
    limits = {"winner": (-1, arms - 1), "stopped": (1, rounds[-1])}
    known |= dict.fromkeys(limits, (np.int64, 1))
    entries = []
    for place, entry in enumerate(saved):
        names, outputs = [*ALWAYS, *entry.get("outputs", ())], {}
        runs = len(arrays[f"{prefix}regret.{place if NUMBERS in names else 0}"])
        for name in names:
            array = arrays[f"{prefix}{name}.{place}"]
            dtype, *shape = known.get(name, (array.dtype, *array.shape[1:]))
            outputs[name] = checked(f"{name}.{place}", dtype, runs, *shape)
        for name, (least, most) in limits.items():
            if name in names and not least <= outputs[name].min() <= outputs[name].max() <= most:
                raise ValueError(f"{name}.{place} is not between {least} and {most}")
        if NUMBERS in names and np.any(np.diff(outputs[NUMBERS], prepend=-1) <= 0):
            raise ValueError(f"{NUMBERS}.{place} does not rise")
        policy, given = described(entry["policy"]), described(entry["given"])
        entries.append(PolicyResult(str(entry["label"]), policy, outputs, given))
    if not entries:
        raise ValueError("it holds no policy")
    return rounds, entries

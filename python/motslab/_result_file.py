"""Results on disk: a NumPy archive with a JSON header."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from motslab import _checks
from motslab._files import FilePath, read_archive, reading, write_archive
from motslab.bandits import Bandit
from motslab.catalogue import all_bandits, described
from motslab.result import PolicyResult, Result

VERSION = 1
#: A case of a partial study also says which runs it has, and older releases must refuse it.
PARTIAL_VERSION = 2

Arrays = dict[str, NDArray[Any]]


def save_result(result: Result, path: FilePath) -> None:
    arrays: Arrays = {}
    header = {
        "format": "motslab result",
        "version": VERSION,
        "bandit": pack_bandit(result.bandit, "bandit.", arrays),
        **pack(result, "", arrays),
    }
    if any(entry._numbers is not None for entry in result.values()):
        header |= {"version": PARTIAL_VERSION, "partial": True}
    write_archive(path, header, arrays)


def load_result(path: FilePath) -> Result:
    """Reads what `result.save` wrote. No code in the file is run."""
    with reading(path, "result") as file:
        header, arrays = read_archive(file, "result", PARTIAL_VERSION)
        bandit = unpack_bandit(header["bandit"], "bandit.", arrays)
        return unpack(header, bandit, "", arrays, partial=header.get("partial") is True)


def pack_bandit(bandit: Bandit, prefix: str, arrays: Arrays) -> dict[str, Any]:
    """Adds the bandit's arrays to `arrays`, and returns the rest as JSON data."""
    state = bandit._state()
    keys = [key for key, value in state.items() if isinstance(value, np.ndarray)]
    arrays.update({prefix + key: state.pop(key) for key in keys})
    return {"name": bandit._saved_as, "arrays": keys, "state": state}


def unpack_bandit(saved: dict[str, Any], prefix: str, arrays: Arrays) -> Bandit:
    kind = all_bandits()[_checks.choice("the bandit's name", saved["name"], all_bandits())]
    return kind._restore({key: arrays[prefix + key] for key in saved["arrays"]} | saved["state"])


def pack(result: Result, prefix: str, arrays: Arrays) -> dict[str, Any]:
    """The same for all of a result but its bandit."""
    arrays[f"{prefix}rounds"] = result.rounds
    for place, entry in enumerate(result.values()):
        arrays[f"{prefix}regret.{place}"] = entry.regret
        arrays[f"{prefix}pulls.{place}"] = entry.pulls
        if entry._numbers is not None:
            arrays[f"{prefix}runs.{place}"] = entry._numbers
    return {
        "motslab": result.version,
        "seed": result.seed,
        "batch": result.batch,
        "delay": result.delay,
        "engine": result.engine,
        "policies": [
            {
                "label": label,
                "policy": entry.policy._description(),
                "given": entry.given._description(),
            }
            for label, entry in result.items()
        ],
    }


def unpack(
    header: dict[str, Any], bandit: Bandit, prefix: str, arrays: Arrays, *, partial: bool
) -> Result:
    """Only in a `partial` study can the policies have different runs."""
    rounds = arrays[f"{prefix}rounds"]

    def checked(name: str, dtype: type, *shape: int) -> NDArray[Any]:
        array = arrays[prefix + name]
        if array.dtype != dtype or array.shape != shape or not array.size:
            raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, which does not fit")
        return array

    def unpacked(place: int, entry: dict[str, Any]) -> PolicyResult:
        runs = len(arrays[f"{prefix}regret.{place if partial else 0}"])
        numbers = checked(f"runs.{place}", np.int64, runs) if partial else None
        if numbers is not None and np.any(np.diff(numbers, prepend=-1) <= 0):
            raise ValueError(f"runs.{place} does not rise")
        return PolicyResult(
            str(entry["label"]),
            described(entry["policy"]),
            checked(f"regret.{place}", np.float64, runs, rounds.size),
            checked(f"pulls.{place}", np.int64, runs, bandit.arms),
            described(entry["given"]),
            numbers,
        )

    entries = [unpacked(place, entry) for place, entry in enumerate(header["policies"])]
    if not entries:
        raise ValueError("it holds no policy")
    return Result(
        bandit,
        checked("rounds", np.int64, rounds.size),
        entries,
        seed=_checks.whole("seed", header["seed"], bits=128),
        batch=_checks.whole("batch", header["batch"], 1),
        delay=_checks.whole("delay", header["delay"]),
        engine=str(header["engine"]),
        version=str(header["motslab"]),
    )

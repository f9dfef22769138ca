"""Studies on disk: a finished one's archive, and the plan by which a killed one is opened."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from motslab import _checks
from motslab._files import Arrays, FilePath, read_archive, reading, write_archive
from motslab.bandits import Bandit
from motslab.result import Result
from motslab.result.file import pack_bandit, unpack_bandit
from motslab.result.runs import NUMBERS, joined, rows
from motslab.study.cases import Case

#: Version 1 held a copy of the bandit and the rounds in each case.
VERSION = 2
RESULTS_FILE = "results.npz"
#: Exists from a study's first stored runs until it has finished.
PLAN_FILE = "unfinished.npz"
PLAN_VERSION = 1


def _pack(cases: list[Case], arrays: Arrays) -> dict[str, Any]:
    # Hashing a bandit reads all of it, so each object is hashed once.
    objects = {id(result.bandit): result.bandit for _, result in cases}
    distinct: dict[Bandit, int] = {}
    places = {key: distinct.setdefault(bandit, len(distinct)) for key, bandit in objects.items()}
    bandits = [pack_bandit(bandit, f"bandit.{n}.", arrays) for bandit, n in distinct.items()]
    packed: list[dict[str, Any]] = []
    # Each array costs a member of the archive, so a case can name the one that has its rounds.
    holders: dict[bytes, int] = {}
    for place, (values, result) in enumerate(cases):
        holder = holders.setdefault(result.rounds.tobytes(), place)
        shared = {"values": values, "bandit": places[id(result.bandit)], "rounds": holder}
        packed.append(shared | result._pack(f"{place}.", arrays))
        if holder != place:
            del arrays[f"{place}.rounds"]
    return {"bandits": bandits, "cases": packed}


def _unpack(header: dict[str, Any], arrays: Arrays) -> tuple[list[Case], bool]:
    """Leaves out cases with no policy, which a plan has where nothing is stored."""
    bandits = [
        unpack_bandit(saved, f"bandit.{place}.", arrays)
        for place, saved in enumerate(header.get("bandits", ()))
    ]
    partial, cases = header.get("partial") is True, []
    for place, case in enumerate(header["cases"]):
        if "bandits" in header:
            bandit = bandits[_checks.whole("a case's bandit", case["bandit"])]
        else:
            bandit = unpack_bandit(case["bandit"], f"{place}.bandit.", arrays)
        arrays[f"{place}.rounds"] = arrays[f"{case.get('rounds', place)}.rounds"]
        if case["policies"] or not partial:
            result = Result._unpack(case, bandit, f"{place}.", arrays)
            cases.append(Case(dict(case["values"]), result))
    if not cases:
        raise ValueError("it holds no runs")
    cells = [cell for case in cases for cell in case.bandit_values.values()]
    if not all(isinstance(cell, str | int | float | None) for cell in cells):
        raise ValueError("the values of its cases are not plain")
    return cases, partial


def write_study(cases: list[Case], partial: bool, path: FilePath) -> None:
    arrays: Arrays = {}
    header = {"format": "motslab study", "version": VERSION, "partial": partial}
    write_archive(path, header | _pack(cases, arrays), arrays)


def write_plan(outline: list[Case], stored: Mapping[int, Any], folder: FilePath) -> None:
    """`stored` has each entry's place and number of runs, by the id of its empty outputs."""
    arrays: Arrays = {}
    header = {"format": "motslab study plan", "version": PLAN_VERSION, **_pack(outline, arrays)}
    for case, (_, result) in zip(header["cases"], outline, strict=True):
        for saved, entry in zip(case["policies"], result.values(), strict=True):
            saved["place"], saved["runs"] = stored[id(entry._outputs)]
    write_archive(Path(folder) / PLAN_FILE, header, arrays)


def _gather(plan: dict[str, Any], arrays: Arrays, folder: Path) -> None:
    """Makes a plan into a study of the runs that are stored."""
    from motslab.simulation.store import PLACE, stored_parts

    plan["partial"] = False
    for number, case in enumerate(plan["cases"]):
        planned, case["policies"] = case["policies"], []
        for entry in planned:
            place, count = entry["place"] or "", _checks.whole("runs", entry["runs"])
            stored = stored_parts(folder, place, count) if PLACE.fullmatch(place) else ()
            parts = [part | {NUMBERS: np.array(runs, np.int64)} for runs, part in stored]
            outputs = joined(parts) if parts else {NUMBERS: np.empty(0)}
            # Two commands may have stored the same run.
            outputs = rows(outputs, np.unique(outputs[NUMBERS], return_index=True)[1])
            plan["partial"] |= len(outputs[NUMBERS]) < count
            if parts:
                column = len(case["policies"])
                arrays |= {f"{number}.{name}.{column}": array for name, array in outputs.items()}
                case["policies"].append(entry | {"outputs": list(outputs)})


def read_study(path: Path) -> tuple[list[Case], bool]:
    """The cases in a file or a folder, and whether some of their runs are missing."""
    if (path / PLAN_FILE).exists():
        with reading(path / PLAN_FILE, "study") as file:
            header, arrays = read_archive(file, "study plan", PLAN_VERSION)
            _gather(header, arrays, path)
            return _unpack(header, arrays)
    with reading(path / RESULTS_FILE if path.is_dir() else path, "study") as file:
        return _unpack(*read_archive(file, "study", VERSION))

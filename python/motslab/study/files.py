"""Studies on disk: a finished one's archive, and the plan by which a killed one is opened."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from motslab import _checks, _result_file
from motslab._files import FilePath, read_archive, reading, write_archive
from motslab._result_file import Arrays
from motslab.bandits import Bandit
from motslab.study.cases import Case
from motslab.study.findings import RESULTS_FILE, StudyResult

#: Version 1 held a copy of the bandit in each case.
VERSION = 2
#: Exists from a study's first stored runs until it has finished.
PLAN_FILE = "unfinished.npz"
PLAN_VERSION = 1
#: Stands for every array of runs in the outline of a plan.
NO_RUNS: Any = np.empty((0, 0))


def _pack(study: StudyResult, arrays: Arrays) -> dict[str, Any]:
    # Hashing a bandit reads all of it, so each object is hashed once.
    objects = {id(result.bandit): result.bandit for result in study}
    distinct: dict[Bandit, int] = {}
    places = {key: distinct.setdefault(bandit, len(distinct)) for key, bandit in objects.items()}
    return {
        "partial": study.partial,
        "bandits": [
            _result_file.pack_bandit(bandit, f"bandit.{place}.", arrays)
            for bandit, place in distinct.items()
        ],
        "cases": [
            {
                "values": values,
                "bandit": places[id(result.bandit)],
                **_result_file.pack(result, f"{place}.", arrays),
            }
            for place, (values, result) in enumerate(study.cases)
        ],
    }


def _unpack(header: dict[str, Any], arrays: Arrays) -> StudyResult:
    """Leaves out cases with no policy, which a plan has where nothing is stored."""
    bandits = [
        _result_file.unpack_bandit(saved, f"bandit.{place}.", arrays)
        for place, saved in enumerate(header.get("bandits", ()))
    ]
    partial, cases = header.get("partial") is True, []
    for place, case in enumerate(header["cases"]):
        if "bandits" in header:
            bandit = bandits[_checks.whole("a case's bandit", case["bandit"])]
        else:
            bandit = _result_file.unpack_bandit(case["bandit"], f"{place}.bandit.", arrays)
        if case["policies"] or not partial:
            result = _result_file.unpack(case, bandit, f"{place}.", arrays, partial=partial)
            cases.append(Case(dict(case["values"]), result))
    if not cases:
        raise ValueError("it holds no runs")
    cells = [cell for case in cases for cell in case.bandit_values.values()]
    if not all(isinstance(cell, str | int | float | None) for cell in cells):
        raise ValueError("the values of its cases are not plain")
    return StudyResult(cases, partial=partial)


def save_study(study: StudyResult, path: FilePath) -> None:
    arrays: Arrays = {}
    header = {"format": "motslab study", "version": VERSION, **_pack(study, arrays)}
    write_archive(path, header, arrays)


def save_plan(
    outline: StudyResult, stored: Mapping[int, tuple[str | None, int]], folder: FilePath
) -> None:
    """`outline` has no runs. `stored` has each entry's place and number of runs, by its id."""
    arrays: Arrays = {}
    header = {"format": "motslab study plan", "version": PLAN_VERSION, **_pack(outline, arrays)}
    for case, result in zip(header["cases"], outline, strict=True):
        for saved, entry in zip(case["policies"], result.values(), strict=True):
            saved["place"], saved["runs"] = stored[id(entry)]
    filled = {name: array for name, array in arrays.items() if array is not NO_RUNS}
    write_archive(Path(folder) / PLAN_FILE, header, filled)


def _gather(plan: dict[str, Any], arrays: Arrays, folder: Path) -> None:
    """Makes a plan into a study of the runs that are stored."""
    from motslab.study.store import PLACE, stored_parts

    plan["partial"] = False
    for number, case in enumerate(plan["cases"]):
        planned, case["policies"] = case["policies"], []
        for entry in planned:
            place, count = entry["place"] or "", _checks.whole("runs", entry["runs"])
            parts = list(stored_parts(folder, place, count)) if PLACE.fullmatch(place) else []
            # Two commands may have stored the same run.
            numbered = [np.arange(runs.start, runs.stop, dtype=np.int64) for runs, _ in parts]
            runs, rows = np.unique(
                np.concatenate([np.empty(0, np.int64), *numbered]), return_index=True
            )
            plan["partial"] |= len(runs) < count
            if parts:
                regret, pulls = zip(*(part for _, part in parts), strict=True)
                column = len(case["policies"])
                arrays[f"{number}.runs.{column}"] = runs
                arrays[f"{number}.regret.{column}"] = np.concatenate(regret)[rows]
                arrays[f"{number}.pulls.{column}"] = np.concatenate(pulls)[rows]
                case["policies"].append(entry)


def load_study(path: FilePath) -> StudyResult:
    """Reads a saved study, or the latest one in a study's folder. No code is run.

    A study that was killed, or is still running, opens with the runs that it has stored. Its
    `partial` is then true, and a warning says so.
    """
    path = Path(path)
    if (path / PLAN_FILE).exists():
        with reading(path / PLAN_FILE, "study") as file:
            header, arrays = read_archive(file, "study plan", PLAN_VERSION)
            _gather(header, arrays, path)
            study = _unpack(header, arrays)
    else:
        with reading(path / RESULTS_FILE if path.is_dir() else path, "study") as file:
            study = _unpack(*read_archive(file, "study", VERSION))
    if study.partial:
        warnings.warn(f"the study in {path} is partial: some of its runs are missing", stacklevel=2)
    return study

"""What a study is to run."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

import numpy as np

from motslab import _checks, _core
from motslab._checks import Outputs
from motslab._files import FilePath
from motslab.bandits import Bandit, require_bandit
from motslab.result.measures import TITLES
from motslab.simulation.experiment import Experiment, Piece, Policies, labelled
from motslab.simulation.scheduling import compute
from motslab.stopping import StoppingRule, optional_rule
from motslab.study.cases import SUMMARY_COLUMNS, Case, rule_values
from motslab.study.files import PLAN_FILE, RESULTS_FILE, write_plan
from motslab.study.findings import StudyResult

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
Found = Mapping[Piece, Outputs]

MOST_CASES = 1_000_000


class Grid(list[T]):
    """A list that knows the values which each of its items was made from."""

    def __init__(self, items: Iterable[tuple[dict[str, Any], T]]) -> None:
        self._made = list(items)
        super().__init__(item for _, item in self._made)

    @property
    def values(self) -> list[dict[str, Any]]:
        """By the items themselves, so that sorting or trimming the list mislabels none."""
        made: dict[int, list[dict[str, Any]]] = {}
        for values, item in self._made:
            made.setdefault(id(item), []).append(values)
        return [
            (made.get(id(item)) or [{"bandit": place}]).pop(0) for place, item in enumerate(self)
        ]


def combinations(choices: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every way to pick one value for each name. A value that is no list is the only choice."""
    lists = {}
    for name, values in choices.items():
        listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
        if not listed:
            raise ValueError(f"{name} must have at least one value, got none")
        lists[name] = [value.item() if isinstance(value, np.generic) else value for value in listed]
    if (count := math.prod(map(len, lists.values()))) > MOST_CASES:
        raise ValueError(f"a grid may have {MOST_CASES:,} combinations, and this one has {count:,}")
    return [dict(zip(lists, picked, strict=True)) for picked in itertools.product(*lists.values())]


def grid(make: Callable[..., T], **choices: Any) -> Grid[T]:
    """`make` called with every combination of the choices: `grid(MOTS, alpha=[2, 4], rho=0.9)`.

    In a study, a grid of bandits adds its names as columns to the table.
    """
    return Grid((values, make(**values)) for values in combinations(choices))


def _described(bandits: Any) -> Grid[Bandit]:
    if isinstance(bandits, Grid):
        return bandits
    if isinstance(bandits, Mapping):
        return Grid(({"bandit": label}, bandit) for label, bandit in bandits.items())
    if isinstance(bandits, list | tuple):
        return Grid(({"bandit": place}, bandit) for place, bandit in enumerate(bandits))
    return Grid([({}, require_bandit(bandits))])


def _cell(name: str, value: Any, taken: set[str]) -> str | float | None:
    if name in taken:
        raise ValueError(f"a grid of bandits cannot use the name {name!r}, which a column has")
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else str(value)


def _told_apart(planned: list[tuple[dict[str, Any], Experiment]], outputs: Found) -> list[Case]:
    """Joined studies can have cases with the same values. They merge if only their policies differ;
    otherwise a new column, "part", numbers them."""
    alike: dict[str, list[tuple[object, Case]]] = {}
    for values, experiment in planned:
        case = Case(values, result := experiment.result(outputs))
        setting = result.bandit, experiment.runs, result.seed, result.engine, result.rounds.tolist()
        parts = alike.setdefault(repr(case.values), [])
        twin = next((part.result for theirs, part in parts if theirs == setting), None)
        if twin is not None and twin.keys().isdisjoint(result):
            twin._entries.update(result._entries)
        else:
            parts.append((setting, case))
    numbered = any(len(parts) > 1 for parts in alike.values())
    return [
        Case(values | {"part": place} if numbered else values, result)
        for parts in alike.values()
        for place, (_, (values, result)) in enumerate(parts)
    ]


class Study:
    """Every policy on every bandit, at every horizon, batch, delay and rule. `+` joins two studies.

    Args:
        bandits: One bandit, a list, a dict from label to bandit, or a `grid`.
        policies: As for `simulate`; `grid` makes a list over constants.
        horizon, batch, delay: One value or several. Each horizon runs on its own.
        stop: One stopping rule or several, of which one may be None.
        seed: Fixed by default, so that a study can be resumed and extended.

    The other arguments are those of `simulate`. All are checked here, before any work.
    """

    def __init__(
        self,
        bandits: Bandit | Iterable[Bandit] | Mapping[Any, Bandit],
        policies: Policies,
        *,
        horizon: float | Iterable[float],
        batch: int | Iterable[int] = 1,
        delay: int | Iterable[int] = 0,
        stop: StoppingRule | Iterable[StoppingRule | None] | None = None,
        runs: int | None = None,
        seed: int = 0,
        checkpoints: int | Iterable[float] | None = None,
        engine: Literal["auto", "plain"] = "auto",
    ) -> None:
        # Labels leave out what a policy takes from its bandit, so that they agree across bandits.
        pairs = [(repr(p) if label is None else label, p) for label, p in labelled(policies)]
        if len(named := dict(pairs)) < len(pairs):
            raise ValueError("policies has a duplicate label; pass a dict to name each one")
        described = _described(bandits)
        timings = combinations({"horizon": horizon, "batch": batch, "delay": delay, "stop": stop})
        taken = {*SUMMARY_COLUMNS, "horizon", "batch", "delay"}
        for timing in timings:
            if rule := optional_rule(timing["stop"]):
                taken.update(rule_values(rule), TITLES, ["measure"])
        if not 0 < (count := len(described) * len(timings) * len(named)) <= MOST_CASES:
            raise ValueError(f"a study must have 1 to {MOST_CASES:,} combinations, got {count:,}")
        shared = {"runs": runs, "seed": _checks.whole("seed", seed, bits=128), "engine": engine}
        self._cases: list[tuple[dict[str, Any], Experiment]] = []
        for values, bandit in zip(described.values, described, strict=True):
            cells = {name: _cell(name, value, taken) for name, value in values.items()}
            for timing in timings:
                experiment = Experiment(bandit, named, checkpoints=checkpoints, **timing, **shared)
                self._cases.append((cells, experiment))

    def __add__(self, other: Study) -> Self:
        joined = copy.copy(self)
        joined._cases = self._cases + other._cases
        return joined

    def __repr__(self) -> str:
        runs = sum(experiment.runs * len(experiment.pieces) for _, experiment in self._cases)
        return f"<Study of {len(self._cases):,} cases and {runs:,} runs>"

    def run(
        self,
        folder: FilePath | None = None,
        *,
        threads: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> StudyResult:
        """Runs the study. The other arguments are those of `simulate`.

        With `folder`, runs are stored as they finish, and only those not found there are computed.
        `load_study` opens the folder, whether or not the study has finished.
        """
        _core.check_fits(sum(case.result_bytes for _, case in self._cases), "the study's results")
        pieces = [piece for _, case in self._cases for piece in case.pieces.values()]
        store = None
        if folder is not None:
            from motslab.simulation.store import Store

            store = Store(folder, pieces, partial(self._save_plan, folder))
        outputs = compute(
            pieces, threads=threads, executor=executor, progress=progress, store=store
        )
        found = StudyResult(_told_apart(self._cases, outputs))
        if folder is not None:
            found.save(Path(folder) / RESULTS_FILE)
            (Path(folder) / PLAN_FILE).unlink(missing_ok=True)
        return found

    def _save_plan(self, folder: FilePath, places: Mapping[Piece, str]) -> None:
        none: Found = {piece: {} for _, case in self._cases for piece in case.pieces.values()}
        stored = {id(none[piece]): (places.get(piece), len(piece.runs)) for piece in none}
        write_plan(_told_apart(self._cases, none), stored, folder)


def sweep(
    bandit: Bandit,
    policies: Policies,
    *,
    horizons: Iterable[float],
    runs: int | None = None,
    seed: int = 0,
) -> StudyResult:
    """Final regret at each horizon, run on its own. `Study` has more options."""
    return Study(bandit, policies, horizon=horizons, runs=runs, seed=seed, checkpoints=1).run()

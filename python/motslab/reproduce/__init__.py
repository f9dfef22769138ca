"""The experiments behind `motslab reproduce`. Each module has `reproduce(options) -> Report`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from motslab.study.design import Study
from motslab.study.findings import StudyResult
from motslab.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Reproduction(NamedTuple):
    about: str
    runs: int
    horizon: int
    #: Options of its own, with their defaults.
    constants: tuple[tuple[str, float], ...] = ()


REPRODUCTIONS = {
    "mots": Reproduction(
        "the MOTS slides' three experiments", 800, 10**7, (("alpha", 2), ("rho", 0.9999))
    ),
    "lai-robbins": Reproduction("Thompson sampling and UCB against the lower bound", 16, 10**12),
    "minimax": Reproduction("worst-case regret by K; --horizon is in rounds per arm", 40, 200),
    "delay": Reproduction("Thompson sampling against UCB as feedback slows", 100, 10**6),
    "best-arm": Reproduction("how soon Track-and-Stop finds the best arm", 3000, 10**6),
    "contextual": Reproduction(
        "how contextual regret grows with T and with a poor prior", 40, 10**6
    ),
}


class Options(NamedTuple):
    #: Runs a study with the command's folder, threads and cluster.
    run: Callable[[Study], StudyResult]
    runs: int
    horizon: int
    seed: int
    #: The experiment's own options.
    constants: dict[str, float]

    def study(self, bandits: Any, policies: Any, **settings: Any) -> Study:
        """A study of final regret, by default with the command's runs and horizon."""
        settings = {"horizon": self.horizon, "runs": self.runs, "checkpoints": 1} | settings
        return Study(bandits, policies, seed=self.seed, **settings)

    def run_joined(self, studies: Iterable[Study]) -> StudyResult:
        return self.run(reduce(Study.__add__, studies))


class Report(NamedTuple):
    #: What was run, the table, and what it shows.
    set_up: str
    table: Table
    findings: list[str]
    figure: Figure

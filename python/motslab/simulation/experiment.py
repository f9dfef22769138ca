"""One bandit under several policies, checked and ready to run in pieces."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from motslab import _checks, _core
from motslab._calls import Calls
from motslab._checks import Outputs
from motslab.bandits import Bandit, require_bandit
from motslab.custom.objects import ObjectPolicy
from motslab.policies.base import Policy, Progress
from motslab.result import Result
from motslab.result.runs import PolicyResult, joined
from motslab.stopping import optional_rule

if TYPE_CHECKING:
    from motslab.custom.inspection import Inspection

Policies = Policy | Iterable[Policy] | Mapping[str, Policy]


@dataclass(frozen=True, eq=False)
class Piece:
    """Consecutive runs of one policy: all that a worker needs."""

    bandit: Bandit
    policy: Policy
    #: The arguments of `_core.Simulation` that all pieces of an experiment share.
    settings: dict[str, Any]
    runs: range

    def compute(self, threads: int | None, progress: Progress | None = None) -> Outputs:
        if inspection := self.inspect():
            inspection.refresh()
            draws = inspection.generators or inspection.reaches_generator
            if draws or isinstance(self.policy, ObjectPolicy):
                return self._one_by_one(inspection.generators, progress)
        return self._play(self.policy, self.runs, threads, progress)

    def _play(
        self, policy: Policy, runs: range, threads: int | None, progress: Progress | None
    ) -> Outputs:
        simulation = _core.Simulation(
            **self.settings, first_run=runs.start, runs=len(runs), threads=threads
        )
        return policy._run(self.bandit, simulation, progress)

    def _one_by_one(self, generators: list[Any], progress: Progress | None) -> Outputs:
        """For code that may draw from generators which all runs share, and each must seed."""
        from motslab.custom.generators import borrowed, fresh_copy, reseed, seed_globals

        played: list[Outputs] = []
        report = progress and (lambda part: progress(len(played) + part))
        with borrowed(generators) as shared:
            for run in self.runs:
                policy, seeds = self.policy, np.random.default_rng([self.settings["seed"], run])
                seed_globals(seeds)
                if isinstance(policy, ObjectPolicy):
                    policy = ObjectPolicy(prototype=fresh_copy(policy.prototype, seeds))
                for generator in shared:
                    reseed(generator, seeds)
                played.append(self._play(policy, range(run, run + 1), 1, report))
                if report:
                    report(0)
        return joined(played)

    @property
    def has_user_code(self) -> bool:
        return self.bandit._user_code() is not None or self.policy._user_code() is not None

    def uses_one_thread(self) -> bool:
        """Whether users' code in it runs in the interpreter."""
        if not self.has_user_code:
            return False
        if isinstance(self.policy._user_code(), list) and self.bandit._user_code() is None:
            return True
        with Calls() as calls:
            self.bandit._playable(self.policy, calls)
            self.policy._playable(calls)
        return calls.interpreted

    def inspect(self, own: Collection[str] = ()) -> Inspection | None:
        """What the user's code reads at this moment. None if the piece has no such code."""
        if not self.has_user_code:
            return None
        from motslab.custom.inspection import Inspection

        return Inspection((self.bandit._user_code(), self.policy._user_code()), own)

    def part(self, runs: range) -> Piece:
        return replace(self, runs=runs)


class Experiment:
    """Checks every argument, so that nothing starts unless all of it can."""

    def __init__(
        self,
        bandit: Bandit,
        policies: Policies,
        *,
        horizon: Any,
        seed: Any,
        runs: Any = None,
        checkpoints: Any,
        batch: Any = 1,
        delay: Any = 0,
        stop: Any = None,
        engine: Any,
    ) -> None:
        self.bandit = require_bandit(bandit)
        self.runs = _run_count(bandit, runs)
        self.settings: dict[str, Any] = {
            "horizon": _checks.whole("horizon", horizon, 1),
            "seed": _checks.seed_or_fresh(seed),
            "checkpoints": _checkpoints(checkpoints),
            "batch": 1 if batch is None else _checks.whole("batch", batch, 1),
            "delay": 0 if delay is None else _checks.whole("delay", delay),
            "engine": _checks.choice("engine", engine, ("auto", "plain")),
        }
        self.stop = optional_rule(stop)
        if self.stop is not None:
            self.settings["stop"] = self.stop._json()
        simulation = _core.Simulation(**self.settings, first_run=0, runs=self.runs, threads=None)
        self.rounds = simulation.rounds()
        #: By label: the policy as given, and its runs with the policy's constants resolved.
        self.given: dict[str, Policy] = {}
        self.pieces: dict[str, Piece] = {}
        for label, policy in labelled(policies):
            resolved = policy._resolved(bandit, simulation)
            label = repr(resolved) if label is None else label
            if label in self.pieces:
                raise ValueError(
                    f"policies has the duplicate label {label!r}; pass a dict to name each one"
                )
            self.given[label] = policy
            self.pieces[label] = Piece(bandit, resolved, self.settings, range(self.runs))

    @property
    def result_bytes(self) -> float:
        # Every run has a winner. A rule adds the last round, and perhaps the posterior's peak.
        numbers = len(self.rounds) + self.bandit.arms + (1 if self.stop is None else 3)
        return 8.0 * len(self.pieces) * self.runs * numbers

    def result(self, outputs: Mapping[Piece, Outputs]) -> Result:
        entries = [
            PolicyResult(label, piece.policy, outputs[piece], self.given[label])
            for label, piece in self.pieces.items()
        ]
        kept = {key: self.settings[key] for key in ("seed", "batch", "delay", "engine")}
        return Result(
            self.bandit, self.rounds, entries, **kept, stop=self.stop, version=_core.__version__
        )


def labelled(policies: Policies) -> list[tuple[str | None, Policy]]:
    """Each policy with the label that the user gave it, if any."""
    pairs: list[tuple[Any, Any]]
    if isinstance(policies, Mapping):
        pairs = list(policies.items())
        for label, _ in pairs:
            if not isinstance(label, str):
                raise TypeError(f"labels in policies must be strings, got {_checks.shown(label)}")
    elif isinstance(policies, Iterable) and not isinstance(policies, str):
        pairs = [(None, policy) for policy in policies]
    else:
        pairs = [(None, policies)]
    if not pairs:
        raise ValueError("policies must hold at least one policy, got none")
    return [(label, _as_policy(policy)) for label, policy in pairs]


def _as_policy(policy: Any) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if hasattr(policy, "select") and hasattr(policy, "update") and not isinstance(policy, type):
        return ObjectPolicy(prototype=policy)
    raise TypeError(
        "policies must be policy objects such as MOTS(), or objects with select and update,"
        f" got {_checks.shown(policy)}"
    )


def _run_count(bandit: Bandit, runs: Any) -> int:
    if runs is None:
        return bandit.instances or 100
    count = _checks.whole("runs", runs, 1)
    if bandit.instances not in (None, count):
        raise ValueError(
            f"runs must be {bandit.instances}, the instances that the bandit holds, got {count}"
        )
    return count


def _checkpoints(checkpoints: Any) -> int | list[int]:
    if checkpoints is None:
        return 128
    if np.iterable(checkpoints) and not isinstance(checkpoints, str):
        return [_checks.whole("checkpoints", round_, 1) for round_ in checkpoints]
    return _checks.whole("checkpoints", checkpoints, 1)

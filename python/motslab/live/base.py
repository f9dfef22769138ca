"""How an agent starts, is copied and is saved, with or without contexts."""

import copy
import itertools
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from motslab import _checks, _core
from motslab._files import FilePath, replacing
from motslab._labels import Label
from motslab.live.file import OPENING_BYTES, opens_as_agent, write_agent
from motslab.table import Table

_save_numbers = itertools.count(1)
#: By path, the process that last saved there, if it was this one or an ancestor, and when.
_own_saves: dict[Path, tuple[int, int]] = {}


class Decision(NamedTuple):
    """A selected arm, and the chance that it had."""

    arm: Any
    propensity: float


class BaseAgent:
    """Stands after the core's class, so that the hot calls are inherited without a wrapper."""

    #: The class's name in files.
    _kind: ClassVar[str]
    _policy: Any
    #: The agent's own copy of a model that is written in Python, as the core calls it.
    _running: Any
    _saved: Callable[..., tuple[list[Label], str, bool]]
    _reseed: Callable[[int, bool], None]

    @classmethod
    def _start(
        cls,
        policy: Any,
        labels: list[Label],
        horizon: Any,
        seed: Any,
        missing: Any,
        shape: tuple[Any, ...] = (),
        running: Any = None,
    ) -> Self:
        horizon = None if horizon is None else _checks.whole("horizon", horizon, 1)
        missing = None if missing is None else _checks.real("missing", missing)
        source = policy._native, *shape, horizon, _checks.seed_or_fresh(seed), missing
        return cls._make(policy, labels, source, running, seed is not None)

    @classmethod
    def _make(
        cls, policy: Any, labels: list[Label], source: Any, running: Any, seeded: bool = False
    ) -> Self:
        """`source` is the core's settings for a new agent, or the state that it saved."""
        agent = cls(labels, source, *cls._starter(running), seeded)
        agent._policy, agent._running = policy, running
        return agent

    @staticmethod
    def _starter(running: Any) -> tuple[Any, ...]:
        """The arguments that hand a user's model to the core, if it takes one."""
        return ()

    def __init__(self, *_: object) -> None:
        self._started = time.time()
        #: By path: the stamp of the file as this agent knows it, and the number of its last save.
        #: The paths are strings. Hashing a `Path` runs Python code, during which the core, with the
        #: folder locked, could lose the GIL to a thread that then waits for that lock.
        self._files: dict[str, tuple[int | None, int]] = {}

    def reseed(self, seed: int | None = None) -> None:
        """Starts a new random stream, as each process that loads the same file should."""
        self._reseed(_checks.seed_or_fresh(seed), seed is not None)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Writes JSON for `load_agent`. The old file stays whole until the new one is complete.

        If someone else has changed the file since this agent loaded or saved it, their rewards
        would be lost. That raises `ValueError`, unless `overwrite` is true.
        """
        overwrite, number = _checks.flag("overwrite", overwrite), next(_save_numbers)
        policy = self._policy_description()

        def replace(partial: Path, target: Path) -> None:
            key = str(target)
            forced = overwrite or (key not in self._files and not self._is_rivals(target))
            if not _core.replace_unchanged(partial, key, self._files, number, forced):
                raise ValueError(
                    f"{path} was changed by someone else since this agent started, loaded or saved"
                    " it, and saving would lose that work. Let one process own the file, save to"
                    " another path, or pass overwrite=True"
                )
            _own_saves[target] = os.getpid(), target.stat().st_mtime_ns

        with replacing(path, replace=replace) as file:
            write_agent(file, self._kind, policy, self._saved)

    def _is_rivals(self, target: Path) -> bool:
        """Whether a file that this agent has never seen may be another worker's, not an old one."""
        try:
            with target.open("rb") as file:
                status, opening = os.fstat(file.fileno()), file.read(OPENING_BYTES)
        except FileNotFoundError:
            return True
        is_own = _own_saves.get(target) == (os.getpid(), status.st_mtime_ns)
        return opens_as_agent(opening) and status.st_mtime > self._started and not is_own

    def _policy_description(self) -> Any:
        """For the file, if the core's state lacks it."""
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy knows the same files, but counts its own saves."""
        labels, state, seeded = self._saved()
        files = {path: (stamp, 0) for path, (stamp, _) in self._files.items()}
        arguments = self._policy, labels, state, copy.deepcopy(self._running), seeded
        return self._make, arguments, {"_files": files}


def by_arm(arms: list[Label], names: tuple[str, ...], rows: list[Any]) -> Table:
    """A summary. Its counts are whole numbers, and its labels are never tuples."""
    table = Table(arm=[str(arm) if isinstance(arm, tuple) else arm for arm in arms])
    for name, column in zip(names, zip(*rows, strict=True), strict=True):
        table[name] = list(map(int, column) if name in ("rewards", "pending") else column)
    return table

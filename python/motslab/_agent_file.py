"""Agents on disk: versioned JSON with a checksum, written whole or not at all."""

import itertools
import json
import os
import re
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import IO, Any, ClassVar, NamedTuple

from motslab import _checks, _core, _labels
from motslab._files import FilePath, check_format, reading, replacing

VERSION = 2
#: How every agent file starts, in whichever order and layout its members stand.
OPENING = re.compile(r'\s*\{\s*"(format|version|agent|sha256)"')
OPENING_BYTES = 1024
#: The memory that loading takes, for each byte of the file.
LOADING_BYTES = 4.0


class Saved(NamedTuple):
    labels: list[Hashable]
    #: The core's own JSON, which goes there without becoming Python objects.
    state: str
    seeded: bool
    #: The description of the policy, for a kind of agent whose state lacks it.
    policy: Any


#: For each kind of agent, how to make one.
KINDS: dict[str, Callable[[Saved], "Saving"]] = {}

_save_numbers = itertools.count(1)
#: By path, the process that last saved there, if it was this one or an ancestor, and when.
_own_saves: dict[Path, tuple[int, int]] = {}


class Saving:
    """What both kinds of agent do with their stream and their file."""

    _kind: ClassVar[str]
    _saved: Callable[..., tuple[list[Hashable], str, bool]]
    _reseed: Callable[[int, bool], None]

    def __init__(self, *_: object) -> None:
        self._started = time.time()
        #: By path: the stamp of the file as this agent knows it, and the number of its last save.
        self._files: dict[Path, tuple[int | None, int]] = {}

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
            forced = overwrite or (target not in self._files and not self._is_rivals(target))
            if not _core.replace_unchanged(partial, target, self._files, number, forced):
                raise ValueError(
                    f"{path} was changed by someone else since this agent started, loaded or saved"
                    " it, and saving would lose that work. Let one process own the file, save to"
                    " another path, or pass overwrite=True"
                )
            _own_saves[target] = os.getpid(), target.stat().st_mtime_ns

        with replacing(path, replace=replace) as file:
            self._write(file, policy)

    def _is_rivals(self, target: Path) -> bool:
        """Whether a file that this agent has never seen may be another worker's, not an old one."""
        try:
            with target.open("rb") as file:
                status, is_agent = (
                    os.fstat(file.fileno()),
                    _opens_as_agent(file.read(OPENING_BYTES)),
                )
        except FileNotFoundError:
            return True
        is_own = _own_saves.get(target) == (os.getpid(), status.st_mtime_ns)
        return is_agent and status.st_mtime > self._started and not is_own

    def _policy_description(self) -> Any:
        return None

    def _write(self, file: IO[bytes], policy: Any) -> None:
        import hashlib

        checksum = hashlib.sha256()

        def write(piece: bytes) -> None:
            checksum.update(piece)
            file.write(piece)

        file.write(b'{"format": "motslab agent", "version": %d,\n"agent": ' % VERSION)
        write(b'{"state":')
        labels, end, seeded = self._saved(write)
        rest = {"kind": self._kind, "labels": labels, "seeded": seeded, "policy": policy}
        write(f"{end},{_compact(rest)[1:]}".encode())
        file.write(f',\n"sha256": "{checksum.hexdigest()}"}}\n'.encode())

    def __getstate__(self) -> dict[str, Any]:
        """A copy knows the same files, but counts its own saves."""
        return {"_files": {path: (stamp, 0) for path, (stamp, _) in self._files.items()}}


def _checksum(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode()).hexdigest()


def _compact(data: Any, *, sort_keys: bool = False) -> str:
    return json.dumps(data, separators=(",", ":"), sort_keys=sort_keys, allow_nan=False)


def _opens_as_agent(opening: bytes) -> bool:
    return bool(OPENING.match(opening.decode(json.detect_encoding(opening), "ignore")))


def _content(file: IO[bytes]) -> bytes:
    opening = file.read(OPENING_BYTES)
    if not _opens_as_agent(opening):
        raise ValueError("it is cut short, or another kind of file")
    _core.check_fits(LOADING_BYTES * os.fstat(file.fileno()).st_size, "loading it")
    return opening + file.read()


def _checked_body(text: str) -> tuple[int, str]:
    try:
        members = _core.json_members(text)
    except ValueError as error:
        raise ValueError(f"it is cut short or not JSON ({error})") from error
    header = {name: json.loads(text) for name, text in members.items() if name != "agent"}
    check_format(header, "agent", VERSION)
    version, body = header["version"], members["agent"]
    if _checksum(body) != header["sha256"]:
        # It may only have been reformatted.
        _core.check_fits(20.0 * len(body), "checking it")
        body = _compact(json.loads(body), sort_keys=version == 1)
        if _checksum(body) != header["sha256"]:
            raise ValueError("it was edited or damaged, so its checksum does not match")
    return version, body


def _from_version_1(members: dict[str, str]) -> dict[str, str]:
    data = _core.json_members(members["data"])
    state = data.get("core", members["data"])
    return {"policy": "null", **data, "kind": members["kind"], "state": state, "seeded": "false"}


def load_agent(path: FilePath) -> Any:
    """Reads what `agent.save` wrote. The agent goes on exactly as the saved one would."""
    with reading(path, "agent") as file:
        content = _content(file)
        stamp, text = _core.stamp(content), content.decode(json.detect_encoding(content))
        del content
        version, text = _checked_body(text)
        members = _core.json_members(text)
        del text
        members = _from_version_1(members) if version == 1 else members
        kind, seeded, policy = (json.loads(members[name]) for name in ("kind", "seeded", "policy"))
        labels = _labels.from_json(members["labels"])
        agent = KINDS[kind](Saved(labels, members["state"], seeded is True, policy))
    agent._files[Path(path).resolve()] = stamp, 0
    return agent

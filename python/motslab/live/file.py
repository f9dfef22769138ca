"""Agents on disk: versioned JSON with a checksum."""

import json
import os
import re
from collections.abc import Callable, Hashable
from typing import IO, Any, NamedTuple

from motslab import _core, _labels
from motslab._files import check_format

VERSION = 2
#: How every agent file starts, in whichever order and layout its members stand.
OPENING = re.compile(r'\s*\{\s*"(format|version|agent|sha256)"')
OPENING_BYTES = 1024
#: The memory that loading takes, for each byte of the file.
LOADING_BYTES = 4.0


class Saved(NamedTuple):
    kind: str
    labels: list[Hashable]
    #: The core's own JSON, which goes there without becoming Python objects.
    state: str
    seeded: bool
    #: The description of the policy, for a kind of agent whose state lacks it.
    policy: Any
    #: Tells whether the file has changed since.
    stamp: int


def write_agent(file: IO[bytes], kind: str, policy: Any, saved: Callable[..., Any]) -> None:
    """`saved(write)` is the core's: it writes its state, and returns what remains."""
    import hashlib

    checksum = hashlib.sha256()

    def write(piece: bytes) -> None:
        checksum.update(piece)
        file.write(piece)

    file.write(b'{"format": "motslab agent", "version": %d,\n"agent": ' % VERSION)
    write(b'{"state":')
    labels, end, seeded = saved(write)
    rest = {"kind": kind, "labels": labels, "seeded": seeded, "policy": policy}
    write(f"{end},{_compact(rest)[1:]}".encode())
    file.write(f',\n"sha256": "{checksum.hexdigest()}"}}\n'.encode())


def _checksum(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode()).hexdigest()


def _compact(data: Any, *, sort_keys: bool = False) -> str:
    return json.dumps(data, separators=(",", ":"), sort_keys=sort_keys, allow_nan=False)


def opens_as_agent(opening: bytes) -> bool:
    return bool(OPENING.match(opening.decode(json.detect_encoding(opening), "ignore")))


def _content(file: IO[bytes]) -> bytes:
    opening = file.read(OPENING_BYTES)
    if not opens_as_agent(opening):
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


def read_agent(file: IO[bytes]) -> Saved:
    content = _content(file)
    stamp, text = _core.stamp(content), content.decode(json.detect_encoding(content))
    del content
    version, text = _checked_body(text)
    members = _core.json_members(text)
    del text
    members = _from_version_1(members) if version == 1 else members
    kind, seeded, policy = (json.loads(members[name]) for name in ("kind", "seeded", "policy"))
    labels = _labels.from_json(members["labels"])
    return Saved(kind, labels, members["state"], seeded is True, policy, stamp)

"""A folder of finished runs.

Each file is named by everything that decides its content, and appears whole or not at all. So no
lock is needed: two writers can only write the same runs twice.

Users' code may also depend on something that its name misses. So its runs go one level down, into a
series with a random name, and a series is continued only after one of its runs has been replayed.
"""

import os
import re
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from motslab import _core
from motslab._checks import Outputs
from motslab._files import FilePath, read_archive, reading, write_archive
from motslab.bandits import Bandit
from motslab.custom.inspection import Inspection
from motslab.result.runs import ALWAYS, alike, rows
from motslab.simulation.experiment import Piece

VERSION = 1
PIECES_FOLDER = "pieces"
#: Where a piece's files are within that folder: its key, and any series.
PLACE = re.compile(r"[0-9a-f]{32}(/[0-9a-f]{16})?")


def _files(folder: Path) -> list[tuple[range, Path]]:
    named = ((re.fullmatch(r"(\d+)-(\d+)", path.stem), path) for path in folder.glob("*.npz"))
    files = [(range(int(name[1]), int(name[2])), path) for name, path in named if name]
    return sorted(files, key=lambda file: file[0].start)


def stored_parts(folder: Path, place: str, count: int) -> Iterator[tuple[range, Outputs]]:
    """What is stored of the first `count` runs, in order. A damaged file counts as missing."""
    for runs, path in _files(folder / PIECES_FOLDER / place):
        if not (wanted := runs[: max(0, count - runs.start)]):
            continue
        try:
            with reading(path, "piece") as file:
                header, outputs = read_archive(file, "piece", VERSION)
                fits = (header["key"], range(*header["runs"])) == (place, runs)
                lengths = {len(outputs[name]) for name in (*ALWAYS, *outputs)}
        except (ValueError, FileNotFoundError):
            continue
        if fits and lengths == {len(runs)}:
            yield wanted, rows(outputs, slice(len(wanted)))


class Store:
    """`on_start` hears where each piece is kept, just before the first new runs are stored."""

    def __init__(
        self,
        folder: FilePath,
        pieces: Iterable[Piece],
        on_start: Callable[[dict[Piece, str]], object],
    ) -> None:
        self._folder = Path(folder)
        (self._folder / PIECES_FOLDER).mkdir(parents=True, exist_ok=True)
        self._places: dict[Piece, str] = {}
        self._start = cache(lambda: on_start(self._places))
        # All keys come first, as playing users' code may change what it reads.
        bandits: dict[int, str] = {}
        for piece in pieces:
            if id(piece.bandit) not in bandits:
                bandits[id(piece.bandit)] = _bandit_fingerprint(piece.bandit)
            if key := _key(piece, bandits[id(piece.bandit)]):
                self._places[piece] = key
        self._unchecked = {piece for piece in self._places if piece.has_user_code}

    def _series(self, piece: Piece, key: str) -> str:
        """The longest series under `key` if it replays, and otherwise a new one."""
        parent = self._folder / PIECES_FOLDER / key
        series = [path for path in parent.glob("*") if PLACE.fullmatch(f"{key}/{path.name}")]
        if series:
            longest = max(series, key=lambda path: sum(len(runs) for runs, _ in _files(path)))
            place = f"{key}/{longest.name}"
            for runs, stored in stored_parts(self._folder, place, piece.runs.stop):
                if alike(rows(stored, slice(1)), piece.part(runs[:1]).compute(1)):
                    return place
                warnings.warn(
                    f"{piece.policy!r} no longer gives the runs that are stored for it, so they are"
                    " computed again",
                    stacklevel=2,
                )
                for stale in series:
                    shutil.rmtree(stale, ignore_errors=True)
                break
        return f"{key}/{os.urandom(8).hex()}"

    def parts(self, piece: Piece) -> Iterable[tuple[range, Outputs]]:
        """The stored runs that `piece` would give now. Call it before `keep`."""
        if piece in self._unchecked:
            self._unchecked.remove(piece)
            self._places[piece] = self._series(piece, self._places[piece])
        place = self._places.get(piece)
        return stored_parts(self._folder, place, piece.runs.stop) if place else ()

    def keep(self, piece: Piece, runs: range, outputs: Outputs) -> None:
        if (place := self._places.get(piece)) is None:
            return
        self._start()
        folder = self._folder / PIECES_FOLDER / place
        folder.mkdir(parents=True, exist_ok=True)
        header = {
            "format": "motslab piece",
            "version": VERSION,
            "key": place,
            "runs": [runs.start, runs.stop],
        }
        write_archive(folder / f"{runs.start}-{runs.stop}.npz", header, outputs)


def _bandit_fingerprint(bandit: Bandit) -> str:
    return Inspection([bandit._saved_as, sorted(bandit._state().items())]).fingerprint


def _key(piece: Piece, bandit: str) -> str | None:
    """None if the piece's code could change unseen, so that its runs could never be trusted."""
    code = piece.inspect()
    if code and code.unfollowed:
        warnings.warn(
            f"the runs of {piece.policy!r} are not stored: the code uses {code.unfollowed}, which"
            " could change unseen. Pass it the values that it needs instead",
            stacklevel=2,
        )
        return None
    plain = (_core.__version__, piece.settings, piece.policy._description())
    return Inspection([repr(plain), bandit, code and code.fingerprint]).fingerprint[:32]

"""A piece on its way to an executor's worker, and what the worker does with it."""

from __future__ import annotations

import os
import pickle
import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from motslab import _core
from motslab.simulation.experiment import Piece
from motslab.simulation.parts import Part, first_part

if TYPE_CHECKING:
    from motslab.custom.inspection import Inspection

#: By process and token. A worker in the caller's process plays the caller's own piece, because
#: unpickling a class there would replace the methods of the original.
_originals: WeakValueDictionary[tuple[int, bytes], Piece] = WeakValueDictionary()
#: Pieces that share a class are unpickled into the same class, so one is checked at a time.
_unpacking = threading.Lock()


@dataclass(frozen=True)
class Parcel:
    """A pickled piece, with what the worker must find in it."""

    pickled: bytes
    token: tuple[int, bytes]
    version: str
    fingerprint: str | None
    own_modules: frozenset[str]

    @classmethod
    def of(cls, piece: Piece, inspection: Inspection | None) -> Parcel:
        token = (os.getpid(), os.urandom(16))
        _originals[token] = piece
        if inspection is None:
            return cls(pickle.dumps(piece), token, _core.__version__, None, frozenset())
        from motslab.custom.shipping import by_value

        pickled, own = by_value(piece, inspection), frozenset(inspection.own)
        return cls(pickled, token, _core.__version__, inspection.fingerprint, own)

    def open(self) -> Piece:
        if self.token[0] == os.getpid() and (original := _originals.get(self.token)):
            return original
        if self.version != _core.__version__:
            raise ValueError(
                f"a worker has motslab {_core.__version__}, and the caller has {self.version};"
                " install the same version on both"
            )
        with _unpacking:
            piece: Piece = pickle.loads(self.pickled)
            if inspection := piece.inspect(self.own_modules):
                if inspection.fingerprint != self.fingerprint:
                    raise ValueError(
                        f"a worker would run other code than the caller for {piece.policy!r}."
                        " Give both the same versions of Python and of the libraries that the"
                        " code uses, move imports out of its functions, and restart the workers"
                    )
                inspection.refresh()
        return piece


def work(parcel: Parcel, runs: range, threads: int, seconds: float, size: int, stop: str) -> Part:
    """An executor cannot recall a task that has started, so it ends once the file `stop` exists."""

    def watch(_: float) -> None:
        if os.path.exists(stop):  # noqa: PTH110 (`Path.exists` raises in a forbidden folder)
            raise CancelledError

    watch(0)
    return first_part(parcel.open(), runs, threads, watch, seconds, size)

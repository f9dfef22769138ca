"""One simulation's calls from Rust into users' code, and what went wrong in them."""

import sys
from typing import Any, Self

from motslab import _core

#: The simulations in progress that call users' code, and the hook that they displaced.
_listening: list["Calls"] = []
_displaced = sys.unraisablehook


def report(error: BaseException) -> None:
    """Takes an exception from users' code, which cannot be raised into Rust."""
    for calls in _listening:
        calls.raised = calls.raised or error


def _hook(unraisable: Any) -> None:
    # A numba cfunc sends its exception here, and returns zero.
    if _listening and "numba" in repr(unraisable.object):
        report(unraisable.exc_value)
    else:
        _displaced(unraisable)


class Calls:
    """Keeps callbacks alive, and on leaving raises what users' code did wrong."""

    def __init__(self) -> None:
        self.guard = _core.Guard()
        self.raised: BaseException | None = None
        #: Whether any callback needs the GIL, so that runs are played on one thread.
        self.interpreted = False
        self._owners: dict[str, None] = {}
        self._callbacks: list[object] = []

    def address(self, owner: str, callback: Any) -> int:
        """The address of a numba `cfunc` or a ctypes callback of `owner`'s."""
        import ctypes

        global _displaced
        if not self._callbacks:
            if sys.unraisablehook is not _hook:
                _displaced, sys.unraisablehook = sys.unraisablehook, _hook
            _listening.append(self)
        if not hasattr(callback, "ctypes"):
            self.guard.expect_interpreted()
            self.interpreted = True
        self._owners[owner] = None
        self._callbacks.append(callback)
        return ctypes.cast(getattr(callback, "ctypes", callback), ctypes.c_void_p).value or 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._callbacks:
            return
        _listening.remove(self)
        if not _listening and sys.unraisablehook is _hook:
            sys.unraisablehook = _displaced
        if self.guard.cause is None:
            return
        account = f"{' or '.join(self._owners)} {self.guard.cause}"
        if self.raised is None or not self.guard.cause.startswith("failed"):
            raise ValueError(account) from None
        self.raised.add_note(account)
        raise self.raised from self.raised.__cause__

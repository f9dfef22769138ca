"""Users' functions as C functions for Rust: compiled by numba where it can, interpreted otherwise.

Each adapter is written once, over a `Toolkit` that either route provides.
"""

import ctypes
import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from motslab import _calls, _core
from motslab.custom.inspection import Inspection

NUMBERS = ctypes.POINTER(ctypes.c_double)
INDEX = ctypes.POINTER(ctypes.c_int64)
STREAM, INTEGER, NUMBER = ctypes.c_size_t, ctypes.c_int64, ctypes.c_double


class Toolkit(NamedTuple):
    #: Makes a function callable from an adapter.
    inner: Callable[[Any], Any]
    #: `export(*ctypes)` makes an adapter callable from Rust.
    export: Callable[..., Callable[[Any], Any]]
    #: For adapters: a NumPy Generator over a stream, and a read-only array over a pointer.
    generator: Any
    array: Any


Adapters = Callable[[Toolkit, Inspection], tuple[Any, ...]]


class _BitGenerator:
    """NumPy's `bitgen_t` over a run's stream, in the capsule that `Generator` asks for."""

    def __init__(self, stream: int) -> None:
        import threading

        next_64, next_32, next_double = _core.stream_functions()
        self._struct = (ctypes.c_void_p * 5)(stream, next_64, next_32, next_double, next_64)
        signature = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)
        self._name = ctypes.create_string_buffer(b"BitGenerator")
        self.capsule = signature(("PyCapsule_New", ctypes.pythonapi))(
            self._struct, self._name, None
        )
        self.lock = threading.Lock()


@lru_cache(maxsize=256)
def _generator(stream: int) -> np.random.Generator:
    return np.random.Generator(_BitGenerator(stream))  # type: ignore[arg-type]


def _export(*types: Any) -> Callable[[Any], Any]:
    def exported(adapter: Any) -> Any:
        # ctypes leaves the result undefined after an exception, so it is caught here.
        def guarded(*arguments: Any) -> int:
            try:
                return int(adapter(*arguments))
            except BaseException as error:
                _calls.report(error)
                return 0

        return ctypes.CFUNCTYPE(ctypes.c_int32, *types)(guarded)

    return exported


def _array(pointer: Any, shape: tuple[int, int]) -> Any:
    array = np.ctypeslib.as_array(pointer, shape)
    array.flags.writeable = False
    return array


INTERPRETED = Toolkit(lambda function: function, _export, _generator, _array)

#: Each entry keeps its inspection, whose fingerprint may rest on the ids of objects.
_compiled: dict[tuple[object, ...], tuple[tuple[Any, ...], Inspection]] = {}


@cache
def _compiler() -> Callable[[Inspection], Toolkit] | None:
    try:
        from motslab.custom import jit
    # A numba that does not fit this NumPy or its own LLVM fails in many ways.
    except Exception:
        return None
    return lambda inspection: Toolkit(*jit.toolkit(inspection))


def callbacks(name: str, code: object, adapters: Adapters) -> tuple[Any, ...]:
    """The adapters around `code`. numba freezes globals, so a change in one compiles them anew."""
    inspection = Inspection(code)
    inspection.refresh()
    if (toolkit := _compiler()) is None:
        return adapters(INTERPRETED, inspection)
    key = (name, inspection.fingerprint)
    if key not in _compiled:
        try:
            _compiled[key] = adapters(toolkit(inspection), inspection), inspection
        # numba refuses code with many kinds of exception. Real faults recur in the interpreter.
        except Exception as error:
            cause = "\n".join(str(error).splitlines()[:12])
            warnings.warn(f"{name} runs slowly, as numba cannot compile it: {cause}", stacklevel=2)
            _compiled[key] = (), inspection
    return _compiled[key][0] or adapters(INTERPRETED, inspection)

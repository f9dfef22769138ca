"""Pickling users' code by value, so that a worker gets the caller's and not its own import."""

import functools
import io
import sys
import threading
import types
from typing import Any

import cloudpickle

from motslab.custom.generators import GLOBAL
from motslab.custom.inspection import CACHED, Inspection, is_jitted
from motslab.custom.policies import Code

#: cloudpickle's list of modules to send by value is shared by all threads.
_registering = threading.Lock()
#: A worker keeps cached helpers from task to task, by their fingerprints.
_caches: dict[str, Any] = {}


def _global_generator(place: int) -> Any:
    return GLOBAL[place]


def _cached(fingerprint: str, function: Any, parameters: dict[str, Any]) -> Any:
    return _caches.setdefault(fingerprint, functools.lru_cache(**parameters)(function))


def _jitted(kind: Any, state: dict[str, Any]) -> Any:
    # numba cannot link a recursive function whose module the worker has not imported, or knows
    # by another name: a spawned worker calls its script `__mp_main__`.
    state["py_func"].__module__ = sys.modules["__main__"].__name__
    return kind._rebuild(**state)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    inspection: Inspection

    def reducer_override(self, value: Any) -> Any:
        kind, frozen = type(value), self.inspection.frozen
        if kind is Code:
            # In this same pickle, so that a policy and a sampler still share their globals.
            return Code, (value.function,)
        if any(value is generator for generator in GLOBAL):
            return _global_generator, (GLOBAL.index(value),)
        if isinstance(value, types.ModuleType) and value.__name__ in self.inspection.own:
            # What the code does not read may be large, or impossible to pickle.
            return types.ModuleType, (value.__name__,), self.inspection.read.get(value)
        if kind is functools.cached_property:
            return kind, (value.func,), {"attrname": value.attrname}
        if kind is CACHED and value in frozen:
            return _cached, (frozen[value], value.__wrapped__, value.cache_parameters())
        if is_jitted(value) and value in frozen:
            # numba would answer a known uuid with the helper as the worker first saw it.
            return _jitted, (kind, value._reduce_states() | {"uuid": frozen[value]})
        return super().reducer_override(value)


def by_value(value: object, inspection: Inspection) -> bytes:
    """A pickle of `value`, which holds all the code that `inspection` followed."""
    pickler = _Pickler(file := io.BytesIO())
    pickler.inspection = inspection
    with _registering:
        names = inspection.own - cloudpickle.list_registry_pickle_by_value() - {"__main__"}
        modules = [sys.modules[name] for name in names if name in sys.modules]
        modules = [module for module in modules if module.__name__ in names]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickler.dump(value)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()

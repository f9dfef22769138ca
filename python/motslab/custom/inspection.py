"""What users' code depends on, found by following the names that it loads."""

import builtins
import dis
import functools
import hashlib
import pickle
import random
import re
import sys
import types
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from motslab.custom import libraries

_GENERATORS = (np.random.Generator, np.random.BitGenerator, np.random.RandomState, random.Random)
_RANDOM_MODULES = ("random", "secrets", "numpy.random")
_SCALARS = (str, bytes, bool, int, float, complex, type(None), type(...))
#: Where numba's ufuncs, C functions and classes live. They cannot be compiled anew.
_COMPILED_ONCE = ("numba.np.ufunc", "numba.core.ccallback", "numba.experimental")
_NAME_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_CELL_LOADS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")
CACHED: type = type(functools.cache(abs))

_refreshed: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def is_jitted(value: object) -> bool:
    return type(value).__module__.startswith("numba.") and hasattr(value, "recompile")


def _recompile(helper: Any) -> None:
    """numba's own `recompile` drops declared return types, so it only clears the disk cache."""
    state = helper._reduce_states()
    helper._make_finalizer()()
    helper._reset_overloads()
    helper.recompile()
    helper.disable_compile(False)
    for signature in state["sigs"]:
        helper.compile(signature)
    helper.disable_compile(not state["can_compile"])


def _packages_of(value: object) -> set[str]:
    if type(value) in (list, tuple):
        return {package for part in value for package in _packages_of(part)}  # type: ignore[attr-defined]
    owner = value if isinstance(value, types.FunctionType) else type(value)
    return {libraries.package(str(owner.__module__))} - {"builtins", "numpy", "motslab"}


def _code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_objects(constant)


def _closure(function: types.FunctionType) -> dict[str, Any]:
    closure = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        # A helper that is defined further down has no value yet.
        with suppress(ValueError):
            closure[name] = cell.cell_contents
    return closure


def _attributes(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Of the special names, only methods decide what a class, module or function does."""
    return {
        name: part
        for name, part in sorted(namespace.items())
        if not name.startswith(("_abc_", "__annotate", "__loader__"))
        and not isinstance(part, types.MemberDescriptorType)
        and (not name.startswith("__") or callable(part) or isinstance(part, classmethod))
    }


class Inspection:
    """A walk over a value: its code, and everything that the code reads.

    `own` names modules to follow even if they are installed here.
    """

    def __init__(self, value: object, own: Collection[str] = ()) -> None:
        self._digest = hashlib.sha256()
        self._seen: dict[int, int] = {}
        #: Keeps what was visited alive, so that no other object takes its id.
        self._visited: list[object] = []
        self._enclosing_helpers: list[object] = []
        self._own_packages = {"__main__", *_packages_of(value)}
        #: The modules whose code was followed, and the attributes read from each module object.
        self.own: set[str] = set(own)
        self.read: dict[types.ModuleType, dict[str, Any]] = {}
        #: The user's plain functions, and their own laws as (function, kind, sample, tail).
        self.functions: list[types.FunctionType] = []
        self.laws: list[tuple[Any, ...]] = []
        #: Compiled and cached helpers with their fingerprints, each after those that it calls.
        self.frozen: dict[Any, str] = {}
        #: The globals and attributes that those functions name.
        self.names: set[str] = set()
        #: Whether it can reach a random number generator that it was not handed, and those found.
        self.reaches_generator = False
        self.generators: list[Any] = []
        #: Something that it uses and that could change unseen, if there is any.
        self.unfollowed: str | None = None
        self._visit(value)
        #: Changes whenever the behaviour may have, unless something is unfollowed.
        self.fingerprint = self._digest.hexdigest()

    def refresh(self) -> None:
        """Makes compiled and cached helpers forget values that have since changed."""
        for helper, fingerprint in self.frozen.items():
            if _refreshed.get(helper) != fingerprint:
                (_recompile if is_jitted(helper) else type(helper).cache_clear)(helper)
                _refreshed[helper] = fingerprint

    def _is_library(self, module: str) -> bool:
        if module in self.own or libraries.package(module) in self._own_packages:
            return False
        return libraries.version(module) is not None

    def _give_up(self, value: object, what: str) -> list[Any]:
        self.unfollowed = self.unfollowed or what
        return [id(value)]

    def _visit(self, value: Any) -> None:
        kind = type(value)
        if kind in _SCALARS:
            self._digest.update(f"{hex(value) if kind is int else repr(value)},".encode())
            return
        if id(value) in self._seen:
            self._visit(f"again {self._seen[id(value)]}")
            return
        self._visited.append(value)
        # Whether equal constants are one object depends on how the code was loaded.
        if kind not in (tuple, frozenset):
            self._seen[id(value)] = len(self._seen)
        reached = self.reaches_generator
        try:
            for part in [kind.__name__, *self._parts(value), "end"]:
                self._visit(part)
        # Taking an object apart runs its own methods, which can raise anything.
        except Exception:
            self._visit(*self._give_up(value, f"an object of type {kind.__name__}"))
        # A library's object may hold a generator without drawing, as SciPy's distributions do.
        if self.reaches_generator and not reached and self._is_library(kind.__module__):
            draws = isinstance(getattr(value, "__self__", value), _GENERATORS)
            self.reaches_generator = draws or kind.__module__ == "builtins" or is_jitted(value)

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return list(value)
        if kind in (dict, types.MappingProxyType):
            return [part for item in value.items() for part in item]
        if kind in (set, frozenset):
            return sorted(value, key=repr)
        if kind is np.ndarray and not value.dtype.hasobject:
            return [hashlib.sha256(value.tobytes()).hexdigest(), value.shape, str(value.dtype)]
        if kind is np.ma.MaskedArray:
            # A pickle of it fills in defaults, and so would differ on a worker.
            return [value.data, np.ma.getmaskarray(value), value.fill_value]
        if isinstance(value, _GENERATORS):
            # Its state does not count, as each run seeds it.
            self.reaches_generator = True
            self.generators.append(value)
            bits = getattr(value, "bit_generator", None)
            return [kind, type(bits).__name__]
        if isinstance(value, types.ModuleType):
            return self._module_parts(value)
        if isinstance(value, type):
            return self._class_parts(value)
        if kind is types.FunctionType:
            return self._function_parts(value)
        if isinstance(getattr(value, "__self__", None) if callable(value) else None, _GENERATORS):
            return [value.__name__, value.__self__]
        if kind in (staticmethod, classmethod, types.MethodType):
            return [value.__func__, getattr(value, "__self__", None)]
        if kind is re.Pattern:
            return [value.pattern, value.flags]
        if kind is property:
            return [value.fget, value.fset, value.fdel]
        if kind is functools.cached_property:
            return [value.func]
        if kind is CACHED or is_jitted(value):
            return self._frozen_parts(value)
        if kind.__module__.startswith(_COMPILED_ONCE):
            return self._give_up(value, f"numba's {kind.__name__}")
        return self._object_parts(value)

    def _named(self, value: object, module: str, name: str) -> list[Any]:
        self.reaches_generator |= module.startswith("numpy.random") or module in _RANDOM_MODULES
        if not self._is_library(module) or libraries.reads_outside(module, name):
            self._give_up(value, f"{module}.{name}".rstrip("."))
        return [module, name, libraries.version(module)]

    def _follow(self, value: object, module: str) -> None:
        if not self._is_library(module):
            self.own.add(module)
            file = getattr(sys.modules.get(module), "__file__", None) or ""
            if file.endswith(tuple(EXTENSION_SUFFIXES)):
                self._give_up(value, f"the compiled module {module}")

    def _attribute(self, module: types.ModuleType, name: str) -> Any:
        value = getattr(module, name, None)
        if not self._is_library(module.__name__):
            self._follow(module, module.__name__)
            read = self.read.setdefault(module, {})
            if hasattr(module, name):
                read[name] = value
        return value

    def _module_parts(self, module: types.ModuleType) -> list[Any]:
        if self._is_library(module.__name__):
            return self._named(module, module.__name__, "")
        return [{name: self._attribute(module, name) for name in _attributes(vars(module))}]

    def _class_parts(self, kind: type) -> list[Any]:
        if self._is_library(kind.__module__) and libraries.is_exported(kind):
            return self._named(kind, kind.__module__, kind.__qualname__)
        self._follow(kind, kind.__module__)
        return [kind.__name__, type(kind), kind.__bases__, _attributes(vars(kind))]

    def _function_parts(self, function: types.FunctionType) -> list[Any]:
        if hasattr(function, "own_law"):
            self.laws.append((function, *function.own_law))
            return list(function.own_law[1:])
        # A wrapper takes the `__module__` of what it wraps, but its globals are its own.
        home, claimed = str(function.__globals__.get("__name__")), str(function.__module__)
        self._follow(function, claimed)
        parts: list[Any] = [function.__defaults__, function.__kwdefaults__]
        if self._is_library(home):
            if self._is_library(claimed) and libraries.is_exported(function):
                return self._named(function, claimed, function.__qualname__)
            # A library made it, around values that may be the user's.
            name = function.__code__.co_qualname
            return [home, name, libraries.version(home), *parts, _closure(function)]
        self._follow(function, home)
        self.functions.append(function)
        parts.append(_attributes(vars(function)))
        for code in _code_objects(function.__code__):
            self.names.update(code.co_names)
            constants = [c for c in code.co_consts if not isinstance(c, types.CodeType)]
            arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            parts += [code.co_code, code.co_exceptiontable, code.co_names, constants, arguments]
            parts += self._loaded(function, code)
        return parts

    def _loaded(self, function: types.FunctionType, code: types.CodeType) -> list[Any]:
        """The globals, closure values and imports that `code` loads, followed into modules."""
        names, closure = function.__globals__, _closure(function)
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        loaded: list[Any] = []
        held: Any = None
        for place, step in enumerate(steps):
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(held, types.ModuleType):
                held = loaded[-1] = self._attribute(held, step.argval)
            elif step.opname in _NAME_LOADS:
                held = names.get(step.argval, getattr(builtins, step.argval, None))
                loaded.append(held)
            elif step.opname in _CELL_LOADS:
                held = closure.get(step.argval)
                loaded.append(held)
            else:
                held = None
            if step.opname == "IMPORT_NAME":
                level, wanted = (earlier.argval for earlier in steps[place - 2 : place])
                with suppress(ImportError):
                    module = __import__(step.argval, names, None, wanted, level)
                    loaded += self._imported(module, step.argval, wanted, code)
        return loaded

    def _imported(
        self, module: types.ModuleType, name: str, wanted: Any, code: types.CodeType
    ) -> list[Any]:
        if wanted:
            return [self._attribute(module, attribute) for attribute in wanted]
        # The module goes into a local variable, whose uses are not followed.
        readers = filter(libraries.READERS.fullmatch, code.co_names)
        return [module, sys.modules[name], *(getattr(module, reader, None) for reader in readers)]

    def _frozen_parts(self, helper: Any) -> list[Any]:
        """A helper that keeps what it once read gets a fingerprint of its own."""
        if helper in self._enclosing_helpers:
            return [self._enclosing_helpers[::-1].index(helper)]
        if is_jitted(helper):
            state = helper._reduce_states()
            content = [helper.py_func, helper.targetoptions, str((state["locals"], state["sigs"]))]
        elif self._is_library(helper.__module__) and libraries.is_exported(helper):
            return self._named(helper, helper.__module__, helper.__qualname__)
        else:
            content = [helper.__wrapped__, helper.cache_parameters()]
        outer = self._digest, self._seen
        self._digest, self._seen = hashlib.sha256(), {}
        self._enclosing_helpers.append(helper)
        try:
            self._visit(content)
            return [self.frozen.setdefault(helper, self._digest.hexdigest())]
        finally:
            self._enclosing_helpers.pop()
            self._digest, self._seen = outer

    def _object_parts(self, value: Any) -> list[Any]:
        """An object as pickle would take it apart."""
        kind: Any = type(value)
        if kind is np.ufunc or isinstance(reduced := value.__reduce_ex__(4), str):
            # Raises unless the name leads back to it.
            pickle.dumps(value)
            module = getattr(value, "__module__", None) or kind.__module__
            return self._named(value, module, getattr(value, "__name__", kind.__name__))
        parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
        if self._is_library(kind.__module__) and libraries.is_exported(kind):
            return parts
        # The attributes themselves count, whatever the class leaves out of its pickles.
        if kind.__reduce__ is object.__reduce__:
            del parts[2:3]
        state: Any = object.__getstate__(value)
        plain, slots = state if isinstance(state, tuple) else (state, None)
        return [kind, *parts, sorted(((plain or {}) | (slots or {})).items())]

"""Seeding the random number generators that users' objects draw from."""

import copy
import os
import random
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from motslab import _core

#: The generators behind the functions of `random` and `numpy.random`.
GLOBAL: tuple[Any, ...] = (random.seed.__self__, np.random.get_state.__self__)  # type: ignore[attr-defined]

#: By process, since a fork may copy a lock while another thread holds it.
_locks: dict[int, threading.Lock] = {}


def reseed(part: object, seeds: np.random.Generator) -> None:
    """Seeds `part` if it is a generator or an agent."""
    if isinstance(part, np.random.Generator):
        part = part.bit_generator
    if isinstance(part, np.random.BitGenerator):
        part.state = type(part)(seeds.integers(2**63)).state
    elif isinstance(part, random.Random | np.random.RandomState):
        part.seed(int(seeds.integers(2**32)))
    elif isinstance(part, _core.Agent):
        part._reseed(int(seeds.integers(2**63)))


def fresh_copy(prototype: Any, seeds: np.random.Generator) -> Any:
    """A deep copy whose generators are reseeded, or every run would draw the same numbers."""
    memo: dict[int, Any] = {}
    duplicate = copy.deepcopy(prototype, memo)
    for part in memo.values():
        reseed(part, seeds)
    return duplicate


def seed_globals(seeds: np.random.Generator) -> None:
    GLOBAL[0].seed(int(seeds.integers(2**63)))
    GLOBAL[1].seed(seeds.integers(2**32, size=4))


def _state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return getattr(generator, "bit_generator", generator).state


def _restore(generator: Any, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        getattr(generator, "bit_generator", generator).state = state


def _within_a_run() -> bool:
    """Whether users' code is simulating inside a run, whose thread starts in a callback."""
    *_, (root, _) = traceback.walk_stack(None)
    return str(root.f_globals.get("__name__")).startswith("motslab.")


@contextmanager
def borrowed(generators: list[Any]) -> Iterator[list[Any]]:
    """Keeps other simulations off the generators, and puts their states back afterwards.

    The global ones always count. It yields the others that can be seeded.
    """
    others = [g for g in generators if g not in GLOBAL and not isinstance(g, random.SystemRandom)]
    with nullcontext() if _within_a_run() else _locks.setdefault(os.getpid(), threading.Lock()):
        states = [(generator, _state(generator)) for generator in (*GLOBAL, *others)]
        try:
            yield others
        finally:
            for generator, state in states:
                _restore(generator, state)

"""Turning users' arguments into plain numbers and arrays. Ranges are checked in Rust."""

import difflib
import functools
import math
import numbers
import operator
import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
#: What some runs yield, by name. The first axis of each array is the run.
Outputs = dict[str, NDArray[Any]]
Family = Literal["gaussian", "bernoulli", "poisson", "exponential"]

_PLAIN_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.bool_})
_MASKLESS = _PLAIN_NUMBERS | {str, np.str_, np.ndarray}
_LISTS = frozenset({list, tuple})
#: No argument has more dimensions than NumPy allows, though a list can contain itself.
_DEEPEST = 64


def shown(value: object) -> str:
    """A repr short enough for an error message."""
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def _number(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray | np.floating) and value.ndim == 0:
        refuse_masked(name, value)
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, got {shown(value)}")
    return value


def real(name: str, value: Any) -> float:
    if not abs(_number(name, value)) <= 1e308:
        raise ValueError(f"{name} must be finite, got {shown(value)}")
    return float(value)


def whole(name: str, value: Any, least: int = 0, bits: int = 63) -> int:
    """An integer, which may be written as a whole float such as 1e7."""
    if type(value) is not int:
        value = _number(name, value)
        if not -math.inf < value < math.inf or value != int(value):
            raise ValueError(f"{name} must be a whole number, got {shown(value)}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, got {shown(value)}")
    if int(value).bit_length() > bits:
        raise ValueError(f"{name} is too large: it must be below 2^{bits}, got {shown(value)}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {shown(value)}")
    return bool(value)


def nearest(value: object, allowed: Iterable[str], cutoff: float = 0.4) -> str:
    """A hint at the allowed name that is closest to a mistyped one."""
    by_lower = {name.lower(): name for name in allowed}
    close = difflib.get_close_matches(str(value).lower(), by_lower, n=1, cutoff=cutoff)
    return f" (did you mean {by_lower[close[0]]!r}?)" if close else ""


def choice(name: str, value: Any, allowed: Iterable[str]) -> str:
    names = list(allowed)
    if not isinstance(value, str) or value not in names:
        listed = ", ".join(map(repr, names))
        hint = nearest(shown(value), names)
        raise ValueError(f"{name} must be one of {listed}, got {shown(value)}{hint}")
    return str(value)


def family(name: str, value: Any) -> str:
    return choice(name, value, get_args(Family))


def seed_or_fresh(seed: Any) -> int:
    return int.from_bytes(os.urandom(6)) if seed is None else whole("seed", seed, bits=128)


def column_names(table: Any) -> list[Any]:
    """Of a dict or a data frame. An Arrow table's `columns` are its arrays."""
    if isinstance(table, Mapping):
        return list(table)
    return list(table.column_names if hasattr(type(table), "column_names") else table.columns)


def is_missing(cell: Any) -> bool:
    """None, NaN, NaT, or pandas's NA."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(cell, numbers.Number | np.generic) and bool(cell != cell)


def _at(index: Sequence[int]) -> str:
    if len(index) > 2:
        return f" at the index {tuple(map(int, index))}"
    return "".join(
        part.format(i) for part, i in zip((" in row {}", ", column {}"), index, strict=False)
    )


def refuse_masked(name: str, value: Any, index: tuple[int, ...] = ()) -> None:
    """`np.asarray` would drop the mask, also that of an array inside a list."""
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray and np.ma.is_masked(value):
            first = np.argwhere(np.ma.getmaskarray(value))[0]
            raise ValueError(f"{name} is masked{_at([*index, *first])}")
    elif isinstance(value, Sequence) and not isinstance(value, str | bytes | range):
        if len(index) > _DEEPEST:
            raise ValueError(f"{name} has more than {_DEEPEST} dimensions")
        if not _MASKLESS.issuperset(map(type, value)):
            for place, item in enumerate(value):
                refuse_masked(name, item, (*index, place))


def unmasked(name: str, value: Any) -> NDArray[Any]:
    """`value` as an array in which whatever was missing still is."""
    refuse_masked(name, value)
    # Arrow can fill the nulls of a dictionary column with one of its categories.
    if hasattr(type(value), "to_pylist") and getattr(value, "null_count", None):
        value = value.to_pylist()
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of one length, got {shown(value)}") from error
    # Among strings, NumPy spells NaN out.
    listed = array.dtype.kind in "US" and not isinstance(value, np.ndarray)
    if listed and (array == array.dtype.type("nan")).any():
        return np.asarray(value, dtype=object)
    return array


def _of_plain_lists(value: Any) -> Floats | None:
    """Numbers in a list, or in a list of lists. Knowing their types repays the look for masks."""
    shape = None
    if value and type(value[0]) in _LISTS:
        if not _LISTS.issuperset(map(type, value)) or len(set(map(len, value))) > 1:
            return None
        shape, value = (len(value), len(value[0])), functools.reduce(operator.iadd, value, [])
    # Counting one type is quicker than looking each up.
    kind = type(value[0]) if value else float
    alike = kind in _PLAIN_NUMBERS and operator.countOf(map(type, value), kind) == len(value)
    if not alike and not _PLAIN_NUMBERS.issuperset(map(type, value)):
        return None
    try:
        array = np.fromiter(value, np.float64, len(value))
    except OverflowError:
        return None
    return array if shape is None else array.reshape(shape)


def _item(name: str, value: Any) -> float:
    """A cell of a mixed table, where truth values and SQL's decimals are numbers too."""
    is_decimal = isinstance(value, numbers.Number) and not isinstance(value, numbers.Complex)
    return real(name, float(value) if is_decimal or isinstance(value, bool | np.bool_) else value)


def _of_anything(name: str, value: Any) -> Floats:
    array = value if type(value) is np.ndarray else unmasked(name, value)
    if array.dtype.kind in "biuf":
        return np.array(array, dtype=np.float64, order="C")
    if array.dtype == object and array.ndim:
        with suppress(TypeError, ValueError):
            return np.reshape([_item(name, item) for item in array.flat], array.shape)
    if array.ndim and array.dtype.kind in "OUS":
        cells = array if array.dtype == object else np.asarray(value, dtype=object)
        for index, cell in np.ndenumerate(cells):
            if is_missing(cell):
                raise ValueError(f"{name} is missing{_at(index)}")
            _item(name + _at(index), cell)
    raise TypeError(f"{name} must hold numbers, got {shown(value)}")


def _of_table(name: str, table: Any) -> Floats:
    """Columns are read one by one only to find a fault, because that is slow for a single row."""
    with suppress(TypeError, ValueError):
        if np.isfinite(array := _of_anything(name, table)).all():
            return array
    for key in column_names(table):
        refuse_gaps(f"{name} (column {key!r})", floats(f"{name} (column {key!r})", table[key]))
    return _of_anything(name, table)


def refuse_gaps(name: str, column: Floats) -> None:
    """A data frame's nulls become NaN in an array."""
    if (gaps := np.isnan(column)).any():
        raise ValueError(f"{name} is missing{_at(np.argwhere(gaps)[0])}")
    if (endless := np.isinf(column)).any():
        raise ValueError(f"{name} is not finite{_at(np.argwhere(endless)[0])}")


def floats(name: str, value: Any, *dimensions: int) -> Floats:
    """A read-only copy in C order, with one of the given numbers of dimensions, if any."""
    array = _of_plain_lists(value) if type(value) in _LISTS else None
    if array is None:
        array = (_of_table if hasattr(value, "columns") else _of_anything)(name, value)
    if dimensions and array.ndim not in dimensions:
        allowed = " or ".join(map(str, dimensions))
        raise ValueError(f"{name} must have {allowed} dimensions, got the shape {array.shape}")
    array.setflags(write=False)
    return array


def pair(name: str, value: Any) -> tuple[float, float]:
    array = floats(name, value, 1)
    if len(array) != 2:
        raise ValueError(f"{name} must be two numbers, got {shown(value)}")
    return real(name, array[0]), real(name, array[1])

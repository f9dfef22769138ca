"""Columns of arrays, dicts and data frames, without importing any data-frame library."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motslab import _checks, _core
from motslab.contextual._rows import Rows, rows, sparse


def is_table(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "columns")


def names(table: Any) -> list[Any]:
    if not is_table(table):
        raise TypeError(f"data must be a data frame or a dict, got {_checks.shown(table)}")
    return _checks.column_names(table)


def column(name: str, value: Any, data: Any) -> Any:
    """The column of `data` that the argument `name` names, or else the argument itself."""
    if not isinstance(value, str):
        return value
    if data is None:
        raise TypeError(f"{name} is the column name {value!r}, but there is no table to look in")
    return data[_checks.choice(name, value, [key for key in names(data) if isinstance(key, str)])]


def titled(name: str, value: Any) -> str:
    """An argument as errors call it: with its column, if it names one."""
    return f"{name} (column {value!r})" if isinstance(value, str) else name


def categories(name: str, values: Any) -> tuple[list[Any], NDArray[np.uintp]]:
    """The distinct values in order, and the place of each value among them."""
    array = _checks.unmasked(name, values)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one column, got the shape {array.shape}")
    if array.dtype.kind in "iu" and len(array) and 0 <= array.min() <= array.max() < len(array):
        # Counting is several times faster than sorting.
        seen = np.bincount(array.astype(np.intp, copy=False)) > 0
        return np.flatnonzero(seen).tolist(), (np.cumsum(seen) - 1).astype(np.uintp)[array]
    try:
        if array.dtype == object:
            # Hashing refuses a masked cell, which sorting would merge with its neighbour.
            cells = array.tolist()
            distinct = sorted(set(cells))
            place_of = {cell: place for place, cell in enumerate(distinct)}
            places = np.fromiter(map(place_of.__getitem__, cells), np.uintp, len(cells))
        else:
            found, inverse = np.unique(array, return_inverse=True)
            distinct, places = found.tolist(), inverse.astype(np.uintp)
    except (TypeError, ArithmeticError) as error:
        raise _fault(name, array.tolist()) from error
    if any(map(_checks.is_missing, distinct)):
        raise _fault(name, array.tolist())
    return distinct, places


def _fault(name: str, cells: list[Any]) -> ValueError:
    """Why these cells cannot be put in order."""
    _checks.refuse_masked(name, cells)
    for row, cell in enumerate(cells):
        if _checks.is_missing(cell):
            return ValueError(f"{name} is missing in row {row}")
    for row, cell in enumerate(cells):
        try:
            sorted({cells[0], cell})
        except TypeError:
            found = f"row {row} has {_checks.shown(cell)}"
            return ValueError(f"{name} must hold single values of one kind, but {found}")
    return ValueError(f"{name} has values of several kinds")


def _is_categorical(column: Any) -> bool:
    """Whether pandas or Arrow was told that these values are categories, even if numbers."""
    kind = column.dtype if hasattr(column, "dtype") else getattr(column, "type", "")
    return str(kind).startswith(("category", "dictionary"))


def encoded(name: str, table: Any, chosen: list[Any] | None = None) -> tuple[Rows, list[str]]:
    """A table as features, with their names: numbers as they are, and other columns one-hot."""
    if not is_table(table):
        return rows(name, table), []
    features: list[str] = []
    values, indices = [], []
    for key in names(table) if chosen is None else chosen:
        title = f"{name} (column {key!r})"
        array = _checks.unmasked(title, table[key])
        boxed = array.dtype == object and all(isinstance(cell, Number | np.bool_) for cell in array)
        if (array.dtype.kind in "biuf" or boxed) and not _is_categorical(table[key]):
            values.append(_checks.floats(title, array, 1))
            _checks.refuse_gaps(title, values[-1])
            indices.append(np.full(len(array), len(features)))
            features.append(str(key))
        else:
            levels, places = categories(title, array)
            values.append(np.ones(len(array)))
            indices.append(places.astype(np.int64) + len(features))
            features += [f"{key}={level}" for level in levels]
    if len(lengths := {len(part) for part in values}) != 1:
        raise ValueError(f"{name} must have columns of one length, got lengths {sorted(lengths)}")
    starts = len(values) * np.arange(len(values[0]) + 1)
    flat = (np.stack(parts, axis=1).ravel() for parts in (values, indices))
    return sparse(next(flat), next(flat), starts, len(features)), features


def dense(given: Rows) -> _checks.Floats:
    if isinstance(given, np.ndarray):
        return given
    _core.check_fits(8.0 * given.shape[0] * given.shape[1], "the dense contexts")
    array = np.zeros(given.shape)
    row = np.repeat(np.arange(len(array)), np.diff(given.starts).astype(np.intp))
    array[row, given.indices] = given.values
    return array

"""The numba side of `callbacks`. Importing this loads numba."""

import types
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils
from numba.core.typing.ctypes_utils import from_ctypes
from numba.extending import intrinsic, register_jitable

from motslab import _core
from motslab.custom import laws
from motslab.custom.inspection import Inspection

for _law in (laws.point, laws.normal, laws.beta):
    register_jitable(_law)


def _generator_over(_: Any, stream: Any) -> tuple[Any, Any]:
    """A NumPy Generator, as numba lays one out, that draws from a run's stream."""
    generator_type = numba.types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    bits_type = numba.types.NumPyRandomBitGeneratorType("bit_generator")

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = cgutils.create_struct_proxy(bits_type)(context, builder)
        bits.state = bits.state_address = arguments[0]
        addresses = (context.get_constant(numba.uintp, at) for at in _core.stream_functions())
        bits.fnptr_next_uint64, bits.fnptr_next_uint32, bits.fnptr_next_double = addresses
        generator = cgutils.create_struct_proxy(generator_type)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return generator_type(numba.uintp), build


_generator = intrinsic(_generator_over)


def _read_only_view(_: Any, array: Any) -> tuple[Any, Any]:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arguments[0]

    return array.copy(readonly=True)(array), build


_read_only = intrinsic(_read_only_view)
_array = numba.njit(lambda pointer, shape: _read_only(numba.carray(pointer, shape)))


def _export(*argument_types: Any) -> Callable[[Any], Any]:
    compile_: Callable[[Any], Any] = numba.cfunc(numba.int32(*map(from_ctypes, argument_types)))
    return compile_


def toolkit(inspection: Inspection) -> tuple[Any, ...]:
    """Compiles copies of the user's functions, in which their plain helpers are compiled too."""
    plain = [*inspection.functions, *(law[0] for law in inspection.laws)]
    copies: dict[int, Any] = {}

    def compiled(value: Any) -> Any:
        if not any(value is function for function in plain):
            return value
        if id(value) not in copies:
            names: dict[str, Any] = {}
            cells = tuple(types.CellType() for _ in value.__closure__ or ())
            copy = types.FunctionType(value.__code__, names, None, value.__defaults__, cells)
            # Bounds checks turn an index out of range into the IndexError that Python would raise.
            copies[id(value)] = numba.njit(copy, boundscheck=True)
            names.update({name: compiled(other) for name, other in value.__globals__.items()})
            for cell, original in zip(cells, value.__closure__ or (), strict=True):
                cell.cell_contents = compiled(original.cell_contents)
        return copies[id(value)]

    def inner(function: Any) -> Any:
        copy = compiled(function)
        return copy if numba.extending.is_jitted(copy) else numba.njit(copy)

    return inner, _export, _generator, _array

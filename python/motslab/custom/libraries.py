"""Telling libraries, which a name and a version identify, from users' own code."""

import operator
import re
import sys
import sysconfig
from typing import Any

#: The standard modules whose answers do not depend on files, the clock or the environment.
_SELF_CONTAINED = re.compile(
    "abc|array|bisect|builtins|cmath|collections|contextlib|copy|copyreg|dataclasses|decimal|enum"
    "|fractions|functools|heapq|itertools|json|logging|math|numbers|operator|random|re|statistics"
    "|string|struct|types|typing|warnings"
)
#: What libraries call the functions that read files, or run code that is given as text.
READERS = re.compile(
    r"open|input|eval|exec|globals|__import__|load|loadtxt|loadmat|load_\w+|genfromtxt|fromfile"
    r"|memmap|read_\w+|scan_\w+"
)
_IMMUTABLE_TYPE = 1 << 8


def package(module: str) -> str:
    return module.partition(".")[0]


def _file(module: str) -> str:
    return getattr(sys.modules.get(package(module)), "__file__", None) or ""


def _is_installed(module: str) -> bool:
    return any(folder in _file(module) for folder in ("site-packages", "dist-packages"))


def _is_standard(module: str) -> bool:
    file = _file(module)
    return package(module) in sys.stdlib_module_names and (
        not file or file.startswith(sysconfig.get_path("stdlib")) or not file.endswith(".py")
    )


def version(module: str) -> str | None:
    """The version of the module's library. None if only its content can show a change."""
    if _is_standard(module):
        return ""
    if package(module) != "motslab" and not _is_installed(module):
        return None
    stated = getattr(sys.modules[package(module)], "__version__", None)
    return None if stated is None else str(stated)


def reads_outside(module: str, name: str) -> bool:
    """Whether a library's function or class may read something beyond its arguments."""
    if _is_standard(module) and not _SELF_CONTAINED.fullmatch(package(module).lstrip("_")):
        return True
    return bool(READERS.fullmatch(name))


def is_exported(value: Any) -> bool:
    """Whether a function or class is its module's own, and was not made for a caller."""
    if isinstance(value, type) and value.__flags__ & _IMMUTABLE_TYPE:
        return True
    try:
        return operator.attrgetter(value.__qualname__)(sys.modules[value.__module__]) is value
    except (AttributeError, KeyError):
        return False

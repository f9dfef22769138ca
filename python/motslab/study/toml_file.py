"""A study from a TOML file. A mistake is reported with its key, before any work."""

import inspect
import itertools
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from motslab import _checks, _core, _text
from motslab.bandits import Bandit, mots_setting, require_bandit
from motslab.catalogue import all_bandits, all_policies
from motslab.stopping import RULES
from motslab.study.design import Grid, Study, combinations

#: A list under these keys is one value; under any other it is swept.
ARRAY_KEYS = ("means", "sigma", "values", "weights", "rewards", "prior")
#: A bandit of a family can have these in place of `means`: one best arm, and the others alike.
ONE_BEST_KEYS = ("arms", "best", "gap")
#: The parser takes seconds for a file of this size, and quadratic time for a key of many parts.
MOST_BYTES = 10**7
MOST_DEPTH = 32
#: Strings and comments. One that is left open matches too, or the search would be quadratic.
_TEXT = re.compile(
    r'"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|"(?:\\.|[^\\"\n])*+"?'
    r"|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*",
    re.DOTALL,
)


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{place}: {error}") from error


def _check_keys(given: Mapping[str, Any], allowed: list[str], required: list[str]) -> None:
    for key in given:
        if key not in allowed:
            raise ValueError(
                f"unknown key {_checks.shown(key)}{_checks.nearest(key, allowed)};"
                f" the keys are {', '.join(allowed)}"
            )
    for key in required:
        if key not in given:
            raise ValueError(f"the key {key!r} is missing")


def _parameters(function: Callable[..., Any]) -> tuple[list[str], list[str]]:
    parameters = inspect.signature(function).parameters
    return list(parameters), [name for name, p in parameters.items() if p.default is p.empty]


def _maker(name: Any, built_in: Mapping[str, Callable[..., Any]], folder: Path) -> Any:
    """A built-in by its name, or the user's own as "file.py:name"."""
    if not isinstance(name, str) or ".py:" not in name:
        return built_in[_checks.choice("name", name, built_in)]
    file, _, attribute = name.rpartition(":")
    if not (folder / file).is_file():
        raise ValueError(f"name refers to {folder / file}, which is not a file")
    names: dict[str, Any] = {"__name__": "study_code", "__file__": str(folder / file)}
    exec(compile((folder / file).read_bytes(), folder / file, "exec"), names)
    public = [key for key, value in names.items() if callable(value) and not key.startswith("_")]
    return names[_checks.choice(f"the name in {file}", attribute, public)]


def _one_best(make: Callable[..., Bandit], arms: int, best: float, gap: float, **rest: Any) -> Any:
    count, best = _checks.whole("arms", arms, 1), _checks.real("best", best)
    _core.check_fits(100.0 * count, f"{count:,} arms")
    return make([best] + [best - _checks.real("gap", gap)] * (count - 1), **rest)


def _made(
    table: dict[str, Any],
    built_in: Mapping[str, Callable[..., Any]],
    folder: Path,
    arrays: tuple[str, ...],
    own_keys: list[str],
) -> list[tuple[dict[str, Any], Any]]:
    """Each thing that one table describes, after its swept values."""
    if "name" not in table:
        likely = _checks.nearest("name", table, cutoff=0.7).replace("did you mean", "is it")
        raise ValueError(f"the key 'name' is missing{likely}")
    make = _maker(table["name"], built_in, folder)
    allowed, required = _parameters(make)
    if allowed[:1] == ["means"] and "means" not in table:
        allowed += ONE_BEST_KEYS
        if table.keys() & ONE_BEST_KEYS:
            make, required = partial(_one_best, make), list(ONE_BEST_KEYS)
    _check_keys(table, [*own_keys, *allowed], required)
    given = {key: value for key, value in table.items() if key in allowed}
    if "policy" in given and table["name"] in built_in:
        inner = _nested("policy", given["policy"], built_in, folder)
        given["policy"] = inner[0] if len(inner) == 1 else inner
    swept = {k: v for k, v in given.items() if isinstance(v, list) and k not in arrays}
    return [(values, make(**given | values)) for values in combinations(swept)]


def _nested(
    key: str, value: Any, built_in: Mapping[str, Callable[..., Any]], folder: Path
) -> list[Any]:
    """What a key holds as a name, as a table with a name, or as a list of those."""
    with _at(key):
        items = value if isinstance(value, list) else [value]
        tables = [item if isinstance(item, dict) else {"name": item} for item in items]
        made = (_made(table, built_in, folder, ("prior",), ["name"]) for table in tables)
        return [thing for things in made for _, thing in things]


def _entries(
    section: str, tables: Any, built_in: Mapping[str, Callable[..., Any]], folder: Path
) -> Iterator[tuple[str | None, str, dict[str, Any], Any]]:
    """Each thing that the section's tables describe: its label, name, swept values, and itself."""
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"write each of the {section} under its own [[{section}]]")
    for number, table in enumerate(tables, 1):
        with _at(f"[[{section}]] number {number}"):
            arrays = ARRAY_KEYS if section == "bandits" else ("prior",)
            made = _made(table, built_in, folder, arrays, ["name", "label"])
        label = None if "label" not in table else str(table["label"])
        yield from ((label, table["name"], values, thing) for values, thing in made)


def _parsed(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise ValueError(f"a study file may have {MOST_BYTES:,} bytes, and this one is larger")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("a study file must be text in UTF-8") from None
    bare = _TEXT.sub("text", text)
    depths = itertools.accumulate(1 if b in "[{" else -1 for b in re.findall(r"[\[\]{}]", bare))
    long_key = re.search(rf"(?:\.[\w \t-]++){{{MOST_DEPTH}}}", bare)
    if long_key or any(depth > MOST_DEPTH for depth in depths):
        raise ValueError(f"a study file may nest lists, tables and keys {MOST_DEPTH} deep at most")
    return tomllib.loads(text)


def read_study(path: Path) -> Study:
    """The file's top-level keys are the arguments of `Study`."""
    with _at(str(path)):
        settings = _parsed(path)
        _check_keys(settings, *_parameters(Study))
        makers: dict[str, Any] = {**all_bandits(), "mots_setting": mots_setting}
        bandits = [
            ({"bandit": label or name, **values}, require_bandit(bandit))
            for label, name, values, bandit in _entries(
                "bandits", settings.pop("bandits"), makers, path.parent
            )
        ]
        policies = [
            (
                repr(policy) if label is None else _text.call(label, values) if values else label,
                policy,
            )
            for label, _, values, policy in _entries(
                "policies", settings.pop("policies"), all_policies(), path.parent
            )
        ]
        for section, names in (
            ("bandits", [repr(b[0]) for b in bandits]),
            ("policies", [p[0] for p in policies]),
        ):
            if len(set(names)) < len(names):
                raise ValueError(f"two {section} have a duplicate label; give each its own 'label'")
        if "stop" in settings:
            settings["stop"] = _nested("stop", settings["stop"], RULES, path.parent)
        return Study(Grid(bandits), dict(policies), **settings)

"""Each arm's totals, from a table of totals or of single rewards."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import clevercsv

from motslab._checks import shown

#: The usual headings for each role of a column, the likeliest first.
ROLES = {
    "arm": ("arm", "variant", "variation", "headline", "treatment", "action", "name", "label"),
    "count": ("count", "impressions", "pulls", "trials", "n", "visitors", "views", "users"),
    "total": ("total", "clicks", "successes", "conversions", "sum"),
    "reward": ("reward", "click", "clicked", "converted", "conversion", "success", "outcome"),
}
SUMS = {"total", "totals", "sum", "grand total"}
TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Totals(NamedTuple):
    rewards: int
    total: float
    #: The least and the greatest reward, as far as the table shows.
    least: float
    greatest: float


def _plain(heading: str) -> str:
    return heading.strip("\ufeff \t\xa0").lower()


def _columns(row: list[str], named: dict[str, str | None]) -> dict[str, int] | None:
    """The places of the roles, if `row` is a header with those that some layout needs."""
    headings = [_plain(cell) for cell in row]
    found = {}
    for role, usual in ROLES.items():
        wanted = usual if named[role] is None else (_plain(str(named[role])),)
        if heading := next((name for name in wanted if name in headings), None):
            if headings.count(heading) > 1:
                raise ValueError(f"two columns are headed {heading!r}")
            found[role] = headings.index(heading)
    layouts = [("arm", "count", "total"), ("arm", "reward")]
    for layout in layouts:
        complete = found.keys() >= set(layout) >= {role for role in named if named[role]}
        if complete and "count" in found.keys() - set(layout) and not named["reward"]:
            raise ValueError(f"say --total or --reward for the column {row[found['reward']]!r}")
        for role in layout[1:] if complete else ():
            if (
                not named[role]
                and len(rivals := [name for name in ROLES[role] if name in headings]) > 1
            ):
                raise ValueError(f"say with --{role} which column to use: {' or '.join(rivals)}")
        if complete:
            return {role: found[role] for role in layout}
    return None


def _number(text: str, *, whole: bool) -> float:
    """A number with either decimal mark. In a `whole` one, 1,234 and 1.234 can only be grouped."""
    if (plain := text.strip().lower()) in TRUTH:
        return TRUTH[plain]
    digits = re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", plain).replace("−", "-")
    if grouped := re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?", digits):
        if whole or grouped[2] or grouped[3]:
            digits = digits.replace(grouped[1], "")
        elif grouped[1] == ",":
            raise ValueError(f"{shown(text)} is ambiguous: write it without a comma")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,3})?", digits):
        raise ValueError(f"{shown(text)} is not a number")
    return float(digits.replace(",", "."))


def _totals(count_text: str, total_text: str) -> Totals:
    count = _number(count_text, whole=True)
    if count < 0 or not count.is_integer():
        raise ValueError(f"the count {shown(count_text)} is not a whole number of rewards")
    # 1,234 clicks beside 56,789 impressions are grouped as those are. Otherwise nothing says so.
    marks = set(re.findall(r"\d([.,])\d{3}\b", count_text))
    total = _number(total_text, whole=bool(marks & set(total_text)))
    if count == 0 and total != 0:
        raise ValueError(f"no rewards cannot total {shown(total_text)}")
    return Totals(int(count), total, total / max(count, 1), total / max(count, 1))


def _cells(row: list[str], columns: dict[str, int], width: int) -> dict[str, str]:
    if len(row) <= max(columns.values()) or "".join(row[width:]).strip():
        raise ValueError(f"it has {len(row)} cells, and the header has {width}")
    cells = {role: row[place].strip() for role, place in columns.items()}
    if {_plain(row[0]), _plain(cells["arm"])} & SUMS:
        raise ValueError("it looks like the sum of the arms; remove or rename it")
    if not cells["arm"]:
        raise ValueError("it names no arm")
    return cells


def _add(totals: dict[str, Totals], cells: dict[str, str], times: int) -> None:
    arm = cells["arm"]
    if "reward" in cells:
        reward = _number(cells["reward"], whole=False)
        count, total, least, greatest = totals.get(arm, (0, 0.0, reward, reward))
        totals[arm] = Totals(
            count + times, total + times * reward, min(least, reward), max(greatest, reward)
        )
    elif arm in totals or times > 1:
        raise ValueError(f"arm {shown(arm)} has more than one row; give one test at a time")
    else:
        totals[arm] = _totals(cells["count"], cells["total"])


#: Rows, each with its number in the file.
Rows = Iterator[tuple[int, list[str]]]


def _distinct(rows: Rows, columns: dict[str, int], width: int) -> list[tuple[int, list[str], int]]:
    """The first of the rows that agree in `columns`, with how many do. A log has few such."""
    cells, arm = itemgetter(*columns.values()), columns["arm"]
    first: dict[object, tuple[int, list[str]]] = {}
    times: dict[object, int] = {}
    for number, row in rows:
        # An odd row may be blank or faulty, which takes all of its cells to tell.
        is_usual = len(row) == width and row[arm].strip() and row[0].strip().lower() not in SUMS
        key = cells(row) if is_usual else (None, *row)
        if key in times:
            times[key] += 1
        else:
            first[key], times[key] = (number, row), 1
    return [(*first[key], times[key]) for key in first]


def _check_spellings(path: Path, arms: Iterable[str]) -> None:
    """In a log, such names may be one arm typed twice, or a test of capitals."""
    spellings: dict[str, str] = {}
    for arm in arms:
        first = spellings.setdefault(unicodedata.normalize("NFKC", arm).casefold(), arm)
        if first != arm:
            raise ValueError(
                f"{path}: the arms {first!r} and {arm!r} differ only in case or in the form of"
                " their letters; spell one arm alike, or name two apart"
            )


def _tally(path: Path, rows: Rows, named: dict[str, str | None]) -> dict[str, Totals]:
    for _, header in rows:
        try:
            if columns := _columns(header, named):
                break
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
    else:
        raise ValueError(
            f"{path} has no header with the columns arm, count and total (such as impressions and"
            " clicks), or arm and reward; name others with --arm, --count, --total or --reward"
        )
    totals: dict[str, Totals] = {}
    for number, row, times in _distinct(rows, columns, len(header)):
        try:
            if "".join(row).strip():
                _add(totals, _cells(row, columns, len(header)), times)
        except ValueError as error:
            raise ValueError(f"{path}, row {number}: {error}") from error
    if not totals:
        raise ValueError(f"{path} has no rows under its header")
    if "reward" in columns:
        _check_spellings(path, totals)
    return totals


def read_totals(path: Path, named: dict[str, str | None]) -> dict[str, Totals]:
    """`named` has, for each of `ROLES`, the heading that the user gave, if any."""
    try:
        return _tally(
            path, enumerate(clevercsv.stream_table(str(path), num_chars=20_000), 1), named
        )
    except (clevercsv.exceptions.Error, UnicodeError) as error:
        # The repr of a decoding error holds the bytes that were read.
        cause = error.reason if isinstance(error, UnicodeDecodeError) else str(error)
        raise ValueError(
            f"{path} cannot be read as a table of text ({cause or 'no delimiter was found'});"
            " save it as CSV in UTF-8"
        ) from error

"""The `motslab` command. Each subcommand's module loads only when it runs."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from motslab import _core
from motslab.reproduce import REPRODUCTIONS


def whole_number(text: str) -> int:
    """Also as 1e7."""
    if not text.isdecimal() and not float(text).is_integer():
        raise ValueError(text)
    return int(text) if text.isdecimal() else int(float(text))


def fraction(text: str) -> float:
    """Also as 1%."""
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _add_plan_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rate", type=fraction, required=True, help="the base rate: 0.01 or 1%%")
    parser.add_argument(
        "--lift", type=fraction, required=True, help="relative: 20%% makes 1%% into 1.2%%"
    )
    for option, kind, default, meaning in (
        ("arms", whole_number, 2, "the number of arms"),
        ("batch", whole_number, 1000, "visitors between two updates"),
        ("power", fraction, 0.8, "the share of tests that must find the winner"),
        ("error", fraction, 0.05, "the verdict's error rate"),
        ("seed", whole_number, 0, "of the simulation"),
    ):
        parser.add_argument(
            f"--{option}", type=kind, default=default, help=f"{meaning} (default: {default:,})"
        )
    parser.add_argument("--runs", type=whole_number, help="simulated tests for each figure")
    parser.add_argument("--threads", type=whole_number, help="default: every core")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("plan.png"),
        help="the figure: .png, .pdf or .svg (default: %(default)s)",
    )


def _add_computing_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=whole_number, help="default: every core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "motslab", description="Bandit experiments and traffic splits."
    )
    parser.add_argument("--version", action="version", version=f"motslab {_core.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    reproduce = commands.add_parser("reproduce", help="run a paper's experiment")
    experiments = reproduce.add_subparsers(dest="experiment", required=True)
    for name, (about, runs, horizon, constants) in REPRODUCTIONS.items():
        one = experiments.add_parser(name, help=about, description=about)
        counts = {"runs": runs, "horizon": horizon, "seed": 0}
        for option, default in [*counts.items(), *constants]:
            kind = whole_number if option in counts else float
            one.add_argument(
                f"--{option}", type=kind, default=default, help=f"default: {default:,}"
            )
        one.add_argument(
            "-o",
            "--output",
            type=Path,
            default=Path(f"{name}.png"),
            help="the figure: .png, .pdf or .svg (default: %(default)s)",
        )
        one.add_argument("--folder", type=Path, help="store runs here, to resume or extend them")
        _add_computing_options(one)

    run = commands.add_parser("run", help="run or resume the study in a TOML file")
    run.add_argument("file", type=Path)
    run.add_argument("--folder", type=Path, help="for runs and results (default: FILE-results)")
    _add_computing_options(run)

    _add_plan_options(commands.add_parser("plan", help="find how many visitors a test needs"))

    allocate = commands.add_parser("allocate", help="print the next period's traffic split")
    allocate.add_argument("file", type=Path, help="a table of totals per arm, or of single rewards")
    allocate.add_argument("--policy", default="BetaTS", help="a class name (default: %(default)s)")
    allocate.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="a constant, as sigma=0.5"
    )
    allocate.add_argument("--horizon", type=whole_number, help="for policies that need one")
    allocate.add_argument("--json", action="store_true", help="print JSON in place of a table")
    for column, meaning in (
        ("arm", "arms' names"),
        ("count", "each arm's number of rewards"),
        ("total", "each arm's sum of rewards"),
        ("reward", "single rewards"),
    ):
        allocate.add_argument(f"--{column}", metavar="COLUMN", help=f"the column of {meaning}")
    return parser


def _print(text: str, stream: TextIO | None) -> None:
    """A reader that has left, as `head` does, is not an error."""
    if stream is None:
        return
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        # Python would fail to flush the same text again as it exits.
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def _run(options: argparse.Namespace) -> None:
    """A command yields its text and then writes its files. The text is printed last, and whatever
    happens to the files, so that neither kind of failure loses the other's results."""
    paragraphs = []
    try:
        for paragraph in importlib.import_module(f"motslab.cli.{options.command}").main(options):
            paragraphs.append(f"{paragraph}\n")
    finally:
        _print("\n".join(paragraphs), sys.stdout)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status, message = 0, ""
    try:
        _run(options)
    except (ValueError, TypeError, OSError) as error:
        lines = [f"motslab: error: {error}", *getattr(error, "__notes__", [])]
        status, message = 2, "\n".join([*lines, ""])
    except KeyboardInterrupt:
        status, message = 130, "motslab: interrupted\n"
    with suppress(OSError):
        _print(message, sys.stderr)
    return status

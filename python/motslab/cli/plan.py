"""`motslab plan`."""

from argparse import Namespace
from collections.abc import Iterator

from motslab.cli.shared import check_figure_path, save_figure
from motslab.planning.forecast import plan

ARGUMENTS = ("rate", "lift", "arms", "batch", "power", "error", "runs", "seed", "threads")


def main(options: Namespace) -> Iterator[str]:
    check_figure_path(options.output)
    found = plan(**{name: getattr(options, name) for name in ARGUMENTS})
    yield str(found)
    save_figure(found.plot(), options.output)
    yield f"Wrote {options.output}"

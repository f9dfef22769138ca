"""`motslab reproduce`."""

import importlib
import textwrap
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from motslab.cli.shared import check_figure_path, run_study, save_figure
from motslab.reproduce import REPRODUCTIONS, Options, Report


def main(options: Namespace) -> Iterator[str]:
    check_figure_path(options.output)
    module = importlib.import_module(f"motslab.reproduce.{options.experiment.replace('-', '_')}")
    constants = {
        name: getattr(options, name) for name, _ in REPRODUCTIONS[options.experiment].constants
    }
    run = partial(run_study, options=options)
    report: Report = module.reproduce(
        Options(run, options.runs, options.horizon, options.seed, constants)
    )
    wrapped = partial(textwrap.fill, width=100)
    findings = "\n".join(wrapped(finding, subsequent_indent="  ") for finding in report.findings)
    yield from (wrapped(report.set_up), str(report.table), findings)
    save_figure(report.figure, options.output)
    yield f"Wrote {options.output}"

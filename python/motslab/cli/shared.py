"""What the commands that run studies share."""

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from motslab._files import check_writable, replacing
from motslab.study.design import Study
from motslab.study.files import RESULTS_FILE
from motslab.study.findings import StudyResult


def run_study(study: Study, options: Namespace, later: tuple[str, ...] = ()) -> StudyResult:
    """`later` names the files that the command will add to the study's folder."""
    # A folder that does not exist yet is made, or refused, before any run.
    if options.folder is not None and options.folder.exists():
        for name in (RESULTS_FILE, *later):
            check_writable(options.folder / name)
    with ExitStack() as stack:
        executor = None
        if options.scheduler is not None:
            try:
                from distributed import Client
            except ImportError as error:
                raise ValueError("--scheduler needs Dask: install motslab's dask extra") from error
            client = stack.enter_context(Client(options.scheduler))
            executor = client.get_executor(pure=False)
        return study.run(options.folder, threads=options.threads, executor=executor, progress=True)


def check_figure_path(path: Path) -> None:
    """Before the work, not after it."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"the figure must end in .png, .pdf or .svg, got {path}")
    if not path.parent.is_dir() or path.is_dir():
        raise ValueError(f"the figure must be a file in a folder that exists, got {path}")
    check_writable(path)


def save_figure(figure: Figure, path: Path) -> None:
    # Journals refuse Matplotlib's default Type 3 fonts.
    with matplotlib.rc_context({"pdf.fonttype": 42}), replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)

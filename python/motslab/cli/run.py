"""`motslab run`."""

from argparse import Namespace
from collections.abc import Iterator

from matplotlib.figure import Figure

from motslab.cli.shared import run_study, save_figure
from motslab.plots import style
from motslab.study.files import RESULTS_FILE
from motslab.study.findings import StudyResult
from motslab.study.toml_file import read_study

TABLE_FILE, FIGURE_FILE = "table.csv", "regret.png"


def _figure(found: StudyResult) -> Figure:
    """Regret, and beside it the stopping time if every case has a rule."""
    stops = all(result.stop for result in found)
    figure, axes = style.panels(1, 2 if stops else 1)
    if varying := found.varying():
        # Rules of several kinds have no constant in common.
        x = next(name for name in ("horizon", "stop", varying[-1]) if name in varying)
        found.plot(x, axes[0])
        if stops:
            found.plot(x, axes[1], of="stopped")
    else:
        found.cases[0].result.plot(axes[0])
        if stops:
            found.cases[0].result.plot_stopping(axes[1])
    style.share_legend(figure, axes, 1)
    figure.set_figheight(4 + 0.22 * min(len(axes[0].get_lines()), 200))
    return figure


def main(options: Namespace) -> Iterator[str]:
    study = read_study(options.file)
    options.folder = options.folder or options.file.with_name(f"{options.file.stem}-results")
    found = run_study(study, options, later=(TABLE_FILE, FIGURE_FILE))
    yield str(found)
    found.table().to_csv(options.folder / TABLE_FILE)
    save_figure(_figure(found), options.folder / FIGURE_FILE)
    yield f"Wrote {TABLE_FILE}, {FIGURE_FILE} and {RESULTS_FILE} in {options.folder}"

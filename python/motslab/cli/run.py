"""`motslab run`."""

from argparse import Namespace
from collections.abc import Iterator

from motslab.cli.shared import run_study, save_figure
from motslab.plots import style
from motslab.study.files import RESULTS_FILE
from motslab.study.toml_file import read_study

TABLE_FILE, FIGURE_FILE = "table.csv", "regret.png"


def main(options: Namespace) -> Iterator[str]:
    study = read_study(options.file)
    options.folder = options.folder or options.file.with_name(f"{options.file.stem}-results")
    found = run_study(study, options, later=(TABLE_FILE, FIGURE_FILE))
    yield str(found)
    found.table().to_csv(options.folder / TABLE_FILE)
    figure, (ax,) = style.panels(1, 1)
    if varying := found.varying():
        found.plot("horizon" if "horizon" in varying else varying[-1], ax)
    else:
        found.cases[0].result.plot(ax)
    style.share_legend(figure, [ax], 1)
    figure.set_figheight(4 + 0.22 * min(len(ax.get_lines()), 200))
    save_figure(figure, options.folder / FIGURE_FILE)
    yield f"Wrote {TABLE_FILE}, {FIGURE_FILE} and {RESULTS_FILE} in {options.folder}"

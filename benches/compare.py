"""Times motslab beside the fastest alternative, and prints the ratios, worst first.

python benches/compare.py [GROUP ...] [--only TEXT]
"""

import argparse
import resource
import sys

import contextual
import live
import research
import simulation
import stopping
from measure import duration
from tqdm import tqdm

import motslab as ml

GROUPS = {
    "headline": simulation.headline,
    "scaling": simulation.scaling,
    "surface": simulation.surface,
    "drawn": simulation.drawn,
    "stopping": stopping.cases,
    "live": live.cases,
    "own": research.own_code,
    "files": research.files,
    "studies": research.studies,
    "contexts": contextual.cases,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--only", default="", help="the cases whose arguments show this text")
    parser.add_argument("--markdown", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"unknown groups: {', '.join(unknown)}")
    cases = [case for group in arguments.groups or GROUPS for case in GROUPS[group]()]
    chosen = [case for case in cases if arguments.only in repr(case)]
    measured = (case() for case in tqdm(chosen, disable=None))
    rows = [row for found in measured for row in (found if isinstance(found, list) else [found])]
    table = ml.Table.of_rows(
        {
            "work": row.work,
            "motslab": duration(row.ours),
            "baseline": row.baseline,
            "its time": duration(row.theirs),
            "ratio": float(f"{row.ratio:.3g}"),
            "target": round(row.target, 2),
        }
        for row in sorted(rows, key=lambda row: row.ratio / row.target)
    )
    print(table.to_markdown() if arguments.markdown else table)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Peak memory, baselines included: {megabytes:,.0f} MB")
    if "scaling" in (arguments.groups or GROUPS):
        print(f"Peak memory of 1,000 runs at T=10^12: {research.memory():,.0f} MB")


if __name__ == "__main__":
    main()

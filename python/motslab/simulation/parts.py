"""Computing a piece a few seconds at a time, so that a kill loses little."""

import math
import time
from typing import NamedTuple

from motslab._checks import Outputs
from motslab.policies.base import Progress
from motslab.policies.weighted import Exp3, TsallisINF
from motslab.result.runs import joined
from motslab.simulation.experiment import Piece

#: About how long a stored part takes, and so how much a kill can lose.
SECONDS_PER_PART = 2.0
#: A few quick runs say little about many, so each batch is at most this many times the last.
MOST_GROWTH = 30
#: Up to so many arms, Exp3 and Tsallis-INF play `LANES` runs in the time of one.
MOST_ARMS_IN_LANES = 32
LANES = 8


class Part(NamedTuple):
    """Some runs of a piece, with their outputs."""

    runs: range
    outputs: Outputs
    #: How many runs the next part should start with.
    next_size: int


def first_part(
    piece: Piece, runs: range, threads: int, progress: Progress, seconds: float, size: int = 1
) -> Part:
    """As many of `runs` as take about `seconds`, starting with a batch of `size`."""
    if math.isinf(seconds):
        return Part(runs, piece.part(runs).compute(threads, progress), size)
    in_lanes = (
        isinstance(piece.policy, Exp3 | TsallisINF) and piece.bandit.arms <= MOST_ARMS_IN_LANES
    )
    unit = 1 if piece.uses_one_thread() else threads * (LANES if in_lanes else 1)
    batches, done, spare, wanted = [], 0, seconds, float(size)

    def report(runs_done: float) -> None:
        progress(done + runs_done)

    while done < len(runs) and spare > seconds / 2:
        batch, started = runs[done : done + unit * math.ceil(wanted / unit)], time.perf_counter()
        batches.append(piece.part(batch).compute(threads, report))
        taken = time.perf_counter() - started
        done, spare = done + len(batch), spare - taken
        wanted = len(batch) * min(MOST_GROWTH, spare / taken)
        size = math.ceil(len(batch) * min(MOST_GROWTH, seconds / taken))
    return Part(runs[:done], joined(batches), size)

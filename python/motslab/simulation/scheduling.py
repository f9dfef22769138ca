"""Computing pieces of experiments: here or on an executor, from scratch or from a folder."""

from __future__ import annotations

import math
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from motslab import _checks, _core
from motslab._checks import Outputs
from motslab.simulation.experiment import Piece
from motslab.simulation.parts import SECONDS_PER_PART, Part, first_part
from motslab.simulation.progress import ProgressBar

if TYPE_CHECKING:
    from collections.abc import Generator
    from concurrent.futures import Executor, Future

    from motslab.simulation.store import Store

#: About how many tasks an executor gets at once, unless there are more pieces than that.
TASKS = 192
#: A large bandit goes into fewer tasks, and longer ones, so that sending it costs little.
MOST_BYTES_SENT_AT_ONCE = 1e9
BYTES_SENT_PER_SECOND = 1e7
#: How often a caller that waits for workers answers Ctrl-C.
WAKE_SECONDS = 0.1
#: Several times the 50 ms in which a running task notices that it should stop.
NOTICE_SECONDS = 0.25

#: A piece, and the runs of it that are still to do.
Task = tuple[Piece, range]


def compute(
    pieces: Sequence[Piece],
    *,
    threads: int | None,
    executor: Executor | None,
    progress: bool | None,
    store: Store | None = None,
) -> dict[Piece, Outputs]:
    threads = None if threads is None else _checks.whole("threads", threads, 1)
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures.Executor, got {executor!r}")
    whole: dict[Piece, Outputs] = {}
    needed = []
    for piece in pieces:
        reached = 0
        for runs, outputs in store.parts(piece) if store else ():
            needed += [(piece, range(reached, runs.start))]
            _place(whole, piece, runs, outputs)
            reached = max(reached, runs.stop)
        needed += [(piece, range(reached, piece.runs.stop))]
    needed = [(piece, runs) for piece, runs in needed if runs]

    seconds = SECONDS_PER_PART if store else math.inf
    with ProgressBar(sum(len(runs) for _, runs in needed), progress) as bar:
        if executor is None:
            parts = _here(needed, threads, bar, seconds)
        else:
            parts = _on_executor(needed, threads, bar, seconds, executor)
        with closing(parts):
            for piece, (runs, outputs, _) in parts:
                if store:
                    store.keep(piece, runs, outputs)
                _place(whole, piece, runs, outputs)
                bar.finished(len(runs))
    return whole


def _place(whole: dict[Piece, Outputs], piece: Piece, runs: range, outputs: Outputs) -> None:
    if runs == piece.runs:
        whole[piece] = outputs
        return
    if piece not in whole:
        whole[piece] = {
            name: np.empty((len(piece.runs), *array.shape[1:]), array.dtype)
            for name, array in outputs.items()
        }
    for name, array in whole[piece].items():
        array[runs.start : runs.stop] = outputs[name]


def _here(
    needed: list[Task], threads: int | None, bar: ProgressBar, seconds: float
) -> Generator[tuple[Piece, Part]]:
    cores = threads or _core.available_cores()
    # With many small pieces, a thread for each does better than all threads on one.
    small = [(p, runs) for p, runs in needed if len(runs) < 16 * cores and not p.has_user_code]
    if (
        cores > 1
        and len(small) > 1
        and (len(small) >= 8 * cores or all(len(runs) == 1 for _, runs in small))
    ):
        yield from _side_by_side(small, cores, bar, seconds)
        done = set(small)
        needed = [entry for entry in needed if entry not in done]
    for piece, left in needed:
        size = 1
        while left:
            part = first_part(piece, left, cores, bar.running, seconds, size)
            left, size = left[len(part.runs) :], part.next_size
            yield piece, part


def _side_by_side(
    needed: list[Task], cores: int, bar: ProgressBar, seconds: float
) -> Generator[tuple[Piece, Part]]:
    import threading
    from concurrent.futures import CancelledError, ThreadPoolExecutor

    stopped, showing = threading.Event(), threading.Lock()

    def watch(runs_done: float) -> None:
        if stopped.is_set():
            raise CancelledError
        with showing:
            bar.running(runs_done)

    def submit(piece: Piece, runs: range, size: int) -> Future[Part]:
        return pool.submit(first_part, piece, runs, 1, watch, seconds, size)

    pool = ThreadPoolExecutor(cores)
    try:
        yield from _as_finished(dict.fromkeys(needed), submit, stopped.set)
    finally:
        pool.shutdown(cancel_futures=True)


def _as_finished(
    left: dict[Task, None],
    submit: Callable[[Piece, range, int], Future[Part]],
    stop: Callable[[], object],
) -> Generator[tuple[Piece, Part]]:
    """Submits each task, and then again whatever its part left over. `left` stays up to date."""
    from queue import Empty, SimpleQueue

    futures: dict[Future[Part], Task] = {}
    finished: SimpleQueue[Future[Part]] = SimpleQueue()

    def start(task: Task, size: int) -> None:
        futures[future := submit(*task, size)] = task
        future.add_done_callback(finished.put)

    try:
        for task in left:
            start(task, 1)
        while futures:
            try:
                future = finished.get(timeout=WAKE_SECONDS)
            except Empty:
                continue
            part, (piece, runs) = future.result(), futures.pop(future)
            yield piece, part
            del left[piece, runs]
            if rest := runs[len(part.runs) :]:
                left[piece, rest] = None
                start((piece, rest), part.next_size)
    finally:
        # The last go first, or each cancelled task would make room for the next to start.
        for future in reversed(futures):
            future.cancel()
        if left:
            stop()


def _split(runs: range, count: int) -> Iterator[range]:
    size = math.ceil(len(runs) / count)
    return (runs[start : start + size] for start in range(0, len(runs), size))


def _on_executor(
    needed: list[Task], threads: int | None, bar: ProgressBar, seconds: float, executor: Executor
) -> Generator[tuple[Piece, Part]]:
    import atexit
    import tempfile
    from concurrent.futures import BrokenExecutor
    from pathlib import Path

    from motslab.simulation.workers import Parcel, work

    parcels: dict[Piece, Parcel] = {}
    for piece in dict(needed):
        inspection = piece.inspect()
        if inspection and inspection.unfollowed:
            warnings.warn(
                f"{piece.policy!r} runs in this process: the code uses {inspection.unfollowed},"
                " which may differ on a worker. Pass it the values that it needs instead",
                stacklevel=2,
            )
        else:
            parcels[piece] = Parcel.of(piece, inspection)
    here = [(piece, runs) for piece, runs in needed if piece not in parcels]
    left: dict[Task, None] = {}
    for piece, runs in needed:
        if piece in parcels:
            tasks = min(TASKS, MOST_BYTES_SENT_AT_ONCE / len(parcels[piece].pickled))
            left |= {(piece, part): None for part in _split(runs, math.ceil(tasks / len(needed)))}
    flag = Path(tempfile.gettempdir()) / f"motslab-stop-{os.urandom(8).hex()}"

    def submit(piece: Piece, runs: range, size: int) -> Future[Part]:
        # Also with no folder, as a worker on another machine stops only when its task ends.
        parcel = parcels[piece]
        budget = max(SECONDS_PER_PART, len(parcel.pickled) / BYTES_SENT_PER_SECOND)
        return executor.submit(work, parcel, runs, threads or 1, budget, size, str(flag))

    def stop() -> None:
        flag.touch()
        atexit.register(flag.unlink, missing_ok=True)
        # Dask does not wait for its workers, which must look before this process exits.
        time.sleep(NOTICE_SECONDS)

    try:
        yield from _as_finished(left, submit, stop)
    except BrokenExecutor as error:
        # Dask runs a dead worker's tasks again, but a process pool gives up for good.
        warnings.warn(f"the executor broke ({error}); finishing in this process", stacklevel=2)
        here += left
    yield from _here(here, threads, bar, seconds)

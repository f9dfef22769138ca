"""A progress bar that appears only for work that takes a while."""

import sys
import time
from contextlib import suppress
from typing import Any, Self

from motslab import _checks

#: A log keeps every state of the bar. So there, updates are at least this far apart, and each
#: waits for the work to have lasted this many times longer: under 30 of them in a week.
LOGGED_SECONDS, LOGGED_GROWTH = 20.0, 1.5


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or sys.stderr.isatty()


class ProgressBar:
    """Counts runs. `shown=None` shows it after a second, in a terminal or a notebook."""

    def __init__(self, runs: int, shown: bool | None) -> None:
        self._runs = runs
        self._shown = shown if shown is None else _checks.flag("progress", shown)
        self._started = time.monotonic()
        self._done = 0
        self._bar: Any = None
        self._logged = False

    def running(self, runs_done: float) -> None:
        """Takes the progress of the piece in hand."""
        try:
            self._show(min(self._done + runs_done, self._runs), time.monotonic() - self._started)
        except (OSError, ValueError):
            # A full disk, or a closed pipe or file, is no reason to stop the work.
            self._shown = False

    def _show(self, done: float, elapsed: float) -> None:
        if sys.stderr is None:
            return
        if self._shown is None and elapsed > 1:
            self._shown = _is_watched()
        if not self._shown:
            return
        if self._bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| {n:,.0f}/{total:,} runs [{elapsed}<{remaining}]"
            self._bar = tqdm(total=self._runs, bar_format=layout, smoothing=0, miniters=0)
            self._logged = not _is_watched()
            if self._bar.disable:
                self._shown = False
                return
            self._bar.start_t -= elapsed
        if self._logged:
            self._bar.mininterval = max(LOGGED_SECONDS, elapsed * (1 - 1 / LOGGED_GROWTH))
        self._bar.update(max(0, done - self._bar.n))

    def finished(self, runs: int) -> None:
        self._done += runs
        self.running(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            with suppress(OSError, ValueError):
                self._bar.close()

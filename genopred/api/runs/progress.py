"""The progress of long work: a bar on a terminal, and otherwise lines in the log."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from genopred.api.runs.caller import current_caller
from genopred.core.arrays import Advance

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = (5, 600)  # the gap doubles from the first to the second


class _Lines:
    def __init__(self, label: str, total: int) -> None:
        self._label, self._earlier = label, 0
        self._total, self._done = total, 0  # of this run's steps
        self._start = time.monotonic()
        self._due = float(_SECONDS_BETWEEN_LINES[0])
        self._lock = threading.Lock()

    def advance(self, steps: int) -> None:
        with self._lock:
            if not self._done and steps <= 0:  # the setting up is over; it says nothing of the pace
                self._start = time.monotonic()
            if steps < 0:
                self._total, self._earlier = self._total + steps, self._earlier - steps
                return
            self._done += steps
            elapsed = time.monotonic() - self._start
            if elapsed >= self._due and 0 < self._done < self._total:
                self._due = elapsed + min(elapsed, _SECONDS_BETWEEN_LINES[1])
                left = timedelta(seconds=round(elapsed * (self._total / self._done - 1)))
                share = (self._earlier + self._done) / (self._earlier + self._total)
                log.info(f"{self._label}: {share:.0%} done, {left} remaining")


@contextmanager
def progress(label: str, total: int) -> Iterator[Advance]:
    """Show the progress of `total` steps, with the time remaining."""
    if bar := current_caller().progress_bar(label, total):
        with bar as advance:
            yield lambda steps: advance(abs(steps))
    else:
        yield _Lines(label, total).advance

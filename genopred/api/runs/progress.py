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
        self._label, self._total, self._done = label, total, 0
        self._start = time.monotonic()
        self._due = float(_SECONDS_BETWEEN_LINES[0])
        self._lock = threading.Lock()

    def advance(self, steps: int) -> None:
        with self._lock:
            if not self._done and not steps:  # the setting up is over, and says nothing of the pace
                self._start = time.monotonic()
            self._done += steps
            elapsed = time.monotonic() - self._start
            if elapsed >= self._due and 0 < self._done < self._total:
                self._due = elapsed + min(elapsed, _SECONDS_BETWEEN_LINES[1])
                left = timedelta(seconds=round(elapsed * (self._total / self._done - 1)))
                log.info(f"{self._label}: {self._done / self._total:.0%} done, {left} remaining")


@contextmanager
def progress(label: str, total: int) -> Iterator[Advance]:
    """Show the progress of `total` steps, with the time remaining."""
    if bar := current_caller().progress_bar(label, total):
        with bar as advance:
            yield advance
    else:
        yield _Lines(label, total).advance

"""Signs of life from work whose length is not known beforehand."""

import logging
import time

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30


class Heartbeat:
    """Logs what it is told, if it has been silent for a while."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, message: str) -> None:
        if time.monotonic() - self._last > _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            log.info(message)

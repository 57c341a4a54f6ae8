"""Outputs that appear whole or not at all."""

import fcntl
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from genopred.errors import InputError
from genopred.files import inputs


class Outputs:
    """The files `PREFIX.*` of one run: written aside, then moved into place together."""

    def __init__(self, prefix: str) -> None:
        self.prefix = Path(prefix)
        if prefix.endswith(os.sep) or self.prefix.name in ("", ".."):
            raise InputError(f"--out {prefix}: give a prefix for the files, as in {prefix}/run")
        self._aside = self.prefix.with_name(f".{self.prefix.name}.partial")
        try:
            self._aside.mkdir(parents=True, exist_ok=True)
            self._lock = (self._aside / ".lock").open("w")
        except OSError as error:
            raise InputError(
                f"--out {prefix}: cannot write in {self.prefix.parent}: {error.strerror}"
            ) from error
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(
                f"--out {prefix}: another run is writing there; give each job its own prefix"
            ) from error
        except OSError:
            pass  # some cluster file systems have no locks
        for suffix in self.staged():  # left by a run that was killed
            (self._aside / suffix).unlink()

    def final(self, suffix: str) -> Path:
        return Path(f"{self.prefix}.{suffix}")

    def claim(self, *suffixes: str) -> None:
        """Stop now if one of these outputs could not be put in place later."""
        for path in map(self.final, suffixes):
            if inputs.is_input(path):
                raise InputError(f"the output {path} would replace an input: choose another --out")
            if path.is_dir():
                raise InputError(f"the output {path} is a folder: choose another --out")

    def stage(self, suffix: str) -> Path:
        """Where to write `PREFIX.suffix` for now."""
        self.claim(suffix)
        return self._aside / suffix

    def staged(self) -> list[str]:
        return sorted(path.name for path in self._aside.iterdir() if path.name != ".lock")

    def commit(self, stale: Iterable[str], last: str) -> None:
        """Move everything into place. `last` is absent until the set is complete."""
        staged = self.staged()
        self.claim(*staged)
        for suffix in (last, *stale):
            self.final(suffix).unlink(missing_ok=True)
        for suffix in sorted(staged, key=lambda suffix: suffix == last):
            (self._aside / suffix).replace(self.final(suffix))

    def close(self) -> None:
        shutil.rmtree(self._aside, ignore_errors=True)
        self._lock.close()
        with suppress(OSError):  # NFS keeps the folder while the lock is open
            self._aside.rmdir()

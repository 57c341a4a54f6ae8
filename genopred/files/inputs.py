"""The one door through which inputs are opened, so that a run knows everything it has read."""

import gzip
import hashlib
import io
import sys
import threading
import zlib
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from genopred.errors import InputError

STDIN = Path("-")
_GZIP_MAGIC = b"\x1f\x8b"
_NOT_TEXT = "not UTF-8 text; save the file as UTF-8 (in a spreadsheet: 'CSV UTF-8')"

_checksums: dict[Path, Future[str]] = {}


def register(path: Path) -> Path:
    """Note `path` as an input. Its checksum is worked out while the run goes on."""
    if path not in _checksums:
        if path != STDIN and not path.exists():
            raise InputError(f"{path}: no such file (relative paths start at {Path.cwd()})")
        checksum = _checksums[path] = Future()
        if path.is_file():
            threading.Thread(target=_digest, args=(path, checksum), daemon=True).start()
        else:
            checksum.set_result("stream")
    elif not path.is_file():
        raise InputError(f"{path}: a pipe can be read only once; save it to a file first")
    return path


def _digest(path: Path, checksum: Future[str]) -> None:
    try:
        # hashlib.file_digest reads so little at a time that it mostly waits for the GIL.
        digest, chunk = hashlib.sha256(), np.empty(1 << 23, np.uint8).data
        with path.open("rb", buffering=0) as file:
            while size := file.readinto(chunk):
                digest.update(chunk[:size])
        checksum.set_result(f"sha256:{digest.hexdigest()}")
    except OSError:
        checksum.set_result("unreadable")


def forget(path: Path) -> None:
    del _checksums[path]


def is_input(path: Path) -> bool:
    return path.exists() and any(known.exists() and known.samefile(path) for known in _checksums)


def checksums() -> dict[str, str]:
    return {str(path): checksum.result() for path, checksum in _checksums.items()}


@contextmanager
def open_input(path: Path) -> Iterator[BinaryIO]:
    """A file, a pipe or `-` as a binary stream, unzipped if it is gzip."""
    register(path)
    try:
        source = sys.stdin.fileno() if path == STDIN else path
        with open(source, "rb", closefd=path != STDIN) as file:
            zipped = file.peek(2).startswith(_GZIP_MAGIC)
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if zipped else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data are cut short or damaged ({error})") from error
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def refuse_binary(path: Path, data: bytes) -> None:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(
            f"{path}: this is a spreadsheet workbook or a zip archive, not text; "
            "save the sheet as 'CSV UTF-8', or unpack the archive"
        )
    if b"\0" in data:
        raise InputError(f"{path}: {_NOT_TEXT}")


def read_text(path: Path) -> str:
    """The whole file as text, with `\\n` ending each line."""
    with open_input(path) as file:
        data = file.read()
    if not path.is_file():
        _checksums[path] = Future()
        _checksums[path].set_result(f"sha256:{hashlib.sha256(data).hexdigest()}")
    refuse_binary(path, data)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: {_NOT_TEXT}") from error

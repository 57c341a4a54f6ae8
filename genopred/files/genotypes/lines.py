"""A large text file, line by line or in blocks, with its opening lines at hand."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from genopred.errors import InputError
from genopred.files.inputs import open_input, refuse_binary

_HEAD_LINES = 40
_HEAD_BYTES = 1 << 24  # of very long lines, the head holds only a few
_BLANK = b' \t\r\n,;"'


def shown(text: bytes, limit: int = 40) -> str:
    return text[:limit].decode(errors="replace") + "..." * (len(text) > limit)


class Lines:
    """Lines come without their ends, and empty rows are passed over."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self._file = path, file
        self.number = 0  # of the line last handed out
        self._held: list[bytes] = []
        while len(self._held) < _HEAD_LINES and (line := file.readline()):
            refuse_binary(path, line)
            self._held += line.splitlines(keepends=True)
            if len(self._held) > 4 and sum(map(len, self._held)) > _HEAD_BYTES:
                break
        self._held[:1] = [line.removeprefix(codecs.BOM_UTF8) for line in self._held[:1]]
        self.head = [line.rstrip(b"\r\n") for line in self._held if line.lstrip(_BLANK)]
        del self.head[_HEAD_LINES:]
        if not self.head:
            raise InputError(f"{path}: the file is empty")
        self._held.reverse()

    def __iter__(self) -> Iterator[bytes]:
        held = iter(lambda: self._held.pop() if self._held else b"", b"")
        for line in chain(held, iter(self._file.readline, b"")):
            self.number += 1
            if line.lstrip(_BLANK):
                yield line.rstrip(b"\r\n")

    def skip(self, count: int) -> None:
        for _ in zip(range(count), self, strict=False):
            pass

    def blocks(self, size: int) -> Iterator[bytes]:
        """All that is left, in whole lines. The caller keeps `number` up to date."""
        held = b"".join(reversed(self._held))
        while block := held + self._file.read(size) + self._file.readline():
            held = b""
            yield block

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.number}: {problem}")

    def text(self, cell: bytes) -> str:
        try:
            return cell.decode()
        except UnicodeDecodeError as error:
            raise self.error(f"'{shown(cell)}' is not UTF-8; save the file as UTF-8") from error


@contextmanager
def open_lines(path: Path) -> Iterator[Lines]:
    with open_input(path) as file:
        yield Lines(path, io.BufferedReader(file, 1 << 20))  # type: ignore[type-var]

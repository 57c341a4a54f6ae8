"""numpy's archives of arrays, in which a run leaves what only later runs read."""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from genopred.core.arrays import Labels
from genopred.core.errors import InputError
from genopred.core.machine import require_memory

_BYTES_A_TEXT = 80  # a string, and its places in a list and an array


def write_archive(
    path: Path,
    version: int,
    arrays: Iterable[tuple[str, Any]],
    is_compressed: Callable[[str], bool] = lambda _: False,
) -> None:
    """Write the arrays under their names, with the `version` of their format."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in chain([("version", version)], arrays):
            member = zipfile.ZipInfo(f"{name}.npy")  # without a date, so that equal runs are equal
            if is_compressed(name):
                member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w", force_zip64=True) as file:
                np.save(file, values)


@contextmanager
def opened_archive(path: Path, version: int, content: str) -> Iterator[Any]:
    """The arrays by name, of a format up to `version`. `content` names them in a message."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if (found := int(archive["version"])) > version:
                raise InputError(
                    f"{path} has format {found}, from a later release, and this one reads "
                    f"{version}; use that release, or make the file again"
                )
            yield archive
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError) as error:
        raise InputError(f"{path} is damaged, or no file of {content}") from error


def packed_text(texts: Iterable[str]) -> np.ndarray:
    """Texts as bytes, each ended by a zero."""
    return np.frombuffer("\0".join([*texts, ""]).encode(), np.uint8)


def unpacked_text(packed: np.ndarray) -> Labels:
    """The reverse of `packed_text`."""
    count = len(packed) - int(np.count_nonzero(packed))
    require_memory(3 * len(packed) + _BYTES_A_TEXT * count, f"a list of {count:,} names")
    return np.array(packed.tobytes().decode().split("\0")[:-1], object)

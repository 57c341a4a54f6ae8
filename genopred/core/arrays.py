"""Array types shared by every layer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Labels = NDArray[np.object_]  # IDs and names: always text

# Told how many more steps of a long job are done; as a negative number, that an earlier run did.
Advance = Callable[[int], None]

CACHE_LINE = 64


@dataclass(frozen=True)
class Dropped:
    """Things of one kind that were left out for one reason."""

    kind: str
    ids: Labels
    reason: str


def labels(values: Iterable[object]) -> Labels:
    """An array of IDs or names, each as text."""
    return np.array([str(value) for value in values], dtype=object)


def no_progress(_steps: int) -> None:
    """An `Advance` for work whose progress nobody follows."""


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def number_by_appearance(values: NDArray[Any]) -> tuple[Ints, Ints]:
    """Code the values 0, 1, ... as they first appear; also return where each first does."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[codes], first[order]


def determines(first: Ints, second: Ints) -> bool:
    """Whether all rows with one code in `first`, which counts from 0, agree in `second`."""
    of_first = np.empty(first.max(initial=0) + 1, np.int64)
    of_first[first] = second
    return bool((of_first[first] == second).all())

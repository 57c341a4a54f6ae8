"""The vector instructions that the kernels use."""

import os

from genopred.core.errors import InputError
from genopred.kernels import packed

_NAMES = ("portable", "avx2", "avx512", "neon")
SIMD_VARIABLE = "GENOPRED_SIMD"


def available_paths() -> tuple[str, ...]:
    """The names of the instruction sets that this processor has, from the plainest."""
    best = packed.best_path()
    return ("portable", "neon") if _NAMES[best] == "neon" else _NAMES[: best + 1]


def path_name() -> str:
    """The name of this processor's best instruction set, unless GENOPRED_SIMD forces another."""
    available = available_paths()
    name = os.environ.get(SIMD_VARIABLE, "").lower() or available[-1]
    if name not in available:
        raise InputError(f"{SIMD_VARIABLE}={name}: this processor has {', '.join(available)}")
    return name


def vector_path() -> int:
    """The number by which the kernels know the instruction set in use."""
    return _NAMES.index(path_name())

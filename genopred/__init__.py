"""Genomic prediction for livestock.

Each command is a function of the same name and options. It takes paths or objects in memory,
returns its tables, and writes nothing unless `out` is given:

    fit = genopred.gblup(genotypes="herd.bed", phenotypes=frame, trait="weight")
    fit.ebv.to_pandas()
"""

import os
from importlib import import_module

__version__ = "0.2.0"

# Idle BLAS threads would otherwise spin, and take the cores from the kernels. Each copy of OpenBLAS
# reads this as it loads.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")

# Each name is imported when it is first used, as the numerical libraries are slow to load.
_CLASSES = {
    "Result": "genopred.api.python.result",
    "Dosages": "genopred.files.memory.arrays",
    "Matrix": "genopred.files.memory.arrays",
    "Genotypes": "genopred.data.genotypes.packed",
    "GenopredError": "genopred.core.errors",
    "InputError": "genopred.core.errors",
    "ConvergenceError": "genopred.core.errors",
}
_COMMANDS = import_module("genopred.api.catalogue").COMMANDS

__all__ = [*_COMMANDS, *_CLASSES]


def __getattr__(name: str) -> object:
    if name in _COMMANDS:
        return import_module("genopred.api.python.functions").function_of(name)
    if name in _CLASSES:
        return getattr(import_module(_CLASSES[name]), name)
    raise AttributeError(f"module 'genopred' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

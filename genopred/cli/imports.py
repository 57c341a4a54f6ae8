"""Imports that libraries make in vain, and that would take longer than a small job."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

# SciPy copies every name of numpy, which loads these.
_ON_FIRST_USE = ("numpy.f2py", "numpy.testing")


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        if name == "pandas":  # Arrow imports it wherever it is installed
            raise ModuleNotFoundError("the commands do without pandas", name=name)
        spec = PathFinder.find_spec(name, path) if name in _ON_FIRST_USE else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def import_sparingly() -> None:
    """For the rest of this process, which must be a command's own."""
    sys.meta_path.insert(0, _Finder())

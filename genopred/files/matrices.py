"""Symmetric matrices with their IDs, in: .npy, GCTA's binary triangle, or triplets."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from genopred import parallel
from genopred.arrays import Floats, Ints, Labels
from genopred.errors import InputError
from genopred.files.inputs import open_input, read_text, register
from genopred.files.layout import WHITESPACE
from genopred.files.tables import Table, parse_table, read_table
from genopred.machine import require_memory

# Not the run's summary, which the next step replaces if a pipeline keeps to one prefix.
RECORD = "matrix.yaml"

_OUR_SUFFIX = re.compile(r"\.(npy|ids|grm\.bin|grm\.N\.bin|grm\.id|grm\.gz|triplets(\.gz)?)$")
_TILE = 256
_ASYMMETRY = 1e-6  # of the largest diagonal element: single precision passes
_ROUNDING = 1e-9  # of that; more would keep iterative methods from converging, and is evened out


def _prefix(path: Path) -> str:
    return _OUR_SUFFIX.sub("", str(path))


def _listed_ids(prefix: str) -> Labels:
    return read_table(Path(f"{prefix}.ids"), separator="\t", header=False).unique_ids(0)


def _gcta_ids(prefix: str) -> Labels:
    path = Path(f"{prefix}.grm.id")
    text = read_text(path)
    table = parse_table(path, text, separator="\t" if "\t" in text else WHITESPACE, header=False)
    if table.text(0)[0] in ("#FID", "#IID"):
        table = table.take(np.arange(1, len(table)))
    return table.unique_ids(len(table.names) - 1)


def _zeros(count: int, path: Path) -> Floats:
    require_memory(8 * count**2, f"{path}, a matrix of {count:,} animals,")
    return np.zeros((count, count))


def _read_npy(path: Path, prefix: str) -> tuple[Labels, Floats]:
    ids = _listed_ids(prefix)
    try:  # copy on write: callers may overwrite the array, and the file stays as it is
        matrix = np.load(register(path), mmap_mode="c")
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: cut short, or not a NumPy array of numbers") from error
    if not isinstance(matrix, np.ndarray) or matrix.dtype.kind not in "fiu":
        raise InputError(f"{path}: not a NumPy array of numbers")
    if matrix.shape != (len(ids), len(ids)):
        raise InputError(
            f"{path}: the matrix is {' by '.join(map(str, matrix.shape))}, but {prefix}.ids lists "
            f"{len(ids):,} animals; it needs one ID a line, and no header"
        )
    return ids, np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix, float)


def _read_gcta(path: Path, prefix: str) -> tuple[Labels, Floats]:
    ids = _gcta_ids(prefix)
    expected, found = 2 * len(ids) * (len(ids) + 1), register(path).stat().st_size
    if found != expected:
        raise InputError(
            f"{path}: {found:,} bytes, where the {len(ids):,} animals of {prefix}.grm.id need "
            f"{expected:,}; the file is cut short or belongs to other animals"
        )
    matrix = _zeros(len(ids), path)
    with open_input(path) as file:
        for row in range(len(ids)):
            values = np.frombuffer(file.read(4 * (row + 1)), "<f4")
            matrix[row, : row + 1] = matrix[: row + 1, row] = values
    return ids, matrix


def _numbered(table: Table, count: int) -> Ints:
    cells = np.array([table.complete_numbers(0), table.complete_numbers(1)])
    if (wrong := ((cells < 1) | (cells > count) | (cells % 1 != 0)).any(axis=0)).any():
        problem = f"rows and columns must be numbered from 1 to {count:,}, as the IDs are listed"
        raise table.error(int(wrong.argmax()), problem)
    return cells.astype(np.int64) - 1


def _read_triplets(path: Path, prefix: str) -> tuple[Labels, Floats]:
    """Rows and columns are numbers where a file of IDs stands beside, and else IDs themselves."""
    table = read_table(path, ("id1", "id2", "value", "row", "column", "col"))
    is_gcta = path.name.endswith(".grm.gz")
    if len(table.names) != 3 + is_gcta:
        raise InputError(f"{path}: a matrix in text needs the columns row, column and value")
    listed = [p for p in (prefix, str(path.with_suffix(""))) if Path(f"{p}.ids").exists()]
    if is_gcta or (listed and table.find("id1") is None):
        ids = _gcta_ids(prefix) if is_gcta else _listed_ids(listed[0])
        cells = _numbered(table, len(ids))
    else:
        table.ids(0), table.ids(1)  # refuses gaps
        cells, ids = table.id_codes([0, 1])
    low, high = np.sort(cells, axis=0)
    values, matrix = table.complete_numbers(len(table.names) - 1), _zeros(len(ids), path)
    matrix[high, low] = matrix[low, high] = values
    if (differs := ~np.isclose(matrix[high, low], values, _ASYMMETRY, _ASYMMETRY)).any():
        row = int(differs.argmax())
        raise table.error(row, f"{ids[high[row]]} and {ids[low[row]]} have another value elsewhere")
    if len(absent := np.setdiff1d(np.arange(len(ids)), low[low == high])):
        raise InputError(f"{path}: no diagonal element for {ids[absent[0]]}; is it cut short?")
    return ids, matrix


_READERS: dict[str, Callable[[Path, str], tuple[Labels, Floats]]] = {
    ".npy": _read_npy,
    ".grm.bin": _read_gcta,
    ".triplets": _read_triplets,
    ".triplets.gz": _read_triplets,
    ".grm.gz": _read_triplets,
}


def _check(path: Path, ids: Labels, matrix: Floats) -> None:
    tolerance = _ASYMMETRY * np.nan_to_num(np.abs(matrix.diagonal()), posinf=0).max()

    def check(rows: slice) -> None:
        for columns in parallel.blocks(rows.stop, _TILE):
            with np.errstate(invalid="ignore"):
                gap = np.abs(matrix[rows, columns] - matrix[columns, rows].T)
            if not gap.max() <= tolerance:
                i, j = np.argwhere(~(gap <= tolerance))[0] + [rows.start, columns.start]
                raise InputError(
                    f"{path}: the matrix must be symmetric and finite, but has {matrix[i, j]:g} "
                    f"for {ids[i]}, {ids[j]} and {matrix[j, i]:g} for {ids[j]}, {ids[i]}"
                )
            if gap.max() > _ROUNDING * tolerance:
                matrix[rows, columns] = mean = (matrix[rows, columns] + matrix[columns, rows].T) / 2
                matrix[columns, rows] = mean.T

    parallel.side_by_side(check, parallel.blocks(len(ids), _TILE))


def read_matrix(path: Path) -> tuple[Labels, Floats]:
    """The IDs and the matrix, from its prefix or any of its files. The array may be overwritten."""
    prefix = _prefix(path)
    found = {Path(prefix + suffix): reader for suffix, reader in _READERS.items()}
    found = {file: reader for file, reader in found.items() if file.exists()}
    if path in found:
        found = {path: found[path]}
    elif not found and path.is_file() and prefix == str(path):
        found = {path: _read_triplets}
    if not found:
        raise InputError(
            f"{path}: no matrix here; looked for {prefix}{{{','.join(_READERS)}}}. "
            "makeG writes one, and so does makeA with --ids or --dense"
        )
    file, reader = next(iter(found.items()))
    ids, matrix = reader(file, prefix)
    _check(file, ids, matrix)
    return ids, matrix


def matrix_record(path: Path) -> dict[str, Any]:
    """What the run that wrote this matrix says about how it was built; empty if nothing."""
    try:
        record = yaml.safe_load(Path(f"{_prefix(path)}.{RECORD}").read_bytes())
    except (OSError, yaml.YAMLError):
        return {}
    return record if isinstance(record, dict) else {}

"""Tables out: tab-separated, one header row, NA for missing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genopred.core import parallel
from genopred.core.arrays import Ints, Labels

# Each column is an array, a list, a `Lookup`, or one value for every row. NaN and None are missing.
Columns = Mapping[str, Any]
PathFor = Callable[[str], Path]  # where a writer puts the file with a given suffix

_ROWS_AT_ONCE = 1 << 16
_NEEDS_QUOTES = '\t\n"'


@dataclass(frozen=True)
class Lookup:
    """The column `names[rows]`, without a copy of each name."""

    names: Labels
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)


def _is_scalar(column: Any) -> bool:
    return isinstance(column, str) or not hasattr(column, "__len__")


def _length(columns: Columns) -> int:
    return next((len(column) for column in columns.values() if not _is_scalar(column)), 1)


def stack(parts: Sequence[Columns]) -> dict[str, Any]:
    """Tables one below the other. A column that one of them lacks is NaN there."""

    def spread(column: Any, length: int) -> Any:
        if _is_scalar(column):
            return np.full(length, column, object if isinstance(column, str) else None)
        return column if isinstance(column, np.ndarray) else np.array(column, object)

    return {
        name: np.concatenate([spread(part.get(name, np.nan), _length(part)) for part in parts])
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def arrow_table(columns: Columns) -> pa.Table:
    """The table that these columns make, with nulls for what is missing."""
    length, arrays = _length(columns), {}
    for name, column in columns.items():
        if isinstance(column, Lookup):
            array = pa.array(column.names, pa.string()).take(column.rows)
        elif _is_scalar(column):
            array = pa.repeat(pa.array([column], from_pandas=True)[0], length)
        else:
            array = pa.array(column, from_pandas=True)
        if pa.types.is_null(array.type):  # no value tells its type, but NaN is a number
            has_nan = isinstance(column, float) or (isinstance(column, list) and any(column))
            array = array.cast(pa.float64() if has_nan else pa.string())
        arrays[name] = array
    return pa.table(arrays)


def _quoted(cells: pa.Array) -> pa.Array:
    text = bytes(cells.buffers()[2] or b"") if pa.types.is_string(cells.type) else b""
    if not any(character in text for character in _NEEDS_QUOTES.encode()):
        return cells
    special = pc.match_substring_regex(cells, f"[{_NEEDS_QUOTES}]")
    escaped = pc.replace_substring(cells, '"', '""')
    return pc.if_else(special, pc.binary_join_element_wise('"', escaped, '"', ""), cells)


def as_written(names: Labels) -> Labels:
    """Names as cells of a table: in quotes where they hold a tab, a line end or a quote."""
    return _quoted(pa.array(names, pa.string())).to_numpy(zero_copy_only=False)


def _cells(column: Any) -> pa.Array | pa.Scalar:
    if _is_scalar(column):
        return _cells([column]).cast(pa.string())[0]
    return _quoted(pa.array(column, from_pandas=True))


def _joined(cells: list[Any], separator: str) -> pa.Array:
    return pc.binary_join_element_wise(
        *cells, separator, null_handling="replace", null_replacement="NA"
    )


def _lines(columns: Columns, separator: str) -> Iterator[pa.Buffer]:
    given = list(columns.values())  # an array that stands in several columns is spelt once
    lists = {id(c.names): c.names for c in given if isinstance(c, Lookup)}
    names = {key: _quoted(pa.array(shared, pa.string())) for key, shared in lists.items()}
    cells = {
        id(c): pa.DictionaryArray.from_arrays(c.rows, names[id(c.names)])
        if isinstance(c, Lookup)
        else _cells(c)
        for c in given
    }

    def format_rows(rows: slice) -> pa.Buffer:
        spelt = {
            key: c if isinstance(c, pa.Scalar) else c[rows].cast(pa.string())
            for key, c in cells.items()
        }
        text = [spelt[id(column)] for column in given]
        if all(isinstance(c, pa.Scalar) for c in text):
            text[0] = pa.repeat(text[0], 1)
        lines = _joined([*text[:-1], _joined([text[-1], "\n"], "")], separator)
        return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]

    return parallel.map_ahead(format_rows, parallel.blocks(_length(columns), _ROWS_AT_ONCE))


def write_rows(
    file: BinaryIO, columns: Columns, header: bool = True, separator: str = "\t"
) -> None:
    """Write the columns to an open file, a line for each row."""
    if header:
        file.write((separator.join(_cells(list(columns)).to_pylist()) + "\n").encode())
    for lines in _lines(columns, separator):
        file.write(lines)


def write_table(path: Path, columns: Columns, header: bool = True, separator: str = "\t") -> None:
    """Write the columns as a new file, by default tab-separated and with a header."""
    with path.open("wb") as file:
        write_rows(file, columns, header, separator)

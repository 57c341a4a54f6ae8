"""Tables in: from a file however it was saved, from text, or from a frame in memory."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genopred.core.arrays import Mask
from genopred.core.errors import InputError
from genopred.core.machine import reusing_memory
from genopred.files.inputs import read_table_text, register
from genopred.files.memory.frames import has_headings
from genopred.files.memory.held import Held, converting, held
from genopred.files.tables.cells import as_mask, split_cells
from genopred.files.tables.checked_layout import checked_layout
from genopred.files.tables.separators import doubled_quotes
from genopred.files.tables.spellings import (
    ID_NAMES,
    MISSING_TOKENS,
    ROW_NAMES,
    composed,
    plain_name,
)
from genopred.files.tables.table import Table

log = logging.getLogger(__name__)

_LARGE = 1 << 25  # bytes, from which each copy of the text would be mapped afresh
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average")


def _filler_rows(table: Table, cells: Sequence[pa.Array]) -> Mask:
    """Empty rows, comments, a last row of totals, and the headers of files joined with `cat`."""
    empty, repeated = np.ones(len(table), bool), np.full(len(table), table.has_header)
    for heading, column in zip(table.names, cells, strict=True):
        if not (empty.any() or repeated.any()):
            break
        empty &= as_mask(pc.equal(column, ""))
        repeated &= as_mask(pc.equal(column, "" if heading == ROW_NAMES else heading))
    filler = (
        empty
        | repeated
        | as_mask(pc.equal(cells[0], "#"))
        | as_mask(pc.starts_with(cells[0], "# "))
    )
    for row in np.flatnonzero(~filler)[:0:-1][:2] if table.has_header else ():
        label = cells[0][row].as_py()
        if plain_name(label) not in _TOTALS or plain_name(table.names[0]) not in ID_NAMES:
            break
        log.warning(f"{table.path}, line {table.lines[row]}: skipped the row '{label}'")
        filler[row] = True
    return filler


def _held_table(path: Path, item: Held, names: Collection[str], missing: Collection[str]) -> Table:
    with converting(path):
        frame = item.cells
    if not len(frame):
        raise InputError(f"{path}: the table has no rows")
    has_header = has_headings(frame)
    headings = frame.column_names if has_header else [str(n + 1) for n in range(frame.num_columns)]
    cells = [column.combine_chunks() for column in frame.columns]
    tokens = (*MISSING_TOKENS, *missing)
    return Table(path, headings, has_header, np.arange(len(frame)), cells, tokens, "\t", names)


def read_table(
    path: Path,
    names: Collection[str] = (),
    missing: Collection[str] = (),
    *,
    separator: str | None = None,
    header: bool | None = None,
) -> Table:
    """Read a table however it was saved. `names`, the columns expected, help to find its header."""
    if item := held(path):
        return _held_table(register(path), item, names, missing)
    with reusing_memory(if_so=path.is_file() and path.stat().st_size > _LARGE):
        text, of_sheet = read_table_text(path)
        separator = of_sheet or separator
        return parse_table(path, text, names, missing, separator=separator, header=header)


def read_fit_table(path: Path, suffix: str, names: Collection[str]) -> Table:
    """The table `path`, or the one that a fit with that prefix wrote. It must be of one fit."""
    if not path.is_file() and Path(f"{path}.{suffix}").exists():
        path = Path(f"{path}.{suffix}")
    elif not path.exists() and Path(f"{path}.summary.yaml").exists():
        raise InputError(f"the run {path} has no {suffix}; give a fit that writes one")
    table = read_table(path, names)
    for column in ("setting", "scheme", "fold"):
        if table.find(column) is not None and len(set(table.text(column))) > 1:
            remedy = "one --g-weight" if column == "setting" else "no --folds, or one fold"
            raise InputError(f"{path}: holds more than one {column}; fit again with {remedy}")
    return table


def parse_table(
    path: Path,
    text: str,
    names: Collection[str] = (),
    missing: Collection[str] = (),
    *,
    separator: str | None = None,
    header: bool | None = None,
) -> Table:
    """The table that `text`, read from `path`, holds."""
    text = doubled_quotes(composed(text))
    layout = checked_layout(path, text, names, separator, header)
    cells, lines = split_cells(path, text, layout)
    headings = layout.header or [str(number + 1) for number in range(layout.width)]
    tokens = (*MISSING_TOKENS, *missing)
    table = Table(
        path, headings, bool(layout.header), lines, cells, tokens, layout.separator, names
    )

    filler = _filler_rows(table, cells)
    if filler.all():
        raise InputError(f"{path}: there are no rows below the header")
    return table.take(~filler) if filler.any() else table

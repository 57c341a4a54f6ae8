"""Cuts the text of a table, whose layout is known, into columns of cells."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from genopred.arrays import Ints
from genopred.errors import InputError
from genopred.files.layout import ALIGNED, WHITESPACE, Layout


def _single_separators(body: str) -> tuple[bytes, str]:
    """Whitespace-separated text with exactly one separator between cells, and that separator."""
    padding = ("  ", "\t\t", " \n", "\n ", "\t\n", "\n\t")
    if not (" " in body and "\t" in body) and not any(run in f"\n{body}\n" for run in padding):
        return body.encode(), "\t" if "\t" in body else " "
    lines = pc.split_pattern(pa.array([body], pa.large_string()), "\n").flatten()
    lines = pc.ascii_trim_whitespace(lines)
    if '"' in body:
        lines = pc.replace_substring_regex(lines, r'("[^"]*"|[^ \t]+)[ \t]+', "\\1\t")
    else:
        lines = pc.binary_join(pc.ascii_split_whitespace(lines), pa.scalar("\t", lines.type))
    whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(whole, pa.scalar("\n", lines.type))[0].as_buffer(), "\t"


def split_cells(path: Path, text: str, layout: Layout) -> tuple[list[pa.Array], Ints]:
    """The trimmed cells of the data rows, and each row's line."""
    first_line = text.count("\n", 0, layout.data_offset) + 1
    body = text[layout.data_offset :]
    if not body.strip():
        raise InputError(f"{path}: there are no rows below the header")
    if layout.separator == WHITESPACE:
        data, separator = _single_separators(body)
    elif layout.separator == ALIGNED:
        data, separator = re.sub(" {2,}", "\t", re.sub("(?m)^ +| +$", "", body)).encode(), "\t"
    else:
        data, separator = body.encode(), layout.separator
    skipped: list[int] = []
    ragged: list[str] = []

    def on_ragged_row(row: csv.InvalidRow) -> str:
        if not row.text.strip(' \t,;"') or row.text.startswith("#"):
            skipped.append(row.number - 1)
            return "skip"
        ragged.append(
            f"{path}, line {first_line + row.number - 1}: {row.actual_columns} columns where the "
            f"table has {layout.width}: '{row.text[:80]}'. Write NA for a missing value, "
            "and put quotes around text that holds the separator"
        )
        return "error"

    names = [str(position) for position in range(layout.width)]
    try:
        parsed = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            csv.ParseOptions(
                delimiter=separator,
                ignore_empty_lines=False,
                newlines_in_values='"' in body,
                invalid_row_handler=on_ragged_row,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        raise InputError(ragged[0] if ragged else f"{path}: not a table ({error})") from error
    cells = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in parsed.columns]
    lines = first_line + np.delete(np.arange(len(parsed) + len(skipped)), skipped)
    if '"' in body:
        breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in parsed.columns)
        lines += np.cumsum(breaks) - breaks
        if body.count('"') % 2 and np.any(breaks):
            raise InputError(f"{path}, line {lines[np.argmax(breaks)]}: a quote is never closed")
    return cells, lines

"""Works out from a table's first lines how it was saved: separator, title and header."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

WHITESPACE = " "  # as a separator: any run of spaces and tabs
MISSING_TOKENS = ("", ".", "NA", "na", "Na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL")
ID_NAMES = (
    *("id", "animal", "animalid", "iid", "indiv", "individual", "ind", "sample", "sampleid"),
    *("subject", "subjectname", "progeny", "offspring", "calf", "index", "anim", "tag"),
)
ROW_NAMES = "row.names"  # the name given to a first column that has none

_SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)
_SAMPLE_LINES = 200
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_WORD = re.compile(r'"([^"]*)"|([^ \t]+)')
_FILLED_LINE = re.compile(r'^[ \t,;|"]*[^ \t,;|"\n].*', re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    header: list[str] | None
    data_offset: int  # where the first data row starts in the text
    title: list[str]  # the lines above the table


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def simplify(name: str) -> str:
    """A column name without case or punctuation: `Sire ID` and `sire_id` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def split_line(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        return [quoted or bare for quoted, bare in _WORD.findall(line)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. Later rows win a tie."""
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0]


def _choose_separator(lines: list[str], names: set[str]) -> str:
    def evidence(separator: str) -> tuple[bool, bool, int]:
        rows = [split_line(line, separator) for line in lines]
        width, agreeing = _usual_width(rows)
        named = any(len(row) > 1 and names & set(map(simplify, row)) for row in rows[:20])
        return width > 1, named and 2 * agreeing >= len(rows), agreeing

    return max(_SEPARATORS, key=evidence)


def _looks_like_header(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row in which no name is known is a header all the same."""
    if any(is_number(cell) or cell in MISSING_TOKENS for cell in row[row[0] == "" :] if cell):
        return False
    if set(row) - {""} & {cell for other in below for cell in other}:
        return False
    for position, name in enumerate(row):
        cells = [other[position] for other in below if position < len(other)]
        cells = [cell for cell in cells if cell not in MISSING_TOKENS and cell != "0"]
        numbered = all(re.search(r"\d", cell) for cell in cells) and not re.search(r"\d", name)
        if cells and (numbered or all(map(is_number, cells))):
            return True
    return False


def _find_start(rows: list[list[str]], width: int, names: set[str]) -> tuple[int, bool]:
    """The first row of the table itself, and whether it is a header."""
    fitting = [i for i, row in enumerate(rows) if len(row) in (width, width - 1)]
    known = {i: len(names & set(map(simplify, rows[i]))) for i in fitting[:20]}
    for i in known:  # a row of data ends the search: a label in it may equal a column's name
        numbers = sum(map(is_number, rows[i]))
        if not known[i] and len(rows[i]) == width and 0 < width <= 2 * numbers:
            known = {j: count for j, count in known.items() if j < i}
            break
    if any(known.values()):
        return max(known, key=lambda i: (known[i], sum(map(bool, rows[i])))), True
    for i, row in enumerate(rows):
        filled = [cell for cell in row if cell]
        if i in fitting and len(filled) >= min(2, width) and _looks_like_header(row, rows[i + 1 :]):
            return i, True
        words = re.findall(r"\b[^\W\d_]{2,}\b", " ".join(filled))
        is_title = row[0].startswith("#") or (
            any(word not in MISSING_TOKENS for word in words)
            and (len(row) != width or (len(filled) == 1 and width > 1 and " " in filled[0]))
        )
        if not is_title:
            return i, False
    return 0, False


def find_layout(
    text: str, names: Collection[str], separator: str | None = None, header: bool | None = None
) -> Layout | None:
    """The layout of a table whose header would hold some of `names`; None if it is empty."""
    matches = [m for m, _ in zip(_FILLED_LINE.finditer(text), range(_SAMPLE_LINES), strict=False)]
    if not matches:
        return None
    lines = [match.group() for match in matches]
    wanted = {simplify(name) for name in (*names, *ID_NAMES) if not is_number(name)} - {""}
    separator = separator or _choose_separator(lines, wanted)
    rows = [split_line(line, separator) for line in lines]
    width, _ = _usual_width(rows)
    start, has_header = (0, False) if header is False else _find_start(rows, width, wanted)
    if not (has_header or header):
        return Layout(separator, width, None, matches[start].start(), lines[:start])
    columns, below = rows[start], rows[start + 1 :]
    if columns[0] == "#" and separator == WHITESPACE:
        columns = columns[1:]
    columns[0] = columns[0].lstrip("# ")
    if len(columns) == width - 1 and all(len(row) == width for row in below):
        # Either every row ends with a separator, or R wrote its row names without a heading.
        columns = ["", *columns] if any(row[-1] for row in below) else [*columns, ""]
    columns[0] = columns[0] or ROW_NAMES
    return Layout(separator, len(columns), columns, matches[start].end() + 1, lines[:start])

"""Works out from a table's first lines how it was saved: separator, title and header."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from genopred.matching import is_number

WHITESPACE = " "  # as a separator: any run of spaces and tabs
ALIGNED = "  "  # as a separator: two or more spaces, between cells that may hold single ones
MISSING_TOKENS = ("", ".", "NA", "na", "Na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL")
ID_NAMES = (
    *("id", "animal", "animalid", "iid", "indiv", "individual", "ind", "sample", "sampleid"),
    *("subject", "subjectname", "progeny", "offspring", "calf", "index", "anim", "tag"),
)
ROW_NAMES = "row.names"  # the name given to a first column that has none

_SEPARATORS = ("\t", ";", ",", "|", WHITESPACE, ALIGNED)
_SAMPLE_LINES = 200
_WORD = re.compile(r'"([^"]*)"|([^ \t]+)')
_FILLED_LINE = re.compile(r'^[ \t,;|"]*[^ \t,;|"\n].*', re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    header: list[str] | None
    data_offset: int  # where the first data row starts in the text
    title: list[str]  # the lines above the table


def simplify(name: str) -> str:
    """A column name without case or punctuation: `Sire ID` and `sire_id` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def split_line(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        return [quoted or bare for quoted, bare in _WORD.findall(line)]
    if separator == ALIGNED:
        return re.split(" {2,}", line.strip())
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

    text = "\n".join(lines)
    candidates = [s for s in _SEPARATORS if s == WHITESPACE or s in text]
    if '"' in text and ALIGNED in candidates:
        candidates.remove(ALIGNED)
    if "," in candidates and not re.search(r"(?<!\d),|,(?!\d)|,\d+,", text):
        candidates.append(candidates.pop(candidates.index(",")))  # they may be decimal commas
    best = max(candidates, key=evidence)
    return best if evidence(best)[0] else "\t"


def _could_head(row: list[str], below: list[list[str]], names: set[str]) -> bool:
    """False for a row of data in which a label, such as `calf`, equals a column's name."""
    numbers = [cell for cell in row if is_number(cell)]
    if len(set(numbers)) < len(numbers) or not all(map(str.isdigit, numbers)):
        return False
    others = [other for other in below if other != row and len(other) == len(row)]
    return any(
        simplify(cell) in names and all(other[i] != cell for other in others)
        for i, cell in enumerate(row)
    )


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


def _is_note(row: list[str]) -> bool:
    """A comment that happens to have as many words as the table has columns."""
    return row[0] == "#" and not any(simplify(cell) in ID_NAMES for cell in row[1:2])


def _find_start(rows: list[list[str]], width: int, names: set[str]) -> tuple[int, bool]:
    """The first row of the table itself, and whether it is a header."""
    fitting = [
        i for i, row in enumerate(rows) if len(row) in (width, width - 1) and not _is_note(row)
    ]
    known: dict[int, int] = {}
    for i in fitting[:20]:
        row = rows[i]
        if _could_head(row, rows[i + 1 :], names):
            known[i] = len(names & set(map(simplify, row)))
        elif len(row) == width <= 2 * sum(map(is_number, row)) and (known or "0" in row):
            break  # the data have begun
    # Below a row of data, one known name is more likely a label than a header.
    first_data = next((i for i in fitting if any(map(is_number, rows[i][1:]))), len(rows))
    known = {
        i: count
        for i, count in known.items()
        if i <= first_data or count > 1 or not any(map(is_number, rows[i]))
    }
    if known:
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


def _is_commented_header(row: list[str], width: int, names: set[str]) -> bool:
    return len(row) == width + 1 and row[0] == "#" and simplify(row[1]) in names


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
    if separator == WHITESPACE and header is not False:  # a header written as a comment
        rows = [row[1:] if _is_commented_header(row, width, wanted) else row for row in rows]
    start, has_header = (0, False) if header is False else _find_start(rows, width, wanted)
    if not (has_header or header):
        return Layout(separator, width, None, matches[start].start(), lines[:start])
    columns, below = rows[start], rows[start + 1 :]
    columns[0] = columns[0].lstrip("# ")
    if len(columns) == width - 1 and all(len(row) == width for row in below):
        # Either every row ends with a separator, or R wrote its row names without a heading.
        columns = ["", *columns] if any(row[-1] for row in below) else [*columns, ""]
    columns[0] = columns[0] or ROW_NAMES
    return Layout(separator, len(columns), columns, matches[start].end() + 1, lines[:start])

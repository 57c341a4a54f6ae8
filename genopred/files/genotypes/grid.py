"""Tables with a cell for each call: plain ones, PLINK's .raw, GenSel's and Illumina's matrix."""

import logging
import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile

from genopred.arrays import labels
from genopred.errors import InputError
from genopred.files.genotypes.builders import ByAnimal, BySnp
from genopred.files.genotypes.letters import LetterCalls
from genopred.files.genotypes.lines import Lines, shown
from genopred.files.genotypes.maps import SNP_NAMES, in_file_order, located
from genopred.files.genotypes.numeric import COUNTS, GENSEL, NumberCalls
from genopred.files.genotypes.panel import Panel, ReadOptions
from genopred.files.layout import ID_NAMES, WHITESPACE, simplify, split_line
from genopred.genotypes.packed import UNKNOWN, Genotypes, Snps

log = logging.getLogger(__name__)

_CALL = re.compile(r"[-+]?\d\d?([.,]\d+)?([eE][-+]\d+)?|[ABCGTID0-][/ ]?[ABCGTID0-]|NA|NaN|nan|\.|")
_LETTERS = re.compile(rb"(?<![\w#/])[ABCGT][/ ]?[ABCGT]\b")
_TEN = re.compile(rb"(?<![\d.e+-])-?10(?![\d])(?!\.\d*[1-9])")
_RAW_NAME = re.compile(r"(.+)_([^_(]+)(?:\(/(.+)\))?")
_SNP_HEADINGS = {simplify(name) for name in SNP_NAMES} - {"name"}
_FIRST_HEADINGS = {"", "fid", *ID_NAMES, *_SNP_HEADINGS}
# Columns that may stand between a row's name and its calls.
_OF_AN_ANIMAL = ("fid", "sid", "pat", "mat", "sire", "dam", "sex", "phenotype", "breed", "herd")
_OF_A_SNP = ("chr", "chrom", "chromosome", "pos", "position", "bp", "cm")
_CELLS_JUDGED = 50


@dataclass(frozen=True)
class _Grid:
    separator: str
    header: list[str] | None  # a heading for every column
    first_row: int  # among the opening lines
    width: int  # columns
    lead: int  # columns before the calls
    label: int  # the one of them that names the row

    @property
    def is_raw(self) -> bool:
        leading = {simplify(name) for name in (self.header or [])[: self.lead]}
        return leading >= {"iid", "pat", "mat"}

    def row_pattern(self) -> re.Pattern[bytes]:
        """Matches the columns before the calls, a group for each."""
        if self.separator == WHITESPACE:
            cell = r'[ \t]*("[^"]*"|[^ \t]+)[ \t]'
        else:
            cell = f' *("[^"]*"|[^{self.separator}]*) *{self.separator}'
        return re.compile((cell * self.lead).encode())


def _separator(head: list[bytes]) -> str:
    row = max(head[-3:], key=len)
    counts = {separator: row.count(separator.encode()) for separator in "\t;,"}
    most = max(1, len(row.split()) - 1, *counts.values())
    enough = most / 3 if re.search(rb"[ABCGT] [ABCGT]", row) else most / 2
    return next((s for s, count in counts.items() if count >= enough), WHITESPACE)


def _is_header(cells: list[str]) -> bool:
    """Whether it surely is: others may be too."""
    headings = [cell for cell in cells[1:_CELLS_JUDGED] if cell]
    distinct = 2 * len(set(headings)) > len(headings) and not set(headings) <= {*"012", "NA"}
    return distinct and cells[1] != "" and simplify(cells[0]) in _FIRST_HEADINGS


def _holds_calls(cells: list[str]) -> bool:
    calls = cells[1:][-_CELLS_JUDGED:]
    numbered = len(calls) > 2 and calls == list(map(str, range(len(cells))[-len(calls) :]))
    if numbered or not any(calls) or _is_header(cells):
        return False
    return 2 * sum(_CALL.fullmatch(cell) is not None for cell in calls) >= len(calls)


def _leading_columns(header: list[str]) -> tuple[int, int]:
    """How many columns come before the calls, and which of them names the row."""
    first = [simplify(name) for name in header[:20]]
    numbered = first[0] == "" and first[1] in {*ID_NAMES, *_SNP_HEADINGS}  # R's row numbers
    label = int(numbered or first[:2] == ["fid", "iid"])
    describing = _OF_AN_ANIMAL if first[label] in ID_NAMES else _OF_A_SNP
    return label + 1 + len([*takewhile(describing.__contains__, first[label + 1 :])]), label


def _first_calls(
    lines: Lines, head: list[bytes], separator: str
) -> tuple[int, list[str], list[str]]:
    """Where the first row of calls is, its cells, and those of the line above it."""

    @cache
    def cells_of(row: int) -> list[str]:
        return (
            split_line(head[row].decode(errors="replace"), separator)
            if 0 <= row < len(head)
            else []
        )

    usual = len(cells_of(len(head) - 1))
    for row in range(len(head)):
        above, cells = cells_of(row - 1), cells_of(row)
        below_header = len(cells) == len(above) and _is_header(above)
        if below_header and not (cells[0] and _is_header(cells)):
            return row, cells, above
        if 2 * len(cells) > usual and _holds_calls(cells):
            below = cells_of(row + 1)
            if not (_is_header(below) and below[0] and below != above):
                return row, cells, above
    raise InputError(
        f"{lines.path}: no genotypes were recognised in '{shown(head[-1])}'; a table needs an "
        "ID and then 0, 1 or 2 for each SNP. Another format can be named by --genotype-format"
    )


def _find_grid(lines: Lines, head: list[bytes]) -> _Grid:
    separator = _separator(head)
    first_row, cells, above = _first_calls(lines, head, separator)
    spare = separator != WHITESPACE and all(
        row.rstrip(b" ").endswith(separator.encode()) for row in head[first_row:]
    )
    while above and not above[-1]:
        above.pop()
    if 2 * len(above) < len(cells) - spare or (len(above) < 2 < len(cells)):  # a title at most
        return _Grid(separator, None, first_row, len(cells) - spare, 1, 0)
    if len(above) == len(cells) - spare - 1:
        above = ["", *above]  # R gives its row names no heading
    if any("\ufffd" in name for name in above):
        raise InputError(f"{lines.path}: the header is not UTF-8; save the file as UTF-8")
    return _Grid(separator, above, first_row, len(above), *_leading_columns(above))


def _parser(
    lines: Lines, rows: list[bytes], options: ReadOptions, kind: str, columns: list[str]
) -> LetterCalls | NumberCalls:
    """Chosen by the look of some rows of calls."""
    if any(_LETTERS.search(row[:2000]) for row in rows):
        return LetterCalls(lines, kind, columns)
    tens = sum(len(_TEN.findall(row[:2000])) for row in rows)
    twos = sum(len(re.findall(rb"(?<![\d.-])[12]\b", row[:2000])) for row in rows)
    is_gensel = options.format == "gensel" or (options.format == "auto" and tens > twos)
    return NumberCalls(lines, GENSEL if is_gensel else COUNTS, options, kind, columns)


def _raw_snps(headings: list[str]) -> Snps:
    """PLINK heads a column with the SNP's name and its counted allele."""
    matches = [_RAW_NAME.fullmatch(heading) for heading in headings]
    if not all(matches):
        return Snps.unmapped(labels(headings))
    names, counted, other = zip(*(m.groups(UNKNOWN) for m in matches if m), strict=True)
    return replace(Snps.unmapped(labels(names)), allele=labels(counted), other_allele=labels(other))


def read_grid(lines: Lines, options: ReadOptions, start: int = 0) -> Panel:
    """With `start`, the table begins that many lines down and has a row for each SNP."""
    head = lines.head[start:]
    grid = _find_grid(lines, head)
    for line in head[: grid.first_row - bool(grid.header)]:
        log.info(f"{lines.path}: skipped a line above the genotypes: {shown(line)}")
    lines.skip(start + grid.first_row)
    if grid.width <= grid.lead:
        raise lines.error("there are no columns of genotypes")
    headings = grid.header[grid.lead :] if grid.header else []
    if headings and simplify(headings[-1]) in ("id", "iid", "fid", "animal", "snp"):
        raise lines.error(f"the column {headings[-1]} must come first, before the calls")
    by_snp = grid.header and (start or simplify(grid.header[grid.label]) in _SNP_HEADINGS)
    builder: BySnp | ByAnimal
    if by_snp:
        builder, kind, columns = BySnp(lines, headings), "animal", headings
    else:
        snps = _raw_snps(headings) if grid.is_raw else Snps.unmapped(labels(headings))
        snps = snps if headings else in_file_order(options.map, grid.width - 1, lines.path)
        builder, kind, columns = ByAnimal(lines, len(snps)), "SNP", snps.name.tolist()

    pattern = grid.row_pattern()
    sample = [line[m.end() :] for line in head[grid.first_row :] if (m := pattern.match(line))]
    parser = _parser(lines, sample, options, kind, columns)
    header_line = head[grid.first_row - 1] if grid.header else None
    for line in lines:
        if line == header_line:  # files joined with cat
            continue
        if not (lead := pattern.match(line)):
            raise lines.error(f"'{shown(line)}' is not an ID and a row of calls")
        parser.parse(line, lead.end(), grid.separator, builder.codes)
        builder.add(lines.text(lead[grid.label + 1].strip(b' "')))
    if isinstance(builder, BySnp):
        snps = Snps.unmapped(builder.names())
    genotypes = parser.finish(builder.finish(snps))
    snps = located(genotypes.snps, options.map if headings else None, lines.path)
    return Panel(Genotypes(genotypes.packed, genotypes.ids, snps))

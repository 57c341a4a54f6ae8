"""Pedigree files: which columns hold what, and which spellings mean an unknown parent."""

import logging
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genopred.arrays import Floats, Ints, Labels, Mask, labels
from genopred.errors import InputError, some
from genopred.files.inputs import read_text
from genopred.files.join import near_miss
from genopred.files.layout import ID_NAMES, WHITESPACE
from genopred.files.tables import Column, Table, parse_table, read_table
from genopred.files.times import read_times
from genopred.matching import positions
from genopred.pedigree.faults import DAM, NO_SEX, SIRE, PedigreeRows
from genopred.pedigree.order import UNKNOWN

log = logging.getLogger(__name__)

_SIRE_NAMES = (
    *("sire", "sir", "sireid", "idsire", "father", "fatherid", "pat", "dad", "parent1"),
    *("vater", "vader", "père", "pere", "padre", "pai"),
)
_DAM_NAMES = (
    *("dam", "damid", "iddam", "mother", "motherid", "mat", "mom", "mum", "parent2"),
    *("mutter", "moeder", "mère", "mere", "madre", "mãe", "mae"),
)
_BIRTH_NAMES = (
    *("birthdate", "dateofbirth", "dob", "born", "birth", "birthyear", "yearofbirth", "yob"),
    "byear",
)
_SEX_NAMES = ("sex", "gender")
_SEXES = {"m": SIRE, "male": SIRE, "bull": SIRE, "f": DAM, "female": DAM, "cow": DAM}
_ZERO = r"^0+([.,]0+)?$"
_WORDS_FOR_UNKNOWN = r"(?i)^(\*|-+|\?+|unk|unknown|none|null|missing|n/?a)$"
_STARTS_WITH_A_FOUNDER = re.compile(r"\s*[^\s,;#]+([ \t,;]+(0|NA)){2}[\s,;]")
_GROUP_CODE = r"^-\d+([.,]0+)?$"


def read_pedigree_table(
    path: Path, names: Collection[str] = (), missing: Collection[str] = ()
) -> Table:
    """`names` are further columns that the header may have."""
    if path.suffix == ".fam":
        return read_table(path, missing=missing, separator=WHITESPACE, header=False)
    text = read_text(path)
    header = False if _STARTS_WITH_A_FOUNDER.match(text) else None  # even one called 'sire'
    return parse_table(path, text, (*_SIRE_NAMES, *_DAM_NAMES, *names), missing, header=header)


def _by_name(table: Table, names: Sequence[str], others: Collection[int | None] = ()) -> int | None:
    """The column with one of `names`, else the only one that has such a word in its name."""
    if (found := table.find(*names)) is not None or not table.has_header:
        return found
    words = [re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name) for name in table.names]
    holding = [
        i for i, own in enumerate(words) if i not in others and {*map(str.lower, own)} & {*names}
    ]
    return holding[0] if len(holding) == 1 else None


def _choose_columns(table: Table, chosen: Sequence[str]) -> list[int]:
    if chosen:
        columns = [table.position(column) for column in chosen]
        if len(set(columns)) != 3 or len(columns) != 3:
            raise InputError("--pedigree-columns takes three different columns: animal,sire,dam")
        return columns
    if table.path.suffix == ".fam":
        return [table.position(column) for column in (1, 2, 3)]
    sire = _by_name(table, _SIRE_NAMES)
    dam = _by_name(table, _DAM_NAMES, [sire])
    named = [_by_name(table, ID_NAMES, [sire, dam]), sire, dam]
    start = table.first_column() if named[0] is None else named[0] * (sire is None and dam is None)
    spare = [i for i in range(start, len(table.names)) if i not in named]
    if len(spare) < named.count(None):
        raise InputError(
            f"{table.path}: a pedigree needs three columns (animal, sire, dam), and this has "
            f"{some(table.names)}; write 0 for an unknown parent"
        )
    columns = [spare.pop(0) if column is None else column for column in named]
    if table.has_header:
        log.info(f"{table.path}: animal, sire and dam are {some([*map(table.name, columns)])}")
    return columns


def _matching(names: pa.Array, pattern: str) -> Mask:
    return pc.match_substring_regex(names, pattern).to_numpy(zero_copy_only=False)


def _without_decimal_zeros(names: Labels, rowless: Ints, code: Ints) -> None:
    """Data frames write parent 12 as 12.0 in a column with gaps. Makes both one animal."""
    decimal = rowless[_matching(pa.array(names[rowless], pa.string()), r"^-?\d+[.,]0$")]
    if len(decimal):
        names[decimal] = labels(name[:-2] for name in names[decimal])
        code[:-1] = np.where(code[:-1] == UNKNOWN, UNKNOWN, positions(names, names))


def _sexes(table: Table) -> Ints | None:
    """Words only: programs disagree on what 1 and 2 mean."""
    if (column := table.find(*_SEX_NAMES)) is None:
        return None
    codes, levels = table.classes(column)
    return np.array([*(_SEXES.get(level.casefold(), NO_SEX) for level in levels), NO_SEX])[codes]


def _births(table: Table, column: Column | None) -> tuple[Floats, Floats] | None:
    """Periods wide enough for any reading of the dates."""
    if column is None:
        return None
    try:
        readings = read_times(table, column)
    except InputError as error:
        log.warning(f"the order of births is not checked: {error}")
        return None
    return np.min([t.start for t in readings], axis=0), np.max([t.end for t in readings], axis=0)


def pedigree_rows(
    table: Table, columns: Sequence[str] = (), *, named_groups: bool = False
) -> PedigreeRows:
    """Negative numbers without a row are groups of unknown parents. Where there are none,
    `named_groups` makes a group of every parent without a row."""
    codes, names = table.id_codes(_choose_columns(table, columns))
    code = np.append(np.arange(len(names)), UNKNOWN)
    has_row = np.zeros(len(code), bool)
    has_row[codes[0]] = True
    rowless = np.flatnonzero(~has_row[:-1])
    code[:-1][_matching(pa.array(names, pa.string()), _ZERO)] = UNKNOWN
    code[rowless[_matching(pa.array(names[rowless], pa.string()), _WORDS_FOR_UNKNOWN)]] = UNKNOWN
    _without_decimal_zeros(names, rowless, code)
    codes = code[codes]
    if (codes[0] == UNKNOWN).all():
        raise InputError(f"{table.path}: no row names an animal; see --pedigree-columns")

    rowless = rowless[code[rowless] == rowless]
    is_group = np.zeros(len(names), bool)
    is_group[rowless] = _matching(pa.array(names[rowless], pa.string()), _GROUP_CODE)
    if named_groups and not is_group.any():
        is_group[rowless] = True
    if len(added := names[rowless[~is_group[rowless]]]):
        log.info(f"{table.path}: parents without a row are added as founders: {some(added)}")
        if hint := near_miss(added, names[has_row[:-1]]):
            log.warning(f"of the parents without a row in {table.path}, {hint}")
    born = _births(table, table.find(*_BIRTH_NAMES))
    return PedigreeRows(names, codes[0], codes[1:], table.lines, is_group, _sexes(table), born)

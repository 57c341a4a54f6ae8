"""BLUPF90's SNP file: an ID, then one unbroken string of calls."""

import logging
import re

import numpy as np

from genopred.files.genotypes.builders import ByAnimal
from genopred.files.genotypes.lines import Lines, shown
from genopred.files.genotypes.maps import in_file_order
from genopred.files.genotypes.numeric import COUNTS, NO_CALL, Coding, NumberCalls, miscount
from genopred.files.genotypes.panel import Panel, ReadOptions
from genopred.kernels import calls as kernels
from genopred.machine import require_memory

log = logging.getLogger(__name__)

_DIGITS = Coding({0: 0, 1: 1, 2: 2, 5: -1, 9: -1}, "0, 1, 2, or 5 if missing")
_ID = re.compile(rb'[ \t]*(?:"([^"]*)"|([^ \t,;]+))[ \t,;]+"?')
_STRING = re.compile(rb"\d[^ \t,;]+")
_AFTER = b' \t,;"'
_DOSAGES = re.compile(rb"(\d\.\d\d)+")  # Fortran's F4.2, run together


def _calls(line: bytes) -> bytes:
    """The string of calls, or nothing if this is not such a line."""
    lead = _ID.match(line)
    calls = line[lead.end() :].rstrip(_AFTER) if lead else b""
    return calls if _STRING.fullmatch(calls) else b""


def is_blupf90(lines: Lines) -> bool:
    strings = [calls for calls in map(_calls, lines.head) if calls not in (b"", b"10")]
    return 2 * len(strings) >= len(lines.head)


def _spaced(dosages: bytes) -> bytes:
    cells = np.full((len(dosages) // 4, 5), ord(" "), np.uint8)
    cells[:, :4] = np.frombuffer(dosages, np.uint8).reshape(-1, 4)
    return cells.tobytes()


def _first_string(lines: Lines) -> bytes:
    """Passes over a title or a header."""
    strings = list(map(_calls, lines.head))
    for line, calls in zip(lines.head, strings, strict=True):
        if calls or re.search(rb"[0125]{9}", line):
            break
        log.info(f"{lines.path}: skipped a line above the genotypes: {shown(line)}")
        lines.skip(1)
    if not any(strings):
        raise lines.error("no line holds an ID and then one unbroken string of 0, 1, 2 and 5")
    return next(filter(None, strings))


def read_blupf90(lines: Lines, options: ReadOptions) -> Panel:
    first = _first_string(lines)
    as_dosages = _DOSAGES.fullmatch(first) is not None
    width = 4 if as_dosages else 1
    require_memory(
        lines.path.stat().st_size / 4 / width if lines.path.is_file() else 0, "--genotypes"
    )
    snps = in_file_order(options.map, len(first) // width, lines.path)
    builder = ByAnimal(lines, len(snps))
    dosages = NumberCalls(lines, COUNTS, options, "SNP", snps.name.tolist())
    code_of_byte = np.full(256, NO_CALL, np.uint8)
    code_of_byte[ord("0") :][:10] = _DIGITS.code_of_number(options.recode)[128:138]
    for line in lines:
        line = line.rstrip(_AFTER)
        if not (lead := _ID.match(line)):
            raise lines.error(f"'{shown(line)}' is not an ID and a string of calls")
        if len(line) - lead.end() != len(first):
            raise miscount(lines, (len(line) - lead.end()) // width, len(snps))
        if as_dosages:
            dosages.parse(_spaced(line[lead.end() :]), 0, " ", builder.codes)
        elif not kernels.parse_digits(line, lead.end(), code_of_byte, builder.codes):
            snp = int(builder.codes.argmax())
            value = shown(line[lead.end() + snp :][:1])
            raise lines.error(_DIGITS.refusal(value, f"SNP {snps.name[snp]}"))
        builder.add(lines.text(lead[2] or lead[1]))
    return Panel(dosages.finish(builder.finish(snps)))

"""VCF in: the GT calls of SNPs with at most two alleles, counting ALT."""

import logging
import re

import numpy as np

from genopred.arrays import Dropped, labels
from genopred.errors import InputError
from genopred.files.genotypes.builders import BySnp
from genopred.files.genotypes.lines import Lines, shown
from genopred.files.genotypes.maps import name_by_position
from genopred.files.genotypes.numeric import COUNTS, NumberCalls, miscount
from genopred.files.genotypes.panel import Panel, ReadOptions
from genopred.genotypes.packed import UNKNOWN, Snps
from genopred.kernels import calls as kernels

log = logging.getLogger(__name__)

FIXED_COLUMNS = ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT")
_LEAD = re.compile(
    rb"([^\t]+)\t(\d{1,15})\t([^\t]+)\t([^\t]+)\t([^\t]+)\t(?:[^\t]*\t){3}([^\t]+)\t"
)


def is_vcf(lines: Lines) -> bool:
    return lines.head[0].startswith((b"##fileformat=VCF", b"#CHROM"))


def _sample_ids(lines: Lines) -> list[str]:
    header = next((line for line in lines if not line.startswith(b"##")), b"")
    cells = lines.text(header).rstrip().split("\t")
    if tuple(cells[:9]) != FIXED_COLUMNS or len(cells) == 9:
        raise lines.error("a VCF needs a tab-separated #CHROM line with FORMAT and sample columns")
    return cells[9:]


def _parse_calls(lines: Lines, line: bytes, start: int, name: str, builder: BySnp) -> None:
    count, fault = kernels.parse_vcf_calls(line, start, builder.codes)
    if 0 <= fault < len(builder.ids):
        cell = shown(line[start:].split(b"\t")[fault])
        raise lines.error(f"'{cell}' for SNP {name} of {builder.ids[fault]} is not a diploid call")
    if count != len(builder.ids):
        raise miscount(lines, count, len(builder.ids))


def read_vcf(lines: Lines, options: ReadOptions) -> Panel:
    builder = BySnp(lines, _sample_ids(lines))
    dosages = NumberCalls(lines, COUNTS, options, "animal", builder.ids.tolist())
    records, multiallelic, formats = [], [], set()
    for line in lines:
        if not (lead := _LEAD.match(line)):
            raise lines.error(f"'{shown(line)}' is not a VCF record with genotypes")
        chrom, pos, name, reference, alternative, fields = map(lines.text, lead.groups())
        if "," in alternative:
            multiallelic.append(name if name != "." else f"{chrom}:{pos}")
            continue
        if fields.partition(":")[0] == "GT":
            _parse_calls(lines, line, lead.end(), name, builder)
        elif fields.partition(":")[0] == "DS":
            dosages.parse(re.sub(rb":[^\t]*", b"", line[lead.end() :]), 0, "\t", builder.codes)
        else:
            raise lines.error(f"the FORMAT '{fields}' does not start with GT")
        builder.add(name)
        formats.add(fields)
        records.append((chrom, pos, alternative, reference))
    if not records:
        raise InputError(f"{lines.path}: there is no SNP with two alleles")
    if any(fields.startswith("GT") and "DS" in fields.split(":") for fields in formats):
        log.warning(f"{lines.path}: the GT calls are used, not the fractional dosages in DS")
    chroms, places, *alleles = np.array(records, object).T
    counted, other = (np.where(np.isin(allele, (".", "N")), UNKNOWN, allele) for allele in alleles)
    snps = name_by_position(Snps(builder.names(), chroms, places.astype(np.int64), counted, other))
    dropped = [Dropped("snp", labels(multiallelic), "more than two alleles")]
    return Panel(dosages.finish(builder.finish(snps)), dropped)

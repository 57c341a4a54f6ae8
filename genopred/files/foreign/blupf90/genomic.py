"""G and H as preGSf90 builds them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from genopred.data.genotypes.snps import Snps
from genopred.files.foreign.blupf90.options import OF_A_GWAS, OptionLines
from genopred.files.foreign.translation import Attachment, Entry, Translation
from genopred.files.tables.reader import read_table
from genopred.files.tables.separators import WHITESPACE

_DEFAULTS = {
    "animal_call_rate": 0.9,
    "snp_call_rate": 0.9,
    "maf": 0.05,
    "keep_duplicates": True,
    "freq": "observed",
    "g_weight": 0.95,
    "tune": "means",
    "tau": 1.0,
    "omega": 1.0,
}
FILTERS = {"minfreq": "maf", "callrate": "snp_call_rate", "callrateanim": "animal_call_rate"}
# For each option, the values that are supported and what each of them sets.
_CHOICES: dict[str, dict[tuple[float, ...], dict[str, Any]]] = {
    "tunedg": {(0,): {"tune": "none"}, (2,): {"tune": "means"}},
    "whichg": {(1,): {"method": "vanraden1"}, (2,): {"method": "vanraden2"}},
    "whichscale": {(1,): {"scale": "2pq"}, (2,): {"scale": "mean-diagonal"}},
    "gammadelta": {(0, 0): {}},
    "missingaipl": {(): {"recode": ["3=NA", "4=NA"]}},
    "qmsim": {(): {"recode": ["3=1", "4=1"]}},
}
_FROM_FILE, _HALF, _OBSERVED = "0", "1", "2"


def _values(name: str, entry: Entry) -> dict[str, Any]:
    """What one option sets."""
    if name in FILTERS:
        return {FILTERS[name]: entry.numbers(1)[0] if entry.words else _DEFAULTS[FILTERS[name]]}
    if name == "tauomega":
        return dict(zip(("tau", "omega"), entry.numbers(2), strict=True))
    if name in ("map_file", "chrinfo"):
        return {"map": entry.file()}
    if name == "alphabeta":
        if abs(sum(weights := entry.numbers(2)) - 1) > 1e-9:
            raise entry.unsupported("the weights of G and A22 must sum to 1")
        return {"g_weight": weights[0]}
    if name in _CHOICES:
        if (choice := tuple(entry.numbers())) not in _CHOICES[name]:
            known = " or ".join(" ".join(map(str, values)) for values in _CHOICES[name])
            raise entry.unsupported(f"it can only be {known or 'given bare'} here")
        return _CHOICES[name][choice]
    return {}


def _add_frequencies(options: OptionLines, translation: Translation) -> None:
    """whichfreq centres the genotypes; the sum of 2pq has its own frequencies."""
    entries = [options.get("whichfreq"), options.get("whichfreqscale")]
    centre, scale = (entry.value if entry else _OBSERVED for entry in entries)
    origin = ", ".join(str(entry) for entry in entries if entry)
    divides_by_2pq = translation.values.get("scale", "2pq") == "2pq"
    for entry in filter(None, entries):
        if entry.value not in (_FROM_FILE, _HALF, _OBSERVED):
            raise entry.error("takes 0, 1 or 2")
        if centre != scale and translation.values.get("method") == "vanraden2":
            raise entry.unsupported("with whichG 2, whichfreq and whichfreqScale must be equal")
    if divides_by_2pq and scale not in (centre, _OBSERVED):
        reason = "2pq can only have the frequencies of whichfreq, or the observed ones"
        raise options["whichfreqscale"].unsupported(reason)
    if origin:
        translation.set("freq", "half" if centre == _HALF else "observed", origin)
    if origin and divides_by_2pq:
        translation.set("scale", "2pq" if centre == scale else "observed-2pq", origin)
    if centre != _FROM_FILE:
        translation.pass_over(options.get("freqfile"), "whichfreq is not 0")


def add_given_frequencies(
    options: OptionLines, snps: Snps | None, translation: Translation
) -> None:
    """Set --freq to the allele frequencies that the parameter file names.

    BLUPF90's file has a row for each SNP, by number; ours needs their names.
    """
    if (choice := options.get("whichfreq")) is None or choice.value != _FROM_FILE:
        return
    entry = options.get("freqfile", replace(choice, words=["freqdata"]))
    with translation.reading(entry):
        if snps is None:
            raise choice.error("0 can be converted only where the genotypes are")
        table = read_table(entry.file(), separator=WHITESPACE, header=False)
        if len(table) != len(snps):
            raise entry.error(f"has {len(table):,} frequencies for {len(snps):,} SNPs")
        columns = {"snp": snps.name, "freq": table.complete_numbers(1)}
        translation.attach("freq", Attachment.of_table("freq.tsv", columns), f"{choice}, {entry}")


def add_given_weights(options: OptionLines, snps: Snps | None, translation: Translation) -> None:
    """Set --snp-weights. BLUPF90's file has a weight on each line, in the order of the SNPs."""
    if (entry := options.get("weightedg")) is None:
        return
    with translation.reading(entry):
        if snps is None:
            raise entry.error("can be converted only where the genotypes are")
        table = read_table(entry.file(), separator=WHITESPACE, header=False)
        if len(table) != len(snps):
            raise entry.error(f"has {len(table):,} weights for {len(snps):,} SNPs")
        columns = {"snp": snps.name, "weight": table.complete_numbers(0)}
        translation.attach("snp_weights", Attachment.of_table("weights.tsv", columns), str(entry))
        translation.set("scale_weights", False, "BLUPF90 takes the weights as they are.")


def _genotype_file(entry: Entry) -> Path:
    path = replace(entry, words=entry.words[:1]).file()  # the cross-references may follow
    return Path(f"{path}.bed") if entry.keyword == "PLINK_FILE" and path.suffix != ".bed" else path


def add_genomic_options(source: Entry, options: OptionLines, translation: Translation) -> None:
    """Set the options of G and H, with preGSf90's defaults written out."""
    translation.set("genotypes", _genotype_file(source), source)
    translation.set("genotype_format", "plink" if "PLINK" in source.keyword else "blupf90", source)
    for key, value in _DEFAULTS.items():
        translation.set(key, value, "BLUPF90's default.")
    for name, entry in options.items():
        with translation.reading(entry):
            for key, value in _values(name, entry).items():
                translation.set(key, value, entry)
    if asking := [str(options[name]) for name in OF_A_GWAS if name in options]:
        translation.set("gwas", True, f"{', '.join(asking)}. Windows are of 1 Mb.")
        translation.set("gwas_test", "backsolved", "postGSf90's test.")
    with translation.reading(source):
        _add_frequencies(options, translation)
    translation.pass_over(options.get("gammadelta"), "that is the default")

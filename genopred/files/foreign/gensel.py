"""A GenSel parameter file as the options of bayesc."""

import re
from pathlib import Path

from genopred.errors import InputError
from genopred.files.foreign.translation import Entry, Translation
from genopred.files.tables import read_table

_COUNTS = {"chainlength": "iterations", "burnin": "burn_in", "seed": "seed"}
_NUMBERS = {
    "probfixed": "pi",
    "vargenotypic": "var_genetic",
    "varresidual": "var_residual",
    "degreesfreedomeffectvar": "df_snp",
    "nures": "df_residual",
}
_DEFAULTS = {"df_snp": 4, "df_residual": 10, "seed": 1234}
_ONLY_VALUE = {"analysistype": "bayes", "findscale": "no", "iscategorical": "no"}
_MODELS: dict[str, dict[str, object]] = {
    "bayesc": {},
    "bayescpi": {"estimate_pi": True},
    "bayesc0": {"pi": 0},
}
_FILES = ("markerfilename", "phenotypefilename", "trainphenotypefilename", "maporderfilename")
_WITHOUT_EFFECT = (
    *("outputfreq", "mcmcsamples", "modelsequence", "plotposteriors", "addmapinfotomarkers"),
    *("linkagemap", "windowbv", "windowwidth", "outputmarkerheadername", "nummhiter"),
    "testphenotypefilename",  # every genotyped animal gets an EBV anyway
)


def is_gensel(text: str) -> bool:
    return re.search(r"(?im)^\s*(markerFileName|analysisType|bayesType)\b", text) is not None


def _entries(path: Path, text: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if words := re.sub(r"(^|\s)(//|#).*", "", line).split():
            entry = Entry(path, number, words[0], words[1:])
            if (earlier := entries.setdefault(words[0].lower(), entry)).words != entry.words:
                raise entry.error(f"is given twice (also on line {earlier.line})")
    return entries


def _add_records(entry: Entry, translation: Translation) -> None:
    """The model is in the header: the trait comes second, and every later column is fitted."""
    table = read_table(path := entry.file(), ["rinverse"], header=True)
    if len(table.names) < 2:
        raise entry.error(f"{path} needs a column of IDs and then the trait")
    _, trait, *others = table.names
    weights = [name for name in others if name.lower() == "rinverse"]
    fitted = [name for name in others if name and name[-1] != "#" and name not in weights]
    translation.set("phenotypes", path, entry.keyword)
    translation.set("trait", [trait], "The second column.")
    translation.set("fixed", [name for name in fitted if name[-1] == "$"], "Columns ending in $.")
    covariates = [name for name in fitted if name[-1] != "$"]
    translation.set("covariates", covariates, "GenSel fits every other column not ending in #.")
    translation.set("weight", weights, "The residual variance is divided by rinverse.")


def _add_map(entry: Entry, assembly: Entry | None, translation: Translation) -> None:
    """A map may hold several assemblies, of which linkageMap names one."""
    translation.set("map", entry.file(), entry.keyword)
    if assembly is None or not entry.file().is_file():
        return
    table = read_table(entry.file(), header=True)
    if sum(name.lower().endswith("_chr") for name in table.names) > 1:
        chrom, pos = (table.text(f"{''.join(assembly.words)}_{end}") for end in ("chr", "pos"))
        chosen = {"snp": table.text(0), "chrom": chrom, "pos": pos}
        translation.attach("map", "map.tsv", chosen, f"{entry.keyword} and {assembly.keyword}")


def _add_settings(entries: dict[str, Entry], translation: Translation) -> None:
    for key, value in _DEFAULTS.items():
        translation.set(key, value, "GenSel's default.")
    for name, entry in entries.items():
        value_given = " ".join(entry.words).lower()
        if name in _COUNTS:
            translation.set(_COUNTS[name], entry.integers(1)[0], entry.keyword)
        elif name in _NUMBERS:
            translation.set(_NUMBERS[name], entry.numbers(1)[0], entry.keyword)
        elif name == "bayestype" and value_given not in _MODELS:
            raise entry.unsupported("choose BayesC or BayesCPi")
        elif name in _ONLY_VALUE and value_given != _ONLY_VALUE[name]:
            raise entry.unsupported(f"only '{_ONLY_VALUE[name]}' is")
        elif name not in ("bayestype", *_ONLY_VALUE, *_FILES, *_WITHOUT_EFFECT):
            raise entry.unsupported()
    for key, setting in _MODELS[entries["bayestype"].words[0].lower()].items():
        translation.set(key, setting, "bayesType")
    if unset := [
        key for key in (*_NUMBERS.values(), *_COUNTS.values()) if key not in translation.values
    ]:
        translation.notes.append(
            f"our defaults hold for {', '.join(unset)}, and GenSel's may differ"
        )


def translate_gensel(path: Path, text: str) -> Translation:
    entries, translation = _entries(path, text), Translation("bayesc")
    if training := entries.get("trainphenotypefilename"):
        entries["phenotypefilename"] = training
    for keyword in ("markerFileName", "phenotypeFileName", "bayesType"):
        if keyword.lower() not in entries:
            raise InputError(f"{path}: the keyword {keyword} is missing")
    markers = entries["markerfilename"].file()
    if markers.suffix == ".newbin":
        markers = markers.with_suffix("")
        translation.notes.append(f"GenSel's .newbin is not read; its source {markers} is")
    _add_settings(entries, translation)
    translation.set("genotypes", markers, "markerFileName")
    for key in ("animal_call_rate", "snp_call_rate", "maf"):
        translation.set(key, 0, "GenSel applies no filter.")
    if "maporderfilename" in entries:
        _add_map(entries["maporderfilename"], entries.get("linkagemap"), translation)
    _add_records(entries["phenotypefilename"], translation)
    return translation

"""The OPTION lines of a RENUMF90 parameter file, and the defaults that hold without them."""

from typing import Any

from genopred.files.foreign.translation import Entry, Translation

_GENOMIC_DEFAULTS = {
    "genotype_format": "blupf90",
    "animal_call_rate": 0.9,
    "snp_call_rate": 0.9,
    "maf": 0.05,
    "g_weight": 0.95,
    "tune": "means",
    "tau": 1.0,
    "omega": 1.0,
}
_NUMBERS = {
    "minfreq": ("maf",),
    "callrate": ("snp_call_rate",),
    "callrateanim": ("animal_call_rate",),
    "tauomega": ("tau", "omega"),
}
# For each option, the values that are supported and what each of them sets.
_CHOICES: dict[str, dict[tuple[float, ...], dict[str, Any]]] = {
    "tunedg": {(0,): {"tune": "none"}, (2,): {"tune": "means"}},
    "whichg": {(1,): {}, (2,): {"method": "vanraden2"}},
    "whichfreq": {(1,): {"freq": "half"}, (2,): {}},
    "whichscale": {(1,): {}},
    "gammadelta": {(0, 0): {}},
    "monomorphic": {(): {}, (1,): {}},
    "verify_parentage": {(0,): {}, (1,): {}, (2,): {}},
    "no_quality_control": {(): {"maf": 0.0, "snp_call_rate": 0.0, "animal_call_rate": 0.0}},
    "missingaipl": {(): {"recode": ["3=NA", "4=NA"]}},
    "qmsim": {(): {"recode": ["3=1", "4=1"]}},
}
# These govern the solver, the limits of the reader or extra output.
_WITHOUT_EFFECT = (
    *("alpha_size", "max_string_readline", "max_field_readline", "maxsnp", "origid", "msg"),
    *("solv_method", "conv_crit", "maxrounds", "blksize", "r_factor", "use_yams", "fact_once"),
    *("sol", "store_accuracy", "store_accuracy_orig", "store_pev_pec", "residual", "em-reml"),
    *("se_covar_function", "tol", "approx_loglike", "snp_p_value", "outcallrate", "plotpca"),
    *("threshold_duplicate_samples", "thrwarncorag", "thrstopcorag", "thrcorag", "num_threads_pcg"),
    *("remove_all_missing", "inbreeding_method", "manhattan_plot", "manhattan_plot_r"),
)


def option_name(entry: Entry) -> str:
    return entry.keyword.removeprefix("OPTION ").lower()


def wants_reml(options: list[Entry]) -> bool:
    methods = [entry for entry in options if option_name(entry) == "method"]
    for entry in methods:
        if " ".join(entry.words).upper() not in ("BLUP", "VCE"):
            raise entry.unsupported()
    return any(entry.words[0].upper() == "VCE" for entry in methods)


def _genomic_values(entry: Entry) -> dict[str, Any]:
    name = option_name(entry)
    if name in _NUMBERS:
        return dict(zip(_NUMBERS[name], entry.numbers(len(_NUMBERS[name])), strict=True))
    if name in ("map_file", "chrinfo"):
        return {"map": entry.file()}
    if name == "snp_file":
        return {"genotypes": entry.file()}
    if name == "alphabeta" and abs(sum(weights := entry.numbers(2)) - 1) < 1e-9:
        return {"g_weight": weights[0]}
    if name in _CHOICES and (choice := tuple(entry.numbers())) in _CHOICES[name]:
        return _CHOICES[name][choice]
    raise entry.unsupported()


def apply_options(options: list[Entry], translation: Translation) -> None:
    translation.set("missing_trait", ["0"], "BLUPF90's default: a trait of 0 is missing.")
    genomic = {key: (value, "BLUPF90's default.") for key, value in _GENOMIC_DEFAULTS.items()}
    # That option switches the filters off wherever it stands.
    for entry in sorted(options, key=lambda entry: option_name(entry) == "no_quality_control"):
        name = option_name(entry)
        if name == "missing":
            translation.set("missing_trait", [f"{entry.numbers(1)[0]:.15g}"], entry.keyword)
        elif name not in ("method", *_WITHOUT_EFFECT) and not name.startswith("save"):
            genomic |= {key: (v, entry.keyword) for key, v in _genomic_values(entry).items()}
    if "genotypes" not in {*translation.values, *genomic}:
        return
    for key, (value, origin) in genomic.items():
        translation.set(key, value, origin)
    if not {"verify_parentage", "no_quality_control"} & set(map(option_name, options)):
        translation.notes.append(
            "preGSf90 also drops the genotypes of animals that conflict with a parent; for that, "
            "run genopred qc --pedigree FILE --drop-conflicts first"
        )

"""The files that each command will write, so that a run can claim them before any work."""

from collections.abc import Callable
from typing import Any

Options = dict[str, Any]

_GENOTYPE_FILES = {
    "plink": ["bed", "bim", "fam"],
    "blupf90": ["snp", "map"],
    "gensel": ["gen", "map"],
    "table": ["genotypes.tsv", "map"],
    "vcf": ["vcf"],
    "vcf.gz": ["vcf.gz"],
}
_MATRIX_FILES = {
    "npy": ["npy", "ids"],
    "gcta": ["grm.bin", "grm.N.bin", "grm.id"],
    "triplets": ["triplets", "ids"],
}


def _tables(**written: object) -> list[str]:
    """The suffix of each table whose condition holds."""
    return [f"{name}.tsv" for name, condition in written.items() if condition]


def _convert(options: Options) -> list[str]:
    if options["genotypes"]:
        return _GENOTYPE_FILES.get(options["format"] or "plink", [])
    if options["matrix"]:
        return [*_MATRIX_FILES.get(options["format"] or "npy", []), "matrix.yaml"]
    return ["yaml"]


def _qc(options: Options) -> list[str]:
    genotypes = [suffix for form in options["format"] for suffix in _GENOTYPE_FILES[form]]
    return genotypes + _tables(
        animals=True,
        snps=True,
        duplicates=True,
        **dict.fromkeys(("parentage", "pedigree", "corrections"), options["pedigree"]),
    )


def _impute(options: Options) -> list[str]:
    genotypes = [suffix for form in options["format"] for suffix in _GENOTYPE_FILES[form]]
    tables = _tables(animals=True, snps=True, panels=True, conflicts=options["pedigree"])
    return [*genotypes, *tables, "haplotypes.npz"]


def _simulate(options: Options) -> list[str]:
    suffixes = _tables(
        phenotypes=True,
        truth=True,
        true_curves=options.get("test_days"),
        qtl=True,
        pedigree=options["pedigree"] or not options["genotypes"],
        truncated=options["truncate_at"] is not None,
    )
    if options["snps"] and options["genotyped"] != 0:
        suffixes += _GENOTYPE_FILES["plink"]
    if options["low_density"]:
        suffixes += [f"low.{suffix}" for suffix in _GENOTYPE_FILES["plink"]]
    if options["two_dates"]:
        suffixes += [f"calves.{suffix}" for suffix in _GENOTYPE_FILES["plink"]]
        suffixes += ["earlier.pedigree.tsv", "earlier.phenotypes.tsv"]
    if options["mask_founders"]:
        suffixes += [f"masked.{suffix}" for suffix in _GENOTYPE_FILES["plink"]]
    return suffixes


def _make_a(options: Options) -> list[str]:
    matrix = _MATRIX_FILES[options["format"]] if options["ids"] or options["dense"] else []
    return matrix + _tables(pedigree=True, ainv=options["inverse"])


def _make_g(options: Options) -> list[str]:
    matrix = _MATRIX_FILES[options["format"]]
    inverse = [f"inverse.{suffix}" for suffix in matrix if options["inverse"]]
    return [*matrix, *inverse, "matrix.yaml", "freq.tsv", "suspects.tsv"]


def _cluster(options: Options) -> list[str]:
    has_matrix = options["a_matrix"] or options["g_matrix"]
    return _tables(folds=True, rand=True, relationships=has_matrix, training=options["test_from"])


def _fit(options: Options) -> list[str]:
    folds, has_snps = options["folds"], options.get("genotypes")
    return _tables(
        cv=folds,
        base=folds,
        ebv=not folds or options["fold_ebvs"],
        fixed=True,
        variances=True,
        thresholds=options.get("categorical"),
        snp=has_snps,
        trained=has_snps,
    )


def _bayesc(options: Options) -> list[str]:
    return _fit(options) + _tables(trace=True, windows=not options["folds"])


def _mixed(options: Options) -> list[str]:
    is_wide = options["genetic"] != ["animal"] or any("(" in term for term in options["random"])
    stored = ["errors.npz", "interim.npz"]
    return (
        _fit(options)
        + stored
        + _tables(
            likelihood=True,
            random=True,
            residuals=options["residuals"],
            curves=options["at"],
            coefficients=is_wide,
            windows=options.get("gwas"),
        )
    )


def _publish(options: Options) -> list[str]:
    tables = _tables(published=True, percentiles=True, sires=True, trend=True)
    tables += _tables(changes=options["previous"], stability=options["previous"])
    return [*tables, "snapshot.npz", "xlsx", "html"]


def _validate(options: Options) -> list[str]:
    return _tables(
        validation=True, comparisons=True, calibration=True, influence=options["influence"]
    )


_RESULTS: dict[str, Callable[[Options], list[str]] | list[str]] = {
    "convert": _convert,
    "qc": _qc,
    "impute": _impute,
    "simulate": _simulate,
    "adjust": ["adjusted.tsv"],
    "deregress": ["debv.tsv"],
    "makeA": _make_a,
    "makeG": _make_g,
    "cluster": _cluster,
    "metafounders": ["scan.tsv", "assignment.tsv", "gamma.tsv"],
    "bayesc": _bayesc,
    "blup": _mixed,
    "gblup": _mixed,
    "ssgblup": _mixed,
    "predict": ["ebv.tsv", "curves.tsv"],
    "blend": ["ebv.tsv"],
    "publish": _publish,
    "validate": _validate,
    "report": ["html"],
    "study": [
        "html",
        "jobs.tsv",
        "validation.tsv",
        "comparisons.tsv",
        "relationships.tsv",
        "rand.tsv",
    ],
}

# The folders that commands keep beside their results.
FOLDERS = dict.fromkeys(("bayesc", "blup", "gblup", "ssgblup"), "checkpoint") | {"study": "runs"}


def expected_results(command: str, options: Options) -> list[str]:
    """The suffixes of what a command may write with these options, but for a page's figures."""
    results = _RESULTS[command]
    # A report drops nothing, and may read what a run under its own prefix dropped.
    dropped = _tables(dropped=command != "report")
    return (results(options) if callable(results) else results) + dropped

"""The command `impute`."""

from functools import partial
from pathlib import Path

import numpy as np

from genopred.api.inputs.genotypes import GENOTYPES_HELP, GenotypeFormat
from genopred.api.inputs.options import REQUIRED, option
from genopred.api.inputs.panels import merge_panels, without_mix_ups
from genopred.api.inputs.pedigree import PEDIGREE_HELP, PedigreeOptions
from genopred.api.outputs.genotypes import add_genotypes
from genopred.api.outputs.imputation import write_imputation
from genopred.api.runs.progress import progress
from genopred.api.runs.run import Run
from genopred.core.arrays import Dropped, Labels, Mask
from genopred.core.errors import InputError, some
from genopred.core.matching import positions
from genopred.data.genotypes.packed import Genotypes
from genopred.files.genotypes.haplotypes import SUFFIX, read_haplotypes, write_haplotypes
from genopred.files.genotypes.maps import read_map
from genopred.files.genotypes.writers import GenotypeOutput, check_writable
from genopred.files.inputs import is_same
from genopred.files.memory.held import held
from genopred.files.results.evaluations import expand
from genopred.methods.imputation.genome import MIN_PROBABILITY, impute
from genopred.methods.quality.merge import Merged
from genopred.methods.quality.sexes import known_sexes


class ImputeParameters(GenotypeFormat, PedigreeOptions):
    """The options of `impute`."""

    genotypes: list[Path] = option(
        REQUIRED, f"{GENOTYPES_HELP} Several files are merged to the union of their SNPs."
    )
    pedigree: Path | None = option(None, PEDIGREE_HELP)
    target: Path | None = option(
        None, "Impute to the SNPs of this panel alone: one of --genotypes, or a map."
    )
    reference: Path | None = option(
        None, "Prefix of an earlier run: impute to its SNPs, from its haplotypes."
    )
    min_probability: float = option(
        MIN_PROBABILITY,
        "A call that is less likely to be right stays missing; 0 fills every call.",
        ge=0,
        le=1,
    )
    chromosomes: list[str] = option(
        ["all"], "Impute and write these: all, autosomes, or labels and ranges such as 1-29,X."
    )
    parts: list[Path] = option(
        [],
        "Put together runs that differ from this one only in --chromosomes: their prefixes, or a "
        "pattern such as 'parts/*.haplotypes.npz'.",
    )
    format: list[GenotypeOutput] = option(
        ["plink"], "The formats of the imputed genotypes. A VCF is phased."
    )


def _on_target(parameters: ImputeParameters, target: Path, merged: Merged) -> Mask:
    for path, source in zip(parameters.genotypes, merged.sources, strict=True):
        own, named = held(path), held(target)
        if own.source is named.source if own and named else is_same(path, target):
            return source.rows >= 0
    names, wanted = merged.genotypes.snps.name, read_map(target).snps.name
    if not (on_target := positions(names, wanted) >= 0).any():
        raise InputError(
            f"--target: {target} has none of the genotypes' SNPs; it has {some(wanted, 3)}, and "
            f"they have {some(names, 3)}"
        )
    return on_target


def _read(parameters: ImputeParameters, run: Run) -> tuple[Genotypes, Labels, list[Labels]]:
    """The merged genotypes, the densest file of each animal, and what the files say of them."""
    panels = parameters.read_panels(parameters.genotypes, run)
    merged = merge_panels(panels, parameters.genotypes, run, shared_only=False)
    genotypes, files = merged.genotypes, np.empty(merged.genotypes.n_animals, object)
    for number in np.argsort([panel.genotypes.n_snps for panel in panels], kind="stable"):
        files[merged.sources[number].animals] = str(parameters.genotypes[number])
    if parameters.target:
        on_target = _on_target(parameters, parameters.target, merged)
        run.drop([Dropped("snp", genotypes.snps.name[~on_target], "not on --target")])
        genotypes = genotypes.keep_snps(on_target)
    genotypes, kept = without_mix_ups(genotypes, merged, run)
    return genotypes, files[kept], [panel.fam for panel in panels if panel.fam is not None]


def execute(parameters: ImputeParameters, run: Run) -> None:
    """Impute several chips to one panel, and fill missing calls."""
    if parameters.target and parameters.reference:
        raise InputError("--reference sets the SNPs to impute to, so leave out --target")
    reference = read_haplotypes(parameters.reference) if parameters.reference else None
    parts = [read_haplotypes(path) for given in parameters.parts for path in expand(given)]
    file = parameters.read_pedigree(parameters.pedigree, run) if parameters.pedigree else None
    genotypes, files, fams = _read(parameters, run)
    formats = parameters.format if run.writes_results else []
    for form in formats:
        check_writable(form, genotypes)
    pedigree = None
    if file:
        pedigree = parameters.pedigree_for(file, genotypes.ids, "--genotypes", run)[0].pedigree
    imputation = impute(
        genotypes,
        pedigree,
        reference,
        sexes=known_sexes(genotypes.ids, fams, pedigree),
        chromosomes=parameters.chromosomes,
        min_probability=parameters.min_probability,
        seed=parameters.seed,
        parts=parts,
        progress=partial(progress, "imputing"),
    )
    write_imputation(imputation, files, run)
    add_genotypes(run, imputation.genotypes, formats, fams, haplotypes=imputation.haplotypes)
    run.keep(SUFFIX, imputation.haplotypes)
    if run.writes_results:
        write_haplotypes(run.path(SUFFIX), imputation.haplotypes)

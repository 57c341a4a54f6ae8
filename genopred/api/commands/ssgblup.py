"""genopred ssgblup"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from genopred.api.inputs.further_relationships import Sources
from genopred.api.inputs.genomic_model import GenomicOptions, Share
from genopred.api.inputs.metafounder_model import MetafounderOptions
from genopred.api.inputs.options import REQUIRED, option
from genopred.api.inputs.pedigree import PEDIGREE_HELP
from genopred.api.outputs.genomic import tabulate_genomic_fits
from genopred.api.runs.run import Run
from genopred.core.errors import InputError
from genopred.files.matrices.reader import matrix_record
from genopred.methods.blup import Ancestry, Relatedness, single_step_relatedness
from genopred.model.groups import GroupPrior
from genopred.relationships.blend import Blend, Tune
from genopred.relationships.genomic import Genomic


class SsgblupParameters(GenomicOptions, MetafounderOptions):
    """The options of single-step BLUP, from a pedigree and genotypes."""

    pedigree: Path = option(REQUIRED, PEDIGREE_HELP)
    freq: str = option(
        "base",
        "The allele frequencies that centre G: those of the pedigree's base, as estimated from the "
        "genotypes; observed (also the default with --tune none); half; or a file with the "
        "columns snp, freq and optionally allele.",
    )
    g_weight: list[Share] = option(
        [0.95],
        "Blend w·G + (1 - w)·A22. A list fits each, for comparison by AIC or by validation.",
        min_length=1,
    )
    tune: Tune = option(
        "means",
        "Scale the blend to the mean diagonal and off-diagonal of A22, and shift it there unless "
        "--freq is base.",
    )
    tau: float = option(1.0, "Weight of the inverse of the blended G in the inverse of H.", gt=0)
    omega: float = option(1.0, "Weight of the inverse of A22, which is subtracted there.")
    groups_in: Literal["h", "a"] = option(
        "h",
        "Where unknown-parent groups stand: in all of H, like BLUPF90's exact_upg, or in the "
        "inverse of A alone, as by default there. That needs given variances.",
    )

    @property
    def is_observed(self) -> bool:
        return self.freq.lower() in ("observed", "base")  # it is the pedigree that centres it anew

    def group_prior(self, given: dict[tuple[str, str], float]) -> GroupPrior | Literal["fixed"]:
        prior = super().group_prior(given)
        if self.groups_in == "h":
            return prior
        if self.gwas:
            raise InputError("--groups-in a has no likelihood, and so no tests: --gwas needs h")
        if not (self.variances or self.var_genetic):
            raise InputError(
                "--groups-in a has no likelihood for REML: estimate the variances with "
                "--groups-in h, and give them as --variances"
            )
        return replace(GroupPrior.vague() if prior == "fixed" else prior, pedigree_only=True)

    @model_validator(mode="after")
    def _g_suits_metafounders(self) -> Self:
        if not self.metafounders:
            return self
        needed = {"tune": "none"} | ({"freq": "half", "scale": "2pq"} if self.genotypes else {})
        for name, value in needed.items():
            given = getattr(self, name).lower().replace("0.5", "half")
            if name in self.model_fields_set and given != value:
                raise ValueError(f"--metafounders needs --{name} {value}, not {given}")
            setattr(self, name, value)
        return self

    @model_validator(mode="after")
    def _untuned_g_stays(self) -> Self:
        if self.tune == "none" and "freq" not in self.model_fields_set:
            self.freq = "observed"
        return self


def _check_stored_g(path: Path) -> None:
    record = matrix_record(path)
    found = [str(record.get(key)).lower() for key in ("freq", "scale")]
    changed = record.get("tune") == "means" or record.get("g_weight", 1) != 1
    if changed or found not in (["half", "2pq"], ["0.5", "2pq"]):
        raise InputError(
            f"{path}: --metafounders needs the G of makeG --freq half, not blended, tuned or "
            "scaled; make it so, or give --genotypes"
        )


def execute(parameters: SsgblupParameters, run: Run) -> None:
    """Read the inputs, fit every trait and fold, and make the tables."""
    if parameters.metafounders and parameters.g_matrix:
        _check_stored_g(parameters.g_matrix)
    records = parameters.read_records(run)
    source = parameters.genomic_source(run)
    file, genotyped = parameters.model_pedigree(
        parameters.pedigree, records, run, (source.ids, source.path)
    )
    pedigree = file.pedigree
    duplicates = parameters.duplicate_samples(source.samples, run, (pedigree, genotyped))
    twin_sets = duplicates.kept_sets(genotyped, len(pedigree))
    source = parameters.without_genotypes(source, duplicates.doubtful, run)
    genotyped = genotyped[~duplicates.doubtful]
    records = parameters.place_records(
        records, pedigree.ids, file.table.path, "no pedigree", run, pedigree
    )
    is_tuned = bool(source.stored and source.stored.tuned)
    if is_tuned and parameters.tune == "none":
        run.unused("tune", because="--g-matrix is already tuned")
    ancestry = parameters.ancestry(file, run)
    # Frequencies that makeG was given stand.
    is_given = source.stored and str(source.stored.freq).lower() not in ("observed", "none")
    at_base = parameters.freq.lower() == "base" and not is_given

    def note(blends: list[Blend]) -> None:
        run.summary["blends"] = [vars(blend) for blend in blends]  # of the last SNP weights

    def single_step(g: Genomic, ancestry: Ancestry) -> Relatedness:
        return single_step_relatedness(
            ancestry,
            g,
            genotyped,
            source.weights,
            note=note,
            centred_at_half=source.centred_at_half,
            tune=parameters.tune == "means" and not is_tuned,
            at_base=at_base,
            tau=parameters.tau,
            omega=parameters.omega,
        )

    def relate(g: Genomic) -> Relatedness:
        return parameters.relatedness(file, ancestry, records, partial(single_step, g), genotyped)

    markers = (source.coding, genotyped) if source.coding else None
    further = Sources(pedigree, markers, has_stored_g=not markers, is_single_step=True)
    tabulate_genomic_fits(parameters, records, source, relate, further, run, twin_sets, genotyped)

"""genopred ssgblup"""

from functools import partial
from pathlib import Path

from genopred.cli.genomic_model import GenomicOptions, Share
from genopred.cli.mixed_output import evaluate
from genopred.cli.options import REQUIRED, option
from genopred.cli.pedigree_input import PEDIGREE_HELP
from genopred.cli.run import Run
from genopred.genomic.blend import Blend, Tune
from genopred.mixed.relationship import Relationship
from genopred.mixed.single_step import SingleStep, pedigree_means


class Parameters(GenomicOptions):
    pedigree: Path = option(REQUIRED, PEDIGREE_HELP)
    g_weight: list[Share] = option(
        [0.95],
        "Blend w·G + (1 - w)·A22. A list fits each, for comparison by AIC or by validation.",
        min_length=1,
    )
    tune: Tune = option(
        "means", "Shift and scale the blend to the mean diagonal and off-diagonal of A22."
    )
    tau: float = option(1.0, "Weight of the inverse of the blended G in the inverse of H.", gt=0)
    omega: float = option(1.0, "Weight of the inverse of A22, which is subtracted there.")


def execute(parameters: Parameters, run: Run) -> None:
    records = parameters.read_records(run)
    source = parameters.genomic_source(run)
    file, genotyped = parameters.model_pedigree(
        parameters.pedigree, records, run, (source.ids, source.path)
    )
    pedigree = file.pedigree
    records = parameters.match_records(records, pedigree.ids, file.table.path, "no pedigree", run)
    a = parameters.pedigree_relationship(file, from_base=source.centred_at_half)
    blends = [Blend(weight) for weight in source.weights]
    if parameters.tune == "means" and not (source.stored and source.stored.tuned):
        level = pedigree_means(a, genotyped)
        blends = [Blend.tuned(weight, source.means, level) for weight in source.weights]
    run.summary["blends"] = [vars(blend) for blend in blends]

    def single_step(blend: Blend) -> Relationship:
        return SingleStep(a, genotyped, source.form, blend, parameters.tau, parameters.omega)

    relationships = {blend.weight: partial(single_step, blend) for blend in blends}
    markers = (source.coding, genotyped) if source.coding else None
    records, groups = parameters.with_dams(records, pedigree), parameters.parent_groups(pedigree)
    evaluate(parameters, records, relationships, run, groups, markers)

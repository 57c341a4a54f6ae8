"""genopred blup"""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from genopred.api.inputs.further_relationships import Sources
from genopred.api.inputs.metafounder_model import MetafounderOptions
from genopred.api.inputs.options import option
from genopred.api.inputs.pedigree import PEDIGREE_HELP
from genopred.api.outputs.mixed import tabulate_fits
from genopred.api.runs.run import Run
from genopred.methods.blup import Relatedness, pedigree_relatedness


class BlupParameters(MetafounderOptions):
    """The options of BLUP from a pedigree."""

    pedigree: Path | None = option(None, f"{PEDIGREE_HELP} Required, unless --genetic is none.")

    @model_validator(mode="after")
    def _pedigree_where_needed(self) -> Self:
        if self.has_genetic and not self.pedigree:
            raise ValueError(f"--pedigree is required, unless --genetic is none: {PEDIGREE_HELP}")
        return self


def execute(parameters: BlupParameters, run: Run) -> None:
    """Read the inputs, fit every trait and fold, and make the tables."""
    records = parameters.read_records(run)
    ids, source, pedigree, relatedness = records.ids, parameters.phenotypes, None, Relatedness({})
    if parameters.pedigree:
        file, _ = parameters.model_pedigree(parameters.pedigree, records, run)
        ids, source, pedigree = file.pedigree.ids, file.table.path, file.pedigree
    records = parameters.place_records(records, ids, source, "no pedigree", run, pedigree)
    if parameters.pedigree:
        ancestry = parameters.ancestry(file, run)
        relatedness = parameters.relatedness(file, ancestry, records, pedigree_relatedness)
    records, relatedness = Sources(pedigree).complete(
        parameters.specification, records, relatedness
    )
    tabulate_fits(parameters, records, relatedness, run)

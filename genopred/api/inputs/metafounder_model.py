"""What blup and ssgblup assume of unknown parents: `--metafounders` and `--unknown-parents`."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from genopred.api.inputs.metafounders import read_metafounders
from genopred.api.inputs.mixed import MixedOptions
from genopred.api.inputs.options import option
from genopred.api.inputs.pedigree import METAFOUNDERS_HELP, TIME_NAMES, PedigreeFile
from genopred.api.runs.run import Run
from genopred.core.arrays import Floats, Ints
from genopred.core.errors import InputError
from genopred.data.pedigree.bulls import BullPedigree
from genopred.data.records import Records
from genopred.files.pedigree.inbreeding import read_inbreeding
from genopred.files.results.proofs import is_proof
from genopred.methods.blup import Ancestry, Relatedness
from genopred.methods.unknown_parents import UnknownParents

log = logging.getLogger(__name__)

_NONE = np.zeros(0, np.int64)


def _birth_years(file: PedigreeFile) -> Floats:
    """NaN where the pedigree gives none. Nobody asked for them, so a fault stops nothing."""
    try:
        if (column := file.table.find(*TIME_NAMES)) is not None:
            return file.years(column)
    except InputError as error:
        log.warning(f"cohorts do without the pedigree's births: {error}")
    return np.full(len(file.pedigree), np.nan)


class MetafounderOptions(MixedOptions):
    """The options of a mixed model whose pedigree may descend from metafounders."""

    unknown_parents: Literal["auto", "base", "cohort"] = option(
        "auto",
        "Unknown parents are unselected base animals, as in the textbook, or like the known "
        "parents of their cohort. Auto takes cohorts where the records show selection.",
    )
    metafounders: Path | None = option(None, METAFOUNDERS_HELP)
    metafounder_weights: Literal["equal", "founders"] = option(
        "founders",
        "How metafounders count in the means of Gamma that rescale the genetic variance: by "
        "their numbers of founders, or alike, as published.",
    )

    inbreeding_file: Path | None = option(
        None, "A table of ID and inbreeding, to build the inverse of A from; other animals have 0."
    )

    @model_validator(mode="after")
    def _metafounders_stand_alone(self) -> Self:
        others = self.given("groups_by", "ignore_inbreeding", "inbreeding_file")
        if self.metafounders and (self.groups or others):
            other = "--groups" if self.groups else others[0]
            raise ValueError(f"--metafounders cannot be combined with {other}")
        if self.ignore_inbreeding and self.inbreeding_file:
            raise ValueError("give --ignore-inbreeding or --inbreeding-file, not both")
        return self

    def ancestry(self, file: PedigreeFile, run: Run) -> Ancestry:
        """The pedigree with its metafounders, or else with any groups."""
        if not self.metafounders:
            groups = self.parent_groups(file.pedigree)
            ancestry = Ancestry(file.pedigree, groups, ignore_inbreeding=self.ignore_inbreeding)
            if path := self.inbreeding_file:
                given = read_inbreeding(path, file.pedigree.ids, file.table.path)
                ancestry = replace(ancestry, inbreeding=given)
            return ancestry
        metafounders = read_metafounders(self.metafounders, file, run)
        equal = self.metafounder_weights == "equal"
        ratio = metafounders.published_variance_ratio if equal else metafounders.variance_ratio
        run.summary["genetic_variance_factor"] = 1 / ratio
        log.info(
            f"genetic variances are rescaled by {1 / ratio:.4f} for the metafounders; those "
            "given and those written are on the base of unrelated founders"
        )
        return Ancestry(file.pedigree, metafounders=metafounders, variance_ratio=ratio)

    def _against_cohorts(self, ancestry: Ancestry) -> str | None:
        """What in the model has no place for them, if anything."""
        if others := self.given("metafounders", "ignore_inbreeding", "inbreeding_file"):
            return others[0]
        if ancestry.groups and (
            self.group_effects == "fixed" or getattr(self, "groups_in", "") == "a"
        ):
            return "fixed groups or --groups-in a"
        if self.specification.carriers or isinstance(ancestry.pedigree, BullPedigree):
            return "a sire model or a pedigree of bulls"
        return None

    def relatedness(
        self,
        file: PedigreeFile,
        ancestry: Ancestry,
        records: Records,
        relate: Callable[[Ancestry], Relatedness],
        genotyped: Ints = _NONE,
    ) -> Relatedness:
        """What `relate` makes of the ancestry, with the unknown parents that were asked for."""
        obstacle, always = self._against_cohorts(ancestry), self.unknown_parents == "cohort"
        if always and obstacle:
            raise InputError(f"--unknown-parents cohort cannot be combined with {obstacle}")
        # Without genotypes, groups are enough.
        are_groups_enough = ancestry.groups and not len(genotyped)
        # Proofs give back their EBVs only under the relationships that deregressed them.
        is_plain = not always and (are_groups_enough or all(map(is_proof, records.traits)))
        if is_plain or self.unknown_parents == "base" or not self.has_genetic:
            return relate(ancestry)
        years = partial(_birth_years, file)
        choice = UnknownParents(ancestry, records, self.specification, years, genotyped, always)
        if not obstacle:
            return choice.relatedness(relate)
        is_reml = not (self.variances or self.var_genetic)
        if is_reml and len(genotyped) and choice.matter_in(records):
            log.warning(
                f"the herd is selected and lacks many parents, where REML with {obstacle} finds "
                "too little genetic variance; estimate it without, and give that as --variances"
            )
        return relate(ancestry)

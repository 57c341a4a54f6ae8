"""The pedigree of the animals that `predict` evaluates, with the groups of the fit."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from genopred.api.inputs.options import option
from genopred.api.inputs.pedigree import PEDIGREE_HELP, PedigreeFile, PedigreeTypeOptions
from genopred.api.runs.run import Run
from genopred.core.arrays import Labels
from genopred.core.errors import InputError, counted, some
from genopred.core.matching import positions
from genopred.data.pedigree.bulls import BullPedigree
from genopred.data.pedigree.grouping import nearest_groups
from genopred.data.pedigree.pedigree import Groups, Pedigree
from genopred.data.stored_fit import StoredFit

log = logging.getLogger(__name__)


class NewAnimalOptions(PedigreeTypeOptions):
    """Where the parents of new animals come from."""

    pedigree: Path | None = option(
        None, f"{PEDIGREE_HELP} The new animals' rows are enough after blup or ssgblup."
    )
    metafounders: Path | None = option(
        None, "For new animals with an unknown parent: a prefix whose assignment.tsv lists them."
    )

    def _with_origins(self, file: PedigreeFile, fit: StoredFit) -> Pedigree:
        """The pedigree with groups under the names that the fit has for them."""
        from genopred.api.inputs.groups import GroupOptions
        from genopred.files.results.metafounders import paths_of, read_assignment
        from genopred.relationships.metafounders import lacks_parent

        pedigree = file.pedigree
        if self.metafounders:
            path, wanted = paths_of(self.metafounders)[0], lacks_parent(pedigree)
            assignment, names = read_assignment(path, pedigree.ids, wanted, None, ())
            return replace(pedigree, groups=Groups(names, assignment, assignment))
        rule = GroupOptions.model_validate(fit.group_options)
        if not rule.groups_by:
            return pedigree
        pedigree = rule.grouped_by_rule(file, least=1)
        assert pedigree.groups is not None
        if not rule.time_column_of_groups():
            return pedigree
        names = nearest_groups(pedigree.groups.names, fit.origins)
        return replace(pedigree, groups=replace(pedigree.groups, names=names))

    def new_pedigree(self, fit: StoredFit, genotyped: Labels, run: Run) -> PedigreeFile | None:
        """The pedigree with every `genotyped` animal, if one was given."""
        if not self.pedigree:
            return None
        if isinstance(fit.pedigree, BullPedigree):
            self.pedigree_type = "sire-mgs"
        elif self.of_bulls and fit.has_pedigree:
            raise InputError("--pedigree-type sire-mgs: the fit's pedigree had dams")
        columns = fit.group_options.get("groups_by", [])
        is_named = bool(fit.group_options.get("groups")) and not columns
        file = self.read_pedigree(self.pedigree, run, named_groups=is_named, columns=columns)
        # Those that the fit has need no row.
        is_known = positions(genotyped, np.append(fit.pedigree.ids, file.pedigree.ids)) >= 0
        if len(absent := genotyped[~is_known]) == len(genotyped) > 0:
            raise InputError(
                f"{self.pedigree} has none of the genotyped animals: they are {some(absent, 3)}, "
                f"and it has {some(file.pedigree.ids, 3)}"
            )
        if len(absent):
            log.warning(
                f"{self.pedigree} lacks {counted(len(absent), 'genotyped animal')}, whose parents "
                f"count as unknown: {some(absent)}"
            )
            run.summary["animals_not_in_pedigree"] = len(absent)
        added = genotyped[positions(genotyped, file.pedigree.ids) < 0]
        rows = np.append(file.rows, np.full(len(added), -1))
        file = replace(file, pedigree=file.pedigree.with_founders(added), rows=rows)
        return replace(file, pedigree=self._with_origins(file, fit)) if len(fit.origins) else file

"""BLUP, GBLUP and the single step: the relationships and base of each, and the fits of a run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import groupby

import numpy as np

from genopred.core.arrays import Floats, Ints, Mask
from genopred.data.pedigree.conditional import Conditional
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.records import Records
from genopred.inference.fit import Fit
from genopred.inference.tasks import FitSettings, fit_tasks
from genopred.model.groups import GroupPrior, ParentGroups
from genopred.model.specification import ADDITIVE
from genopred.model.tasks import Task
from genopred.relationships.blend import Blend
from genopred.relationships.cohort_pedigree import CohortRelationship
from genopred.relationships.gblup import BlendedRelationship
from genopred.relationships.genomic import Genomic
from genopred.relationships.metafounder_pedigree import MetafounderRelationship
from genopred.relationships.metafounders import Metafounders
from genopred.relationships.pedigree import PedigreeRelationship, founder_base
from genopred.relationships.relationship import Relationship
from genopred.relationships.single_step import SingleStep

ByWeight = Mapping[float, Callable[[], Relationship]]


def _nothing_else(_: Task) -> None:
    """Every fit takes the same relationships."""


@dataclass(frozen=True, eq=False)
class Relatedness:
    """How the animals of an evaluation are related, at each weight of G that is to be fitted.

    Each relationship is made when its turn comes, so that only one holds its matrices. `founders`
    are set where the model leaves their mean EBV free, so that it must be stated. A model without
    a genetic effect may have none `by_weight`, and a fit may need those and the groups of
    another `instead`.
    """

    by_weight: ByWeight
    groups: ParentGroups | None = None
    founders: Mask | None = None
    others: Mapping[str, Relationship] = field(default_factory=dict)  # that terms name with ~
    blended: Mapping[str, Callable[[float], Relationship]] = field(default_factory=dict)  # like G
    instead: Callable[[Task], "Relatedness | None"] = _nothing_else

    def at(self, weight: float) -> dict[str, Relationship]:
        """Every relationship by name, with this weight of G."""
        own = {ADDITIVE: self.by_weight[weight]()} if self.by_weight else {}
        return {**self.others, **{name: k(weight) for name, k in self.blended.items()}, **own}


@dataclass(frozen=True)
class Ancestry:
    """A pedigree, and what is assumed of its unknown parents: groups, metafounders or cohorts.

    `variance_ratio` is that of the metafounders, if not their own.
    """

    pedigree: Pedigree
    groups: ParentGroups | None = None
    metafounders: Metafounders | None = None
    variance_ratio: float | None = None
    ignore_inbreeding: bool = False
    inbreeding: Floats | None = None  # for the inverse of A, if not the pedigree's own
    cohort: Ints | None = None  # of each animal, whose unknown parents are like the known there

    def relatedness(
        self, a: PedigreeRelationship, by_weight: ByWeight, *, free_base: bool = False
    ) -> Relatedness:
        """These relationships, which rest on `a`, with their groups and founders."""
        groups, is_free = self.groups, free_base or self.groups or self.metafounders
        if groups and isinstance(a, CohortRelationship):
            groups = replace(groups, flow=groups.flow.through(a))
        return Relatedness(by_weight, groups, self.pedigree.is_founder if is_free else None)

    def relationship(self, *, genomic: bool, free_base: bool = False) -> PedigreeRelationship:
        """A or A^Γ. With a `free_base` or groups, reliabilities refer to the founders' mean."""
        if self.metafounders:
            # One metafounder alone leaves the pedigree model as it was, with that as its base.
            several = len(self.metafounders.names) > 1
            return MetafounderRelationship(
                self.metafounders, self.variance_ratio, from_founders=genomic or several
            )
        base = founder_base(self.pedigree) if free_base or self.groups else None
        if self.cohort is not None:
            return CohortRelationship(self.pedigree, self.cohort, base)
        ignore = self.ignore_inbreeding
        return PedigreeRelationship(
            self.pedigree, ignore_inbreeding=ignore, base=base, inbreeding=self.inbreeding
        )


def pedigree_relatedness(ancestry: Ancestry) -> Relatedness:
    """The relatedness of the pedigree alone."""
    a = ancestry.relationship(genomic=False)
    return ancestry.relatedness(a, {1: lambda: a})


def genomic_relatedness(
    g: Genomic, weights: Sequence[float], groups: ParentGroups | None, *, centred_at_half: bool
) -> Relatedness:
    """The relatedness of GBLUP. Where G or groups leave the level free, the base is the mean."""
    base = np.full(g.size, 1 / g.size) if centred_at_half or groups else None
    by_weight = {weight: partial(BlendedRelationship, g, weight, base) for weight in weights}
    return Relatedness(by_weight, groups)


def single_step_relatedness(
    ancestry: Ancestry,
    g: Genomic,
    genotyped: Ints,
    weights: Sequence[float],
    *,
    note: Callable[[list[Blend]], None],
    centred_at_half: bool,
    tune: bool,
    at_base: bool,
    tau: float = 1.0,
    omega: float = 1.0,
) -> Relatedness:
    """The relatedness of a single step. Once a fit needs it, `note` gets the blend at each weight.

    `at_base` centres G anew, on the least-squares estimate of the base's allele frequencies
    (McPeek et al. 2004), whatever it was centred on.
    """
    a = ancestry.relationship(genomic=True, free_base=centred_at_half)

    @cache
    def shared() -> tuple[Genomic, list[Blend], Conditional]:
        centred, conditional = g, a.conditional(genotyped)
        if at_base:
            worth = conditional.solve(np.ones((g.size, 1)))[:, 0]
            centred = g.about(worth / worth.sum())
        if tune:
            means = centred.means(), a.means_among(genotyped)
            blends = [Blend.tuned(weight, *means) for weight in weights]
        else:
            blends = [a.blend(weight) for weight in weights]
        if at_base:
            blends = [blend.at_base(float(1 / worth.sum())) for blend in blends]
        note(blends)
        return centred, blends, conditional

    def h(place: int) -> SingleStep:
        centred, blends, conditional = shared()
        return SingleStep(a, genotyped, centred, blends[place], tau, omega, conditional=conditional)

    by_weight = {weight: partial(h, place) for place, weight in enumerate(weights)}
    return ancestry.relatedness(a, by_weight, free_base=centred_at_half)


def evaluate(
    tasks: list[Task], records: Records, relatedness: Relatedness, settings: FitSettings
) -> Iterator[tuple[float, Task, Fit]]:
    """Each task's fit at each weight of G. Delete a fit before asking for the next."""
    count = len(relatedness.by_weight)
    is_whole = all(task.scheme is None for task in tasks)
    specification = settings.specification
    if relatedness.groups and relatedness.groups.are_many and specification.groups == "fixed":
        specification = replace(specification, groups=GroupPrior.vague())
    settings = replace(
        settings,
        specification=specification,
        n_settings=count,
        compares_likelihoods=count > 1 and is_whole,
    )
    for instead, group in groupby(tasks, relatedness.instead):
        alike, own = list(group), relatedness
        if instead:
            own = replace(relatedness, by_weight=instead.by_weight, groups=instead.groups)
        for weight in own.by_weight or [1]:
            settings = replace(settings, weight=weight, groups=own.groups)
            for task, result in fit_tasks(alike, records, own.at(weight), settings):
                yield weight, task, result
                del result  # it holds this weight's matrices

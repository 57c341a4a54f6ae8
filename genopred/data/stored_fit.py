"""What a fit keeps of itself, so that new animals can be evaluated without its records."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from genopred.core.arrays import Floats, Labels, Mask
from genopred.data.genotypes.effects import SnpEffects
from genopred.data.pedigree.pedigree import Pedigree

RECENT, UNGROUPED = -2, -1  # the last rows of `Values.ebv` and `Values.score`


@dataclass(frozen=True)
class Value:
    """One breeding value of a fit: a trait's direct or maternal one, or that at a point of a curve.

    What a fit does not tell is NaN.
    """

    trait: str
    prefix: str  # of its columns, as in maternal_ebv
    at: str
    weights: dict[str, float]  # on the traits of the table of SNP effects
    variance: float = np.nan  # genetic
    explained: float = np.nan  # the share of a Mendelian deviation that the SNP effects predict
    prior: float = 1.0  # a young animal's variance about the base, less F, in genetic variances
    score_variance: float = np.nan  # among the genotyped animals
    usual: float = np.nan  # the reliability of a new animal's score, whoever its parents are
    # Where unknown parents are like their cohort's known ones: EBVs, and below scores, less
    # an `UNGROUPED` parent's. They are of the last cohort's sires and dams, and then of the lags
    # of sires, dams and founders' parents.
    cohort: list[list[float]] = field(default_factory=list)

    def effects(self, by_trait: dict[str, SnpEffects]) -> SnpEffects:
        """Its SNP effects, from those of the table."""
        parts = [(weight, by_trait[name]) for name, weight in self.weights.items()]
        effects = np.sum([weight * part.effects for weight, part in parts], axis=0)
        offset = sum(weight * part.offset for weight, part in parts)
        return replace(parts[0][1], effects=effects, offset=offset)


@dataclass(frozen=True)
class Values:
    """Animals by breeding values.

    After the animals, `ebv` and `score` have a row for each group or metafounder, one for the
    `RECENT` unknown parents, and one for the `UNGROUPED`. With metafounders, `pev` has all but
    that last one.
    """

    ebv: Floats
    score: Floats  # by the SNP effects; without a genotype, the score that is to be expected
    pev: Floats
    reliability: Floats
    common: Floats  # the part of the PEV that an animal shares with the young ones
    n_records: Floats
    # What an animal has of each because its unknown parents are like their cohort, and no base
    # animals. Where no fit had cohorts, these have no rows.
    ebv_by_cohort: Floats
    score_by_cohort: Floats

    @classmethod
    def side_by_side(cls, parts: Sequence["Values"]) -> "Values":
        """The breeding values of several fits to the same animals."""

        def joined(arrays: Sequence[Floats]) -> Floats:
            rows = max(map(len, arrays))
            return np.hstack([a if len(a) else np.zeros((rows, a.shape[1])) for a in arrays])

        return cls(*map(joined, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class StoredFit:
    """The animals of a fit and their breeding values."""

    pedigree: Pedigree
    genotyped: Mask
    listed: list[Value]
    values: Values
    origins: Labels  # the groups or metafounders
    has_ungrouped: bool = True  # whether unknown parents without either stand for themselves
    group_options: dict[str, Any] = field(default_factory=dict)  # that made the groups
    kinship: float = 0.0  # the mean relationship among the young animals
    # With metafounders, for each row of `pev`: what Γ adds to an offspring's Mendelian variance.
    gametic: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def has_pedigree(self) -> bool:
        """Whether the fit related its animals by their parents. If not, all are founders here."""
        return not self.pedigree.is_founder.all()

    def of_each(self, name: str) -> Floats:
        """This number of each `Value`."""
        return np.array([getattr(value, name) for value in self.listed], float)

    def only(self, columns: list[int]) -> "StoredFit":
        """The same with these breeding values alone."""
        values = Values(*(array[:, columns] for array in vars(self.values).values()))
        return replace(self, listed=[self.listed[column] for column in columns], values=values)

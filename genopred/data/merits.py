"""The breeding values of one or several fits, on one list of animals."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from genopred.core.arrays import Floats, Ints, Labels, Mask
from genopred.data.error_blocks import ErrorBlocks


class ProbabilityScale(NamedTuple):
    """What turns the EBVs of a categorical trait into probabilities."""

    thresholds: Floats
    deviation: float
    counts: Ints  # the records in each category
    lowest: str  # the first category's label


@dataclass(frozen=True, eq=False)
class Merit:
    """One kind of breeding value. An animal that lacks it has NaN."""

    name: str
    trait: str  # whose records it is about; an index has none
    ebv: Floats
    pev: Floats
    reliability: Floats
    evaluated: Floats  # `ebv` before any calves were added, so that these move no base or rank
    n_records: Floats
    variance: float  # genetic
    is_exact: bool  # whether the reliabilities are
    effect: str = ""  # such as maternal
    at: str = ""  # a point or a sum of a curve
    liability: ProbabilityScale | None = None
    weights: dict[str, float] = field(default_factory=dict)  # of the others, in a sum
    stated: dict[str, float] = field(default_factory=dict)  # the same as they were given

    @property
    def prior(self) -> Floats:
        """Each animal's variance, of which its reliability is a share."""
        usual = np.full(len(self.pev), self.variance)
        return np.divide(self.pev, 1 - self.reliability, out=usual, where=self.reliability < 1)


@dataclass(eq=False)
class Merits:
    """All that is to be published of some animals."""

    ids: Labels
    genotyped: Floats  # 1, 0, or NaN where no fit says
    shown: Mask  # all but those of an evaluation that only gives some calves their base
    by_name: dict[str, Merit] = field(default_factory=dict)
    # Genetic, of the pairs that were fitted together, in both orders.
    correlations: dict[tuple[str, str], float] = field(default_factory=dict)
    # With each animal's row in them: -1 where it has none, or its EBVs have been replaced.
    blocks: list[tuple[ErrorBlocks, Ints]] = field(default_factory=list)

    def correlation(self, first: str, second: str) -> float:
        """As the fits had it: traits of separate models are uncorrelated."""
        return 1.0 if first == second else self.correlations.get((first, second), 0.0)

    def records_behind(self, merit: Merit) -> Floats:
        """Each animal's own records of the traits that bear on a value."""
        parts = merit.weights or [merit.name]
        by_trait = {
            other.trait: other.n_records
            for other in self.by_name.values()
            if any(self.correlation(part, other.name) for part in parts)
        }
        return np.nansum(list(by_trait.values()), axis=0)


class Standing(NamedTuple):
    """One kind of breeding value, as far as a later run compares itself with it."""

    ebv: Floats
    pev: Floats
    records: Floats
    variance: float
    is_exact: bool
    definition: str  # of a sum
    weights: str = "{}"  # as `Merit.weights`, in JSON


class Snapshot(NamedTuple):
    """What was known of some animals at one run. Without a pedigree, `parents` has no rows."""

    ids: Labels
    parents: Ints  # a row of sires and one of dams: positions in `ids`, or -1
    genotyped: Floats
    standings: dict[str, Standing]

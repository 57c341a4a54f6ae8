"""The records that predictions are held against."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genopred.adjustment import residuals
from genopred.arrays import Dropped, Floats, Ints, Labels, Mask, labels
from genopred.errors import InputError
from genopred.model.records import Factor, Records


@dataclass(frozen=True)
class Responses:
    """An animal may have several."""

    records: Records  # of one trait
    adjusted: Floats  # for the effects, as estimated from all records
    reliabilities: Floats
    groups: Labels

    @classmethod
    def unadjusted(cls, records: Records) -> "Responses":
        count = len(records)
        return cls(records, records.values[:, 0], np.ones(count), np.full(count, "", object))

    @property
    def name(self) -> str:
        return self.records.traits[0]

    @cached_property
    def ids(self) -> Labels:
        return self.records.ids[self.records.animal]

    @property
    def values(self) -> Floats:
        return self.records.values[:, 0]

    @property
    def weights(self) -> Floats:
        return self.records.weights[:, 0]

    def take(self, rows: Ints | Mask) -> "Responses":
        return Responses(
            self.records.take(rows),
            self.adjusted[rows],
            self.reliabilities[rows],
            self.groups[rows],
        )


def usable(
    responses: Responses, by: Factor | None, min_reliability: float, source: object
) -> tuple[Responses, list[Dropped]]:
    """Those that are complete and reliable enough, adjusted for their effects and grouped `by`."""
    faults = {
        "no reliability": ~(responses.reliabilities > 0),
        "reliability below --min-reliability": responses.reliabilities < min_reliability,
    }
    if by:
        responses = replace(responses, groups=labels([*by.levels, ""])[by.codes])
        faults[f"{by.name} is missing"] = by.codes < 0
    kept, dropped = ~np.isnan(responses.values), []
    for reason, faulty in faults.items():
        dropped.append(
            Dropped("record", responses.ids[kept & faulty], f"{responses.name}: {reason}")
        )
        kept &= ~faulty
    if not kept.any():
        causes = "".join(f"; {part.reason}" for part in dropped if len(part.ids))
        raise InputError(f"{source}: no usable record of {responses.name} is left{causes}")
    responses = responses.take(kept)
    records = responses.records.of_traits([responses.name])
    left, _ = residuals(records, responses.values, responses.weights)
    mean = np.average(responses.values, weights=responses.weights)
    return replace(responses, records=records, adjusted=left + mean), dropped

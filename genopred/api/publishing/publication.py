"""All that one run of `publish` has to tell, before it is laid out."""

import logging
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from genopred.api.publishing.animals import Animals
from genopred.api.publishing.options import PublishParameters
from genopred.api.publishing.sources import read_runs
from genopred.api.runs.run import Run
from genopred.core.arrays import Dropped, Floats, Ints
from genopred.core.errors import InputError
from genopred.core.machine import require_memory
from genopred.data.merits import Merit, Merits
from genopred.methods.publishing.indexes import economic_index
from genopred.methods.publishing.scales import Expression, as_accuracy, base_mean
from genopred.methods.publishing.summaries import ByYear, distinct_by_sire

log = logging.getLogger(__name__)

# Of each list, by default: a page is to be mailed, and a workbook to open at once.
PAGE_CELLS, WORKBOOK_CELLS = 400_000, 1_000_000

# At the peak, beyond the runs' own values: for tables and the comparison, and for the two lists.
_BYTES_AN_ANIMAL, _BYTES_A_VALUE, _BYTES_A_CELL = 150, 110, 120


def _sign(merit: Merit, stated: dict[str, int], indexes: dict[str, dict[str, float]]) -> int:
    """As stated for the value or its trait; else as the indexes weigh it, or else its trait."""
    names = (merit.name, merit.trait)
    if (sign := next((stated[name] for name in names if name in stated), None)) is not None:
        return sign
    for name in names:
        if weights := [own[name] for own in indexes.values() if name in own]:
            return -1 if max(weights) < 0 else 1
    return 1


def _add_index(merits: Merits, name: str, weights: dict[str, float], run: Run) -> None:
    index = merits.by_name[name] = economic_index(merits, name, weights)
    if np.isnan(index.evaluated).all():
        raise InputError(f"--index: no animal has every trait of {name}")
    lacking = merits.ids[merits.shown & np.isnan(index.ebv)]
    run.drop([Dropped("animal", lacking, f"{name}: not evaluated for all of its traits")])
    if any(pair not in merits.correlations for pair in combinations(index.weights, 2)):
        log.info(f"{name}: traits that were fitted apart count as uncorrelated in its reliability")


def _require_memory(options: PublishParameters, animals: int, values: int) -> None:
    width = 3 * values + len(options.show) + 7  # of a list, at most
    rows = max(options.page_rows or 0, options.workbook_rows or 0, WORKBOOK_CELLS // width)
    needed = animals * (_BYTES_AN_ANIMAL + _BYTES_A_VALUE * values)
    needed += _BYTES_A_CELL * width * min(rows, animals)
    require_memory(needed, f"publishing {values} values of {animals:,} animals")


@dataclass(frozen=True, eq=False)
class Publication:
    """The values as they are expressed, the indexes first, and their animals."""

    options: PublishParameters
    merits: Merits
    animals: Animals
    expressions: dict[str, Expression]

    @classmethod
    def read(cls, options: PublishParameters, run: Run) -> Self:
        """From the runs and the pedigree that the options name."""
        evaluated = read_runs(options.runs)
        merits, animals = evaluated.merits, Animals(evaluated, options, run)
        indexes = options.indexes(list(merits.by_name))
        _require_memory(options, len(merits.ids), len(merits.by_name) + len(indexes))
        for name, weights in indexes.items():
            _add_index(merits, name, weights, run)
        stated, expressions = options.directions(list(merits.by_name)), {}
        standard = options.standard_mean, options.standard_sd
        direct = [name for name, merit in merits.by_name.items() if name == merit.trait]
        for name in dict.fromkeys([*indexes, *direct, *merits.by_name]):
            merit = merits.by_name[name]
            if options.scale == "standard" and not merit.variance > 0:
                raise InputError(f"--scale standard: the runs give {name} no genetic variance")
            zero, sign = base_mean(merits, merit, animals.base), _sign(merit, stated, indexes)
            expressions[name] = Expression(
                merit, zero, options.scale, standard, sign, animals.peers
            )
        return cls(options, merits, animals, expressions)

    def accuracy(self, name: str, animals: Ints) -> Floats:
        """Of a value, in the measure that was asked for."""
        return as_accuracy(self.merits.by_name[name].reliability[animals], self.options.accuracy)

    @cached_property
    def by_year(self) -> ByYear:
        """Every animal by its year of birth."""
        return ByYear(self.animals.years)

    @cached_property
    def recorded(self) -> dict[str, tuple[Floats, Floats]]:
        """By trait, each animal's numbers of recorded progeny and of their herds, as a sire."""
        found, size = {}, len(self.merits.ids)
        traits = dict.fromkeys(m.trait for m in self.merits.by_name.values() if m.trait)
        for trait in traits if self.animals.has_pedigree else ():
            sire, animal, herd = self.animals.progeny(trait)
            herds = np.full(size, np.nan) if herd is None else distinct_by_sire(sire, herd, size)
            found[trait] = distinct_by_sire(sire, animal, size) * 1.0, herds * 1.0
        return found

    def recorded_for(self, merit: Merit) -> tuple[Floats, Floats]:
        """As `recorded`. An index has the most among its traits."""
        parts = [self.merits.by_name[part] for part in merit.weights] or [merit]
        progeny, herds = np.fmax.reduce([self.recorded[part.trait] for part in parts])
        return progeny, herds

    @cached_property
    def offspring(self) -> Floats:
        """Each animal's progeny as a sire: those of the pedigree, or the recorded ones if more."""
        sires = self.animals.parents[:1].ravel()
        listed = np.bincount(sires[sires >= 0], minlength=len(self.merits.ids))
        return np.max([listed, *(progeny for progeny, _ in self.recorded.values())], axis=0)

    @cached_property
    def sires(self) -> Ints:
        """The animals of the sire summary."""
        return np.flatnonzero(self.merits.shown & (self.offspring >= self.options.min_progeny))

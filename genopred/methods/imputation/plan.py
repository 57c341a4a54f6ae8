"""Which panels lend their haplotypes to which, at which SNPs of one chromosome."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genopred.core.arrays import Floats, Ints, Mask
from genopred.kernels.imputation import IMPUTED, TYPED, UNUSABLE, WELL_IMPUTED

_COVERS = 0.9  # a panel with this share of some SNPs counts as typed at them
_MUCH_DENSER = 2  # such a panel's imputed alleles are good enough to copy
ENOUGH_ANIMALS = 200  # for a panel to be the source of its SNPs, whatever larger ones have them
_HIDE_ONE_IN = 12
_BLOCKS = 32  # of a chromosome, for the search for matches
_SNPS_OF_A_BLOCK = (3, 20)  # at least, and the most that are compared


@dataclass(frozen=True)
class Lenders:
    """The panels from which one panel copies at some SNPs."""

    sites: Mask
    library: Mask  # by panel: whether its animals are searched for matches
    worth: Ints  # by panel: what a relative on it is worth


@dataclass(frozen=True)
class Plan:
    """The panels on one chromosome. Those that are `finished` come from an earlier run."""

    call_rates: Floats  # panels by SNPs
    sizes: Ints
    finished: Mask

    @cached_property
    def typed(self) -> Mask:
        """Panels by SNPs: whether the panel has the SNP. Each SNP with a call is on some panel."""
        return (self.call_rates > 0) & (self.call_rates >= self.call_rates.max(axis=0) / 2)

    @cached_property
    def counts(self) -> Ints:
        """The number of SNPs on each panel."""
        return self.typed.sum(axis=1)

    @cached_property
    def rank(self) -> Ints:
        """Each panel's turn: finished ones come first, and then the densest."""
        return np.argsort(np.lexsort((-self.counts, ~self.finished)))

    @property
    def turns(self) -> list[int]:
        """The panels that are to be imputed, in turn."""
        return [panel for panel in np.argsort(self.rank).tolist() if not self.finished[panel]]

    @cached_property
    def sources(self) -> Ints:
        """For each SNP the first panel that has it in many animals; -1 if none has it."""
        animals = self.typed * self.sizes[:, None]
        enough = self.typed & (animals >= np.minimum(ENOUGH_ANIMALS, animals.max(axis=0) / 4))
        enough |= self.typed & self.finished[:, None]
        first = np.where(enough, self.rank[:, None], len(self.rank)).argmin(axis=0)
        return np.where(enough.any(axis=0), first, -1)

    def _covering(self, sites: Mask) -> Mask:
        return self.typed[:, sites].sum(axis=1) >= _COVERS * sites.sum()

    def _much_denser(self, panel: int) -> Mask:
        return self.counts >= _MUCH_DENSER * self.counts[panel]

    def _as_imputed(self, panel: int) -> Ints:
        return np.where(self._much_denser(panel) | self.finished, WELL_IMPUTED, IMPUTED)

    def for_phasing(self, panel: int) -> Lenders:
        """The lenders at the panel's own SNPs."""
        sites = self.typed[panel]
        typed = self._covering(sites)
        library = typed | (self.rank < self.rank[panel])
        return Lenders(sites, library, np.where(typed, TYPED, self._as_imputed(panel)))

    def for_filling(self, panel: int, *, from_later: bool) -> list[Lenders]:
        """The lenders of each part of the SNPs; without `from_later`, of those that can be filled
        before the later panels are phased."""
        parts: dict[bytes, Lenders] = {}
        done = np.where(self.rank <= self.rank[panel], self._as_imputed(panel), UNUSABLE)
        for source in np.unique(self.sources[self.sources >= 0]):
            if self.rank[source] > self.rank[panel] and not from_later:
                continue
            sites = self.sources == source
            lacking = sites & ~self.typed[panel]
            typed = self._covering(lacking if lacking.any() else sites)
            library = typed | self._much_denser(panel)
            if same := parts.get(typed.tobytes()):
                sites |= same.sites
            parts[typed.tobytes()] = Lenders(sites, library, np.where(typed, TYPED, done))
        return list(parts.values())

    def hidden(self, panel: int, rng: np.random.Generator) -> Mask:
        """Some SNPs of the panel that earlier ones can fill, to be masked in all its animals."""
        hidden = np.zeros(self.typed.shape[1], bool)
        earlier = self.rank[self.sources] < self.rank[panel]
        if (earlier & (self.sources >= 0) & ~self.typed[panel]).any():
            fillable = np.flatnonzero(self.typed[panel] & earlier)
            hidden[fillable[rng.integers(_HIDE_ONE_IN) :: _HIDE_ONE_IN]] = True
        return hidden

    def blocks(self, panel: int, variance: Floats) -> tuple[Mask, Ints]:
        """The panel's SNPs that serve the search for matches, and the bounds of its blocks."""
        own, telling = np.flatnonzero(self.typed[panel]), np.zeros(len(variance), bool)
        count = np.clip(len(own) // _SNPS_OF_A_BLOCK[0], 1, _BLOCKS)
        most = count * _SNPS_OF_A_BLOCK[1]
        stretch = np.arange(len(own)) * most // max(1, len(own))
        best_first = np.lexsort((-variance[own], stretch))
        telling[own[best_first[np.unique(stretch, return_index=True)[1]]]] = True
        starts = own[np.arange(1, count) * len(own) // count]
        return telling, np.concatenate([[0], starts, [len(variance)]])

"""Q: the share of each animal's genes that comes from each unknown-parent group."""

from dataclasses import dataclass

from scipy import sparse

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.data.pedigree.inverse import mendelian_operator
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.pedigree.relationship import Descent, to_ancestors, to_descendants

_GROUPS_AT_ONCE = 16


@dataclass(frozen=True)
class GroupShares:
    """The `direct` shares, animals by groups, passed down the `pedigree` if there is one.

    Products cost a sweep, whatever the number of groups.
    """

    direct: sparse.csr_array
    pedigree: Descent | None = None

    @classmethod
    def of(cls, pedigree: Pedigree) -> "GroupShares":
        """Those of a pedigree that has groups."""
        return cls(-mendelian_operator(pedigree, with_groups=True)[:, len(pedigree) :], pedigree)

    def through(self, descent: Descent) -> "GroupShares":
        """The same, passed down a `descent` that has further levels after the animals."""
        direct = self.direct.copy()
        direct.resize(len(descent), direct.shape[1])
        return GroupShares(direct, descent)

    def times(self, by_group: Floats) -> Floats:
        """Q · by_group"""
        direct = self.direct @ by_group
        return to_descendants(self.pedigree, direct) if self.pedigree else direct

    def transposed_times(self, by_animal: Floats) -> Floats:
        """Q′ · by_animal"""
        gathered = to_ancestors(self.pedigree, by_animal) if self.pedigree else by_animal
        return self.direct.T @ gathered

    def of_animals(self, animals: Ints | slice) -> "GroupShares":
        """These rows of Q, written out."""
        if self.pedigree is None:
            return GroupShares(self.direct[animals])
        direct = self.direct.tocsc()
        columns = [
            sparse.csc_array(to_descendants(self.pedigree, direct[:, part].toarray())[animals])
            for part in parallel.blocks(direct.shape[1], _GROUPS_AT_ONCE)
        ]
        return GroupShares(sparse.hstack(columns, format="csr"))

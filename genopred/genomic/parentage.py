"""Recorded parents that the genotypes contradict."""

import numpy as np

from genopred import parallel
from genopred.arrays import Ints
from genopred.genotypes.packed import ALL_MISSING, Genotypes
from genopred.kernels import packed as kernels
from genopred.pedigree.pedigree import Pedigree

# Of the opposing homozygotes that unrelated animals would have. A true parent has none but for
# errors and the X chromosome; a grandparent or a half sib has half.
_SHARE_OF_UNRELATED = 0.2
_FEWEST = 3
_SNPS_AT_ONCE = 512


def opposing_homozygotes(genotypes: Genotypes, first: Ints, second: Ints) -> Ints:
    """For each pair, the SNPs at which the two animals share no allele."""

    def count(rows: slice) -> Ints:
        part = Genotypes(genotypes.packed[rows], genotypes.ids, genotypes.snps.take(rows))
        own, other = (part.take_animals(side).packed.view(np.uint64) for side in (first, second))
        differ = own ^ other
        opposed = (differ & differ >> 1 & ~(own ^ own >> 1)).view(np.uint8)
        opposed &= ALL_MISSING
        counts = np.zeros(len(first), np.int64)
        kernels.count_missing(opposed, counts)  # each hit has the code of a missing call
        return counts

    blocks = parallel.blocks(genotypes.n_snps if len(first) else 1, _SNPS_AT_ONCE)
    return np.sum(parallel.side_by_side(count, blocks), axis=0)


def wrong_parents(genotypes: Genotypes, pedigree: Pedigree, animals: Ints) -> dict[str, Ints]:
    """For `sire` and `dam`, pairs (offspring, parent) of positions in the genotypes.

    `animals` are the positions of the genotyped in the pedigree. Opposing homozygotes are used
    and not G itself, whose level moves with breed and inbreeding.
    """
    genotyped = np.full(len(pedigree) + 1, -1)
    genotyped[animals] = np.arange(len(animals))
    unrelated = 2 * np.sum((genotypes.frequencies * (1 - genotypes.frequencies)) ** 2)
    limit = max(_FEWEST, _SHARE_OF_UNRELATED * unrelated)
    wrong = {}
    for role, recorded in (("sire", pedigree.sire), ("dam", pedigree.dam)):
        pairs = np.column_stack([np.arange(len(animals)), genotyped[recorded[animals]]])
        pairs = pairs[pairs[:, 1] >= 0]
        wrong[role] = pairs[opposing_homozygotes(genotypes, *pairs.T) >= limit]
    return wrong

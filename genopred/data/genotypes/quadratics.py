"""Each SNP's quadratic form z′Lz, straight from the packed genotypes."""

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints, aligned_zeros
from genopred.core.vector import vector_path
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.packed import CODE_DOSAGES, allocate
from genopred.kernels import quadratics as kernels
from genopred.kernels.packed import take_animals

SNPS_AT_ONCE = 4096  # enough to repay the kernel's tables, and few enough for the cache

_CODES = np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3
_ENTRY_OF_BYTE = (np.abs(CODE_DOSAGES)[_CODES] @ 3 ** np.arange(4)).astype(np.uint8)


def triangle_quadratics(z: CodedGenotypes, snps: slice, animals: Ints, strips: Floats) -> Floats:
    """z′Lz among these animals, SNPs by strips. A strip holds the last rows of a triangle L.

    Each allele must add 1 to z. The strips are in single precision.
    """
    values, side = z.values[snps].astype(np.float32), kernels.ANIMALS_IN_A_WORD
    packed = allocate(len(values), len(animals))
    take_animals(z.genotypes.packed[snps], animals, packed)
    words = packed.view(np.uint64)[:, : -(-len(animals) // side)].T.copy()
    del packed
    entries = _ENTRY_OF_BYTE[words.view(np.uint8)]
    found, work = (
        np.zeros((len(strips), *values.shape)),
        aligned_zeros((kernels.WORK_FLOATS,), np.float32),
    )
    for total, lower in zip(found, strips, strict=True):
        for word in range((len(animals) - len(lower)) // side, len(words)):
            parallel.check_cancelled()
            sums = np.zeros(values.shape, np.float32)
            kernels.add_word(lower, word, words, entries, values, sums, work, vector_path())
            total += sums
    return found.sum(axis=2).T

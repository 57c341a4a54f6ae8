"""Pairs of animals: exact comparison on every SNP, and a quick search among all animals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genopred.core import parallel
from genopred.core.arrays import Bytes, Floats, Ints, Mask, aligned_zeros
from genopred.core.machine import require_memory
from genopred.core.vector import vector_path
from genopred.data.genotypes.packed import MISSING_CODE, Genotypes, row_bytes
from genopred.kernels import packed, quality

LEAST_SNPS = 50  # that two animals must share before they are said to match

_SCREEN_SNPS = 2048
_MATCHES_KEPT = 16
_QUERIES_AT_ONCE = 512
_FEW_PASS = 0.002  # of the pairs; beyond it, a look at two words at once is quicker
_BYTES_AT_ONCE = 1 << 18
_ALL_MISSING = np.iinfo(np.uint64).max // 3

Codes = NDArray[Any]  # packed calls, in words of any size


def _low_bits(codes: Codes) -> Codes:
    return codes & np.iinfo(codes.dtype).max // 3


# Each of these marks a call by the lower of its two bits, which is how a missing call looks.
def missing_calls(codes: Codes) -> Codes:
    """A mark for each missing call."""
    return _low_bits(codes & ~(codes >> 1))


def differing_calls(first: Codes, second: Codes) -> Codes:
    """A mark wherever two animals' calls differ."""
    changed = first ^ second
    return _low_bits(changed | changed >> 1)


def opposing_homozygotes(first: Codes, second: Codes) -> Codes:
    """A mark wherever two animals are homozygous for different alleles."""
    changed = first ^ second
    return _low_bits(changed & changed >> 1)


@dataclass(frozen=True)
class PairAgreement:
    """How often pairs of animals clash, counted by pair and by SNP."""

    compared: Ints  # for each pair, the SNPs called in both
    clashes: Ints
    snp_compared: Ints  # for each SNP, the pairs
    snp_clashes: Ints

    @property
    def rates(self) -> Floats:
        """Each pair's share of clashes among the SNPs called in both; NaN without any."""
        return np.where(self.compared > 0, self.clashes / np.maximum(self.compared, 1), np.nan)


def compare(
    genotypes: Genotypes,
    first: Ints,
    second: Ints,
    clash: Callable[[Codes, Codes], Codes],
    without: Mask | None = None,
) -> PairAgreement:
    """Count the SNPs at which the animals `first[i]` and `second[i]` clash, `without` some."""
    count, width = len(first), row_bytes(len(first))
    animals = np.zeros((2, 4 * width), np.int64)
    animals[:, :count] = first, second
    beyond = np.packbits(np.repeat(np.arange(4 * width) >= count, 2), bitorder="little")
    padding = _low_bits(beyond.view(np.uint64))
    by_snp = np.zeros((2, genotypes.n_snps), np.int64)

    def count_block(rows: slice, by_pair: Ints) -> None:
        calls: Bytes = np.empty((rows.stop - rows.start, 2 * width), np.uint8)
        packed.take_animals(genotypes.packed[rows], animals.ravel(), calls)
        a, b = np.hsplit(calls.view(np.uint64), 2)
        gaps = missing_calls(a) | missing_calls(b) | padding
        if without is not None:
            gaps[without[rows]] = _ALL_MISSING
        for i, marks in enumerate((gaps, clash(a, b) & ~gaps)):
            packed.count_by_animal(marks.view(np.uint8), MISSING_CODE, by_pair[i])
            by_snp[i, rows] = np.bitwise_count(marks).sum(axis=1)

    def count_share(share: slice) -> Ints:
        by_pair = np.zeros((2, count), np.int64)
        for rows in blocks[share]:
            parallel.check_cancelled()
            count_block(rows, by_pair)
        return by_pair

    if not count:
        return PairAgreement(*np.zeros((2, 0), np.int64), *by_snp)
    blocks = parallel.blocks(genotypes.n_snps, 32 * max(1, _BYTES_AT_ONCE // (32 * width)))
    shares = parallel.blocks(len(blocks), -(-len(blocks) // parallel.threads()))
    gaps, clashes = np.sum(parallel.map_in_threads(count_share, shares), axis=0)
    return PairAgreement(genotypes.n_snps - gaps, clashes, 4 * width - by_snp[0], by_snp[1])


def _telling_snps(genotypes: Genotypes) -> Ints:
    """The best SNP of each stretch of the genome, ordered so that the first few span it."""
    frequencies, call_rates = genotypes.frequencies, genotypes.snp_call_rates
    worth = frequencies * (1 - frequencies) * call_rates**2
    stretches = np.array_split(np.arange(len(worth)), min(len(worth), _SCREEN_SNPS))
    best = np.array([stretch[worth[stretch].argmax()] for stretch in stretches])
    best = np.random.default_rng(0).permutation(best)
    return best[np.argsort(-np.round(worth[best] * 20), kind="stable")]


class Screen:
    """Each animal's calls at some telling SNPs, as bits: animals by words by 0, 1, 2 copies."""

    def __init__(self, genotypes: Genotypes) -> None:
        snps = _telling_snps(genotypes)
        require_memory(genotypes.n_animals * len(snps) / 2, "the search for matching samples")
        words = parallel.blocks(len(snps), 64)
        bits = np.zeros((genotypes.n_animals, max(2, len(words)), 3, 8), np.uint8)

        def fill(word: int) -> None:
            dosages = np.ascontiguousarray(genotypes.dosages(snps[words[word]]))
            for copies in range(3):
                marked = np.packbits(dosages == copies, axis=1)
                bits[:, word, copies, : marked.shape[1]] = marked

        parallel.map_in_threads(fill, range(len(words)))
        self.planes = bits.view(np.uint64)[..., 0]
        self._seen = np.minimum(64 * np.arange(1, bits.shape[1] + 1), len(snps))

    def search(
        self, queries: Ints, forbid: Callable[[Ints], Ints], stops: Ints, parents: Ints, rate: float
    ) -> tuple[Ints, Ints]:
        """Each query and the animals before its stop that may clash with it at `rate` or less.

        `forbid` turns a query's planes into those that a match must not have. The offspring of a
        query, by `parents`, are passed over.
        """
        if self._seen[-1] < LEAST_SNPS:  # no pair could match, and nearly all would be tried
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        # The telling SNPs clash more often than the rest, and a few of them are a noisy sample.
        expected = 1.5 * rate * self._seen
        limits = (expected + 3 * np.sqrt(expected) + 2).astype(np.int64)
        n_animals, path = len(self.planes), vector_path()
        heads = aligned_zeros((6, n_animals // 8 * 8 + 16), np.uint64)  # as pairs.h wants them
        heads[:, :n_animals] = self.planes[:, :2].reshape(n_animals, 6).T
        matches = np.full((len(queries), _MATCHES_KEPT), -1, np.int64)
        rates = np.full(matches.shape, np.inf)

        def search_some(part: slice) -> None:
            parallel.check_cancelled()
            forbidden = np.ascontiguousarray(forbid(self.planes[queries[part]]))
            asked = (queries[part], forbidden, stops[part], limits, LEAST_SNPS)
            tried = self.planes[:: 1 + n_animals // 16, 0]
            clashes = np.bitwise_count(forbidden[:, None, 0] & tried).sum(axis=2)
            found = matches[part], rates[part], (clashes <= limits[1]).mean() < _FEW_PASS
            quality.best_matches(self.planes, heads, parents, *asked, *found, path)

        parallel.map_in_threads(search_some, parallel.blocks(len(queries), _QUERIES_AT_ONCE))
        rows, columns = np.nonzero(matches >= 0)
        return rows, matches[rows, columns]

    def unexplained_heterozygotes(self, animals: Ints, first: Ints, second: Ints) -> Floats:
        """The share of SNPs at which an animal has an allele that neither of two parents has."""
        own, one, other = self.planes[animals], self.planes[first], self.planes[second]
        alike = one & other
        unexplained = own[..., 1] & (alike[..., 0] | alike[..., 2])
        return np.bitwise_count(unexplained).sum(axis=1) / self._seen[-1]

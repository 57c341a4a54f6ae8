"""Error variances of genotyped animals, from a weighted regression on a factor F of G.

The model is u = √share·F·a + ε, with records of u plus effects that they share, which are absorbed.
ε has the variance of u that G does not give, and what F leaves out of G. Passes over the animals
run in single precision.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.core.heartbeat import heartbeat
from genopred.core.linalg import dense, stacks
from genopred.model.least_squares import NormalEquations
from genopred.relationships.gblup import GenomicBlend
from genopred.relationships.low_rank import LowRank

LEAST_INDEPENDENT = 1e-3
_NO_WEIGHT = 1e-6
_RIDGE = 1e-8  # the shared effects need not have full rank
_COLUMNS_AT_ONCE = 256


@dataclass(frozen=True)
class GenomicRecords:
    """Records of one trait: each is a genotyped animal's u plus its row of `shared` effects."""

    animals: Ints
    weights: Floats
    shared: sparse.csr_array
    priors: Floats  # the precision of each shared effect apart from these records; 0 if fixed


def _few_columns(links: sparse.csr_array) -> tuple[sparse.csr_array, Ints]:
    used = np.unique(links.indices)
    return links[:, used].astype(np.float32), used


class _Normal:
    """The equations of a for one trait."""

    def __init__(self, evidence: GenomicRecords, size: int, rank: int, share: float) -> None:
        self._evidence, self._share = evidence, share
        places = evidence.animals, np.arange(len(evidence.animals))
        by_animal = sparse.csr_array((evidence.weights, places), (size, len(evidence.animals)))
        self._weights, self._links = by_animal.sum(axis=1), by_animal @ evidence.shared
        self._matrix = np.zeros((rank, rank), np.float32)
        self._sums = np.zeros((len(evidence.priors), rank), np.float32)  # of F, by shared effect
        self._kept = np.ones(size)  # the share of an animal's ε that its records leave unknown

    def add(self, animals: slice, scores: Floats, independent: Floats) -> None:
        self._kept[animals] = kept = 1 / (1 + self._weights[animals] * independent)
        links, effects = _few_columns(sparse.diags_array(kept) @ self._links[animals])
        for part in parallel.blocks(len(scores), _COLUMNS_AT_ONCE):
            self._sums[effects, part] += links.T @ scores[part].T
        weights = kept * self._weights[animals]
        used = weights > _NO_WEIGHT
        weighted = scores.compress(used, axis=1)
        weighted *= np.sqrt(weights[used], dtype=np.float32)
        dense.add_square(self._matrix, weighted, self._share)

    def factor(self) -> None:
        """Absorb the shared effects, which turns `_sums` into their regressions on F."""
        evidence, matrix = self._evidence, self._matrix
        weights = sparse.diags_array(evidence.weights * self._kept[evidence.animals])
        shared = evidence.shared.T @ weights @ evidence.shared
        shared += sparse.diags_array(evidence.priors + _RIDGE * shared.diagonal() + 1e-30)
        self._precisions, factor = shared.diagonal(), NormalEquations(shared)
        matrix[np.diag_indices(len(matrix))] *= 1 + 1e-5  # rounding must not make it indefinite
        for part in parallel.blocks(len(matrix), _COLUMNS_AT_ONCE):
            solved = factor.solve(self._sums[:, part].astype(float)).astype(np.float32)
            rest = slice(part.start, None)
            dense.add_product(matrix[rest, part], self._sums[:, rest].T, solved, -self._share)
            self._sums[:, part] = solved
        precise = matrix.astype(float)
        precise[np.diag_indices(len(matrix))] += 1
        matrix[:] = dense.invert_triangle(dense.cholesky(precise))

    def net_weights(self) -> Floats:
        """Each animal's information, less what the shared effects take."""
        taken = self._kept * (self._links.power(2) @ (1 / self._precisions))
        return (self._weights - taken).clip(0)

    def errors(self, animals: slice, scores: Floats, independent: Floats) -> Floats:
        kept = self._kept[animals]
        # An animal's ε is estimated from its records, so it takes on the errors of their effects.
        taken_on = sparse.diags_array(kept * independent) @ self._links[animals]
        links, effects = _few_columns(taken_on)
        whitened = scores * kept.astype(np.float32)
        for part in parallel.blocks(len(scores), _COLUMNS_AT_ONCE):
            whitened[part] += (links @ self._sums[effects, part]).T
        dense.multiply_triangle(self._matrix, whitened)
        of_factor = self._share * np.einsum("ij,ij->j", whitened, whitened)
        of_shared = taken_on.power(2) @ (1 / self._precisions)
        return of_factor + np.minimum(independent * kept + of_shared, independent)


def _trait_errors(
    relationship: GenomicBlend, factor: LowRank, traits: list[GenomicRecords]
) -> tuple[Floats, Floats]:
    """The error variances and the net weights, traits by genotyped animals."""
    genomic, share = relationship.genomic, relationship.blend.on_g
    independent = relationship.blend.on_a22 + share * genomic.centred_diagonal()
    normals: list[_Normal] = []
    for animals, scores in factor.blocks():
        normals = normals or [_Normal(trait, genomic.size, len(scores), share) for trait in traits]
        left = independent[animals] - share * np.einsum("ij,ij->j", scores, scores)
        independent[animals] = np.maximum(left, LEAST_INDEPENDENT)
        for normal in normals:
            normal.add(animals, scores, independent[animals])
        heartbeat(f"reliabilities from G: {animals.stop / genomic.size / 2:.0%} done")
    for normal in normals:
        normal.factor()
    errors = np.empty((len(traits), genomic.size))
    for animals, scores in factor.blocks():
        for trait, normal in enumerate(normals):
            errors[trait, animals] = normal.errors(animals, scores, independent[animals])
        heartbeat(f"reliabilities from G: {(1 + animals.stop / genomic.size) / 2:.0%} done")
    return errors, np.array([normal.net_weights() for normal in normals])


def genomic_errors(
    relationship: GenomicBlend,
    factor: LowRank,
    information: Floats,
    evidence: Callable[[Floats, Floats], GenomicRecords],
) -> Floats:
    """The covariance of each genotyped animal's errors, given the `information` that reaches it.

    Several traits are taken apart along the axes of their total information. `evidence` makes the
    records for an axis, from the axis and each animal's information along it.
    """
    identity = stacks.identity(len(information))
    _, axes = np.linalg.eigh(stacks.attenuate(information, identity).sum(axis=2))
    turned = stacks.transform(information, axes.T)
    weights = stacks.diagonals(turned).clip(_NO_WEIGHT / 2)
    errors, net = _trait_errors(relationship, factor, list(map(evidence, axes.T, weights)))
    # What the shared effects take of an animal's information is lost across the axes as well.
    # The prior is independent across them, so its part of the precision is set aside.
    left = np.sqrt(np.clip(np.minimum(net, 1 / errors - 1) / weights, 0, 1))
    turned *= left * left[:, None]
    turned += identity * (1 / errors - left**2 * weights)
    return stacks.transform(stacks.invert_each(turned), axes)

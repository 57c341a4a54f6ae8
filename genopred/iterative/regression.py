"""Error variances of genotyped animals, from a weighted regression on a factor F of G.

The model is u = √share·F·a + ε, with records of u plus a mean. ε has the variance of u that G does
not give, and what F leaves out of G. Passes over the animals run in single precision.
"""

import numpy as np

from genopred.arrays import Floats
from genopred.iterative import stacks
from genopred.iterative.genomic import Genomic
from genopred.iterative.heartbeat import heartbeat
from genopred.linalg import dense

_LEAST_INDEPENDENT = 1e-3
_NO_WEIGHT = 1e-6


class _Normal:
    """The equations of a for one trait, with the mean absorbed."""

    def __init__(self, rank: int, share: float) -> None:
        self._share, self._total = share, 0.0
        self._matrix, self._sums = np.zeros((rank, rank), np.float32), np.zeros(rank)

    def add(self, scores: Floats, weights: Floats) -> None:
        used = weights > _NO_WEIGHT
        roots = np.sqrt(weights[used], dtype=np.float32)
        weighted = scores.compress(used, axis=1)
        weighted *= roots
        dense.add_square(self._matrix, weighted, self._share)
        self._sums += weighted @ roots
        self._total += weights.sum()

    def factor(self) -> None:
        total = max(self._total, _NO_WEIGHT)
        matrix, mean = self._matrix.astype(float), self._sums[:, None] / total
        matrix[np.diag_indices(len(matrix))] *= 1 + 1e-6  # rounding must not make it indefinite
        matrix[np.diag_indices(len(matrix))] += 1
        dense.add_square(matrix, mean, -self._share * total)
        self._matrix[:] = dense.invert_triangle(dense.cholesky(matrix))
        self._mean = mean.astype(np.float32)

    def errors(self, scores: Floats, kept: Floats) -> Floats:
        """Of √share·F·a, where a record leaves the share `kept` of its animal's ε."""
        whitened = scores - self._mean
        whitened *= kept.astype(np.float32)
        whitened += self._mean
        dense.multiply_triangle(self._matrix, whitened)
        return self._share * np.einsum("ij,ij->j", whitened, whitened)


def _trait_errors(genomic: Genomic, share: float, rest: float, weights: Floats) -> Floats:
    """For each row of `weights`. `rest` is the variance of u that G does not give."""
    independent = rest + share * genomic.centred_diagonal()
    normals: list[_Normal] = []
    for animals, scores in genomic.factor():
        normals = normals or [_Normal(len(scores), share) for _ in weights]
        left = independent[animals] - share * np.einsum("ij,ij->j", scores, scores)
        independent[animals] = left = np.maximum(left, _LEAST_INDEPENDENT)
        for normal, weight in zip(normals, weights[:, animals], strict=True):
            normal.add(scores, weight / (1 + weight * left))
        heartbeat(f"reliabilities from G: {animals.stop / genomic.size / 2:.0%} done")
    for normal in normals:
        normal.factor()
    kept = 1 / (1 + weights * independent)
    errors = independent * kept
    for animals, scores in genomic.factor():
        for trait, normal in enumerate(normals):
            errors[trait, animals] += normal.errors(scores, kept[trait, animals])
        heartbeat(f"reliabilities from G: {(1 + animals.stop / genomic.size) / 2:.0%} done")
    return errors


def genomic_errors(genomic: Genomic, share: float, rest: float, information: Floats) -> Floats:
    """Several traits are taken apart along the axes of their total information."""
    identity = stacks.identity(len(information))
    _, axes = np.linalg.eigh(stacks.attenuate(information, identity).sum(axis=2))
    turned = stacks.transform(information, axes.T)
    weights = stacks.diagonals(turned).clip(0)
    errors = _trait_errors(genomic, share, rest, weights)
    turned += identity * np.maximum(1 / errors - weights, 1e-3)
    return stacks.transform(stacks.invert(turned), axes)

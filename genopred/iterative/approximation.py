"""Every animal's error variance, roughly and without solving the model.

1. Relatives pass the information of their records through the pedigree.
2. What reaches the genotyped animals from outside weighs a regression on a low-rank factor of G.
3. Other animals gain as far as they would from knowing their genotyped relatives that well.
"""

from dataclasses import dataclass

import numpy as np

from genopred.arrays import Floats
from genopred.iterative import stacks
from genopred.iterative.information import OwnRecords
from genopred.iterative.kinship import Kinship
from genopred.iterative.regression import genomic_errors
from genopred.iterative.relatives import Families, Inheritance
from genopred.mixed.model import Model, Variances


@dataclass(frozen=True)
class Approximation:
    """Error variances as shares of the genetic variances: dimensions by animals."""

    errors: Floats
    by_pedigree: Floats  # without the genotypes


def approximate(model: Model, kinship: Kinship, variances: Variances) -> Approximation:
    genomic, genotyped, blend = kinship.genomic, kinship.genotyped, kinship.blend
    root = np.linalg.cholesky(variances[0])
    records, identity = OwnRecords(model, variances, root), stacks.identity(len(root))
    root = root / np.linalg.norm(root, axis=1, keepdims=True)

    def shares(errors: Floats) -> Floats:
        return np.einsum("ab,bcn,ac->an", root, errors, root, optimize=True)

    def of_genotyped(information: Floats) -> Floats:
        assert genomic is not None
        return shares(genomic_errors(genomic, blend.on_g, blend.on_a22, information))

    if kinship.pedigree is None:
        own = records.separately()
        return Approximation(of_genotyped(own), shares(stacks.invert(own + identity)))
    pedigree = kinship.pedigree.pedigree
    families, (own, inheritance) = Families(pedigree), records.along(pedigree)
    by_pedigree = shares(families.errors(own, inheritance))
    if genomic is None:
        return Approximation(by_pedigree, by_pedigree)

    known = np.zeros(len(pedigree), bool)
    known[genotyped] = True
    given_known = families.errors(own, inheritance, known)
    unrecorded = families.errors(np.zeros((1, 1, len(pedigree))), Inheritance.additive(1), known)
    outside = stacks.invert(given_known[..., genotyped]) - identity / unrecorded[..., genotyped]
    with_genotypes, floor = of_genotyped(outside), shares(given_known)
    remaining = with_genotypes.sum(axis=1) / by_pedigree[:, genotyped].sum(axis=1)
    errors = floor + (by_pedigree - floor) * remaining[:, None]
    errors[:, genotyped] = with_genotypes
    return Approximation(errors, by_pedigree)

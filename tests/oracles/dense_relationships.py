"""Each kind of relationship on a small pedigree, beside its matrix from the definition."""

import numpy as np
from helpers import centred, random_dosages
from scipy import sparse
from textbook import random_covariance, tabular_a

from genopred.core.arrays import labels
from genopred.data.genotypes.dominance import dominance_coding
from genopred.data.genotypes.packed import Genotypes
from genopred.data.genotypes.vanraden import code_genotypes
from genopred.data.pedigree.bulls import BullPedigree
from genopred.relationships.blend import Blend
from genopred.relationships.cohort_pedigree import CohortRelationship
from genopred.relationships.dominance import PedigreeDominance
from genopred.relationships.gblup import BlendedRelationship
from genopred.relationships.identity import Identity
from genopred.relationships.markers import MarkerRelationship
from genopred.relationships.matrix import MatrixRelationship
from genopred.relationships.metafounder_pedigree import MetafounderRelationship
from genopred.relationships.metafounders import Metafounders
from genopred.relationships.pedigree import PedigreeRelationship
from genopred.relationships.single_step import SingleStep
from genopred.relationships.sparse_inverse import SparseInverse


def identity(_rng, pedigree):
    return Identity(len(pedigree)), np.eye(len(pedigree))


def numerator(_rng, pedigree):
    return PedigreeRelationship(pedigree), tabular_a(pedigree.sire, pedigree.dam)


def markers(rng, animals):
    dosages = random_dosages(rng, len(animals), 80)
    z, frequencies = centred(dosages)
    relationship = MarkerRelationship(code_genotypes(Genotypes.from_dosages(dosages)).z)
    return relationship, z @ z.T / (2 * frequencies * (1 - frequencies)).sum()


def matrix(rng, animals):
    k = random_covariance(rng, len(animals))
    return MatrixRelationship(len(k), k.copy), k


def dominance(_rng, pedigree):
    """Each animal is half its parents' subclass, which follow the animals, and its own part."""
    a, parents = (
        tabular_a(pedigree.sire, pedigree.dam),
        zip(pedigree.sire, pedigree.dam, strict=True),
    )
    mates = [(max(pair), min(pair)) for pair in parents]
    classes = sorted({pair for pair in mates if pair[1] >= 0})
    f = np.array([[a[s, t] * a[d, e] + a[s, e] * a[d, t] for t, e in classes] for s, d in classes])
    halves = [[(pair == own) / 2 for own in classes] for pair in mates]
    loadings = np.vstack([halves, np.eye(len(f))])
    k = loadings @ f @ loadings.T
    k[np.diag_indices(len(a))] = 1
    return PedigreeDominance(pedigree), k


def marker_dominance(rng, animals):
    dosages = random_dosages(rng, len(animals), 80)
    p = centred(dosages)[1]
    w = np.select(
        [dosages == 0, dosages == 1, dosages == 2],
        [-2 * p**2, 2 * p * (1 - p), -2 * (1 - p) ** 2],
        np.nan,
    )
    w = np.where(np.isnan(w), np.nanmean(w, axis=0), w)
    relationship = MarkerRelationship(dominance_coding(Genotypes.from_dosages(dosages)))
    return relationship, w @ w.T / ((2 * p * (1 - p)) ** 2).sum()


def sparse_inverse(_rng, pedigree):
    a = 2 * tabular_a(pedigree.sire, pedigree.dam)
    return SparseInverse(sparse.csr_array(np.linalg.inv(a).round(13)), pedigree.ids), a


def bulls(_rng, pedigree):
    """By the tabular method, with the dams taken for maternal grandsires."""
    count = len(pedigree)
    a = np.zeros((count + 1, count + 1))
    for i, (sire, mgs) in enumerate(zip(pedigree.sire, pedigree.dam, strict=True)):
        a[i, :i] = a[:i, i] = a[sire, :i] / 2 + a[mgs, :i] / 4
        a[i, i] = 1 + a[sire, mgs] / 4
    of_bulls = BullPedigree(pedigree.ids, pedigree.sire, pedigree.dam)
    return PedigreeRelationship(of_bulls), a[:-1, :-1]


def blended(rng, pedigree, source=markers):
    relationship, g = source(rng, pedigree)
    return BlendedRelationship(relationship, 0.9), 0.9 * g + 0.1 * np.eye(len(g))


def metafounders(rng, pedigree):
    """By the tabular method, with the two metafounders first as parents and last as levels."""
    gamma, count = np.array([[0.7, 0.3], [0.3, 0.5]]), len(pedigree)
    assignment, a = rng.integers(2, size=count), np.zeros((count + 2, count + 2))
    a[:2, :2] = gamma
    for i in range(2, count + 2):
        parents = pedigree.sire[i - 2], pedigree.dam[i - 2]
        sire, dam = (parent + 2 if parent >= 0 else assignment[i - 2] for parent in parents)
        a[i, :i] = a[:i, i] = (a[sire, :i] + a[dam, :i]) / 2
        a[i, i] = 1 + a[sire, dam] / 2
    related = Metafounders(pedigree, labels(["m0", "m1"]), gamma, assignment)
    return MetafounderRelationship(related, 0.8), np.roll(a, -2, (0, 1)) / 0.8


def cohort_matrix(pedigree, cohort):
    """The animals, the lags, each cohort's mean sire and dam as exact sums, and their hubs."""
    count, last = len(pedigree), cohort.max()
    size, inbreeding = count + 3 + 4 * last, tabular_a(pedigree.sire, pedigree.dam).diagonal() - 1
    p, d = np.zeros((size, size)), np.append(np.ones(count), [0.25, 0.05, 4] + [0.01] * 4 * last)
    for side, parents in enumerate((pedigree.sire, pedigree.dam)):
        for animal, parent in enumerate(parents):
            if parent >= 0:
                p[animal, parent] += 0.5
                d[animal] -= (1 + inbreeding[parent]) / 4
            elif born := cohort[animal]:
                p[animal, [count + side, count + 1 + 2 * born + side]] += 0.5
                p[animal, count + 2] += pedigree.is_founder[animal] * born / last / 2
        for born in range(1, last + 1):
            level, known = count + 1 + 2 * born + side, parents[(cohort == born) & (parents >= 0)]
            n = len(set(known))
            np.add.at(p[level], known, n / (n + 1) / max(len(known), 1))
            p[level, [level - 2, level + 2 * last]] = (born > 1) / (n + 1), 1
            d[level] += 0.25 / (n + 1)
    t = np.linalg.inv(np.eye(size) - p)
    return t * d @ t.T


def cohorts(_rng, pedigree):
    """Cohorts so small that all their parents are linked, with founders in the later ones."""
    cohort = np.maximum(np.arange(len(pedigree)) // 6, pedigree.generations)
    for animal, parents in enumerate(zip(pedigree.sire, pedigree.dam, strict=True)):
        cohort[animal] = max([cohort[animal], *(cohort[p] + 1 for p in parents if p >= 0)])
    relationship = CohortRelationship(pedigree, cohort)
    relationship.lags = relationship.lags[:0]  # so that reliabilities are those of any other K
    return relationship, cohort_matrix(pedigree, cohort)


def single_step(rng, pedigree, tau=1.0, omega=1.0, source=markers, ancestry=numerator, share=0.4):
    """Through the inverse of H."""
    by_pedigree, a = ancestry(rng, pedigree)
    genotyped = rng.permutation(len(pedigree))[: round(share * len(pedigree))]
    (genomic, g), among = source(rng, genotyped), np.ix_(genotyped, genotyped)
    gw, inverse = 0.1 + 0.9 * (0.8 * g + 0.2 * a[among]), np.linalg.inv(a)
    inverse[among] += tau * np.linalg.inv(gw) - omega * np.linalg.inv(a[among])
    h = SingleStep(by_pedigree, genotyped, genomic, Blend(0.8, 0.1, 0.9), tau, omega)
    return h, np.linalg.inv(inverse)


RELATIONSHIPS = {
    "I": identity,
    "A": numerator,
    "markers": markers,
    "matrix": matrix,
    "G": blended,
    "stored G": lambda *herd: blended(*herd, source=matrix),
    "metafounders": metafounders,
    "cohorts": cohorts,
    "D": dominance,
    "D of markers": lambda *herd: blended(*herd, source=marker_dominance),
    "D of a single step": lambda *herd: single_step(
        *herd, source=marker_dominance, ancestry=dominance
    ),
    "sparse inverse": sparse_inverse,
    "bulls": bulls,
    "H of bulls": lambda *herd: single_step(*herd, ancestry=bulls),
    "H": single_step,
    "H of a stored G": lambda *herd: single_step(*herd, source=matrix),
    "H of metafounders": lambda *herd: single_step(*herd, ancestry=metafounders),
    "H of cohorts": lambda *herd: single_step(*herd, ancestry=cohorts),
    "H of all animals": lambda *herd: single_step(*herd, share=1),
    "scaled H": lambda *herd: single_step(*herd, tau=1.2, omega=0.7),
}

"""Herds with one record of each liability on each animal. None of genopred's code makes them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import ndtri


@dataclass(frozen=True)
class Shape:
    """A herd's design. Variances are shares of a liability's variance within its group."""

    records: int = 8000
    h2: tuple[float, ...] = (0.25,)
    genetic_correlation: float = 0.5
    residual_correlation: float = 0.3  # and that of the groups
    group_size: int = 20
    uneven: bool = False  # then that is the mean of lognormal sizes, from 1 to ten times as many
    group_variance: float = 0.2
    generations: int = 4
    progeny: int = 30  # of the average sire; they are used unequally
    unknown_sires: float = 0.1
    by_sire: bool = False  # groups are filled sire by sire, so most have only one
    selected: bool = False  # sires come from the half-sib families with the most cases
    incidence: float = 0.2
    trend: float = 0.0  # of the groups, in standard deviations a generation


@dataclass(frozen=True)
class Herd:
    """The founders have no records. Liabilities are standardised over all groups."""

    pedigree: pa.Table
    ids: np.ndarray  # of the records
    group: np.ndarray
    liabilities: np.ndarray  # records by traits
    true: np.ndarray  # every animal's breeding values, in units of the residual's deviation

    def categories(self, trait: int, *above: float) -> np.ndarray:
        """A trait's records, with these shares expected above each threshold."""
        return np.digitize(self.liabilities[:, trait], -ndtri(above))

    def records(self, **traits: np.ndarray) -> pa.Table:
        """The table of these traits."""
        return pa.table({"id": self.ids, "group": self.group, **traits})


def _groups(rng: np.random.Generator, shape: Shape, size: int) -> np.ndarray:
    if not shape.uneven:
        return np.arange(size) // shape.group_size
    sizes = np.rint(shape.group_size * rng.lognormal(-0.5, 1, size)).astype(int)
    return np.arange(size).repeat(sizes.clip(1, 10 * shape.group_size))[:size]


def breed(shape: Shape, seed: int) -> Herd:
    """Discrete generations under the infinitesimal model. Half of each generation is male."""
    rng, h2 = np.random.default_rng(seed), np.array(shape.h2)
    size = shape.records // shape.generations

    def normal(count: int, correlation: float) -> np.ndarray:
        root = np.linalg.cholesky(correlation + (1 - correlation) * np.eye(len(h2)))
        return rng.standard_normal((count, len(h2))) @ root.T

    genes = normal(size * (shape.generations + 1), shape.genetic_correlation) * np.sqrt(h2)
    sire, dam = np.full((2, len(genes)), -1)
    group, liabilities, merit = np.zeros(len(genes), int), np.zeros(genes.shape), np.zeros(size)
    for generation in range(1, shape.generations + 1):
        born = generation * size + np.arange(size)
        ranked = np.argsort(-merit[: size // 2] - 1e-6 * rng.random(size // 2))
        sires = born[ranked[: max(2, size // shape.progeny)]] - size
        sire[born] = rng.choice(sires, size, p=rng.dirichlet(np.full(len(sires), 2)))
        dam[born] = rng.choice(born[size // 2 :] - size, size)
        genes[born] = (genes[sire[born]] + genes[dam[born]]) / 2 + genes[born] / np.sqrt(2)
        order = np.argsort(sire[born] * shape.by_sire + rng.random(size))
        group[born[order]] = _groups(rng, shape, size)
        effects = normal(size, shape.residual_correlation)[group[born]]
        effects *= np.sqrt(shape.group_variance)
        effects += shape.trend * (generation - (shape.generations + 1) / 2)
        residuals = normal(size, shape.residual_correlation) * np.sqrt(1 - h2)
        liabilities[born] = (genes[born] + effects + residuals) / np.sqrt(1 + shape.group_variance)
        group[born] += generation * size
        lost = born[rng.random(size) < shape.unknown_sires]
        if shape.selected:
            family, is_case = sire[born], liabilities[born, 0] > -ndtri(shape.incidence)
            cases = np.bincount(family, is_case - is_case.mean())
            merit = (cases / (np.bincount(family) + 30))[family] + 0.1 * is_case
        sire[lost] = -1
    ids = np.arange(len(genes)) + 1
    pedigree = pa.table({"id": ids, "sire": sire + 1, "dam": dam + 1})
    return Herd(pedigree, ids[size:], group[size:], liabilities[size:], genes / np.sqrt(1 - h2))

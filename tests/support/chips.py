"""A small herd with known haplotypes, bred without the product's code, and its files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from helpers import write_plink, write_tsv

from genopred.files.genotypes.formats import read_panel
from genopred.files.genotypes.panel import ReadOptions

MALE, FEMALE = 0, 1
ONE_COPY = {"X": MALE, "Z": FEMALE}


@dataclass
class PhasedHerd:
    ids: np.ndarray
    parents: np.ndarray  # positions, or -1
    sexes: np.ndarray
    alleles: np.ndarray  # animals by paternal and maternal by SNPs
    chrom: np.ndarray
    pos: np.ndarray

    @property
    def truth(self):
        return self.alleles.sum(axis=1).astype(np.int8)

    @property
    def names(self):
        return np.array([f"snp{j}" for j in range(len(self.pos))])

    def write(self, prefix, calls, animals=slice(None), snps=slice(None), alleles=("A", "G")):
        write_plink(prefix, calls[animals][:, snps], self.ids[animals])
        rows = zip(self.chrom[snps], self.names[snps], self.pos[snps], strict=True)
        lines = (f"{c} {name} 0 {pos} {alleles[0]} {alleles[1]}\n" for c, name, pos in rows)
        Path(f"{prefix}.bim").write_text("".join(lines))

    def write_pedigree(self, path, parents=None):
        named = np.append(self.ids, "0")[self.parents if parents is None else parents]
        write_tsv(path, id=self.ids, sire=named[:, 0], dam=named[:, 1])

    def read(self, path):
        """A file's calls in the herd's own order; -1 for what it lacks."""
        genotypes = read_panel(Path(path), ReadOptions()).genotypes
        calls = np.full(self.truth.shape, -1, np.int8)
        animals = [int(animal[1:]) for animal in genotypes.ids]
        snps = [int(name[3:]) for name in genotypes.snps.name]
        calls[np.ix_(animals, snps)] = genotypes.dosages()
        return calls


def breed(rng, size=80, generations=4, chromosomes=("1", "2"), snps=200, pseudo_autosomal=0):
    """Chromosomes of 40 cM. The last SNPs of X or Z may be pseudo-autosomal."""
    count = size * generations
    sexes, parents = np.arange(count) % 2, np.full((count, 2), -1)
    for animal in range(size, count):
        first = (animal // size - 1) * size
        parents[animal] = first + 2 * rng.integers([6, size // 2]) + [MALE, FEMALE]

    def gamete(pair):
        return pair[(rng.integers(2) + np.cumsum(rng.random(snps) < 0.4 / snps)) % 2, range(snps)]

    parts = []
    for name in chromosomes:
        base = (rng.random((12, snps)) < rng.uniform(0.15, 0.85, snps)).astype(np.int8)
        alleles = np.zeros((count, 2, snps), np.int8)
        for animal in range(count):
            for role, parent in enumerate(parents[animal]):
                pair = alleles[parent] if parent >= 0 else base[rng.integers(12, size=2)]
                alleles[animal, role] = gamete(pair)
            if ONE_COPY.get(name) == (sex := sexes[animal]):
                single = slice(snps - pseudo_autosomal)
                alleles[animal, sex, single] = alleles[animal, 1 - sex, single]
        parts.append(alleles)
    pos = np.tile((1 + np.arange(snps)) * (40_000_000 // snps), len(chromosomes))
    ids = np.array([f"a{animal}" for animal in range(count)])
    return PhasedHerd(ids, parents, sexes, np.dstack(parts), np.repeat(chromosomes, snps), pos)


def with_errors(rng, calls, rate):
    """One allele is misread."""
    wrong = np.where(calls == 1, 2 * rng.integers(2, size=calls.shape), 1)
    return np.where(rng.random(calls.shape) < rate, wrong, calls).astype(np.int8)

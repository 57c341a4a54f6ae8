"""New animals beside those of an earlier run, whose haplotypes they copy."""

from dataclasses import dataclass

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Dropped, Floats, Ints, Labels, Mask
from genopred.core.errors import InputError, some
from genopred.core.matching import positions
from genopred.data.genotypes.alleles import align_alleles, frequency_slope, require_one_coding
from genopred.data.genotypes.bits import Bits, calls_by_animal, calls_by_snp, calls_of
from genopred.data.genotypes.effects import match_snps
from genopred.data.genotypes.haplotypes import Haplotypes
from genopred.data.genotypes.packed import ALL_MISSING, Genotypes, allocate, swap_homozygotes
from genopred.data.pedigree.pedigree import Pedigree
from genopred.methods.imputation.family import GENERATIONS
from genopred.methods.imputation.plan import ENOUGH_ANIMALS
from genopred.methods.imputation.settings import LIBRARY_ANIMALS, Settings

_LEAST_SLOPE = 0.25  # of the new animals' frequencies on the reference's


@dataclass(frozen=True)
class Lent:
    """The animals of the reference that new ones may copy."""

    ids: Labels
    dense: Ints  # 1 for an animal of the dense panels, 0 for one that was itself imputed
    alleles: dict[str, Bits]  # by segment
    excess: dict[str, Floats]
    has_calls: dict[str, Mask]  # of each SNP
    haploid: dict[str, Mask]

    def after(self, genotypes: Genotypes, reference: Haplotypes) -> Genotypes:
        """The new animals' genotypes, followed by those of these."""
        ids, n_new = np.append(genotypes.ids, self.ids), genotypes.n_animals
        packed = allocate(genotypes.n_snps, len(ids))
        packed.fill(ALL_MISSING)
        packed[:, : genotypes.packed.shape[1]] = genotypes.packed
        for name, alleles in self.alleles.items():
            rows = reference.segments[name].rows
            calls = np.vstack([calls_by_animal(packed[rows], n_new), calls_of(alleles)])
            packed[rows] = calls_by_snp(calls, len(rows))
        return Genotypes(packed, ids, genotypes.snps)


def _offspring(pedigree: Pedigree, parents: Ints, rows: Ints, rates: Floats, most: int) -> Mask:
    """Among the animals in these `rows`, each parent's offspring with the highest call `rates`."""
    chosen = np.zeros(len(rows), bool)
    for recorded in (pedigree.sire, pedigree.dam):
        sibs = np.flatnonzero((rows >= 0) & np.isin(recorded[rows], parents))
        sibs = sibs[np.lexsort((-rates[sibs], recorded[rows[sibs]]))]
        shared = recorded[rows[sibs]]
        chosen[sibs[np.arange(len(sibs)) < np.searchsorted(shared, shared) + most]] = True
    return chosen


def _sibs_and_uncles(pedigree: Pedigree, new: Ints, rows: Ints, rates: Floats) -> Mask:
    """The offspring that stand in for the `new` animals' parents that are not in these `rows`,
    and for those parents' own."""
    chosen, absent = np.zeros(len(rows), bool), new
    for most in (Settings.sibs, Settings.uncles):
        parents = np.append(pedigree.sire[absent], pedigree.dam[absent])
        absent = np.setdiff1d(parents, np.append(rows, -1))
        chosen |= _offspring(pedigree, absent, rows, rates, most)
    return chosen


def lend(reference: Haplotypes, ids: Labels, pedigree: Pedigree | None) -> Lent:
    """The near relatives of the animals `ids`, and a library of dense animals, parents first."""
    rates = reference.call_rates
    dense = rates >= np.sort(rates)[-min(ENOUGH_ANIMALS, 1 + len(rates) // 20)] / 2
    offspring, (is_ancestor, is_sib) = np.zeros(len(rates)), np.zeros((2, len(rates)), bool)
    if pedigree is not None:
        rows, new = positions(reference.ids, pedigree.ids), positions(ids, pedigree.ids)
        parents = np.append(pedigree.sire, pedigree.dam)
        offspring = np.append(np.bincount(parents[parents >= 0], minlength=len(pedigree)), 0)[rows]
        is_ancestor = np.isin(rows, pedigree.ancestors(new[new >= 0], GENERATIONS))
        is_sib = _sibs_and_uncles(pedigree, new[new >= 0], rows, rates)
    at_random = np.random.default_rng(0).random(len(rates))
    by_merit = np.lexsort((at_random, -offspring, ~is_ancestor))
    library = by_merit[dense[by_merit]][:LIBRARY_ANIMALS]
    chosen = np.union1d(library, np.flatnonzero(is_ancestor | is_sib))

    def take(name: str) -> tuple[Bits, Floats, Mask]:
        phased = reference.phased[name]
        return phased.alleles[chosen], phased.excess, phased.by_snp[:, 1] > 0

    names = list(reference.segments)
    alleles, excess, has_calls = zip(*parallel.map_in_threads(take, names, at_most=4), strict=True)
    return Lent(
        reference.ids[chosen],
        dense[chosen].astype(np.int64),
        dict(zip(names, alleles, strict=True)),
        dict(zip(names, excess, strict=True)),
        dict(zip(names, has_calls, strict=True)),
        {name: segment.haploid[chosen] for name, segment in reference.segments.items()},
    )


def on_the_map_of(reference: Haplotypes, genotypes: Genotypes) -> tuple[Genotypes, list[Dropped]]:
    """The calls at the reference's SNPs, counting its alleles, and the SNPs that do not fit it."""
    require_one_coding([reference.snps, genotypes.snps], ["--reference", "--genotypes"])
    rows = match_snps(reference.snps, genotypes.snps, "--reference", "--genotypes")
    shared = np.flatnonzero((rows >= 0) & (genotypes.snp_call_rates[rows] > 0))
    earlier, frequencies = reference.frequencies[shared], genotypes.frequencies[rows[shared]]
    own = genotypes.snps.take(rows[shared])
    alignment = align_alleles(
        reference.snps.take(shared), own, earlier, frequencies, genotypes.n_animals
    )
    usable = alignment.usable
    if not usable.any():
        raise InputError(
            f"no SNP of --genotypes ({some(genotypes.snps.name, 2)}) matches one of --reference "
            f"({some(reference.snps.name, 2)}) by name and alleles"
        )
    aligned = np.where(alignment.swapped, 1 - frequencies, frequencies)
    slope, error = frequency_slope(earlier[usable], aligned[usable])
    if slope + 3 * error < _LEAST_SLOPE:
        raise InputError(
            f"the allele frequencies of --genotypes contradict those of --reference (slope "
            f"{slope:.2f}, where 1 is expected), so they count different alleles; name the alleles "
            "in the columns allele and other_allele of --map, or export both with one coding"
        )
    packed = allocate(len(reference.snps), genotypes.n_animals)
    packed.fill(ALL_MISSING)
    packed[shared[usable]] = genotypes.packed[rows[shared[usable]]]
    swap_homozygotes(packed, np.isin(np.arange(len(packed)), shared[alignment.swapped]))
    dropped = [
        Dropped("snp", np.delete(genotypes.snps.name, rows[rows >= 0]), "not in --reference"),
        Dropped("snp", own.name[~usable], "alleles differ from those of --reference"),
    ]
    return Genotypes(packed, genotypes.ids, reference.snps), dropped

"""Imputation of a whole genome: of a herd by itself, or of new animals from an earlier run."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Advance, Dropped, Floats, Ints, Labels, Mask, no_progress
from genopred.core.errors import InputError, some
from genopred.core.machine import announce_memory, available_memory, memory_in_use, require_memory
from genopred.core.matching import positions
from genopred.data.genotypes.bits import calls_by_animal, count_bits, missing_in, transposed
from genopred.data.genotypes.haplotypes import Haplotypes, Phased, Segment
from genopred.data.genotypes.packed import Genotypes
from genopred.data.pedigree.faults import NO_SEX
from genopred.data.pedigree.pedigree import Pedigree
from genopred.methods.imputation.chromosome import Herd, impute_chromosome
from genopred.methods.imputation.family import Family
from genopred.methods.imputation.panels import find_panels
from genopred.methods.imputation.plan import Plan
from genopred.methods.imputation.reference import Lent, lend, on_the_map_of
from genopred.methods.imputation.segments import find_segments, morgans_along, with_one_copy
from genopred.methods.quality.chromosomes import sex_linked_snps, unwanted
from genopred.methods.quality.parentage import wrong_parents
from genopred.methods.quality.sexes import known_sexes

MIN_PROBABILITY = 0.5

_BITS_KEPT = 3  # for each call: two alleles, and whether it is doubtful
_BITS_AT_WORK = 16

Progress = Callable[[int], AbstractContextManager[Advance]]  # given the number of steps


@dataclass(frozen=True)
class Imputation:
    """Filled genotypes, with what it takes to judge them."""

    genotypes: Genotypes
    haplotypes: Haplotypes
    panels: Ints  # of each animal
    snp_call_rates: Floats  # before imputation
    wrong_links: dict[str, tuple[Labels, Labels]]  # for `sire` and `dam`: offspring and parents
    dropped: list[Dropped]


@dataclass(frozen=True)
class _Population:
    """The animals to impute, followed by those that a reference lends."""

    genotypes: Genotypes
    panels: Ints  # of the former
    family: Family
    lent: Lent | None

    def herd(self, name: str, segment: Segment) -> Herd:
        calls = calls_by_animal(self.genotypes.packed[segment.rows], self.genotypes.n_animals)
        n_snps, panels, haploid = len(segment.rows), self.panels, segment.haploid
        missing = missing_in(calls[: len(panels)])
        rates = [
            1 - count_bits(transposed(missing[panels == panel], n_snps)) / size
            for panel, size in enumerate(np.bincount(panels))
        ]
        n_panels, known = len(rates), calls[:0]
        excess: Floats = np.zeros(n_snps)
        if self.lent:
            rates += [np.zeros(n_snps), self.lent.has_calls[name].astype(float)]
            panels = np.append(panels, n_panels + self.lent.dense)
            haploid = np.append(haploid, self.lent.haploid[name])
            known, excess = self.lent.alleles[name], self.lent.excess[name]
        sizes, finished = np.bincount(panels), np.arange(len(rates)) >= n_panels
        family = self.family
        if segment.haploid_sex != NO_SEX:
            family = family.with_one_copy(haploid, segment.haploid_sex)
        morgans = morgans_along(self.genotypes.snps.pos[segment.rows])
        plan = Plan(np.array(rates), sizes, finished)
        return Herd(calls, morgans, panels, plan, family, haploid, known, excess)


def _family(
    genotypes: Genotypes, n_new: int, pedigree: Pedigree | None, sex_linked: Mask
) -> tuple[Family, dict[str, tuple[Labels, Labels]]]:
    """The pedigree without the links that the genotypes contradict, and the new animals' ones."""
    if pedigree is None:
        return Family.unrelated(genotypes.n_animals), {}
    ids, rows = genotypes.ids, positions(genotypes.ids, pedigree.ids)
    rows[positions(ids, ids) < np.arange(len(ids))] = -1  # typed again: the new sample counts
    family, links = Family.of(pedigree, rows), {}
    wrong = wrong_parents(genotypes, pedigree, rows, sex_linked)
    for role, (name, pairs) in enumerate(wrong.items()):
        family = family.without(pairs[:, 0], role)
        offspring, parents = pairs[pairs[:, 0] < n_new].T
        links[name] = ids[offspring], ids[parents]
    return family, links


def _chosen_snps(genotypes: Genotypes, wanted: Sequence[str], sex_linked: Mask) -> Mask:
    chosen = np.ones(genotypes.n_snps, bool)
    for outside in unwanted(genotypes.snps.chrom, wanted, sex_linked).values():
        chosen &= ~outside
    if not chosen.any():
        known = some(dict.fromkeys(genotypes.snps.chrom))
        raise InputError(f"--chromosomes {','.join(wanted)}: the SNPs are on {known}")
    return chosen


def _side_by_side(population: _Population, segments: dict[str, Segment]) -> int:
    """How many segments the memory has room for at once."""
    sizes = [len(segment.rows) * population.genotypes.n_animals for segment in segments.values()]
    kept, at_work = _BITS_KEPT * sum(sizes) // 8, _BITS_AT_WORK * max(sizes) // 8
    remedy = "ask for more memory, or impute some --chromosomes at a time"
    require_memory(kept + at_work, "imputation", remedy)
    count = max(1, (available_memory() - memory_in_use() - kept) // (2 * at_work))
    announce_memory(kept + at_work * min(count, parallel.threads(), len(sizes)), "imputation")
    return count


def _from_parts(parts: Sequence[Haplotypes], name: str, fingerprint: int) -> Phased:
    for part in parts:
        if name in part.segments:
            if (phased := part.phased[name]).fingerprint != fingerprint:
                raise InputError(
                    f"--parts: chromosome {name} was imputed from other genotypes or parents, or "
                    "with other options; give those of the parts, without --chromosomes"
                )
            return phased
    raise InputError(f"--parts: none of them has chromosome {name}")


def _impute_segments(
    population: _Population,
    segments: dict[str, Segment],
    min_probability: float,
    seed: int,
    parts: Sequence[Haplotypes],
    progress: Progress,
) -> Mapping[str, Phased]:
    """Fills the population's genotypes in place."""

    def impute_one(name: str) -> Phased:
        herd = population.herd(name, segments[name])
        if parts:
            phased = _from_parts(parts, name, herd.fingerprint(min_probability, seed))
        else:
            own_seed = [seed, zlib.crc32(name.encode())]
            phased = impute_chromosome(herd, min_probability, own_seed, advance)
        phased.fill(population.genotypes, segments[name].rows)
        return phased

    sizes = {name: len(segment.rows) for name, segment in segments.items()}
    names = sorted(sizes, key=lambda name: -sizes[name])
    at_most = _side_by_side(population, segments)
    with progress(2 * len(population.panels) * sum(sizes.values())) as advance:
        results = parallel.map_in_threads(impute_one, names, at_most=at_most)
    return dict(zip(names, results, strict=True))


def impute(
    genotypes: Genotypes,
    pedigree: Pedigree | None = None,
    reference: Haplotypes | None = None,
    *,
    sexes: Ints | None = None,
    chromosomes: Sequence[str] = ("all",),
    min_probability: float = MIN_PROBABILITY,
    seed: int = 0,
    parts: Sequence[Haplotypes] = (),
    progress: Progress = lambda _steps: nullcontext(no_progress),
) -> Imputation:
    """Fill the missing calls. Without a `reference`, this spoils `genotypes`.

    With one, the result has its SNPs and counts its alleles. The pedigree is joined by ID. `parts`
    are the haplotypes from runs on single `chromosomes`, which are then only put together.
    """
    n_new, lent = genotypes.n_animals, None
    dropped: list[Dropped] = []
    sexes = known_sexes(genotypes.ids, (), pedigree) if sexes is None else sexes
    if reference:
        genotypes, dropped = on_the_map_of(reference, genotypes)
    panels, call_rates = find_panels(genotypes), genotypes.animal_call_rates()
    call_rates *= np.count_nonzero(genotypes.snp_call_rates) / genotypes.n_snps
    snp_call_rates = genotypes.snp_call_rates
    if reference:
        lent = lend(reference, genotypes.ids, pedigree)
        genotypes = lent.after(genotypes, reference)
        segments, sex_linked = dict(reference.segments), np.zeros(genotypes.n_snps, bool)
        for name, segment in segments.items():
            haploid = np.zeros(n_new, bool)
            if segment.haploid_sex != NO_SEX:
                sex_linked[segment.rows] = True
                everyone = np.append(sexes, np.full(len(lent.ids), NO_SEX))
                haploid = with_one_copy(genotypes, segment.rows, everyone, segment.haploid_sex)
            segments[name] = replace(segment, haploid=haploid[:n_new])
    else:
        sex_linked = sex_linked_snps(genotypes, sexes)
        segments = find_segments(genotypes, sexes, sex_linked)
    family, wrong_links = _family(genotypes, n_new, pedigree, sex_linked)

    chosen = _chosen_snps(genotypes, chromosomes, sex_linked)
    segments = {name: segment for name, segment in segments.items() if chosen[segment.rows[0]]}
    if not segments:
        raise InputError(
            "no SNP has a position on an autosome or X, and imputation needs them in order: "
            "give --map, or a format that holds positions"
        )
    population = _Population(genotypes, panels, family, lent)
    phased = _impute_segments(population, segments, min_probability, seed, parts, progress)

    filled = replace(genotypes).keep_snps(chosen)
    if lent:
        filled = filled.take_animals(np.arange(n_new), overwrite=True)
    new_rows = np.cumsum(chosen) - 1
    segments = {name: replace(s, rows=new_rows[s.rows]) for name, s in segments.items()}
    haplotypes = Haplotypes(
        filled.ids, filled.snps, filled.frequencies, call_rates, segments, phased
    )
    return Imputation(filled, haplotypes, panels, snp_call_rates[chosen], wrong_links, dropped)

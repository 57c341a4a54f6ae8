"""A whole simulated population, from its base genome to the data that a breeder would hold."""

from dataclasses import dataclass

import numpy as np

from genopred import parallel
from genopred.arrays import Advance, Floats, Ints, Labels, labels, no_progress
from genopred.genotypes.packed import Genotypes, Snps, row_bytes
from genopred.machine import require_memory
from genopred.simulation import panel, recording
from genopred.simulation.breeding import breed_herd
from genopred.simulation.design import BreedingDesign, DataDesign, GenomeDesign, TraitDesign
from genopred.simulation.genome import CANDIDATES_PER_LOCUS, build_genome
from genopred.simulation.herd import Herd


@dataclass(frozen=True)
class Simulated:
    ids: Labels
    herd: Herd  # with NaN for the records that were not taken
    parents: Ints  # as recorded
    genotypes: Genotypes | None
    qtl: Snps
    qtl_effects: Floats


def _memory(genome: GenomeDesign, animals: int, traits: int, genotyped: int) -> float:
    loci = CANDIDATES_PER_LOCUS * (genome.snps + genome.qtl)
    base = 2 * genome.ne * genome.lines * loci
    herd = animals * (genome.qtl / 4 + 400 + 60 * traits)
    blocks = parallel.threads() * min(panel.BLOCK_BYTES, 512 * animals)
    return base + herd + blocks + genome.snps * (row_bytes(genotyped) + 300)


def simulate_population(
    genome_design: GenomeDesign,
    breeding: BreedingDesign,
    traits: TraitDesign,
    data: DataDesign,
    seed: int,
    advance: Advance = no_progress,
) -> Simulated:
    """`advance` is called for each generation and for each chromosome."""
    count, n_traits = sum(breeding.sizes), len(traits.h2)
    n_genotyped = min(count, count if data.genotyped is None else data.genotyped)
    require_memory(
        _memory(genome_design, count, n_traits, n_genotyped),
        f"simulating {count:,} animals, {n_genotyped:,} of them at {genome_design.snps:,} SNPs,",
        "lower --genotyped, --snps or --animals, or ask for more memory",
    )
    genome = build_genome(genome_design, seed)
    bred = breed_herd(genome.qtl, genome_design, breeding, traits, seed, advance)
    herd, ids = bred.herd, labels(range(1, count + 1))
    parents = recording.herd_book(herd, data, seed)
    ebv = None
    chosen = recording.choose_genotyped(herd, parents, ebv, data, seed)
    herd.records[~recording.has_record(herd.male, parents, chosen, n_traits, data, seed)] = np.nan
    genotypes = None
    if genome_design.snps and len(chosen):
        genotypes = panel.genotype(herd, genome, chosen, ids[chosen], data, seed, advance)
    qtl = panel.describe(genome.qtl.chromosomes, genome.qtl.positions)
    return Simulated(ids, herd, parents, genotypes, qtl, bred.qtl_effects)

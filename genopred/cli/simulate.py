"""genopred simulate"""

import logging
from typing import Self

from pydantic import model_validator

from genopred.cli.console import progress
from genopred.cli.run import Run
from genopred.cli.simulation_options import (
    BreedingOptions,
    DataOptions,
    GenomeOptions,
    TraitOptions,
)
from genopred.files.genotypes.bed import write_bed
from genopred.simulation import tables
from genopred.simulation.population import Simulated, simulate_population

log = logging.getLogger(__name__)


class Parameters(BreedingOptions, GenomeOptions, TraitOptions, DataOptions):
    @model_validator(mode="after")
    def _check_generations(self) -> Self:
        if self.truncate_at is not None and self.truncate_at >= self.generations:
            raise ValueError(
                f"--truncate-at must be before the last generation, {self.generations}"
            )
        last = self.generations if self.truncate_at is None else self.truncate_at
        if self.genotype_from > last:
            raise ValueError(f"--genotype-from must be at most {last}, the last generation open")
        return self


def _new_population(parameters: Parameters) -> Simulated:
    with progress("simulating", parameters.generations + parameters.chromosomes) as advance:
        return simulate_population(
            parameters.genome_design(),
            parameters.breeding_design(),
            parameters.trait_design(),
            parameters.data_design(),
            parameters.seed,
            advance,
        )


def execute(parameters: Parameters, run: Run) -> None:
    simulated, names = _new_population(parameters), parameters.trait_names
    weighted = bool(parameters.weight_range)
    run.table("phenotypes.tsv", tables.phenotypes(simulated, names, weighted), main=True)
    if parameters.truncate_at is not None:
        known = tables.phenotypes(simulated, names, weighted, parameters.truncate_at)
        run.table("truncated.tsv", known)
    run.table("pedigree.tsv", tables.pedigree(simulated))
    run.table("truth.tsv", tables.truth(simulated, names))
    run.table("qtl.tsv", tables.qtl(simulated, names))
    if simulated.genotypes and not run.to_stdout:
        write_bed(run.path, simulated.genotypes)
    counts = tables.counts(simulated)
    run.summary |= counts
    log.info(", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items()))

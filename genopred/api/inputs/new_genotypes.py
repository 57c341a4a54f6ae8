"""The genotypes of the animals that `predict` evaluates: merged, imputed and scored."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genopred.api.inputs.genotypes import GENOTYPES_HELP, GenotypeFormat
from genopred.api.inputs.options import REQUIRED, option
from genopred.api.runs.progress import progress
from genopred.api.runs.run import Run
from genopred.core.arrays import Dropped, Floats, Ints, Mask
from genopred.core.errors import InputError, counted, some
from genopred.core.machine import require_memory
from genopred.core.matching import positions
from genopred.data.genotypes.effects import SnpEffects, match_snps
from genopred.data.genotypes.filters import Filters
from genopred.data.genotypes.packed import Genotypes
from genopred.data.genotypes.scoring import ScoredAnimals, ScoredCalls, Scores, score
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.stored_fit import StoredFit
from genopred.files.genotypes.haplotypes import read_haplotypes

log = logging.getLogger(__name__)

_BYTES_A_SNP, _BYTES_A_VALUE = 1000, 200  # while scoring; a value is a SNP's or an animal's


class Calls(NamedTuple):
    """The new animals' genotypes, at the SNPs that any of them has."""

    genotypes: Genotypes
    chips: dict[str, Ints]  # the animals that have the same SNPs, by their files; "" if all do
    quality: Floats  # the share of each animal's variance that is right


def _report(name: str, scored: ScoredAnimals, can_rescale: bool, run: Run) -> None:
    log.info(f"{name}: SNPs " + ", ".join(f"{k} {n:,}" for k, n in scored.counts.items()))
    run.summary.setdefault("snps", {})[name] = scored.counts
    run.drop(scored.dropped)
    if scored.is_sparse.any():
        outcome = (
            "their scores are rescaled" if can_rescale else "their scores are too near the mean"
        )
        log.warning(
            f"{name}: {scored.is_sparse.sum():,} animals have calls at SNPs with only "
            f"{scored.called[scored.is_sparse].mean():.0%} of the effects' variance, and "
            f"{outcome}; --reference imputes the others, which is more accurate"
        )


class ScoringOptions(GenotypeFormat):
    """Which genotypes to score, and by which SNP effects."""

    effects: Path = option(REQUIRED, "The prefix of a fit, or its snp.tsv.")
    genotypes: list[Path] = option(
        [], f"{GENOTYPES_HELP} A file for each chip. Required without --pedigree."
    )
    reference: Path | None = option(
        None, "Prefix of a run of impute, from whose haplotypes the genotypes are filled first."
    )
    min_overlap: float = option(
        0.7, "Stop if a smaller share of the SNPs with effects is in the genotypes.", ge=0, le=1
    )
    rescale: bool = option(
        True, "Let the SNPs of a sparser chip stand for the absent ones, which else count as 0."
    )
    animal_call_rate: float = option(
        Filters.animal_call_rate, "Drop animals with a lower call rate at those SNPs.", ge=0, le=1
    )
    check_frequencies: bool = option(
        True, "Stop if the allele frequencies contradict those of training."
    )

    def read_calls(self, run: Run) -> Calls:
        """Every file's genotypes as one. An animal may be in several."""
        panels = self.read_panels(self.genotypes, run)
        if len(panels) == 1:
            count = panels[0].genotypes.n_animals
            return Calls(panels[0].genotypes, {"": np.arange(count)}, np.ones(count))
        from genopred.api.inputs.panels import merge_panels, without_mix_ups

        merged = merge_panels(panels, self.genotypes, run, shared_only=False)
        files = np.full(merged.genotypes.n_animals, "", object)
        for path, source in zip(self.genotypes, merged.sources, strict=True):
            files[source.animals] += f"+{path}"
        genotypes, kept = without_mix_ups(merged.genotypes, merged, run)
        files = files[kept]
        chips: dict[str, Ints] = {
            name[1:]: np.flatnonzero(files == name) for name in dict.fromkeys(files)
        }
        return Calls(genotypes, chips, np.ones(len(files)))

    def imputed(self, genotypes: Genotypes, pedigree: Pedigree | None, run: Run) -> Calls:
        """At the SNPs of `--reference`."""
        from genopred.methods.imputation.accuracy import of_animals
        from genopred.methods.imputation.genome import impute

        assert self.reference is not None
        haplotypes, shown = read_haplotypes(self.reference), partial(progress, "imputing")
        imputation = impute(
            genotypes, pedigree, haplotypes, min_probability=0, seed=self.seed, progress=shown
        )
        run.drop(imputation.dropped)
        for role, (offspring, _) in imputation.wrong_links.items():
            if len(offspring):
                log.warning(
                    f"the genotypes of {counted(len(offspring), 'animal')} contradict the {role}, "
                    f"on whom the EBV still rests: {some(offspring)}; qc corrects the pedigree"
                )
        accuracy = of_animals(imputation).columns()
        lost = np.nan_to_num(accuracy["imputed"] * (1 - accuracy["correlation"] ** 2))
        log.info(f"imputed {accuracy['imputed'].mean():.1%} of the calls from {self.reference}")
        return Calls(imputation.genotypes, {"": np.arange(len(lost))}, 1 - lost)

    def _of_chip(
        self,
        chip: str,
        genotypes: Genotypes,
        fit: StoredFit,
        effects: list[tuple[SnpEffects, Ints]],
        run: Run,
    ) -> tuple[Scores, Mask, Floats]:
        """The score for each value, whose call rates pass, and the frequencies in training.

        `effects` come with their SNPs' rows.
        """
        found, passes = [], np.ones(genotypes.n_animals, bool)
        as_fitted = positions(genotypes.ids, fit.pedigree.ids[fit.genotyped]) >= 0
        for value, (own, rows) in zip(fit.listed, effects, strict=True):
            named = replace(own, trait=f"{own.trait} in {chip}") if chip else own
            limits = self.min_overlap, self.check_frequencies
            scored = score(named, genotypes, rows, *limits, as_fitted)
            can_rescale = self.rescale and bool(np.isfinite(value.score_variance))
            if not value.at:
                _report(named.trait, scored, can_rescale, run)
            found.append(scored.scores(rescale=can_rescale))
            passes &= scored.call_rates >= self.animal_call_rate
        return Scores.side_by_side(found), passes, scored.frequencies

    def scores(
        self, calls: Calls, fit: StoredFit, by_trait: dict[str, SnpEffects], run: Run
    ) -> tuple[ScoredCalls, Scores]:
        """The animals whose call rates pass, and their score for each value."""
        genotypes, files = calls.genotypes, Path(",".join(map(str, self.genotypes)))
        needed = 2 * genotypes.packed.size + _BYTES_A_SNP * genotypes.n_snps
        needed += _BYTES_A_VALUE * len(fit.listed) * (genotypes.n_animals + genotypes.n_snps)
        require_memory(needed, f"scoring {genotypes.n_animals:,} animals")
        effects = [
            (own, match_snps(own.snps, genotypes.snps, self.effects, files))
            for own in (value.effects(by_trait) for value in fit.listed)
        ]
        parts, kept = [], np.zeros(genotypes.n_animals, bool)
        frequencies = np.full(genotypes.n_snps, np.nan)
        for chip, animals in calls.chips.items():
            own = genotypes.take_animals(animals) if chip else genotypes
            part, kept[animals], of_chip = self._of_chip(chip, own, fit, effects, run)
            frequencies = np.fmax(frequencies, of_chip)
            parts.append(part)
        if not kept.any():
            raise InputError(
                f"{files}: every animal's call rate at the SNPs with effects is below "
                f"{self.animal_call_rate:g}; give --reference, or lower --animal-call-rate"
            )
        reason = f"call rate below {self.animal_call_rate:g}"
        run.drop([Dropped("animal", genotypes.ids[~kept], reason)])
        scores = Scores.stacked(parts).take(np.concatenate(list(calls.chips.values())).argsort())
        scores = replace(scores, quality=scores.quality * calls.quality[:, None]).take(kept)
        if not kept.all():
            genotypes = genotypes.take_animals(np.flatnonzero(kept))
        return ScoredCalls(genotypes, frequencies), scores

"""Breeding values of new animals from the SNP effects of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genopred.core.arrays import Dropped, Floats, Ints, Mask
from genopred.core.errors import InputError, some
from genopred.core.matching import numbering
from genopred.data.genotypes.alleles import align_alleles, frequency_slope
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.effects import SnpEffects
from genopred.data.genotypes.packed import CODE_DOSAGES, MISSING_CODE, Genotypes
from genopred.data.genotypes.snps import UNKNOWN

LEAST_FREQUENCY_SLOPE = 0.7

# Up to these shares, absent SNPs and an animal's missing calls count as a fit counts missing calls.
_FEW_ABSENT, _FEW_MISSING = 0.05, 0.1


@dataclass(frozen=True)
class Scores:
    """Animals by breeding values: each is its score at all SNPs plus independent `noise`.

    That holds for the chromosomes that have any SNP, and the others stand at the `mean`.
    """

    values: Floats
    noise: Floats  # a variance
    mean: Floats  # of the animals behind the effects
    covered: Floats  # the share of the effects' variance that is on those chromosomes
    quality: Floats  # the share of a true score's variance that is left, apart from the noise

    @classmethod
    def of_nobody(cls, count: int) -> "Scores":
        """For `count` breeding values."""
        return cls(*np.zeros((5, 0, count)))

    @classmethod
    def side_by_side(cls, parts: Sequence["Scores"]) -> "Scores":
        """The same animals' scores for several breeding values."""
        return cls(*map(np.hstack, zip(*(vars(part).values() for part in parts), strict=True)))

    @classmethod
    def stacked(cls, parts: Sequence["Scores"]) -> "Scores":
        """The same breeding values of several sets of animals."""
        return cls(*map(np.vstack, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, animals: Mask | Ints) -> "Scores":
        """Of these animals alone."""
        return Scores(*(array[animals] for array in vars(self).values()))

    def departures(self, expected: Floats) -> Floats:
        """From the scores that are `expected` at all SNPs."""
        return self.values - self.mean - self.covered * (expected - self.mean)

    def regressed(self, variances: Floats) -> tuple[Floats, Floats]:
        """The best guesses at scores of these `variances`, and the share that is no noise."""
        signal = variances * self.covered
        trusted = np.divide(
            signal, signal + self.noise, out=np.ones(signal.shape), where=self.noise > 0
        )
        return self.values - (1 - trusted) * (self.values - self.mean), trusted


@dataclass(frozen=True)
class ScoredAnimals:
    """The EBVs and call rates of scored animals, and how the fit's SNPs matched theirs.

    The effects' variance is that which they would have if the SNPs were `unlinked`.
    """

    ebv: Floats  # with an absent SNP or a missing call at the training mean
    mean: float
    call_rates: Floats  # over the SNPs that were used
    is_sparse: Mask  # whether an animal lacks too many SNPs for that
    called: Floats  # the share at the SNPs that such an animal has
    covered: float  # the share on the chromosomes that have any SNP
    unlinked: float
    frequencies: Floats  # in training, of each allele that the genotypes count; NaN if not used
    counts: dict[str, int]
    dropped: list[Dropped]

    def scores(self, *, rescale: bool) -> Scores:
        """With `rescale`, a sparse animal's SNPs are taken for a random sample of all."""
        covered = np.where(self.is_sparse, self.covered, 1)
        sampled = np.ones(len(covered))
        if rescale:
            np.divide(self.called, covered, out=sampled, where=self.is_sparse & (self.called > 0))
        values = self.ebv + (self.ebv - self.mean) * (1 / sampled - 1)
        noise = (1 / sampled - 1) * covered * self.unlinked
        quality = covered if rescale else np.where(self.is_sparse, self.called, 1)
        columns = values, noise, np.full(len(values), self.mean), covered, quality
        return Scores(*(column[:, None] for column in columns))


@dataclass(frozen=True)
class ScoredCalls:
    """The genotypes behind some `Scores`."""

    genotypes: Genotypes
    frequencies: Floats  # as in `ScoredAnimals`

    def centred(self) -> CodedGenotypes:
        """At the SNPs that were used, about these animals' own mean."""
        return CodedGenotypes.centred(self.genotypes).scaled(np.isfinite(self.frequencies) * 1.0)

    def inbreeding(self) -> Floats:
        """The correlation between each animal's two gametes, over the SNPs that it has."""
        p = self.frequencies[:, None]
        products = (CODE_DOSAGES == 2) - p * CODE_DOSAGES + p**2
        is_called = np.arange(4) != MISSING_CODE
        covariance, variance = (
            CodedGenotypes(self.genotypes, np.nan_to_num(each) * is_called).times(np.ones(len(p)))
            for each in (products, p * (1 - p))
        )
        return covariance / variance.clip(np.finfo(float).tiny)


def _check_frequencies(training: Floats, candidates: Floats, trait: str) -> None:
    slope, error = frequency_slope(training, candidates)
    if slope + 3 * error < LEAST_FREQUENCY_SLOPE:
        raise InputError(
            f"{trait}: the allele frequencies of these animals contradict those of training "
            f"(slope {slope:.2f}, where 1 is expected), so many SNPs probably count the other "
            "allele. Export them as for training; for another breed, add --no-check-frequencies"
        )


def score(
    estimates: SnpEffects,
    genotypes: Genotypes,
    rows: Ints,
    min_overlap: float = 0.0,
    check_frequencies: bool = True,
    as_fitted: Mask | bool = False,
) -> ScoredAnimals:
    """The EBVs of genotyped animals, from the SNP effects of a fit.

    `rows` places each effect's SNP in `genotypes`; -1 is absent, and counts as missing. The
    animals `as_fitted` had their missing calls in the fit too.
    """
    observed = estimates.training_frequencies
    present = np.flatnonzero((rows >= 0) & (genotypes.snp_call_rates[rows] > 0))
    names, frequencies = estimates.snps.name, genotypes.frequencies[rows[present]]
    alignment = align_alleles(
        estimates.snps.take(present),
        genotypes.snps.take(rows[present]),
        observed[present],
        frequencies,
        genotypes.n_animals,
    )
    used, swapped = present[alignment.usable], alignment.swapped[alignment.usable]
    unused = {
        "absent": np.delete(names, present),
        "other alleles": names[present[~alignment.usable & ~alignment.ambiguous]],
        "strand unknown": names[present[alignment.ambiguous]],
    }
    if len(used) < max(1, min_overlap * len(rows)):
        causes = "; ".join(f"{why}: {some(ids, 3)}" for why, ids in unused.items() if len(ids))
        raise InputError(
            f"{estimates.trait}: only {len(used):,} of the {len(rows):,} SNPs with effects match "
            f"the genotypes by name and alleles ({causes}). Use the same SNP names and allele "
            f"coding, give --reference (a run of impute), or lower --min-overlap {min_overlap:g}"
        )
    if check_frequencies:
        aligned = np.where(alignment.swapped, 1 - frequencies, frequencies)[alignment.usable]
        _check_frequencies(observed[used], aligned, estimates.trait)
        # PLINK 1.9 turns every SNP to its minor allele: unnamed ones it turns without a trace.
        unnamed = estimates.snps.allele[used] == UNKNOWN
        unnamed |= genotypes.snps.allele[rows[used]] == UNKNOWN
        major = unnamed & (observed[used] > 0.5)
        _check_frequencies(observed[used][major], aligned[major], estimates.trait)

    # Departures from the training mean; an absent SNP or a missing call departs by nothing.
    copies = np.where(swapped[:, None], 2 - CODE_DOSAGES, CODE_DOSAGES)
    variances = 2 * observed * (1 - observed) * estimates.effects**2
    shares = variances / max(variances.sum(), np.finfo(float).tiny)
    values, called = np.zeros((2, genotypes.n_snps, 4))
    values[rows[used]] = (copies - 2 * observed[used, None]) * estimates.effects[used, None]
    called[rows[used]] = 1
    values[:, MISSING_CODE] = called[:, MISSING_CODE] = 0
    calls, ones = CodedGenotypes(genotypes, called), np.ones(genotypes.n_snps)
    n_called = calls.times(ones)
    lacks_calls = (n_called < (1 - _FEW_MISSING) * len(used)) & ~np.asarray(as_fitted)
    is_sparse = (lacks_calls | (len(rows) - len(used) > _FEW_ABSENT * len(rows))) & shares.any()
    share_called: Floats = np.ones(genotypes.n_animals)
    covered = 1.0
    if is_sparse.any():
        by_snp = np.bincount(rows[used], shares[used], genotypes.n_snps).astype(float)
        share_called = calls.times(by_snp)
        chromosomes = numbering(estimates.snps.chrom)
        covered = float(shares[np.isin(chromosomes, chromosomes[used])].sum())
    in_training = np.full(genotypes.n_snps, np.nan)
    in_training[rows[used]] = np.where(swapped, 1 - observed[used], observed[used])
    return ScoredAnimals(
        ebv=estimates.mean_score + CodedGenotypes(genotypes, values).times(ones),
        mean=estimates.mean_score,
        call_rates=n_called / len(used),
        is_sparse=is_sparse,
        called=share_called,
        covered=covered,
        unlinked=float(variances.sum()),
        frequencies=in_training,
        counts={
            "matched": len(used),
            "swapped": int(swapped.sum()),
            "strand_flipped": int(alignment.flipped.sum()),
            **{why.replace(" ", "_"): len(ids) for why, ids in unused.items()},
        },
        dropped=[Dropped("snp", ids, f"{estimates.trait}: {why}") for why, ids in unused.items()],
    )

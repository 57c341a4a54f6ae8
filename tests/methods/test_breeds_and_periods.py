"""The default metafounders, by breed and period, against the truth of simulated genes."""

import numpy as np
import pytest
from helpers import Tsv, genopred, summary, write_plink, write_tsv
from pytest import approx

from genopred.data.genotypes.packed import Genotypes
from genopred.data.pedigree.births import generations_of_birth, years_of_birth
from genopred.data.pedigree.pedigree import Pedigree
from genopred.methods.metafounders.discovery import Population, numbered_names
from genopred.methods.metafounders.gamma import of_periods
from genopred.methods.metafounders.periods import (
    periods,
    pools,
)

pytestmark = pytest.mark.usefixtures("one_thread", "workdir")

N_SNPS = 1200


def two_breeds(rng, fst):
    """Closed breeds of 120 and 40 animals a generation; the founders have no genotypes."""
    breed = np.tile(np.repeat([0, 1], [120, 40]), 3)
    sire, dam = np.full((2, len(breed)), -1)
    for animal in range(160, len(breed)):
        mates = np.flatnonzero(breed[:160] == breed[animal]) + 160 * (animal // 160 - 1)
        sire[animal], dam[animal] = rng.choice(mates[:15]), rng.choice(mates[15:])
    common, precision = rng.uniform(0.1, 0.9, N_SNPS), 1 / fst - 1
    true = rng.beta(common * precision, (1 - common) * precision, (2, N_SNPS))
    counts = rng.binomial(2, true[breed])
    for animal in range(160, len(breed)):
        counts[animal] = (rng.random((2, N_SNPS)) < counts[[sire[animal], dam[animal]]] / 2).sum(0)
    return (
        Pedigree.from_parents(sire, dam),
        breed,
        counts,
        8 * (true - 0.5) @ (true - 0.5).T / N_SNPS,
    )


def population(pedigree, counts):
    genotyped = np.arange(160, len(pedigree))
    genotypes = Genotypes.from_dosages(counts[genotyped])
    return Population(pedigree, genotyped, genotypes, np.zeros(len(genotyped)))


def test_one_breed_is_not_split(rng):
    pedigree, _, counts, _ = two_breeds(rng, 1e-6)
    assert set(population(pedigree, counts).breeds()[:160]) == {0}


def test_two_breeds_are_told_apart_in_any_row_order(rng):
    pedigree, breed, counts, gamma = two_breeds(rng, 0.1)
    named = np.append(pedigree.ids, "0")
    write_plink("geno", counts[160:], pedigree.ids[160:])
    found = []
    for rows in (np.arange(480), rng.permutation(480)):
        parents = {"sire": named[pedigree.sire[rows]], "dam": named[pedigree.dam[rows]]}
        write_tsv("ped.tsv", id=named[rows], **parents)
        genopred("metafounders --pedigree ped.tsv --genotypes geno --maf 0 --out mf")
        found.append(sorted(Tsv("mf.assignment.tsv").rows))
    assert found[0] == found[1]
    assert summary("mf")["breeds"] == summary("mf")["metafounders"] == 2
    assigned = dict(found[0])
    of_first = np.array([assigned[animal] == assigned["1"] for animal in named[:160]])
    has_offspring = pedigree.is_parent[:160]
    assert (of_first == (breed[:160] == 0))[has_offspring].all()
    reported = Tsv("mf.gamma.tsv").numbers("gamma")
    assert sorted(reported) == approx(sorted(gamma[np.tril_indices(2)]), abs=0.025)


def test_the_reported_gamma_lacks_the_error_of_small_groups(rng):
    pedigree, _, counts, gamma = two_breeds(rng, 1e-6)
    groups = np.where(pedigree.is_founder, np.arange(480) % 20, -1)
    found = population(pedigree, counts).from_groups(groups, numbered_names(20))
    assert found.corrected.diagonal().mean() == approx(gamma[0, 0], abs=0.03)
    assert found.metafounders.gamma.diagonal().mean() > gamma[0, 0] + 0.15


def test_late_founders_are_dated_by_their_offspring():
    pedigree = Pedigree.from_parents([-1, -1, 0, 2, -1, 3, -1], [-1, -1, 1, 1, -1, 4, 5])
    assert generations_of_birth(pedigree).tolist() == [0, 0, 1, 2, 2, 3, 4]
    years = np.array([2000, 2000, 2003, 2006, np.nan, 2009, np.nan])
    assert years_of_birth(pedigree, years)[[4, 6]].tolist() == [2006, 2012]


def test_periods_are_few_and_none_is_tiny():
    assert periods(np.repeat([1.0, 2, 3, 4], [9, 1, 9, 2])).tolist() == [0] * 9 + [1] * 12
    assert periods(np.arange(1900.0, 2000).repeat(10)).max() == 19


def test_periods_that_genotypes_cannot_see_share_frequencies_and_drift():
    information = np.array([50.0, 40, 0.5, 0, 0.1])
    pool = pools(np.diag(information), np.array([0, 0, 0, 0, 1]))
    assert pool.tolist() == [0, 1, 1, 1, 2]
    pooled = 0.5 + 0.1 * np.eye(3)
    added = of_periods(pooled, pool, information) - pooled[np.ix_(pool, pool)]
    assert added[2:4, 2:4] == approx(np.array([[0.3, 0.3], [0.3, 0.6]]))
    assert added.sum() == approx(1.5)


def test_the_default_beats_plain_single_step_in_a_selected_herd(inline):
    genopred(
        "simulate --sires 15 --dams 200 --generations 6 --selected-generations 6 --snps 1000 "
        "--chromosomes 10 --qtl 200 --unknown-sires 0.3 --genotyped 400 --genotype-from 4 --out h"
    )
    truth = Tsv("h.truth.tsv")
    ids, young = np.array(truth["id"]), truth.numbers("generation") == 6
    write_tsv("old.tsv", id=ids[~young])
    files = "--pedigree h.pedigree.tsv --genotypes h --threads 1"
    genopred(f"metafounders {files} --time-column generation --out mf")
    assert Tsv("mf.origins.tsv").numbers("born_from").tolist() == list(range(7))
    fit = f"ssgblup {files} --phenotypes h.phenotypes.tsv --trait y --ids old.tsv"
    fit += " --var-genetic 0.4 --var-residual 0.6 --reliability none"
    tbv = truth.numbers("tbv")[young]
    plain, related = (
        inline(f"{fit} {option}").by_id("ebv", ids[young])
        for option in ("--unknown-parents base", "--metafounders mf")
    )
    assert np.corrcoef(related, tbv)[0, 1] > np.corrcoef(plain, tbv)[0, 1] + 0.03
    assert abs(np.polyfit(related, tbv, 1)[0] - 1) < abs(np.polyfit(plain, tbv, 1)[0] - 1) - 0.1

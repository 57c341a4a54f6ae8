"""The kernels of imputation against plain numpy, and properties of the whole."""

from dataclasses import asdict

import numpy as np
import pytest
from chips import breed

from genopred.core.vector import SIMD_VARIABLE, available_paths, vector_path
from genopred.data.genotypes.bits import as_bits, calls_by_animal, calls_by_snp, transposed
from genopred.data.genotypes.packed import Genotypes
from genopred.data.genotypes.snps import Snps
from genopred.data.pedigree.pedigree import Pedigree
from genopred.kernels import imputation as kernels
from genopred.methods.imputation.family import Family
from genopred.methods.imputation.genome import impute
from genopred.methods.imputation.panels import find_panels
from genopred.methods.imputation.reference import lend
from genopred.methods.imputation.settings import Settings

ERROR, RATE = 0.01, 2.0


@pytest.mark.parametrize("shape", [(1, 1), (64, 64), (70, 200), (300, 65)])
def test_bits_are_transposed(rng, shape):
    marked = rng.random(shape) < 0.5
    assert (transposed(as_bits(marked), shape[1]) == as_bits(marked.T)).all()
    packed = Genotypes.from_dosages(rng.integers(-1, 3, shape)).packed
    assert (calls_by_snp(calls_by_animal(packed, shape[0]), shape[1]) == packed).all()


class Calf:
    """A sparse calf, whose gametes copy its two phased parents, or else 12 full sibs."""

    def __init__(self, rng, of_parents, n_snps=90):
        others = 2 if of_parents else 12
        # Some SNPs do not vary, so that all templates agree there.
        alleles = rng.integers(2, size=(others, 2, n_snps)) * (rng.random(n_snps) < 0.8)
        self.templates = alleles if of_parents else alleles.transpose(1, 0, 2)
        self.rate, self.row = RATE if of_parents else RATE + 1, np.array([others])
        self.morgans = np.cumsum(rng.uniform(0.005, 0.03, n_snps)).astype(np.float32)
        origins = np.cumsum(rng.random((2, n_snps)) < 0.04, axis=1) * 7 % others
        self.truth = np.take_along_axis(self.templates, origins[:, None], axis=1)[:, 0]
        self.typed = np.arange(0, n_snps, 3)
        calls = np.vstack([alleles.sum(axis=1), np.full(n_snps, -1)])
        calls[-1, self.typed] = self.truth.sum(axis=0)[self.typed]
        self.haplotypes = as_bits(np.vstack([alleles, [self.truth]]) == 1)
        self.all, self.variance = as_bits(np.ones(n_snps, bool)), rng.random(n_snps, np.float32)
        self.sure = np.tile(self.all, (len(calls), 2, 1))
        parents = [[-1, -1]] * 2 + [[0, 1]] if of_parents else [[13, 14]] * 13 + [[-1, -1]] * 2
        self.calls = calls_by_animal(Genotypes.from_dosages(calls).packed, len(calls))
        self.relate(np.array(parents), kernels.TYPED)
        rates = {"parent_rate": RATE, "library_rate": 5, "library_weight": 0, "sib_weight": 1 / 12}
        self.settings = asdict(Settings(8, step_calls=1, sibs=12, **rates))

    def relate(self, parents, worth):
        n_animals, n_snps = len(self.calls), len(self.morgans)
        family, nobody = Family(parents, np.zeros(n_animals)), np.zeros(n_animals, bool)
        self.kernel = kernels.Chromosome(
            self.calls,
            self.haplotypes,
            self.sure,
            self.morgans,
            np.full(n_snps, ERROR, np.float32),
            family.parents,
            *family.gametes(nobody, nobody),
            nobody.view(np.uint8),
            vector_path(),
        )
        worth = np.where(np.arange(len(parents)) < n_animals, worth, kernels.UNUSABLE)
        self.kernel.set_panel(worth.astype(np.int8), self.all, self.all, np.array([0, n_snps]))
        no_library = np.zeros((2, 128, 8), np.uint64), self.row[:0], np.full(n_animals, -1)
        self.kernel.set_library(*no_library)

    def fill(self, settings):
        """The doubtful calls, and the tallies by animal, site and bin."""
        by_animal, by_site = np.zeros((len(self.sure), 2)), np.zeros((len(self.morgans), 4))
        found = self.sure[:, 0].copy(), by_animal, by_site, np.zeros((2, kernels.BINS, 3))
        asked = self.all, 0 * self.variance, self.variance, np.ones(kernels.BINS, np.float32), 1
        self.kernel.fill(self.row, settings, 0, *asked, *found)
        return found

    def alleles(self):
        return np.unpackbits(self.haplotypes[-1].view(np.uint8), axis=1, bitorder="little")

    def transitions(self):
        gaps, states = np.diff(self.morgans[self.typed]) + 1e-4, self.templates.shape[1]
        jumps = self.rate * gaps / (1 + 5 * gaps)
        return [(1 - jump) * np.eye(states) + jump / states for jump in jumps]

    def fit(self, role, alleles):
        """Typed sites by templates."""
        return np.where(self.templates[role][:, self.typed] == alleles, 1 - ERROR, ERROR).T


def posterior(fits, transitions):
    forward, backward = [fits[0]], [np.ones(len(fits[0]))]
    for fit, transition in zip(fits[1:], transitions, strict=True):
        forward.append(forward[-1] @ transition * fit)
    for fit, transition in zip(fits[:0:-1], transitions[::-1], strict=True):
        backward.append(transition @ (backward[-1] * fit))
    chances = np.array(forward) * backward[::-1]
    return chances / chances.sum(axis=1, keepdims=True)


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize("of_parents", [True, False])
@pytest.mark.parametrize("negligible", [0, Settings.negligible])
def test_filling_is_the_haploid_models_posterior(rng, of_parents, negligible):
    calf = Calf(rng, of_parents)
    n_snps, counted = len(calf.morgans), []
    for role in range(2):
        states = posterior(calf.fit(role, calf.truth[role, calf.typed]), calf.transitions())
        between = [np.interp(calf.morgans, calf.morgans[calf.typed], each) for each in states.T]
        counted.append(np.sum(between * calf.templates[role], axis=0))
    p, q = counted
    chances = np.array([(1 - p) * (1 - q), p + q - 2 * p * q, p * q])
    doubtful, by_animal, by_site, by_bin = calf.fill(calf.settings | {"negligible": negligible})
    missing = np.delete(np.arange(n_snps), calf.typed)
    neglected = 2 * (calf.templates.shape[1] - 1) * negligible  # at most, in both gametes
    errors = 1.001 - chances.max(axis=0)[missing]
    np.testing.assert_allclose(by_site[missing, 0], errors, atol=1e-4 + neglected)
    assert (calf.alleles().sum(axis=0)[missing] == chances.argmax(axis=0)[missing]).all()
    sums = by_site[:, 0].sum(), calf.variance[missing].sum()
    np.testing.assert_allclose(by_animal[-1], sums, 1e-5)
    assert (np.flatnonzero(by_site[:, 1]) == calf.typed).all()
    np.testing.assert_allclose(by_bin[0].sum(axis=0), by_site[:, 1:].sum(axis=0))
    assert (doubtful[-1] == as_bits(by_site[:, 1] == 1)).all()


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize("of_parents", [True, False])
def test_phasing_takes_the_likelier_order_from_the_end(rng, of_parents):
    calf = Calf(rng, of_parents)
    copies = calf.truth.sum(axis=0)[calf.typed]
    orders = []
    for paternal in (copies > 0, copies > 1):
        sire, dam = calf.fit(0, paternal), calf.fit(1, copies - paternal)
        orders.append((sire[:, :, None] * dam[:, None]).reshape(len(copies), -1))
    fits, paternal = orders[0] + orders[1], copies // 2
    transitions = [np.kron(each, each) for each in calf.transitions()]
    for i in np.flatnonzero(copies == 1)[::-1]:
        paternal[i] = posterior(fits, transitions)[i] @ (orders[0][i] / fits[i]) > 0.5
        fits[i] = orders[1 - paternal[i]][i]
    calf.haplotypes[-1], calf.sure[-1] = 0, 0
    calf.kernel.phase(calf.row, calf.settings, 0)
    assert (calf.alleles()[:, calf.typed] == [paternal, copies - paternal]).all()


def masked(herd, order=slice(None)):
    calls = herd.truth
    calls[len(calls) // 2 :, np.arange(calls.shape[1]) % 5 > 0] = -1
    alleles = np.full((2, len(herd.pos)), [["A"], ["G"]], object)
    snps = Snps(herd.names.astype(object), herd.chrom.astype(object), herd.pos, *alleles)
    return Genotypes.from_dosages(calls[:, order], herd.ids.astype(object), snps.take(order))


def test_neither_the_order_of_snps_nor_the_processor_matters(rng, monkeypatch):
    herd = breed(rng, size=40, generations=3)
    expected, order = impute(masked(herd)).genotypes.dosages(), rng.permutation(400)
    for path in available_paths():
        monkeypatch.setenv(SIMD_VARIABLE, path)
        assert (impute(masked(herd, order)).genotypes.dosages() == expected[:, order]).all()


def test_animals_that_nobody_copies_lose_little_without_the_first_cycle(rng, monkeypatch):
    herd = breed(rng)
    monkeypatch.setattr("genopred.methods.imputation.settings.LIBRARY_ANIMALS", 160)
    whole = impute(masked(herd), min_probability=0).genotypes.dosages()
    monkeypatch.setattr("genopred.methods.imputation.chromosome._SAMPLE", 16)
    sampled = impute(masked(herd), min_probability=0).genotypes.dosages()
    assert (sampled >= 0).all() and (sampled != whole).any()
    assert (sampled != herd.truth).sum() < 1.25 * (whole != herd.truth).sum()


def test_a_reference_lends_the_sibs_and_uncles_of_calves_without_their_parents(rng, monkeypatch):
    herd = breed(rng, chromosomes=("1",))
    pedigree = Pedigree(herd.ids.astype(object), *herd.parents.T.copy())
    calf = 200
    parents = herd.parents[calf]
    absent = [calf, *parents, *herd.parents[parents].ravel()]
    older = np.setdiff1d(np.arange(240), absent)
    earlier = impute(masked(herd).take_animals(older)).haplotypes
    monkeypatch.setattr("genopred.methods.imputation.reference.LIBRARY_ANIMALS", 0)
    lent, expected = lend(earlier, pedigree.ids[[calf]], pedigree), set()
    for parent, most in zip(absent[1:], [Settings.sibs] * 2 + [Settings.uncles] * 4, strict=True):
        expected |= set(older[(herd.parents[older] == parent).any(axis=1)][:most])
    assert len(expected) > Settings.sibs + Settings.uncles
    assert set(lent.ids) == set(herd.ids[list(expected)])


@pytest.mark.parametrize("relative", ["sib", "uncle"])
def test_a_relative_on_a_denser_chip_stands_in_for_an_ungenotyped_parent(rng, relative):
    """Only its gamete has the calf's alleles, since the library is empty."""
    calf = Calf(rng, of_parents=False)
    calf.haplotypes[0] = calf.haplotypes[-1]
    known = {"sib": [13, 14], "uncle": [15, 16]}[relative]
    parents = np.array([known] + [[-1, -1]] * 11 + [[13, 14], [15, -1], [-1, 16]] + [[-1, -1]] * 2)
    shares = {}
    for worth in (kernels.IMPUTED, kernels.WELL_IMPUTED):
        calf.haplotypes[-1] = calf.haplotypes[0]
        calf.relate(parents, worth)
        calf.fill(calf.settings | {"library_weight": 0.01})
        shares[worth] = (calf.alleles()[:, : len(calf.morgans)] == calf.truth).mean()
    assert shares[kernels.WELL_IMPUTED] == 1 and shares[kernels.IMPUTED] < 0.9


def test_a_chromosome_of_several_windows(rng):
    herd = breed(rng, size=12, generations=2, chromosomes=("1",), snps=12_000)
    genotypes = masked(herd)
    found = impute(genotypes, min_probability=0).genotypes.dosages()
    assert (found == herd.truth)[12:].mean() > 0.9


def test_panels_are_told_from_poor_samples(rng):
    calls = np.ones((60, 1000), np.int8)
    calls[20:40, ::2], calls[40:59, rng.random(1000) < 0.9], calls[59, 10:] = -1, -1, -1
    calls[rng.random(calls.shape) < 0.02] = -1
    calls[0, rng.random(1000) < 0.3] = -1
    panels = find_panels(Genotypes.from_dosages(calls))
    groups = [set(part) for part in np.split(panels, [20, 40, 59])]
    assert all(len(group) == 1 for group in groups) and len(set(panels)) == 4

"""The other priors, several traits and categories, against enumerated or integrated posteriors.

Each tolerance is four to five Monte Carlo standard errors.
"""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from helpers import centred, random_dosages
from numpy.testing import assert_allclose
from scipy import special, stats

from genopred.core.arrays import labels
from genopred.data.genotypes.packed import Genotypes
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.records import Factor, Records
from genopred.inference.mcmc import locations
from genopred.inference.mcmc.fit import fit_bayes_c
from genopred.inference.mcmc.panel import make_panel
from genopred.inference.mcmc.polygenic import PanelPedigree, with_polygenic
from genopred.inference.mcmc.priors import LEARNT_GENETIC_SHAPE, LEARNT_SHAPE, Priors
from genopred.inference.mcmc.settings import ChainSettings
from genopred.inference.mcmc.task_model import task_problem
from genopred.inference.mcmc.training import training_genotypes
from genopred.model.category_spread import VAGUE_VARIANCE
from genopred.model.level_trends import TREND_VARIANCE
from genopred.model.shorthands import animal_model
from genopred.model.tasks import plan_tasks
from genopred.relationships.pedigree import PedigreeRelationship

pytestmark = pytest.mark.usefixtures("one_thread")

HELD = ChainSettings(0.7, fix_variances=True, iterations=41_000, burn_in=1_000, thin=20)


class Herd:
    """A few SNPs in LD, and a weighted record of each animal, with gaps in the later traits."""

    def __init__(self, count, n_snps, n_traits=1, one_weight=False):
        self.rng = rng = np.random.default_rng(8)
        self.dosages = random_dosages(rng, count, n_snps, missing=0.04, linkage=0.8)
        self.z, frequencies = centred(self.dosages)
        self.twice_pq = 2 * frequencies * (1 - frequencies)
        self.weights = rng.choice([0.5, 1.0, 2.0], (count, n_traits))
        if one_weight:
            self.weights[:] = self.weights[:, :1]
        noise = rng.normal(size=(count, n_traits)) + rng.normal(size=(count, 1))
        y = self.z[:, :2] @ rng.normal(0, 0.5, (2, n_traits)) + 0.7 * noise / np.sqrt(self.weights)
        y[:, 1:][rng.random((count, n_traits - 1)) < (0.08 if one_weight else 0.3)] = np.nan
        self.traits, self.stage = list("xyz"[:n_traits]), np.arange(count) % 2
        self.trait, self.record = np.nonzero(~np.isnan(y.T))
        self.y, self.x = y[self.record, self.trait], np.eye(n_traits)[self.trait]
        stage = Factor("stage", self.stage, labels("ab"))
        ids = labels(range(1, count + 1))
        self.records = Records(ids, np.arange(count), self.traits, y, self.weights, others=[stage])

    def fit(self, settings, priors, specification=None, pedigree=None):
        panel = make_panel(Genotypes.from_dosages(self.dosages))
        return fit_bayes_c(
            panel,
            specification or animal_model(self.records),
            plan_tasks(self.records, joint=True),
            settings,
            dict(zip(self.traits, priors, strict=True)),
            pedigree=pedigree and PanelPedigree(*pedigree, panel),
        )

    def is_completed(self, specification):
        panel = make_panel(Genotypes.from_dosages(self.dosages))
        (task,), priors = plan_tasks(self.records, joint=True), dict.fromkeys(self.traits, Priors())
        return task_problem(specification, task, panel, HELD, priors).is_completed

    def between_observations(self, among_traits, among_animals):
        traits = among_traits[..., self.trait[:, None], self.trait]
        return traits * among_animals[np.ix_(self.record, self.record)]

    def residual(self, by_stage):
        scale = self.weights[self.record, self.trait] ** -0.5
        return np.outer(scale, scale) * sum(
            self.between_observations(matrix, np.diag(self.stage == stage))
            for stage, matrix in enumerate(by_stage)
        )

    def average(self, covariances, log_priors, residual):
        """Each model's probability and the mean effects, where these have the `covariances`."""
        z = (self.z[self.record][:, :, None] * self.x[:, None, :]).reshape(len(self.y), -1)
        inverse = np.linalg.inv(residual)
        weighted = inverse @ self.x
        inverse -= weighted @ np.linalg.solve(self.x.T @ weighted, weighted.T)
        left = np.eye(z.shape[1]) + covariances @ (z.T @ inverse @ z)
        right = z.T @ inverse @ self.y
        means = np.linalg.solve(left, (covariances @ right)[..., None])[..., 0]
        chance = special.softmax(log_priors + (means @ right - np.linalg.slogdet(left)[1]) / 2)
        return chance, chance @ means


def every_choice(n_options, n_snps):
    return np.array(list(itertools.product(range(n_options), repeat=n_snps)))


def assert_one_trait(herd, found, variances, log_priors):
    """`variances` are those of the SNPs in each model."""
    covariances = variances[:, :, None] * np.eye(variances.shape[1])
    chance, mean = herd.average(covariances, log_priors, herd.residual(np.ones((2, 1, 1))))
    assert_allclose(found.effects.effects, mean, atol=0.008)
    assert_allclose(found.effects.inclusion, chance @ (variances > 0), atol=0.015)
    assert_allclose(found.effects.variance, chance @ variances, rtol=0.08)
    return chance


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize(("prior", "pi"), [("a", 0), ("b", 0.7)])
def test_bayes_a_and_b_match_the_integrated_posterior(prior, pi):
    herd, mean, df = Herd(60, 3), 0.05, 5
    means = {"genetic": mean * (1 - pi) * herd.twice_pq.sum(), "residual": 1.0}
    (found,) = herd.fit(HELD, [Priors(means, snp_prior=prior, snp_df=df)])
    grid = np.geomspace(2e-3, 100, 24)
    chances = stats.invgamma.pdf(grid, df / 2, scale=mean * (df - 2) / 2) * grid
    chances = np.append(pi + 1e-300, (1 - pi) * chances / chances.sum())
    models = every_choice(len(chances), 3)
    assert_one_trait(herd, found, np.append(0, grid)[models], np.log(chances)[models].sum(axis=1))


@pytest.mark.usefixtures("vector_path")
def test_bayes_r_matches_the_enumerated_posterior():
    herd, models = Herd(60, 4), every_choice(4, 4)
    (found,) = herd.fit(HELD, [Priors({"genetic": 10.0, "residual": 1.0}, snp_prior="r")])
    variances = 10 * np.array([0, 1e-4, 1e-3, 1e-2])[models] / herd.twice_pq
    counts = (models[:, :, None] == np.arange(4)).sum(axis=1)
    chance = assert_one_trait(herd, found, variances, special.gammaln(1 + counts).sum(axis=1))
    names = ["pi", "share[0.0001]", "share[0.001]", "share[0.01]"]
    shares = [found.draws[name].mean() for name in names]
    assert_allclose(shares, chance @ (1 + counts) / 8, atol=0.018)


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize("completed", [False, True])
def test_three_traits_with_gaps_match_the_enumerated_posterior(completed):
    """With two residual classes and weights by trait, or else with records that are completed."""
    herd, pi = Herd(60, 3, 3, one_weight=completed), HELD.pi
    snp = 0.1 * np.array([[1, 0.6, -0.3], [0.6, 2, 0], [-0.3, 0, 1]])
    residuals = np.array([0.5 + 0.5 * np.eye(3), [[2, 0.4, -0.5], [0.4, 1, 0], [-0.5, 0, 0.7]]])
    matrices = {"genetic": snp * (1 - pi) * herd.twice_pq.sum() * 2 / 3}
    specification = animal_model(herd.records)
    if completed:
        residuals[:] = matrices["residual"] = np.array([[2, 1, -0.5], [1, 1, 0], [-0.5, 0, 0.7]])
    else:
        matrices |= {"residual[a]": residuals[0], "residual[b]": residuals[1]}
        specification = replace(specification, residual_by="stage")
    priors = [
        Priors(
            {name: matrix[row, row] for name, matrix in matrices.items()},
            covariances={
                (name, other): matrix[row, column]
                for name, matrix in matrices.items()
                for column, other in enumerate(herd.traits[:row])
            },
        )
        for row in range(3)
    ]
    found = herd.fit(HELD, priors, specification)
    assert herd.is_completed(specification) == completed

    models = every_choice(8, 3)
    acts = (models[:, :, None] >> np.arange(3) & 1).reshape(-1, 9)
    counts = (models[:, :, None] == np.arange(8)).sum(axis=1)
    alphas = np.array([1, 1, 1, 1, 1, 1, 3]) / 3
    log_priors = counts[:, 0] * np.log(pi / (1 - pi)) - special.gammaln(6 - counts[:, 0])
    log_priors += special.gammaln(alphas + counts[:, 1:]).sum(axis=1)
    covariances = np.kron(np.eye(3), snp) * acts[:, :, None] * acts[:, None, :]
    chance, mean = herd.average(covariances, log_priors, herd.residual(residuals))
    assert_allclose([own.effects.effects for own in found], mean.reshape(3, 3).T, atol=0.015)
    inclusion = (chance @ acts).reshape(3, 3).T
    assert_allclose([own.effects.inclusion for own in found], inclusion, atol=0.03)


def learnt_prior(rng, count, widths, df, shape, n_matrices=1):
    """Draws of covariance matrices that share a learnt scale."""
    size = len(widths)
    roots = np.sqrt(rng.chisquare(2 * shape, (count, size)) * df * widths)
    halves = rng.normal(size=(n_matrices, count, size, df + size - 1))
    return np.linalg.inv(halves @ halves.mT) * roots[:, :, None] * roots[:, None, :]


def assert_draws(draws, values, chance, tolerance=0.08):
    """The mean and SD of `draws` are those of weighted `values`, in units of the SD."""
    mean = chance @ values
    deviation = np.sqrt(chance @ (values - mean) ** 2)
    assert draws.mean() == pytest.approx(mean, abs=tolerance * deviation)
    assert draws.std() == pytest.approx(deviation, rel=tolerance)


@pytest.mark.parametrize("completed", [False, True])
def test_learnt_covariances_and_a_polygenic_term_match_the_integrated_posterior(completed):
    herd, count = Herd(10, 4, 2, one_weight=completed), 40_000
    pedigree = Pedigree.from_parents([-1, -1, -1, *[0, 1] * 5], [-1, -1, -1, 2, 2, *range(3, 11)])
    pedigree, rows = replace(pedigree, ids=labels([*"PQR", *herd.records.ids])), np.arange(3, 13)
    specification = replace(animal_model(herd.records), residual_by=None if completed else "stage")
    assert herd.is_completed(specification) == completed
    specification = with_polygenic(specification)
    settings = ChainSettings(0, iterations=81_000, burn_in=1_000, thin=8)
    found = herd.fit(settings, [Priors(), Priors()], specification, (pedigree, rows))

    weights, counts = herd.weights[herd.record, herd.trait], herd.x.sum(axis=0)
    deviations = herd.y - herd.x @ (weights * herd.y @ herd.x / (weights @ herd.x))
    left = weights * deviations**2 @ herd.x / (counts - 1)
    of_a_record = left * counts / (weights @ herd.x)
    (snp,) = learnt_prior(
        herd.rng, count, of_a_record / herd.twice_pq.sum(), 4, LEARNT_GENETIC_SHAPE
    )
    (polygenic,) = learnt_prior(herd.rng, count, of_a_record, 4, LEARNT_SHAPE)
    residuals = learnt_prior(herd.rng, count, left, 10, LEARNT_SHAPE, 1 if completed else 2)[
        [0, -1]
    ]
    a, g = PedigreeRelationship(pedigree).among(rows), herd.z @ herd.z.T
    v = herd.between_observations(snp, g) + herd.between_observations(polygenic, a)
    contrasts = np.linalg.svd(herd.x)[0][:, 2:]
    v, values = contrasts.T @ (v + herd.residual(residuals)) @ contrasts, herd.y @ contrasts
    solved = np.linalg.solve(v, values)
    chance = special.softmax(-(np.linalg.slogdet(v)[1] + solved @ values) / 2)

    matrices = {"snp": snp, "polygenic": polygenic}
    matrices["residual" if completed else "residual[b]"] = residuals[1]
    for (name, matrix), trait in itertools.product(matrices.items(), range(2)):
        assert_draws(found[trait].draws[name] ** 0.25, matrix[:, trait, trait] ** 0.25, chance)
        if name != "snp":
            correlations = matrix[:, 0, 1] / np.sqrt(matrix[:, 0, 0] * matrix[:, 1, 1])
            assert_draws(found[0].pair_draws["y"][f"{name}_correlation"], correlations, chance)
    loadings = chance[:, None] * solved @ contrasts.T
    of_snps = g[:, herd.record] @ (snp[:, 1, herd.trait] * loadings).sum(axis=0)
    rest = a[:, herd.record] @ (polygenic[:, 1, herd.trait] * loadings).sum(axis=0)
    assert_allclose(found[1].polygenic, rest - rest.mean(), atol=0.03)
    assert_allclose(found[1].ebv, of_snps + rest - rest.mean(), atol=0.04)


@cache
def categorical_posterior(trend=(0, 0, 0, 0)):
    """Twelve records in three categories and four groups, and weighted draws from the prior.

    The `trend` is what one further standard normal adds to each group.
    """
    herd, count = Herd(12, 2), 600_000
    rng, group = herd.rng, np.arange(12) % 4
    codes = np.digitize(herd.y, np.quantile(herd.y, [0.35, 0.7]))
    herd.records = replace(
        herd.records,
        values=codes[:, None].astype(float),
        fixed=[Factor("group", group, labels(range(4)))],
        categories={"x": labels(["low", "middle", "high"])},
    )
    pi = rng.random(count)
    snp = learnt_prior(rng, count, np.array([1 / herd.twice_pq.sum()]), 4, LEARNT_GENETIC_SHAPE)
    snp = snp.ravel()
    acts = rng.random((count, 2)) > pi[:, None]
    effects = acts * rng.normal(size=(count, 2)) * np.sqrt(snp)[:, None]
    unit = np.sqrt(1 + snp * (1 - pi) * herd.twice_pq.sum())[:, None]
    # The thresholds are flat, and are drawn about the levels' mean with a weight for that.
    levels = rng.normal(0, np.sqrt(VAGUE_VARIANCE), (count, 4))
    centre, width = rng.normal(size=count), rng.exponential(1.5, count)
    levels += np.outer(rng.normal(size=count), trend)
    cuts = (levels.mean(axis=1) + centre)[:, None] + width[:, None] * [-0.5, 0.5]
    logs = centre**2 / 2 + width / 1.5
    bounds = np.pad(cuts * unit, ((0, 0), (1, 1)), constant_values=(-1e9, 1e9))
    for z, own, code, weight in zip(herd.z, group, codes, herd.weights[:, 0], strict=True):
        mean = levels[:, own] * unit[:, 0] + effects @ z
        lower, upper = (bounds[:, code : code + 2].T - mean) * np.sqrt(weight)
        logs += np.log(special.ndtr(upper) - special.ndtr(lower) + 1e-300)
    first = levels[:, :1]
    draws = {"snp": snp, "pi": pi, "acts": acts, "effects": effects}
    draws |= {"levels": (levels - first) * unit, "thresholds": (cuts - first) * unit}
    return herd, special.softmax(logs), draws


@pytest.mark.usefixtures("vector_path")
def test_categories_match_the_integrated_posterior():
    herd, chance, exact = categorical_posterior()
    settings = ChainSettings(0.5, estimate_pi=True, iterations=61_000, burn_in=1_000, thin=6)
    (found,) = herd.fit(settings, [Priors()])
    assert_draws(np.log(found.draws["snp"]), np.log(exact["snp"]), chance)
    assert_draws(found.draws["pi"], exact["pi"], chance)
    assert_allclose(found.effects.inclusion, chance @ exact["acts"], atol=0.035)
    assert_allclose(found.effects.effects, chance @ exact["effects"], atol=0.06)
    assert_allclose(found.fixed, chance @ exact["levels"], atol=0.1)
    assert_allclose(found.thresholds.estimate, chance @ exact["thresholds"], atol=0.08)


def test_a_trend_of_the_levels_matches_the_integrated_posterior(monkeypatch):
    """Without the trend the levels are a seventh to a fifth closer together."""
    trend = -1.5, -0.5, 0.5, 1.5
    monkeypatch.setattr(locations, "level_trends", lambda *_: np.c_[[*trend]] / TREND_VARIANCE**0.5)
    herd, chance, exact = categorical_posterior(trend)
    settings = ChainSettings(0.5, estimate_pi=True, iterations=61_000, burn_in=1_000, thin=6)
    (found,) = herd.fit(settings, [Priors()])
    assert_allclose(found.fixed, chance @ exact["levels"], rtol=0.07)
    assert_draws(np.log(found.draws["snp"]), np.log(exact["snp"]), chance)


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize(("heaviest", "missing"), [(1, 0.05), (1e5, 0)])
def test_correlations_of_snps_match_numpy(rng, heaviest, missing):
    panel = make_panel(Genotypes.from_dosages(random_dosages(rng, 4_500, 70, missing=missing)))
    weights = np.append(heaviest, rng.choice([0.5, 1.0], 4_499))
    training = training_genotypes(panel, np.arange(4_500), weights, 64)
    z = panel.coded.decode()[:, panel.snp_order]
    products = z.T * training.record_weights @ z
    expected = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    expected = np.append(expected[np.triu_indices(64, 1)], expected[64, 65:])
    assert_allclose(training.correlations[: len(expected)] / 32767, expected, atol=3e-4)

"""Bayes C's default priors: against exact posteriors, and against the truth."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import Tsv, centred, genopred, random_dosages, refusal, summary, write_plink, write_tsv
from numpy.testing import assert_allclose

from genopred.core.arrays import labels
from genopred.data.genotypes.packed import Genotypes
from genopred.data.records import Factor, Records
from genopred.inference.mcmc.fit import fit_bayes_c
from genopred.inference.mcmc.panel import make_panel
from genopred.inference.mcmc.priors import LEARNT_GENETIC_SHAPE, LEARNT_SHAPE, Priors
from genopred.inference.mcmc.settings import ChainSettings, default_pi
from genopred.model.shorthands import animal_model
from genopred.model.tasks import plan_tasks

pytestmark = pytest.mark.usefixtures("one_thread")


def fit(panel, y, settings, priors=None, weights=None, **effects):
    weights = np.ones(len(y)) if weights is None else weights
    records = Records(panel.ids, np.arange(len(y)), ["y"], y[:, None], weights[:, None], **effects)
    specification, tasks = animal_model(records), plan_tasks(records)
    return fit_bayes_c(panel, specification, tasks, settings, {"y": priors or Priors()})[0]


def log_prior(variance, width, df, shape):
    """The density of the logarithm of a variance whose prior mean is learnt."""
    return shape * np.log(variance) - (df / 2 + shape) * np.log1p(variance / (df * width))


def test_learnt_variances_have_their_exact_posterior(rng):
    """So the records count once: SNP-BLUP with a random class, integrated on a grid."""
    count, dosages = 60, random_dosages(rng, 60, 30)
    z, frequencies = centred(dosages)
    pen, weights = np.arange(count) % 8, rng.choice([0.5, 1.0, 2.0], count)
    y = z @ rng.normal(0, 0.12, 30) + rng.normal(0, 0.4, 8)[pen]
    y += rng.normal(size=count) / np.sqrt(weights)
    found = fit(
        make_panel(Genotypes.from_dosages(dosages)),
        y,
        ChainSettings(0, iterations=122_000, thin=2),
        weights=weights,
        random=[Factor("pen", pen, labels(range(8)))],
    )

    roots = np.sqrt(weights)
    contrasts = np.linalg.svd(roots[:, None])[0][:, 1:].T * roots
    values, markers, pens = contrasts @ y, contrasts @ z, contrasts @ np.eye(8)[pen]
    left = values @ values / (count - 1)
    of_a_record, sum_2pq = left / weights.mean(), 2 * frequencies @ (1 - frequencies)
    snps, residuals = np.geomspace(1e-8, 1, 70), np.geomspace(0.2, 4, 50)
    classes, logs = np.geomspace(1e-8, 30, 70), np.empty((70, 70, 50))
    for i, j in np.ndindex(70, 70):
        spectrum, vectors = np.linalg.eigh(
            snps[i] * markers @ markers.T + classes[j] * pens @ pens.T
        )
        variances = spectrum + residuals[:, None]
        logs[i, j] = -(np.log(variances) + (values @ vectors) ** 2 / variances).sum(axis=1) / 2
    snp, pen, residual = np.meshgrid(snps, classes, residuals, indexing="ij")
    logs += log_prior(snp, of_a_record / sum_2pq, 4, LEARNT_GENETIC_SHAPE)
    logs += log_prior(pen, of_a_record, 4, LEARNT_SHAPE)
    logs += log_prior(residual, left, 10, LEARNT_SHAPE)
    chance = np.exp(logs - logs.max())
    chance /= chance.sum()
    for name, grid in {"snp": snp, "pen": pen, "residual": residual}.items():
        mean = (chance * np.sqrt(grid)).sum()
        deviation, draws = np.sqrt((chance * grid).sum() - mean**2), np.sqrt(found.draws[name])
        assert draws.mean() == pytest.approx(mean, abs=0.03 * deviation), name
        assert draws.std() == pytest.approx(deviation, rel=0.03), name


@pytest.fixture(scope="module")
def half_sibs():
    """The panel of 300 animals by 10 sires, and the centred QTL among its SNPs."""
    rng, n_loci = np.random.default_rng(4), 1100
    founders = (rng.random((2, 40, n_loci)) < rng.uniform(0.2, 0.8, n_loci)).astype(np.int8)
    loci = np.zeros((300, n_loci), np.int8)
    for parents in (rng.integers(10, size=300), rng.integers(10, 40, 300)):
        strands = rng.integers(2, size=(300, 22)).repeat(50, axis=1)
        loci += founders[strands, parents[:, None], np.arange(n_loci)]
    qtl = np.arange(n_loci) % 11 == 0
    return make_panel(Genotypes.from_dosages(loci)), centred(loci[:, qtl])[0]


def trait(rng, qtl, h2):
    truth = qtl @ rng.normal(size=qtl.shape[1])
    truth *= np.sqrt(h2) / truth.std()
    return truth, truth + rng.normal(0, np.sqrt(1 - h2), len(truth))


@pytest.mark.parametrize("h2", [0.05, 0.4])
def test_few_records_give_the_true_reliability_and_an_honest_interval(half_sibs, rng, h2):
    (panel, qtl), rows = half_sibs, []
    settings = ChainSettings(
        default_pi(panel.genotypes.n_snps), iterations=600, burn_in=100, thin=1
    )
    for _ in range(100):
        truth, y = trait(rng, qtl, h2)
        found = fit(panel, y, settings)
        error = found.reliability.mean() - np.corrcoef(found.ebv, truth)[0, 1] ** 2
        rows.append((error, found.draws["h2"].mean() - h2, found.draws["h2"].std()))
    errors, misses, deviations = np.transpose(rows)
    assert abs(errors.mean()) < 0.05
    assert (np.abs(misses) < 1.96 * deviations).mean() >= 0.9
    assert deviations.mean() < 1.5 * np.sqrt(np.mean(misses**2))


def test_extreme_animals_are_no_less_reliable(half_sibs, rng):
    panel, qtl = half_sibs
    found = fit(panel, trait(rng, qtl, 0.2)[1], ChainSettings(0.9, iterations=10_000, thin=2))
    extreme = np.argsort(np.abs(found.ebv))[-15:]
    assert found.pev[extreme].mean() > 1.15 * found.pev.mean()
    assert found.reliability[extreme].mean() > found.reliability.mean() - 0.02


def test_fixed_variances_come_from_the_data_unless_asked(half_sibs, rng):
    panel, qtl = half_sibs
    _, y = trait(rng, qtl, 0.05)
    settings = ChainSettings(0.9, iterations=4_000, burn_in=500)
    sampled = fit(panel, y, settings)
    held = replace(settings, fix_variances=True, iterations=600)
    means = fit(panel, y, held).prior_means
    assert_allclose(means["snp"], sampled.draws["snp"].mean(), rtol=0.3)
    assert_allclose(means["residual"], sampled.draws["residual"].mean(), rtol=0.03)
    halves = fit(panel, y, held, Priors(unknown_means="half")).prior_means
    assert_allclose([halves["genetic"], halves["residual"]], y.var(ddof=1) / 2, rtol=1e-6)


def test_pi_follows_the_number_of_snps():
    assert_allclose([default_pi(m) for m in (300, 5_000, 50_000, 700_000)], [0, 0.9, 0.99, 0.99])


@pytest.mark.usefixtures("workdir")
def test_repeated_records_get_a_permanent_environment(half_sibs, rng):
    panel, qtl = half_sibs
    write_plink("herd", panel.genotypes.dosages()[panel.place], panel.ids)
    truth, once = trait(rng, qtl, 0.2)
    animal = np.arange(1200) % 300
    y = (truth + rng.normal(0, np.sqrt(0.4), 300))[animal] + rng.normal(0, np.sqrt(0.4), 1200)
    write_tsv("p", id=panel.ids[animal], y=y, once=np.append(once, [np.nan] * 900))
    command = "bayesc --genotypes herd --phenotypes p --iterations 2000 --burn-in 300"
    genopred(f"{command} --trait once,y --out a")
    variances = Tsv("a.variances.tsv")
    assert variances.where(component="permanent")["trait1"] == ["y"]
    for component, true in {"permanent": 0.4, "h2": 0.2}.items():
        row = variances.where(component=component, trait1="y")
        assert row.value("lower") < true < row.value("upper") < true + 0.25

    genopred(f"{command} --trait y --no-permanent --out b")
    assert Tsv("b.variances.tsv").value("estimate", component="h2") > 0.45
    given = f"{command} --trait y --fix-variances --var-genetic 0.2 --var-residual 0.4"
    assert "--var-permanent" in refusal(given)
    genopred(f"{command} --trait y --fix-variances --variances a --out c")
    held = summary("c")["fits"]["y"]["prior_means"]["permanent"]
    assert held == pytest.approx(variances.value("estimate", component="permanent"))

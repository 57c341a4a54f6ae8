"""Expectation propagation against numerical derivatives, a Gibbs chain and other routes."""

import categories as benchmark
import numpy as np
import pytest
from liability_herds import Shape, breed
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm

import genopred
from genopred.core.acceleration import Anderson
from genopred.core.arrays import labels
from genopred.data.categories import Categories
from genopred.inference import tasks
from genopred.inference.liabilities.inflation import score_moments
from genopred.inference.liabilities.truncation import Truncation

pytestmark = pytest.mark.usefixtures("one_thread")

SMALL = {"records": 90, "generations": 3, "progeny": 10, "group_size": 15}


def test_a_truncation_has_the_derivatives_of_its_log_probability(rng):
    codes, thresholds = rng.integers(4, size=60), np.array([-0.5, 0.1, 1.4])
    mean, variance = rng.normal(0, 2, 60), rng.uniform(0.5, 3, 60)
    mean[:8] *= 8  # far in the tails
    below, at, above = (Truncation(codes, thresholds, mean + x, variance) for x in (-1e-3, 0, 1e-3))
    bounds = (np.r_[-np.inf, thresholds, np.inf][[codes, codes + 1]] - mean) / np.sqrt(variance)
    assert_allclose(np.exp(at.log_probability), np.diff(norm.cdf(bounds), axis=0)[0], atol=1e-14)
    assert_allclose(at.slope, (above.log_probability - below.log_probability) / 2e-3, atol=1e-5)
    assert_allclose(at.curvature, (below.slope - above.slope) / 2e-3, atol=1e-5)


def test_the_share_of_liabilities_follows_from_the_covariance_of_their_scores():
    found = Categories("y", labels("ab"), np.array([0, 1]), np.array([95, 5]))
    both = multivariate_normal(cov=[[1, 0.4], [0.4, 1]]).cdf([norm.ppf(0.05)] * 2)
    assert found.liability_share(both - 0.05**2) == pytest.approx(0.4, abs=2e-3)


def test_acceleration_solves_a_small_linear_map_in_as_many_steps(rng):
    matrix, mixer, point = rng.normal(size=(3, 3)), Anderson(4), np.zeros(3)
    for _ in range(5):
        image = matrix @ point + 1
        point = mixer.next(image, image - point)
    assert_allclose(point, matrix @ point + 1, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "above"),
    [
        (Shape(**SMALL), (0.15,)),
        (Shape(h2=(0.4, 0.3), residual_correlation=0.6, **SMALL), (0.5, 0.2)),
    ],
)
def test_means_and_errors_are_those_of_a_gibbs_chain(shape, above):
    ebv, sd = np.abs(benchmark.against_gibbs(shape, above, 1, chains=30, draws=1200))
    assert ebv.max() < 0.03 and sd.max() < 0.015


def test_the_error_of_an_estimate_is_the_curvature_of_the_likelihood():
    herd, shares = breed(Shape(1200, (0.3,), group_size=30), 2), [(0.4, 0.15)]
    fit = benchmark.fitted(herd, shares)
    (h2,) = (row for row in fit.variances.to_pylist() if row["component"] == "h2")
    beside = [h2["estimate"] + sign * h2["se"] / 2 for sign in (-1, 1)]
    lower = [benchmark.fitted(herd, shares, var_genetic=x / (1 - x)).likelihood for x in beside]
    drops = [
        fit.likelihood["log_likelihood"][0].as_py() - x["log_likelihood"][0].as_py() for x in lower
    ]
    assert_allclose(np.mean(drops), 1 / 8, rtol=0.2)
    assert abs(h2["estimate"] - 0.3) < 2 * h2["se"]


def test_small_fixed_groups_do_not_count_against_large_families():
    """The groups are drawn at random, so the model that knows this is the yardstick."""
    herd = breed(Shape(4000, progeny=250, group_size=10), 3)
    records, genetic = herd.records(y=herd.categories(0, 0.5)), []
    for groups in ({"fixed": "group"}, {"random": "group"}):
        fit = genopred.blup(
            pedigree=herd.pedigree, phenotypes=records, trait="y", categorical="y", **groups
        )
        rows = fit.variances.to_pylist()
        genetic += [row["estimate"] for row in rows if row["component"] == "genetic"]
    assert genetic[0] == pytest.approx(genetic[1], rel=0.12)


def test_a_trend_of_small_groups_is_not_taken_for_a_genetic_one():
    """Levels with independent priors would add 0.2 to the gain of each generation."""
    shape = Shape(1500, group_size=5, unknown_sires=0, selected=True, incidence=0.3, trend=0.6)
    herd = breed(shape, 4)
    ebv = benchmark.by_animal(benchmark.at_true_variances(herd, shape, (0.3,)), "ebv")
    errors = (ebv - herd.true[:, 0])[herd.ids - 1]
    assert abs(np.polyfit(np.arange(4).repeat(375), errors, 1)[0]) < 0.1


def test_the_errors_of_levels_hold_those_of_their_trends(monkeypatch):
    solvers, original = [], tasks.solver_of
    monkeypatch.setattr(tasks, "solver_of", lambda *a: solvers.append(original(*a)) or solvers[0])
    shape = Shape(240, group_size=6, generations=3)
    fit = benchmark.at_true_variances(breed(shape, 5), shape, (0.4,))
    model, variances = solvers[0].liabilities, solvers[0].propagation.system.variances
    assert model.vague[-1].trends
    prior = {}
    for term in model.working.terms:
        z, k = term.incidence[0].toarray(), term.relationship
        prior[term.name] = variances[term.name] * z @ (k.times(z.T.copy()) if k else z.T)
    of_levels = sum(prior[part.term.name] for part in model.vague)
    inverse = np.linalg.inv(sum(prior.values()) + np.diag(1 + model.residual.noise))
    sums = inverse.sum(axis=0)
    errors = of_levels - of_levels @ (inverse - np.outer(sums, sums) / sums.sum()) @ of_levels
    first, *others = model.vague[-1].term.incidence[0].toarray().argmax(axis=0)
    expected = errors.diagonal()[others] + errors[first, first] - 2 * errors[first, others]
    assert_allclose(fit.fixed["se"].to_numpy()[-len(others) :], np.sqrt(expected), rtol=1e-5)


def test_the_moments_of_scores_are_those_of_simulated_levels(rng):
    """At a central threshold the intercept is 0. Quantiles of the prior give each posterior."""
    size, spread, prior = 5, 0.3, 2.0
    effects = np.sqrt(prior) * norm.ppf(np.linspace(0, 1, 2001)[1::2])
    cases = np.arange(size + 1)[:, None]

    def scores(shift):
        """Of a case and of no case by their level's cases, when their own liability is shifted."""
        up, down = norm.cdf(effects), norm.sf(effects)
        whole = up**cases * down ** (size - cases)
        own = np.array([norm.sf(effects + shift) / down, norm.cdf(effects + shift) / up])
        return np.log(own @ whole.T)

    below, at, above = (scores(shift) for shift in (-1e-3, 0, 1e-3))
    score, curvature = (above - below) / 2e-3, (2 * at - above - below) / 1e-6
    residuals = rng.normal(size=(100_000, size))
    is_case = (residuals + rng.normal(0, spread**0.5, (len(residuals), 1)) > 0) * 1
    cell = is_case, is_case.sum(axis=1, keepdims=True)
    expected = [(score[cell] * residuals).mean(), (score[cell] ** 2).mean(), curvature[cell].mean()]
    assert_allclose(score_moments(size, np.zeros(1), spread, prior), expected, rtol=0.01)


def test_the_moments_of_scores_grow_with_the_thresholds_that_tell_something():
    def moments(*thresholds):
        return score_moments(5, np.array(thresholds), 0.3, 2.0)

    assert_allclose(moments(0.4, 0.401), moments(0.4), rtol=0.01)
    assert_allclose(moments(-1.0, -0.4), moments(0.4, 1.0), rtol=1e-3)
    assert (moments(-0.4, 0.4) > 1.1 * moments(0.4)).all()


def test_the_bound_of_a_liability_makes_its_heritability_no_surer():
    herd = breed(Shape(200, (0.95,), generations=2, progeny=10, group_size=100), 3)
    fit = benchmark.fitted(herd, [(0.5,)])
    rows = {row["component"]: row for row in fit.variances.to_pylist()}
    assert rows["residual"]["boundary"] == "yes"
    assert rows["h2"]["lower"] < 0.7 and rows["h2"]["upper"] == 1


@pytest.mark.parametrize("selected", [False, True])
def test_sires_from_the_best_families_bring_unknown_sires_into_their_cohorts(selected):
    shape = Shape(2000, selected=selected, incidence=0.3, trend=0.3)
    fit = benchmark.at_true_variances(breed(shape, 6), shape, (0.3,), reliability="none")
    assert (fit.summary["fits"][0].get("unknown_parents") == "cohort") == selected

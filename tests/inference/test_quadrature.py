"""The parts of REML for two variances on the iterative solver, and the bounds of a REML step."""

import numpy as np
import pytest
from animal_models import model_of
from helpers import random_dosages
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from textbook import random_pedigree, random_records

from genopred.data.genotypes.packed import Genotypes
from genopred.data.genotypes.vanraden import code_genotypes
from genopred.inference.fit import NOBODY, fit
from genopred.inference.solvers.direct.record_space import RecordSpace
from genopred.inference.solvers.iterative.density import Regression
from genopred.inference.solvers.iterative.solver import IterativeSolver
from genopred.inference.variances.lanczos import Lanczos, Quadrature
from genopred.inference.variances.steps import Bound, constrained_step
from genopred.relationships.gblup import BlendedRelationship
from genopred.relationships.markers import MarkerRelationship

pytestmark = pytest.mark.usefixtures("one_thread")


def test_short_runs_give_the_error_that_was_asked_for_and_state_it(rng):
    count, probes, ratio, steps = 1000, 32, 0.5, 24
    spectrum = 40 / np.arange(1, count + 1) ** 0.7
    left = 1 / (1 + ratio * spectrum)

    def run(columns):
        return Lanczos(lambda x: spectrum[:, None] * x, rng.standard_normal((count, columns)))

    errors, stated = [], []
    for _ in range(100):
        long = run(4)
        regression = Regression(long.quadrature(steps), ratio, count)
        short = regression.short_runs(probes)
        assert short.probes * short.steps < probes * steps / 3
        parts = [long.quadrature(short.steps), run(short.probes).quadrature(short.steps)]
        density = regression.density(Quadrature.joined(parts))
        samples = density.samples(1 / (1 + ratio * density.quadrature.nodes[0]))
        errors.append(samples.mean() - left.sum())
        stated.append(samples.var(ddof=1) / len(samples))
    of_whole_probes = np.sqrt(2 * count * left.var() / probes)
    assert abs(np.mean(errors)) < 0.3 * of_whole_probes
    assert np.std(errors) < 1.2 * of_whole_probes
    assert np.sqrt(np.mean(stated)) == pytest.approx(np.std(errors), rel=0.2)


def test_the_steps_for_the_records_give_the_solver_its_start(rng):
    z = code_genotypes(Genotypes.from_dosages(random_dosages(rng, 300, 200, 0.02))).z
    g = BlendedRelationship(MarkerRelationship(z))
    records = random_records(rng, random_pedigree(rng, 300), g.among(np.arange(300)), 500, 1)
    model = model_of(records, g)
    found = fit(IterativeSolver(model), accuracy_of=NOBODY)
    afresh = fit(IterativeSolver(model), found.variances, accuracy_of=NOBODY)
    exact = fit(RecordSpace(model), found.variances, accuracy_of=NOBODY)
    assert_allclose(found.solution.ebv, exact.solution.ebv, atol=1e-5)
    assert found.convergence.iterations == 1
    assert found.details["iterations"] < afresh.details["iterations"]


def test_a_step_within_many_bounds_is_the_constrained_optimum(rng):
    count = 40
    root, target = rng.standard_normal((3 * count, count)), rng.standard_normal(3 * count)
    room = np.full(count, 0.05)
    bounds = [Bound(room[k] * np.eye(1), slice(k, k + 1), np.ones((1, 1, 1))) for k in range(count)]
    step, is_held = constrained_step(-root.T @ target, root.T @ root, bounds)
    assert is_held
    assert_allclose(step, nnls(root, target + root @ room)[0] - room, atol=1e-6)

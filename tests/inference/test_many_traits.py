"""REML for many traits with gaps: its memory, and the matrices that it ends at."""

import tracemalloc

import numpy as np
import pytest
from animal_models import model_of
from numpy.testing import assert_allclose
from textbook import random_pedigree, random_records, random_variances, tabular_a

from genopred.inference.solvers.costs import Iterations
from genopred.inference.solvers.direct.equations import Equations
from genopred.inference.solvers.iterative.solver import IterativeSolver
from genopred.inference.variances.reml import Point, estimate_variances
from genopred.model.identifiability import require_separable
from genopred.model.variances import VarianceParameters, is_definite
from genopred.relationships.pedigree import PedigreeRelationship

pytestmark = pytest.mark.usefixtures("one_thread")


def model_with_gaps(rng, n_traits, n_records):
    """The last two traits never meet in a record, and the first two have the same genes."""
    pedigree = random_pedigree(rng, 40)
    k = tabular_a(pedigree.sire, pedigree.dam)
    records = random_records(rng, pedigree, k, n_records, n_traits)
    values, noise = records.values, rng.standard_normal(n_records)
    _, animal = np.unique(records.animal, return_inverse=True)
    values[:, 1] = values[:, 0] + noise - (np.bincount(animal, noise) / np.bincount(animal))[animal]
    values[::2, -1] = values[1::2, -2] = np.nan
    values[np.isnan(values).all(axis=1), 0] = 50
    return model_of(records, PedigreeRelationship(pedigree))


def test_stochastic_reml_ends_at_positive_definite_matrices_near_the_exact_ones(rng):
    model = model_with_gaps(rng, 8, 250)
    parameters = VarianceParameters(model)
    exact, convergence = estimate_variances(Equations(model))
    assert convergence.boundary == ["genetic"]
    found, _ = estimate_variances(IterativeSolver(model, Iterations(probes=32)))
    assert all(map(is_definite, found.variances.values()))
    errors = parameters.vector(found.variances) - parameters.vector(exact.variances)
    assert np.sqrt(np.mean(errors**2 / convergence.covariance.diagonal())) < 0.3


def test_the_memory_of_a_step_grows_with_the_traits(rng, monkeypatch):
    monkeypatch.setattr("genopred.model.variates._NUMBERS_IN_A_BLOCK", 1)
    monkeypatch.setattr("genopred.inference.solvers.iterative.covariance._NUMBERS_IN_A_BLOCK", 1)
    bytes_a_value = []
    for n_traits in (4, 8):
        model = model_with_gaps(rng, n_traits, 500)
        parameters = VarianceParameters(model)
        point = Point(IterativeSolver(model, Iterations(probes=4)), random_variances(rng, model))
        tracemalloc.start()
        require_separable(parameters)
        point.derivatives(parameters)
        bytes_a_value.append(tracemalloc.get_traced_memory()[1] / len(model))
        tracemalloc.stop()
    assert bytes_a_value[1] < 1.2 * bytes_a_value[0]


def test_the_information_is_kept_only_while_the_variances_are_near(rng):
    model = model_with_gaps(rng, 4, 100)
    parameters, variances = VarianceParameters(model), random_variances(rng, model)
    solver, exact = IterativeSolver(model, Iterations(probes=4)), Equations(model)

    def information(solver, factor):
        moved = variances | {"residual": factor * variances["residual"]}
        return Point(solver, moved).derivatives(parameters)[1].diagonal()

    first = information(solver, 1)
    assert_allclose(first, information(exact, 1), rtol=0.01)
    assert_allclose(information(solver, 1.02), first, rtol=0)
    assert_allclose(information(solver, 1.06), information(exact, 1.06), rtol=0.01)

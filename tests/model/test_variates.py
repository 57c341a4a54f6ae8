"""The working variates of REML, against the derivatives of a dense V."""

import numpy as np
import pytest
from engine_cases import random_case
from numpy.testing import assert_allclose

from genopred.model.variances import VarianceParameters
from genopred.model.variates import Variates


@pytest.mark.parametrize("kind", ["animal", "three traits", "everything"])
def test_blocks_of_variates_multiply_as_the_whole_matrix(rng, kind, monkeypatch):
    monkeypatch.setattr("genopred.model.variates._NUMBERS_IN_A_BLOCK", 1)
    model, _ = random_case(rng, kind, "A")
    parameters = VarianceParameters(model)
    vector, column = rng.standard_normal((2, len(model)))
    directions = map(parameters.directions, np.eye(len(parameters)))
    whole = np.hstack([model.covariance_times(d, vector[:, None]) for d in directions])
    variates, by_parameter = Variates.of(parameters, vector), rng.standard_normal(len(parameters))
    assert_allclose(variates.columns(), whole, atol=1e-12)
    variates.subtract(column, by_parameter)
    whole -= np.outer(column, by_parameter)
    matrix = np.cov(rng.standard_normal((len(model), 20)))
    assert max(block.shape[1] for block in variates.blocks()) <= 4
    assert_allclose(variates.transposed_times(vector), vector @ whole, atol=1e-9)
    assert_allclose(variates.quadratic(matrix.dot), whole.T @ matrix @ whole, atol=1e-8)

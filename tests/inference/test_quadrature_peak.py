"""REML's ratio from a quadrature that has not yet found K's zero eigenvalues."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from genopred.inference.variances.lanczos import Lanczos, Likelihood


def test_more_animals_than_snps_do_not_pass_for_a_heritability_of_one(rng):
    count = 20_000
    eigenvalues = rng.lognormal(0, 3, count).clip(0, 20_000) * (np.arange(count) % 2)
    eigenvalues /= eigenvalues.mean()
    y = rng.normal(size=count) * np.sqrt(1 + 0.5 * eigenvalues)

    def deviance(ratio):
        variances = 1 + ratio * eigenvalues
        return np.log(np.mean(y**2 / variances)) + np.log(variances).mean()

    probe, records = (
        Lanczos(lambda x: eigenvalues[:, None] * x, start[:, None]).quadrature(28)
        for start in (np.ones(count), y)
    )
    exact = minimize_scalar(deviance, bounds=(0.01, 10), method="bounded").x
    assert Likelihood(probe, records, count).best_ratio() == pytest.approx(exact, rel=0.01)

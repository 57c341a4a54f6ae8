"""The 95% intervals of REML's estimates."""

import categories as benchmark
import numpy as np
import pytest
from liability_herds import Shape, breed
from numpy.testing import assert_allclose

pytestmark = pytest.mark.usefixtures("one_thread")

# By component: the scale on which its interval is symmetric, its slope, and its inverse.
SCALES = {
    "genetic": (np.sqrt, lambda x: 0.5 / np.sqrt(x), np.square),
    "h2": (
        lambda x: np.arcsin(x**0.5),
        lambda x: 0.5 / np.sqrt(x - x**2),
        lambda x: np.sin(x) ** 2,
    ),
    "genetic_correlation": (np.arcsin, lambda x: 1 / np.sqrt(1 - x**2), np.sin),
}


def test_intervals_are_symmetric_in_roots_and_arcsines():
    rows = benchmark.fitted(breed(Shape(2000, benchmark.TWO), 1), []).variances.to_pylist()
    for row in rows:
        estimate, half, ends = (
            row["estimate"],
            1.96 * row["se"],
            np.array([row["lower"], row["upper"]]),
        )
        if row["component"] == "genetic" and row["trait1"] != row["trait2"]:
            assert_allclose(ends, [estimate - half, estimate + half])
        elif row["component"] in SCALES:
            scale, slope, back = SCALES[row["component"]]
            expected = back(scale(estimate) + slope(estimate) * np.array([-half, half]))
            assert ends.mean() - estimate == pytest.approx(expected.mean() - estimate, rel=0.02)
            assert np.ptp(ends) == pytest.approx(np.ptp(expected), rel=0.02)


def test_an_estimate_of_zero_has_room_above_it_and_a_given_variance_has_no_interval():
    herd = breed(Shape(400, (0.0,)), 2)
    rows = {row["component"]: row for row in benchmark.fitted(herd, []).variances.to_pylist()}
    assert rows["genetic"]["boundary"] == "yes"
    for row in rows["genetic"], rows["h2"]:
        assert row["lower"] == 0 and 2 * row["se"] < row["upper"] < 3 * row["se"]
    given = benchmark.fitted(herd, [], var_genetic=0.3, var_residual=0.7).variances
    assert np.isnan(given["lower"].to_numpy()).all() and np.isnan(given["upper"].to_numpy()).all()

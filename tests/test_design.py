import numpy as np
import pytest

from genopred.arrays import labels
from genopred.model.design import fixed_design
from genopred.model.records import Covariate, Factor, Records


def records_with(classes, covariates):
    count = len(next(iter({**classes, **covariates}.values())))
    return Records(
        labels(range(count)),
        np.arange(count),
        ["y"],
        np.zeros((count, 1)),
        np.ones((count, 1)),
        [Factor(name, codes, labels(range(codes.max() + 1))) for name, codes in classes.items()],
        [Covariate(name, values) for name, values in covariates.items()],
    ).of_traits(["y"])


@pytest.mark.parametrize("seed", range(40))
def test_design_has_full_rank_and_loses_nothing(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(4, 60)
    classes = {f"c{i}": rng.integers(0, rng.integers(1, 15), count) for i in range(seed % 4)}
    age = rng.normal(2000, 3, count)
    covariates = {"age": age, "months": 12 * age + 1, "constant": np.full(count, 0.1)}
    if classes:
        classes["coarse"] = classes["c0"] // 3
        covariates["by_class"] = classes["c0"] * 0.3
    records = records_with(classes, covariates)
    whole = [np.ones((count, 1)), *(f.incidence().toarray() for f in records.fixed)]
    whole = np.column_stack([*whole, *covariates.values()])
    matrix = fixed_design(records).matrix.toarray()
    assert np.linalg.matrix_rank(matrix, 1e-7) == matrix.shape[1]
    assert np.linalg.matrix_rank(whole, 1e-7) == matrix.shape[1]


def test_redundant_levels_are_named():
    herd_year = np.arange(24) % 6
    design = fixed_design(records_with({"herd": herd_year // 2, "herd_year": herd_year}, {}))
    assert list(design.confounded_names()) == ["herd=1", "herd=2"]
    assert list(design.level[design.free]) == ["intercept", "1", "2", "3", "4", "5"]

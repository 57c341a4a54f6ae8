"""Many groups in the sparse equations or in the products with V, against a solve for each."""

from dataclasses import replace

import numpy as np
import pytest
from dense_relationships import RELATIONSHIPS
from numpy.testing import assert_allclose
from textbook import random_pedigree

from genopred.data.pedigree.births import filled_years
from genopred.data.pedigree.grouping import periods, with_groups
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.records import Records
from genopred.inference.fit import fit
from genopred.inference.solvers.costs import Iterations
from genopred.inference.solvers.direct.equations import Equations
from genopred.inference.solvers.iterative.solver import IterativeSolver
from genopred.model import groups as of_groups
from genopred.model.build import build_model
from genopred.model.groups import GroupPrior, ParentGroups
from genopred.model.shorthands import animal_model

pytestmark = pytest.mark.usefixtures("one_thread")

GIVEN = {("genetic", "a"): 0.7, ("genetic", "b"): 0.2}
VARIANCES = {
    "genetic": np.array([[1, 0.4], [0.4, 2]]),
    "residual": np.array([[2, -0.3], [-0.3, 1]]),
}


def grouped_model(rng, matrix, prior, count=80, n_groups=6):
    pedigree = random_pedigree(rng, count, n_groups)
    groups, (relationship, k) = ParentGroups.of(pedigree), RELATIONSHIPS[matrix](rng, pedigree)
    if "cohorts" in matrix:
        groups = replace(groups, flow=groups.flow.through(relationship.stand_in))
    relationship.base = np.pad(pedigree.is_founder / pedigree.is_founder.sum(), (0, len(k) - count))
    genes = np.linalg.cholesky(k) @ rng.standard_normal((len(k), 2))
    genes += groups.shares @ rng.standard_normal((n_groups, 2))
    animal = np.tile(np.arange(count), 2)
    values = genes[animal] + rng.standard_normal((2 * count, 2))
    records = Records(pedigree.ids, animal, ["a", "b"], values, np.ones(values.shape))
    return build_model(
        animal_model(records, groups=prior), records, {"additive": relationship}, groups
    )


@pytest.mark.parametrize("matrix", ["A", "H", "H of cohorts"])
def test_both_routes_solve_the_model_of_a_few_groups(rng, monkeypatch, matrix):
    model = grouped_model(rng, matrix, GroupPrior(given=GIVEN))
    few = fit(Equations(model), VARIANCES)
    monkeypatch.setattr(of_groups, "MOST_FEW", 0)
    direct = fit(Equations(model), VARIANCES)
    assert direct.log_likelihood == pytest.approx(few.log_likelihood, abs=1e-7)
    for name in ("ebv", "pev", "reliability", "fixed", "fixed_se", "loadings"):
        assert_allclose(getattr(direct.solution, name), getattr(few.solution, name), atol=1e-7)
    assert_allclose(direct.solution.groups.effects, few.solution.groups.effects, atol=1e-7)
    iterated = fit(IterativeSolver(model, Iterations(tolerance=1e-9)), VARIANCES).solution
    assert_allclose(iterated.ebv, few.solution.ebv, atol=1e-5)
    assert np.abs(iterated.reliability - few.solution.reliability).mean() < 0.015


def test_reml_finds_the_same_variances(rng, monkeypatch):
    model = grouped_model(rng, "A", GroupPrior(), count=300, n_groups=30)
    few = fit(Equations(model))
    monkeypatch.setattr(of_groups, "MOST_FEW", 0)
    direct, iterated = fit(Equations(model)), fit(IterativeSolver(model, Iterations(probes=32)))
    assert direct.log_likelihood == pytest.approx(few.log_likelihood, abs=0.3)
    for found, share in ((direct, 0.02), (iterated, 0.1)):
        assert_allclose(found.variances["genetic"], few.variances["genetic"], atol=share)
        expected = few.solution.groups.variances
        assert_allclose(found.solution.groups.variances, expected, rtol=0.15 + share)


def test_a_vague_prior_gives_the_fixed_groups(monkeypatch):
    fixed = grouped_model(np.random.default_rng(2), "A", "fixed")
    vague = grouped_model(np.random.default_rng(2), "A", GroupPrior.vague())
    monkeypatch.setattr(of_groups, "MOST_FEW", 0)
    first, second = (fit(Equations(model), VARIANCES).solution for model in (fixed, vague))
    assert_allclose(second.ebv - second.ebv[0], first.ebv - first.ebv[0], atol=0.02)


def test_periods_are_filled_in_and_merged():
    pedigree = Pedigree.from_parents([-1, -1, 0, -1, -1, 2], [-1, -1, 1, 1, -1, 3])
    years = filled_years(pedigree, np.array([np.nan, 1997, 2000, 2000, 2001, 2003]))
    assert years[0] == 1997
    sides = np.array([[0], [1]]), np.array(["sire", "dam"], object)
    groups = with_groups(pedigree, [sides], periods(years, [2000])).groups
    assert list(groups.names[groups.sire[[0, 3]]]) == ["before_2000:sire", "from_2000:sire"]
    assert groups.names[groups.dam[4]] == "from_2000:dam"
    merged = with_groups(pedigree, [], periods(years, []), least=3).groups
    assert list(merged.names) == ["1997", "2000"]
    assert list(merged.sire) == [0, 0, -1, 1, 1, -1]
    assert len(with_groups(pedigree, [], periods(years, []), least=4).groups.names) == 1

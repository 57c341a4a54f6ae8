"""Approximate reliabilities against exact ones, in herds where relatives share their classes."""

import sys
import tracemalloc
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from animal_models import Extras, model_of
from engine_cases import KINDS, random_case
from helpers import genopred, scalar_variances, summary
from numpy.testing import assert_allclose
from textbook import random_variances

from genopred.core.linalg import stacks
from genopred.data.pedigree.bulls import BullPedigree
from genopred.data.pedigree.inverse import a_inverse
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.records import Factor, Records
from genopred.inference.fit import fit
from genopred.inference.prediction import predict
from genopred.inference.reliability import blocks, plan, reliability
from genopred.inference.reliability.approximation import Approximation, approximate
from genopred.inference.reliability.information import OwnRecords
from genopred.inference.reliability.joint import joint_errors
from genopred.inference.reliability.relatives import Families, Inheritance
from genopred.inference.solvers.costs import Iterations
from genopred.inference.solvers.iterative.solver import IterativeSolver
from genopred.inference.solvers.routes import direct_solver
from genopred.inference.variances.reml import Point
from genopred.relationships.metafounder_pedigree import MetafounderRelationship
from genopred.relationships.metafounders import Metafounders
from genopred.relationships.pedigree import PedigreeRelationship

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
import wide_reliabilities
from herd_shapes import SHAPES, Herd, Shape
from reliabilities import approximated, as_if_huge, compare

pytestmark = pytest.mark.usefixtures("one_thread")

SMALL = {"herds": 4, "cows": 30, "years": 4}


def exact_reliabilities(model, variances):
    return fit(direct_solver(model, reml=False), variances).solution.reliability


def exact_errors(model, variances):
    """Dimensions by animals."""
    everyone = np.arange(model.genetic.size)
    return direct_solver(model, reml=False).at(variances).error_variances("genetic", everyone).T


@pytest.fixture(scope="module")
def natural_service():
    """400 bulls with 25 calves each. Those of the last five stand in groups of their own."""
    rng, sires = np.random.default_rng(1), np.repeat(np.arange(400), 25)
    pedigree = Pedigree.from_parents(np.append([-1] * 400, sires), np.full(10_400, -1))
    groups = Factor(
        "group",
        np.where(sires < 395, rng.integers(5, 100, 10_000), sires - 395),
        pedigree.ids[:100],
    )
    values, weights = rng.normal(size=(10_000, 1)), np.ones((10_000, 1))
    records = Records(pedigree.ids, np.arange(400, 10_400), ["y"], values, weights, [groups])
    model = model_of(records, PedigreeRelationship(pedigree))
    variances = scalar_variances(1, 2)
    return model, variances, exact_reliabilities(model, variances)


def blind_to_groups(model, variances, _plan):
    """Messages between relatives alone, which take each calf for new evidence on its sire."""
    pedigree, root = model.relationship.pedigree, np.linalg.cholesky(variances["genetic"])
    own = OwnRecords(model, variances, root).along(pedigree)
    stack = Families(pedigree).beliefs(*own).errors
    return Approximation(stacks.diagonals(stack), stacks.diagonals(stack), "messages", stack)


def test_a_bull_with_groups_of_his_own_is_not_proven(natural_service):
    model, variances, exact = natural_service
    with as_if_huge(model):
        found, stated = approximated(model, variances)
    assert "blocks" in stated["reliability_method"]
    assert exact[395:400].max() < 1e-6
    assert_allclose(found, exact, atol=0.02)
    assert stated["reliability_sire_largest_error"] < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_the_stated_error_exposes_an_approximation_that_misses_such_bulls(
    natural_service, monkeypatch, caplog, seed
):
    model, variances, _ = natural_service
    monkeypatch.setattr(reliability, "approximate", blind_to_groups)
    with as_if_huge(model):
        _, stated = approximated(model, variances, seed)
    assert stated["reliability_sire_largest_error"] > 0.5
    assert stated["reliability_sires_checked"] == 16
    assert any(record.levelname == "WARNING" for record in caplog.records)


def test_the_check_goes_on_until_such_bulls_are_mended(natural_service, monkeypatch):
    model, variances, exact = natural_service
    monkeypatch.setattr(reliability, "approximate", blind_to_groups)
    monkeypatch.setattr("genopred.inference.solvers.iterative.affordable._WORTH_ORDERING", 0)
    found, stated = approximated(model, variances)
    assert_allclose(found[:400], exact[:400], atol=0.02)
    assert stated["reliability_sires_checked"] < 200


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("nearly single-sire groups", "blup"),
        ("missing parents", "blup"),
        ("closed herds", "gblup"),
        ("maternal effects", "blup"),
        ("repeated records", "ssgblup"),
        ("two traits", "ssgblup"),
    ],
)
def test_every_sire_is_near_his_exact_reliability_or_the_run_says_how_far(name, command):
    as_run, as_huge = compare(Herd(replace(SHAPES[name], herds=10, cows=14, years=4), 1), command)
    assert as_run.of_all.max() < 0.03
    assert as_huge.of_sires.max() < max(
        0.05, 1.2 * as_huge.stated["reliability_sire_largest_error"]
    )
    assert as_huge.of_all.mean() < 0.015


@pytest.mark.parametrize(
    ("command", "basis", "mean_error"),
    [("gblup", "exact values of a sample", 0.003), ("ssgblup", "simulated records", 0.025)],
)
def test_many_genotyped_animals_take_fewer_solves(monkeypatch, command, basis, mean_error):
    model, variances = Herd(Shape(herds=8, cows=25, years=4), 1).model(command)
    usual = plan.plan_for(model).sample
    monkeypatch.setattr(plan, "_MANY_GENOTYPED", 1)
    with as_if_huge(model):
        assert sum(plan.plan_for(model).sample[:3]) <= sum(usual[:3]) / 4
        found, stated = approximated(model, variances)
    assert stated["reliability_method"].endswith(basis)
    assert np.abs(found - exact_reliabilities(model, variances)).mean() < mean_error


@pytest.mark.parametrize(("command", "tolerance"), [("gblup", 0.01), ("ssgblup", 0.15)])
def test_the_regression_on_g_absorbs_single_sire_groups_without_any_solve(command, tolerance):
    herd = Herd(Shape(single_sire=1, h2=0.4, **SMALL), 1)
    model, variances = herd.model(command)
    apart = plan.plan_for(model)._replace(joint_rank=0)
    found = approximate(model, variances, apart).errors
    expected = exact_errors(model, variances) / 0.4
    assert_allclose(found[:, herd.sires], expected[:, herd.sires], atol=tolerance)


def test_traits_with_gaps_and_weights_of_their_own_are_solved_jointly_in_gblup():
    herd = Herd(Shape(traits=2, weights=True, group_size=4, single_sire=0.7, h2=0.4, **SMALL), 1)
    model, variances = herd.model("gblup")
    planned = plan.plan_for(model)
    expected = exact_errors(model, variances) / 0.4
    assert_allclose(approximate(model, variances, planned).errors, expected, atol=0.02)
    apart = approximate(model, variances, planned._replace(joint_rank=0)).errors
    assert_allclose(apart, expected, atol=0.3)  # a missing trait must not undo the prior


@pytest.mark.parametrize("matrix", "GH")
@pytest.mark.parametrize("kind", KINDS)
def test_the_joint_solution_with_a_full_factor_is_exact(rng, kind, matrix):
    model, _ = random_case(rng, kind, matrix)
    variances = random_variances(rng, model)
    stack, diagonal = joint_errors(model, variances, 1000)
    errors = stacks.diagonals(stack)
    scale = variances["genetic"].diagonal()[:, None]
    assert_allclose(errors / scale, exact_errors(model, variances) / scale, atol=0.005)
    assert_allclose(diagonal, model.relationship.diagonal(), atol=0.005)


@pytest.mark.parametrize("kind", KINDS)
def test_a_single_block_is_exact(rng, kind):
    model, _ = random_case(rng, kind, "A")
    variances = random_variances(rng, model)
    found = blocks.pedigree_errors(model, model.relationship.pedigree, variances)
    assert found.n_blocks == 1
    assert_allclose(stacks.diagonals(found.errors), exact_errors(model, variances), rtol=1e-4)


def test_closed_herds_are_never_cut(monkeypatch):
    model, variances = Herd(Shape(closed=True, repeats=3, herds=9, cows=20), 1).model("blup")
    monkeypatch.setattr(blocks, "MOST_OBSERVATIONS", len(model) // 3)
    found = blocks.pedigree_errors(model, model.relationship.pedigree, variances)
    assert found.n_blocks > 3
    assert_allclose(stacks.diagonals(found.errors), exact_errors(model, variances), atol=0.01)


def test_blocks_keep_inbreeding_that_runs_through_several(monkeypatch):
    model, variances = Herd(SHAPES["deep pedigree"], 1).model("blup")
    pedigree = model.relationship.pedigree
    monkeypatch.setattr(blocks, "MOST_OBSERVATIONS", len(model) // 3)
    unrecorded = replace(model, residual=replace(model.residual, weights=1e-6 * model.weights))
    errors = (
        blocks.pedigree_errors(unrecorded, pedigree, variances).errors[0, 0]
        / variances["genetic"][0]
    )
    assert pedigree.inbreeding.max() > 0.25
    assert_allclose(
        errors[pedigree.is_parent], 1 + pedigree.inbreeding[pedigree.is_parent], atol=0.01
    )


def test_metafounders_and_a_permanent_effect_of_one_trait():
    herd = Herd(Shape(traits=2, repeats=2, single_sire=0.5, **SMALL), 1)
    pedigree = herd.pedigree
    gamma, origins = np.array([[0.5, 0.2], [0.2, 0.6]]), np.arange(len(pedigree)) % 2
    related = MetafounderRelationship(Metafounders(pedigree, pedigree.ids[:2], gamma, origins))
    effects = Extras(permanent=frozenset(["y1"]))
    model = model_of(herd.records, herd.single_step(related), effects)
    genetic = np.array([[0.3, 0.1], [0.1, 0.3]])
    variances = {"genetic": genetic, "permanent": 0.1 * np.eye(1), "residual": 0.6 * np.eye(2)}
    exact = exact_reliabilities(model, variances)[: len(pedigree)]
    assert_allclose(approximated(model, variances)[0][: len(pedigree)], exact, atol=0.03)
    with as_if_huge(model):
        errors = np.abs(approximated(model, variances)[0][: len(pedigree)] - exact)
    assert errors.mean() < 0.03


@pytest.mark.parametrize("command", ["blup", "gblup", "ssgblup"])
@pytest.mark.parametrize("is_huge", [False, True])
def test_no_step_takes_more_memory_than_was_planned(command, is_huge):
    model, variances = Herd(Shape(traits=2, repeats=2, group_size=4, **SMALL), 1).model(command)
    with as_if_huge(model) if is_huge else nullcontext():
        planned = plan.plan_for(model)
        tracemalloc.start()
        approximate(model, variances, planned)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < planned.memory


def test_the_rank_gives_way_to_memory(monkeypatch):
    model, _ = Herd(Shape(**SMALL), 1).model("ssgblup")
    monkeypatch.setattr(plan, "_LEAST_RANK", 256)
    ample = plan.plan_for(model)
    monkeypatch.setattr(plan, "available_memory", lambda: 20e6)
    tight = plan.plan_for(model)
    assert ample.joint_rank
    assert not tight.joint_rank
    assert tight.rank < ample.rank
    assert tight.memory < ample.memory


@pytest.mark.usefixtures("workdir")
def test_the_run_states_its_error_for_sires():
    genopred("simulate --animals 1500 --sires 60 --snps 400 --qtl 50 --genotyped 400 --out herd")
    files = "--pedigree herd.pedigree.tsv --genotypes herd --phenotypes herd.phenotypes.tsv"
    model = "--trait y --fixed group --var-genetic 0.4 --var-residual 0.6 --threads 1"
    genopred(f"ssgblup {files} {model} --reliability approximate --out fit")
    (entry,) = summary("fit")["fits"]
    assert 0 < entry["reliability_sire_mean_error"] < entry["reliability_sire_largest_error"] < 0.02
    assert f"expect is {entry['reliability_sire_largest_error']:.3f}" in Path("fit.log").read_text()


@pytest.mark.parametrize("command", ["gblup", "ssgblup"])
def test_a_factor_that_leaves_out_much_of_g_still_serves_the_sires(monkeypatch, command):
    herd = Herd(Shape(single_sire=0.5, h2=0.4, herds=12, cows=20, years=4, bulls=4), 1)
    model, variances = herd.model(command)
    monkeypatch.setattr("genopred.relationships.low_rank.MAX_RANK", 150)
    errors = np.abs(approximated(model, variances)[0] - exact_reliabilities(model, variances))
    assert errors[herd.sires].max() < 0.05
    assert errors.mean() < 0.015


@pytest.mark.parametrize("command", ["blup", "ssgblup"])
@pytest.mark.parametrize("shape", [Shape(unknown_parents=1, **SMALL), Shape(genotyped=1, **SMALL)])
def test_herds_without_sires_or_classes_or_ungenotyped_animals(command, shape):
    herd = Herd(shape, 1)
    model, variances = herd.model(command)
    model = model_of(replace(herd.records, fixed=[]), model.relationship)
    exact = exact_reliabilities(model, variances)
    for limits in (nullcontext(), as_if_huge(model)):
        with limits:
            assert np.abs(approximated(model, variances)[0] - exact).mean() < 0.015


@pytest.mark.parametrize(
    ("kind", "command", "animals"),
    [("test days", "ssgblup", 1200), ("test days", "gblup", 400), ("beef", "blup", 600)],
)
def test_wider_models_are_near_their_exact_reliabilities(kind, command, animals):
    for by_name in wide_reliabilities.errors(kind, command, animals, 1).values():
        for errors in by_name.values():
            assert 0 < np.abs(errors).mean() < 0.02


@pytest.mark.parametrize("size", ["large", "huge"])
def test_whole_blocks_are_approximated_on_any_base(size):
    herd = Herd(Shape(traits=3, repeats=2, **SMALL), 1)
    base = herd.pedigree.is_founder / herd.pedigree.is_founder.sum()
    model = model_of(herd.records, PedigreeRelationship(herd.pedigree, base=base))
    variances = random_variances(np.random.default_rng(1), model)
    everyone, index = np.arange(model.genetic.size), np.array([1, -2, 0.5])
    exact = Point(direct_solver(model, reml=False), variances)
    with wide_reliabilities.methods_of(size, len(model)):
        found = Point(IterativeSolver(model, Iterations(reliability="approximate")), variances)
        blocks = [point.system.error_covariances("genetic", everyone) for point in (exact, found)]
        of_index = [predict(point, "genetic", index, base).reliability for point in (exact, found)]
    deviations = np.sqrt(variances["genetic"].diagonal())
    assert 0 < np.abs((blocks[1] - blocks[0]) / np.outer(deviations, deviations)).mean() < 0.015
    assert np.abs(of_index[1] - of_index[0]).mean() < 0.02


def test_messages_are_exact_in_a_pedigree_of_bulls_without_loops(rng):
    pedigree = BullPedigree.from_parents([-1, -1, -1, 0, 0, 3], [-1, -1, -1, 1, -1, 2])
    own = rng.uniform(0, 5, 6)
    exact = np.linalg.inv(a_inverse(pedigree).toarray() + np.diag(own)).diagonal()
    found = Families(pedigree).beliefs(own[None, None], Inheritance.additive(1)).errors
    assert_allclose(found[0, 0], exact, atol=1e-6)

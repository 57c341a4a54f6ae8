"""Every kind of model, on every route that takes it, against dense textbook algebra."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from dense_model import DenseModel
from dense_relationships import RELATIONSHIPS
from numpy.testing import assert_allclose
from support.routes import open_routes
from textbook import group_shares, random_covariance, random_pedigree

from genopred.core.arrays import labels
from genopred.data.records import Covariate, Factor, Records, Relative
from genopred.inference.fit import fit
from genopred.inference.prediction import predict
from genopred.inference.solvers.costs import Iterations
from genopred.inference.solvers.direct.canonical import Canonical
from genopred.inference.solvers.direct.completion import Completion
from genopred.inference.solvers.direct.deletion import FoldSolver, SharedInverse
from genopred.inference.solvers.direct.equations import Equations
from genopred.inference.solvers.direct.record_space import RecordSpace
from genopred.inference.solvers.iterative.solver import IterativeSolver
from genopred.inference.tasks import FitSettings, choose_solver
from genopred.inference.variances.reml import Point
from genopred.model.build import build_model
from genopred.model.grammar import parse_effect
from genopred.model.groups import GroupPrior, ParentGroups
from genopred.model.relatives import in_pedigree, with_relative
from genopred.model.specification import Covariances, RandomTerm, Specification
from genopred.model.variances import VarianceParameters
from genopred.relationships.matrix import MatrixRelationship
from genopred.relationships.relationship import Relationship

pytestmark = pytest.mark.usefixtures("one_thread")

N_ANIMALS, N_LINES, N_PROBES = 36, 7, 64
GENERAL = {Equations, RecordSpace, IterativeSolver}


def term(name, *effects, **options):
    """Its first effect has its name and gives its relationship."""
    (first, relationship), *others = map(parse_effect, effects)
    effects = [replace(first, name=name), *(other.effect for other in others)]
    return RandomTerm(name, effects, relationship, **options)


def genetic(first="animal", *others, **options):
    return term("genetic", f"{first}~additive", *others, **options)


def specified(*terms, covariates=(), **options):
    fixed = [parse_effect("herd").effect]
    fixed += [parse_effect(text, regression=True).effect for text in covariates]
    return Specification(fixed, terms, **options)


CURVE = "legendre(dim,2,5,305)"
HELD = {("genetic", "y0", "y0"): 1.5, ("genetic_dam", "y0", "y1"): 0.0, ("dam", "y0", "y1"): 0.1}

# The number of traits, how they are recorded, and the model.
KINDS = {
    "animal": (1, "repeated", specified(genetic(), covariates=["dim"])),
    "repeatability": (1, "repeated", specified(genetic(), term("pe", "animal"), term("p", "pen"))),
    "maternal": (1, "repeated", specified(genetic("animal", "dam"), term("mpe", "dam"))),
    "random regression": (
        1,
        "repeated",
        specified(
            genetic(f"animal:{CURVE}"),
            term("pe", "animal:spline(dim,5,100,305)"),
            covariates=["herd:legendre(dim,1,5,305)", CURVE],
        ),
    ),
    "random slope alone": (1, "once", specified(genetic("animal:slope(x)"))),
    "curves of two traits": (2, "repeated", specified(genetic("animal:line(x)"))),
    "sire": (1, "repeated", specified(genetic("sire"))),
    "sire and half the grandsire": (1, "repeated", specified(genetic("sire+0.5*mgs"))),
    "sire and grandsire of two traits": (2, "complete", specified(genetic("sire+0.5*mgs"))),
    "two matrices": (
        2,
        "repeated",
        specified(term("line", "line~K"), genetic(), term("second", "animal~D@y0")),
    ),
    "two matrices of one trait": (1, "once", specified(genetic(), term("second", "animal~D"))),
    "residual classes": (1, "once", specified(genetic(), residual_by="stage")),
    "residual classes of two traits": (2, "complete", specified(genetic(), residual_by="stage")),
    "residual classes with gaps": (2, "repeated", specified(genetic(), residual_by="stage")),
    "held and zero": (
        2,
        "repeated",
        specified(
            genetic("animal", "dam", covariances=Covariances(held=HELD)),
            term("p", "pen", covariances=Covariances(correlated=False)),
            residual=Covariances(held={("residual", "y1", "y1"): 2.0}),
        ),
    ),
    "zero residual covariance": (
        2,
        "complete",
        specified(genetic(), residual=Covariances(correlated=False)),
    ),
    "effects by trait": (
        3,
        "repeated",
        specified(genetic("animal", "dam@y0+y1"), term("p", "pen@y2"), covariates=["x@y1"]),
    ),
    "complete traits": (3, "complete", specified(genetic())),
    "traits with gaps": (3, "once", specified(genetic())),
    "groups": (1, "repeated", specified(genetic(), groups="fixed")),
    "groups of two traits": (2, "complete", specified(genetic(), groups="fixed")),
    "groups of curves": (1, "repeated", specified(genetic("animal:line(x)"), groups="fixed")),
    "groups of dams": (1, "repeated", specified(genetic("animal", "dam"), groups="fixed")),
    "no genetic effect": (2, "repeated", specified(term("p", "pen:line(x)"))),
    "correlated classes": (1, "repeated", specified(term("parents", "sire", "mgs"))),
    "no random effect": (2, "repeated", specified(residual_by="stage")),
}
# The relationship of each kind's genetic term.
ALSO_G = [
    "animal",
    "random regression",
    "random slope alone",
    "two matrices of one trait",
    "groups",
]
ALSO_G += [
    kind
    for kind, (n_traits, recording, _) in KINDS.items()
    if n_traits > 1 and recording != "repeated"
]
ALSO_H = [
    "maternal",
    "curves of two traits",
    "two matrices",
    "sire and half the grandsire",
    "groups",
]
CASES = [(kind, "A") for kind in KINDS]
CASES += [(kind, "G") for kind in ALSO_G] + [(kind, "H") for kind in ALSO_H]
CASES += [("sire", "metafounders"), ("repeatability", "H of metafounders"), ("animal", "stored G")]
CASES += [("animal", kind) for kind in ("D", "D of markers", "D of a single step")]
CASES += [("maternal", "cohorts"), ("animal", "H of cohorts")]
CASES += [("sire", "bulls"), ("animal", "sparse inverse")]
CASES += [("animal", "I"), ("maternal", "scaled H"), ("traits with gaps", "scaled H")]


def tiny_records(rng, pedigree, n_traits, recording):
    """Repeated records are weighted and have gaps; others are one for each animal."""
    animal = rng.integers(4, N_ANIMALS, 70) if recording == "repeated" else np.arange(N_ANIMALS)
    count = len(animal)
    values, weights = 50 + 2 * rng.standard_normal((count, n_traits)), np.ones((count, n_traits))
    if recording == "repeated":
        weights = rng.uniform(0.3, 3, values.shape)
    if recording != "complete" and n_traits > 1:
        gaps = rng.permutation(count)[: count // 3]
        values[gaps, rng.integers(n_traits, size=len(gaps))] = np.nan

    def factor(name, size):
        return Factor(
            name, rng.permutation(count) % size, labels(f"{name}{k}" for k in range(size))
        )

    others = [factor("herd", 3), factor("pen", 6), factor("stage", 2), factor("line", N_LINES - 1)]
    others += [Covariate("dim", rng.uniform(5, 305, count)), Covariate("x", rng.normal(size=count))]
    traits = [f"y{number}" for number in range(n_traits)]
    records = Records(pedigree.ids, animal, traits, values, weights, others=others)
    for relative in (Relative.SIRE, Relative.DAM, Relative.MGS):
        records = with_relative(records, relative, in_pedigree(records, pedigree, relative))
    return records


class Case:
    """One kind of model on a tiny herd, with variances that obey its pattern."""

    def __init__(self, kind, matrix):
        rng = np.random.default_rng(list(kind.encode()))
        n_traits, recording, self.specification = KINDS[kind]
        grouped = self.specification.groups is not None
        self.pedigree = pedigree = random_pedigree(rng, N_ANIMALS, 3 * grouped)
        self.records = tiny_records(rng, pedigree, n_traits, recording)
        relationship, k = RELATIONSHIPS[matrix](rng, pedigree)
        lines = labels(f"line{number}" for number in rng.permutation(N_LINES))
        of_lines, second = random_covariance(rng, N_LINES), random_covariance(rng, N_ANIMALS)
        self.relationships = {
            "additive": relationship,
            "K": MatrixRelationship(N_LINES, of_lines.copy, levels=lines),
            "D": MatrixRelationship(N_ANIMALS, second.copy),
        }
        ids = pedigree.ids
        self.matrices = {
            "additive": ([*ids, *(f"m{n}" for n in range(len(k) - len(ids)))], k),
            "K": (lines, of_lines),
            "D": (ids, second),
        }
        self.groups = ParentGroups.of(pedigree) if grouped else None
        self.model = build_model(self.specification, self.records, self.relationships, self.groups)
        shares = group_shares(pedigree) if grouped else None
        self.dense = DenseModel(self.specification, self.records, self.matrices, shares)
        self.variances = {}
        for source in self.model.covariances:
            size = len(source.dimensions)
            drawn = 0.5 * random_covariance(rng, size) + np.eye(size)
            self.variances[source.name] = np.where(source.free, drawn, source.held)
        self.expected = self.dense.at(self.variances)

    def solvers(self):
        routes = open_routes(self.model, Iterations(tolerance=1e-9, probes=N_PROBES))
        return [route.solver(self.model) for route in routes]

    def order(self, term):
        """The oracle's position of each of a term's levels."""
        if term.levels is None:
            return np.arange(term.size)
        return np.array([self.dense.levels[term.name].index(name) for name in term.levels])


case_of = cache(Case)


def assert_predictions(case, point, tolerance):
    """Each term's effects and their errors, and contrasts of them with and without a base."""
    rng = np.random.default_rng(1)
    for source in case.model.terms:
        name, order, everybody = source.name, case.order(source), np.arange(source.size)
        blocks = point.system.error_covariances(name, everybody)
        assert_allclose(blocks, case.expected.error_blocks(name)[order], atol=10 * tolerance)
        contrasts = rng.standard_normal((len(source.dimensions), 2))
        weights = rng.dirichlet(np.ones(source.size))
        for chosen, base in ((None, None), (contrasts, weights)):
            found = predict(point, name, chosen, None if base is None else base[order])
            matrix = np.eye(len(contrasts)) if chosen is None else chosen
            estimate, pev, reliability = case.expected.predict(name, matrix, base)
            assert_allclose(found.estimate, estimate[order], atol=tolerance)
            assert_allclose(found.pev, pev[order], atol=10 * tolerance, rtol=10 * tolerance)
            assert_allclose(found.reliability, reliability[order], atol=10 * tolerance)
        if name == "genetic" and len(contrasts) > 1:
            found = predict(point, name, contrasts, weights[order], with_blocks=True)
            assert_allclose(found.pev, pev[order], atol=10 * tolerance, rtol=10 * tolerance)


def assert_gradient(case, point, is_exact):
    """Stochastic traces are held to their own Monte Carlo error."""
    parameters = VarianceParameters(point.model)
    gradient, _ = point.derivatives(parameters)
    for found, element in zip(gradient, parameters.elements, strict=True):
        direction = {name: np.zeros(matrix.shape) for name, matrix in case.variances.items()}
        moved = direction[element.source.name]
        moved[element.row, element.column] = moved[element.column, element.row] = 1
        slope, noise = case.expected.slope(direction)
        allowed = 1e-6 if is_exact else 4.5 * noise / np.sqrt(N_PROBES)
        assert found == pytest.approx(slope, abs=allowed), element.key


@pytest.mark.parametrize(("kind", "matrix"), CASES)
def test_every_route_equals_dense_algebra_or_declines(kind, matrix):
    case = case_of(kind, matrix)
    model, expected, solvers = case.model, case.expected, case.solvers()
    # Other τ and ω than 1 define H only through dense inverses.
    assert set(map(type, solvers)) >= GENERAL - (
        {IterativeSolver} if matrix == "scaled H" else set()
    )
    for solver in solvers:
        print(solver.name)  # shown with a failure
        is_exact = not isinstance(solver, IterativeSolver)
        tolerance = 1e-7 if is_exact else 2e-4
        point = Point(solver, case.variances)
        assert_allclose(point.projected, expected.py, atol=tolerance)
        fitted = model.fixed @ point.fixed + model.trait_means[model.trait]
        assert_allclose(fitted, expected.fitted_fixed, atol=10 * tolerance)
        if is_exact:
            assert point.deviance == pytest.approx(expected.deviance, abs=1e-6)
        assert_gradient(case, point, is_exact)
        assert_predictions(case, point, tolerance)


@pytest.mark.parametrize(
    ("kind", "shortcut"), [("complete traits", Canonical), ("traits with gaps", Completion)]
)
def test_each_shortcut_takes_a_model_of_the_list(kind, shortcut):
    assert shortcut in map(type, case_of(kind, "G").solvers())


def test_held_elements_are_those_that_were_named():
    genes, pens, residual = case_of("held and zero", "A").model.covariances
    expected = np.full((4, 4), np.nan)  # animal y0, y1; dam y0, y1
    expected[0, 0], expected[[0, 3], [3, 0]], expected[[2, 3], [3, 2]] = 1.5, 0, 0.1
    assert_allclose(genes.pattern, expected)
    assert_allclose(pens.free, np.eye(2))
    assert_allclose(residual.held, [[0, 0], [0, 2]])


@pytest.mark.parametrize("kind", ["held and zero", "sire and half the grandsire"])
def test_reml_keeps_what_is_held_and_ends_alike_on_both_exact_routes(kind):
    case = case_of(kind, "A")
    first, second = (fit(solver(case.model)) for solver in (Equations, RecordSpace))
    assert first.log_likelihood == pytest.approx(second.log_likelihood, abs=1e-3)
    at_optimum = case.dense.at(first.variances).deviance
    assert at_optimum == pytest.approx(-2 * first.log_likelihood, abs=1e-3)
    assert at_optimum < case.expected.deviance
    for source in case.model.covariances:
        assert_allclose(first.variances[source.name][~source.free], source.held[~source.free])


def test_a_fold_from_the_inverse_of_all_records():
    case = case_of("animal", "G")
    visible = np.arange(N_ANIMALS) % 4 > 0
    training = case.records.take(visible[case.records.animal])
    model = build_model(case.specification, training, case.relationships)
    solver = FoldSolver(model, SharedInverse(case.model, case.variances), visible)
    found = predict(Point(solver, case.variances), "genetic", levels=np.flatnonzero(~visible))
    expected = DenseModel(case.specification, training, case.matrices).at(case.variances)
    estimate, pev, _ = expected.predict("genetic", np.eye(1))
    assert_allclose(found.estimate, estimate, atol=1e-7)
    assert_allclose(found.pev[~visible], pev[~visible], atol=1e-7)


def test_random_groups_are_a_larger_relationship():
    """With one dimension, groups of the variance v add v·QQ′ to the genetic covariance."""
    case, variance = case_of("groups", "A"), 0.7
    prior = GroupPrior(trend=0, given={("genetic", "y0"): variance})
    specification = replace(case.specification, groups=prior)
    model = build_model(specification, case.records, case.relationships, case.groups)
    (ids, k), shares = case.matrices["additive"], group_shares(case.pedigree)
    k = k + variance / case.variances["genetic"] * shares @ shares.T
    expected = DenseModel(specification, case.records, {"additive": (ids, k)}).at(case.variances)
    estimate, pev, _ = expected.predict("genetic", np.eye(1))
    for route in open_routes(model, Iterations(tolerance=1e-9)):
        found = fit(route.solver(model), case.variances).solution
        assert_allclose(found.ebv, estimate, atol=2e-4)
        assert_allclose(found.pev, pev, atol=2e-3)


class Autoregressive(Relationship):
    """A relationship with no more than every one must have."""

    def __init__(self, size):
        self.size, self.k = size, 0.6 ** np.abs(np.arange(size) - np.arange(size)[:, None])

    def times(self, vectors, *, rough=False):  # noqa: ARG002
        return self.k @ vectors

    def diagonal(self):
        return self.k.diagonal()

    def draw(self, rng, count):
        return np.linalg.cholesky(self.k) @ rng.standard_normal((self.size, count))


@pytest.mark.parametrize("solver", ["auto", "direct", "iterative"])
def test_a_new_relationship_needs_only_its_class(solver):
    case, new = case_of("animal", "A"), Autoregressive(N_ANIMALS)
    model = build_model(case.specification, case.records, {"additive": new})
    dense = DenseModel(case.specification, case.records, {"additive": (case.pedigree.ids, new.k)})
    result = fit(choose_solver(model, FitSettings(solver=solver)), case.variances)
    estimate, pev, _ = dense.at(case.variances).predict("genetic", np.eye(1))
    assert_allclose(result.solution.ebv, estimate, atol=1e-4)
    assert_allclose(result.solution.pev, pev, atol=1e-3)

"""What the iterative solver does for large models, tried on small ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from animal_models import model_of
from engine_cases import KINDS, random_case
from helpers import Tsv, random_dosages, summary
from numpy.testing import assert_allclose
from scipy import sparse
from textbook import random_pedigree, random_records, random_variances, tabular_a

import genopred
from genopred.core.errors import ConvergenceError, InputError
from genopred.data.genotypes.packed import Genotypes
from genopred.data.genotypes.vanraden import code_genotypes
from genopred.data.records import Covariate
from genopred.inference.fit import NOBODY, fit
from genopred.inference.solvers.costs import Iterations
from genopred.inference.solvers.direct.equations import Equations
from genopred.inference.solvers.iterative import covariance, preconditioners, spectrum
from genopred.inference.solvers.iterative.conjugate import conjugate_gradients
from genopred.inference.solvers.iterative.solver import IterativeSolver
from genopred.model.variances import VarianceParameters
from genopred.relationships.blend import Blend
from genopred.relationships.markers import MarkerRelationship
from genopred.relationships.pedigree import PedigreeRelationship
from genopred.relationships.single_step import SingleStep

pytestmark = pytest.mark.usefixtures("one_thread")


def single_step(rng, n_traits, n_records=300):
    pedigree = random_pedigree(rng, 150)
    z = code_genotypes(Genotypes.from_dosages(random_dosages(rng, 80, 120, 0.02))).z
    a, genotyped = PedigreeRelationship(pedigree), np.arange(70, 150)
    h = SingleStep(a, genotyped, MarkerRelationship(z), Blend(0.95))
    k = tabular_a(pedigree.sire, pedigree.dam)
    return model_of(random_records(rng, pedigree, k, n_records, n_traits), h)


@pytest.mark.parametrize("kind", KINDS)
def test_the_filter_is_positive_definite_within_the_constraint(rng, kind):
    model, _ = random_case(rng, kind, "A")
    solve = preconditioners.Filtered(model).at(random_variances(rng, model))
    matrix, _ = solve(np.eye(len(model)), None)
    assert_allclose(matrix, matrix.T, atol=1e-9)
    assert_allclose(model.fixed.T @ matrix, 0, atol=1e-8)
    assert np.linalg.eigvalsh(matrix)[model.n_fixed] > 1e-4


@pytest.mark.parametrize(("n_traits", "residual"), [(1, 1), (3, 1), (2, 1e-4)])
def test_steps_in_eight_bits_end_at_the_exact_solution(rng, n_traits, residual, monkeypatch):
    monkeypatch.setattr(covariance, "_WORTH_ROUNDING", 0)
    monkeypatch.setattr(preconditioners, "_MOST_PEDIGREE_EQUATIONS", 0)
    model = single_step(rng, n_traits)
    assert covariance.roughness(model) == 2
    variances = random_variances(rng, model)
    variances["residual"] *= residual
    solvers = Equations(model), IterativeSolver(model)
    exact, found = (fit(s, variances, accuracy_of=NOBODY).solution.ebv for s in solvers)
    assert_allclose(found, exact, atol=1e-5)


@pytest.mark.parametrize("is_quadratic", [False, True])
def test_slow_solves_end_early_and_still_meet_their_tolerance(rng, is_quadratic):
    spread, right = np.linspace(1, 400, 3000)[:, None], rng.standard_normal((3000, 2))
    plain = []
    outcome = conjugate_gradients(
        lambda vectors, _: spread * vectors,
        lambda residual, _: (residual.copy(), np.zeros((0, 2))),
        sparse.csr_array((3000, 0)),
        right,
        tolerance=1e-3,
        max_iterations=200,
        is_quadratic=is_quadratic,
        task="",
        watch=lambda so_far: plain.append(so_far.residual),
    )
    assert min(plain) > 1.5e-3  # the iterates themselves have not got there
    sizes = np.linalg.norm(right, axis=0)
    if is_quadratic:
        missed = (right * (right / spread - outcome.projected)).sum(axis=0)
        assert ((missed > 0) & (missed < 1e-6 * sizes**2)).all()
    else:
        assert (np.linalg.norm(right - spread * outcome.projected, axis=0) < 1e-3 * sizes).all()


@pytest.mark.parametrize("tolerance", [1e-5, 1e-6, 1e-8])
def test_a_mean_of_rounded_steps_is_checked(rng, tolerance):
    spread, right = np.linspace(1, 400, 3000)[:, None], rng.standard_normal((3000, 1))

    def times(vectors, rough):
        unit = np.abs(vectors).max() / (2.0**40, 32000, 127)[rough]
        return spread * unit * np.rint(vectors / unit)

    outcome = conjugate_gradients(
        times,
        lambda residual, _: (residual.copy(), np.zeros((0, 1))),
        sparse.csr_array((3000, 0)),
        right,
        tolerance=tolerance,
        max_iterations=1000,
        rough=2,
        task="",
    )
    left = np.linalg.norm(right - spread * outcome.projected) / np.linalg.norm(right)
    assert left < 1.1 * tolerance


def test_the_filter_is_the_same_in_any_unit_of_weight(rng):
    model = single_step(rng, 1)
    lighter = replace(model, residual=replace(model.residual, weights=model.weights / 100))
    variances, right = random_variances(rng, model), rng.standard_normal((len(model), 1))
    scaled = variances | {"residual": variances["residual"] / 100}
    found = preconditioners.Filtered(lighter).at(scaled)(right, None)[0]
    assert_allclose(found, preconditioners.Filtered(model).at(variances)(right, None)[0], atol=1e-5)


def test_the_filter_takes_a_covariate_far_from_zero(rng):
    pedigree = random_pedigree(rng, 150)
    records = random_records(rng, pedigree, tabular_a(pedigree.sire, pedigree.dam), 120, 2)
    dates = Covariate("date", 45_000 + rng.random(len(records)) * 30)
    model = model_of(replace(records, covariates=[dates]), PedigreeRelationship(pedigree))
    effects = rng.standard_normal((model.n_fixed, 1))
    solve = preconditioners.Filtered(model).at(random_variances(rng, model))
    assert_allclose(solve(model.fixed @ effects, None)[1], effects, atol=1e-8)


def test_quadrature_gives_the_traces_and_information_at_any_ratio(rng, monkeypatch):
    monkeypatch.setattr(spectrum, "_WORTH_BATCHES", 0)
    model = single_step(rng, 1, 500)
    exact, parameters = Equations(model), VarianceParameters(model)
    found = spectrum.Spectrum.of(IterativeSolver(model).model, 64, 0)
    for factor in (0.3, 1):
        variances = found.estimates()
        variances["genetic"] *= factor
        system = exact.at(variances)
        _, information = exact.derivatives(system, system.solve_records()[0][:, 0], parameters)
        assert_allclose(found.information(variances, parameters), information, rtol=0.02)
        for name, samples in found.samples(variances).items():
            error = samples.std() / np.sqrt(len(samples))
            assert abs(samples.mean() - system.traces()[name]) < 4 * error
            assert error < 0.02 * samples.mean()


def test_large_models_get_fewer_probes(rng, monkeypatch):
    model = single_step(rng, 1)
    assert Iterations().probes_for(model) == 160
    monkeypatch.setattr("genopred.inference.solvers.costs._SMALL", 1)
    assert Iterations().probes_for(model) == 32
    assert Iterations(probes=9).probes_for(model) == 9


@pytest.fixture(scope="module")
def herd(tmp_path_factory):
    """The options of a fit. The last few of the records are this month's."""
    prefix = tmp_path_factory.mktemp("large") / "herd"
    genopred.simulate(
        animals=1500, sires=20, generations=4, snps=0, n_traits=2, missing_records=0.2, out=prefix
    )
    lines = Path(f"{prefix}.phenotypes.tsv").read_text().splitlines(keepends=True)
    Path(f"{prefix}.earlier.tsv").write_text("".join(lines[:-15]))
    return {
        "pedigree": f"{prefix}.pedigree.tsv",
        "phenotypes": f"{prefix}.phenotypes.tsv",
        "trait": ["y1", "y2"],
        "multi_trait": True,
        "fixed": ["group"],
        "var_genetic": [0.4, 0.1, 0.1, 0.4],
        "var_residual": [0.6, 0.2, 0.2, 0.6],
        "solver": "iterative",
        "reliability": "none",
    }


def iterations(prefix):
    return summary(prefix)["fits"][0]["iterations"]


def assert_same_ebvs(first, second):
    assert_allclose(*(Tsv(f"{p}.ebv.tsv").numbers("ebv") for p in (first, second)), atol=1e-5)


@pytest.mark.usefixtures("workdir")
@pytest.mark.parametrize("more", [{}, {"random": ["sex"], "var_random": [0.1, 0, 0, 0.1]}])
def test_a_run_starts_from_an_earlier_one(herd, more):
    herd = herd | more
    earlier = herd["phenotypes"].replace("phenotypes.tsv", "earlier.tsv")
    genopred.blup(**herd | {"phenotypes": earlier, "solver": "direct"}, out="month")
    genopred.blup(**herd, out="cold")
    genopred.blup(**herd, start_from="month", out="next")
    genopred.blup(**herd, start_from="cold", out="again")
    assert_same_ebvs("cold", "next")
    assert iterations("again") < 0.6 * iterations("cold")
    assert iterations("next") < iterations("cold")
    with pytest.raises(InputError, match="no EBVs of generation"):
        genopred.blup(**herd | {"trait": ["generation", "group"], "fixed": []}, start_from="cold")


@pytest.mark.usefixtures("workdir")
def test_a_solve_that_was_cut_short_goes_on(herd):
    genopred.blup(**herd, out="whole")
    with pytest.raises(ConvergenceError):
        genopred.blup(**herd, solver_iterations=10, checkpoint_seconds=0, out="cut")
    genopred.blup(**herd, solver_iterations=iterations("whole") - 5, resume=True, out="cut")
    assert "resumes after iteration 10" in Path("cut.log").read_text()
    assert_same_ebvs("whole", "cut")

"""Unknown parents by cohort: the animals' places in time, and the matrix with many dams."""

import numpy as np
import pytest
from dense_relationships import cohort_matrix
from numpy.testing import assert_allclose, assert_array_equal

from genopred.core.arrays import labels
from genopred.data.pedigree.cohorts import cohorts
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.records import Factor, Records
from genopred.inference.fit import fit
from genopred.inference.solvers.direct.equations import Equations
from genopred.model.build import build_model
from genopred.model.shorthands import animal_model
from genopred.relationships.cohort_pedigree import CohortRelationship

pytestmark = pytest.mark.usefixtures("one_thread")

SIZE, GENERATIONS = 120, 4
BORN = np.arange(SIZE * GENERATIONS) // SIZE
NOBODY, NO_YEARS = np.zeros(0, np.int64), np.full(len(BORN), np.nan)


@pytest.fixture
def pedigree(rng):
    """Generations with 5 sires and 100 dams, and a fifth of the parents unknown."""
    parents = (BORN - 1) * SIZE + rng.integers([[0], [20]], [[5], [SIZE]], (2, len(BORN)))
    parents[(BORN == 0) | (rng.random(parents.shape) < 0.2)] = -1
    return Pedigree.from_parents(*parents)


def records_of(pedigree, animal, classes=()):
    values = np.random.default_rng(1).standard_normal((len(animal), 1))
    fixed = [Factor("group", codes, labels(map(str, range(codes.max() + 1)))) for codes in classes]
    return Records(pedigree.ids, animal, ["y"], values, np.ones(values.shape), fixed)


def test_the_parts_of_the_matrix_agree_where_hubs_stand_for_many_dams(pedigree):
    related = CohortRelationship(pedigree, BORN)
    k, animals = related.times(np.eye(related.size)), np.arange(0, len(BORN), 3)
    assert_allclose(related.diagonal(), k.diagonal(), atol=1e-12)
    assert_allclose(related.among(animals), k[np.ix_(animals, animals)], atol=1e-12)
    assert_allclose(related.precision().matrix @ k, np.eye(related.size), atol=1e-8)
    levels = np.append(kept := related.ancestors(animals[-3:]), np.arange(len(BORN), related.size))
    assert len(kept) < len(BORN) / 2
    assert_allclose(
        related.inverse_among(kept) @ k[levels][:, levels], np.eye(len(levels)), atol=1e-8
    )


def test_hubs_give_a_mean_the_covariances_of_the_exact_sum(pedigree):
    related, exact = CohortRelationship(pedigree, BORN), cohort_matrix(pedigree, BORN)
    k, of_dams = related.times(np.eye(related.size)), len(BORN) + related.means.n_means - 1
    last = np.flatnonzero(BORN == GENERATIONS - 2)
    is_dam = np.isin(last, pedigree.dam)
    assert related.means.parents[[of_dams], last].astype(bool).sum() < is_dam.sum() / 2
    selection = is_dam / is_dam.sum() - ~is_dam / (~is_dam).sum()
    assert k[of_dams, last] @ selection == pytest.approx(exact[of_dams, last] @ selection, rel=0.1)
    first = BORN == 0
    assert np.linalg.eigvalsh(k[: len(BORN), : len(BORN)][first][:, first]).max() < 1.1


def test_reliabilities_leave_out_the_variance_of_the_lags(pedigree):
    related = CohortRelationship(pedigree, BORN)
    k = related.times(np.eye(related.size))
    records, lags = records_of(pedigree, np.arange(len(BORN))), len(BORN) + np.arange(3)
    model = build_model(animal_model(records), records, {"additive": related})
    solution = fit(Equations(model), {"genetic": np.eye(1), "residual": np.eye(1)}).solution
    own = (k - k[:, lags] @ np.linalg.solve(k[np.ix_(lags, lags)], k[lags])).diagonal()
    expected = 1 - solution.pev[: len(BORN), 0] / own[: len(BORN)]
    assert expected.min() > 0.1
    assert_allclose(solution.reliability[: len(BORN), 0], expected, atol=1e-9)


def test_years_or_contemporaries_place_animals_whose_ancestors_are_unknown(pedigree, rng):
    everybody = np.arange(len(BORN))
    assert (pedigree.generations < BORN).mean() > 0.03
    by_year = cohorts(pedigree, 2000.0 + BORN, records_of(pedigree, NOBODY), NOBODY)
    assert_array_equal(by_year, BORN)
    sex, group = rng.integers(2, size=len(BORN)), 3 * BORN + everybody % 3
    records = records_of(pedigree, everybody, [sex, group])
    assert_array_equal(cohorts(pedigree, NO_YEARS, records, NOBODY), BORN)


def test_offspring_place_a_parent_and_a_genotype_marks_a_young_animal():
    pedigree = Pedigree.from_parents([-1, -1, -1, -1, 0, 4, 5], [-1, -1, -1, -1, -1, -1, 1])
    found = cohorts(pedigree, NO_YEARS[:7], records_of(pedigree, np.array([6])), np.array([1, 2]))
    assert_array_equal(found, [0, 2, 3, 0, 1, 2, 3])


@pytest.mark.parametrize("interval", [3, 0.5])
def test_a_year_s_animals_are_one_cohort_whatever_the_generation_interval(pedigree, interval):
    years = 2000 + np.floor(BORN * interval + (np.arange(len(BORN)) % 3) * (interval > 1))
    found = cohorts(pedigree, years, records_of(pedigree, NOBODY), NOBODY)
    for year in np.unique(years[BORN > 1]):
        late_founders = found[(years == year) & pedigree.is_founder]
        assert_allclose(late_founders, found[years == year].mean(), atol=0.6)
    assert interval < 1 or (found == years - 2000).all()

"""Quadratic forms in packed genotypes against plain numpy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.packed import Genotypes
from genopred.data.genotypes.quadratics import triangle_quadratics


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize(("count", "first"), [(1, 0), (32, 0), (64, 32), (257, 0), (290, 75)])
def test_strips_among_some_animals_with_missing_calls(count, first):
    rng = np.random.default_rng(count)
    genotypes = Genotypes.from_dosages(rng.integers(-1, 3, (300, 50)))
    z = CodedGenotypes.centred(genotypes, rng.random(50))
    animals, snps = np.sort(rng.choice(300, count, replace=False)), slice(3, 40)
    strips = rng.normal(size=(3, count - first, count)).astype(np.float32)
    dense = z.decode(snps)[animals]
    expected = np.einsum("ij,sij->js", dense[first:], np.tril(strips, first) @ dense)
    assert_allclose(triangle_quadratics(z, snps, animals, strips), expected, atol=2e-6 * count)

import numpy as np
import pytest
from helpers import centred, random_dosages, write_plink
from numpy.testing import assert_allclose, assert_array_equal

from genopred.core import parallel
from genopred.core.errors import InputError
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.filters import Filters, apply_filters
from genopred.data.genotypes.packed import CODE_DOSAGES, Genotypes
from genopred.files.genotypes.bed import write_bed
from genopred.files.genotypes.formats import read_genotypes


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize("n_animals", [3, 256, 257, 4500])
@pytest.mark.parametrize("shape", [(), (3,), (13,)])
def test_products_match_numpy(rng, n_animals, shape):
    dosages = random_dosages(rng, n_animals, 300, missing=0.05 * (n_animals > 3))
    z, frequencies = centred(dosages)
    coded = CodedGenotypes.centred(Genotypes.from_dosages(dosages))
    effects, residuals = rng.normal(size=(300, *shape)), rng.normal(size=(n_animals, *shape))
    assert_allclose(coded.genotypes.frequencies, frequencies)
    assert_allclose(coded.decode(), z, atol=1e-14)
    assert_allclose(coded.times(effects), z @ effects, atol=1e-10)
    assert_allclose(coded.transposed_times(residuals), z.T @ residuals, atol=1e-10)


@pytest.mark.parametrize("n_animals", [1, 33, 4500])
def test_each_animals_codes_are_counted(rng, n_animals):
    dosages = rng.integers(-1, 3, (n_animals, 600))
    dosages[-1] = 1  # more than a byte holds
    genotypes = Genotypes.from_dosages(dosages)
    for code, dosage in enumerate(CODE_DOSAGES):
        assert_array_equal(genotypes.count_by_animal(code), (dosages == dosage).sum(axis=1))


def test_products_do_not_depend_on_threads(rng):
    coded = CodedGenotypes.centred(Genotypes.from_dosages(rng.integers(-1, 3, (9000, 600))))
    effects, products = rng.normal(size=600), []
    for threads in (1, 3):
        with parallel.limit(threads):
            products.append(coded.transposed_times(coded.times(effects)))
    assert_array_equal(*products)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("kept", [1, 100, 700, 1100])
def test_take_animals(rng, overwrite, kept):
    dosages = random_dosages(rng, 700, 37, missing=0.1)
    animals = rng.integers(0, 700, kept)
    taken = Genotypes.from_dosages(dosages).take_animals(animals, overwrite=overwrite)
    assert_array_equal(taken.packed, Genotypes.from_dosages(dosages[animals]).packed)


@pytest.mark.parametrize("n_animals", [1, 6, 259])
def test_bed_round_trip(rng, tmp_path, n_animals):
    dosages = random_dosages(rng, n_animals, 9, missing=0.2)
    write_plink(tmp_path / "a", dosages, range(n_animals))
    genotypes = read_genotypes(tmp_path / "a.bed")
    assert_array_equal(genotypes.dosages(), dosages)
    write_bed(lambda suffix: tmp_path / f"b.{suffix}", genotypes)
    assert (tmp_path / "a.bed").read_bytes() == (tmp_path / "b.bed").read_bytes()


def test_bed_agrees_with_bed_reader(data):
    from bed_reader import open_bed  # which the tests for Arm go without

    for path in data.rglob("*.bed"):
        expected = np.maximum(open_bed(path).read(dtype="int8"), -1)
        assert_array_equal(read_genotypes(path).dosages(), expected)


def test_truncated_bed_is_refused(rng, tmp_path):
    write_plink(tmp_path / "a", random_dosages(rng, 8, 5), range(8))
    bed = tmp_path / "a.bed"
    bed.write_bytes(bed.read_bytes()[:-1])
    with pytest.raises(InputError, match="cut short"):
        read_genotypes(bed)


def test_filters_drop_animals_before_snps(rng):
    dosages = random_dosages(rng, 201, 20)
    dosages[:, 0], dosages[:, 1], dosages[:, 2] = -1, 2, 0
    dosages[5, 2] = 1
    dosages[1:22, 3] = -1
    dosages[:21, 4] = -1  # exactly 90% once animal 0 is gone
    dosages[0, 10:] = -1
    kept, dropped = apply_filters(Genotypes.from_dosages(dosages), Filters())
    assert [list(part.ids) for part in dropped] == [["1"], ["1"], ["4"], ["2"], ["3"]]
    assert_array_equal(kept.dosages(), dosages[1:, 4:])

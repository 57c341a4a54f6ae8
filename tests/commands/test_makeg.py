from pathlib import Path

import numpy as np
import pytest
from helpers import Tsv, centred, genopred, random_dosages, refusal, summary, write_plink, write_tsv
from textbook import tabular_a

from genopred.core import parallel
from genopred.core.arrays import labels
from genopred.core.errors import InputError
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.gram import Gram, dense_g
from genopred.data.genotypes.packed import Genotypes
from genopred.data.genotypes.snps import Snps
from genopred.data.genotypes.vanraden import code_genotypes
from genopred.files.frequencies import read_frequencies

pytestmark = pytest.mark.usefixtures("workdir")

# Mrode, Linear Models for the Prediction of Animal Breeding Values, chapter 11: animals 13 to 26.
MRODE = """2011000212 1000020210 1121100212 0021010221 0112000212 1101020221 0011020220
0110010220 2000012212 0001120200 0110010221 1000110200 0001120210 1011020100"""


def textbook_g(dosages, method="vanraden1", given=None, scale="2pq"):
    z, observed = centred(dosages)
    p = observed if given is None else given
    z = z + 2 * (observed - p)
    variances = 2 * p * (1 - p)
    g = z @ z.T / variances.sum() if method == "vanraden1" else z / variances @ z.T / len(p)
    return g / g.diagonal().mean() if scale == "mean-diagonal" else g


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize(
    ("shape", "missing"), [((33, 1), 0), ((70, 3100), 0), ((1100, 70), 0.1), ((40, 3100), 0.4)]
)
@pytest.mark.parametrize("method", ["vanraden1", "vanraden2"])
def test_products_match_numpy(rng, shape, missing, method):
    dosages = random_dosages(rng, *shape, missing)
    z = code_genotypes(Genotypes.from_dosages(dosages), method).z
    expected = textbook_g(dosages, method)
    g = dense_g(z)
    np.testing.assert_allclose(g, expected, atol=1e-12)
    assert (g == g.T).all()
    last = slice(shape[0] // 1024 * 1024, shape[0])
    with parallel.limit(1):
        np.testing.assert_allclose(Gram(z).lower_rows(last), expected[last], atol=1e-12)


@pytest.mark.parametrize("shape", [(2600, 30), (70, 15_400)])
def test_any_coding_is_multiplied_across_pieces_of_animals_and_snps(rng, shape):
    genotypes = Genotypes.from_dosages(random_dosages(rng, *shape, 0.02))
    unequal = CodedGenotypes(genotypes, rng.normal(size=(shape[1], 4)) / np.sqrt(shape[1]))
    last = slice(shape[0] // 1024 * 1024, shape[0])
    for z in (unequal, code_genotypes(genotypes).z):
        dense = z.decode()
        assert np.abs(Gram(z).lower_rows(last) - dense[last] @ dense.T).max() < 1e-12


@pytest.mark.usefixtures("vector_path")
def test_counts_do_not_overflow_when_every_snp_differs():
    dosages = np.repeat([[0], [2], [0]], 70_000, axis=1)
    z = code_genotypes(Genotypes.from_dosages(dosages)).z
    np.testing.assert_allclose(dense_g(z), textbook_g(dosages), atol=1e-10)


@pytest.mark.parametrize("method", ["vanraden1", "vanraden2"])
@pytest.mark.parametrize("scale", ["2pq", "mean-diagonal"])
def test_methods_frequencies_and_scales(rng, method, scale):
    dosages = random_dosages(rng, 50, 200, 0.05)
    for given in (None, np.full(200, 0.5), rng.uniform(0.05, 0.95, 200)):
        z = code_genotypes(Genotypes.from_dosages(dosages), method, given, scale).z
        np.testing.assert_allclose(
            dense_g(z), textbook_g(dosages, method, given, scale), atol=1e-12
        )


def test_frequency_files_follow_names_and_alleles():
    snps = Snps(labels("xy"), labels("11"), np.arange(2), labels("AC"), labels("GT"))

    def read(text):
        Path("freq").write_text(text)
        return read_frequencies(Path("freq"), snps).tolist()

    assert read("y 0.25\nz 0.5\nx 0.125\n") == [0.125, 0.25]
    assert read("#CHROM\tID\tREF\tALT\tALT_FREQS\n1\ty\tC\tt\t0.25\n1\tx\tG\tA\t0.5\n") == [
        0.5,
        0.75,
    ]
    for text, cause in (
        ("snp freq\nx 0.1\n", "no frequency for y"),
        ("snp freq\nx 0.1\ny 25\n", "line 3: the frequency 25"),
        ("snp allele freq\nx A 0.1\ny G 0.2\n", "line 3: y has the alleles C and T"),
    ):
        with pytest.raises(InputError, match=cause):
            read(text)


def test_mrodes_g_and_tuning():
    write_plink("herd", np.array([list(map(int, row)) for row in MRODE.split()]), range(13, 27))
    sires, dams = (
        [13, 15, 15, 14, 14, 14, 1, 14, 14, 14, 14, 14],
        [4, 2, 5, 6, 9, 9, 3, 8, 11, 10, 7, 12],
    )
    write_tsv("ped", id=range(15, 27), sire=sires, dam=dams)
    genopred("makeG --genotypes herd --out G")
    published = [1.472, -0.446, 0.988, 0.059, 0.685, -0.163, -0.708, -0.547, 0.887, -0.789]
    np.testing.assert_allclose(np.load("G.npy")[0, :10], published, atol=5e-4)
    genopred("makeG --genotypes herd --pedigree ped --g-weight 0.95 --tune means --out T")
    assert summary("T")["tune_shift"] == pytest.approx(0.202, abs=5e-4)
    assert summary("T")["tune_factor"] == pytest.approx(0.709, abs=5e-4)


def test_the_inverse_that_blupf90_gives(data):
    folder = data / "blupf90_masuda" / "genomic_analysis"
    ids, calls = zip(*map(str.split, (folder / "snp6.txt").read_text().splitlines()), strict=True)
    write_plink("herd", np.array([list(map(int, row)) for row in calls]), ids)
    genopred("makeG --genotypes herd --g-weight 0.95 --blend-with identity --inverse --out G")
    row, column, value = np.loadtxt(folder / "ginverse6.txt").T
    inverse = np.load("G.inverse.npy")
    np.testing.assert_allclose(
        inverse[row.astype(int) - 1, column.astype(int) - 1], value, atol=1e-5
    )


def bred(rng, count, n_snps):
    sire, dam = np.full((2, count), -1)
    genes = (rng.random((count, 2, n_snps)) < rng.uniform(0.2, 0.8, n_snps)).astype(np.int8)
    for i in range(count // 3, count):
        sire[i], dam[i] = 2 * rng.integers(i // 10), 2 * rng.integers(i // 2) + 1
        for side, parent in enumerate((sire[i], dam[i])):
            genes[i, side] = genes[parent, rng.integers(2, size=n_snps), np.arange(n_snps)]
    return sire, dam, genes.sum(axis=1)


def test_blending_tuning_and_the_comparison_across_panels(rng):
    sire, dam, dosages = bred(rng, 1200, 300)
    animals = rng.permutation(1200)[:1100]
    write_tsv("ped", id=range(1, 1201), sire=sire + 1, dam=dam + 1)
    write_plink("herd", dosages[animals], animals + 1)
    g, a22 = textbook_g(dosages[animals]), tabular_a(sire, dam)[np.ix_(animals, animals)]
    off, blended = ~np.eye(1100, dtype=bool), 0.8 * g + 0.2 * a22
    means = [[1, blended.diagonal().mean()], [1, blended[off].mean()]]
    shift, factor = np.linalg.solve(means, [a22.diagonal().mean(), a22[off].mean()])
    command = "makeG --genotypes herd --pedigree ped --g-weight 0.8 --tune means --out G"
    for extra in ("", "--inverse"):
        genopred(f"{command} {extra}")
        np.testing.assert_allclose(np.load("G.npy"), shift + factor * blended, atol=1e-12)
    np.testing.assert_allclose(np.load("G.inverse.npy") @ np.load("G.npy"), np.eye(1100), atol=1e-9)
    correlation = np.corrcoef(g[off], a22[off])[0, 1]
    assert summary("G")["comparison"]["correlation"] == pytest.approx(correlation)
    assert len(Tsv("G.suspects.tsv")) == 0


@pytest.mark.parametrize("freq", ["observed", "half"])
def test_duplicates_and_wrong_parents_are_named(rng, freq):
    sire, dam, dosages = bred(rng, 150, 1500)
    dosages = np.vstack([dosages, dosages[7]])
    dosages[rng.random(dosages.shape) < 0.01] = -1
    sire[120], dam[130] = 48, 49
    write_tsv("ped", id=range(1, 151), sire=sire + 1, dam=dam + 1)
    write_plink("herd", dosages, range(1, 152))
    genopred(f"makeG --genotypes herd --pedigree ped --freq {freq} --out G")
    suspects = Tsv("G.suspects.tsv")
    expected = [["duplicate", "151", "8"], ["wrong sire", "121", "49"], ["wrong dam", "131", "50"]]
    assert [row[:3] for row in suspects.rows] == expected
    opposed = (np.sort(dosages[[120, 48]], axis=0).T == [0, 2]).all(axis=1).sum()
    assert suspects.value("opposing_homozygotes", id1=121) == opposed
    assert suspects.value("g", id1=121) == pytest.approx(np.load("G.npy")[120, 48])


def test_written_frequencies_give_the_same_g_and_a_singular_one_is_refused(rng):
    write_plink("herd", random_dosages(rng, 30, 100, 0.01), range(1, 31))
    genopred("makeG --genotypes herd --out G")
    genopred("makeG --genotypes herd --freq G.freq.tsv --out again")
    np.testing.assert_allclose(np.load("again.npy"), np.load("G.npy"), atol=1e-13)
    assert genopred("makeG --genotypes herd --out -").stdout == Path("G.freq.tsv").read_text()
    assert "singular" in refusal("makeG --genotypes herd --inverse")
    assert "no inverse" in refusal("makeG --genotypes herd --freq G.freq.tsv --inverse --out bad")
    assert not list(Path().glob("bad.*"))

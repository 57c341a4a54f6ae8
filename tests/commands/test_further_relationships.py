"""Dominance, users' matrices, pedigrees of bulls and groups by year, through the command line.

The published answers are those of Mrode and Pocrnic's Linear Models for the Prediction of the
Genetic Merit of Animals (4th edition), chapters 13 and 15.
"""

from pathlib import Path

import numpy as np
import pytest
from helpers import Tsv, write_tsv
from numpy.testing import assert_allclose
from textbook import tabular_a

import genopred
from genopred.cli.application import application
from genopred.core.errors import InputError

pytestmark = pytest.mark.usefixtures("workdir", "one_thread")

WEANING = [17, 20, 18, 13.5, 20, 15, 25, 19.5, 22.5, 16, 24.5]
PENS = [1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 2]
SIRES, DAMS = [0, 0, 0, 0, 1, 3, 6, 0, 3, 3, 6, 6], [0, 0, 0, 0, 2, 4, 5, 5, 8, 8, 8, 8]
GENOTYPES = """22001110110010120101 11112010220101110000 12102011220120220010 11002022221101021010
11111020120001120001 21002011220111120020 21001021120101120011 22001021120010210001
22001022220120210000 12002022220120210000 21001010120010210010 21001021120101120011
21002022220111110010 21001022220110210001 21000020120000210001""".split()  # noqa: SIM905
# Origin, season, sex and weight, by sire; * marks a difficult calving.
CALVINGS = """11M41 11M37.5 11F41.5 12F40 12F43 12F42 12F35 21F46 21F40.5 22F39
11M41.4 11M43* 12F34 12M47* 12M42 22M44.5 22M49
11M41.6 21M36 21F42.7 22F32.5 22F44.4 22M46
12M47* 12F51* 12F39 21M44.5
11M40.5 11F43.5 12M42.5 12M48.8* 12M38.5 12M52 12F48 21F41 21M50.5* 22M43.7* 22M51*
11F51.6* 11M45.3* 11F36.5 12M50.5 12M46* 12M45 12F36 21F43.5 21F36.5"""


def run(arguments):
    words = [*arguments.split(), "--out", "o"]
    application(words[0])(words, standalone_mode=False)


def effects(name, levels):
    return Tsv("o.random.tsv").where(effect=name).by_id("estimate", levels, key="level")


def pens():
    mean, _, second = Tsv("o.fixed.tsv").numbers("estimate")[:3]
    return [mean, mean + second]


def write_triplets(path, matrix):
    rows, columns = np.nonzero(np.tril(matrix.round(12)))
    write_tsv(path, id1=rows + 1, id2=columns + 1, value=matrix[rows, columns])


@pytest.mark.parametrize("matrix", ["dominance", "D.tsv", "D.inverse.tsv"])
def test_dominance_from_the_pedigree_or_as_a_users_matrix(matrix):
    pigs, d = range(1, 13), np.zeros((12, 12))
    d[8:10, 6], d[10:, 6], d[10:, 8:10], d[[9, 11], [8, 10]] = 1 / 16, 1 / 8, 1 / 8, 1 / 4
    d += d.T + np.eye(12)
    write_triplets("D.tsv", d)
    write_triplets("D.inverse.tsv", np.linalg.inv(d))
    write_tsv("ped", id=pigs, sire=SIRES, dam=DAMS)
    write_tsv("y", id=pigs[4:], pen=PENS[:8], ww=WEANING[:8])
    run(
        f"blup --pedigree ped --phenotypes y --trait ww --fixed pen --random animal~{matrix} "
        "--var-genetic 90 --var-random 80 --var-residual 120"
    )
    assert_allclose(pens(), [16.98, 20.03], atol=6e-4)
    ebv = [-0.16, -0.16, 0.059, 0.819, -0.32, 1.259, 0.555, -0.998, -0.35, -1.35, 1.061, -0.039]
    assert_allclose(Tsv("o.ebv.tsv").by_id("ebv", pigs), ebv, atol=6e-4)
    deviations = [0, 0, 0, 0, 0.136, 0.705, 0.237, -0.993, 0, -1.333, 1.428, -0.038]
    assert_allclose(Tsv("o.random.tsv").by_id("estimate", pigs, key="level"), deviations, atol=6e-4)
    assert matrix == "dominance" or matrix in Path("o.summary.yaml").read_text()


def test_genomic_dominance_with_homozygosity_or_epistasis():
    """Adding 0.01·I to a matrix is a blend, with its variance raised by a hundredth."""
    pigs, counts = range(1, 16), np.array([list(map(int, row)) for row in GENOTYPES])
    Path("snp").write_text("".join(f"{i + 1:<3}{row}\n" for i, row in enumerate(GENOTYPES)))
    write_tsv("y", id=pigs[4:], pen=PENS, ww=WEANING)
    model = (
        f"gblup --genotypes snp --phenotypes y --trait ww --fixed pen --g-weight {1 / 1.01} "
        "--keep-duplicates --var-genetic 90.9 --var-residual 120 --random animal~dominance"
    )
    run(f"{model} --var-random 80.8")
    assert_allclose(pens(), [17.451, 20.812], atol=1e-3)
    assert_allclose(
        Tsv("o.ebv.tsv").by_id("ebv", pigs[:5]), [-0.095, 0.572, -0.947, 0.228, 0.028], atol=1e-3
    )
    assert_allclose(
        effects("dominance", pigs[10:]), [1.107, -0.536, 1.798, 0.504, 1.131], atol=1e-3
    )
    run(f"{model} --var-random 80.8 --covariates homozygosity")
    assert_allclose(pens(), [19.933, 23.518], atol=1e-3)
    assert Tsv("o.fixed.tsv").numbers("estimate")[-1] == pytest.approx(-3.767, abs=1e-3)
    assert_allclose(effects("dominance", pigs[12:]), [1.747, 0.488, 1.265], atol=1e-3)
    centred = counts - counts.mean(axis=0)
    squares = (centred @ centred.T) ** 2
    write_triplets("GG.tsv", squares / squares.diagonal().mean() + 0.01 * np.eye(15))
    run(f"{model},animal~GG.tsv --var-random 80.8,6")
    assert_allclose(pens(), [17.453, 20.833], atol=1e-3)
    assert_allclose(effects("GG", pigs[:5]), [0.035, -0.026, -0.029, 0.082, -0.029], atol=1e-3)


def test_a_pedigree_of_bulls():
    bulls = range(1, 7)
    write_tsv("ped", id=bulls, sire=[0, 0, 1, 2, 3, 2], mgs=[0, 0, 0, 1, 2, 3])
    run("makeA --pedigree ped --pedigree-type sire-mgs --inverse")
    first = Tsv("o.ainv.tsv").where(id2=1).numbers("value")
    assert_allclose(first, [1.424, 0.182, -0.667, -0.364], atol=5e-4)
    rows = [
        (sire + 1, *calf[:3], calf[3:].rstrip("*"), int("*" in calf))
        for sire, line in enumerate(CALVINGS.splitlines())
        for calf in line.split()
    ]
    names = "sire", "origin", "season", "sex", "weight", "hard"
    write_tsv("y", **dict(zip(names, zip(*rows, strict=True), strict=True)))
    model = (
        "blup --pedigree ped --phenotypes y --trait weight,hard --multi-trait --genetic sire "
        "--fixed origin,season,sex --var-genetic 0.7178,0.1131,0.1131,0.0466 "
        "--var-residual 20,2.089,2.089,1.036"
    )
    run(f"{model} --pedigree-type sire-mgs")
    found = Tsv("o.coefficients.tsv")
    weight = [-0.3268, 0.1171, -0.2641, 0.1886, 0.2688, 0.169]
    hard = [-0.0527, 0.0285, -0.0427, 0.035, 0.0195, 0.0323]
    assert_allclose(found.where(trait="weight").by_id("estimate", bulls), weight, atol=4e-4)
    assert_allclose(found.where(trait="hard").by_id("estimate", bulls), hard, atol=4e-4)
    with pytest.raises(InputError, match="--pedigree-type sire-mgs"):
        genopred.makeA(pedigree="ped")


@pytest.fixture
def herd(workdir):  # noqa: ARG001
    run(
        "simulate --dams 25 --sires 4 --generations 4 --snps 300 --qtl 40 --chromosomes 3 --ne 30 "
        "--late-founders 0.2 --unknown-sires 0.1 --first-year 2000 --genotyped 40"
    )
    for path in Path().glob("o.*"):
        path.rename(f"h{path.name[1:]}")
    table = Tsv("h.pedigree.tsv")
    return [table.numbers(name).astype(int) for name in ("id", "sire", "dam", "year")]


RECORDS = "--phenotypes h.phenotypes.tsv --trait y --var-genetic 0.4 --var-residual 0.6"


@pytest.mark.parametrize("kind", ["random", "fixed"])
def test_groups_by_year_are_those_written_in_the_pedigree(herd, kind):
    ids, sire, dam, year = herd
    code = -1 - (year >= 2001) - 1 * (year >= 2003)
    write_tsv("ped", id=ids, sire=np.where(sire, sire, code), dam=np.where(dam, dam, code - 3))
    run(f"blup --pedigree ped {RECORDS} --group-effects {kind}")
    written = Tsv("o.ebv.tsv").by_id("ebv", ids)
    run(
        f"blup --pedigree h.pedigree.tsv {RECORDS} --group-effects {kind} "
        "--groups-by year,parent --group-breaks 2001,2003"
    )
    found = Tsv("o.ebv.tsv").by_id("ebv", ids)
    assert_allclose(found - found.mean(), written - written.mean(), atol=1e-6)


def test_groups_in_the_inverse_of_a_alone(herd):
    ids, sire, dam, year = herd
    count, a = len(ids), tabular_a(sire - 1, dam - 1)
    shares = np.zeros((count, 2))
    for i in range(count):
        for parent in (sire[i], dam[i]):
            shares[i] += (shares[parent - 1] if parent else np.eye(2)[int(year[i] >= 2002)]) / 2
    run("makeG --genotypes h --pedigree h.pedigree.tsv --g-weight 0.95 --tune means")
    genotyped = np.loadtxt("o.ids", int) - 1
    among, operator = np.ix_(genotyped, genotyped), np.hstack([np.eye(count), -shares])
    inverse = operator.T @ np.linalg.inv(a) @ operator
    inverse[among] += np.linalg.inv(np.load("o.npy")) - np.linalg.inv(a[among])
    design = np.hstack([np.ones((count, 1)), np.eye(count, count + 2)])
    left = design.T @ design + np.pad(1.5 * inverse, (1, 0))
    expected = np.linalg.solve(left, design.T @ Tsv("h.phenotypes.tsv").numbers("y"))[1:-2]
    run(
        f"ssgblup --genotypes h --pedigree h.pedigree.tsv {RECORDS} --groups-by year "
        "--group-breaks 2002 --group-effects fixed --groups-in a --freq observed"
    )
    found = Tsv("o.ebv.tsv").by_id("ebv", ids)
    assert_allclose(found - found.mean(), expected - expected.mean(), atol=1e-4)


def test_inbreeding_from_the_pedigree_or_from_a_file(herd):
    ids, sire, dam, _ = herd
    inbreeding = tabular_a(sire - 1, dam - 1).diagonal() - 1
    write_tsv("y", id=ids, y=Tsv("h.phenotypes.tsv").numbers("y"), f=inbreeding)
    write_tsv("f", id=ids[:1], inbreeding=[0])
    model = (
        f"blup --pedigree h.pedigree.tsv {RECORDS.replace('h.phenotypes.tsv', 'y')} --covariates"
    )
    run(f"{model} f --ignore-inbreeding")
    expected = Tsv("o.ebv.tsv").numbers("ebv")
    run(f"{model} inbreeding --inbreeding-file f")
    assert_allclose(Tsv("o.ebv.tsv").numbers("ebv"), expected, atol=1e-8)


@pytest.mark.usefixtures("herd")
def test_dominance_in_a_single_step_is_alike_on_both_solvers():
    model = (
        f"ssgblup --genotypes h --pedigree h.pedigree.tsv {RECORDS} --random animal~dominance "
        "--var-random 0.2 --covariates homozygosity --reliability none --solver"
    )
    run(f"{model} direct")
    direct = Tsv("o.random.tsv").numbers("estimate")
    run(f"{model} iterative")
    assert direct.std() > 0.05
    assert_allclose(Tsv("o.random.tsv").numbers("estimate"), direct, atol=1e-5)


@pytest.mark.usefixtures("herd")
@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"random": ["animal~dominanse"]}, "dominance or a matrix file"),
        ({"covariates": ["homozygosity"]}, "--genotypes"),
        ({"groups_by": ["yeer"]}, "yeer"),
        ({"group_breaks": [2000]}, "--groups-by"),
    ],
)
def test_what_cannot_be_made_is_named(options, named):
    with pytest.raises(InputError, match=named):
        genopred.blup(
            pedigree="h.pedigree.tsv", phenotypes="h.phenotypes.tsv", trait=["y"], **options
        )

"""Published mixed-model results, through the real commands.

Mrode is his Linear Models for the Prediction of Animal Breeding Values. BLUPF90's printed output
is from Masuda's Introduction to BLUPF90 Suite Programs.
"""

import numpy as np
import pytest
from animal_models import model_of
from helpers import Tsv, genopred, summary, write_plink, write_tsv
from numpy.testing import assert_allclose

from genopred.core.arrays import labels
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.records import Factor, Records
from genopred.inference.solvers.direct.equations import Equations
from genopred.inference.variances.reml import Point, estimate_variances
from genopred.model.variances import VarianceParameters
from genopred.relationships.blend import Blend
from genopred.relationships.matrix import MatrixRelationship
from genopred.relationships.pedigree import PedigreeRelationship
from genopred.relationships.single_step import SingleStep

pytestmark = pytest.mark.usefixtures("workdir")

SIRES, DAMS = [0, 0, 0, 1, 3, 1, 4, 3], [0, 0, 0, 0, 2, 2, 5, 6]
FILES = "--pedigree ped --phenotypes phe --out o"
NO_FILTERS = "--maf 0 --snp-call-rate 0"


def numbers(text):
    return np.array(text.split(), float)


def check(table, column, expected, tolerance, ids=None, **where):
    rows, expected = Tsv(f"o.{table}.tsv").where(**where), numbers(expected)
    if table == "ebv":
        found = rows.by_id(column, ids or range(1, len(expected) + 1))
    else:
        found = rows.numbers(column)[: len(expected)]
    assert_allclose(found, expected, atol=tolerance, rtol=0)


def calves(sires=SIRES, dams=DAMS):
    write_tsv("ped", id=range(1, 9), sire=sires, dam=dams)
    gains = {"y": [4.5, 2.9, 3.9, 3.5, 5.0], "later": [6.8, 5.0, 6.8, 6.0, 7.5]}
    write_tsv("phe", id=range(4, 9), sex="MFFMM", **gains)


def check_sexes(expected, tolerance, trait="y"):
    female, _, male_effect = Tsv("o.fixed.tsv").where(trait=trait).numbers("estimate")[:3]
    assert_allclose([female + male_effect, female], numbers(expected), atol=tolerance)


def test_mrode_animal_model():
    calves()
    genopred(f"blup {FILES} --trait y --fixed sex --var-genetic 20 --var-residual 40")
    check_sexes("4.35850233 3.40443010", 2e-7)
    ebv = """0.09844458 -0.01877010 -0.04108420 -0.00866312 -0.18573210 0.17687209 -0.24945855
    0.18261469"""
    check("ebv", "ebv", ebv, 2e-7)
    errors = (
        "4.34094096 4.43664612 4.27297922 4.13608581 4.13814812 4.20610397 4.20407502 4.11029997"
    )
    assert_allclose(Tsv("o.ebv.tsv").by_id("pev", range(1, 9)) ** 0.5, numbers(errors), atol=2e-7)


@pytest.mark.parametrize("groups", [("-1", "-2"), ("G1", "G2")])
def test_mrode_unknown_parent_groups(groups):
    calves([s or groups[0] for s in SIRES], [d or groups[1] for d in DAMS])
    fixed = "--groups --group-effects fixed"
    genopred(f"blup {FILES} --trait y --fixed sex --var-genetic 20 --var-residual 40 {fixed}")
    check_sexes("5.45807483 4.31342367", 2e-7)
    check("fixed", "estimate", "0 -1.76875353", 2e-7, effect="parent_group")
    ebv = """-0.76706148 -0.92310585 -0.96296296 -1.26790750 -1.09907877 -0.72776838 -1.33840948
    -0.76790750"""
    check("ebv", "ebv", ebv, 2e-7)


def test_mrode_repeatability_model():
    write_tsv("ped", id=range(1, 9), sire="00013131", dam="00022547")
    fat = [201, 280, 150, 200, 160, 190, 180, 250, 285, 300]
    write_tsv("phe", id="4455667788", parity="12" * 5, hys="1314231324", y=fat)
    variances = "--var-genetic 20 --var-permanent 12 --var-residual 28"
    genopred(f"blup {FILES} --trait y --fixed parity,hys --permanent {variances}")
    check("ebv", "ebv", "10.148 -3.084 -7.063 13.581 -18.207 -18.387 9.328 24.194", 6e-4)
    permanent = Tsv("o.random.tsv").by_id("estimate", range(4, 9), key="level")
    assert_allclose(permanent, numbers("8.417 -7.146 -17.229 -1.390 17.347"), atol=6e-4)
    hys = Tsv("o.fixed.tsv").where(effect="hys").numbers("estimate")
    assert_allclose([hys[1] - hys[0], hys[3] - hys[2]], [44.065, 0.013], atol=6e-4)
    assert len(summary("o")["redundant_fixed_effects"]["y"]) == 1


def test_mrode_two_traits():
    calves()
    variances = "--var-genetic 20,18,18,40 --var-residual 40,11,11,30"
    genopred(f"blup {FILES} --trait y,later --fixed sex --multi-trait {variances}")
    check_sexes("4.361 3.397", 6e-4)
    check_sexes("6.800 5.880", 6e-4, "later")
    check("ebv", "ebv", "0.151 -0.015 -0.078 -0.010 -0.270 0.276 -0.316 0.244", 6e-4, trait="y")
    check("ebv", "ebv", "0.280 -0.008 -0.170 -0.013 -0.478 0.517 -0.479 0.392", 6e-4, trait="later")


def test_mrode_average_information_iterates():
    pedigree = Pedigree.from_parents(np.array(SIRES) - 1, np.array(DAMS) - 1)
    values, sex = np.array([[2.6, 0.1, 1.0, 3.0, 1.0]]).T, np.array([0, 1, 1, 0, 0])
    fixed = [Factor("sex", sex, labels("MF"))]
    records = Records(pedigree.ids, np.arange(3, 8), ["y"], values, np.ones((5, 1)), fixed)
    solver = Equations(model_of(records, PedigreeRelationship(pedigree)))
    parameters, position = VarianceParameters(solver.model), np.array([0.2, 0.4])
    for published in (
        (0.2, 0.4, -2.3852),
        (0.3695, 0.4838, -2.2021),
        (0.5126, 0.4910, -2.1821),
        (0.5500, 0.4839, -2.1817),
        (0.5514, 0.4835, -2.1817),
    ):
        point = Point(solver, parameters.matrices(position))
        log_likelihood = (3 * np.log(2 * np.pi) - point.deviance) / 2
        assert_allclose([*position, log_likelihood], published, atol=2e-4)
        gradient, hessian = point.derivatives(parameters)
        position = position - np.linalg.solve(hessian, gradient)
    optimum, convergence = estimate_variances(solver)
    assert_allclose(parameters.vector(optimum.variances), [0.5514, 0.4835], atol=2e-4)
    assert_allclose(convergence.covariance, [[5.3481, -3.2532], [-3.2532, 2.4436]], atol=1e-3)


BULLS = range(13, 27)
CALLS = """2011000212 1000020210 1121100212 0021010221 0112000212 1101020221 0011020220 0110010220
2000012212 0001120200 0110010221 1000110200 0001120210 1011020100"""
DOSAGES = np.array([list(map(int, calls)) for calls in CALLS.split()])
DYD = numbers("9.0 13.4 12.7 15.4 5.9 7.7 10.2 4.8 7.6 8.8 9.8 9.2 11.5 13.3")
EDC = numbers("558 722 300 73 52 87 64 103 13 125 93 66 75 33")
GENOMIC = f"--genotypes g --phenotypes phe --trait y --out o --var-residual 245 {NO_FILTERS}"


def bulls(recorded=8, first_genotyped=0):
    sires, dams = [13, 15, 15, 14, 14, 14, 1] + [14] * 5, [4, 2, 5, 6, 9, 9, 3, 8, 11, 10, 7, 12]
    write_tsv("ped", id=range(1, 27), sire=[0] * 14 + sires, dam=[0] * 14 + dams)
    edc = EDC[:recorded]
    write_tsv("phe", id=BULLS[:recorded], y=DYD[:recorded], edc=edc, inverse=1 / edc)
    write_plink("g", DOSAGES[first_genotyped:], BULLS[first_genotyped:])


def test_mrode_gblup_with_a_ridge():
    bulls()
    # G + 0.01·I is 1.01 times the blend with weight 1/1.01.
    genopred(f"gblup {GENOMIC} --var-genetic {35.241 * 1.01} --g-weight {1 / 1.01}")
    dgv = "0.069 0.116 0.049 0.260 -0.500 -0.359 0.146 -0.231 0.028 0.115 -0.240 0.143 0.054 0.353"
    check("ebv", "ebv", dgv, 1e-3, BULLS)
    check("fixed", "estimate", "9.944", 1e-3)


def test_mrode_gblup_with_the_singular_g():
    bulls()
    genopred(f"gblup {GENOMIC} --var-genetic 35.241")
    dgv = "0.070 0.111 0.045 0.253 -0.495 -0.357 0.146 -0.225 0.028 0.115 -0.240 0.143 0.054 0.353"
    check("ebv", "ebv", dgv, 1e-3, BULLS)
    young = Tsv("o.ebv.tsv").by_id("ebv", BULLS[8:])
    assert np.corrcoef(young, DYD[8:])[0, 1] == pytest.approx(0.488, abs=1e-3)


@pytest.mark.parametrize(
    ("weight", "mean", "effects", "tolerance"),
    [
        ("", "9.94392543",
         """0.08702093 -0.31079216 0.26246003 -0.08027711 0.11020813 0.13908022 0 0 -0.06069044
         -0.01580233""", 3e-5),
        ("--weight inverse", "9.12440501",
         """0.00004355 -0.00440133 0.00439876 -0.00104827 0.00048476 0.00229457 0 0 0.00179833
         -0.00125140""", 3e-5),
        ("--weight edc", "11.8763",
         """-0.6329 -3.0407 3.0693 -1.2674 2.5999 4.4466 0 0 -3.2404 1.8831""", 1e-4),
    ],
)  # fmt: skip
def test_mrode_snp_effects(weight, mean, effects, tolerance):
    bulls()
    frequencies = DOSAGES.mean(axis=0) / 2
    genetic = 9.96 * 2 * frequencies @ (1 - frequencies)
    genopred(f"gblup {GENOMIC} --var-genetic {genetic} {weight}")
    check("fixed", "estimate", mean, tolerance)
    check("snp", "effect", effects, tolerance)


def test_mrode_single_step_blended_and_tuned():
    bulls()
    genopred(f"ssgblup {GENOMIC} --pedigree ped --var-genetic 35.241 --freq observed")
    ebv = """0.009 0.121 0.009 0.010 -0.250 -0.196 -0.001 0.026 -0.076 0.040 -0.137 0.136 0.048
    0.082 0.039 0.202 -0.356 -0.254 0.098 -0.169 0.018 0.079 -0.164 0.101 0.039 0.245"""
    check("ebv", "ebv", ebv, 6e-4)
    (blend,) = summary("o")["blends"]
    assert_allclose([blend["shift"], blend["factor"]], [0.202, 0.709], atol=6e-4)


def test_blupf90_weighted_single_step():
    bulls(recorded=10, first_genotyped=5)
    genopred(f"ssgblup {GENOMIC} --pedigree ped --var-genetic 35.241 --tune none --weight edc")
    ebv = """-0.27072327 2.90677899 -0.27072327 2.58838142 -2.59488845 -1.88195674 -0.99299119
    -1.02617193 -3.14377983 -1.69066025 -3.31615787 0.81555256 0.63918948 4.85991512 4.20216687
    6.46125192 -1.79124924 -0.39297755 1.47720048 -2.90484503 -0.54144654 0.89069967 -2.54427924
    -0.10603281 0.94047078 3.65328640"""
    check("ebv", "ebv", ebv, 1e-6)
    check("fixed", "estimate", "8.38509553", 1e-6)


def test_blupf90_weighted_gblup(data):
    folder = data / "blupf90_masuda/genomic_analysis"
    files = f"--genotypes {folder}/snp6.txt --phenotypes {folder}/rawdata6.txt {NO_FILTERS}"
    model = "--trait 3 --weight 4 --var-genetic 0.3 --var-residual 0.7 --g-weight 0.95"
    genopred(f"gblup {files} {model} --out o")
    ebv = """-0.42220198 -0.44672494 0.26450865 0.24686356 0.05496292 0.16937536 -0.17601451
    -0.24385662 -0.25750923 0.13351286 0.03869522 0.22127690 0.26284875 -0.10858569 0.26284875"""
    check("ebv", "ebv", ebv, 1e-7, [f"ID{i:03}" for i in range(1, 16)])
    check("fixed", "estimate", "-0.08090772", 1e-7)


def test_blupf90_ignoring_inbreeding(data):
    folder = data / "blupf90_masuda/quick_tour/mixed_model"
    files = f"--pedigree {folder}/pedigree3.txt --phenotypes {folder}/data3.txt --id-column 5"
    model = "--trait 1 --fixed 2,3 --covariates 4 --var-genetic 0.5 --var-residual 2"
    genopred(f"blup {files} {model} --ignore-inbreeding --out o")
    ebv = """-0.03487115 0.08280493 0.03843921 0.04492008 0.04436203 -0.17565609 0.10794668
    -0.02984646 0.09906236 -0.25282594 0.15622415 0.10874296 0.16426465 0.34296714 -0.25707431"""
    check("ebv", "ebv", ebv, 2e-6)


def test_airemlf90(data):
    folder = data / "blupf90_masuda/variance_components/aireml"
    files = f"--pedigree {folder}/simped.txt --phenotypes {folder}/simdata.txt"
    command = f"blup {files} --trait 9 --weight 4 --fixed 6,7,8 --ignore-inbreeding"
    genopred(f"{command} --out o")
    check("variances", "estimate", "38.538 62.691 0.3807", 1e-3)
    check("variances", "se", "3.6703 2.5593", 2e-3)
    genopred(f"{command} --var-genetic 100 --var-residual 100 --out start")
    optimum, start = (
        Tsv(f"{run}.likelihood.tsv").value("log_likelihood") for run in ("o", "start")
    )
    assert 2 * (optimum - start) == pytest.approx(34141.89912 - 33423.45107, abs=2e-3)


def test_meyer_1989(data):
    files = f"--pedigree {data}/meyer1989/pedigree.txt --phenotypes {data}/meyer1989/phenotypes.csv"
    genopred(f"blup {files} --trait y --fixed generation --out o")
    check("variances", "estimate", "43.9804 50.9384", 5e-4)
    genopred(f"blup {files} --trait y --fixed generation --random sire:dam --out o")
    check("variances", "estimate", "30.889 14.929 50.381", 1e-3)


def test_h_of_seventeen_animals():
    sires, dams = [1, 3, 5, 7, 9, 11, 4, 13, 13], [2, 4, 6, 8, 10, 12, 11, 15, 14]
    pedigree = Pedigree.from_parents(np.array([0] * 8 + sires) - 1, np.array([0] * 8 + dams) - 1)
    g = 0.7 + 0.3 * np.eye(4)
    h = SingleStep(
        PedigreeRelationship(pedigree), np.arange(8, 12), MatrixRelationship(4, g.copy), Blend()
    )
    assert_allclose(h.diagonal(), [1] * 12 + [1.35, 1.35, 1.175, 1.4125, 1.525])
    matrix = h.times(np.eye(17))
    last = [0.3875] * 8 + [0.775] * 4 + [1.025, 1.025, 0.5812, 0.8031, 1.525]
    assert_allclose(matrix[16], last, atol=1e-4)
    assert_allclose(matrix[0, 1:3], [0, 0.175], atol=1e-12)


def test_mice_body_length(data):
    files = f"--genotypes {data}/mice_bglr/mice --phenotypes {data}/mice_bglr/phenotypes.csv"
    genopred(f"gblup {files} --trait Obesity.BodyLength --fixed GENDER --keep-duplicates --out o")
    check("variances", "estimate", "0.0911 0.2183", 5e-5)
    check("variances", "se", "0.0135 0.0088", 5e-5)


@pytest.mark.parametrize(
    "command",
    [
        "blup --pedigree holstein_milk/pedigree.txt --phenotypes holstein_milk/milk.csv "
        "--trait milk --fixed lact,herd --covariates dim --permanent",
        "ssgblup --pedigree pig_msuprp/pedigree.txt --phenotypes pig_msuprp/phenotypes.csv "
        "--genotypes pig_msuprp/pig --trait driploss --fixed sex,slgdt_cd --covariates car_wt",
        "ssgblup --pedigree hibayes_demo/demo.ped --phenotypes hibayes_demo/demo.phe "
        "--genotypes hibayes_demo/demo --trait T1 --fixed sex,season --random loc",
    ],
)
def test_real_data_give_an_interior_optimum(data, workdir, command):
    genopred(f"{command} --out {workdir}/o", cwd=data)
    variances, ebv = Tsv("o.variances.tsv"), Tsv("o.ebv.tsv")
    assert set(variances["boundary"]) == {"no"}
    assert 0.03 < variances.value("estimate", component="h2") < 0.7
    assert np.isfinite(ebv.numbers("ebv")).all()
    assert ebv.numbers("reliability")[ebv.numbers("n_records") > 0].mean() > 0.1

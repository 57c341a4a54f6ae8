import re
import shlex
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import genotype_files
import numpy as np
import pytest
import yaml
from damage import damaged
from helpers import Tsv, genopred, random_dosages, refusal, summary, write_plink, write_tsv
from hypothesis import given, settings
from hypothesis import strategies as st

from genopred.cli.command import resolve
from genopred.errors import InputError
from genopred.files.foreign.formats import translate
from genopred.files.matrices import read_matrix
from genopred.files.parameters import parse_parameters

RENUM = """# two traits
COMBINE 7 2 3
DATAFILE
 data.txt
TRAITS
 5 6
FIELDS_PASSED TO OUTPUT

WEIGHT(S)

RESIDUAL_VARIANCE
 2.0 0.5
 0.5 1d0
EFFECT # herd by year
 7 7 cross alpha
EFFECT
 4 0 cov
EFFECT
 1 1 cross alpha
RANDOM
 animal
FILE
 ped.txt
SNP_FILE
 snp.txt
(CO)VARIANCES
 1 0.2
 0.2 3
OPTION sol se
"""
GENSEL = """// a GenSel run
analysisType Bayes
bayesType BayesCPi
markerFileName herd.gen
phenotypeFileName herd.phe
chainLength 300
burnIn 100  // in either case
probFixed 0.9
varGenotypic 1.5
varResidual 2
FindScale no
windowBV yes
"""


def translated(path, text):
    path.write_text(text)
    return translate(path)


def test_genotypes_go_through_every_format_and_back(workdir, rng):
    write_plink("0", random_dosages(rng, 21, 30, 0.05), [f"a{i}" for i in range(21)])
    genopred("convert --genotypes 0.bed --format blupf90 --out 1")
    assert re.fullmatch(r"(a[\d ]{3}[0125]{30}\n){21}", (workdir / "1.snp").read_text())
    genopred("convert --genotypes 1.snp --map 1.map --format gensel --out 2")
    vcf = genopred("convert --genotypes 2.gen --map 2.map --format vcf --out -").stdout
    genopred("convert --genotypes - --out 3", input=vcf)
    assert (workdir / "3.bed").read_bytes() == (workdir / "0.bed").read_bytes()
    assert (workdir / "3.bim").read_text().split() == (workdir / "0.bim").read_text().split()
    assert "does not suit --genotypes" in refusal("convert --genotypes 0.bed --format gcta")


def test_what_plink_knows_of_an_animal_is_kept(workdir):
    (workdir / "herd.ped").write_text("F1 a 0 0 1 2.5 A A\nF1\tb  a 0 2 -9 A G\n")
    (workdir / "herd.map").write_text("1 x 0 5\n")
    genopred("convert --genotypes herd.ped --out binary")
    genopred("qc --genotypes binary --out clean")
    assert (workdir / "clean.fam").read_text() == "F1\ta\t0\t0\t1\t2.5\nF1\tb\ta\t0\t2\t-9\n"


def test_matrices_go_to_gcta_and_triplets_and_back(workdir):
    matrix = np.array([[1.25, 0.5, 0], [0.5, 1, -0.125], [0, -0.125, 2]])
    np.save("0.npy", matrix)
    (workdir / "0.ids").write_text("b\n007\na\n")
    genopred("convert --matrix 0 --format gcta --out 1")
    np.testing.assert_equal(np.fromfile("1.grm.bin", "<f4"), matrix[np.tril_indices(3)])
    genopred("convert --matrix 1 --format triplets --out 2")
    triplets = (workdir / "2.triplets").read_text()
    assert triplets == "1 1 1.25\n2 1 0.5\n2 2 1\n3 2 -0.125\n3 3 2\n"
    (workdir / "2.giv").write_text(f"!LDET -6.61 !GROUPSDF 0\n{triplets}")
    (workdir / "2.triplets").unlink()
    genopred("convert --matrix 2.giv --out 3")
    np.testing.assert_equal(np.load("3.npy"), matrix)
    assert (workdir / "3.ids").read_text() == "b\n007\na\n"


def test_blupf90s_own_inverse_is_read(data):
    ids, inverse = read_matrix(data / "blupf90_masuda/genomic_analysis/ginverse6.txt")
    assert len(ids) == 15 and np.linalg.eigvalsh(inverse).min() > 0


def test_renumf90_defaults_are_made_explicit(tmp_path):
    translation = translated(tmp_path / "renum.par", RENUM)
    expected = {
        "phenotypes": tmp_path / "data.txt",
        "trait": ["5", "6"],
        "multi_trait": True,
        "id_column": "1",
        "fixed": ["2:3"],
        "covariates": ["4@5"],
        "missing_trait": ["0"],
        "depth": 3,
        "maf": 0.05,
        "animal_call_rate": 0.9,
        "g_weight": 0.95,
        "var_genetic": [1, 0.2, 0.2, 3],
        "var_residual": [2, 0.5, 0.5, 1],
    }
    assert translation.command == "ssgblup"
    assert {key: translation.values[key] for key in expected} == expected


def test_renumf90_options(tmp_path):
    options = [
        "missing -999",
        "AlphaBeta 0.8 0.2",
        "tunedG 0",
        "minfreq 0.01",
        "method VCE",
        "QMSim",
    ]
    text = RENUM + "".join(f"OPTION {option}\n" for option in options)
    values = translated(tmp_path / "renum.par", text).values
    found = [values.get(key) for key in ("missing_trait", "g_weight", "tune", "maf", "var_genetic")]
    assert found == [["-999"], 0.8, "none", 0.01, None]
    assert values["recode"] == ["3=1", "4=1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RENUM + "OPTION hwe 0.15", "line 30: OPTION hwe 0.15 would change"),
        (RENUM + "OPTION tunedG 4", "OPTION tunedG 4"),
        (RENUM + "OPTION AlphaBeta 0.9 0.2", "OPTION AlphaBeta"),
        (RENUM + "RANDOM_REGRESSION\ndata", "RANDOM_REGRESSION"),
        (RENUM + "FILE_POS\n1 2 3 4 0", "FILE_POS"),
        (RENUM + "PLINK_FILE\nherd", "'PLINK_FILE' is not a supported keyword"),
        (RENUM.replace(" animal", " sire"), "RANDOM sire"),
        (RENUM.replace("0 cov", "0 cov\nNESTED\n2 2 alpha"), "NESTED"),
        (RENUM.replace("7 7 cross", "7 0 cross"), "trait 6 has no fixed EFFECT"),
        (RENUM.replace(" 0.2 3\n", ""), "VARIANCES takes 4 numbers"),
        ("DATAFILE\nrenf90.dat\nNUMBER_OF_TRAITS\n1\n", "given to RENUMF90"),
        (GENSEL.replace("BayesCPi", "BayesB"), "line 3: bayesType BayesB"),
        (GENSEL.replace("FindScale no", "FindScale yes"), "FindScale yes"),
        (GENSEL + "excludeFileName x", "excludeFileName"),
        ("trait: y\n", "not a parameter file"),
    ],
)
def test_what_would_change_the_result_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        translated(tmp_path / "parameters", text)


@pytest.mark.parametrize("text", [RENUM, GENSEL])
@settings(max_examples=150)
@given(data=st.data())
def test_a_damaged_parameter_file_is_refused_or_translated(tmp_path_factory, text, data):
    path = tmp_path_factory.getbasetemp() / "parameters"
    path.with_name("herd.phe").write_text("ID y\na 1\n")
    path.write_bytes(data.draw(damaged(text.encode())))
    with suppress(InputError):
        translation = translate(path)
        model = import_module(f"genopred.cli.{translation.command}").Parameters
        values = parse_parameters(translation.as_yaml(path, "x"), path)
        assert resolve(model, values, {}, path).trait


def test_a_gensel_run_equals_the_same_model_by_flags(workdir, rng):
    ids, dosages = [f"0{i}" for i in range(60)], random_dosages(rng, 60, 40)
    write_plink("herd", dosages, ids)
    genotype_files.write_format(workdir, "gensel.gen", dosages, ids).rename("herd.gen")
    y, age, weight, unused = rng.uniform(1, 2, (4, 60))
    columns = {"herd$": np.arange(60) % 3, "age": age, "note#": unused, "rinverse": weight}
    write_tsv("herd.phe", ID=ids, gain=y, **columns)
    (workdir / "run.inp").write_text(f"{GENSEL}mapOrderFileName herd.map\nlinkageMap UMD\n")
    places = {"old_chr": [2] * 40, "old_pos": range(40, 0, -1), "UMD_chr": [1] * 40}
    write_tsv("herd.map", ID=[f"snp{j}" for j in range(40)], **places, UMD_pos=range(40))
    genopred("convert --params run.inp --out run")
    genopred("bayesc run.yaml --out run")
    genopred(
        "bayesc --genotypes herd.bed --phenotypes herd.phe --trait gain --fixed herd$ --maf 0 "
        "--covariates age --weight rinverse --pi 0.9 --estimate-pi --iterations 300 --burn-in 100 "
        "--var-genetic 1.5 --var-residual 2 --seed 1234 --out flags"
    )
    assert Tsv("run.ebv.tsv").rows == Tsv("flags.ebv.tsv").rows


def run_converted(path):
    genopred(f"convert --params {shlex.quote(str(path))} --out model")
    genopred(f"{summary('model')['run_with']} model.yaml --out fit")
    return Tsv("fit.ebv.tsv")


@pytest.mark.usefixtures("workdir")
def test_a_converted_file_reproduces_blupf90s_solutions(data):
    # Printed by BLUPF90 in Masuda's "Introduction to BLUPF90 suite programs", GBLUP chapter.
    published = {"ID001": -0.42220198, "ID002": -0.44672494, "ID014": -0.10858569}
    ebv = run_converted(data / "blupf90_masuda/genomic_analysis/renum6.txt")
    np.testing.assert_allclose(ebv.by_id("ebv", published), list(published.values()), atol=1e-7)


@pytest.mark.usefixtures("workdir")
def test_the_single_step_example_runs_from_its_renum_par(data):
    ebv = run_converted(data / "blupf90_lab_ssgblup/renum.par")
    assert len(ebv) == 15_800 and np.isfinite(ebv.numbers("ebv")).all()
    assert yaml.safe_load(Path("fit.params.yaml").read_text())["maf"] == 0.05


def test_every_renumf90_example_runs_or_is_refused_by_keyword(data, workdir, inline):
    refused = {"inb_file": "INBREEDING", "upg_auto": "UPG_TYPE", "upg_group": "UPG_TYPE"}
    refused |= dict.fromkeys(("renum1", "renum2", "renum3a", "renum9a"), "RANDOM")
    paths = [path for path in (data / "blupf90_masuda").rglob("renum*") if path.is_file()]
    assert len(paths) == 26
    for path in paths:
        if keyword := next((word for name, word in refused.items() if name in path.name), None):
            with pytest.raises(InputError, match=keyword):
                translate(path)
        elif (translation := translate(path)).tables:
            assert len(run_converted(path)) >= 15
        else:
            (workdir / "model.yaml").write_text(translation.as_yaml(path, "model.yaml"))
            assert np.isfinite(inline(f"{translation.command} model.yaml").numbers("ebv")).all()

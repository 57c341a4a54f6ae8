"""Selected herds with missing parents, under default settings."""

import numpy as np
import pytest
from helpers import Tsv, genopred, refusal, summary, write_tsv
from numpy.testing import assert_allclose

pytestmark = pytest.mark.xdist_group("unknown_parents")

HERD = "--animals 1800 --sires 6 --sire-replacement 1 --generations 8 --group-size 25 --seed 5"
SELECTED = (
    "--selected-generations 8 --selection phenotype --snps 1000 --genotyped 400 --genotype-from 6"
)
MODEL = "--phenotypes herd.phenotypes.tsv --trait y --fixed group"
BLUP = f"blup --pedigree herd.pedigree.tsv {MODEL}"
SINGLE_STEP = f"ssgblup --pedigree herd.pedigree.tsv {MODEL} --genotypes herd.bed"
GIVEN = "--var-genetic 0.4 --var-residual 0.6"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("selected")
    genopred(f"simulate {HERD} {SELECTED} --h2 0.4 --out whole", cwd=folder)
    genopred(f"simulate {HERD} {SELECTED} --h2 0.4 --unknown-sires 0.25 --out herd", cwd=folder)
    return folder


def fitted(folder, command, out):
    genopred(f"{command} --out {out}", cwd=folder)
    return Tsv(folder / f"{out}.ebv.tsv"), summary(folder / out)["fits"][0].get("unknown_parents")


@pytest.mark.parametrize(
    ("command", "groups"), [(BLUP, ""), (SINGLE_STEP, ""), (SINGLE_STEP, "--groups-by generation")]
)
def test_reml_and_ebvs_are_nearly_those_of_the_whole_pedigree(folder, command, groups):
    truth = Tsv(folder / "herd.truth.tsv")

    def judged(command):
        ebv, _ = fitted(folder, f"{command} --reliability none", "fit")
        h2 = Tsv(folder / "fit.variances.tsv").value("estimate", component="h2")
        return h2, np.var(ebv.by_id("ebv", truth["id"]) - truth.numbers("tbv"))

    h2, error = judged(command.replace("herd.pedigree", "whole.pedigree"))
    assert judged(f"{command} {groups} --unknown-parents base")[0] < h2 - 0.1
    by_default = judged(f"{command} {groups}")
    assert by_default[0] == pytest.approx(h2, abs=0.04)
    assert by_default[1] < 1.2 * error


def test_the_base_s_frequencies_keep_the_trend_where_all_generations_are_genotyped(tmp_path):
    early = SELECTED.replace("--genotype-from 6", "--dam-replacement 1")
    genopred(f"simulate {HERD} {early} --h2 0.4 --out herd", cwd=tmp_path)
    truth = Tsv(tmp_path / "herd.truth.tsv")

    def error(options):
        ebv, _ = fitted(tmp_path, f"{SINGLE_STEP} --reliability none {options}", "fit")
        return np.var(ebv.by_id("ebv", truth["id"]) - truth.numbers("tbv"))

    assert error("") < 0.9 * error("--freq observed")


def test_without_selection_the_textbook_stands(tmp_path):
    genopred(f"simulate {HERD} --snps 0 --unknown-sires 0.25 --out herd", cwd=tmp_path)
    assert fitted(tmp_path, f"{BLUP} {GIVEN}", "auto")[1] is None
    assert fitted(tmp_path, f"{BLUP} {GIVEN} --unknown-parents cohort", "asked")[1] == "cohort"


def test_neither_the_order_of_rows_nor_the_solver_matters(folder, rng):
    pedigree = Tsv(folder / "herd.pedigree.tsv")
    order = rng.permutation(len(pedigree))
    write_tsv(folder / "mixed.tsv", **{n: np.array(pedigree[n])[order] for n in pedigree.names})
    plain, _ = fitted(folder, f"{SINGLE_STEP} {GIVEN}", "plain")
    mixed, _ = fitted(folder, f"{SINGLE_STEP} {GIVEN}".replace("herd.pedigree", "mixed"), "mixed")
    iterated, used = fitted(folder, f"{SINGLE_STEP} {GIVEN} --solver iterative", "iterated")
    assert used == "cohort"
    for name in ("ebv", "reliability"):
        assert_allclose(mixed.by_id(name, plain["id"]), plain.numbers(name), atol=1e-5)
    assert_allclose(iterated.numbers("ebv"), plain.numbers("ebv"), atol=1e-3)
    assert np.abs(iterated.numbers("reliability") - plain.numbers("reliability")).mean() < 0.02


def test_a_fold_s_own_records_have_no_say_in_the_choice(folder):
    """Only the records of the fold show the selection."""
    records = Tsv(folder / "herd.phenotypes.tsv")
    fold = np.where(np.arange(len(records)) % 40, 1, 2)
    write_tsv(folder / "folds.tsv", id=records["id"], fold=fold)
    genopred(f"{BLUP} {GIVEN} --folds folds.tsv --out cv", cwd=folder)
    assert [fit.get("unknown_parents") for fit in summary(folder / "cv")["fits"]] == [
        None,
        "cohort",
    ]


def test_reml_with_fixed_groups_says_how_to_get_the_variance(folder):
    command = f"{SINGLE_STEP} --groups-by generation --group-effects fixed --reliability none"
    assert "give that as --variances" in genopred(command, cwd=folder).stderr


def test_cohorts_are_refused_where_the_model_has_no_place_for_them(folder):
    message = refusal(f"{BLUP} --unknown-parents cohort --ignore-inbreeding", cwd=folder)
    assert "cannot be combined with --ignore-inbreeding" in message

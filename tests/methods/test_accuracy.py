"""`accuracy` against dense algebra, and quick seeded cases of the benchmark against truth."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import truth
from helpers import Tsv, genopred, summary, write_tsv
from pytest import approx
from truth_herds import Shape, breed, write

from genopred.data.genotypes.packed import Genotypes
from genopred.data.genotypes.vanraden import code_genotypes
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.pedigree.relationship import dense_a
from genopred.data.records import Factor, Records
from genopred.methods.validation.breeds import breed_axes
from genopred.methods.validation.relatives import genetic_model
from genopred.methods.validation.responses import Responses

pytestmark = pytest.mark.usefixtures("workdir", "one_thread")

SMALL = {"snps": 1500, "calves": 200, "sires": 10}
FIT = "--phenotypes records.tsv --trait y --fixed group --folds split.folds.tsv --out cv"


def stated(name, prefix="check", column="value"):
    return Tsv(f"{prefix}.validation.tsv").value(column, fold="mean", statistic=name)


def errors(scenario, seeds, figure):
    found = np.array([truth.one_herd(scenario, seed)[figure] for seed in seeds])
    return found[:, 0] - found[:, 2], found[:, 1]


def cross_validate(shape, command):
    write(herd := breed(shape, 1))
    truth.genopred("cluster --ids herd.fam --k 3 --out split")
    truth.genopred(f"{command} {FIT}")
    return herd


def test_the_posterior_of_the_breeding_values_is_that_of_dense_algebra(rng):
    herd = breed(Shape(snps=100, calves=60, sires=6, selected=True, unknown_sires=0.3), 2)
    pedigree = Pedigree.from_parents(herd.sire, herd.dam)
    animals, y = herd.records["id"], herd.records["y"][:, None]
    levels, codes = np.unique(herd.records["group"], return_inverse=True)
    group = Factor("group", codes, levels.astype(str).astype(object))
    records = Records(pedigree.ids, animals, ["y"], y, np.ones_like(y), [group])
    everyone = np.ones(len(y), bool)
    model = genetic_model(Responses.unadjusted(records), everyone, pedigree, lambda: None, 1)

    lag = np.zeros(len(pedigree))
    for animal, parents in enumerate(zip(herd.sire, herd.dam, strict=True)):
        unknown = max(herd.generation[animal] - 1, 0)
        lag[animal] = np.mean([unknown if parent < 0 else lag[parent] for parent in parents])
    genetic = model.genetic * dense_a(pedigree, animals) + 1e5 * np.outer(*[lag[animals]] * 2)
    inverse, x = (
        np.linalg.inv(genetic + model.residual * np.eye(len(y))),
        np.eye(len(levels))[codes],
    )
    p = inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
    contrasts = rng.normal(size=(len(y), 3))
    contrasts -= x @ np.linalg.lstsq(x, contrasts)[0]
    mean, posterior = genetic @ p @ y[:, 0], model.posterior
    assert contrasts.T @ posterior.mean == approx(contrasts.T @ mean, abs=1e-3)
    assert posterior.gradient(contrasts) == approx(p @ genetic @ contrasts, abs=1e-3)
    assert posterior.shared_environment(np.arange(40)) == approx(0, abs=1e-4)
    covariance = contrasts.T @ (genetic - genetic @ p @ genetic) @ contrasts
    assert contrasts.T @ posterior.errors_times(contrasts) == approx(covariance, abs=1e-2)


@pytest.mark.parametrize(
    ("shape", "command"),
    [
        (Shape(**SMALL, selected=True), "blup"),
        (Shape(**SMALL, selected=True, groups="small"), "gblup"),
        (Shape(**SMALL, breeds=2), "gblup"),
        (Shape(snps=100, h2=0.3, litter=0.2), "blup"),
    ],
)
def test_the_accuracy_is_the_true_one(shape, command):
    error, se = errors(truth.Scenario(shape, command), range(4), "accuracy")
    assert abs(error.mean()) < 0.07
    assert (np.abs(error) < 3 * se).all()
    assert se.mean() < 0.1
    assert ("breeds" in summary("check")) == (shape.breeds > 1)


def test_animals_chosen_on_their_records_keep_their_slope():
    shape = Shape(snps=1000, calves=600, sires=24, top_genotyped=0.25)
    herd = cross_validate(shape, "ssgblup --pedigree pedigree.tsv --genotypes herd.bed")
    true = truth.true_validation(herd, truth.table("cv.cv.tsv"), in_groups=True)
    validate = "validate --predictions cv.cv.tsv --phenotypes records.tsv --out check"
    assert "chosen on their own records" in genopred(validate).stderr
    assert stated("slope") == approx(true["slope"], abs=0.25)
    truth.genopred(f"{validate} --no-from-fit --fixed group")
    assert stated("slope") < true["slope"] - 0.3
    done = genopred(f"{validate} --no-from-fit --fixed group --genotypes herd.bed")
    assert "give --pedigree" in done.stderr
    assert np.isnan(stated("slope"))


def test_animals_chosen_on_their_ebvs_keep_their_slope():
    write(herd := breed(Shape(snps=100, calves=1500, sires=40, unknown_sires=0), 1))
    truth.genopred("blup --pedigree pedigree.tsv --phenotypes records.tsv --trait y --fixed group")
    ebv = Tsv("blup.ebv.tsv").by_id("ebv", herd.genotyped + 1)
    best = herd.genotyped[ebv > np.quantile(ebv, 0.75)]
    noisy = herd.true[best] + np.random.default_rng(1).normal(0, 0.6, len(best))
    write_tsv("ebv.tsv", id=best + 1, ebv=noisy)
    validate = "validate --predictions ebv.tsv --phenotypes records.tsv --trait y --fixed group"
    truth.genopred(f"{validate} --pedigree pedigree.tsv --out check")
    true = np.corrcoef(noisy, herd.true[best])[0, 1]
    assert stated("predictive_ability") < 0.5 * true
    assert stated("accuracy") == approx(true, abs=0.08)


def test_proofs_that_hold_the_offsprings_records_give_no_accuracy_by_pedigree():
    truth.genopred("simulate --animals 6000 --sires 20 --generations 8 --snps 0 --h2 0.4 --out h")
    pedigree, given = "--pedigree h.pedigree.tsv", "--var-genetic 0.4 --var-residual 0.6"
    truth.genopred(f"blup {pedigree} --phenotypes h.phenotypes.tsv --trait y {given} --out all")
    true = Tsv("h.truth.tsv")
    noisy = true.numbers("tbv") + np.random.default_rng(1).normal(0, 0.6, 6000)
    write_tsv("ebv.tsv", id=true["id"], ebv=noisy)
    validate = f"validate --predictions ebv.tsv {pedigree} --trait debv --weight weight --out check"
    for method in ("unshared", "garrick"):
        truth.genopred(f"deregress --ebv all.ebv.tsv {pedigree} --method {method} --h2 0.4 --out p")
        done = genopred(f"{validate} --phenotypes p.debv.tsv")
        assert ("more alike than genes" in done.stderr) == (method == "garrick")
        if method == "unshared":
            expected = np.corrcoef(noisy, true.numbers("tbv"))[0, 1]
            assert stated("accuracy") == approx(expected, abs=0.08)
    assert "accuracy" not in Tsv("check.validation.tsv")["statistic"]


def test_the_best_and_worst_records_do_not_flatter_the_slope():
    write(herd := breed(Shape(snps=100, calves=700, sires=24), 1))
    y, group = herd.records["y"], herd.records["group"]
    deviations = y - (np.bincount(group, y) / np.bincount(group).clip(1))[group]
    extreme = herd.records["id"][np.abs(deviations) > 1]
    noisy = herd.true[extreme] + np.random.default_rng(1).normal(0, 0.6, len(extreme))
    write_tsv("ebv.tsv", id=extreme + 1, ebv=noisy)
    validate = "validate --predictions ebv.tsv --phenotypes records.tsv --trait y --fixed group"
    truth.genopred(f"{validate} --out plain")
    truth.genopred(f"{validate} --pedigree pedigree.tsv --out check")
    true = np.polyfit(noisy, herd.true[extreme], 1)[0]
    assert stated("slope", "plain") > true + 0.3
    assert stated("slope") == approx(true, abs=0.12)


def test_the_fit_is_found_from_another_folder_and_in_any_order_of_rows(workdir, monkeypatch):
    cross_validate(Shape(**SMALL), "gblup --genotypes herd.bed")
    done = genopred("validate --predictions cv.cv.tsv --phenotypes records.tsv --out check")
    assert "as in the fit, with group" in done.stderr
    expected = [stated("accuracy"), stated("accuracy", column="se"), stated("slope")]
    shutil.copytree(workdir, workdir / "copy", copy_function=shutil.copy)
    header, *rows = Path("records.tsv").read_text().splitlines(keepends=True)
    Path("other.tsv").write_text("".join([header, *rows[::-1]]))
    Path("herd.bed").unlink()
    monkeypatch.chdir(workdir)
    truth.genopred("validate --predictions copy/cv.cv.tsv --phenotypes other.tsv --out check")
    found = [stated("accuracy"), stated("accuracy", column="se"), stated("slope")]
    assert found == approx(expected, rel=1e-5)


def test_a_sample_of_the_records_gives_nearly_the_accuracy_of_all(monkeypatch):
    cross_validate(
        Shape(snps=1500), "gblup --genotypes herd.bed --var-genetic .4 --var-residual .6"
    )
    validate = "validate --predictions cv.cv.tsv --phenotypes records.tsv --out"
    truth.genopred(f"{validate} all")
    monkeypatch.setattr("genopred.methods.validation.relatives._MOST_WITH_GENOTYPES", 720)
    truth.genopred(f"{validate} some")
    assert "rests on 720 responses" in Path("some.log").read_text()
    assert stated("accuracy", "some") == approx(stated("accuracy", "all"), abs=0.08)
    assert stated("accuracy", "some", "se") > stated("accuracy", "all", "se")


def test_the_base_of_each_fold_is_listed_by_the_fit():
    herd = cross_validate(Shape(**SMALL), "blup --pedigree pedigree.tsv --base-ids herd.fam")
    lines = [f"{animal + 1}\t{value}\n" for animal, value in enumerate(herd.true)]
    Path("true.tsv").write_text("".join(["id\ttbv\n", *lines]))
    truth.genopred(
        "validate --predictions cv.cv.tsv --phenotypes true.tsv --trait tbv --method truth"
    )
    fold = Tsv("cv.cv.tsv").where(fold=2)
    held_out = np.array(fold["id"], int) - 1
    base = herd.true[np.setdiff1d(herd.genotyped, held_out)].mean()
    bias = np.mean(fold.numbers("ebv") - fold.numbers("base") - herd.true[held_out] + base)
    assert Tsv("validate.validation.tsv").value("value", fold=2, statistic="bias") == approx(bias)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        (Shape(snps=2000, calves=120, breeds=3), 2),
        (Shape(snps=2000, generations=1, sires=2), 0),
        (Shape(snps=2000, calves=120, selected=True), 0),
    ],
)
def test_breeds_are_told_from_families(shape, axes):
    dosages = breed(shape, 3).dosages
    genotypes = Genotypes.from_dosages(dosages[:, dosages.std(axis=0) > 0])
    assert breed_axes(code_genotypes(genotypes).z).shape[1] == axes


def test_lr_holds_maternal_ebvs_against_maternal_ones(rng):
    direct, maternal = rng.normal(size=(2, 30))
    rows = [f"a{n},ww,{a},{m}\n" for n, (a, m) in enumerate(zip(direct, maternal, strict=True))]
    Path("whole.csv").write_text("".join(["id,trait,ebv,maternal_ebv\n", *rows]))
    rows = [f"a{n},ww,{a}\n" for n, a in enumerate(direct)]
    rows += [f"a{n},ww_maternal,{m / 2}\n" for n, m in enumerate(maternal)]
    Path("partial.csv").write_text("".join(["id,trait,ebv\n", *rows]))
    lr = "validate --method lr --whole whole.csv --out v --predictions"
    genopred(f"{lr} partial.csv")
    slopes = Tsv("v.validation.tsv").where(fold="mean", statistic="slope")
    assert dict(zip(slopes["trait"], slopes.numbers("value"), strict=True)) == approx(
        {"ww": 1, "ww_maternal": 2}
    )
    done = genopred(f"{lr} whole.csv --predicted-trait ww_maternal --trait other")
    assert set(Tsv("v.validation.tsv")["trait"]) == {"ww_maternal"}
    assert "accuracy" not in Tsv("v.validation.tsv")["statistic"]
    assert "--trait has no effect" in done.stderr

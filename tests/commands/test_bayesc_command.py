"""bayesc and predict as real processes."""

import shlex
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    EXECUTABLE,
    Tsv,
    genopred,
    random_dosages,
    refusal,
    summary,
    write_plink,
    write_tsv,
)
from numpy.testing import assert_allclose, assert_array_equal

MODEL = "bayesc --genotypes g --phenotypes p.tsv --pi 0.9 --burn-in 200"
FIT = f"{MODEL} --iterations 700"
N_ANIMALS, N_SNPS = 150, 200


class Files:
    def __init__(self, rng):
        self.dosages = random_dosages(rng, N_ANIMALS, N_SNPS, missing=0.02)
        self.ids = np.array([f"{number:04}" for number in range(N_ANIMALS)])
        self.names = np.array([f"snp{j}" for j in range(N_SNPS)])
        genetic = self.dosages[:, ::20].clip(0) @ rng.normal(size=10)
        self.columns = {
            "y": genetic + rng.normal(size=N_ANIMALS),
            "z": np.where(np.arange(N_ANIMALS) % 4, rng.normal(size=N_ANIMALS), np.nan),
            "sex": rng.choice(["M", "F"], N_ANIMALS),
            "dam": rng.choice(self.ids[:20], N_ANIMALS),
            "w": rng.uniform(0.5, 3, N_ANIMALS),
        }
        self.folds = np.arange(N_ANIMALS) % 3 + 1
        write_plink("g", self.dosages, self.ids)
        write_tsv("folds.tsv", id=self.ids, random=self.folds)
        self.write_records(np.arange(N_ANIMALS - 10))

    def write_records(self, rows):
        write_tsv("p.tsv", id=self.ids[rows], **{k: v[rows] for k, v in self.columns.items()})


@pytest.fixture
def files(workdir, rng):  # noqa: ARG001
    return Files(rng)


def test_outputs(files):
    genopred(f"{FIT} --trait Y,z --fixed sex --random dam --weight w --chains 2 --out r")
    ebv, snp = Tsv("r.ebv.tsv").where(trait="y"), Tsv("r.snp.tsv").where(trait="y")
    assert ebv.names == ["id", "trait", "ebv", "pev", "reliability", "n_records"]
    assert ebv["id"] == list(files.ids)
    assert ebv["n_records"] == ["1"] * 140 + ["0"] * 10
    assert np.corrcoef(ebv.numbers("ebv"), files.columns["y"])[0, 1] > 0.8
    reliability = ebv.numbers("reliability")
    assert 1 > reliability[:140].mean() > reliability[140:].mean() > 0.3
    z = np.where(files.dosages < 0, 0, files.dosages - 2 * snp.numbers("freq"))
    assert_allclose(z @ snp.numbers("effect"), ebv.numbers("ebv"), atol=1e-9)
    assert Tsv("r.fixed.tsv").where(trait="z")["level"] == ["intercept", "F", "M"]
    assert Tsv("r.windows.tsv").where(trait="y")["n_snps"] == ["4"] * 50
    variances, trace = Tsv("r.variances.tsv").where(trait1="y"), Tsv("r.trace.tsv").where(trait="y")
    assert variances["component"] == ["genetic", "residual", "dam", "h2", "snp", "pi"]
    assert variances.value("estimate", component="dam") == pytest.approx(
        trace.numbers("dam").mean()
    )
    assert 0.99 < variances.value("rhat", component="residual") < 1.1
    assert trace.where(chain=1)["snp"] != trace.where(chain=2)["snp"]
    assert not Path("r.checkpoint").exists()


def test_row_order_names_and_threads_change_nothing(files, rng):
    model = f"{FIT} --trait y --fixed sex --random dam --weight w"
    genopred(f"{model} --chains 2 --threads 1 --out a")
    expected = Tsv("a.ebv.tsv").numbers("ebv")
    renamed = dict(zip(files.ids, (f"cow{n}" for n in rng.permutation(N_ANIMALS)), strict=True))
    files.ids = np.array(list(renamed.values()))
    files.columns["dam"] = np.array([renamed[dam] for dam in files.columns["dam"]])
    files.write_records(rng.permutation(N_ANIMALS - 10))
    animals, snps = rng.permutation(N_ANIMALS), rng.permutation(N_SNPS)
    shuffled = files.dosages[np.ix_(animals, snps)]
    write_plink("g", shuffled, files.ids[animals], files.names[snps], positions=1 + 250_000 * snps)
    genopred(f"{model} --chains 2 --threads 2 --out b")
    assert_allclose(Tsv("b.ebv.tsv").by_id("ebv", files.ids), expected, atol=1e-10)


def test_a_fold_is_the_same_alone_and_blind_to_its_records(files):
    model = f"{FIT} --fixed sex --random dam --weight w --folds folds.tsv"
    genopred(f"{model} --trait y,z --out all")
    together = Tsv("all.cv.tsv")
    assert " ".join(together.names[:8]) == "id trait scheme fold ebv pev reliability base"
    assert sorted(together.where(trait="y")["id"]) == list(files.ids)

    held_out = np.flatnonzero(files.folds == 3)
    files.columns["y"][held_out[:9]] = [8, -8, np.nan] * 3
    files.columns["w"][held_out] *= 7
    files.columns["sex"][held_out[10]] = "X"
    files.write_records(np.delete(np.arange(N_ANIMALS - 10), held_out[11]))
    genopred(f"{model} --trait y --fold 3 --out alone")
    assert Tsv("alone.cv.tsv").rows == together.where(trait="y", fold=3).rows


def test_folds_zero_trains_and_na_is_never_used(files):
    marks = np.array(["1", "0", "NA"])[files.folds - 1]
    write_tsv("folds.tsv", id=files.ids[:120], forward=marks[:120])
    training = [i for n, i in enumerate(files.ids[:140]) if n >= 120 or marks[n] == "0"]
    write_tsv("training.tsv", id=training)
    genopred(f"{FIT} --trait y --folds folds.tsv --out cv")
    genopred(f"{FIT} --trait y --ids training.tsv --out plain")
    cv, plain = Tsv("cv.cv.tsv"), Tsv("plain.ebv.tsv")
    assert len(cv) == 40
    assert_array_equal(cv.numbers("ebv"), plain.by_id("ebv", cv["id"]))
    assert_allclose(cv.numbers("base"), plain.by_id("ebv", training).mean())


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("kill", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_resumes_to_the_same_result(kill):
    model = f"{MODEL} --trait y --random dam --estimate-pi --iterations 120000 --thin 500"
    model += " --chains 2"
    genopred(f"{model} --out whole")
    saving = "--checkpoint-seconds 0" if kill == signal.SIGKILL else ""
    command = [EXECUTABLE, *shlex.split(f"{model} --out cut {saving}")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "chains: 2" in line)
        time.sleep(0.2)
        while saving and not list(Path("cut.checkpoint").glob("*.npz")):
            time.sleep(0.01)
        process.send_signal(kill)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert not Path("cut.ebv.tsv").exists()
    assert "other data or options" in refusal(f"{model} --out cut --resume --seed 9")
    assert "resumes after iteration" in genopred(f"{model} --out cut --resume").stderr
    for table in ("ebv", "snp", "trace", "windows", "fixed", "variances"):
        assert Path(f"cut.{table}.tsv").read_bytes() == Path(f"whole.{table}.tsv").read_bytes()
    assert not list(Path().glob(".cut*"))


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--trait y --iterations 200", "includes the --burn-in"),
        ("--trait y --var-genetic 1,2", "--var-genetic: give one value"),
        ("--trait y --fixed w", "no variation is left"),
        ("--trait y --covariates y", "stands twice"),
        ("--trait y --folds folds.tsv --fold 4", "the folds are 1, 2, 3"),
        ("--trait y --weight z", "is not positive"),
    ],
)
def test_refusals(options, message):
    assert message in refusal(f"{MODEL} {options}")


def test_predict_matches_snps_by_name_and_alleles(files, rng):
    genopred(f"{FIT} --trait y --out r")
    snp, expected = Tsv("r.snp.tsv"), Tsv("r.ebv.tsv").numbers("ebv")
    z = np.where(files.dosages < 0, 0, files.dosages - 2 * snp.numbers("freq"))
    order = rng.permutation(N_SNPS)
    kept, absent = order[:-10], order[-10:]
    kind = np.arange(len(kept)) % 4
    dosages = files.dosages[:, kept]
    dosages = np.where((kind % 2 == 1) & (dosages >= 0), 2 - dosages, dosages)
    alleles = [["AG", "GA", "TC", "ct"][k] for k in kind]
    write_plink("new", dosages, files.ids, files.names[kept], alleles)
    genopred("predict --effects r.snp.tsv --genotypes new.bed --out p")
    expected -= z[:, absent] @ snp.numbers("effect")[absent]
    assert_allclose(Tsv("p.ebv.tsv").numbers("ebv"), expected, atol=1e-9)
    counts = summary("p")["snps"]["y"]
    assert (counts["swapped"], counts["strand_flipped"], counts["absent"]) == (95, 94, 10)

    # One animal shows only one allele at most SNPs.
    alleles = [{2: "A0", 0: "0G"}.get(dosage, "AG") for dosage in files.dosages[0]]
    write_plink("one", files.dosages[:1], ["calf"], alleles=alleles)
    alone = genopred("predict --effects r --genotypes one --out -").stdout.splitlines()[1]
    assert float(alone.split()[2]) == pytest.approx(Tsv("r.ebv.tsv").numbers("ebv")[0])

    write_plink("few", files.dosages[:, :50], files.ids)
    assert "only 50 of the 200" in refusal("predict --effects r --genotypes few")
    write_plink("wrong", np.where(files.dosages < 0, -1, 2 - files.dosages), files.ids)
    assert "contradict" in refusal("predict --effects r --genotypes wrong")


@pytest.mark.usefixtures("workdir")
def test_mice_cross_validation(data):
    mice = data / "mice_bglr"
    records = f"--phenotypes {mice}/phenotypes.csv --trait Obesity.BodyLength --fixed GENDER"
    genopred(f"cluster --method random --ids {mice}/mice.fam --out f")
    chain = "--iterations 1200 --burn-in 300"
    genopred(f"bayesc --genotypes {mice}/mice {records} --folds f.folds.tsv {chain} --out b")
    genopred(f"validate --predictions b.cv.tsv {records} --out v")
    ability = Tsv("v.validation.tsv").value("value", fold="mean", statistic="predictive_ability")
    assert ability == pytest.approx(0.37, abs=0.04)  # dense GBLUP gives 0.37


def test_remote_covariates_and_means_change_only_the_intercept(files):
    day = np.arange(N_ANIMALS) % 9
    files.columns |= {"day": day, "stamp": 1.7e9 + day, "far": files.columns["y"] + 1e7}
    files.write_records(np.arange(N_ANIMALS))
    genopred(f"{FIT} --trait y,far --fixed sex --covariates day --out near")
    genopred(f"{FIT} --trait y --fixed sex --covariates stamp --out remote")
    near, remote = Tsv("near.fixed.tsv"), Tsv("remote.fixed.tsv")
    own, far = (near.where(trait=trait, effect="intercept") for trait in ("y", "far"))
    assert far.value("estimate") - 1e7 == pytest.approx(own.value("estimate"), abs=0.05)
    assert far.value("se") == pytest.approx(own.value("se"), rel=0.15)

    slope, expected = remote.where(effect="stamp"), near.where(trait="y", effect="day")
    assert slope.value("estimate") == pytest.approx(expected.value("estimate"), abs=0.01)
    assert slope.value("se") == pytest.approx(expected.value("se"), rel=0.15)
    intercept = remote.where(effect="intercept")
    at_day_zero = intercept.value("estimate") + 1.7e9 * slope.value("estimate")
    assert at_day_zero == pytest.approx(own.value("estimate"), abs=0.1)
    assert intercept.value("se") == pytest.approx(1.7e9 * slope.value("se"), rel=1e-4)


def test_a_random_class_may_not_hide_a_component(files):
    files.columns["pi"] = files.columns["dam"]
    files.write_records(np.arange(N_ANIMALS))
    assert "rename the column" in refusal(f"{FIT} --trait y --random pi")


@pytest.mark.usefixtures("files")
def test_a_column_may_have_another_role_for_another_trait():
    genopred(f"{FIT} --trait y,z --fixed sex@y,sex@z --covariates y@z --out both")
    genopred(f"{FIT} --trait z --fixed sex --covariates y --out alone")
    assert Tsv("both.ebv.tsv").where(trait="z").rows == Tsv("alone.ebv.tsv").rows
    assert "stands twice" in refusal(f"{FIT} --trait y,z --covariates y")


def test_predict_stops_where_no_animal_can_be_scored(files):
    genopred(f"{FIT} --trait y --out fit")
    sparse = files.dosages.copy()
    sparse[::2, ::2] = sparse[1::2, 1::2] = -1
    write_plink("new", sparse, files.ids)
    assert "--animal-call-rate" in refusal("predict --effects fit --genotypes new")


@pytest.mark.usefixtures("files")
def test_prior_means_from_an_earlier_fit():
    write_tsv("v.tsv", component=["genetic", "residual", "dam"], estimate=[3.0, 1.5, 0.25])
    model = f"{FIT} --trait y --random dam"
    genopred(f"{model} --variances v.tsv --out a")
    genopred(f"{model} --var-genetic 3 --var-residual 1.5 --var-random 0.25 --out b")
    assert Path("a.ebv.tsv").read_text() == Path("b.ebv.tsv").read_text()
    Path("f.yaml").write_text("var_genetic: 9\n")
    genopred(f"{model} f.yaml --variances v.tsv --out d")
    assert Path("d.ebv.tsv").read_text() == Path("a.ebv.tsv").read_text()
    assert "no positive sex variance" in refusal(f"{model},sex --variances v.tsv --out c")


def test_scored_animals_that_trained_the_effects_are_not_validated(files):
    write_tsv("old.tsv", id=files.ids[:100])
    genopred(f"{FIT} --trait y --ids old.tsv --out fit")
    genopred("predict --effects fit.snp.tsv --genotypes g --out all")
    assert Tsv("all.ebv.tsv")["n_records"] == ["1"] * 100 + ["0"] * 50
    validate = "validate --predictions all.ebv.tsv --phenotypes p.tsv --trait y --out v"
    assert "does not say" not in genopred(validate).stderr
    assert set(Tsv("v.validation.tsv")["n"]) == {"40"}

    genopred(
        "gblup --genotypes g --phenotypes p.tsv --trait y --folds folds.tsv --fold 1 --out one"
    )
    genopred("predict --effects one --genotypes g --out all")
    expected = (files.folds != 1) & (np.arange(N_ANIMALS) < 140)
    assert_array_equal(Tsv("all.ebv.tsv").numbers("n_records"), expected)

    Path("fit.trained.tsv").unlink()
    genopred("predict --effects fit --genotypes g --out all")
    assert "does not say whose records" in genopred(validate).stderr


def test_a_leading_column_of_ones_is_not_taken_for_one_animal(files):
    write_tsv("p.tsv", mean=np.ones(N_ANIMALS, int), tag=files.ids, y=files.columns["y"])
    genopred(f"{FIT} --trait y --out r")
    assert Tsv("r.ebv.tsv")["n_records"] == ["1"] * N_ANIMALS


@pytest.mark.usefixtures("files")
def test_a_bed_is_read_as_one_whatever_a_parameter_file_says():
    Path("f.yaml").write_text("genotype_format: blupf90\n")
    fit = f"{FIT} --trait y --out -"
    assert genopred(f"{fit} f.yaml").stdout == genopred(fit).stdout

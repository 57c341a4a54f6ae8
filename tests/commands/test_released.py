"""The files that release 0.1.0 wrote, kept in `released/`, still open and still run."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import Tsv, genopred, summary

from genopred.api.catalogue import COMMANDS
from genopred.api.runs.declared import options_of
from genopred.api.runs.expected import expected_results
from genopred.api.runs.resolving import resolve
from genopred.cli.application import application
from genopred.files.runs.parameters import read_parameters

RELEASED = Path(__file__).parents[1] / "released"
RUNS = {
    path.name.split(".")[0]: yaml.safe_load(path.read_text())["command"]
    for path in sorted(RELEASED.glob("*.summary.yaml"))
}

# For each run, its main table and a column of it that the recorded settings determine.
REPEATED = {
    "herd": ("phenotypes.tsv", "y"),
    "adjust": ("adjusted.tsv", "y"),
    "makeA": ("pedigree.tsv", "inbreeding"),
    "makeG": ("freq.tsv", "freq"),
    "cluster": ("folds.tsv", "kmeans"),
    "metafounders": ("scan.tsv", "n"),
    "blup": ("ebv.tsv", "ebv"),
    "subset": ("ebv.tsv", "ebv"),
    "gblup": ("ebv.tsv", "ebv"),
    "cv": ("cv.tsv", "ebv"),  # reads the stored G and folds
    "ssgblup": ("ebv.tsv", "ebv"),  # reads the stored metafounders and variances
    "deregress": ("debv.tsv", "debv"),
    "predict": ("ebv.tsv", "ebv"),  # reads the stored SNP effects
    "blend": ("ebv.tsv", "ebv"),
}


@pytest.fixture(autouse=True)
def released(workdir):
    shutil.copytree(RELEASED, workdir, dirs_exist_ok=True)


def test_every_command_of_the_release_has_a_run():
    assert len(set(RUNS.values())) == 18 and set(RUNS.values()) <= set(COMMANDS)


@pytest.mark.parametrize("run", RUNS)
def test_parameters_keep_their_settings_and_raise_no_alarm(run, caplog, monkeypatch):
    command, path = RUNS[run], Path(f"{run}.params.yaml")
    settings = resolve(options_of(command), read_parameters(path), {}, path).model_dump(mode="json")
    recorded = yaml.safe_load(path.read_text())
    # An option that was left empty recorded no setting.
    recorded = {key: value for key, value in recorded.items() if value not in (None, [])}
    if command == "predict":  # it took one file then
        recorded["genotypes"] = [recorded["genotypes"]]
    assert {key: settings[key] for key in recorded} == recorded
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # a run that ends ignores Ctrl-C
    out = ["--dry-run"] if command == "study" else ["--out", "again"]
    application(command)([command, str(path), *out], standalone_mode=False)
    if command not in ("study", "report"):
        claimed = expected_results(command, yaml.safe_load(Path("again.params.yaml").read_text()))
        assert set(summary("again")["outputs"]) <= set(claimed)
        application(command)([command, "again.params.yaml"], standalone_mode=False)
    assert "no effect" not in caplog.text


@pytest.mark.parametrize("run", REPEATED)
def test_parameters_give_the_released_results(run, inline):
    suffix, column = REPEATED[run]
    now, then = inline(f"{RUNS[run]} {run}.params.yaml"), Tsv(f"{run}.{suffix}")
    assert now[then.names[0]] == then[then.names[0]]
    assert now.numbers(column) == pytest.approx(then.numbers(column), abs=1e-4, nan_ok=True)


@pytest.mark.parametrize("fit", ["gblup", "bayesc"])
def test_snp_effects_score_their_own_animals_and_know_who_trained_them(fit, inline):
    scored, fitted = inline(f"predict --effects {fit} --genotypes herd"), Tsv(f"{fit}.ebv.tsv")
    assert scored.numbers("ebv") == pytest.approx(fitted.by_id("ebv", scored["id"]), abs=1e-5)
    assert (scored.numbers("n_records") == fitted.by_id("n_records", scored["id"])).all()


def test_variances_give_the_fit_that_estimated_them(inline):
    now = inline("gblup gblup.params.yaml --variances gblup.variances.tsv")
    assert now.numbers("ebv") == pytest.approx(Tsv("gblup.ebv.tsv").numbers("ebv"), abs=1e-6)


@pytest.mark.parametrize("matrix", ["makeA", "some"])
def test_a_matrix_is_the_relationship_matrix_of_its_pedigree(matrix, inline):
    fit = "--phenotypes herd.phenotypes.tsv --trait y --var-genetic 0.4 --var-residual 0.6"
    now = inline(f"gblup --g-matrix {matrix} --ids some.fam {fit}")
    then = Tsv("subset.ebv.tsv").by_id("ebv", now["id"])
    assert now.numbers("ebv") == pytest.approx(then, abs=1e-5)


def test_predictions_are_validated(inline):
    held_out, truth = Tsv("cv.cv.tsv").where(scheme="random", fold=1), Tsv("herd.truth.tsv")
    table = inline(
        "validate --predictions cv.cv.tsv --phenotypes herd.truth.tsv --trait tbv --method truth"
    )
    r = np.corrcoef(held_out.numbers("ebv"), truth.by_id("tbv", held_out["id"]))[0, 1]
    assert table.value("value", scheme="random", fold=1, statistic="accuracy") == pytest.approx(r)


@pytest.mark.parametrize(
    ("run", "priors"), [("stopped", ""), ("stopped-given", "--var-genetic 0.4 --var-residual 0.6")]
)
def test_a_saved_chain_continues_to_the_released_result(run, priors):
    done = genopred(
        "bayesc --phenotypes herd.phenotypes.tsv --trait y --genotypes herd.bed --pi 0.9 "
        f"--iterations 20000 --burn-in 50 --thin 200 {priors} --resume --threads 1 --out {run}"
    )
    assert "resumes after iteration" in done.stderr
    # Another processor rounds otherwise, and its chain then differs by Monte Carlo error.
    now, then = Tsv(f"{run}.ebv.tsv").numbers("ebv"), Tsv(f"{run}.expected.tsv").numbers("ebv")
    assert np.std(now - then) < 0.05 * np.std(then)


def test_a_study_is_reported_and_continued():
    pytest.importorskip("snakemake")
    true = {"method": "truth", "statistic": "accuracy", "fold": "mean"}
    then = Tsv("study.validation.tsv").value("value", **true)
    assert f"{then:.3f}" in genopred("report --runs study --threads 1 --out -").stdout
    genopred("study study.params.yaml")
    assert summary("study")["jobs"] == len(Tsv(RELEASED / "study.jobs.tsv"))
    first = true | {"fold": 1}
    now = Tsv("study.validation.tsv").value("value", **first)
    assert now == pytest.approx(Tsv(RELEASED / "study.validation.tsv").value("value", **first))

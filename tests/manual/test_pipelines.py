"""The scripts in configs/, on small simulated herds."""

from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest
from helpers import REPOSITORY, Tsv, bash, write_tsv

pytestmark = pytest.mark.usefixtures("workdir")

SMALL_GENOME = "--snps 300 --qtl 60 --chromosomes 2"
SHORT = {"ITERATIONS": "600", "BURN_IN": "300", "K": "2"}


def run(script, folder, **variables):
    bash(REPOSITORY / "configs" / script, folder, **variables)


def test_red_angus():
    design = f"--animals 2000 --genotyped 1000 {SMALL_GENOME}"
    run("red-angus.sh", "my herd", SIMULATE=design, SCHEMES="random", **SHORT)
    table = Tsv("my herd/accuracy.tsv")
    true = table.value("debv_true", scheme="random")
    assert true > 0.5
    for response in ("debv", "debv_unshared", "adjusted", "accuracy"):
        assert table.value(response) == pytest.approx(true, abs=0.25)
    held_out = Tsv("my herd/clusters.folds.tsv").where(random=1)["id"]
    assert (
        not Tsv("my herd/unshared/random-1.evaluation.ebv.tsv").by_id("n_records", held_out).any()
    )


def test_duroc():
    run("duroc.sh", "h2=0.4", SIMULATE=SMALL_GENOME, **SHORT)
    table = Tsv("h2=0.4/accuracy.tsv")
    assert table["trait"] == ["debv", "debv_with_pa"]
    assert (table.numbers("true") > table.numbers("unshared")).all()
    assert (table.numbers("unshared") > 0.1).all()
    assert table.numbers("accuracy") == pytest.approx(table.numbers("true"), abs=0.2)
    assert table.value("shared", trait="debv_with_pa") > table.value(
        "unshared", trait="debv_with_pa"
    )


def test_nordic_red_predicts_without_seeing_the_later_records(rng):
    design = f"--sires 60 --dams 1200 --genotyped 280 {SMALL_GENOME}"
    settings = {"SCALES": "0.9,1", "WEIGHTS": "0.8"}
    run("nordic-red.sh", "real", SIMULATE=design, **settings)
    table = Tsv("real/reliability.tsv")
    assert table["model"] == ["pi-full", "pi-subset", "dgv", "index", "index", "one-step"]
    for column in ("expected", "validated"):
        assert table.value(column, model="index", setting=1) > table.value(column, model="pi-full")

    records = Tsv("real/herd.phenotypes.tsv")
    columns = {name: records[name] for name in ("id", "group", "generation")}
    later = records.numbers("generation") > 5
    noise = np.where(later, rng.normal(size=len(later)), records.numbers("y"))
    write_tsv("noise.tsv", **columns, y=noise)
    Path("noise.csv").write_text(Path("noise.tsv").read_text().upper().replace("\t", ","))
    herd = {"GENOTYPES": "real/herd.bed", "PEDIGREE": "real/herd.pedigree.tsv"}
    run("nordic-red.sh", "noise", RECORDS="noise.csv", **herd, **settings)
    for predictions in ("index.ebv.tsv", "one-step.cv.tsv"):
        assert Tsv(f"noise/{predictions}").rows == Tsv(f"real/{predictions}").rows
    errors = Tsv("noise/check.validation.tsv").where(fold="mean", statistic="accuracy")
    assert (np.abs(errors.numbers("value")) < 3 * errors.numbers("se")).all()


def test_a_year_of_work():
    herd = "--sires 6 --dams 40 --generations 4 --genotyped 70 --group-size 20 --low-density 150"
    kinds = {"genetic": (0.3, 4), "maternal": (0.1, 2), "maternal_permanent": (0.1, 2)}
    traits, rows = ["bw", "ww", "yw", "calving"], []
    for component, (variance, count) in (kinds | {"residual": (1, 4)}).items():
        pairs = combinations_with_replacement(traits[:count], 2)
        rows += [(component, a, b, variance if a == b else 0.2 * variance) for a, b in pairs]
    rows += [("genetic_maternal", a, b, 0) for a in traits for b in traits[:2]]
    names = "component", "trait1", "trait2", "estimate"
    write_tsv("given.tsv", **dict(zip(names, zip(*rows, strict=True), strict=True)))
    run("year.sh", "my year", SIMULATE=f"{herd} {SMALL_GENOME}", FIT="--variances given.tsv")
    spring, week, autumn = (
        Tsv(f"my year/{date}/published.published.tsv").where(trait="Terminal")
        for date in ("spring", "week", "autumn")
    )
    assert sorted(spring["id"] + week["id"]) == sorted(autumn["id"])
    later = autumn.by_id("value", week["id"])
    assert np.corrcoef(week.numbers("value"), later)[0, 1] > 0.3
    assert week.numbers("accuracy").mean() < autumn.by_id("accuracy", week["id"]).mean()
    stability = Tsv("my year/autumn/published.stability.tsv")
    assert stability.value("n", trait="Terminal", year="all") == len(autumn)
    assert stability.value("correlation", trait="bw", year=2022) > 0.9

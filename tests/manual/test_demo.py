import shutil

import numpy as np
import pytest
from helpers import REPOSITORY, Tsv, bash


def test_the_demo_prints_an_accuracy(workdir):
    shutil.copytree(REPOSITORY / "configs", "configs")
    chain = workdir / "configs/demo/bayesc.yaml"  # `make demo` runs its whole length
    chain.write_text(chain.read_text().replace("iterations: 10000", "iterations: 1600"))
    done = bash("configs/demo.sh")
    table = Tsv(workdir / "demo" / "accuracy.validation.tsv")
    accuracy = table.value("value", fold="mean", statistic="accuracy")
    held_out, truth = (
        Tsv(workdir / "demo/crossvalidation.cv.tsv"),
        Tsv(workdir / "demo/herd.truth.tsv"),
    )
    true = np.corrcoef(held_out.numbers("ebv"), truth.by_id("tbv", held_out["id"]))[0, 1]
    assert accuracy == pytest.approx(true, abs=0.08)
    assert f"{accuracy:.3f}" in done.stderr

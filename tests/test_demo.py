import os
import subprocess
from pathlib import Path

from helpers import EXECUTABLE, REPOSITORY, Tsv


def test_the_demo_prints_an_accuracy(workdir):
    path = f"{Path(EXECUTABLE).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", REPOSITORY / "configs" / "demo.sh"],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    table = Tsv(workdir / "demo" / "accuracy.validation.tsv")
    accuracy = table.value("value", fold="mean", statistic="accuracy")
    assert 0.3 < accuracy < 0.4**0.5  # a record is no better than the root of its heritability
    assert f"{accuracy:.3f}" in done.stderr

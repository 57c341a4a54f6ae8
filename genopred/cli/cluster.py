"""genopred cluster"""

from pathlib import Path
from typing import Literal

from genopred.cli.options import REQUIRED, Common, option
from genopred.cli.run import Run
from genopred.files.join import read_ids
from genopred.folds.schemes import random_folds


class Parameters(Common):
    method: list[Literal["random"]] = option(["random"], "The schemes.")
    k: int = option(5, "Number of folds.", ge=2)
    ids: Path = option(REQUIRED, "The animals: a table, a .fam or a .ids file.")


def execute(parameters: Parameters, run: Run) -> None:
    ids = read_ids(parameters.ids)
    folds = random_folds(len(ids), parameters.k, parameters.seed)
    run.table("folds.tsv", {"id": ids, "random": folds}, main=True)

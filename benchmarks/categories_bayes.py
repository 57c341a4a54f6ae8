"""The h² of `bayesc --categorical` against the truth: categories_bayes.py HERDS [DESIGN...]

The genes are on the chip, and the founders' h² is 0.25. The control is a linear `bayesc` of the
liabilities of the same herds.
"""

import contextlib
import logging
import sys
import tempfile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from inprocess import mean_and_error
from truth_herds import Herd, Shape, breed, write_genotypes

import genopred

H2, GROUP_VARIANCE, FIRST_SEED = 0.25, 0.2, 100_000


class Design(NamedTuple):
    group_size: int
    incidence: float
    selected: bool = False  # and then the groups rise by 0.3 SD a generation


DESIGNS = {
    "5-30%": Design(5, 0.3),
    "25-10%": Design(25, 0.1),
    "5-selected": Design(5, 0.3, selected=True),
    "20-selected": Design(20, 0.3, selected=True),
}


def _records(herd: Herd, design: Design, seed: int) -> pa.Table:
    rng, animals = np.random.default_rng([seed, 1]), herd.genotyped
    group, generation = np.arange(len(animals)) // design.group_size, herd.generation[animals]
    liability = herd.true[animals] + rng.normal(0, np.sqrt(1 - H2), len(animals))
    liability += rng.normal(0, np.sqrt(GROUP_VARIANCE), group[-1] + 1)[group]
    liability += 0.3 * design.selected * generation
    is_case = liability > np.quantile(liability, 1 - design.incidence)
    return pa.table({"id": animals + 1, "group": group, "liability": liability, "y": is_case * 1})


def _h2(records: pa.Table, **trait: str) -> dict[str, float]:
    chain = {"iterations": 2000, "burn_in": 400, "chains": 1, "threads": 1}
    model = {"genotypes": "herd.bed", "phenotypes": records, "fixed": "group"}
    fit = genopred.bayesc(**model, **trait, **chain, keep_duplicates=True)
    return next(row for row in fit.variances.to_pylist() if row["component"] == "h2")


def one_herd(design: Design, seed: int) -> list[float]:
    """The estimate, its lead over the control, and whether each of their 95% intervals covers."""
    shape = Shape(H2, 500, 100, qtl_on_chip=True, calves=500, sires=16, selected=design.selected)
    herd = breed(shape, seed)
    write_genotypes(herd, "herd")
    records = _records(herd, design, seed)
    found, control = _h2(records, trait="y", categorical="y"), _h2(records, trait="liability")
    covers = [row["lower"] <= H2 <= row["upper"] for row in (found, control)]
    return [found["estimate"], found["estimate"] - control["estimate"], *covers]


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print("| Design | Mean | Less the control | Covers | The control covers |")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[2:] or DESIGNS:
            first = FIRST_SEED + 100 * list(DESIGNS).index(name)
            rows = [one_herd(DESIGNS[name], first + herd) for herd in range(int(sys.argv[1]))]
            print("| " + " | ".join([name, *mean_and_error(rows)]) + " |", flush=True)

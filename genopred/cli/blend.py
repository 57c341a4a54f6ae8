"""genopred blend"""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from genopred.arrays import Dropped, Ints
from genopred.blending import Source, selection_index
from genopred.cli.options import REQUIRED, TableOptions, option
from genopred.cli.run import Run
from genopred.errors import InputError, some
from genopred.evaluation import Evaluation, counterpart
from genopred.files.evaluations import read_evaluations
from genopred.files.join import join
from genopred.files.writer import Columns, stack

log = logging.getLogger(__name__)

_LARGEST_SCALE = 2  # a search for the best scale may look on both sides of 1
_RELIABILITY_SLACK = 0.05  # deregression is approximate


class Parameters(TableOptions):
    dgv: list[Path] = option(
        REQUIRED,
        "Direct genomic values: the ebv.tsv or cv.tsv of gblup or bayesc "
        "(for a job array, each job's file).",
        min_length=1,
    )
    subset: list[Path] = option(
        REQUIRED, "The pedigree evaluation of the genotyped reference alone.", min_length=1
    )
    full: list[Path] = option(REQUIRED, "The pedigree evaluation of all records.", min_length=1)
    scale: list[PositiveFloat] = option(
        [1.0],
        "Scales the DGV's reliability, and by its root the DGV. A list adds the column 'setting'.",
        min_length=1,
    )


def _fold_bases(inputs: list[Evaluation], rows: list[Ints]) -> list[float]:
    """The `base` columns, where they are means of the DGV's base animals.

    Another `base` would bring the genetic trend between the two sets into the index. The input is
    then levelled with the one before it, over the held-out animals.
    """
    bases = [inputs[0].base]
    for position, part in enumerate(inputs[1:], 1):
        if not abs(part.n_base - inputs[0].n_base) > 0:
            bases.append(part.base)
            continue
        log.warning(
            f"{part.source}: its base is of other animals than that of --dgv, so the held-out "
            "animals set its level; fit all three with the genotyped animals as --base-ids"
        )
        level = inputs[position - 1].ebv[rows[position - 1]].mean() - bases[-1]
        bases.append(float(part.ebv[rows[position]].mean() - level))
    return bases


def _bases(inputs: list[Evaluation], rows: list[Ints]) -> list[float]:
    """The mean of each input over the same animals."""
    if all(np.isfinite(part.base) for part in inputs):
        return _fold_bases(inputs, rows)
    reference = inputs[1].n_records[rows[1]] > 0
    if not reference.any():
        log.info(f"{inputs[1].source} names no animals with records: centred on all in common")
        reference[:] = True
    return [float(part.ebv[own[reference]].mean()) for part, own in zip(inputs, rows, strict=True)]


def _common_rows(inputs: list[Evaluation], run: Run) -> list[Ints]:
    dgv = inputs[0]
    found = np.array([join(dgv.ids, part.ids, dgv.source, part.source) for part in inputs])
    common = np.all(found >= 0, axis=0)
    if not common.any():
        raise InputError(f"{dgv.describe()}: no animal is in all of --dgv, --subset and --full")
    run.drop([Dropped("animal", dgv.ids[~common], "not in both --subset and --full")])
    for part, rows in zip(inputs, found[:, common], strict=True):
        if (absent := np.isnan(part.reliability[rows])).any():
            raise InputError(
                f"{part.source}: no reliability for {some(part.ids[rows][absent])}; "
                "the index needs one from each of the three fits"
            )
    return list(found[:, common])


def _blended(inputs: list[Evaluation], scales: list[float], run: Run) -> Iterator[Columns]:
    dgv = inputs[0]
    rows = _common_rows(inputs, run)
    bases = _bases(inputs, rows)
    log.info(f"{dgv.describe()}: centred by {', '.join(f'{base:.4g}' for base in bases)}")
    dgvs, subset, whole = (
        Source(part.ebv[own] - base, part.reliability[own])
        for part, own, base in zip(inputs, rows, bases, strict=True)
    )
    if subset.reliability.mean() > whole.reliability.mean() + _RELIABILITY_SLACK:
        log.warning(
            f"{dgv.describe()}: --subset claims a mean reliability of "
            f"{subset.reliability.mean():.2f}, and --full only {whole.reliability.mean():.2f}; "
            "fit all three with the same heritability"
        )
    carried: Columns = {}
    if dgv.held_out:
        carried = {"scheme": dgv.scheme, "fold": dgv.fold, "base": 0.0}
        carried |= {"n_base": dgv.n_base, "n_folds": dgv.n_folds}
    # A record in any of the three fits is in the index, and must not validate it.
    counts = np.fmax.reduce([part.n_records[own] for part, own in zip(inputs, rows, strict=True)])
    if not dgv.held_out or np.isfinite(counts).any():
        carried = {**carried, "n_records": counts}
    for scale in scales:
        yield {
            "id": dgv.ids[rows[0]],
            "trait": dgv.trait or "ebv",
            **vars(selection_index(dgvs, subset, whole, scale)),
            **carried,
            **({"setting": f"{scale:.10g}"} if len(scales) > 1 else {}),
        }


def execute(parameters: Parameters, run: Run) -> None:
    if (largest := max(parameters.scale)) > _LARGEST_SCALE:
        raise InputError(f"--scale {largest:g}: give a fraction, such as 0.9, not a percentage")
    given = {"--dgv": parameters.dgv, "--subset": parameters.subset, "--full": parameters.full}
    read = {flag: read_evaluations(paths, parameters.missing) for flag, paths in given.items()}
    every = [part for parts in read.values() for part in parts]
    if len({part.held_out for part in every}) > 1:
        raise InputError(
            "give three ebv.tsv or three cv.tsv: a fit to all records would bring "
            "the held-out records into each fold"
        )
    if with_settings := [part.source for part in every if part.setting]:
        raise InputError(f"{with_settings[0]} has a 'setting' column; blend one fit at a time")
    dgvs, scales = read.pop("--dgv"), list(dict.fromkeys(parameters.scale))
    by_trait = len({dgv.trait for dgv in dgvs}) > 1
    parts: list[Columns] = []
    for dgv in dgvs:
        others = [counterpart(dgv, found, flag, by_trait) for flag, found in read.items()]
        parts += _blended([dgv, *others], scales, run)
    run.table("ebv.tsv", stack(parts), main=True)
    run.summary["animals"] = len({animal for part in parts for animal in part["id"]})

"""The selection index of VanRaden et al. (2009), with the scale factor of Su et al. (2012)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from genopred.arrays import Floats
from genopred.errors import InputError, some
from genopred.evaluation import Evaluation

log = logging.getLogger(__name__)

_MOST_RELIABLE = 1 - 1e-9  # two perfect sources would leave their weights undefined
_RELIABILITY_SLACK = 0.05  # deregression is approximate
_USUAL_EXCESS = 0.03  # the share of animals beyond that slack


@dataclass(frozen=True)
class Source:
    """Breeding values on the common base, and their reliabilities."""

    ebv: Floats
    reliability: Floats


@dataclass(frozen=True)
class Index:
    ebv: Floats
    reliability: Floats
    b_dgv: Floats
    b_subset: Floats
    b_full: Floats


def _fold_bases(inputs: Sequence[Evaluation]) -> list[float]:
    """The `base` columns, where they are means of the DGV's base animals.

    Another `base` would bring the genetic trend between the two sets into the index. The input is
    then levelled with the one before it, over the held-out animals.
    """
    bases = [inputs[0].base]
    for before, part in pairwise(inputs):
        if not abs(part.n_base - inputs[0].n_base) > 0:
            bases.append(part.base)
            continue
        log.warning(
            f"{part.source}: its base is of other animals than that of --dgv, so the held-out "
            "animals set its level; fit all three with the genotyped animals as --base-ids"
        )
        bases.append(float(part.ebv.mean() - before.ebv.mean() + bases[-1]))
    return bases


def _bases(inputs: Sequence[Evaluation]) -> list[float]:
    """The mean of each input over the same animals."""
    if all(np.isfinite(part.base) for part in inputs):
        return _fold_bases(inputs)
    reference = inputs[1].n_records > 0
    if not reference.any():
        log.info(f"{inputs[1].source} names no animals with records: centred on all in common")
        reference[:] = True
    return [float(part.ebv[reference].mean()) for part in inputs]


def on_one_base(inputs: Sequence[Evaluation]) -> list[Source]:
    """From the DGVs, the subset's evaluation and the full one, each of the same animals."""
    for part in inputs:
        if (absent := np.isnan(part.reliability)).any():
            raise InputError(
                f"{part.source}: no reliability for {some(part.ids[absent])}; "
                "the index needs one from each of the three fits. predict gives none: to blend new "
                "animals, add their genotypes to the fit of --dgv"
            )
    name, bases = inputs[0].describe(), _bases(inputs)
    log.info(f"{name}: centred by {', '.join(f'{base:.4g}' for base in bases)}")
    _, subset, full = inputs
    if (excess := subset.reliability > full.reliability + _RELIABILITY_SLACK).any():
        found = (
            f"{name}: --subset claims more reliability than --full, whose records it is part of, "
            f"for {excess.sum():,} of {len(excess):,} animals ({some(full.ids[excess], 3)}), so "
            "the index overstates theirs"
        )
        if excess.mean() <= _USUAL_EXCESS:
            log.info(f"{found}, as is usual for a few parents without records")
        else:
            log.warning(
                f"{found}. Fit all three with one heritability, on proofs of --method jairath: "
                "Garrick's count a record again in each ancestor's"
            )
    return [
        Source(part.ebv - base, part.reliability) for part, base in zip(inputs, bases, strict=True)
    ]


def selection_index(dgv: Source, subset: Source, full: Source, scale: float = 1.0) -> Index:
    """Solves V·b = diag(V) for each animal.

    The markers and the extra records each explain a share of what `subset` leaves unexplained.
    In those shares the system has a closed form, which holds where V itself is singular.
    """
    shared = np.minimum(subset.reliability, _MOST_RELIABLE)
    markers, records = (
        np.clip((reliability - shared) / (1 - shared), 0, _MOST_RELIABLE)
        for reliability in (scale * dgv.reliability, full.reliability)
    )
    b_dgv = (1 - records) / (1 - markers * records)
    b_full = (1 - markers) / (1 - markers * records)
    b_subset = 1 - b_dgv - b_full
    ebv = b_dgv * np.sqrt(scale) * dgv.ebv + b_subset * subset.ebv + b_full * full.ebv
    reliability = shared + (1 - shared) * (b_dgv * markers + b_full * records)
    return Index(ebv, reliability, b_dgv, b_subset, b_full)

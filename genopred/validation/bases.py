"""The base on which intercept and bias are measured: the same animals on both sides."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genopred.arrays import Floats, Labels
from genopred.errors import InputError
from genopred.evaluation import Evaluation
from genopred.matching import distinct, positions

log = logging.getLogger(__name__)


class Known(NamedTuple):
    """Every animal's response, whether it is validated or not."""

    ids: Labels
    values: Floats

    def mean(self, ids: Labels) -> float:
        chosen = positions(self.ids, ids) >= 0
        return float(self.values[chosen].mean()) if chosen.any() else np.nan


def _behind_base(
    part: Evaluation, in_folds: Labels, known: Known, given: Labels | None
) -> Labels | None:
    """The animals whose mean EBV is the fold's `base`. A cv.tsv says only how many they are.

    Centring the response on other animals would turn any trend into bias.
    """
    if part.n_base == 0:
        return None
    for ids in [in_folds, known.ids] if given is None else [given]:
        known_too = positions(ids, known.ids) >= 0
        training = distinct(ids[known_too & (positions(ids, part.ids) < 0)])[1]
        unstated = np.isnan(part.n_base) and ids is not known.ids
        if len(training) == part.n_base or (unstated and len(training)):
            return training
        if given is not None and len(training) > part.n_base:
            log.warning(
                f"{part.describe()}: its 'base' is the mean of {part.n_base:,.0f} animals with "
                f"records, and that of the response of {len(training):,} in --base-ids"
            )
            return training
    return None


def base_means(
    part: Evaluation,
    folds: Sequence[Evaluation],
    known: Known,
    base_ids: Labels | None,
    founders: Labels | None,
) -> tuple[float, float]:
    """The mean prediction and the mean response of the base animals, for one of the `folds`."""
    ids = np.concatenate([fold.ids for fold in folds])
    if np.isfinite(part.base) or part.n_base == 0:
        if (training := _behind_base(part, ids, known, base_ids)) is not None:
            return part.base, known.mean(training)
        pooled = len(folds) > 1 and (base_ids is None or (positions(base_ids, ids) >= 0).any())
        log.warning(
            f"{part.describe()}: the animals behind its 'base' are not known, so intercept and "
            f"bias are {'centred on held-out animals' if pooled else 'NA'}; give the fit and "
            "validate the same --base-ids, of training animals with records"
        )
        if not pooled:
            return np.nan, np.nan
    usable = positions(ids, known.ids) >= 0
    if base_ids is not None:
        usable &= positions(ids, base_ids) >= 0
    elif founders is not None and (of_founders := usable & (positions(ids, founders) >= 0)).any():
        usable = of_founders
    if not usable.any():
        raise InputError(f"no animal in --base-ids has both a response and an EBV in {part.source}")
    ebv = np.concatenate([fold.ebv - np.nan_to_num(fold.base) for fold in folds])
    return float(ebv[usable].mean() + np.nan_to_num(part.base)), known.mean(ids[usable])

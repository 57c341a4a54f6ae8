"""Interim EBVs from the SNPs alone."""

from dataclasses import dataclass

import numpy as np

from genopred.core.arrays import Floats, Ints, Labels
from genopred.core.matching import positions
from genopred.data.genotypes.scoring import Scores
from genopred.data.stored_fit import StoredFit


@dataclass(frozen=True)
class Interim:
    """Animals by breeding values. The animals that were scored come first."""

    ids: Labels
    ebv: Floats
    pev: Floats
    reliability: Floats
    dgv: Floats  # what the SNPs alone give


def of_fit(values: Floats, rows: Ints, otherwise: Floats | float = np.nan) -> Floats:
    """These rows, and `otherwise` for an animal that was not in the fit."""
    found = np.full((len(rows), values.shape[1]), otherwise)
    found[rows >= 0] = values[rows[rows >= 0]]
    return found


def from_scores(fit: StoredFit, ids: Labels, scores: Scores) -> Interim:
    """Without a pedigree. New animals have the reliability that is usual for them."""
    rows = np.append(np.flatnonzero(fit.genotyped), -1)[
        positions(ids, fit.pedigree.ids[fit.genotyped])
    ]
    dgv, trusted = scores.regressed(fit.of_each("score_variance"))
    usual, prior = fit.of_each("usual"), fit.of_each("variance") * fit.of_each("prior")
    whole = of_fit(fit.values.reliability, rows, usual)
    reliability = whole * trusted * scores.quality
    pev = of_fit(fit.values.pev, rows, (1 - usual) * prior) + (whole - reliability) * prior
    return Interim(ids, dgv, pev, reliability, dgv)

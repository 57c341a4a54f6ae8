"""The selection index of VanRaden et al. (2009), with the scale factor of Su et al. (2012)."""

from dataclasses import dataclass

import numpy as np

from genopred.arrays import Floats

_MOST_RELIABLE = 1 - 1e-9  # two perfect sources would leave their weights undefined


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

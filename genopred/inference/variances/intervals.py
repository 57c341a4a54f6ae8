"""95% intervals of REML's estimates.

An estimate's error shrinks towards the ends of its range, so one that fell short of the truth has
too small an error, and a symmetric interval misses mostly on that side.
"""

from collections.abc import Sequence

import numpy as np

from genopred.core.arrays import Floats
from genopred.inference.variances.components import Component
from genopred.model.model import Model
from genopred.model.variances import elements_of

_ERRORS = 1.96  # on either side


def _ranges(model: Model, rows: Sequence[Component]) -> Floats:
    """The least and the most that each row can be."""
    covariances = {element.key for element in elements_of(model) if element.row != element.column}
    shares = {row.component for row in model.implied if row.whole is not None}

    def range_of(row: Component) -> tuple[float, float]:
        if row[:3] in covariances:
            return -np.inf, np.inf
        if (row.component.removesuffix("_correlation"), *row[1:3]) in covariances:
            return -1, 1
        # Four times a variance of sires may exceed the whole.
        return 0, 1 if row.component in shares and row.estimate <= 1 else np.inf

    return np.array([range_of(row) for row in rows]).T


def intervals(model: Model, rows: Sequence[Component], noise: Floats) -> tuple[Floats, Floats]:
    """The lower and the upper ends. `noise` is each row's Monte Carlo error, or NaN.

    To the second order they are symmetric in the square root of a variance, and in the arcsine of
    a share or a correlation. Those scales fail at the ends, so there the shift stops growing.
    """
    estimate, se = np.array([(row.estimate, row.se) for row in rows]).T
    half, (least, most) = _ERRORS * np.hypot(se, np.nan_to_num(noise)), _ranges(model, rows)
    room = np.maximum([estimate - least, most - estimate], half).clip(1e-300)
    centre = estimate + half / 4 * (half / room[0] - half / room[1])
    return np.maximum(centre - half, least), np.minimum(centre + half, most)

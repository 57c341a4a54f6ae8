"""Records with fixed effects taken out, and their deviations from contemporary groups."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from genopred.arrays import Floats, Mask
from genopred.linalg.sparse import factorize
from genopred.model.design import fixed_design
from genopred.model.records import Factor, Records


def residuals(records: Records, values: Floats, weights: Floats) -> tuple[Floats, int]:
    """Weighted least-squares residuals of `values` on the records' effects, and their rank."""
    centred = values - np.average(values, weights=weights)
    if not (records.fixed or records.covariates):
        return centred, 1
    design, _ = fixed_design(records).centred()
    weighted = design.T @ sparse.diags_array(weights)
    left = centred - design @ factorize(weighted @ design).solve(weighted @ centred)
    explained_wholly = np.abs(left).max() <= 1e-9 * np.abs(centred).max()
    return 0 * left if explained_wholly else left, design.shape[1]


def in_large_groups(group: Factor, present: Mask, min_size: int) -> Mask:
    """The present records whose group holds at least `min_size` of them."""
    sizes = np.bincount(group.codes[present], minlength=len(group.levels) + 1)
    return present & (sizes[group.codes] >= min_size)


def deviations(records: Records, group: Factor | None) -> Floats:
    """One trait's records, corrected for the effects, less the mean of their group.

    The effects are estimated within groups, so that differences between groups do not bias them.
    """
    if group is not None:
        records = replace(records, fixed=[group, *records.fixed])
    return residuals(records, records.values[:, 0], records.weights[:, 0])[0]

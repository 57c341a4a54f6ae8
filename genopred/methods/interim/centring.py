"""How a refit's centring of G moves the new animals.

A tuned G at the observed frequencies holds the genotyped animals' mean near the pedigree's base,
with the variance that A gives it. A refit holds the mean of the old and the new ones instead, and
so draws a selected generation back.
"""

import numpy as np

from genopred.core.arrays import Floats, Ints, Mask
from genopred.data.pedigree.relationship import a_times
from genopred.data.stored_fit import StoredFit
from genopred.methods.interim.errors import FamilyErrors
from genopred.methods.interim.family import Family


def centred_anew(
    fit: StoredFit, family: Family, errors: FamilyErrors, known: Mask, scored: Ints, ebv: Floats
) -> Floats:
    """What the `scored` animals' `ebv`, without groups, change beside the `known` ones'."""
    left = 1 - fit.of_each("explained")  # by their genotypes, of each breeding value's errors
    means = np.column_stack([known, known]).astype(float)
    means[scored, 1] = 1
    means /= means.sum(axis=0)
    # The prior of the first mean is taken away, and that of the second is added.
    priors = np.diag([-1, 1] * np.vecdot(means.T, a_times(family.pedigree, means).T))
    # Cohorts relate the animals more closely than their pedigree does.
    priors = priors * np.fmax(fit.of_each("of_mean") / -priors[0, 0], 1)[:, None, None]
    shared = np.stack([errors.times(np.outer(mean, left)).T for mean in means.T], axis=-1)
    weights = np.linalg.solve(priors + means.T @ shared, (ebv.T @ means)[..., None])
    changes = -(shared @ weights)[..., 0].T
    return changes[scored] - changes[known].mean(axis=0)

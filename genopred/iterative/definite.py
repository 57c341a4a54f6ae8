"""Whether tuning has left the blended G a covariance matrix, found without a factor of it."""

from contextlib import suppress

import numpy as np
from scipy import sparse

from genopred.arrays import Floats
from genopred.errors import ConvergenceError
from genopred.iterative.conjugate import conjugate_gradients
from genopred.iterative.kinship import SingleStepKinship, is_matrix_free, kinship_of
from genopred.mixed.relationship import NotACovariance, Relationship, not_a_covariance
from genopred.mixed.single_step import SingleStep

_RIDGE = 1e-5  # a singular G is allowed, even when it was rounded
_TOLERANCE, _MOST_ITERATIONS = 1e-3, 300


def require_definite(relationship: Relationship) -> None:
    """A negative shift takes a multiple of 11′ from Gw. If that leaves a direction of negative
    variance, solving Gw·x = 1 meets it. Solving the model need not, as fixed effects may hide it.
    """
    if not isinstance(relationship, SingleStep) or not is_matrix_free(relationship):
        return
    shift = relationship.blend.shift
    if shift > 0 or (shift == 0 and relationship.z):  # a stored G may have come tuned
        return
    kinship, genotyped = kinship_of(relationship), relationship.genotyped
    assert isinstance(kinship, SingleStepKinship)

    def times(vectors: Floats) -> Floats:
        spread = np.zeros((relationship.size, 1))
        spread[genotyped] = vectors
        return kinship.times(spread)[genotyped] + _RIDGE * vectors

    try:
        with suppress(ConvergenceError):
            conjugate_gradients(
                times,
                lambda residual, _: (kinship.conditional.solve(residual), np.zeros((0, 1))),
                sparse.csr_array((len(genotyped), 0)),
                np.ones((len(genotyped), 1)),
                tolerance=_TOLERANCE,
                max_iterations=_MOST_ITERATIONS,
                task="checking the tuned G",
            )
    except NotACovariance:
        raise not_a_covariance("the blended G") from None

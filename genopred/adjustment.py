"""Records with fixed effects taken out, and their deviations from contemporary groups."""

from dataclasses import dataclass

import numpy as np

from genopred.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Effects:
    """A row for each record: the level of each class, and each covariate."""

    classes: Ints
    covariates: Floats

    def take(self, rows: Ints | Mask) -> "Effects":
        return Effects(self.classes[rows], self.covariates[rows])


def adjusted(values: Floats, effects: Effects, weights: Floats) -> tuple[Floats, int]:
    """The values less their weighted least-squares effects, mean kept; and the effects' rank."""
    mean = np.average(values, weights=weights)
    if not effects.classes.size and not effects.covariates.size:
        return values, 1
    from scipy import sparse
    from scipy.sparse.linalg import lsmr

    n, root = len(values), np.sqrt(weights)
    codes = [np.unique(column, return_inverse=True)[1] for column in effects.classes.T]
    blocks = [sparse.csr_array((root, (np.arange(n), code))) for code in codes]
    centred = effects.covariates - effects.covariates.mean(axis=0)
    design = sparse.hstack([sparse.csr_array(np.c_[root, root[:, None] * centred]), *blocks])
    design = design / np.maximum(np.sqrt(design.power(2).sum(axis=0)), 1e-300)
    solution = lsmr(design, root * (values - mean), atol=1e-14, btol=1e-14, maxiter=10_000)[0]
    return values - design @ solution / root, design.shape[1] - len(codes)

"""The best step of a quadratic model that keeps every covariance matrix positive definite.

Solving this small problem exactly is what lets REML converge on the boundary as it does inside.
"""

from typing import NamedTuple

import numpy as np

from genopred.core.arrays import Floats

_GAP = 1e-13  # of the barrier, relative to the model's range


class Bound(NamedTuple):
    """A step x must leave room + Σ x_k·basis_k positive definite, over the parameters `own`."""

    room: Floats  # positive definite itself
    own: slice
    basis: Floats

    def left_by(self, step: Floats) -> Floats:
        """The room after a step."""
        return self.room + np.tensordot(step[self.own], self.basis, 1)


def _newton(hessian: Floats, gradient: Floats) -> Floats:
    scale = hessian.diagonal() ** -0.5
    scaled = hessian * np.outer(scale, scale) + 1e-14 * np.eye(len(scale))
    return -scale * np.linalg.solve(scaled, gradient * scale)


def _whitened(bounds: list[Bound], step: Floats) -> list[Floats] | None:
    """Each basis in the units of the room after a step; None where that is lost in rounding."""
    spectra = [np.linalg.eigh(bound.left_by(step)) for bound in bounds]
    if min(values[0] for values, _ in spectra) < 1e-14 * max(values[-1] for values, _ in spectra):
        return None
    units = [vectors / np.sqrt(values) for values, vectors in spectra]
    return [unit.T @ bound.basis @ unit for bound, unit in zip(bounds, units, strict=True)]


def constrained_step(gradient: Floats, hessian: Floats, bounds: list[Bound]) -> tuple[Floats, bool]:
    """The x that minimises g′x + x′Hx/2 within the bounds, and whether they held it back."""
    free = _newton(hessian, gradient)
    if all(np.linalg.eigvalsh(bound.left_by(free))[0] > 0 for bound in bounds):
        return free, False
    step = np.zeros(len(gradient))
    weight = float(-gradient @ free)
    smallest = _GAP * max(min(weight, 1e3), 1e-3)
    while weight > smallest:
        for _ in range(50):
            if (whitened := _whitened(bounds, step)) is None:
                return step, True
            blocks = [(bound.own, basis) for bound, basis in zip(bounds, whitened, strict=True)]
            slope, curvature = gradient + hessian @ step, hessian.copy()
            for own, basis in blocks:
                flat = basis.reshape(len(basis), -1)
                slope[own] -= weight * np.trace(basis, axis1=1, axis2=2)
                curvature[own, own] += weight * flat @ flat.T
            change = _newton(curvature, slope)
            changes = (np.tensordot(change[own], basis, 1) for own, basis in blocks)
            shrinkage = -min(np.linalg.eigvalsh(matrix)[0] for matrix in changes)
            step += change * (0.9 / shrinkage if shrinkage > 0.9 else 1)
            if -slope @ change < 0.1 * weight:
                break
        weight /= 10
    return step, True

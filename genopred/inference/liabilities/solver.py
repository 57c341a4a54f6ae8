"""Any linear solver as one of liabilities, whose marginal likelihood REML can then maximise."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from genopred.core.arrays import Floats
from genopred.inference.liabilities.inflation import inflation_ratio
from genopred.inference.liabilities.propagation import Propagation
from genopred.inference.liabilities.scales import Scales, neutral_units, traces_of
from genopred.inference.solvers.groups import with_random_groups
from genopred.inference.solvers.solver import Solver, System
from genopred.model.liabilities import LiabilityModel, require_separable_liabilities
from genopred.model.terms import Variances
from genopred.model.variances import VarianceParameters
from genopred.model.variates import Variates

# Few records may be most likely without any residual. A penalty on the logarithm of the excess
# keeps a liability's variance from growing far beyond this multiple of its residual variance.
LARGEST_RATIO, _STIFFNESS = 20.0, 100.0
# Steps feel the penalty's curvature from this share of that ratio, or they would leap to and fro.
_NEAR_BOUND = 0.95

# The change of the cavities at which a fit ends, where sweeps are costly and where they are quick.
_LAST_CHANGES = {"mean": (2e-3, 1e-4), "mode": (1e-4, 1e-6)}
_REDUCTION = 0.15  # of the change that a step of REML causes in the cavities, before the next step
_SLACK = 0.5  # by which a step of REML may seem to raise the deviance, as the sites move too


def _most_along_step(slopes: Floats, gradient: Floats, hessian: Floats) -> float:
    """How far a function with these slopes can change in a step no longer than Newton's."""
    scale = hessian.diagonal().clip(1e-100) ** -0.5
    vectors = np.array([slopes, gradient]) * scale
    squares = np.vecdot(vectors @ np.linalg.pinv(hessian * np.outer(scale, scale)), vectors)
    return float(np.sqrt(abs(squares.prod())))


class LiabilitySolver(Solver):
    """The solver of a model of liabilities. `linear` solves its working model.

    While variances are estimated, the sites converge along with them and not at each step.
    """

    def __init__(self, model: LiabilityModel, linear: Solver, *, reml: bool, seed: int = 0) -> None:
        super().__init__(replace(linear.model, random_groups=None))
        # The iterative solver's relationships form no G, and the results must not either.
        model = replace(model, plain=model.plain.with_relationships(linear.model.relationships))
        reml = reml and len(VarianceParameters(model.plain)) > 0
        self.liabilities, self._linear, self._reml = model, linear, reml
        self.name, self.details, self.is_exact = linear.name, linear.details, linear.is_exact
        self.details |= {f"prior variance, {p.term.name}": p.term.held.item() for p in model.vague}
        self.floor, self.scales_by_diagonal = linear.floor, linear.scales_by_diagonal
        self.is_mean = model.estimate == "mean"
        is_quick = linear.tolerance < 1e-6
        self.tolerance = max(linear.tolerance, 1e-5 if self.is_mean else 1e-8)
        self._last_change = _LAST_CHANGES[model.estimate][is_quick]
        if reml:
            require_separable_liabilities(model)
        self.propagation = Propagation(model, with_random_groups(linear), seed)

    @cached_property
    def scales(self) -> Scales:
        """The units of the priors. Only REML is so sensitive to them as to pay for probes."""
        if self.is_mean and (self.is_exact or self._reml):
            return Scales.within_levels(self.liabilities, self._linear)
        return Scales.of_records(self.liabilities)

    @cached_property
    def _inflations(self) -> Floats:
        return np.array([inflation_ratio(own) for own in self.liabilities.liabilities])

    def _excess(self, variances: Variances, ratio: float = LARGEST_RATIO) -> Floats:
        """For each liability, the logarithm of its variance over that ratio, where positive."""
        residual = self.scales.totals(variances, self.model.residual.names)
        return np.log(self.scales.totals(variances) / residual / ratio).clip(0)

    def is_at_bound(self, variances: Variances) -> bool:
        """Whether these estimates are held back by the penalty."""
        return self.is_mean and bool(self._excess(variances).any())

    def _penalty_curvature(self, variances: Variances, slopes: Floats) -> Floats:
        is_near = self._excess(variances, _NEAR_BOUND * LARGEST_RATIO) > 0
        return np.asarray(2 * _STIFFNESS * (slopes.T * is_near) @ slopes)

    def without_penalty(self, variances: Variances, covariance: Floats) -> Floats:
        """The estimates' covariance by the records alone: the penalty makes none of them surer."""
        slopes = self.scales.slopes(variances, VarianceParameters(self.model))
        penalty = self._penalty_curvature(variances, slopes) / 2
        if not self.is_mean or not penalty.any():
            return covariance
        return np.linalg.solve(np.eye(len(penalty)) - covariance @ penalty, covariance)

    def _further_deviance(self, variances: Variances, totals: Floats) -> float:
        """What the deviance of the categories has beyond that of the pseudo-records."""
        model = self.liabilities
        n_flat = [self.model.designs[own.number].matrix.shape[1] for own in model.liabilities]
        deviance = self.propagation.site_deviance + np.log(totals) @ n_flat
        thresholds = self.propagation.cavities.thresholds
        parts = self.propagation.sites.threshold_parts
        for part, total in zip(parts, totals, strict=True):
            deviance -= np.log(np.diff(thresholds[part]) ** 2 / total).sum()
        if self._reml:
            deviance += _STIFFNESS * (self._excess(variances) ** 2).sum()
        if (further := model.copies - 1).any():
            by_record = np.linalg.slogdet(model.residual.blocks(variances))[1]
            deviance += model.residual.by_record(further).max(axis=0) @ by_record
            deviance += (
                further @ np.log(2 * np.pi / model.plain.weights) + np.log(model.copies).sum()
            )
        return float(deviance)

    def at(self, variances: Variances) -> System:
        totals = self.scales.totals(variances)
        variances = variances | {
            part.term.name: part.term.held * totals[part.liability]
            for part in self.liabilities.vague
        }
        system = self.propagation.run(variances, totals, self._last_change, _REDUCTION * self._reml)
        further = self._further_deviance(variances, totals) if self.is_mean else np.nan
        system.log_determinant += further
        self.details["sweeps"] = self.propagation.sweeps
        return system

    def _stretched(self, system: System, projected: Floats, liability: int) -> Floats:
        """The derivative of V in the logarithm of one liability's variance, times Py."""
        stretch, found = self.scales.stretch(system.variances, liability), np.zeros(len(projected))
        for source in self.model.covariances:
            if source.name in stretch:
                levels = source.to_levels(projected[:, None])
                effects = source.covariance_times(stretch[source.name], levels)
                found += source.to_observations(effects)[:, 0]
        return found

    def derivatives(
        self, system: System, projected: Floats, parameters: VarianceParameters
    ) -> tuple[Floats, Floats]:
        """Those of REML on the pseudo-records, while each liability keeps its open variance.

        In that direction the fixed levels favour no variance, the sites hardly move, and the
        average information is close to the curvature. For the mode it is plain REML: the penalised
        quasi-likelihood.
        """
        variances, traces = system.variances, traces_of(self.liabilities, system)
        variates, slopes = Variates.of(parameters, projected), parameters.slopes(traces)
        of_priors = self.scales.slopes(variances, parameters)
        of_open: Floats = np.zeros((0, len(slopes)))
        if self.is_mean:
            units = neutral_units(self.liabilities, system, projected, traces, self._inflations)
            of_open = units.slopes(variances, parameters)
        adjustment = np.zeros(len(slopes))  # the gradient, less that of the deviance
        for liability, by_parameter in enumerate(of_open):
            stretch = self.scales.stretch(variances, liability)
            trace = sum(np.vdot(traces[name], stretch[name]) for name in stretch)
            stretched = self._stretched(system, projected, liability)
            slopes -= by_parameter * trace
            variates.subtract(stretched, by_parameter)
            adjustment += (of_priors[liability] - by_parameter) * (trace - projected @ stretched)
        gradient = slopes - variates.transposed_times(projected)
        hessian = self.information(system, variates)
        if self.is_mean:
            gradient += 2 * _STIFFNESS * self._excess(variances) @ of_priors
            hessian += self._penalty_curvature(variances, of_priors)
        hessian = (hessian + hessian.T) / 2
        slack = _SLACK + 2 * _most_along_step(adjustment, gradient, hessian)
        self.rounding = slack / len(self.model) + self.propagation.change**2
        return gradient, hessian

    def has_converged(self, gains: list[float]) -> bool:
        return self.propagation.change <= self._last_change and gains[-1] < self.tolerance

    def monte_carlo_covariance(self, sampling: Floats, /) -> Floats | None:
        return self._linear.monte_carlo_covariance(sampling)

"""A fit of liabilities: its thresholds, and its fixed effects as the model states them."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from genopred.core.arrays import Floats
from genopred.data.categories import Thresholds
from genopred.inference.fit import Fit
from genopred.inference.liabilities.scales import Scales
from genopred.inference.liabilities.solver import LiabilitySolver
from genopred.inference.reliability.contrasts import base_errors
from genopred.inference.solution import Solution
from genopred.inference.solvers.solver import System
from genopred.model.category_spread import spread
from genopred.model.least_squares import NormalEquations
from genopred.model.liabilities import Liability
from genopred.model.terms import Term
from genopred.model.variances import VarianceParameters

_MOST_SOLVED = 64  # levels of a class whose standard errors cost a solve each


class _FixedEffects:
    """The fixed effects of the plain model, from the flat and the vague ones of the working one."""

    def __init__(self, solver: LiabilitySolver, system: System) -> None:
        self._solver, self._system, self._model = solver, system, solver.liabilities
        self._plain = plain = solver.liabilities.plain
        self._normal = NormalEquations(plain.fixed.T @ plain.fixed)

    def _of_fitted(self, fitted: Floats) -> Floats:
        """The effects that give these values, with remote covariates as they were given."""
        fixed = self._normal.solve(self._plain.fixed.T @ fitted)
        for columns in self._plain.fixed_columns():
            fixed[columns.start] -= self._plain.column_means[columns] @ fixed[columns]
        return fixed

    def _vague_times(self, vectors: Floats) -> Floats:
        """The part of V that the vague priors give, times vectors."""
        product = np.zeros(vectors.shape)
        for part in self._model.vague:
            (incidence,) = part.term.incidence
            product += incidence @ (incidence.T @ vectors) * self._system.variances[part.term.name]
        return product

    def estimates(self, solution: Solution) -> Floats:
        """With the intercepts that go with the solver's thresholds."""
        of_vague = np.zeros(len(self._plain))
        for part in self._model.vague:
            of_vague += part.term.to_observations(solution.effects[part.term.name])
        fixed = self._of_fitted(of_vague) if self._model.vague else np.zeros(self._plain.n_fixed)
        fixed[self._model.kept] += solution.fixed
        return fixed

    def error_variances(self, solution: Solution) -> Floats:
        """At known thresholds. NaN for the levels of classes that are confounded."""
        errors, system = np.full(self._plain.n_fixed, np.nan), self._system
        errors[self._model.kept] = solution.fixed_se**2
        for part in self._model.vague:
            name, size = part.term.name, part.term.size
            is_plain = len(part.columns) == size - part.is_class
            if not is_plain or not (self._solver.is_exact or size <= _MOST_SOLVED):
                continue
            found = system.error_variances(name, np.arange(size))[:, 0]
            if part.is_class:
                found = (found + base_errors(system, name, np.ones(1), np.eye(1, size)[0]))[1:]
            if part.trends:
                found += self._of_trends(part.term, part.trends)
            errors[part.columns] = found * part.scales**2
        for own in self._model.liabilities:
            errors[own.columns.start] = self._intercept_error(own)
        return errors

    def _of_trends(self, of_class: Term, trends: Term) -> Floats:
        """What its trends add to the error variance of each level's difference from the first."""
        (levels,), along = of_class.incidence, trends.incidence[0].toarray()
        of_level, of_trend = (self._system.variances[t.name].item() for t in (of_class, trends))
        projected = self._system.solve(along)[0] * of_trend
        among = of_trend * (np.eye(trends.size) - along.T @ projected)
        loadings = levels.T @ along / levels.sum(axis=0).clip(1)[:, None]
        across = -of_level * (levels.T @ projected)
        loadings, across = loadings[1:] - loadings[0], across[1:] - across[0]
        return np.asarray(np.vecdot(loadings @ among + 2 * across, loadings))

    def _intercept_error(self, own: Liability) -> float:
        contrast = np.zeros(self._plain.n_fixed)
        contrast[own.columns] = -self._plain.column_means[own.columns]
        contrast[own.columns.start] = 1
        weights = self._plain.fixed @ self._normal.solve(contrast[:, None])  # of the fitted values
        of_flat, prior = self._solver.model.fixed.T @ weights, self._vague_times(weights)
        projected, fixed = self._system.solve(-prior, -of_flat)
        return float(np.vdot(of_flat, fixed) + np.vdot(prior, weights + projected))

    def with_gaps(self) -> tuple[Floats, Floats]:
        """The covariance of the thresholds given each trait's first, and how the effects follow."""
        propagation, sites = self._solver.propagation, self._solver.propagation.sites
        count = len(propagation.cavities.thresholds)
        covariance, following = np.zeros((count, count)), np.zeros((self._plain.n_fixed, count))
        gaps = np.delete(np.arange(count), [part.start for part in sites.threshold_parts])
        if not len(gaps):
            return covariance, following
        shifts, within = np.zeros((len(self._plain), count)), []
        for own, rows, part in zip(
            sites.truncations(propagation.cavities), sites.parts, sites.threshold_parts, strict=True
        ):
            shifts[sites.rows[rows], part], beyond = own.threshold_information(
                sites.counted[rows], expected=sites.by_expectation
            )
            within.append(beyond + (own.gap_prior()[1] if self._solver.is_mean else 0))
        projected, fixed = self._system.solve(shifts[:, gaps])
        information = shifts[:, gaps].T @ projected + block_diag(*within)[np.ix_(gaps, gaps)]
        covariance[np.ix_(gaps, gaps)] = np.linalg.inv(information)
        fitted = self._solver.model.fixed @ fixed + self._vague_times(projected)
        following[:, gaps] = self._of_fitted(fitted)
        return covariance, following


def _scale_errors(solver: LiabilitySolver, fit: Fit) -> Floats:
    """The sampling variance of the logarithm of each liability's standard deviation."""
    if fit.convergence is None or not solver.is_mean:
        return np.zeros(len(solver.liabilities.liabilities))
    slopes = solver.scales.slopes(fit.variances, VarianceParameters(fit.model)) / 2
    return np.vecdot(slopes @ fit.convergence.covariance, slopes)


def liability_fit(solver: LiabilitySolver, fit: Fit, *, with_errors: bool) -> Fit:
    """The results for the model as it was stated, from the `fit` of this solver."""
    model, propagation = solver.liabilities, solver.propagation
    assert propagation.system is not None
    if fit.convergence:
        covariance = solver.without_penalty(fit.variances, fit.convergence.covariance)
        fit = replace(fit, convergence=replace(fit.convergence, covariance=covariance))
    effects, count = _FixedEffects(solver, propagation.system), len(propagation.cavities.thresholds)
    fixed, errors = effects.estimates(fit.solution), np.full(model.plain.n_fixed, np.nan)
    of_gaps: Floats = np.zeros((count, count))
    following: Floats = np.zeros((len(fixed), count))
    if with_errors:
        errors, (of_gaps, following) = effects.error_variances(fit.solution), effects.with_gaps()
    within = Scales.of_records(model).totals(fit.variances)
    # A liability's posterior mean stands for its record, and so has the residual R·P·y.
    values = model.working.values - model.residual.noise * fit.solution.projected
    of_scales, thresholds = _scale_errors(solver, fit), {}
    for position, own in enumerate(model.liabilities):
        part, intercept = propagation.sites.threshold_parts[position], own.columns.start
        estimate = propagation.cavities.thresholds[part] - fixed[intercept]
        slopes = np.eye(count)[part] - following[intercept]
        variance = errors[intercept] + np.vecdot(slopes @ of_gaps, slopes)
        se = np.sqrt(variance + of_scales[position] * estimate**2)
        of_fixed = spread(own.categories, model.plain.fixed[own.rows, own.columns])
        deviation = float(np.sqrt(within[position] * (1 + of_fixed)))
        thresholds[own.trait] = Thresholds(own.categories, estimate, se, deviation)
        values[own.rows] -= fixed[intercept]
        fixed[intercept], errors[intercept] = 0, np.nan
    errors += np.vecdot(following @ of_gaps, following)
    names = [source.name for source in model.plain.covariances]
    others = {name: found for name, found in fit.solution.effects.items() if name in names}
    convergence = fit.convergence
    if convergence and solver.is_at_bound(fit.variances):
        residuals = dict.fromkeys(model.residual.names, len(model.plain.traits) - 1)
        convergence = replace(convergence, ranks=residuals | convergence.ranks)
    return replace(
        fit,
        model=replace(model.plain, values=values, trait_means=model.working.trait_means),
        variances={name: fit.variances[name] for name in names},
        solution=replace(
            fit.solution,
            fixed=fixed,
            fixed_se=np.sqrt(errors),
            effects=others,
            projected=fit.solution.projected / model.copies,
        ),
        convergence=convergence,
        thresholds=thresholds,
    )

"""The variance of each liability, as a linear function of the covariance matrices.

Categories cannot tell a liability from a multiple of it. So every prior on fixed effects is stated
in units of this variance: in units of the residual, each level would reward a larger heritability.
"""

from dataclasses import dataclass

import numpy as np

from genopred.core.arrays import Floats
from genopred.inference.solvers.solver import FOR_INFORMATION, Solver, System
from genopred.model.liabilities import LiabilityModel
from genopred.model.terms import Source, Variances
from genopred.model.variances import VarianceParameters

_NEGLIGIBLE, _FLAT = 1e-5, 1e3  # variances, beside a residual one of 1


def traces_of(model: LiabilityModel, system: System) -> Variances:
    """The system's traces, with what the differences among the records of one row add to them."""
    traces, further = system.traces(), model.residual.by_record(model.copies - 1).max(axis=0)
    if not further.any():
        return traces
    inverses = model.residual.inverse_blocks(system.variances) * further
    added = model.residual.class_sums(inverses.transpose(2, 0, 1))
    return traces | {name: traces[name] + added[name] for name in added}


def _is_of(model: LiabilityModel, source: Source, number: int) -> Floats:
    """1 for each of a source's dimensions that belongs to a trait, and else 0."""
    return np.equal(model.plain.traits_of(source), number) * 1.0


@dataclass(frozen=True)
class Scales:
    """For each liability, what each element of each covariance matrix adds to its variance."""

    model: LiabilityModel
    shares: list[Variances]

    @classmethod
    def of_records(cls, model: LiabilityModel) -> "Scales":
        """The variance of an average record."""
        plain, found = model.plain, []
        for own in model.liabilities:
            is_own, shares = (plain.trait == own.number) / len(own.categories.codes), {}
            for term in plain.terms:
                size = term.relationship.typical_variance() if term.relationship else 1.0
                sums = [
                    [a.multiply(b).sum(axis=1) @ is_own for b in term.incidence]
                    for a in term.incidence
                ]
                shares[term.name] = size * np.array(sums)
            for part in plain.residual.by_class:
                shares[part.name] = part.quadratics(np.sqrt(is_own)[:, None])[0]
            found.append(shares)
        return cls(model, found)

    @classmethod
    def within_levels(cls, model: LiabilityModel, solver: Solver) -> "Scales":
        """The variance within an average fixed level, which lacks what its relatives share.

        The traces of a model without random effects give it. Its noise weighs all levels alike.
        """
        plain = model.plain
        variances = {part.term.name: np.array([[_FLAT]]) for part in model.vague}
        for term in plain.terms:
            size = term.relationship.typical_variance() if term.relationship else 1.0
            variances[term.name] = _NEGLIGIBLE / size * np.eye(len(term.dimensions))
        variances |= {part.name: np.eye(len(part.traits)) for part in plain.residual.by_class}
        for own in model.liabilities:
            noise = (own.group_sizes() - 2).clip(0)
            model.residual.noise[own.rows] = noise / model.residual.weights[own.rows]
        return cls.of_traces(model, traces_of(model, solver.at(variances)))

    @classmethod
    def of_traces(cls, model: LiabilityModel, traces: Variances) -> "Scales":
        """The variance that a system leaves open: an effect counts less the better it is known."""
        plain, found = model.plain, []
        for own in model.liabilities:
            shares = {}
            for source in plain.covariances:
                is_own = _is_of(model, source, own.number)
                shares[source.name] = traces[source.name] * np.outer(is_own, is_own)
            unit = sum(shares[name].sum() for name in plain.residual.names)
            unit /= np.mean(1 / plain.weights[own.rows])
            found.append({name: share / unit for name, share in shares.items()})
        return cls(model, found)

    def totals(self, variances: Variances, names: list[str] | None = None) -> Floats:
        """The variance of each liability, or the part that the matrices of these names give."""
        return np.array(
            [
                sum(np.vdot(own[name], variances[name]) for name in names or own)
                for own in self.shares
            ]
        )

    def slopes(self, variances: Variances, parameters: VarianceParameters) -> Floats:
        """The derivatives of the logarithm of each liability's variance, by parameters."""
        sources = self.model.working.covariances
        nothing = {source.name: np.zeros(source.held.shape) for source in sources}
        slopes = np.array([parameters.slopes(nothing | own) for own in self.shares])
        return slopes / self.totals(variances)[:, None]

    def stretch(self, variances: Variances, liability: int) -> Variances:
        """The derivative of every matrix in the logarithm of one liability's variance."""
        number = self.model.liabilities[liability].number
        found: Variances = {}
        for source in self.model.plain.covariances:
            is_own = _is_of(self.model, source, number)
            found[source.name] = variances[source.name] * (is_own + is_own[:, None]) / 2
        return found


def neutral_slopes(
    model: LiabilityModel,
    system: System,
    projected: Floats,
    traces: Variances,
    parameters: VarianceParameters,
    inflations: Floats,
) -> Floats:
    """`Scales.slopes` for the unit of the fixed levels in which they bias no variance.

    A level is measured against what relatives leave open of its records. In a unit that holds all
    of an effect that is well known, such as a sire, each level would count against its variance.
    With a reliability r, an effect counts 1 − r in the traces and (1 − r)² in the cavities. The
    bias cancels beyond the first, where each liability's `inflation_ratio` is made up for.
    """
    of_residuals = np.zeros(len(projected))
    for own in model.liabilities:
        of_residuals[own.rows] = projected[own.rows] / model.copies[own.rows]
    response = system.solve(of_residuals[:, None], aim=FOR_INFORMATION)[0][:, 0]
    both, products = np.column_stack([projected + response, projected - response]), {}
    for source in model.working.covariances:
        of_sum, of_difference = source.quadratics(both)
        products[source.name] = of_sum - of_difference
    in_traces, in_cavities = (
        Scales.of_traces(model, sums).slopes(system.variances, parameters)
        for sums in (traces, products)
    )
    return in_cavities + inflations[:, None] * (in_traces - in_cavities)

"""The variance of each liability, as a linear function of the covariance matrices.

Categories cannot tell a liability from a multiple of it. So every prior on fixed effects is stated
in units of this variance: in units of the residual, each level would reward a larger heritability.
"""

from dataclasses import dataclass

import numpy as np

from genopred.core.arrays import Floats
from genopred.inference.solvers.solver import FOR_INFORMATION, Solver, System
from genopred.model.liabilities import Liability, LiabilityModel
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


def _own_sides(model: LiabilityModel, source: Source, number: int) -> Floats:
    """1 for a trait's own elements of a source's matrix, a half for those with other traits."""
    is_own = _is_of(model, source, number)
    return (is_own + is_own[:, None]) / 2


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
        traces, found = traces_of(model, solver.at(variances)), []
        for own in model.liabilities:
            shares = {}
            for source in plain.covariances:
                is_own = _is_of(model, source, own.number)
                shares[source.name] = traces[source.name] * np.outer(is_own, is_own)
            found.append(_in_residual_units(model, shares, own))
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
        """How far each parameter stretches each liability, in the logarithm of its variance."""
        sources = self.model.working.covariances
        nothing = {source.name: np.zeros(source.held.shape) for source in sources}
        slopes = np.array([parameters.slopes(nothing | own) for own in self.shares])
        stretches = [self.totals(self.stretch(variances, own)) for own in range(len(slopes))]
        return np.linalg.solve(np.transpose(stretches), slopes)

    def stretch(self, variances: Variances, liability: int) -> Variances:
        """The derivative of every matrix in the logarithm of one liability's variance."""
        number = self.model.liabilities[liability].number
        return {
            source.name: variances[source.name] * _own_sides(self.model, source, number)
            for source in self.model.plain.covariances
        }


def _in_residual_units(model: LiabilityModel, sums: Variances, own: Liability) -> Variances:
    """Sums over the records for each matrix, with 1 for a liability's residual variance."""
    plain = model.plain
    unit = sum(
        sums[part.name].diagonal() @ _is_of(model, part, own.number)
        for part in plain.residual.by_class
    )
    unit /= np.mean(1 / plain.weights[own.rows])
    return {source.name: sums[source.name] / unit for source in plain.covariances}


def neutral_units(
    model: LiabilityModel, system: System, projected: Floats, traces: Variances, inflations: Floats
) -> Scales:
    """The unit of each liability in which its fixed levels bias no variance or covariance.

    Small levels do two things to the pseudo-records. They stretch them, which moves REML's score
    as the traces say, and they scatter them about their cavities, which moves it as α′·∂V·P·α says.
    The `inflation_ratio` is the stretch's part in both together. Either reaches the other traits
    through the covariances, so a unit holds their elements too.
    """
    of_own = np.zeros((len(projected), len(model.liabilities)))
    for column, own in zip(of_own.T, model.liabilities, strict=True):
        column[own.rows] = projected[own.rows] / model.copies[own.rows]
    aim = FOR_INFORMATION._replace(is_quadratic=False)  # the solutions themselves are wanted
    responses, found = system.solve(of_own, aim=aim)[0], []
    for own, response, inflation in zip(model.liabilities, responses.T, inflations, strict=True):
        both = np.column_stack([projected + response, projected - response])
        stretched: Variances = {}
        scattered: Variances = {}
        for source in model.working.covariances:
            of_sum, of_difference = source.quadratics(both)
            scattered[source.name] = of_sum - of_difference
        for source in model.plain.covariances:
            stretched[source.name] = traces[source.name] * _own_sides(model, source, own.number)
        first, second = (_in_residual_units(model, sums, own) for sums in (stretched, scattered))
        found.append({name: x + inflation * (first[name] - x) for name, x in second.items()})
    return Scales(model, found)

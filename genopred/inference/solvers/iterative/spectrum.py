"""REML for two variances from one Krylov space, which serves every ratio (Border and Becker 2019).

With the weights and fixed effects taken out, V is g·K + e·I. Lanczos quadrature of K from random
probes then gives the traces at any g and e, and that from the records the average information.
"""

import logging
from dataclasses import dataclass
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats
from genopred.core.heartbeat import heartbeat
from genopred.inference.solvers.iterative.covariance import many_products, roughness
from genopred.inference.solvers.iterative.density import Density, Regression, ShortRuns
from genopred.inference.solvers.iterative.filtering import stand_in_pedigree
from genopred.inference.variances.lanczos import Lanczos, Likelihood, Quadrature
from genopred.model.model import Model
from genopred.model.terms import Variances
from genopred.model.variances import VarianceParameters
from genopred.relationships.relationship import random_signs

log = logging.getLogger(__name__)

_STEPS = (8, 10, 12, 15, 18, 22, 26, 31, 37, 44, 53, 64, 77, 92, 110, 132, 160, 192, 230, 276, 330)
# In standard errors: the change in the gradient, from the steps before, at which the steps end.
_SETTLED = 0.05
_WORTH_BATCHES = 20_000  # observations
_PROBES_IN_A_BATCH, _PROBES_OF_SMALL_MODELS = 8, 64


def long_runs(probes: int) -> int:
    """The probes that run until their quadrature has settled."""
    return 4 * max(1, probes // 64)


def _keeps_basis(model: Model) -> bool:
    """Whether steps are costly, and the solver would repeat them for want of a pedigree."""
    return model.dense_size > 0 and stand_in_pedigree(model.terms[0]) is None


def kept_memory(model: Model, probes: int) -> float:
    """The most bytes that the runs hold between their steps."""
    return (16.0 * (1 + long_runs(probes)) + 4 * _STEPS[-1] * _keeps_basis(model)) * len(model)


def _run(model: Model, vectors: Floats, rough: int, *, keeps_basis: bool = False) -> Lanczos:
    (term,), root = model.terms, np.sqrt(model.weights)[:, None]

    def times(columns: Floats) -> Floats:
        parallel.check_cancelled()
        levels = term.to_levels(root * columns)
        out = term.to_observations(term.related(levels, rough=rough))
        out *= root
        return model.without_fixed(out)

    return Lanczos(times, model.without_fixed(vectors), keeps_basis=keeps_basis)


def _of_records(model: Model) -> Lanczos:
    weighted = (model.values * np.sqrt(model.weights))[:, None]
    return _run(model, weighted, min(1, roughness(model)), keeps_basis=_keeps_basis(model))


def _width(model: Model) -> int:
    return _PROBES_IN_A_BATCH if len(model) >= _WORTH_BATCHES else _PROBES_OF_SMALL_MODELS


def _batches(model: Model, count: int) -> list[slice]:
    return parallel.blocks(count, _width(model))


def probes_at_once(model: Model, probes: int) -> int:
    """The most that take a step at the same time. The short runs may outnumber the `probes`."""
    return min(_width(model) * parallel.threads(), 2 * max(probes, _PROBES_IN_A_BATCH))


def _of_probes(model: Model, batch: slice, seed: list[int]) -> Lanczos:
    rng = np.random.default_rng([*seed, batch.start])
    # Nothing corrects these products, and a pedigree would spread their rounding to many records.
    rough = min(roughness(model), 1 if stand_in_pedigree(model.terms[0]) else 2)
    return _run(model, random_signs(rng, (len(model), batch.stop - batch.start)), rough)


def _of_short_runs(model: Model, runs: ShortRuns, seed: int) -> list[Quadrature]:
    """Batches of probes go side by side, unless there are threads enough to share each product."""

    def run(batch: slice) -> Quadrature:
        heartbeat(f"REML, short probes {batch.start + 1:,} to {batch.stop:,} of {runs.probes:,}")
        return _of_probes(model, batch, [seed, 1]).quadrature(runs.steps)

    batches = _batches(model, runs.probes)
    at_once = 1 if model.dense_size and parallel.threads() > len(batches) else None
    return parallel.map_in_threads(run, batches, uses_blas=True, at_most=at_once)


def _genetic_share(quadrature: Quadrature, ratio: float, power: int) -> tuple[float, float]:
    """The mean and variance of g·x / (g·x + e) over the nodes x, by weight / (g·x + e)^power."""
    left = 1 / (1 + ratio * quadrature.nodes)
    weights = quadrature.weights * left**power
    mean = float(np.average(1 - left, weights=weights))
    return mean, float(np.average((1 - left - mean) ** 2, weights=weights))


class _Progress(NamedTuple):
    """The quadratures of the long runs so far, and the ratio of the variances that they give."""

    probes: Quadrature
    records: Quadrature
    ratio: float

    def distances(self, other: "_Progress", freedom: int) -> tuple[float, float]:
        """How far the other's two parts of the gradient lie from these, in standard errors."""
        expected, spread = _genetic_share(self.probes, self.ratio, 0)
        observed, _ = _genetic_share(self.records, self.ratio, 1)
        error = max(np.sqrt(2 * spread / freedom), 1e-15)
        by_probes = expected - _genetic_share(other.probes, self.ratio, 0)[0]
        by_records = observed - _genetic_share(other.records, self.ratio, 1)[0]
        return abs(by_probes) / error, abs(by_records) / error


def _settle(model: Model, of_records: Lanczos, of_probes: list[Lanczos]) -> _Progress | None:
    """Take steps until both parts of the gradient have settled; None if they do not."""
    freedom, at_once = len(model) - model.n_fixed, 1 if model.dense_size else None
    before, running = None, of_probes
    for steps in _STEPS:
        heartbeat(f"REML, quadrature: step {steps}")
        advance, runs = methodcaller("quadrature", steps), [of_records, *running]
        records, *parts = parallel.map_in_threads(advance, runs, uses_blas=True, at_most=at_once)
        probes = before.probes if before and not parts else Quadrature.joined(parts)
        found = _Progress(probes, records, Likelihood(probes, records, freedom).best_ratio())
        if before:
            by_probes, by_records = found.distances(before, freedom)
            running = running if by_probes >= _SETTLED else []
            if not running and by_records < _SETTLED:
                return found
        before = found
    return None


@dataclass(frozen=True)
class Spectrum:
    """The quadratures of a model that `lanczos.applies` to. `run` is that from the records."""

    model: Model
    density: Density
    records: Quadrature
    run: Lanczos

    @classmethod
    def of(cls, model: Model, probes: int, seed: int) -> "Spectrum | None":
        """With the Monte Carlo error of so many whole `probes`.

        None where the quadratures do not settle, as with large weights on many relatives.
        """
        run = _of_records(model)
        long = [_of_probes(model, batch, [seed, 0]) for batch in _batches(model, long_runs(probes))]
        with many_products(model):
            if not (settled := _settle(model, run, long)):
                return None
            regression = Regression(settled.probes, settled.ratio, len(model) - model.n_fixed)
            short = regression.short_runs(probes)
            log.debug(
                f"quadrature: {settled.records.nodes.size} steps for the records, "
                f"{settled.probes.nodes.shape[1]} for {long_runs(probes)} probes, and "
                f"{short.steps} for {short.probes} more"
            )
            parts = [batch.quadrature(short.steps) for batch in long]
            del long
            parts += _of_short_runs(model, short, seed)
        return cls(model, regression.density(Quadrature.joined(parts)), settled.records, run)

    def estimates(self) -> Variances:
        """The variances at which the likelihood is highest."""
        freedom = len(self.model) - self.model.n_fixed
        found = Likelihood(self.density.quadrature, self.records, freedom).estimates()
        pairs = zip(self.model.covariances, found, strict=True)
        return {source.name: np.array([[value]]) for source, value in pairs}

    def projection(self, variances: Variances) -> Floats | None:
        """Nearly P·y, as a start for the solver, if the steps were kept."""
        weighted = self.run.solution(*(variances[s.name].item() for s in self.model.covariances))
        if weighted is None:
            return None
        return self.model.without_fixed(weighted) * np.sqrt(self.model.weights)[:, None]

    def _slopes(self, variances: Variances, nodes: Floats) -> tuple[Variances, Floats]:
        """At the nodes: each derivative of V over V, and V."""
        term, residual = (source.name for source in self.model.covariances)
        total = variances[term].item() * nodes + variances[residual].item()
        return {term: nodes / total, residual: 1 / total}, total

    def samples(self, variances: Variances) -> Variances:
        """As `Probes.samples`."""
        slopes, _ = self._slopes(variances, self.density.quadrature.nodes[0])
        return {name: self.density.samples(x)[:, None, None] for name, x in slopes.items()}

    def information(self, variances: Variances, parameters: VarianceParameters) -> Floats:
        """Twice the average information."""
        slopes, total = self._slopes(variances, self.records.nodes[0])
        rows = np.array([slopes[element.source.name] for element in parameters.elements])
        return (rows * self.records.weights[0] / total) @ rows.T

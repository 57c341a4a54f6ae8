"""What the iterative solver will cost, with its REML and its reliabilities."""

import math

import numpy as np

from genopred.data.genotypes.packed import MISSING_CODE
from genopred.inference.reliability.plan import plan_for, whole_pedigree_memory
from genopred.inference.solvers.costs import (
    REML_STEPS,
    Cost,
    Iterations,
    Request,
    genotype_cells,
)
from genopred.inference.solvers.iterative import spectrum
from genopred.inference.solvers.iterative.covariance import columns_at_once
from genopred.inference.solvers.iterative.filtering import stand_in_pedigree
from genopred.inference.solvers.iterative.preconditioners import preconditioner_memory
from genopred.inference.solvers.iterative.traces import FEW_PROBES
from genopred.inference.variances import lanczos
from genopred.model.model import Model
from genopred.model.variances import VarianceParameters
from genopred.model.variates import variates_at_once
from genopred.relationships.single_step import SingleStep

# Seconds in one iteration: to fetch a genotype, to multiply it, and for an equation.
_TO_FETCH, _TO_MULTIPLY, _AN_EQUATION = 2e-11, 1.5e-11, 4e-8
_AMONG_MANY = 0.5  # what is left of an equation's time when columns go together
_LOOSELY = 0.5  # of the iterations, for a tolerance near 1e-3
_SHORT = 0.25  # the steps of a short run of Lanczos, beside a long one's
_BYTES_A_COLUMN = 64  # for each equation


def _usual_iterations(model: Model) -> float:
    """They grow with the genotyped animals, the traits, and how much is known of each animal."""
    genotyped = max((term.dense_size for term in model.terms), default=0)
    is_repeated = len(model) > 2 * len(model.traits) * max((t.size for t in model.terms), default=0)
    is_heavy = np.quantile(model.weights, 0.9) > 10
    usual = 25 + 0.42 * math.sqrt(genotyped) + 50 * (is_repeated or len(model.terms) > 1)
    return float(usual * (1.5 if len(model.traits) > 1 else 1) * (3 if is_heavy else 1))


def _seconds_for_records(model: Model) -> float:
    cells = genotype_cells(model)
    dimensions = max((len(t.dimensions) for t in model.terms), default=1)
    of_genotypes = cells * (_TO_FETCH / dimensions + _TO_MULTIPLY)
    return _usual_iterations(model) * (of_genotypes + _AN_EQUATION * (len(model) + model.n_related))


def _seconds_among_many(model: Model) -> float:
    of_equations = _AMONG_MANY * _AN_EQUATION * (len(model) + model.n_related)
    return _usual_iterations(model) * (_TO_MULTIPLY * genotype_cells(model) + of_equations)


def seconds_a_solve(model: Model) -> float:
    """The time for one right-hand side among many, at the tolerance of standard errors."""
    return _LOOSELY * _seconds_among_many(model)


def _reml_cost(model: Model, probes: int) -> Cost:
    """Beyond one solve for the records."""
    length = len(model) + model.n_related
    if lanczos.applies(model):
        iterations, digits = _usual_iterations(model), 2 if stand_in_pedigree(model.terms[0]) else 1
        a_step = _seconds_among_many(model) / iterations
        a_step += (digits - 1) * _TO_MULTIPLY * genotype_cells(model)
        whole_runs = spectrum.long_runs(probes) + _SHORT * probes
        seconds = (20 + iterations / 8) * whole_runs * a_step
        seconds += _LOOSELY * _seconds_for_records(model)
        of_a_step = _BYTES_A_COLUMN * spectrum.probes_at_once(model, probes) * length
        return Cost(seconds, spectrum.kept_memory(model, probes) + of_a_step)
    parameters = len(VarianceParameters(model))
    columns = REML_STEPS * (parameters + FEW_PROBES) + 2 * probes
    seconds = columns * seconds_a_solve(model) + _LOOSELY * REML_STEPS * _seconds_for_records(model)
    kept = (4.0 * probes + 24 * min(parameters, variates_at_once(len(model)))) * len(model)
    return Cost(seconds, kept + _BYTES_A_COLUMN * columns_at_once(model) * length)


def reliability_cost(model: Model, request: Request) -> Cost:
    """The cost of the genetic term's PEV: approximate where that applies, else a solve each."""
    if request.reliability == "none" or not model.has_genetic:
        return Cost(0, 0)
    if request.reliability != "exact" and (plan := plan_for(model)):
        return Cost(plan.seconds, plan.memory)
    return Cost(model.genetic.n_equations * seconds_a_solve(model), whole_pedigree_memory(model))


def iterative_cost(model: Model, request: Request, settings: Iterations) -> Cost:
    """The cost of a fit, apart from what every route holds."""
    length, reliabilities = len(model) + model.n_related, reliability_cost(model, request)
    reml = _reml_cost(model, settings.probes_for(model)) if request.reml else Cost(0, 0)
    columns = columns_at_once(model) if request.reliability != "none" else 0
    memory = max(reliabilities.memory, reml.memory, _BYTES_A_COLUMN * columns * length)
    memory += _BYTES_A_COLUMN * length
    for k in model.relationships.values():
        memory += 2 * k.z.genotypes.code_counts[:, MISSING_CODE].sum() if k.z else 0
        memory += 0 if k.z else 8 * k.dense_size**2
    seconds = reliabilities.seconds + reml.seconds + _seconds_for_records(model)
    return Cost(seconds, float(memory + preconditioner_memory(model)))


def ancestors_cost(model: Model) -> Cost:
    """The factor over the genotyped animals' ancestors, which every product with H needs.

    This orders it, so ask only once the iterative solver is chosen.
    """
    values = 0
    for relationship in model.relationships.values():
        if isinstance(unformed := relationship.matrix_free, SingleStep):
            conditional = unformed.conditional
            values += conditional.analysis.n_values if len(conditional.others) else 0
    return Cost(0, 8.0 * values)

"""How a model's approximate reliabilities will be found, and what that may cost.

It is known before any of their work is done. Times are for one core, so that the number of threads
never changes the method.
"""

from typing import NamedTuple

import numpy as np

from genopred.core.linalg import stacks
from genopred.core.machine import available_memory
from genopred.inference.reliability import blocks, joint
from genopred.inference.reliability.animal_model import (
    carriers_of,
    class_terms,
    has_approximation,
    has_several_effects,
    pedigree_of,
)
from genopred.inference.solvers.costs import FLOPS, Cost, genotype_cells
from genopred.inference.solvers.iterative import affordable
from genopred.model.model import Model
from genopred.model.residual_noise import NoisyResidual
from genopred.relationships import low_rank as factor
from genopred.relationships.single_step import SingleStep

_MANY_LEVELS, _MANY_GENOTYPED = 300_000, 30_000  # from which the sample is much of the run
_WITHIN_REACH = 600.0  # seconds that nearly exact reliabilities are worth
_SHARE_OF_MEMORY = 0.45  # of the job's, to which the rank of the factor of G gives way
# In a large single step the correction makes up for a factor that explains only this much of G.
_EXPLAINED_IN_A_STEP, _ITS_USUAL_RANK = 0.9, 3072
_RANK_STEP, _LEAST_RANK = 512, 1024
_SECONDS_AN_EQUATION = 5e-8  # for each column of the factor of G
_SECONDS_A_LEVEL, _SECONDS_A_GENOTYPE = 1e-6, 4e-10  # in one animal's solve
_SECONDS_IN_BLOCKS = 2e-5  # for an equation
_SECONDS_A_MESSAGE = 4e-8  # for an animal, times the square of the size of its state plus 4
# Up to this many genetic dimensions, each gets the work of a single trait. More must share it.
FEW_DIMENSIONS = 2
_WORTH_BLOCKS, _WORTH_SAMPLES, _WORTH_RANK = 60.0, 60.0, 20.0  # seconds, in any case
_TELLING_LEVELS = 500_000  # whose errors in two data sets fix a correction to 1%
_LONG_SOLVE = 3_000_000  # observations and related equations


class ExactSample(NamedTuple):
    """The solves with which an approximation is corrected and checked."""

    size: int  # animals in the regression that corrects it; 0 if the data sets serve instead
    sires: int  # in a round of the check
    data_sets: int  # that are simulated to find the sires most in doubt
    tolerance: float

    @property
    def data_tolerance(self) -> float:
        """What a solve leaves undone adds to the errors of all animals, and so to a correction."""
        return self.tolerance if self.size else self.tolerance / 3


class Plan(NamedTuple):
    """The method for a model. `memory` is the most that a step takes, apart from its solves."""

    sample: ExactSample
    in_blocks: bool  # whether the pedigree model is inverted in blocks
    rank: int  # of the factor of G, at most
    explained: float  # the share of G at which that factor ends
    joint_rank: int  # its rank for solving the whole model; 0 if that is not to be tried
    most_sires: float  # that may get solves of their own, if the check calls for them
    seconds: float
    memory: float


def has_long_solves(model: Model) -> bool:
    """Whether each further solve is a good part of the run."""
    return len(model) + model.n_related >= _LONG_SOLVE


def _seconds_a_solve(model: Model) -> float:
    of_levels = _SECONDS_A_LEVEL * (model.n_related + len(model))
    return of_levels + _SECONDS_A_GENOTYPE * genotype_cells(model)


def _equations_memory(size: int) -> float:
    """Of sparse equations at their largest affordable fill, with their pattern and inverse."""
    return 16.0 * affordable.most_values(size) + 600 * size


def whole_pedigree_memory(model: Model) -> float:
    """What the exact reliabilities of `blup` may take, where they are tried."""
    is_tried = affordable.is_sparse(model) and affordable.is_worth_ordering(model)
    return _equations_memory(model.n_equations) if is_tried else 0.0


def _is_likely_exact(model: Model) -> bool:
    """Whether that factor will be affordable. Its dense part holds the sires and large groups."""
    if not whole_pedigree_memory(model) or (pedigree := pedigree_of(model)) is None:
        return False
    tail = len(model.genetic.dimensions) * len(np.unique(pedigree.sire)) + model.n_fixed
    return tail**2 <= affordable.most_values(model.n_equations)


def _joint_cost(model: Model, rank: int) -> Cost:
    dimensions, genotyped = len(model.genetic.dimensions), model.relationship.dense_size
    columns, size = dimensions * rank, model.n_equations
    seconds = columns**2 * (genotyped + columns) / FLOPS + _SECONDS_AN_EQUATION * columns * size
    solving = 48 * joint.AT_ONCE * joint.COLUMNS_AT_ONCE * size
    products = 8 * joint.COLUMNS_IN_A_PRODUCT * dimensions**2 * genotyped
    of_g = 4 * rank * (genotyped + 2 * min(genotyped, factor.ANIMALS_AT_ONCE))
    products += 100 * dimensions**2 * model.genetic.size
    return Cost(seconds, of_g + 8 * columns**2 + solving + products + _equations_memory(size))


def _n_shared_effects(model: Model) -> int:
    """Those that the regression absorbs for one dimension."""
    relationship = model.relationship
    if isinstance(relationship, SingleStep):
        return len(np.unique(relationship.a.pedigree.sire[relationship.genotyped]))
    classes = class_terms(model, carriers_of(model))
    levels = model.n_fixed + sum(term.n_equations for term in classes)
    return levels * len(model.genetic.dimensions) // len(model.traits)


def _is_large_step(model: Model) -> bool:
    return model.relationship.dense_size >= _MANY_GENOTYPED and pedigree_of(model) is not None


def _regression_cost(model: Model, shared: int, rank: int) -> Cost:
    dimensions, genotyped = len(model.genetic.dimensions), model.relationship.dense_size
    seconds = dimensions * (genotyped + shared / 2) * rank**2 / FLOPS
    rows = (
        (2 + dimensions) * rank + dimensions * shared + 3 * min(genotyped, factor.ANIMALS_AT_ONCE)
    )
    return Cost(seconds, 4.0 * rank * rows)


def _blocks_cost(model: Model) -> Cost:
    """An animal stands in several blocks: its own, and those of its offspring."""
    size, dimensions = model.n_equations, len(model.genetic.dimensions)
    in_block = min(size, 3 * blocks.MOST_OBSERVATIONS * dimensions)
    at_once = min(blocks.BLOCKS_AT_ONCE, -(-len(model) // blocks.MOST_OBSERVATIONS))
    width = max(1, dimensions / FEW_DIMENSIONS)
    memory = 900.0 * width * size + at_once * 8 * affordable.most_values(in_block)
    return Cost(_SECONDS_IN_BLOCKS * width**2 * size, memory)


def _messages_cost(model: Model) -> Cost:
    """Of the animals' own information, and of passing it on: in a single step, twice."""
    dimensions, levels = len(model.genetic.dimensions), model.genetic.size
    state = dimensions + 2 * len(model.traits) * has_several_effects(model)
    stack = np.dtype(stacks.storage(dimensions)).itemsize * state**2 * levels
    seconds = (1 + bool(model.relationship.dense_size)) * _SECONDS_A_MESSAGE * (state + 4) ** 2
    return Cost(seconds * levels, 7.0 * stack + 50 * dimensions * levels + 250 * len(model))


def _ranks(model: Model) -> list[int]:
    """That the factor of G may have, from the highest down."""
    z = model.relationship.z
    if not z:
        return [model.relationship.dense_size]
    highest = min(factor.MAX_RANK, len(z.values))
    return [highest, *range(highest - _RANK_STEP, _LEAST_RANK - 1, -_RANK_STEP)]


def _regression_suffices(model: Model) -> bool:
    """Whether all animals are genotyped, and the dimensions can be taken apart without loss."""
    if isinstance(model.relationship, SingleStep) or not model.genetic.is_by_trait:
        return False
    if has_several_effects(model) or len(model.residual.by_class) > 1:
        return False
    if isinstance(model.residual, NoisyResidual):
        return len(model.traits) == 1
    weights = model.residual.by_record(model.weights)  # 0 in a gap
    return bool(weights.all()) and np.allclose(weights, weights[0])


def _plan_regression(model: Model, room: float) -> tuple[int, Cost] | None:
    """The highest rank of the regression on G that has `room`, and its cost; None without a G."""
    if not model.relationship.dense_size:
        return None
    shared = _n_shared_effects(model)
    costs = [(rank, _regression_cost(model, shared, rank)) for rank in _ranks(model)]
    dimensions, patience = len(model.genetic.dimensions), costs[0][1].seconds
    if dimensions > FEW_DIMENSIONS:
        patience = max(_WORTH_RANK, 1.5 * patience / dimensions)
    fitting = (c for c in costs if c[1].memory <= room and c[1].seconds <= patience)
    rank, cost = next(fitting, costs[-1])
    usual = min(rank, _ITS_USUAL_RANK) if _is_large_step(model) else rank
    return rank, Cost(_regression_cost(model, shared, usual).seconds, cost.memory)


def _plan_joint(model: Model, room: float) -> tuple[int, Cost] | None:
    """The rank and cost of solving the whole model; None if it is out of reach, or not needed."""
    if not (model.relationship.dense_size and affordable.is_worth_ordering(model)):
        return None
    if _regression_suffices(model):
        return None
    # With maternal effects, the regression errs by more than a lower rank does.
    for rank in _ranks(model) if has_several_effects(model) else _ranks(model)[:1]:
        cost = _joint_cost(model, rank)
        if cost.seconds <= _WITHIN_REACH and cost.memory <= room:
            return rank, cost
    return None


def _is_large(model: Model) -> bool:
    return model.genetic.size >= _MANY_LEVELS or model.relationship.dense_size >= _MANY_GENOTYPED


def _usual_sample(model: Model) -> ExactSample:
    if not _is_large(model):
        return ExactSample(48, 32, 16, 0.02)
    if _is_large_step(model):  # so many animals' simulated errors tell more than a sample
        return ExactSample(0, 16, 8, 0.06)
    if model.relationship.dense_size >= _MANY_GENOTYPED and _regression_suffices(model):
        return ExactSample(16, 8, 0, 0.06)  # it misses nearly the same in every animal
    return ExactSample(24, 16, 8, 0.06)


def _plan_checks(model: Model) -> tuple[ExactSample, float, float]:
    """The solves, the most sires that may get their own, and the seconds to expect."""
    sample, a_solve = _usual_sample(model), _seconds_a_solve(model)
    dimensions, is_large = len(model.genetic.dimensions), _is_large(model)
    seconds = a_solve * (dimensions * (sample.size + sample.sires) + sample.data_sets)
    if dimensions <= FEW_DIMENSIONS or seconds <= _WORTH_SAMPLES:
        return sample, _WITHIN_REACH / (dimensions * a_solve), seconds
    count = 4 if has_long_solves(model) else 8 if is_large else 32
    data_sets = 2 if model.genetic.size >= _TELLING_LEVELS else count
    return ExactSample(0, count, data_sets, 0.06), count, (count + data_sets) * a_solve


def plan_for(model: Model) -> Plan | None:
    """The best method that takes minutes and fits in memory; None unless `has_approximation`."""
    if not has_approximation(model):
        return None
    room, nothing = _SHARE_OF_MEMORY * available_memory(), Cost(0, 0)
    of_blocks, is_narrow = _blocks_cost(model), len(model.genetic.dimensions) <= FEW_DIMENSIONS
    is_affordable = of_blocks.seconds <= _WORTH_BLOCKS and of_blocks.memory <= room
    in_blocks = pedigree_of(model) is not None and (is_narrow or is_affordable)
    of_blocks = of_blocks if in_blocks else nothing
    rank, regression = _plan_regression(model, room) or (0, nothing)
    if rank or not in_blocks:
        regression += _messages_cost(model)
    joint_rank, whole = _plan_joint(model, room) or (0, nothing)
    # The others remain in reserve, since the whole model's factor may turn out too large.
    memory = max(whole_pedigree_memory(model), of_blocks.memory, regression.memory, whole.memory)
    sample, most_sires, seconds = _plan_checks(model)
    if in_blocks and _is_likely_exact(model):
        seconds = 0  # nothing is left to check
    seconds += whole.seconds if joint_rank else of_blocks.seconds + regression.seconds
    explained = _EXPLAINED_IN_A_STEP if _is_large_step(model) else factor.EXPLAINED
    return Plan(sample, in_blocks, rank, explained, joint_rank, most_sires, seconds, memory)

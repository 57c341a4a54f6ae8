"""The fits of a run: one for each trait, or set of traits, and fold."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import groupby
from typing import Literal

from genopred.core import parallel
from genopred.core.errors import GenopredError, some
from genopred.data.records import Records
from genopred.inference.association.scan import Scan
from genopred.inference.checkpoints import Checkpoint, FitCheckpoint, model_fingerprint
from genopred.inference.fit import NOBODY, Fit, fit
from genopred.inference.liabilities.results import liability_fit
from genopred.inference.liabilities.solver import LiabilitySolver
from genopred.inference.solvers.budget import Budget
from genopred.inference.solvers.costs import Iterations, Request
from genopred.inference.solvers.direct.deletion import FoldSolver, SharedInverse
from genopred.inference.solvers.direct.record_space import RecordSpace
from genopred.inference.solvers.iterative.definite import require_definite
from genopred.inference.solvers.routes import choose_route, direct_route
from genopred.inference.solvers.solver import Solver
from genopred.inference.variances.reml import MAX_ITERATIONS
from genopred.model.build import build_model
from genopred.model.groups import ParentGroups
from genopred.model.liabilities import Estimate, liability_model, with_unit_residuals
from genopred.model.model import UNKNOWN_DAM, Model
from genopred.model.repeats import PERMANENT
from genopred.model.shorthands import Defaults
from genopred.model.specification import ADDITIVE, Specification
from genopred.model.starting import Start
from genopred.model.sums import refuse_sums
from genopred.model.tasks import Task
from genopred.model.terms import Variances
from genopred.model.variances import Key, given_variances
from genopred.relationships.relationship import Relationship

log = logging.getLogger(__name__)

SolverChoice = Literal["auto", "direct", "iterative"]
Reliability = Literal["auto", "exact", "approximate", "none"]
Relationships = Mapping[str, Relationship]

# Up to these sizes, BLAS has little to share out and whole fits run side by side.
_SMALL_DENSE, _SMALL_SPARSE = 2000, 200_000


@dataclass(frozen=True)
class FitSettings:
    """What the fits of a run share: the model, any given variances, and how it is solved."""

    specification: Specification = field(default_factory=Specification)
    defaults: Defaults = field(default_factory=Defaults)
    groups: ParentGroups | None = None
    variances: Mapping[Key, float] | None = None  # None for REML
    variances_source: str = "the given variances"
    start: Start = field(default_factory=Start)  # of REML
    estimate: Estimate = "mean"  # of categorical traits
    solver: SolverChoice = "auto"
    reliability: Reliability = "auto"
    max_iterations: int = MAX_ITERATIONS
    seed: int = 0
    iterations: Iterations = field(default_factory=Iterations)
    compares_likelihoods: bool = False
    n_settings: int = 1  # the relationships that the run fits in turn
    weight: float = 1  # of G, in the one whose turn it is
    budget: Budget = field(default_factory=Budget)
    held_out_only: bool = True  # a fold needs the reliabilities of no other animals
    checkpoints: Callable[[str], Checkpoint] | None = None  # the place for each name
    scan: Scan | None = None  # of the SNPs, for association
    with_outlook: bool = False  # for the reliabilities of new animals
    began: float = field(default_factory=time.monotonic)

    def model(self, records: Records, relationships: Relationships) -> Model:
        """The model of a fit to these records, with the terms that they call for."""
        specification, records = self.defaults.complete(self.specification, records, self.variances)
        model = self.start.holding(build_model(specification, records, relationships, self.groups))
        return with_unit_residuals(model, list(records.categories))

    def given(self, model: Model) -> Variances | None:
        """The model's variances, unless REML is to estimate them."""
        if self.variances is None:
            return None
        return given_variances(model, self.variances, self.variances_source)


def choose_solver(model: Model, settings: FitSettings) -> Solver:
    """The solver that these settings ask for, or leave best."""
    reml = settings.variances is None
    request = Request(
        settings.solver, settings.reliability, reml, settings.compares_likelihoods, settings.budget
    )
    if settings.scan:
        request = replace(request, scan_seconds=settings.scan.seconds)
    iterations = replace(settings.iterations, seed=settings.seed, reliability=settings.reliability)
    return choose_route(model, request, iterations)


def solver_of(model: Model, records: Records, settings: FitSettings) -> Solver:
    """`choose_solver` for the model of these records, whose traits may be categorical."""
    if not records.categories:
        return choose_solver(model, settings)
    liabilities = liability_model(model, records, settings.specification, settings.estimate)
    linear = choose_solver(liabilities.working, settings)
    return LiabilitySolver(liabilities, linear, reml=settings.variances is None, seed=settings.seed)


def _shared_inverse(
    tasks: list[Task], records: Records, relationships: Relationships, settings: FitSettings
) -> SharedInverse | None:
    """One inverse for these folds, where that is possible and cheaper than a factor for each."""
    if settings.variances is None or not settings.held_out_only:
        return None
    if settings.specification.carriers:  # a fold hides more than the records on its animals
        return None
    if records.categories.keys() & tasks[0].traits:  # each fold weighs the records differently
        return None
    if len(tasks) < 4 or not any(k.dense_size for k in relationships.values()):
        return None
    records = records.of_traits(tasks[0].traits)
    model = settings.model(records, relationships)
    variances = settings.given(model)
    cost = SharedInverse.relative_cost(model, records.animal, [task.visible for task in tasks])
    if variances is None or cost is None or cost > 1:
        return None
    if direct_route(model).solver is not RecordSpace:
        return None
    is_exact = isinstance(choose_solver(model, settings), RecordSpace)
    return SharedInverse(model, variances) if is_exact else None


def _checkpoint(
    task: Task, model: Model, solver: Solver, settings: FitSettings
) -> FitCheckpoint | None:
    if settings.checkpoints is None:
        return None
    name = f"{task.name}, weight {settings.weight:g}" if settings.n_settings > 1 else task.name
    # A limit on the iterations is no part of it, so a run that met one can go on with a higher.
    iterations = replace(settings.iterations, max_iterations=0, seed=settings.seed)
    groups = settings.specification.groups
    choices = (
        solver.name,
        settings.variances,
        settings.start.values,
        iterations,
        groups,
        settings.estimate,
    )
    fingerprint = cache(partial(model_fingerprint, model, choices))
    return FitCheckpoint(settings.checkpoints, name, fingerprint, settings.began)


def _fit_task(
    task: Task, relationships: Relationships, settings: FitSettings, shared: SharedInverse | None
) -> Fit:
    records = task.records()
    model = settings.model(records, relationships)
    variances = settings.given(model)
    if unused := settings.start.unused(model, is_fold=task.scheme is not None):
        log.warning(f"{settings.start.origin}: the model of {task.name} has no {some(unused)}")
    solver = (
        FoldSolver(model, shared, task.visible) if shared else solver_of(model, records, settings)
    )
    stated = replace(solver.model, values=model.values) if records.categories else solver.model
    solver.checkpoint = _checkpoint(task, stated, solver, settings)
    log.debug(
        f"{task.name}: {len(model):,} records, {model.n_fixed:,} fixed effects; {solver.name}"
    )
    wanted = task.held_out if task.scheme is not None and settings.held_out_only else None
    try:
        result = fit(
            solver,
            variances,
            start=settings.start.matrices(solver.model),
            accuracy_of=NOBODY if settings.reliability == "none" else wanted,
            max_iterations=settings.max_iterations,
            scan=settings.scan,
            with_outlook=settings.with_outlook,
        )
        if isinstance(solver, LiabilitySolver):
            return liability_fit(solver, result, with_errors=settings.reliability != "none")
        return result
    except GenopredError as error:
        if task.scheme is not None:
            error.args = (f"{task.scheme} fold {task.fold}: {error}",)
        raise


def _check_records(records: Records, settings: FitSettings) -> None:
    """Refuse what no fit to these records could do, and say what they add to the model."""
    if settings.variances is None:
        refuse_sums(records)
    name = "+".join(records.traits)
    complete, _ = settings.defaults.complete(settings.specification, records, settings.variances)
    for term in complete.random:
        if term in settings.specification.random:
            continue
        if term.name == PERMANENT and settings.defaults.permanent is None:
            log.info(f"{name}: the animals' permanent environment is fitted")
        if term.undetermined:
            log.info(
                f"{some(sorted(term.undetermined))} is not repeated: of its permanent and "
                "residual variances, only the sum is determined"
            )
        if term.name == UNKNOWN_DAM:
            log.info(f"{name}: dams outside the model have the effect {UNKNOWN_DAM}")


def fit_tasks(
    tasks: list[Task], records: Records, relationships: Relationships, settings: FitSettings
) -> Iterator[tuple[Task, Fit]]:
    """Each task with its fit, in order. `records` are those from which the tasks were planned."""
    for traits in dict.fromkeys(task.traits for task in tasks):
        _check_records(records.of_traits(traits), settings)
    for relationship in relationships.values():
        require_definite(relationship)
    budget = Budget()
    if additive := relationships.get(ADDITIVE):
        budget = Budget.of_run(tasks, additive, settings.n_settings, settings.held_out_only)
    if settings.scan:
        budget.kept += settings.scan.memory(tasks, settings.n_settings)
    specification = settings.specification.settled(records)  # every fold has the same bases
    settings = replace(settings, specification=specification, budget=budget)
    small = all(
        k.dense_size <= _SMALL_DENSE and k.size <= _SMALL_SPARSE for k in relationships.values()
    )
    pending: list[tuple[Task, SharedInverse | None]] = []

    def finish() -> Iterator[tuple[Task, Fit]]:
        fits = parallel.map_in_threads(
            lambda job: _fit_task(job[0], relationships, settings, job[1]),
            pending,
            uses_blas=True,
            at_most=budget.fits_at_once(min(len(pending), parallel.threads())),
        )
        yield from zip([task for task, _ in pending], fits, strict=True)
        pending.clear()

    for _, group in groupby(tasks, key=lambda task: task.traits):
        folds = list(group)
        shared = _shared_inverse(folds, records, relationships, settings)
        for task in folds:
            pending.append((task, shared))
            # The first runs alone, because it forms the matrices that the others share.
            if task is tasks[0] or shared or not small or len(pending) >= 2 * parallel.threads():
                yield from finish()
    yield from finish()

"""The model of one task, in the one order of records and terms that its chain may depend on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from genopred.core.arrays import Floats, Ints
from genopred.core.errors import InputError
from genopred.data.categories import Categories
from genopred.data.records import Covariate, Records
from genopred.inference.mcmc.liability import LiabilityStart
from genopred.inference.mcmc.panel import SamplerGenotypes
from genopred.inference.mcmc.polygenic import POLYGENIC, PanelPedigree
from genopred.inference.mcmc.priors import Priors
from genopred.inference.mcmc.problem import Problem, make_problem
from genopred.inference.mcmc.settings import ChainSettings
from genopred.model.build import build_model
from genopred.model.model import GENETIC, PERMANENT, RESIDUAL
from genopred.model.shorthands import Defaults
from genopred.model.specification import ADDITIVE, Specification
from genopred.model.tasks import Task
from genopred.relationships.relationship import Relationship


def with_permanent(
    specification: Specification,
    task: Task,
    settings: ChainSettings,
    priors: Mapping[str, Priors],
    asked: bool | None,
) -> Specification:
    """With the animal's permanent environment as its last term, if `asked` or the task needs it.

    That is judged from the task's training records alone.
    """
    records = task.records()
    name_is_taken = any(factor.name == PERMANENT for factor in records.random)
    with_mean = [t for t in task.traits if PERMANENT in priors[t].means and not name_is_taken]
    given = None
    if with_mean:
        given = [(PERMANENT, trait, trait) for trait in with_mean]
    elif settings.fix_variances and all(
        GENETIC in priors[t].means and (RESIDUAL in priors[t].means or t in records.categories)
        for t in task.traits
    ):
        given = []
    defaults = Defaults(permanent=asked, unknown_dams=False)
    completed, _ = defaults.complete(specification, records, given)
    added = [term for term in completed.random if term not in specification.random]
    if not added:
        return specification
    if not with_mean and all(records.counts(trait).max() < 2 for trait in task.traits):
        raise InputError(
            f"{task.name}: no animal has two records, so the data cannot separate a permanent "
            "environment from the residual; leave out --permanent, or give --var-permanent"
        )
    if name_is_taken:
        raise InputError(f"--random {PERMANENT}: the results use that name; rename the column")
    return replace(specification, random=[*specification.random, *added])


def _sorted_records(records: Records, panel: SamplerGenotypes) -> Records:
    """By animal, then by all else that they hold: the order of the file must not reach a chain."""
    keys: list[Ints | Floats] = [
        variable.values if isinstance(variable, Covariate) else variable.codes
        for variable in (*records.others, *records.random, *records.fixed, *records.covariates)
    ]
    keys += [*records.weights.T, *records.values.T, panel.place[records.animal]]
    return records.take(np.lexsort(keys))


def _task_records(task: Task, panel: SamplerGenotypes) -> Records:
    """A task's records in the sampler's order, with a row for each that a row stands for."""
    records = task.records()
    if records.copies is not None:
        rows = np.arange(len(records)).repeat(records.copies)
        records = replace(records.take(rows), copies=None)
    return _sorted_records(records, panel)


def task_problem(
    specification: Specification,
    task: Task,
    panel: SamplerGenotypes,
    settings: ChainSettings,
    priors: Mapping[str, Priors],
    pedigree: PanelPedigree | None = None,
) -> Problem:
    """A task's layout. `ADDITIVE` stands for the SNPs of `panel`, `POLYGENIC` for `pedigree`."""
    records = _task_records(task, panel)
    relationships: dict[str, Relationship] = {ADDITIVE: panel.relationship}
    if pedigree:
        relationships[POLYGENIC] = pedigree
    model = build_model(specification, records, relationships)
    categorical = [trait for trait in task.traits if trait in records.categories]
    liability = LiabilityStart(Categories.of(records, categorical[0])) if categorical else None
    return make_problem(model, panel, settings, priors, liability)

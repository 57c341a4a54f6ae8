"""genopred validate"""

import logging
from collections.abc import Callable

import numpy as np

from genopred import parallel
from genopred.cli import validation_output as output
from genopred.cli.console import progress
from genopred.cli.run import Run
from genopred.cli.validation_options import ValidationOptions
from genopred.cli.validation_samples import Job, Sampler
from genopred.errors import ConvergenceError, InputError
from genopred.matching import first_repeat, positions
from genopred.pedigree.pedigree import Pedigree
from genopred.validation import methods
from genopred.validation.moments import Estimate
from genopred.validation.summary import Result, comparisons, fold_means

log = logging.getLogger(__name__)

Estimates = dict[str, Estimate]

_NOTHING = Estimate(np.nan, np.nan)

_FROM_MOMENTS: dict[str, Callable[[methods.Sample], Estimates]] = {
    "correlation": methods.correlation,
    "reliability": methods.reliability,
    "truth": methods.truth,
    "lr": methods.linear_regression,
}


class Parameters(ValidationOptions):
    pass


def _bivariate(job: Job, pedigree: Pedigree, independent: bool, run: Run) -> Estimates | str:
    from genopred.validation.bivariate import bivariate  # the other methods need no engine

    ids = job.sample.responses.ids
    if repeated := first_repeat(ids):
        raise InputError(
            f"'{ids[repeated[0]]}' has several records of {job.series.response}; "
            "the bivariate model takes one for each animal, such as a deregressed proof"
        )
    try:
        fit = bivariate(job.sample, pedigree, positions(ids, pedigree.ids), independent)
    except InputError as error:
        return str(error).split(";")[0]
    except ConvergenceError as error:
        raise ConvergenceError(f"{job.describe()}: {str(error).split(';')[0]}") from error
    if "genetic" in fit.convergence.boundary:
        log.warning(f"{job.describe()}: the genetic covariances lie on the boundary")
    record = {"iterations": fit.convergence.iterations, "boundary": fit.convergence.boundary}
    run.summary["bivariate"][job.describe()] = record
    return fit.estimates


def _results(
    job: Job, pedigree: Pedigree | None, independent: bool, run: Run
) -> list[Result] | str:
    """The fold's statistics, or the reason why it has none."""
    responses = job.sample.responses
    animals = responses.ids[np.unique(responses.records.animal, return_index=True)[1]]
    if len(animals) < methods.FEWEST_ANIMALS:
        return f"only {len(animals)} animals have both a prediction and a response"
    if job.method == "bivariate":
        assert pedigree
        estimates = _bivariate(job, pedigree, independent, run)
    else:
        estimates = _FROM_MOMENTS[job.method](job.sample)
    if isinstance(estimates, str):
        return estimates
    if np.isnan(estimates["accuracy"].value):
        return "predictions and responses must vary"
    if job.sample.is_flat:
        log.warning(
            f"{job.describe()} has no slope or intercept: the predictions hardly vary, "
            "as when the fit found no genetic variance"
        )
        estimates |= {name: _NOTHING for name in ("slope", "intercept") if name in estimates}
    return [
        Result(job.series, job.fold, job.method, name, estimate, len(responses.ids), animals)
        for name, estimate in estimates.items()
    ]


def _gathered(jobs: list[Job], outcomes: list[list[Result] | str]) -> list[Result]:
    if all(isinstance(outcome, str) for outcome in outcomes):
        raise InputError(f"nothing can be validated. {jobs[0].describe()}: {outcomes[0]}")
    results = []
    for job, outcome in zip(jobs, outcomes, strict=True):
        if isinstance(outcome, str):
            log.warning(f"{job.describe()} is left out of the mean: {outcome}")
            n = len(job.sample.prediction)
            outcome = [Result(job.series, job.fold, job.method, "accuracy", _NOTHING, n)]
        results += outcome
    return results


def _read_jobs(parameters: Parameters, run: Run) -> tuple[list[Job], Pedigree | None]:
    file = parameters.read_pedigree(parameters.pedigree, run) if parameters.pedigree else None
    founders = file.pedigree.ids[file.pedigree.is_founder] if file else None
    jobs = list(Sampler(parameters, run, founders).jobs())
    if not (file and (fitted := [job for job in jobs if job.method == "bivariate"])):
        return jobs, None
    run.summary["bivariate"] = dict.fromkeys(job.describe() for job in fitted)
    ids = np.concatenate([job.sample.responses.ids for job in fitted])
    return jobs, parameters.pedigree_for(file, ids, parameters.phenotypes, run)[0].pedigree


def execute(parameters: Parameters, run: Run) -> None:
    jobs, pedigree = _read_jobs(parameters, run)
    with progress("validating", len(jobs)) as advance:

        def validate(job: Job) -> list[Result] | str:
            outcome = _results(job, pedigree, parameters.independent_residuals, run)
            advance(1)
            return outcome

        results = _gathered(jobs, parallel.side_by_side(validate, jobs, uses_blas=True))
    means = fold_means(results)
    run.table("validation.tsv", output.validation_table(results + means), main=True)
    if compared := list(comparisons(results)):
        run.table("comparisons.tsv", output.comparison_table(compared, output.used_labels(results)))
    output.show(means)

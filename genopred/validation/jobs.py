"""Applies a method to each fold, and leaves out those that have no answer."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from genopred import parallel
from genopred.arrays import Advance, no_progress
from genopred.errors import ConvergenceError, InputError, some
from genopred.matching import first_repeat, positions
from genopred.pedigree.pedigree import Pedigree
from genopred.validation import methods
from genopred.validation.methods import Sample
from genopred.validation.moments import Estimate
from genopred.validation.samples import Job
from genopred.validation.summary import Result

log = logging.getLogger(__name__)

_NOTHING = Estimate(np.nan, np.nan)
_SMALL_SHARE, _AMPLE_FOLD = 0.25, 100  # a fold is small below both: of the mean size, and animals
_NARROW_SHARE = 0.2  # of the spread of predictions in the median fold
_ON_BOUNDARY = (
    "the genetic covariances lie on the boundary, so the accuracy says little, and yet counts in "
    "the mean and its tests; use fewer folds or another method"
)
_FLAT = (
    "these folds are left out of every model's mean slope and intercept, as their predictions "
    "hardly vary (did the fit find no variance?)"
)

_FROM_MOMENTS: dict[str, Callable[[Sample], dict[str, Estimate]]] = {
    "correlation": methods.correlation,
    "reliability": methods.reliability,
    "truth": methods.truth,
    "lr": methods.linear_regression,
}


@dataclass(frozen=True)
class _Outcome:
    estimates: dict[str, Estimate] = field(default_factory=lambda: {"accuracy": _NOTHING})
    failure: str = ""  # why there is no estimate
    notes: tuple[str, ...] = ()  # why the estimates need care
    convergence: dict[str, Any] | None = None


def _bivariate(job: Job, pedigree: Pedigree, independent: bool) -> _Outcome:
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
        return _Outcome(failure=str(error).split(";")[0])
    except ConvergenceError as error:
        raise ConvergenceError(f"{job.describe()}: {str(error).split(';')[0]}") from error
    notes = (_ON_BOUNDARY,) * ("genetic" in fit.convergence.boundary)
    record = {"iterations": fit.convergence.iterations, "boundary": fit.convergence.boundary}
    return _Outcome(fit.estimates, notes=notes, convergence=record)


def _outcome(job: Job, pedigree: Pedigree | None, independent: bool) -> _Outcome:
    if len(job.sample.animals) < methods.FEWEST_ANIMALS:
        fewest = methods.FEWEST_ANIMALS
        return _Outcome(failure=f"under {fewest} animals have both a prediction and a response")
    if job.method == "bivariate":
        assert pedigree
        outcome = _bivariate(job, pedigree, independent)
    else:
        outcome = _Outcome(_FROM_MOMENTS[job.method](job.sample))
    if np.isnan(outcome.estimates["accuracy"].value):
        return _Outcome(failure=outcome.failure or "predictions and responses must vary")
    if not job.sample.is_flat:
        return outcome
    undefined = {name: _NOTHING for name in ("slope", "intercept") if name in outcome.estimates}
    return replace(outcome, estimates=outcome.estimates | undefined, notes=(*outcome.notes, _FLAT))


def _warn_of_small_folds(jobs: Sequence[Job]) -> None:
    sizes: dict[tuple, dict[str, int]] = defaultdict(dict)
    for job in jobs:
        sizes[job.series, job.method][job.fold] = len(job.sample.animals)
    small = {}
    for (series, _), folds in sizes.items():
        limit = min(_AMPLE_FOLD, _SMALL_SHARE * sum(folds.values()) / len(folds))
        for fold, size in folds.items():
            if methods.FEWEST_ANIMALS <= size < limit:
                small[f"{series.scheme} fold {fold} has {size}"] = True
    if small:
        log.warning(
            "the mean counts every fold alike, and some have few animals with a response: "
            f"{some(list(small))}. Choose folds with --fold, or make them again: with a pcn or pcg "
            "scheme if their sizes differ, with cluster --ids if many animals have no record"
        )


def _warn_of_narrow_folds(jobs: Sequence[Job]) -> None:
    folds = defaultdict(list)
    for job in jobs:
        if len(job.sample.animals) >= methods.FEWEST_ANIMALS and not job.sample.is_flat:
            folds[job.series, job.method].append((job, job.sample.prediction.std()))
    narrow = []
    for each in folds.values():
        usual = np.median([spread for _, spread in each])
        narrow += [f"({job.describe()})" for job, spread in each if spread < _NARROW_SHARE * usual]
    if narrow:
        log.warning(
            "the mean slope says little, as some folds' predictions vary far less than the others' "
            f"(give the fit --variances, so that all folds share them): {some(narrow)}"
        )


def validate(
    jobs: Sequence[Job],
    pedigree: Pedigree | None = None,
    independent_residuals: bool = True,
    advance: Advance = no_progress,
) -> tuple[list[Result], dict[str, Any]]:
    """The statistics of every job, and how each bivariate fit converged."""

    def run(job: Job) -> _Outcome:
        outcome = _outcome(job, pedigree, independent_residuals)
        advance(1)
        return outcome

    at_once = None if pedigree else 1  # moments are too quick to gain from threads
    outcomes = parallel.side_by_side(run, jobs, uses_blas=True, at_most=at_once)
    if all(outcome.failure for outcome in outcomes):
        raise InputError(f"nothing can be validated. {jobs[0].describe()}: {outcomes[0].failure}")
    results, notes, fits = [], defaultdict(list), {}
    for job, outcome in zip(jobs, outcomes, strict=True):
        n, animals = len(job.sample.prediction), job.sample.animals
        results += [
            Result(job.series, job.fold, job.method, name, estimate, n, animals)
            for name, estimate in outcome.estimates.items()
        ]
        left_out = outcome.failure and f"left out of every model's mean, as {outcome.failure}"
        for note in [left_out] if left_out else outcome.notes:
            notes[note].append(f"({job.describe()})")
        if job.method == "bivariate":
            fits[job.describe()] = outcome.convergence
    for note, names in notes.items():
        log.warning(f"{note}: {some(names, 10)}")
    _warn_of_small_folds(jobs)
    _warn_of_narrow_folds(jobs)
    return results, fits

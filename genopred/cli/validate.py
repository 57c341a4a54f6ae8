"""genopred validate"""

import logging
from collections.abc import Callable

import numpy as np

from genopred.cli import validation_output as output
from genopred.cli.console import progress
from genopred.cli.run import Run
from genopred.cli.validation_options import ValidationOptions
from genopred.cli.validation_samples import Job, Sampler
from genopred.errors import InputError
from genopred.validation import methods
from genopred.validation.moments import Estimate
from genopred.validation.summary import Result, comparisons, fold_means

log = logging.getLogger(__name__)

Method = Callable[[methods.Sample], dict[str, Estimate]]

_METHODS: dict[str, Method] = {
    "correlation": methods.correlation,
    "reliability": methods.reliability,
    "truth": methods.truth,
    "lr": methods.linear_regression,
}


class Parameters(ValidationOptions):
    pass


def _results(job: Job, method: Method) -> list[Result]:
    responses = job.sample.responses
    animals = responses.ids[np.unique(responses.records.animal, return_index=True)[1]]
    enough = len(animals) >= methods.FEWEST_ANIMALS
    estimates = method(job.sample) if enough else {"accuracy": Estimate(np.nan, np.nan)}
    if np.isnan(estimates["accuracy"].value):
        cause = "predictions or responses do not vary" if enough else f"{len(animals)} animals"
        log.warning(f"{job.describe()}: no accuracy ({cause}), so it is left out of the mean")
    return [
        Result(job.series, job.fold, job.method, name, estimate, len(responses.ids), animals)
        for name, estimate in estimates.items()
    ]


def execute(parameters: Parameters, run: Run) -> None:
    jobs = list(Sampler(parameters, run, None).jobs())
    results = []
    with progress("validating", len(jobs)) as advance:
        for job in jobs:
            results += _results(job, _METHODS[job.method])
            advance(1)
    if all(np.isnan(result.estimate.value) for result in results):
        raise InputError(
            f"nothing can be validated: a fold needs {methods.FEWEST_ANIMALS} animals with both "
            "a prediction and a response, and each must vary"
        )
    means = fold_means(results)
    run.table("validation.tsv", output.validation_table(results + means), main=True)
    if compared := list(comparisons(results)):
        run.table("comparisons.tsv", output.comparison_table(compared, output.used_labels(results)))
    run.summary["validated_folds"] = len(jobs)
    output.show(means)

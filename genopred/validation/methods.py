"""The validation methods that need no more than moments."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genopred.adjustment import residuals
from genopred.arrays import Floats, Labels, Mask
from genopred.validation.moments import Estimate, Moments
from genopred.validation.responses import Responses

FEWEST_ANIMALS = 4  # with one left out, a correlation of the rest still means something
_LEAST_SPREAD = 1e-3  # of the responses' standard deviation


@dataclass(frozen=True)
class Sample:
    """The records of one fold, each with its animal's prediction."""

    responses: Responses
    prediction: Floats
    expected_reliability: Floats
    baseline: Floats | None = None  # another model's prediction
    prediction_base: float = 0.0
    response_base: float = 0.0

    @cached_property
    def animals(self) -> Labels:
        records = self.responses.records
        return records.ids[np.unique(records.animal)]

    @property
    def is_flat(self) -> bool:
        """Such predictions still rank the animals, but a slope on them is a division by zero."""
        return bool(self.prediction.std() < _LEAST_SPREAD * self.responses.adjusted.std())

    def take(self, rows: Mask) -> "Sample":
        return replace(
            self,
            responses=self.responses.take(rows),
            prediction=self.prediction[rows],
            expected_reliability=self.expected_reliability[rows],
            baseline=None if self.baseline is None else self.baseline[rows],
        )

    def equal_moments(self, n_fitted: int = 1) -> Moments:
        return Moments(self.responses.records.animal, np.ones(len(self.prediction)), n_fitted)

    def centred(self) -> tuple[Floats, Floats]:
        """The unadjusted response and the prediction, each on its base."""
        return self.responses.values - self.response_base, self.prediction - self.prediction_base


def correlation(sample: Sample) -> dict[str, Estimate]:
    response, prediction = sample.responses.adjusted, sample.prediction
    moments = Moments(sample.responses.records.animal, sample.responses.weights)
    return moments.estimates(
        accuracy=moments.correlation(response, prediction),
        slope=moments.slope(response, prediction),
        intercept=moments.intercept(response, prediction),
    )


def reliability(sample: Sample) -> dict[str, Estimate]:
    """The squared correlation with proofs, over the proofs' mean reliability."""
    response, prediction = sample.responses.adjusted, sample.prediction
    moments = sample.equal_moments()
    proofs = moments.mean(sample.responses.reliabilities)
    accuracy = moments.correlation(response, prediction) / np.sqrt(proofs)
    statistics = {
        "accuracy": accuracy,
        "reliability": accuracy**2,
        "slope": moments.slope(response, prediction),
    }
    if np.isfinite(sample.expected_reliability).all():
        statistics["expected_reliability"] = moments.mean(sample.expected_reliability)
    return moments.estimates(**statistics)


def _level(sample: Sample) -> dict[str, Estimate]:
    response, prediction = sample.centred()
    moments = sample.equal_moments()
    return moments.estimates(
        intercept=moments.intercept(response, prediction), bias=moments.mean(prediction - response)
    )


def truth(sample: Sample) -> dict[str, Estimate]:
    """Against true breeding values, with the effects taken out of both within the fold."""
    effects, equal = sample.responses.records, np.ones(len(sample.prediction))
    true, rank = residuals(effects, sample.responses.values, equal)
    prediction, _ = residuals(effects, sample.prediction, equal)
    moments = sample.equal_moments(rank)
    accuracy = moments.correlation(true, prediction)
    r2 = accuracy**2
    statistics = {"accuracy": accuracy, "slope": moments.slope(true, prediction), "r2": r2}
    if sample.baseline is not None:
        baseline = moments.correlation(true, residuals(effects, sample.baseline, equal)[0]) ** 2
        unexplained = r2 * baseline + 1 - 2 * baseline
        statistics["marginal_r2"] = (r2 - baseline) / np.where(unexplained, unexplained, np.nan)
    return moments.estimates(**statistics) | _level(sample)


def linear_regression(sample: Sample) -> dict[str, Estimate]:
    """Legarra and Reverter's method: the response is the evaluation with the whole data."""
    whole, partial = sample.responses.adjusted, sample.prediction
    moments = sample.equal_moments()
    ratio = moments.correlation(whole, partial)
    slope = moments.slope(whole, partial)
    return moments.estimates(accuracy=ratio, ratio=ratio, slope=slope) | _level(sample)

"""Averages over folds, and paired comparisons."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from genopred.arrays import Labels
from genopred.validation.moments import Estimate, jackknife_se

MEAN = "mean"
COMPARED = ("model", "trait", "response", "scheme", "setting")


@dataclass(frozen=True)
class Series:
    """What the folds that are averaged have in common."""

    trait: str
    response: str
    scheme: str
    setting: str = ""
    model: str = ""
    group: str = ""


@dataclass(frozen=True)
class Result:
    series: Series
    fold: str
    method: str
    statistic: str
    estimate: Estimate
    n: int
    animals: Labels | None = None  # in the order of the estimate's `leave_one_out`


@dataclass(frozen=True)
class Comparison:
    first: Result
    second: Result
    factor: str
    pairs: str  # what was paired: "folds" or "animals"
    n: int
    difference: float
    se: float
    p: float


def _by_series(results: Sequence[Result]) -> list[list[Result]]:
    grouped = defaultdict(list)
    for result in results:
        grouped[result.series, result.method, result.statistic].append(result)
    return list(grouped.values())


def _usable(folds: Sequence[Result]) -> dict[str, Result]:
    return {result.fold: result for result in folds if np.isfinite(result.estimate.value)}


def _mean(values: Sequence[float]) -> Estimate:
    return Estimate(float(np.mean(values)), float(np.std(values, ddof=1) / np.sqrt(len(values))))


def _rivals(result: Result) -> tuple[object, ...]:
    series = result.series
    trait = "" if series.model else series.trait  # models may have their own names for it
    return replace(series, trait=trait, model="", setting=""), result.method


def fold_means(results: Sequence[Result]) -> list[Result]:
    """The plain mean of each statistic over the folds that have it, with its standard error.

    A fold that lacks a statistic in one model or setting is left out of its rivals' means too.
    """
    means, every = [], _by_series(results)
    failed: dict[object, set[str]] = defaultdict(set)
    for folds in every:
        if sound := _usable(folds):
            failed[_rivals(folds[0]), folds[0].statistic] |= {r.fold for r in folds} - set(sound)
    for folds in every:
        usable, rivals = list(_usable(folds).values()), _rivals(folds[0])
        spoilt = failed[rivals, "accuracy"] | failed[rivals, folds[0].statistic]
        usable = [result for result in usable if result.fold not in spoilt] or usable or folds[:1]
        values = [result.estimate.value for result in usable]
        estimate = _mean(values) if len(usable) > 1 else usable[0].estimate
        means.append(replace(folds[0], fold=MEAN, estimate=estimate, n=sum(r.n for r in usable)))
    return means


def _differing_factor(first: Series, second: Series) -> str | None:
    differing = [name for name in COMPARED if getattr(first, name) != getattr(second, name)]
    if "trait" in differing and "response" in differing:
        differing.remove("trait")  # each response validates the fit that was trained on it
    elif "trait" in differing and "model" in differing:
        differing.remove("trait")  # a model of proofs has its own name for the trait
    if "model" in differing and "setting" in differing and not (first.setting and second.setting):
        differing.remove("setting")  # a model without settings meets each setting of another
    return differing[0] if len(differing) == 1 else None


def _paired(first: list[Result], second: list[Result]) -> tuple[str, int, Estimate] | None:
    ours, theirs = _usable(first), _usable(second)
    # Within a scheme the folds are the same animals, so one that either series lacks is left out.
    same_folds = first[0].series.scheme == second[0].series.scheme or ours.keys() == theirs.keys()
    ours = {fold: result for fold, result in ours.items() if fold in theirs}
    if not (same_folds and ours):
        return None
    differences = [ours[fold].estimate.value - theirs[fold].estimate.value for fold in ours]
    if len(differences) > 1:
        return "folds", len(differences), _mean(differences)
    (one,) = ours.values()
    other = theirs[one.fold]
    left, right = one.estimate.leave_one_out, other.estimate.leave_one_out
    if left is None or right is None or one.animals is None or other.animals is None:
        return None
    if not np.array_equal(one.animals, other.animals):
        return None
    return "animals", len(left), Estimate(differences[0], jackknife_se(left - right))


def comparisons(results: Sequence[Result]) -> Iterator[Comparison]:
    """Each two series that differ in one thing, paired over folds, or in one fold over animals."""
    alike = defaultdict(list)
    for folds in _by_series(results):
        if (folds[0].method, folds[0].statistic) == ("correlation", "intercept"):
            continue  # it moves with each model's base
        alike[folds[0].series.group, folds[0].method, folds[0].statistic].append(folds)
    for first, second in (pair for each in alike.values() for pair in combinations(each, 2)):
        factor = _differing_factor(first[0].series, second[0].series)
        if factor and (paired := _paired(first, second)):
            from scipy.special import stdtr

            pairs, n, estimate = paired
            p = 2 * stdtr(n - 1, -abs(estimate.value) / estimate.se) if estimate.se > 0 else np.nan
            yield Comparison(first[0], second[0], factor, pairs, n, estimate.value, estimate.se, p)

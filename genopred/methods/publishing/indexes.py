"""Weighted sums of breeding values, with their reliabilities: total maternal values and indexes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from genopred.core.arrays import Floats, labels
from genopred.core.matching import positions
from genopred.data.error_blocks import ErrorBlocks, merit_name
from genopred.data.merits import Merit, Merits
from genopred.methods.publishing.joining import at_rows
from genopred.methods.publishing.scales import points_per_unit
from genopred.model.model import MATERNAL

TOTAL_MATERNAL = "total_maternal"


def _variance_of_sum(merits: Merits, deviations: Mapping[str, Floats | float]) -> Floats:
    """From each part's weighted standard deviation, if they have the genetic correlations."""
    total = np.zeros(np.shape(next(iter(deviations.values()))))
    for first, second in product(deviations, repeat=2):
        if correlation := merits.correlation(first, second):
            total += correlation * deviations[first] * deviations[second]
    return total


def _implied_errors(merits: Merits, weights: Mapping[str, float]) -> tuple[Floats, Floats]:
    """The PEV and prior variance of a sum, where only those of its parts are known."""
    parts = [(merits.by_name[name], weight) for name, weight in weights.items()]
    pev = _variance_of_sum(merits, {m.name: weight * np.sqrt(m.pev) for m, weight in parts})
    prior = _variance_of_sum(merits, {m.name: weight * np.sqrt(m.prior) for m, weight in parts})
    return pev, prior


def _like_the_fit(
    merits: Merits, weights: Mapping[str, float], model: ErrorBlocks
) -> tuple[Floats, Floats]:
    """As `_implied_errors`, for calves whose EBVs correlate as those of their `model` do."""
    pev, prior = _implied_errors(merits, weights)
    if not len(model.ids):
        return pev, prior
    places = positions(labels(weights), model.names)
    covariances = model.of_estimates[np.ix_(places, places)]
    deviations = np.sqrt(covariances.diagonal().clip(np.finfo(float).tiny))
    parts = [(merits.by_name[name], weight) for name, weight in weights.items()]
    own = np.array([weight * np.sqrt((m.prior - m.pev).clip(0)) for m, weight in parts])
    correlations = (covariances / deviations / deviations[:, None]).clip(-1, 1)
    return (prior - (own * (correlations @ own)).sum(axis=0)).clip(0), prior


def _errors(merits: Merits, weights: Mapping[str, float]) -> tuple[Floats, Floats]:
    """The PEV and prior variance of a sum. Those of separate models add up."""
    total, rest = np.zeros((2, len(merits.ids))), dict(weights)
    for model, rows in merits.blocks:
        if own := {name: rest.pop(name) for name in model.names if name in rest}:
            found = np.array([at_rows(values, rows) for values in model.of_sum(own)])
            total += (
                found
                if (rows >= 0).all()
                else np.where(rows >= 0, found, _like_the_fit(merits, own, model))
            )
    if rest:
        total += _implied_errors(merits, rest)
    return total[0], total[1]


def weighted_sum(merits: Merits, name: str, weights: Mapping[str, float]) -> Merit:
    """A sum of values, which may themselves be sums. An animal needs every one of them."""
    plain: dict[str, float] = defaultdict(float)
    for part, weight in weights.items():
        for each, share in (merits.by_name[part].weights or {part: 1.0}).items():
            plain[each] += weight * share
    parts = [(merits.by_name[part], weight) for part, weight in plain.items()]
    pev, prior = _errors(merits, plain)
    deviations = {merit.name: weight * np.sqrt(merit.variance) for merit, weight in parts}
    return Merit(
        name,
        trait="",
        ebv=np.sum([weight * merit.ebv for merit, weight in parts], axis=0),
        pev=pev,
        reliability=np.clip(1 - pev / np.where(prior > 0, prior, np.nan), 0, 1),
        evaluated=np.sum([weight * merit.evaluated for merit, weight in parts], axis=0),
        n_records=np.fmax.reduce([merit.n_records for merit, _ in parts]),
        variance=float(_variance_of_sum(merits, deviations)),
        is_exact=all(merit.is_exact for merit, _ in parts),
        weights=dict(plain),
        stated=dict(weights),
    )


def add_total_maternal(merits: Merits) -> None:
    """Beside each maternal value, all that a cow gives her calf: that and half her direct one."""
    ordered = {}
    for name, merit in merits.by_name.items():
        ordered[name] = merit
        direct = merit_name(merit.trait, "", merit.at)
        total = merit_name(merit.trait, TOTAL_MATERNAL, merit.at)
        if merit.effect == MATERNAL and direct in merits.by_name and total not in merits.by_name:
            ordered[total] = replace(
                weighted_sum(merits, total, {name: 1.0, direct: 0.5}),
                trait=merit.trait,
                effect=TOTAL_MATERNAL,
                at=merit.at,
                liability=merit.liability,
            )
    merits.by_name = ordered


def economic_index(merits: Merits, name: str, weights: Mapping[str, float]) -> Merit:
    """An index. The weight of a categorical trait is that of a percentage point."""
    per_unit = {part: w * points_per_unit(merits.by_name[part]) for part, w in weights.items()}
    return replace(weighted_sum(merits, name, per_unit), stated=dict(weights))

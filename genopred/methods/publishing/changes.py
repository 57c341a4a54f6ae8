"""A run beside the one before: how well they agree, and which animals moved too far."""

import json
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from genopred.core import normal
from genopred.core.arrays import Floats, Ints, Labels, Mask, labels
from genopred.core.matching import positions
from genopred.data.merits import Merits, Snapshot, Standing
from genopred.methods.publishing.indexes import weighted_sum
from genopred.methods.publishing.joining import at_rows
from genopred.methods.publishing.summaries import ByYear, sum_over_progeny

# The least variance, in genetic ones, by which EBVs move without news. It is larger where
# reliabilities are approximate, or where new genotypes change all relationships a little.
_LEAST_UNREST, _LEAST_ROUGH_UNREST = 0.0003, 0.01
_ENOUGH_FOR_UNREST = 200  # animals, so that a few faults cannot pass for it
_LEARNT_LEAST, _CALM = 0.25, 0.9  # shares of the animals, and of those


def snapshot_of(merits: Merits, parents: Ints) -> Snapshot:
    """What a comparison needs of these values."""
    standings = {
        name: Standing(
            merit.ebv.astype(np.float32),
            merit.pev.astype(np.float32),
            merits.records_behind(merit).astype(np.float32),
            merit.variance,
            merit.is_exact,
            ",".join(f"{part}={weight:.6g}" for part, weight in sorted(merit.stated.items())),
            json.dumps(merit.weights),
        )
        for name, merit in merits.by_name.items()
    }
    return Snapshot(merits.ids, parents, merits.genotyped.astype(np.float32), standings)


def reweighted(before: Snapshot, merits: Merits) -> Snapshot:
    """With the present weights in its sums: those of liabilities follow each run's incidence.

    An earlier PEV changes with the weights by as much as the present one does.
    """
    standings = dict(before.standings)
    for name, merit in merits.by_name.items():
        if merit.weights and {name, *merit.weights} <= standings.keys():
            parts = [weight * standings[part].ebv for part, weight in merit.weights.items()]
            old = standings[name]._replace(ebv=np.sum(parts, axis=0))
            weights = json.loads(old.weights)
            if weights.keys() == merit.weights.keys() and weights != merit.weights:
                as_before = weighted_sum(merits, name, weights)
                factor = merit.pev / np.where(as_before.pev > 0, as_before.pev, np.nan)
                old = old._replace(
                    pev=old.pev * at_rows(factor, positions(before.ids, merits.ids)),
                    variance=old.variance * merit.variance / (as_before.variance or 1),
                )
            standings[name] = old
    return before._replace(standings=standings)


class Moves(NamedTuple):
    """The animals that moved too far, the farthest first."""

    animals: Ints
    z: Floats  # each one's move, in standard deviations of what was to be expected
    reasons: Labels
    judged: int  # the animals that had a reliability in both runs
    unrest: float  # in genetic SD: by how much all moved, if that is more than usual; else 0


def _unrest(change: Floats, gain: Floats) -> float:
    """The variance of moves that no `gain` explains: other variances, or genotypes imputed anew.

    With it, the animals that learnt least pass a limit no more often than chance has them do.
    """
    if len(gain) < _ENOUGH_FOR_UNREST:
        return 0
    beyond = (change / normal.quantile(np.array((1 + _CALM) / 2))) ** 2 - gain
    return float(np.quantile(beyond[gain <= np.quantile(gain, _LEARNT_LEAST)], _CALM))


class Comparison:
    """Two snapshots. All results are in the order of the later one's animals."""

    def __init__(self, now: Snapshot, before: Snapshot) -> None:
        self._now, self._before, self._rows = now, before, positions(now.ids, before.ids)

    def _earlier(self, values: Floats) -> Floats:
        return at_rows(values, self._rows)

    def previous(self, name: str, base: Mask | None) -> Floats:
        """The earlier EBVs, shifted to the later ones' mean over the base animals of both runs.

        Without any such, over all the animals of both.
        """
        old = self._earlier(self._before.standings[name].ebv)
        change = self._now.standings[name].ebv - old
        common = np.isfinite(change)
        if base is not None and (common & base).any():
            common &= base
        shift = change[common].mean() if common.any() else np.nan
        return np.where(np.isfinite(change), old + shift, np.nan)

    def moves(self, name: str, share: float) -> Moves:
        """With further data, an EBV changes with the variance by which its PEV falls."""
        new, old = self._now.standings[name], self._before.standings[name]
        change = new.ebv - self._earlier(old.ebv)
        rescaled = self._earlier(old.pev) * (new.variance / old.variance if old.variance else 1)
        is_exact = new.is_exact and old.is_exact and (self._now.genotyped == 0).all()
        least = new.variance * (_LEAST_UNREST if is_exact else _LEAST_ROUGH_UNREST)
        gain = np.abs(rescaled - new.pev)
        judged = np.flatnonzero(np.isfinite(change) & (gain + least > 0))
        gain = gain[judged]
        if len(judged):  # the animals that learnt least show best how far the whole level moved
            change -= np.average(change[judged], weights=1 / np.maximum(gain, least))
        unrest = _unrest(change[judged], gain)
        z = change[judged] / np.sqrt(gain + max(least, unrest))
        far = np.flatnonzero(np.abs(z) > normal.quantile(np.array(1 - share / 2)))
        far = far[np.argsort(-np.abs(z[far]), kind="stable")]
        reasons = self._reasons(new, old, change, judged[far])
        unusual = (unrest / new.variance) ** 0.5 if unrest > least > 0 else 0
        return Moves(judged[far], z[far], reasons, len(judged), unusual)

    @cached_property
    def _has_pedigrees(self) -> bool:
        return bool(len(self._now.parents) and len(self._before.parents))

    def _has_other_parent(self, animals: Ints) -> Mask:
        def names(snapshot: Snapshot, rows: Ints) -> Labels:
            parents = snapshot.parents[:, rows]
            return np.where(parents >= 0, snapshot.ids[parents], "")

        return (names(self._now, animals) != names(self._before, self._rows[animals])).any(axis=0)

    def _reasons(self, new: Standing, old: Standing, change: Floats, animals: Ints) -> Labels:
        now, before, earlier = self._now, self._before, self._rows[animals]
        found = {
            "new records": new.records[animals] > old.records[earlier],
            "records removed": new.records[animals] < old.records[earlier],
            "new genotype": now.genotyped[animals] > before.genotyped[earlier],
        }
        if self._has_pedigrees:
            found = {"changed parent": self._has_other_parent(animals)} | found
            counts_genotypes = np.isfinite(before.genotyped).all()
            later, former = (
                sum_over_progeny(s.parents, own.records + (s.genotyped == 1) * counts_genotypes)
                for s, own in ((now, new), (before, old))
            )
            found["new progeny"] = later[animals] > former[earlier]
        if len(now.parents):
            inherited = np.nansum(at_rows(change, now.parents[:, animals]), axis=0) / 2
            found["parents moved"] = inherited / change[animals] > 0.5
        words = labels(found)
        applying = np.array(list(found.values())).T
        return labels(", ".join(words[own]) or "other relatives" for own in applying)


def agreement(by_year: ByYear, new: Floats, old: Floats) -> dict[str, Any]:
    """By year, over the animals of both runs: the slope is that of the new values on the old."""
    new = np.where(np.isnan(old), np.nan, new)
    of_new, of_old = by_year.covariances(new, new), by_year.covariances(old, old)
    shared, varies = by_year.covariances(new, old), (of_new > 0) & (of_old > 0)
    return {
        "n": by_year.counts(old),
        "correlation": shared / np.sqrt(np.where(varies, of_new * of_old, np.nan)),
        "slope": shared / np.where(varies, of_old, np.nan),
        "mean_change": by_year.means(new - old),
    }

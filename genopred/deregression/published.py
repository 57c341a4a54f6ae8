"""From one trait of a published evaluation to its proofs, by either method."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from genopred.arrays import Dropped, Floats, Ints, Labels, Mask
from genopred.deregression.contributions import (
    Contributions,
    Effort,
    from_self_and_descendants,
    own_contributions,
)
from genopred.deregression.garrick import garrick
from genopred.deregression.jairath import daughters_weight, jairath
from genopred.deregression.proofs import Accuracy, Proofs, as_reliability, parents_mean
from genopred.errors import ConvergenceError, InputError
from genopred.pedigree.pedigree import Pedigree

Method = Literal["garrick", "jairath"]

_LARGEST_GAP = 0.005  # in reliability: as much as rounding to whole percentages makes
_SOLVED_TO = 1e-5  # of the EBVs' standard deviation


@dataclass(frozen=True)
class Published:
    trait: str
    ids: Labels
    ebv: Floats
    information: Floats  # what `Settings.information` says
    n_records: Floats  # NaN where the file does not say


@dataclass(frozen=True)
class Settings:
    method: Method
    h2: float
    c: float
    information: Accuracy | Literal["edc"]
    to_ebv: float  # 2 for EPDs
    base: float  # of an unknown parent, in the published units; NaN to find it from the EBVs
    as_published: bool  # whether unknown parents follow Garrick's formulas to the letter
    min_reliability: float
    effort: Effort


@dataclass(frozen=True)
class Deregressed:
    proofs: Proofs
    base: float
    contributions: Contributions | None
    dropped: list[Dropped]


def _level_of_unknown_parents(pedigree: Pedigree, ebv: Floats) -> float:
    """By least squares from their offspring. The mean of all animals would hold the trend."""
    share = parents_mean(0 * ebv, pedigree.sire, pedigree.dam, 1) * ~np.isnan(ebv)
    unexplained = np.nan_to_num(ebv - parents_mean(ebv, pedigree.sire, pedigree.dam, 0))
    return float(share @ unexplained / (share @ share))


def _only_parent_average(pedigree: Pedigree, ebv: Floats, n_records: Floats, base: float) -> Mask:
    """Related parents make such an EBV more reliable than the formulas for one family expect."""
    gap = np.abs(ebv - parents_mean(ebv, pedigree.sire, pedigree.dam, base))
    return (n_records == 0) & (gap < _SOLVED_TO * np.nanstd(ebv))


def _contributions(
    pedigree: Pedigree, reliability: Floats, effort: Effort
) -> tuple[Floats, Contributions]:
    needed = pedigree.ancestors(~np.isnan(reliability))
    found = own_contributions(pedigree.take(needed), reliability[needed], effort)
    if found.error > _LARGEST_GAP:
        raise ConvergenceError(
            f"after {found.rounds} rounds the reliabilities are missed by up to {found.error:.3f}; "
            "give --edc-column, or try --contributions approximate"
        )
    weight = np.zeros(len(pedigree))
    weight[needed] = found.weight
    return weight, found


def _dropped(published: Published, proofs: Proofs, animals: Ints, chosen: Mask) -> list[Dropped]:
    lost, dropped = chosen & np.isnan(proofs.debv[animals]), []
    if lost.sum() == chosen.sum():
        raise InputError(
            f"no animal has a proof of {published.trait}: none has information beyond that of its "
            "relatives that reaches --min-reliability. Check --accuracy and the columns"
        )
    for reason, applies in {
        "no breeding value": np.isnan(published.ebv),
        "no reliability": np.isnan(published.information),
        "no information of its own": proofs.reliability[animals] == 0,
        "proof below --min-reliability": lost,
    }.items():
        ids = published.ids[lost & applies]
        dropped.append(Dropped("animal", ids, f"{published.trait}: {reason}"))
        lost = lost & ~applies
    return dropped


def deregress(
    published: Published, pedigree: Pedigree, animals: Ints, chosen: Mask, settings: Settings
) -> Deregressed:
    """`animals` places the published ones in the pedigree. Only the `chosen` of them get proofs."""
    ebv, information, n_records = np.full((3, len(pedigree)), np.nan)
    ebv[animals], n_records[animals] = settings.to_ebv * published.ebv, published.n_records
    information[animals] = np.where(np.isnan(published.ebv), np.nan, published.information)
    if settings.information != "edc":
        information = as_reliability(information, settings.information)
    base = settings.to_ebv * settings.base
    if np.isnan(base):
        base = float(
            np.nanmean(ebv) if settings.as_published else _level_of_unknown_parents(pedigree, ebv)
        )
    unwanted, contributions = np.ones(len(pedigree), bool), None
    unwanted[animals[chosen]] = False
    shared = {"base": base, "min_reliability": settings.min_reliability}
    if settings.method == "garrick":
        own = {"h2": settings.h2, "c": settings.c, **shared}
        proofs = garrick(pedigree, ebv, information, as_published=settings.as_published, **own)
        unwanted |= _only_parent_average(pedigree, ebv, n_records, base)
        proofs = replace(
            proofs,
            debv=np.where(unwanted, np.nan, proofs.debv),
            reliability=np.where(unwanted, 0, proofs.reliability),
        )
    else:
        if settings.information != "edc" and not chosen.all():
            # A candidate would otherwise inherit the information of parents that were not chosen.
            below = from_self_and_descendants(pedigree, information, settings.effort)
            unwanted |= below < settings.min_reliability
            unwanted |= _only_parent_average(pedigree, ebv, n_records, base)
        information[unwanted] = np.nan
        if settings.information == "edc":
            weight = daughters_weight(information, settings.h2)
        else:
            weight, contributions = _contributions(pedigree, information, settings.effort)
        proofs = jairath(pedigree, ebv, weight, **shared)
    dropped = _dropped(published, proofs, animals, chosen)
    return Deregressed(proofs, float(base / settings.to_ebv), contributions, dropped)

"""The genetic model of a response, from the genotypes or from the pedigree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints, Labels, Mask, labels
from genopred.core.errors import ConvergenceError, InputError
from genopred.core.matching import positions
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.pedigree.relationship import to_descendants
from genopred.data.pedigree.shares import GroupShares
from genopred.methods.validation.genetics import GeneticModel
from genopred.methods.validation.responses import ChosenOnRecords, Responses
from genopred.model.groups import ParentGroups, placed_generations
from genopred.relationships.matrix import MatrixRelationship
from genopred.relationships.pedigree import PedigreeRelationship

# The model serves one variance, which this many records give well enough in seconds.
_MOST_WITH_PEDIGREE, _MOST_WITH_GENOTYPES = 50_000, 6000
_AMPLE_FOR_PEDIGREE, _NEARLY_ALL = 8000, 0.95
_FEWEST_CLASSES = 20  # that a sample of whole classes must hold
_FEWEST_RECORDS = 30
_APART, _CERTAIN = 0.5, 4  # a shift in standard deviations, and in standard errors
_NARROWED, _WIDENED = 0.7, 1.5  # ratios of variances
_FEW_RECORDS = 3  # the weight of a proof that still has a large error
_SHARED = (
    "relatives' responses are more alike than genes can make them, as where a parent's proof holds "
    "its offspring's records; validate against the records, or against deregress's default proofs"
)


@dataclass(frozen=True)
class GenotypedAnimals:
    """Genotyped animals, and how to form G among some of them."""

    ids: Labels
    among: Callable[[Ints], Floats]
    markers: int | None  # unknown for a stored matrix


def _sample(responses: Responses, usable: Mask, validated: Mask, most: int, seed: int) -> Ints:
    """At most about `most` of the usable records, in whole contemporary groups or whole animals.

    Up to half come from the groups of validated animals, however few those are.
    """
    if usable.sum() <= most:
        return np.flatnonzero(usable)
    units, names = responses.records.animal, responses.records.ids
    largest = max(responses.records.fixed, key=lambda factor: len(factor.levels), default=None)
    if largest and len(largest.levels) * most >= _FEWEST_CLASSES * usable.sum():
        units, names = largest.codes, largest.levels
    sizes = np.bincount(units[usable], minlength=len(names))
    order = np.random.default_rng(seed).permutation(np.argsort(names.astype(str)))
    wanted = order[np.bincount(units[usable & validated], minlength=len(names))[order] > 0]
    first = wanted[np.cumsum(sizes[wanted]) - sizes[wanted] < most // 2]
    order = np.concatenate([first, order[~np.isin(order, first)]])
    chosen = order[np.cumsum(sizes[order]) - sizes[order] < most]
    return np.flatnonzero(usable & np.isin(units, chosen))


def _require_records(validated: Mask, kind: str) -> None:
    if validated.sum() < _FEWEST_RECORDS:
        raise InputError(f"under {_FEWEST_RECORDS} validated records are of animals {kind}")


def _lag(pedigree: Pedigree) -> ParentGroups | None:
    """One group, of which an unknown parent is as many units as its generation.

    Under selection a late unknown parent is far above the founders. A model that cannot say so
    explains its offspring by a lower heritability.
    """
    unknown = (pedigree.sire < 0) / 2 + (pedigree.dam < 0) / 2
    generation = np.nan_to_num(placed_generations(pedigree), nan=1) - ~pedigree.is_founder
    lag = to_descendants(pedigree, unknown * generation)
    if not np.ptp(lag):
        return None
    shares = GroupShares(sparse.csr_array(lag[:, None]))
    return ParentGroups(labels(["lag"]), shares, True, np.arange(2.0))


def _pedigree_model(
    responses: Responses, validated: Mask, pedigree: Pedigree, seed: int
) -> GeneticModel:
    """Of all records, so that it sees any choice of the `validated` ones among them."""
    animals = positions(responses.ids, pedigree.ids)
    _require_records(validated & (animals >= 0), "in the pedigree")
    rows = _sample(responses, animals >= 0, validated, _MOST_WITH_PEDIGREE, seed)
    pedigree, _ = pedigree.pruned(animals[rows])
    records = responses.records.take(rows)
    records = records.on_animals(pedigree.ids, positions(records.ids, pedigree.ids))
    return GeneticModel(records, PedigreeRelationship(pedigree), rows, groups=_lag(pedigree))


def _departure(responses: Responses, genotyped: Mask) -> tuple[float, float]:
    """How the genotyped animals' records differ from their contemporaries'.

    That is the shift of their mean in SDs, or 0 if in doubt, and their variance over that of all.
    """
    values, others = responses.adjusted, ~genotyped
    if min(genotyped.sum(), others.sum()) < _FEWEST_RECORDS:
        return 0.0, 1.0
    shift = abs(values[genotyped].mean() - values[others].mean()) / values.std()
    is_certain = shift > _CERTAIN * np.sqrt(1 / genotyped.sum() + 1 / others.sum())
    return float(shift * is_certain), float(values[genotyped].var() / values.var())


def _are_tails(responses: Responses, genotyped: Mask) -> bool:
    """Whether the genotyped animals are those with the best records, or the best and the worst."""
    shift, ratio = _departure(responses, genotyped)
    widened = ratio > max(_WIDENED, 1 + _CERTAIN * np.sqrt(2 / genotyped.sum()))
    return (shift > _APART and ratio < _NARROWED) or (widened and not np.ptp(responses.weights))


def _are_chosen(responses: Responses, animals: Mask) -> bool:
    return bool(_departure(responses, animals)[0]) or _are_tails(responses, animals)


def _share_records(responses: Responses, model: GeneticModel) -> bool:
    """Whether the model finds no residual where the weights promise one, or far less than none."""
    if not np.ptp(responses.weights):  # the response may be a breeding value itself
        return False
    is_noisy = np.median(responses.weights) < _FEW_RECORDS
    return bool(model.residual_score < (0 if is_noisy else -_CERTAIN))


def _genomic_model(
    responses: Responses, validated: Mask, genomic: GenotypedAnimals, seed: int
) -> GeneticModel:
    """Of the genotyped animals' records."""
    animals = positions(responses.ids, genomic.ids)
    genotyped = animals >= 0
    _require_records(validated & genotyped, "with a genotype")
    if _are_tails(responses, genotyped):
        raise ChosenOnRecords(
            "nor a slope, as the genotyped animals were chosen on their own records; give "
            "--pedigree, which ties them to the others"
        )
    rows = _sample(responses, genotyped, validated, _MOST_WITH_GENOTYPES, seed)
    kept = np.unique(animals[rows])
    records, ids = responses.records.take(rows), genomic.ids[kept]
    records = records.on_animals(ids, positions(records.ids, ids))
    g = MatrixRelationship(len(ids), lambda: genomic.among(kept))
    return GeneticModel(records, g, rows, markers=genomic.markers)


def genetic_model(
    responses: Responses,
    validated: Mask,
    pedigree: Pedigree | None,
    read_genomic: Callable[[], GenotypedAnimals | None],
    seed: int,
) -> GeneticModel:
    """From the genotypes, which tell more, unless they miss or misrepresent the animals, or a
    pedigree has so many records that it does as well in less time.
    """

    def from_genotypes() -> GeneticModel | None:
        if (genomic := read_genomic()) is None:
            return None
        genotyped = positions(responses.ids, genomic.ids) >= 0
        covers = genotyped[validated].mean() >= _NEARLY_ALL
        if pedigree and (not covers or _are_chosen(responses, genotyped)):
            return None
        return _genomic_model(responses, validated, genomic, seed)

    is_ample = pedigree and validated.sum() >= _AMPLE_FOR_PEDIGREE
    if not is_ample and (model := from_genotypes()):
        return model
    if pedigree:
        failure: InputError | ConvergenceError
        try:
            model = _pedigree_model(responses, validated, pedigree, seed)
            if not _share_records(responses, model):
                return model
            failure = InputError(_SHARED)
        except (InputError, ConvergenceError) as error:
            failure = error
        if is_ample and (model := from_genotypes()):
            return model
        if _are_chosen(responses, validated):  # only a model can undo that in the slope
            raise ChosenOnRecords(f"nor a slope, as its animals are a choice, and {failure}")
        raise failure
    raise InputError(
        "that takes the animals' relationships, and no fit's record leads to them; "
        "give --pedigree or --genotypes"
    )

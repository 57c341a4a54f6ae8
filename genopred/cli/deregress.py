"""genopred deregress"""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from genopred.arrays import Dropped, Floats, Ints, Mask
from genopred.cli.options import REQUIRED, option
from genopred.cli.pedigree_input import PEDIGREE_HELP, PedigreeOptions
from genopred.cli.run import Run
from genopred.deregression.contributions import Effort, own_contributions
from genopred.deregression.garrick import garrick
from genopred.deregression.jairath import daughters_weight, jairath
from genopred.deregression.proofs import Accuracy, Proofs, as_reliability
from genopred.errors import ConvergenceError, InputError, some
from genopred.files.join import join, read_ids
from genopred.files.proofs import ProofColumns, Published, read_published
from genopred.files.tables import read_table
from genopred.pedigree.pedigree import Pedigree

log = logging.getLogger(__name__)

_LARGEST_GAP = 0.005  # in reliability: as much as rounding to whole percentages makes


class Parameters(PedigreeOptions):
    ebv: Path = option(REQUIRED, "The evaluation: id, ebv and reliability, as the fits write it.")
    pedigree: Path = option(REQUIRED, PEDIGREE_HELP)
    method: Literal["garrick", "jairath"] = option(
        "garrick", "Animal by animal, removing the parent average; or over the whole pedigree."
    )
    h2: list[Annotated[float, Field(gt=0, lt=1)]] = option(
        [], "Heritability: one value, or one for each trait. Needed by garrick and --edc-column."
    )
    c: float = option(
        0.4, "For garrick: the share of genetic variance that markers do not explain.", ge=0, le=1
    )
    scale: Literal["ebv", "epd"] = option("ebv", "EPDs are doubled; the results are EBVs.")
    accuracy: Accuracy = option(
        "reliability", "What --reliability-column holds, as fractions or as percentages."
    )
    min_reliability: float = option(0.1, "Drop proofs less reliable than this.", ge=0, lt=1)
    base: list[float] = option(
        [],
        "The value of an unknown parent, in the file's units: one, or one for each trait. "
        "By default the file's mean.",
    )
    id_column: str | None = option(None, "The IDs in --ebv; by default 'id' or the first column.")
    ebv_column: list[str] = option([], "The breeding values: a column for each trait.")
    reliability_column: list[str] = option([], "Their reliabilities: a column for each trait.")
    edc_column: list[str] = option(
        [], "For jairath: effective daughter contributions, in place of reliabilities."
    )
    trait: list[str] = option(
        [], "The traits to take from a file with a 'trait' column, or names for --ebv-column."
    )
    ids: Path | None = option(
        None,
        "Make proofs for these animals only. With jairath, the proofs of chosen bulls then hold "
        "their daughters' information.",
    )
    data: Path | None = option(
        None, "A table whose columns, such as birth year, are copied from each animal's first row."
    )
    data_id_column: str | None = option(None, "The IDs in --data; by default the first column.")
    contributions: Effort = option(
        "auto",
        "For jairath on reliabilities: reproduce them in the exact equations, or family by "
        "family. auto is exact where that takes seconds.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        foreign = ("edc_column", "contributions") if self.method == "garrick" else ("c",)
        if unused := self.given(*foreign):
            raise ValueError(f"{unused[0]} does not apply to --method {self.method}")
        if not self.h2 and (self.method == "garrick" or self.edc_column):
            raise ValueError("--h2 is required: the heritability used in the evaluation")
        return self

    def read_published(self) -> list[Published]:
        columns = ProofColumns(
            self.id_column,
            self.trait,
            self.ebv_column,
            self.reliability_column,
            self.edc_column,
            holds_epd=self.scale == "epd",
            holds_reliability=self.accuracy == "reliability",
        )
        return read_published(self.ebv, columns, self.missing)


def _for_each_trait(values: list[float], flag: str, traits: list[str]) -> list[float]:
    if len(values) not in (0, 1, len(traits)):
        raise InputError(f"{flag}: give one value, or one for each of {some(traits, 40)}")
    return ((values or [np.nan]) * len(traits))[: len(traits)]


def _bases(given: list[float], traits: list[Published], run: Run) -> list[float]:
    bases = {}
    for base, published in zip(given, traits, strict=True):
        if np.isnan(base):
            base = float(np.nanmean(published.ebv))
            log.info(f"{published.trait}: an unknown parent counts as the file's mean, {base:.6g}")
        bases[published.trait] = base
    run.summary["base"] = bases
    return list(bases.values())


def _weights_from(reliability: Floats, pedigree: Pedigree, effort: Effort, run: Run) -> Floats:
    found = own_contributions(pedigree, reliability, effort)
    how = "exact" if found.exact else "approximate"
    if found.error > _LARGEST_GAP:
        raise ConvergenceError(
            f"after {found.rounds} rounds the reliabilities are missed by up to {found.error:.3f}; "
            "give --edc-column, or try --contributions approximate"
        )
    log.info(f"own contributions: {how}, {found.rounds} rounds, last gap {found.error:.1e}")
    run.summary.setdefault("contributions", []).append(
        {"equations": how, "rounds": found.rounds, "gap": found.error}
    )
    return found.weight


def _deregress(
    given: Parameters,
    published: Published,
    pedigree: Pedigree,
    animals: Ints,
    h2: float,
    base: float,
    run: Run,
) -> Proofs:
    factor = 2 if given.scale == "epd" else 1
    ebv, information = np.full((2, len(pedigree)), np.nan)
    ebv[animals] = factor * published.ebv
    information[animals] = np.where(np.isnan(published.ebv), np.nan, published.information)
    shared = {"base": factor * base, "min_reliability": given.min_reliability}
    if given.edc_column:
        return jairath(pedigree, ebv, daughters_weight(information, h2), **shared)
    reliability = as_reliability(information, given.accuracy)
    if given.method == "garrick":
        return garrick(pedigree, ebv, reliability, h2=h2, c=given.c, **shared)
    weight = _weights_from(reliability, pedigree, given.contributions, run)
    return jairath(pedigree, ebv, weight, **shared)


def _list_dropped(published: Published, proofs: Proofs, animals: Ints, run: Run) -> None:
    lost = np.isnan(proofs.debv[animals])
    if lost.all():
        raise InputError(
            f"no animal has a proof of {published.trait}: none has information beyond that of its "
            "relatives that reaches --min-reliability. Check --accuracy and the columns"
        )
    run.summary.setdefault("proofs", {})[published.trait] = int((~lost).sum())
    for reason, applies in {
        "no breeding value": np.isnan(published.ebv),
        "no reliability": np.isnan(published.information),
        "no information of its own": proofs.reliability[animals] == 0,
        "proof below --min-reliability": lost,
    }.items():
        ids = published.ids[lost & applies]
        run.drop([Dropped("animal", ids, f"{published.trait}: {reason}")])
        lost = lost & ~applies


def _with_data(columns: dict[str, Any], given: Parameters) -> dict[str, Any]:
    if not given.data:
        return columns
    table = read_table(given.data, (), given.missing)
    found = join(columns["id"], table.ids(given.data_id_column), given.ebv, given.data)
    others = table.other_columns(given.data_id_column, columns)
    return columns | {name: np.append(cells, [None])[found] for name, cells in others.items()}


def _read_pedigree(
    given: Parameters, traits: list[Published], run: Run
) -> tuple[Pedigree, list[Ints]]:
    """The published animals and their ancestors, and where each trait's animals stand."""
    ids = np.concatenate([published.ids for published in traits])
    file, animals = given.pedigree_for(
        given.read_pedigree(given.pedigree, run), ids, given.ebv, run
    )
    pedigree, animals = file.pedigree.pruned(animals)
    return pedigree, np.split(
        animals, np.cumsum([len(each.ids) for each in traits[:-1]], dtype=int)
    )


def execute(parameters: Parameters, run: Run) -> None:
    traits = parameters.read_published()
    names = [published.trait for published in traits]
    h2s = _for_each_trait(parameters.h2, "--h2", names)
    bases = _bases(_for_each_trait(parameters.base, "--base", names), traits, run)
    chosen = read_ids(parameters.ids) if parameters.ids else None

    def among_chosen(published: Published) -> Mask:
        if chosen is None:
            return np.ones(len(published.ids), bool)
        return join(published.ids, chosen, parameters.ebv, parameters.ids) >= 0

    if parameters.method == "jairath":  # garrick still needs the parents of the chosen
        traits = [published.take(among_chosen(published)) for published in traits]
    pedigree, places = _read_pedigree(parameters, traits, run)
    columns: dict[str, Any] = {"id": pedigree.ids}
    kept = np.zeros(len(pedigree), bool)
    for published, animals, h2, base in zip(traits, places, h2s, bases, strict=True):
        proofs = _deregress(parameters, published, pedigree, animals, h2, base, run)
        wanted = among_chosen(published)
        _list_dropped(published.take(wanted), proofs, animals[wanted], run)
        kept[animals[wanted]] |= ~np.isnan(proofs.debv[animals[wanted]])
        suffix = f"_{published.trait}" if len(traits) > 1 else ""
        columns |= {name + suffix: values for name, values in proofs.columns().items()}
    every = np.concatenate(places)
    rows = every[np.sort(np.unique(every, return_index=True)[1])]  # in the order of the file
    columns = {name: cells[rows[kept[rows]]] for name, cells in columns.items()}
    run.table("debv.tsv", _with_data(columns, parameters), main=True)

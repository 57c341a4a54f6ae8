"""genopred deregress"""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from genopred.arrays import Floats
from genopred.cli.options import REQUIRED, option
from genopred.cli.pedigree_input import PEDIGREE_HELP, PedigreeOptions
from genopred.cli.run import Run
from genopred.deregression.contributions import Effort
from genopred.deregression.proofs import Accuracy
from genopred.deregression.published import Deregressed, Method, Published, Settings, deregress
from genopred.errors import InputError, some
from genopred.files.join import join, read_ids
from genopred.files.proofs import ProofColumns, read_published
from genopred.files.tables import read_table
from genopred.matching import distinct

log = logging.getLogger(__name__)


class Parameters(PedigreeOptions):
    ebv: Path = option(REQUIRED, "The evaluation: id, ebv and reliability, as the fits write it.")
    pedigree: Path = option(REQUIRED, PEDIGREE_HELP)
    method: Method = option(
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
        "By default it is estimated from such parents' offspring.",
    )
    as_published: bool = option(
        False,
        "For garrick: count a parent without an EBV as one of reliability 0, at --base or the "
        "file's mean. This reproduces the paper's formulas, but inflates the offspring's proof.",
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
        foreign = {"garrick": ("edc_column", "contributions"), "jairath": ("c", "as_published")}
        if unused := self.given(*foreign[self.method]):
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

    def settings(self, traits: list[str]) -> list[Settings]:
        h2s = _for_each_trait(self.h2, "--h2", traits)
        return [
            Settings(
                self.method,
                h2,
                self.c,
                "edc" if self.edc_column else self.accuracy,
                2 if self.scale == "epd" else 1,
                base,
                self.as_published,
                self.min_reliability,
                self.contributions,
            )
            for h2, base in zip(h2s, _for_each_trait(self.base, "--base", traits), strict=True)
        ]


def _for_each_trait(values: list[float], flag: str, traits: list[str]) -> list[float]:
    if len(values) not in (0, 1, len(traits)):
        raise InputError(f"{flag}: give one value, or one for each of {some(traits, 40)}")
    return ((values or [np.nan]) * len(traits))[: len(traits)]


def _record(trait: str, done: Deregressed, run: Run) -> None:
    log.info(f"{trait}: a parent without an EBV counts as {round(done.base, 12) + 0:.6g}")
    run.summary.setdefault("base", {})[trait] = done.base
    run.summary.setdefault("proofs", {})[trait] = int(np.isfinite(done.proofs.debv).sum())
    if found := done.contributions:
        how = "exact" if found.exact else "approximate"
        log.info(f"own contributions: {how}, {found.rounds} rounds, last gap {found.error:.1e}")
        record = {"equations": how, "rounds": found.rounds, "gap": found.error}
        run.summary.setdefault("contributions", []).append(record)
    run.drop(done.dropped)


def _with_data(columns: dict[str, Any], given: Parameters) -> dict[str, Any]:
    if not given.data:
        return columns
    table = read_table(given.data, (), given.missing)
    found = join(columns["id"], table.ids(given.data_id_column), given.ebv, given.data)
    others = table.other_columns(given.data_id_column, columns)
    return columns | {name: np.append(cells, [None])[found] for name, cells in others.items()}


def execute(parameters: Parameters, run: Run) -> None:
    traits = parameters.read_published()
    settings = parameters.settings([published.trait for published in traits])
    codes, ids = distinct(np.concatenate([published.ids for published in traits]))
    chosen = np.ones(len(ids), bool)
    if parameters.ids:
        chosen = join(ids, read_ids(parameters.ids), parameters.ebv, parameters.ids) >= 0
    file = parameters.read_pedigree(parameters.pedigree, run)
    file, animals = parameters.pedigree_for(file, ids, parameters.ebv, run)
    pedigree, animals = file.pedigree.pruned(animals)
    columns: dict[str, Floats] = {}
    for published, own in zip(traits, settings, strict=True):
        rows, codes = np.split(codes, [len(published.ids)])
        done = deregress(published, pedigree, animals[rows], chosen[rows], own)
        _record(published.trait, done, run)
        suffix = f"_{published.trait}" if len(traits) > 1 else ""
        columns |= {name + suffix: cells[animals] for name, cells in done.proofs.columns().items()}
    kept = ~np.isnan(list(columns.values())).all(axis=0)
    written = {name: cells[kept] for name, cells in {"id": ids, **columns}.items()}
    run.table("debv.tsv", _with_data(written, parameters), main=True)

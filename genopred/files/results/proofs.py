"""Published breeding values: a column for each trait, or a row for each animal and trait."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genopred.core.arrays import Floats
from genopred.core.errors import InputError, did_you_mean, some
from genopred.core.matching import first_repeat
from genopred.files.results.evaluations import (
    EBV_NAMES,
    RELIABILITY_NAMES,
    optional_numbers,
    proportions,
)
from genopred.files.tables.reader import read_table
from genopred.files.tables.table import Column, Table
from genopred.methods.deregression.overlap import SireProofs
from genopred.methods.deregression.proofs import OF_PROGENY, WITH_PROGENY, Proofs
from genopred.methods.deregression.published import Published

_ACCURACY_NAMES = ("accuracy", "acc", "bif", "bif_accuracy", "bif_acc")


@dataclass(frozen=True)
class ProofColumns:
    """The user's choices: in each list nothing, or an entry for each trait."""

    id: str | None
    traits: Sequence[str]
    ebv: Sequence[str]
    accuracy: Sequence[str]
    edc: Sequence[str]
    holds_epd: bool
    holds_reliability: bool


def _required(table: Table, found: int | None, name: str) -> int:
    if found is None:
        raise InputError(
            f"{table.path}: no column '{name}'; choose one of {some(table.names, 40)} "
            f"with --{name}-column"
        )
    return found


def _usual_ebv(table: Table, columns: ProofColumns) -> Column:
    if not table.has_header:
        return table.id_column(columns.id, followed_by=2) + 1
    found = table.find(*(("epd", *EBV_NAMES) if columns.holds_epd else EBV_NAMES))
    if found is None and table.find("epd") is not None:
        raise InputError(f"{table.path} holds EPDs: give --scale epd")
    return _required(table, found, "ebv")


def _usual_accuracy(table: Table, columns: ProofColumns) -> Column:
    if not table.has_header:
        return table.id_column(columns.id, followed_by=2) + 2
    reliability, accuracy = table.find(*RELIABILITY_NAMES), table.find(*_ACCURACY_NAMES)
    found = reliability if columns.holds_reliability or accuracy is None else accuracy
    if found is None and accuracy is not None:
        raise InputError(
            f"{table.path}: say what column {table.name(accuracy)} holds, "
            "with --accuracy accuracy (a correlation) or --accuracy bif"
        )
    return _required(table, found, "reliability")


def _contributions(table: Table, column: Column) -> Floats:
    values = table.numbers(column)
    if (values < 0).any():
        row = int((values < 0).argmax())
        raise table.error(row, f"{values[row]:g} in column {table.name(column)} is below 0")
    return values


def _by_trait(table: Table, wanted: Sequence[str]) -> list[tuple[str, Table]]:
    """The rows of each trait, in the order of the file unless `wanted` gives one."""
    parts = table.by_class("trait")
    spelt = {level.casefold(): level for level in parts}
    for name in wanted:
        if name.casefold() not in spelt:
            raise InputError(f"{table.path}: no trait '{name}'; {did_you_mean(name, parts)}")
    chosen = [spelt[name.casefold()] for name in wanted] or list(parts)
    return [(trait, parts[trait]) for trait in chosen]


def _refuse_several_fits(table: Table, id_column: Column | None) -> None:
    """Their proofs in one table would bring each fold's held-out records into every fit."""
    for name, flag in {"scheme": "--scheme", "fold": "--fold", "setting": "value"}.items():
        if table.find(name) is None or len(levels := table.classes(name)[1]) == 1:
            continue
        if first_repeat(table.ids(id_column)):
            raise InputError(
                f"{table.path} holds a fit for each {name} ({some(levels)}), and proofs come from "
                f"one: run the fit and deregress for one {flag} at a time, as a study's response "
                "debv_per_fold does"
            )


def read_published(path: Path, columns: ProofColumns, missing: Collection[str]) -> list[Published]:
    """The published EBVs of each trait in a table, with their reliabilities or contributions."""
    names = (*EBV_NAMES, "epd", *RELIABILITY_NAMES, *columns.ebv, *columns.accuracy, *columns.edc)
    table = read_table(path, names, missing)
    ebvs: Sequence[Column] = columns.ebv or [_usual_ebv(table, columns)]
    informative: Sequence[Column] = (
        columns.edc or columns.accuracy or [_usual_accuracy(table, columns)]
    )
    if len(informative) != len(ebvs):
        flag = "--edc-column" if columns.edc else "--reliability-column"
        raise InputError(f"{flag}: give one column for each of the {len(ebvs)} in --ebv-column")
    if len(ebvs) == 1 and table.find("trait") is not None:
        parts = [(*part, ebvs[0], informative[0]) for part in _by_trait(table, columns.traits)]
    else:
        traits = columns.traits or [table.name(column) for column in ebvs]
        if len(traits) != len(ebvs):
            raise InputError(f"--trait: give one name for each of the {len(ebvs)} in --ebv-column")
        parts = list(zip(traits, [table] * len(ebvs), ebvs, informative, strict=True))
    if len({trait.casefold() for trait, *_ in parts}) < len(parts):
        raise InputError(f"a trait is named twice in {some([trait for trait, *_ in parts], 40)}")
    read_information = _contributions if columns.edc else proportions
    published = []
    for trait, rows, ebv_column, information in parts:
        _refuse_several_fits(rows, id_column := columns.id or rows.find("id"))
        ids, ebv = rows.unique_ids(id_column), rows.numbers(ebv_column)
        informed = read_information(rows, information)
        for column, values in ((ebv_column, ebv), (information, informed)):
            if np.isnan(values).all():
                raise InputError(f"{path}: column {table.name(column)} has no value for {trait}")
        published.append(Published(trait, ids, ebv, informed, optional_numbers(rows, "n_records")))
    return published


def _proofs(table: Table, names: Iterable[str], suffix: str) -> Proofs | None:
    """From the columns of a proof, its reliability and its weight, if the table has all three."""
    columns = [column for name in names if (column := table.find(name + suffix)) is not None]
    if len(columns) < 3:
        return None
    debv, reliability, weight = map(table.numbers, columns)
    return Proofs(debv, debv, reliability, weight)


def is_proof(trait: str) -> bool:
    """Whether a column of records is named as `deregress` names its proofs."""
    return trait.casefold().startswith("debv")


def progeny_tested(
    table: Table, traits: Sequence[str], id_column: str | None
) -> dict[str, SireProofs]:
    """What the table says of its sires, for each of the `traits` that is a proof of `deregress`."""
    found = {}
    for trait in map(table.name, traits):
        suffix = trait.casefold().removeprefix("debv").removeprefix("_with_pa")
        if (marks := table.find(OF_PROGENY + suffix)) is not None:
            marked = table.numbers(marks)
            has_proof = ~np.isnan(marked)
            found[trait] = SireProofs(table.ids(id_column)[has_proof], marked[has_proof] == 1)
        elif is_proof(trait) and table.find(WITH_PROGENY["debv"] + suffix) is not None:
            proven = table.take(~np.isnan(table.numbers(trait)))
            own = _proofs(proven, WITH_PROGENY.keys(), suffix)
            with_progeny = _proofs(proven, WITH_PROGENY.values(), suffix)
            if own and with_progeny:
                found[trait] = SireProofs(proven.ids(id_column), None, own, with_progeny)
    return found

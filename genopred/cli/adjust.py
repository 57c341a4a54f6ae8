"""genopred adjust"""

import logging
from pathlib import Path

import numpy as np

from genopred.adjustment import deviations, in_large_groups
from genopred.arrays import Dropped, Floats
from genopred.cli.model_input import RecordOptions
from genopred.cli.options import option
from genopred.cli.run import Run
from genopred.errors import InputError
from genopred.files.join import join, read_ids
from genopred.files.records import read_factor, table_records
from genopred.model.records import Factor, Records

log = logging.getLogger(__name__)


class Parameters(RecordOptions):
    group: list[str] = option(
        [], "The columns whose combination is the contemporary group, such as herd,year,season."
    )
    min_group_size: int = option(5, "Drop groups with fewer records of the trait.", ge=1)
    ids: Path | None = option(None, "Use only these animals' records: a table, .fam or .ids file.")


def _adjusted(records: Records, trait: str, group: Factor | None, least: int, run: Run) -> Floats:
    kept = ~np.isnan(records.values[:, records.traits.index(trait)])
    if group is not None:
        grouped = kept & (group.codes >= 0)
        ungrouped, kept = kept & ~grouped, in_large_groups(group, grouped, least)
        lost = {f"{group.name} is missing": ungrouped, f"group under {least}": grouped & ~kept}
        for reason, rows in lost.items():
            run.drop([Dropped("record", records.ids[records.animal[rows]], f"{trait}: {reason}")])
        group = group.take(kept)
    if not kept.any():
        raise InputError(f"no record of {trait} is left; check --group and --min-group-size")
    if group and (alone := (np.bincount(group.codes) == 1).sum()):
        log.warning(f"{trait}: {alone:,} records are alone in their group, and so become 0")
    n_groups = len(group.levels) if group else 1
    log.info(f"{trait}: {kept.sum():,} records in {n_groups:,} groups")
    run.summary.setdefault("records", {})[trait] = int(kept.sum())
    run.summary.setdefault("groups", {})[trait] = n_groups
    values = np.full(len(records), np.nan)
    values[kept] = deviations(records.take(kept).of_traits([trait]), group)
    if not values[kept].any():
        raise InputError(f"nothing is left of {trait}: the effects and groups explain all of it")
    return values


def execute(parameters: Parameters, run: Run) -> None:
    if not (parameters.group or parameters.fixed or parameters.covariates):
        raise InputError("nothing to adjust for: give --group, --fixed or --covariates")
    columns = parameters.record_columns()
    table = columns.read(parameters.phenotypes, *parameters.group)
    if parameters.ids:
        own = table.ids(parameters.id_column)
        table = table.take(join(own, read_ids(parameters.ids), table.path, parameters.ids) >= 0)
    records, dropped = table_records(table, columns)
    run.drop(dropped)
    group = read_factor(table, ":".join(parameters.group)) if parameters.group else None
    adjusted = {
        trait: _adjusted(records, trait, group, parameters.min_group_size, run)
        for trait in records.traits
    }
    kept = ~np.isnan(list(adjusted.values())).all(axis=0)
    written = {"id": records.ids[records.animal], **adjusted}
    written |= table.other_columns(parameters.id_column, written)
    run.table("adjusted.tsv", {name: cells[kept] for name, cells in written.items()}, main=True)

"""Every breeding value that a finished run wrote, with what its model says of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from genopred.core.arrays import Floats, Ints, Labels
from genopred.core.errors import InputError
from genopred.core.machine import require_memory
from genopred.core.matching import positions
from genopred.data.error_blocks import ErrorBlocks, merit_name
from genopred.data.merits import Merit, Merits, ProbabilityScale
from genopred.files.inputs import register
from genopred.files.results.error_blocks import ERRORS, read_error_blocks
from genopred.files.results.evaluations import optional_numbers
from genopred.files.runs.finished import FinishedRun
from genopred.files.tables.table import Table
from genopred.model.model import GENETIC, MATERNAL

Covariances = dict[tuple[str, str], float]

_BYTES_A_VALUE = 150  # from the table's text to its arrays, at the peak

# The rows of variances.tsv that add to the covariance of two values, with the effect of each.
_COMPONENTS = {
    GENETIC: ("", ""),
    "polygenic": ("", ""),
    MATERNAL: (MATERNAL, MATERNAL),
    f"{GENETIC}_{MATERNAL}": ("", MATERNAL),
}


def _result(run: FinishedRun, suffix: str) -> Table | None:
    if not run.writer(suffix):
        return None
    register(run.file(suffix))
    return run.table(suffix)


def _covariances(fit: FinishedRun, models: list[ErrorBlocks]) -> Covariances:
    """The genetic ones, by the names of the two values."""
    found: Covariances = {}
    if table := _result(fit, "variances.tsv"):
        is_plain = table.classes("at")[0] < 0 if "at" in table.names else np.ones(len(table), bool)
        if "fold" in table.names:
            is_plain[:] = False
        names = (table.text(name)[is_plain] for name in ("component", "trait1", "trait2"))
        for component, *traits, value in zip(
            *names, table.numbers("estimate")[is_plain], strict=True
        ):
            if effects := _COMPONENTS.get(component):
                first, second = map(merit_name, traits, effects)
                found[first, second] = found[second, first] = found.get((first, second), 0) + value
    for model in models:
        for first, row in zip(model.names, model.covariances, strict=True):
            found |= {(first, name): value for name, value in zip(model.names, row, strict=True)}
    return found


def _liabilities(fit: FinishedRun) -> dict[str, ProbabilityScale]:
    table = _result(fit, "thresholds.tsv")
    return {
        trait: ProbabilityScale(
            rows.numbers("estimate"),
            rows.numbers("sd")[0],
            np.append(rows.numbers("n_below"), rows.numbers("n_above")[-1]).astype(np.int64),
            rows.text("below")[0],
        )
        for trait, rows in (_parts(table, "trait") if table else ())
    }


def _parts(table: Table, column: str) -> Iterator[tuple[str, Table]]:
    """The rows of each label, spelt as it stands; a trait may well be called NA."""
    if column not in table.names:
        yield "", table
        return
    cells = table.repeated_text(column, missing_as="NA")
    for label in dict.fromkeys(cells):
        yield label, table.take(cells == label)


def _rows_among(table: Table, ids: Labels) -> Ints:
    (codes,), names = table.id_codes(["id"])
    rows = np.append(positions(names, ids), -1)[codes]
    if (rows < 0).any() or np.bincount(rows).max() > 1:
        raise InputError(f"{table.path} lacks an ID or repeats one; give the table as written")
    return rows


def _merits_in(table: Table, ids: Labels, is_exact: bool) -> Iterator[Merit]:
    effects = [name.removesuffix("ebv") for name in table.names if name.split("_")[-1] == "ebv"]
    require_memory(_BYTES_A_VALUE * len(table) * len(effects), f"the values of {table.path}")
    for trait, of_trait in _parts(table, "trait"):
        for at, own in _parts(of_trait, "at"):
            rows = _rows_among(own, ids)

            def column(name: str, own: Table = own, rows: Ints = rows) -> Floats:
                values = np.full(len(ids), np.nan)
                values[rows] = optional_numbers(own, name)
                return values

            n_records = column("n_records")
            for prefix in effects:
                if np.isfinite(ebv := column(f"{prefix}ebv")).any():
                    errors = column(f"{prefix}pev"), column(f"{prefix}reliability")
                    effect = prefix.removesuffix("_")
                    name = merit_name(trait, effect, at)
                    yield Merit(
                        name, trait, ebv, *errors, ebv, n_records, np.nan, is_exact, effect, at
                    )


def _genotyped(run: FinishedRun, table: Table, codes: Ints, count: int) -> Floats:
    """Release 0.1.0 did not say which animals of a single step were."""
    by_command = {"blup": 0.0, "ssgblup": np.nan}
    genotyped = np.full(count, by_command.get(str(run.writer("ebv.tsv")), 1.0))
    if "genotyped" in table.names:
        genotyped[codes] = table.repeated_text("genotyped", missing_as="no") == "yes"
    return genotyped


def read_merits(run: FinishedRun, fit: FinishedRun) -> Merits:
    """The values of a run. `fit` has their variances: the run itself, or the one behind it."""
    if (table := _result(run, "ebv.tsv")) is None or "fold" in table.names:
        raise InputError(
            f"{run.name} has no EBVs from all records; give the --out of a fit without --folds, "
            "of predict or of blend"
        )
    if "setting" in table.names:
        raise InputError(f"{run.name} holds several settings; run it again with the one to publish")
    (codes,), ids = table.id_codes(["id"])
    merits = Merits(ids, _genotyped(run, table, codes, len(ids)), np.ones(len(ids), bool))
    entries = run.summary.get("fits")
    is_exact = isinstance(entries, list) and not any(
        entry.get("reliability_method") != "exact" for entry in entries
    )
    models = read_error_blocks(fit.file(ERRORS)) if fit.writer(ERRORS) else []
    covariances, liabilities = _covariances(fit, models), _liabilities(fit)
    for source in filter(None, [table, _result(run, "curves.tsv")]):
        for merit in _merits_in(source, ids, is_exact):
            if merit.name in merits.by_name:
                raise InputError(f"{run.name}: two values are called {merit.name}; rename a trait")
            variance = covariances.get((merit.name, merit.name), np.nan)
            merits.by_name[merit.name] = replace(
                merit,
                pev=np.where(np.isnan(merit.pev), (1 - merit.reliability) * variance, merit.pev),
                n_records=merits.by_name.get(merit.trait, merit).n_records,
                variance=variance,
                liability=liabilities.get(merit.trait),
            )
    for (first, second), value in covariances.items():
        if (product := covariances[first, first] * covariances[second, second]) > 0:
            merits.correlations[first, second] = value / np.sqrt(product)
    if run is fit:
        merits.blocks = [(model, positions(ids, model.ids)) for model in models if len(model.ids)]
    return merits

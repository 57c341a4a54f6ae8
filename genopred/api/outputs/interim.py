"""The tables of `predict`, in the shape of the fit's own."""

from typing import Any

import numpy as np

from genopred.api.runs.run import Run
from genopred.core.matching import positions
from genopred.data.stored_fit import StoredFit, Value
from genopred.files.results.effects import record_counts
from genopred.files.runs.finished import FinishedRun
from genopred.files.tables.table import Table
from genopred.files.tables.writer import stack
from genopred.methods.interim.by_scores import Interim
from genopred.methods.probabilities import ProbabilityScale


def _probabilities(thresholds: Table, value: Value, ebv: Any) -> dict[str, Any]:
    estimates, bases = (thresholds.numbers(name) for name in ("estimate", f"{value.prefix}base"))
    scale = ProbabilityScale(estimates, bases, float(thresholds.numbers("sd")[0]))
    return scale.columns(ebv, value.prefix)


def write_interim(
    result: Interim,
    fit: StoredFit,
    source: FinishedRun | None,
    trained: dict[str, Table],
    run: Run,
    *,
    has_pedigree: bool,
) -> None:
    """Add the EBVs to the results. `source` is the fit's run, and `trained` its list of animals."""
    ids, table = result.ids, source.table("thresholds.tsv") if source else None
    thresholds = table.by_class("trait") if table else {}
    in_fit = positions(ids, fit.pedigree.ids[fit.genotyped]) >= 0
    genotyped = np.where(in_fit | np.isfinite(result.dgv[:, 0]), "yes", "no").astype(object)
    parts: dict[tuple[str, str], dict[str, Any]] = {}
    for column, value in sorted(enumerate(fit.listed), key=lambda item: bool(item[1].prefix)):
        numbers = {name: getattr(result, name)[:, column] for name in ("ebv", "pev", "reliability")}
        rows = parts.setdefault((value.trait, value.at), {"id": ids, "trait": value.trait})
        if value.at:
            rows["at"] = value.at
        elif not value.prefix:  # `validate` tells the training animals by their records
            counts = np.where(genotyped == "no", 0, record_counts(trained.get(value.trait), ids))
            rows |= {"ebv": numbers["ebv"], "n_records": counts}
        rows |= {value.prefix + name: values for name, values in numbers.items()}
        if value.at:
            continue
        if value.trait in thresholds:
            rows |= _probabilities(thresholds[value.trait], value, numbers["ebv"])
        rows |= {f"{value.prefix}dgv": result.dgv[:, column], "genotyped": genotyped}
        if value.prefix == "maternal_" and not has_pedigree:  # as the table of SNP effects has it
            (name,) = value.weights
            parts[name, ""] = {"id": ids, "trait": name, **numbers, "genotyped": genotyped}
    run.table("ebv.tsv", stack([rows for (_, at), rows in parts.items() if not at]), main=True)
    if curves := [rows for (_, at), rows in parts.items() if at]:
        run.table("curves.tsv", stack(curves))

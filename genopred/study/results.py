"""The tables of a study: its jobs' results side by side, and averaged over replicates."""

from dataclasses import replace
from typing import Any

from genopred.validation import tables
from genopred.validation.summary import MEAN, Result, comparisons, fold_means

Replicates = dict[int, list[Result]]  # the results of each one's folds


def _units(replicates: Replicates) -> list[Result]:
    """What varies independently: the replicates' means, or else the folds of the only one."""
    if len(replicates) == 1:
        return replicates[1]
    return [
        replace(mean, fold=str(number))
        for number, results in replicates.items()
        for mean in fold_means(results)
    ]


def _unit_name(replicates: Replicates) -> str:
    return "replicates" if len(replicates) > 1 else "folds"


def overview(replicates: Replicates) -> str:
    return tables.overview(fold_means(_units(replicates)), _unit_name(replicates))


def validation_table(scenarios: dict[str, Replicates]) -> dict[str, Any]:
    results, scenario, replicate = [], [], []
    for name, replicates in scenarios.items():
        parts = {MEAN: fold_means(_units(replicates))} if len(replicates) > 1 else {}
        parts |= {str(number): part + fold_means(part) for number, part in replicates.items()}
        for number, part in parts.items():
            results += part
            scenario += [name or None] * len(part)
            replicate += [number] * len(part)
    columns = tables.validation_table(results)
    return {**columns, "scenario": scenario, "replicate": replicate}


def comparison_table(scenarios: dict[str, Replicates]) -> dict[str, Any]:
    compared, scenario = [], []
    for name, replicates in scenarios.items():
        pairs = _unit_name(replicates)
        part = [replace(pair, pairs=pairs) for pair in comparisons(_units(replicates))]
        compared += part
        scenario += [name or None] * len(part)
    if not compared:
        return {}
    return {**tables.comparison_table(compared), "scenario": scenario}

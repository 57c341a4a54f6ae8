"""The tables of a study: its jobs' results side by side, and averaged over replicates."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from genopred.files.record import read_summary
from genopred.files.runs import FinishedRun
from genopred.files.study_folder import StudyFolder
from genopred.files.tables import read_table
from genopred.files.writer import Columns, stack
from genopred.study.jobs import Job
from genopred.study.needs import Needs
from genopred.validation import tables
from genopred.validation.moments import Estimate
from genopred.validation.summary import MEAN, Result, Series, comparisons, fold_means

Replicates = dict[int, list[Result]]


def _results(folder: StudyFolder, job: Job) -> Iterator[Result]:
    table, labels = read_table(folder.file(job, "validation.tsv"), separator="\t"), job.labels
    text = {name: table.text(name) for name in table.names}
    value, se, n = (table.numbers(name) for name in ("value", "se", "n"))
    traits = {column.casefold(): trait for column, trait in labels.traits.items()}
    for i, column in enumerate(text["trait"]):
        further = {name: text[name][i] for name in ("setting", "group") if name in text}
        trait = traits[column.casefold()]
        series = Series(trait, labels.response, text["scheme"][i], model=labels.model, **further)
        fold, method, statistic = (text[name][i] for name in ("fold", "method", "statistic"))
        yield Result(series, fold, method, statistic, Estimate(value[i], se[i]), int(n[i]))


def read_results(folder: StudyFolder) -> dict[str, Replicates]:
    """Every row of every validation, for each scenario."""
    found: dict[str, Replicates] = defaultdict(lambda: defaultdict(list))
    for job in folder.jobs.values():
        if job.command == "validate":
            found[job.labels.scenario][job.labels.replicate] += _results(folder, job)
    return found


def _units(replicates: Replicates) -> list[Result]:
    """What varies independently: the replicates' means, or else the folds of the only one."""
    if len(replicates) == 1:
        return [result for result in replicates[1] if result.fold != MEAN]
    return [
        replace(result, fold=str(number))
        for number, results in replicates.items()
        for result in results
        if result.fold == MEAN
    ]


def overall_means(replicates: Replicates) -> list[Result]:
    return fold_means(_units(replicates))


def validation_table(scenarios: dict[str, Replicates]) -> Columns:
    results, scenario, replicate = [], [], []
    for name, replicates in scenarios.items():
        parts = {MEAN: overall_means(replicates)} if len(replicates) > 1 else {}
        for number, part in (parts | {str(n): part for n, part in replicates.items()}).items():
            results += part
            scenario += [name or None] * len(part)
            replicate += [number] * len(part)
    columns = tables.validation_table(results)
    return {**columns, "scenario": scenario, "replicate": replicate}


def comparison_table(scenarios: dict[str, Replicates]) -> Columns:
    compared, scenario = [], []
    for name, replicates in scenarios.items():
        pairs = "replicates" if len(replicates) > 1 else "folds"
        part = [replace(pair, pairs=pairs) for pair in comparisons(_units(replicates))]
        compared += part
        scenario += [name or None] * len(part)
    if not compared:
        return {}
    return {**tables.comparison_table(compared), "scenario": scenario}


def gathered(folder: StudyFolder, suffix: str) -> Columns:
    """A table of `cluster`, from every scenario and replicate that has it."""
    parts = []
    for job in folder.jobs.values():
        finished = FinishedRun(job.name, folder.path / job.name)
        if job.command == "cluster" and (table := finished.table(suffix)):
            labels = {"scenario": job.labels.scenario or None, "replicate": job.labels.replicate}
            parts.append({name: table.text(name) for name in table.names} | labels)
    return stack(parts)


def job_table(folder: StudyFolder, needs: dict[str, Needs], due: list[Job]) -> Columns:
    """What each job asks for and, once it has run, what it took."""
    due_names, rows = {job.name for job in due}, []
    for name, job in folder.jobs.items():
        record = read_summary(folder.path / name)
        used = {key: record.get(key, np.nan) for key in ("seconds", "peak_memory_mb")}
        state = "yes" if name in due_names else "no"
        row = {"job": name, "command": job.command, "due": state, **asdict(needs[name]), **used}
        rows.append(
            row | {"scenario": job.labels.scenario or None, "replicate": job.labels.replicate}
        )
    return {key: [row[key] for row in rows] for key in rows[0]}

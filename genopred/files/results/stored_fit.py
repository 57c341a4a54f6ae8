"""`PREFIX.interim.npz`, which a mixed model writes for `predict`; or else what its tables tell."""

import json
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from genopred.core.arrays import Floats, Labels, labels
from genopred.core.errors import InputError
from genopred.core.machine import require_memory
from genopred.core.matching import positions
from genopred.data.genotypes.effects import SnpEffects
from genopred.data.pedigree.bulls import BullPedigree
from genopred.data.pedigree.pedigree import Groups, Pedigree
from genopred.data.stored_fit import StoredFit, Value, Values
from genopred.files.archives import opened_archive, packed_text, unpacked_text, write_archive
from genopred.files.inputs import is_file, register
from genopred.files.memory.held import held
from genopred.files.results.effects import read_effects
from genopred.files.results.evaluations import optional_numbers
from genopred.files.runs.finished import FinishedRun
from genopred.files.tables.table import Table

SUFFIX = "interim.npz"

_VERSION = 1
_PLAIN = ("has_ungrouped", "group_options", "kinship")
_OPTIONAL = ("ebv_by_cohort", "score_by_cohort")
_MATERNAL = "_maternal"
_ENOUGH_WITHOUT_RECORDS = 20


def _arrays(fit: StoredFit) -> Iterator[tuple[str, Any]]:
    pedigree = fit.pedigree
    described = {name: getattr(fit, name) for name in _PLAIN} | {
        "listed": [asdict(value) for value in fit.listed],
        "origins": list(fit.origins),
        "of_bulls": isinstance(pedigree, BullPedigree),
    }
    yield "ids", packed_text(pedigree.ids)
    yield "described", np.frombuffer(json.dumps(described).encode(), np.uint8)
    yield "parents", np.array([pedigree.sire, pedigree.dam], np.int32)
    groups = (pedigree.groups.sire, pedigree.groups.dam) if pedigree.groups else ()
    yield "groups", np.array(groups if len(fit.origins) else (), np.int32)
    yield "genotyped", fit.genotyped
    yield "gametic", fit.gametic
    yield from vars(fit.values).items()


def write_stored_fit(path: Path, fit: StoredFit) -> None:
    """Write the archive. Estimates hardly shrink, so nothing is compressed."""
    write_archive(path, _VERSION, _arrays(fit))


def _value(stored: dict[str, Any]) -> Value:
    return Value(**{each.name: stored[each.name] for each in fields(Value) if each.name in stored})


def _from_archive(path: Path) -> StoredFit:
    if item := held(register(path)):
        return item.source
    with opened_archive(path, _VERSION, "a fit for predict") as archive:
        require_memory(2 * path.stat().st_size, f"reading {path}")
        described = json.loads(archive["described"].tobytes())
        origins, codes = labels(described["origins"]), archive["groups"].astype(np.int64)
        kind = BullPedigree if described["of_bulls"] else Pedigree
        sire, dam = archive["parents"].astype(np.int64)
        groups = Groups(origins, *codes) if len(codes) else None
        none = np.zeros((0, len(described["listed"])))
        arrays = dict.fromkeys(_OPTIONAL, none)
        arrays |= {
            field.name: archive[field.name] for field in fields(Values) if field.name in archive
        }
        return StoredFit(
            pedigree=kind(unpacked_text(archive["ids"]), sire, dam, groups),
            genotyped=archive["genotyped"],
            listed=[_value(stored) for stored in described["listed"]],
            values=Values(**arrays),
            origins=origins,
            gametic=archive["gametic"],
            **{name: described[name] for name in _PLAIN},
        )


def _usual_reliability(reliability: Floats, pev: Floats, counts: Floats, residual: float) -> float:
    """That of the fit's animals without records; if they are few, of the others without theirs."""
    if (counts == 0).sum() >= _ENOUGH_WITHOUT_RECORDS:
        return float(reliability[counts == 0].mean())
    left = (1 - pev * counts / residual).clip(1e-6)
    return float((1 - (1 - reliability) / left).clip(0).mean())


def _residual_variance(run: FinishedRun, trait: str) -> float:
    """Of each record, where all are independent and weigh the same; else NaN."""
    if (table := run.table("variances.tsv")) is None or run.options.get("weight"):
        return np.nan
    own = (table.text("trait1") == trait) & (table.text("trait2") == trait)
    found = table.numbers("estimate")[own & (table.text("component") == "residual")]
    return float(found[0]) if len(found) else np.nan


def _tabled(run: FinishedRun, table: Table, ids: Labels, value: Value) -> tuple[Value, Values]:
    rows = positions(ids, table.text("id"))
    names = [
        *(value.prefix + name for name in ("ebv", "pev", "reliability", "polygenic")),
        "n_records",
    ]
    ebv, pev, reliability, polygenic, counts = (
        np.append(optional_numbers(table, name), np.nan)[rows] for name in names
    )
    score = ebv - np.nan_to_num(polygenic)
    value = replace(value, score_variance=float(score.var()))
    if run.summary["command"] != "ssgblup" and not value.prefix:
        usual = _usual_reliability(reliability, pev, counts, _residual_variance(run, value.trait))
        explained = np.clip((3 * usual - reliability.mean()) / 2, 0, 1)  # as a stored fit has it
        value = replace(value, usual=usual, explained=float(explained))
    if (reliability < 1).any():
        value = replace(value, variance=float(pev.mean() / (1 - reliability.mean())))
    ebv, score = (np.append(part, [part.mean()] * 2) for part in (ebv, score))
    columns = ebv, score, pev, reliability, np.zeros(len(ids)), counts, ebv[:0], ebv[:0]
    return value, Values(*(column[:, None] for column in columns))


def _from_tables(run: FinishedRun | None, effects: dict[str, SnpEffects]) -> StoredFit:
    listed = [
        Value(trait, "maternal_", "", {name: 1.0})
        if (trait := name.removesuffix(_MATERNAL)) != name and trait in effects
        else Value(name, "", "", {name: 1.0})
        for name in effects
    ]
    is_own = run and run.writer("ebv.tsv") == run.writer("snp.tsv")
    table = run.table("ebv.tsv") if run and is_own else None
    by_trait, ids = table.by_class("trait") if table else {}, labels([])
    if run and all(value.trait in by_trait for value in listed):
        ids = by_trait[listed[0].trait].text("id")
        found = [_tabled(run, by_trait[value.trait], ids, value) for value in listed]
        listed, values = [value for value, _ in found], Values.side_by_side([v for _, v in found])
    else:
        means = np.tile([value.effects(effects).mean_score for value in listed], (2, 1))
        values = Values(means, means, *np.zeros((6, 0, len(listed))))
    founders = Pedigree(ids, *np.full((2, len(ids)), -1))
    is_genomic = bool(run and run.summary["command"] != "ssgblup")  # else the table does not tell
    return StoredFit(founders, np.full(len(ids), is_genomic), listed, values, labels([]))


def _is_archive_alone(given: Path, run: FinishedRun) -> bool:
    """Whether the archive is named, or the latest fit under the prefix left no SNP effects."""
    latest = run.writer("variances.tsv")
    lacks_snps = run.writer(SUFFIX) == latest and run.writer("snp.tsv") != latest
    return given == run.file(SUFFIX) or (given == run.prefix and lacks_snps)


def fit_behind(given: Path) -> FinishedRun | None:
    """The run that has this prefix, or that wrote this table of SNP effects or this archive."""
    try:
        run = FinishedRun.find(given)
    except InputError:
        return None
    if given == run.prefix and not (run.writer(SUFFIX) or is_file(run.file("snp.tsv"))):
        raise InputError(
            f"the run {run.name} has neither snp.tsv nor {SUFFIX}; give a fit of breeding values "
            "with a pedigree or genotypes, and repeat a blup of release 0.1.0"
        )
    has_effects = given in (run.prefix, run.file("snp.tsv")) and run.writer("snp.tsv")
    return run if has_effects or _is_archive_alone(given, run) else None


def read_fit(given: Path, run: FinishedRun | None) -> tuple[StoredFit, dict[str, SnpEffects]]:
    """What is known of the `fit_behind` a path, and its SNP effects by trait.

    Where it has any, only the traits that have some count.
    """
    if run and _is_archive_alone(given, run):
        return _from_archive(run.file(SUFFIX)), {}
    effects = {each.trait: each for each in read_effects(given)}
    if run is None or run.writer(SUFFIX) != run.writer("snp.tsv"):
        return _from_tables(run, effects), effects
    fit = _from_archive(run.file(SUFFIX))
    kept = [k for k, value in enumerate(fit.listed) if value.weights.keys() <= effects.keys()]
    if len(kept) == len(fit.listed):
        return fit, effects
    return fit.only(kept) if kept else _from_tables(None, effects), effects

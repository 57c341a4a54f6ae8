"""The tables of blup, gblup and ssgblup."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from genopred.api.inputs.mixed import MixedOptions
from genopred.api.outputs.association import association_columns, association_summary, window_rows
from genopred.api.outputs.effects import (
    breeding_values,
    coefficient_rows,
    curve_record,
    curve_rows,
    ebv_variances,
    error_blocks,
    has_coefficients,
    random_rows,
    residual_rows,
)
from genopred.api.outputs.fit import FitTables
from genopred.api.outputs.stored_fit import FitStore
from genopred.api.runs.progress import progress
from genopred.api.runs.run import Run
from genopred.core.arrays import Floats, Ints, Labels, Mask, labels
from genopred.data.error_blocks import ErrorBlocks
from genopred.data.genotypes.vanraden import Coding
from genopred.data.records import Records
from genopred.files.results.error_blocks import ERRORS, write_error_blocks
from genopred.inference.association.scan import Scan
from genopred.inference.fit import Fit
from genopred.inference.snp_effects import snp_effects
from genopred.inference.variances.components import Component, along_curves
from genopred.inference.variances.intervals import intervals
from genopred.methods.blup import Relatedness, evaluate
from genopred.model.fixed_groups import group_effect_name
from genopred.model.model import Model
from genopred.model.tasks import Task, mean_among

log = logging.getLogger(__name__)

_ERRORS = "monte_carlo_se", "lower", "upper"

Markers = tuple[Coding, Ints]  # the genotypes, and where their animals stand in the model


def _errors(
    model: Model, rows: Sequence[Component], by_seed: Sequence[Component]
) -> dict[str, Floats]:
    """The columns that say how sure these rows are, beyond their standard errors."""
    noise = np.array([row.se for row in by_seed])
    return dict(zip(_ERRORS, (noise, *intervals(model, rows, noise)), strict=True))


@dataclass(frozen=True)
class Batch:
    """Fits that share their relationships. `behind_weights` gave the records for SNP weights."""

    tasks: list[Task]
    relatedness: Relatedness
    markers: Markers | None = None
    scan: Scan | None = None
    behind_weights: Labels = field(default_factory=lambda: labels([]))


class MixedTables(FitTables):
    """The tables of mixed models. The `founders`' mean EBV is stated where they are given."""

    def __init__(
        self,
        options: MixedOptions,
        ids: Labels,
        founders: Mask | None,
        run: Run,
        genotyped: Ints | None = None,
    ) -> None:
        super().__init__(options, ids, run)
        self._founders = founders
        self._residuals = options.residuals
        self._genotyped = np.full(len(ids), "no", object)
        if genotyped is not None:
            self._genotyped[genotyped] = "yes"
        self._blocks: list[ErrorBlocks] = []
        run.summary["fits"] = []

    def add_fit(self, task: Task, result: Fit, markers: Markers | None, **extra: Any) -> None:
        """Add one fit's rows to every table, and its entry to the summary."""
        self._add_effects(task, result, **extra)
        shown = self.shown(task)
        others = {
            "curves.tsv": curve_rows(result, self._ids, shown),
            "coefficients.tsv": coefficient_rows(result, self._ids, shown),
            "random.tsv": random_rows(result, self._ids),
            "residuals.tsv": [residual_rows(result, task.records())] if self._residuals else [],
        }
        for suffix, parts in others.items():
            for rows in parts:
                self.add(suffix, task, rows, **extra)
        self._add_components(task, result, **extra)
        self._add_random_groups(task, result, **extra)
        likelihood = {"log_likelihood": result.log_likelihood, "aic": result.aic}
        self.add(
            "likelihood.tsv",
            task,
            {"trait": labels(["+".join(task.traits)]), **likelihood},
            **extra,
        )
        if task.scheme is None and not extra and (blocks := error_blocks(result, self._ids)):
            self._blocks.append(blocks)
        self._report(task, result, extra)
        if markers and result.model.has_genetic:
            self._add_snps(task, result, markers, **extra)

    def write(self) -> None:
        super().write()
        if self._blocks:
            self._run.keep(ERRORS, self._blocks)
            if self._run.writes_results:
                write_error_blocks(self._run.path(ERRORS), self._blocks)

    def _add_snps(self, task: Task, result: Fit, markers: Markers, **extra: Any) -> None:
        effects, found = list(snp_effects(result, *markers)), result.association
        for each in effects:
            tests = association_columns(found, each.trait) if found else None
            self.add_snp_effects(task, each, tests, **extra)
        if found:
            began, entry = time.perf_counter(), self._run.summary["fits"][-1]
            for rows in window_rows(found, effects, markers[0].z.genotypes):
                self.add("windows.tsv", task, rows, **extra)
            entry["gwas"] = association_summary(found, entry["fit"], time.perf_counter() - began)

    def _add_components(self, task: Task, result: Fit, **extra: Any) -> None:
        flags = labels("yes" if flagged else "no" for flagged in result.on_boundary())
        errors = _errors(result.model, result.components(), result.monte_carlo_errors())
        self.add_variances(task, result.components(), **extra, boundary=flags, **errors)
        sampling = result.convergence.covariance if result.convergence else None
        if found := along_curves(result.model, result.variances, sampling):
            at, rows = zip(*found, strict=True)
            by_seed = along_curves(result.model, result.variances, result.monte_carlo)
            errors = _errors(result.model, rows, [row for _, row in by_seed])
            self.add_variances(task, rows, **extra, boundary="no", **errors, at=labels(at))

    def _add_effects(self, task: Task, result: Fit, **extra: Any) -> None:
        model, solution = result.model, result.solution
        for trait, design, columns in zip(
            model.traits, model.designs, model.fixed_columns(), strict=True
        ):
            values = breeding_values(result, len(self._ids), trait)
            if thresholds := result.thresholds.get(trait):
                values |= self.add_thresholds(task, thresholds, values, **extra)
            if values:
                if self._founders is not None:
                    values["founder_mean"] = mean_among(values["ebv"], self._founders)
                self.add_breeding_values(task, trait, **values, **extra, genotyped=self._genotyped)
            estimates = solution.fixed[columns], solution.fixed_se[columns]
            self.add_fixed(task, trait, design, *estimates, **extra)

    def _add_random_groups(self, task: Task, result: Fit, **extra: Any) -> None:
        model, found = result.model, result.solution.groups
        if found is None or model.random_groups is None:
            return
        groups, prior = model.random_groups
        for row, dimension in enumerate(model.genetic.dimensions):
            name, trait = group_effect_name(dimension), dimension.trait
            rows = {"trait": trait, "effect": name, "level": groups.names}
            estimates = {**rows, "estimate": found.effects[:, row]}
            if prior.is_fixed:
                self.add("fixed.tsv", task, {**estimates, "se": np.nan}, **extra)
                continue
            self.add("random.tsv", task, estimates, **extra)
            variance = name, trait, trait, found.variances[row], np.nan
            unknown = dict.fromkeys(_ERRORS, np.nan)
            self.add_variances(task, [variance], **extra, boundary="no", **unknown)

    def _report(self, task: Task, result: Fit, extra: Mapping[str, Any]) -> None:
        name = task.name + "".join(f", {key} {value}" for key, value in extra.items())
        entry: dict[str, Any] = {"fit": name, "solver": result.solver}
        if np.isfinite(result.solution.pev).any():
            entry["reliability_method"] = "exact"
        entry |= result.details
        if any(len(related.lags) for related in result.model.relationships.values()):
            entry["unknown_parents"] = "cohort"
            log.info(
                f"{name}: unknown parents are taken to be like the known ones of their cohort; "
                "--unknown-parents base gives the textbook's A"
            )
        if np.isfinite(result.log_likelihood):
            entry |= {"log_likelihood": result.log_likelihood, "aic": result.aic}
        if convergence := result.convergence:
            entry |= {"converged": True, "reml_iterations": convergence.iterations}
            entry["boundary"] = convergence.boundary
            if result.monte_carlo is not None:
                errors = result.monte_carlo_errors()
                entry["monte_carlo_errors"] = {" ".join(row[:3]): float(row.se) for row in errors}
                noise = ", ".join(f"{row.se:.2g}" for row in errors if row.component == "h2")
                where = f"of h2 is {noise}" if noise else "is in variances.tsv"
                log.info(f"{name}: REML is stochastic; the Monte Carlo error {where}")
            shares = [
                f"{row.estimate:.3f}" + (f" ± {row.se:.3f}" if np.isfinite(row.se) else "")
                for row in result.components()
                if row.component == "h2"
            ]
            log.info(
                f"{name}: REML took {convergence.iterations} iterations"
                + f"; h2 {', '.join(shares)}" * bool(shares)
            )
            curves = [t.name for t in result.model.terms if has_coefficients(t)]
            for term, rank in convergence.ranks.items():
                if rank and term in curves:
                    size = len(result.variances[term])
                    log.info(
                        f"{name}: the {term} matrix has rank {rank} of {size}, as curves often do"
                    )
                    continue
                log.warning(
                    f"{name}: the {term} estimates lie on the boundary (a variance of 0 or a "
                    "correlation of 1), where standard errors are only a rough guide"
                )
        if result.model.has_genetic and result.model.has_contrasts:
            entry["ebv_variances"] = ebv_variances(result)
        self._run.summary["fits"].append(entry)

    def report_idle_options(self, options: MixedOptions) -> None:
        """Name the options that none of the fits had a use for."""
        run, fits = self._run, self._run.summary["fits"]
        if not any("converged" in entry for entry in fits):
            run.unused("max_iterations", "probes", because="given variances need no REML")
        elif not any("monte_carlo_errors" in entry for entry in fits):
            run.unused("probes", because="REML is exact with the direct solver")
        if not any("preconditioner" in entry for entry in fits):
            idle = "solver_tolerance", "solver_iterations", "start_from", "gwas_solves"
            run.unused(*idle, because="the solver is direct")
        if not options.categorical:
            run.unused("estimate", because="no trait is --categorical")
        if len(options.trait) == 1:
            run.unused("multi_trait", because="there is one trait")


def tabulate_fits(
    options: MixedOptions,
    records: Records,
    relatedness: Relatedness,
    run: Run,
    batches: Callable[[list[Task]], Iterable[Batch]] | None = None,
    twin_sets: Ints | None = None,
    genotyped: Ints | None = None,
) -> None:
    """The tables of every fit. Several weights of G are told apart by a `setting` column.

    `batches` gives the fits their genotypes, and any relationships in place of `relatedness`.
    """
    tasks = options.plan(records, run, options.multi_trait, twin_sets)
    settings = options.settings(records, has_groups=relatedness.groups is not None)
    store = FitStore(options, records.ids, tasks, relatedness)
    settings = replace(settings, checkpoints=options.checkpoints(run), with_outlook=store.is_wanted)
    if curves := curve_record(settings.specification, records):
        run.summary["curves"] = curves
    if curves := curve_record(settings.specification, records, fixed=True):
        run.summary["fixed_curves"] = curves
    tables = MixedTables(options, records.ids, relatedness.founders, run, genotyped)
    n_weights = len(relatedness.by_weight) or 1
    with progress("fitting", len(tasks) * n_weights) as advance:
        for batch in batches(tasks) if batches else [Batch(tasks, relatedness)]:
            own, tables.behind_weights = replace(settings, scan=batch.scan), batch.behind_weights
            for weight, task, result in evaluate(batch.tasks, records, batch.relatedness, own):
                setting = {"setting": weight} if n_weights > 1 else {}
                tables.add_fit(task, result, batch.markers, **setting)
                store.add(task, result)
                advance(1)
                del result  # it holds this weight's matrices
    tables.report_idle_options(options)
    tables.write()
    store.write(run)

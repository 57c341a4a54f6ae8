"""Reads the predictions and the responses of `validate`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from genopred.arrays import Floats, Labels
from genopred.cli.run import Run
from genopred.cli.validation_options import ValidationOptions
from genopred.errors import InputError, some
from genopred.evaluation import Evaluation, counterpart
from genopred.files.evaluations import proportions, read_evaluations, require_all_folds
from genopred.files.join import join
from genopred.files.records import RecordColumns, read_factor, table_records
from genopred.files.tables import Table
from genopred.matching import positions
from genopred.model.records import Covariate, Records
from genopred.validation.bases import Known
from genopred.validation.responses import Responses, usable

WHOLE = "whole"


def _of_schemes(found: list[Evaluation], names: list[str], files: list[Path]) -> list[Evaluation]:
    present = {part.scheme.casefold(): part.scheme for part in found}
    for name in names:
        if name.casefold() not in present:
            raise InputError(f"--scheme {name}: {some(files)} has only {some(present.values())}")
    wanted = set(map(str.casefold, names or present))
    return [part for part in found if part.scheme.casefold() in wanted]


def read_models(options: ValidationOptions) -> dict[str, list[Evaluation]]:
    """The predictions under each of --labels."""
    paths = defaultdict(list)
    for number, path in enumerate(options.predictions):
        paths[options.labels[number] if options.labels else ""].append(path)
    models = {}
    for label, files in paths.items():
        found = read_evaluations(
            files, options.missing, "give each once, or name the models with --labels"
        )
        found = _of_schemes(found, options.scheme, files)
        require_all_folds(found, options.fold)
        wanted = set(map(str, options.fold))
        models[label] = [part for part in found if not wanted or part.fold in wanted]
        if not models[label]:
            raise InputError(f"--fold: {some(files)} has no folds; give a cv.tsv")
    return models


class ResponseReader:
    def __init__(self, options: ValidationOptions, run: Run) -> None:
        self._options, self._run = options, run
        self._columns = RecordColumns(
            options.trait,
            options.fixed,
            options.covariates,
            weights=options.weight,
            id_column=options.id_column,
            missing=options.missing,
            missing_trait=options.missing_trait,
        )
        self.by_trait = False  # whether several traits are validated, so that names must match

    @cached_property
    def _table(self) -> Table:
        assert self._options.phenotypes
        return self._columns.read(self._options.phenotypes)

    @cached_property
    def _ids(self) -> Labels:
        return self._table.ids(self._options.id_column)

    @cached_property
    def _wholes(self) -> list[Evaluation]:
        assert self._options.whole
        return read_evaluations([self._options.whole], self._options.missing)

    def _reliabilities(self, response: str, given: str | None) -> Floats:
        suffix = response.casefold().removeprefix("debv").removeprefix("_with_pa").strip("_")
        own = f"reliability_{suffix}"
        usual = own if suffix and self._table.find(own) is not None else "reliability"
        return proportions(self._table, given or usual)

    def _usable(self, responses: Responses) -> Responses:
        """From a response for each row of the table: those that are complete, adjusted."""
        given = self._options
        by = read_factor(self._table, given.by) if given.by else None
        responses, dropped = usable(responses, by, given.min_reliability, given.phenotypes)
        self._run.drop(dropped)
        return responses

    def columns(self, names: Sequence[str]) -> dict[str, Responses]:
        """The records of these responses in --phenotypes."""
        given, reliabilities = self._options, self._options.reliability_column
        if len(reliabilities) not in (0, 1, len(names)):
            raise InputError(f"--reliability-column: give one, or one for each of {some(names)}")
        records, dropped = table_records(self._table, replace(self._columns, traits=names))
        self._run.drop(dropped)
        found = {}
        for i, trait in enumerate(records.traits):
            values, weights = records.values[:, [i]], records.weights[:, [i]]
            responses = Responses.unadjusted(
                replace(records, traits=[trait], values=values, weights=weights)
            )
            if "reliability" in given.method or given.min_reliability:
                column = reliabilities[i % len(reliabilities)] if reliabilities else None
                responses = replace(responses, reliabilities=self._reliabilities(trait, column))
            found[names[i]] = self._usable(responses)
        return found

    def whole(self, partial: Evaluation) -> Responses:
        """The EBVs from the whole data, as the response to a partial evaluation."""
        given, known = self._options, self.unfiltered(None, partial)
        if not given.given("fixed", "covariates", "by"):
            values = known.values[:, None]
            own = np.arange(len(values))
            return Responses.unadjusted(
                Records(known.ids, own, [WHOLE], values, np.ones_like(values))
            )
        rows = join(self._ids, known.ids, given.phenotypes, given.whole)
        animals = positions(self._ids, self._ids)
        fixed = [read_factor(self._table, name) for name in given.fixed]
        covariates = [Covariate(name, self._table.numbers(name)) for name in given.covariates]
        gaps = [rows < 0, animals != np.arange(len(rows))]  # an animal's first row describes it
        gaps += [f.codes < 0 for f in fixed] + [np.isnan(c.values) for c in covariates]
        values = np.where(np.any(gaps, axis=0), np.nan, known.values[rows])[:, None]
        ones = np.ones_like(values)
        records = Records(self._ids, animals, [WHOLE], values, ones, fixed, covariates)
        return self._usable(Responses.unadjusted(records))

    def founder_means(self, partial: Evaluation) -> tuple[float, float]:
        """Of the partial evaluation and the whole one: 0, unless they state another."""
        whole = counterpart(partial, self._wholes, "--whole", self.by_trait)
        return np.nan_to_num(partial.founder_mean), np.nan_to_num(whole.founder_mean)

    def unfiltered(self, column: str | None, partial: Evaluation) -> Known:
        """Every animal's response (without a column, its EBV in --whole), validated or not."""
        if column is None:
            whole = counterpart(partial, self._wholes, "--whole", self.by_trait)
            return Known(whole.ids, whole.ebv)
        values = self._table.numbers(column, self._options.missing_trait)
        return Known(self._ids[~np.isnan(values)], values[~np.isnan(values)])

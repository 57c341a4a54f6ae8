"""Reads the responses of `validate`, and pairs them with the predicted traits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genopred.adjustment import residuals
from genopred.arrays import Dropped, Floats, Labels, labels
from genopred.cli.run import Run
from genopred.cli.validation_options import ValidationOptions
from genopred.errors import InputError, did_you_mean, some
from genopred.evaluation import Evaluation, counterpart
from genopred.files.evaluations import proportions, read_evaluations
from genopred.files.join import join
from genopred.files.records import RecordColumns, read_factor, table_records
from genopred.files.tables import Table
from genopred.matching import positions
from genopred.model.records import Covariate, Records
from genopred.validation.methods import Responses

WHOLE = "whole"


class Known(NamedTuple):
    ids: Labels
    values: Floats

    def mean(self, ids: Labels) -> float:
        chosen = positions(self.ids, ids) >= 0
        return float(self.values[chosen].mean()) if chosen.any() else np.nan


def trait_named(name: str, traits: Sequence[str]) -> str | None:
    return next((trait for trait in traits if trait.casefold() == name.casefold()), None)


def chosen_traits(options: ValidationOptions, predicted: Sequence[str]) -> list[str]:
    for name in options.predicted_trait:
        if trait_named(name, predicted) is None:
            raise InputError(
                f"--predicted-trait {name} is not predicted; {did_you_mean(name, predicted)}"
            )
    return [trait_named(name, predicted) or "" for name in options.predicted_trait or predicted]


def pair_traits(options: ValidationOptions, predicted: Sequence[str]) -> list[tuple[str, str]]:
    """Each predicted trait with the column of its response."""
    traits, responses = chosen_traits(options, predicted), options.trait
    if not responses:
        if "" in traits:
            raise InputError("--trait is required: the predictions do not name their trait")
        return [(trait, trait) for trait in traits]
    if options.predicted_trait and len(traits) == len(responses):
        return list(zip(traits, responses, strict=True))
    if len(traits) == 1 or (options.predicted_trait and len(responses) == 1):
        return [(trait, response) for trait in traits for response in responses]
    if unmatched := [name for name in responses if trait_named(name, traits) is None]:
        raise InputError(
            f"the predictions are of {some(traits)}: say with --predicted-trait which of them "
            f"--trait {unmatched[0]} validates"
        )
    return [(trait_named(name, traits) or "", name) for name in responses]


def _unadjusted(records: Records) -> Responses:
    count = len(records)
    return Responses(records, records.values[:, 0], np.ones(count), np.full(count, "", object))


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
        faults = {
            "no reliability": ~(responses.reliabilities > 0),
            "reliability below --min-reliability": responses.reliabilities < given.min_reliability,
        }
        if given.by:
            by = read_factor(self._table, given.by)
            responses = replace(responses, groups=labels([*by.levels, ""])[by.codes])
            faults[f"{by.name} is missing"] = by.codes < 0
        kept = ~np.isnan(responses.values)
        for reason, faulty in faults.items():
            ids = responses.ids[kept & faulty]
            self._run.drop([Dropped("record", ids, f"{responses.name}: {reason}")])
            kept &= ~faulty
        if not kept.any():
            raise InputError(f"{given.phenotypes}: no usable record of {responses.name} is left")
        responses = responses.take(kept)
        records = responses.records.of_traits([responses.name])
        left, _ = residuals(records, responses.values, responses.weights)
        mean = np.average(responses.values, weights=responses.weights)
        return replace(responses, records=records, adjusted=left + mean)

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
            responses = _unadjusted(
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
            return _unadjusted(Records(known.ids, own, [WHOLE], values, np.ones_like(values)))
        rows = join(self._ids, known.ids, given.phenotypes, given.whole)
        animals = positions(self._ids, self._ids)
        fixed = [read_factor(self._table, name) for name in given.fixed]
        covariates = [Covariate(name, self._table.numbers(name)) for name in given.covariates]
        gaps = [rows < 0, animals != np.arange(len(rows))]  # an animal's first row describes it
        gaps += [f.codes < 0 for f in fixed] + [np.isnan(c.values) for c in covariates]
        values = np.where(np.any(gaps, axis=0), np.nan, known.values[rows])[:, None]
        ones = np.ones_like(values)
        records = Records(self._ids, animals, [WHOLE], values, ones, fixed, covariates)
        return self._usable(_unadjusted(records))

    def unfiltered(self, column: str | None, partial: Evaluation) -> Known:
        """Every animal's response (without a column, its EBV in --whole), validated or not."""
        if column is None:
            whole = counterpart(partial, self._wholes, "--whole", self.by_trait)
            return Known(whole.ids, whole.ebv)
        values = self._table.numbers(column)
        return Known(self._ids[~np.isnan(values)], values[~np.isnan(values)])

"""Reads the responses of `validate`, and pairs them with the predicted traits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from genopred.adjustment import Effects, adjusted
from genopred.arrays import Dropped, Floats, Labels, labels
from genopred.cli.run import Run
from genopred.cli.validation_options import ValidationOptions
from genopred.errors import InputError, did_you_mean, some
from genopred.evaluation import Evaluation, counterpart
from genopred.files.evaluations import proportions, read_evaluations
from genopred.files.join import join
from genopred.files.tables import Table, positions, read_table
from genopred.validation.methods import Responses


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


def _column_for(flag: str, columns: Sequence[str], response: str, responses: Sequence[str]) -> str:
    if len(columns) not in (1, len(responses)):
        raise InputError(f"{flag}: give one column, or one for each of {some(responses)}")
    return columns[responses.index(response) if len(columns) > 1 else 0]


class ResponseReader:
    def __init__(self, options: ValidationOptions, run: Run) -> None:
        self._options, self._run = options, run
        self.by_trait = False  # whether several traits are validated, so that names must match

    @cached_property
    def _table(self) -> Table:
        given = self._options
        assert given.phenotypes
        names = [*given.trait, *given.weight, *given.fixed, *given.covariates]
        return read_table(given.phenotypes, names, given.missing)

    @cached_property
    def _ids(self) -> Labels:
        return self._table.ids(self._options.id_column)

    @cached_property
    def _whole(self) -> list[Evaluation]:
        assert self._options.whole
        return read_evaluations([self._options.whole], self._options.missing)

    def _reliability_column(self, response: str, responses: Sequence[str]) -> str:
        if columns := self._options.reliability_column:
            return _column_for("--reliability-column", columns, response, responses)
        suffix = response.casefold().removeprefix("debv").removeprefix("_with_pa").strip("_")
        own = f"reliability_{suffix}"
        return own if suffix and self._table.find(own) is not None else "reliability"

    def _blank(self, name: str, ids: Labels) -> Responses:
        n = len(ids)
        effects = Effects(np.zeros((n, 0), int), np.zeros((n, 0)))
        ones, groups = np.ones(n), np.full(n, "", object)
        return Responses(name, ids, positions(ids, ids), ones, ones, ones, ones, effects, groups)

    def _described(self, name: str) -> Responses:
        """The table's rows with their effects and groups, as yet without a response."""
        given, table = self._options, self._table
        blank = self._blank(name, self._ids)
        effects = Effects(
            np.column_stack([blank.effects.classes, *(table.classes(c)[0] for c in given.fixed)]),
            np.column_stack([blank.effects.covariates, *map(table.numbers, given.covariates)]),
        )
        if given.by is None:
            return replace(blank, effects=effects)
        codes, levels = table.classes(given.by)
        return replace(blank, effects=effects, groups=labels([*levels, ""])[codes])

    def _usable(self, responses: Responses) -> Responses:
        given, effects = self._options, responses.effects
        faults: dict[str, Any] = {
            "missing weight": np.isnan(responses.weights),
            "missing reliability": ~(responses.reliabilities > 0),
            "reliability below --min-reliability": responses.reliabilities < given.min_reliability,
            "missing class": (effects.classes < 0).any(axis=1),
            "missing covariate": np.isnan(effects.covariates).any(axis=1),
            f"missing {given.by}": (responses.groups == "") & (given.by is not None),
        }
        kept = ~np.isnan(responses.values)
        for reason, faulty in faults.items():
            ids = responses.ids[kept & faulty]
            self._run.drop([Dropped("record", ids, f"{responses.name}: {reason}")])
            kept &= ~faulty
        if not kept.any():
            raise InputError(f"{given.phenotypes}: no usable record of {responses.name} is left")
        responses = responses.take(kept)
        values, _ = adjusted(responses.values, responses.effects, responses.weights)
        return replace(responses, adjusted=values)

    def column(self, response: str, responses: Sequence[str]) -> Responses:
        """The records of one of `responses` in --phenotypes."""
        given, table = self._options, self._table
        read = replace(self._described(table.name(response)), values=table.numbers(response))
        if given.weight:
            column = _column_for("--weight", given.weight, response, responses)
            weights = table.numbers(column)
            if (faulty := (weights <= 0) & ~np.isnan(read.values)).any():
                row = int(faulty.argmax())
                raise table.error(row, f"the weight {weights[row]:g} in {column} must be above 0")
            read = replace(read, weights=weights)
        if "reliability" in given.method or given.min_reliability:
            column = self._reliability_column(response, responses)
            read = replace(read, reliabilities=proportions(table, column))
        return self._usable(read)

    def whole(self, partial: Evaluation) -> Responses:
        """The EBVs from the whole data, as the response to a partial evaluation."""
        given, whole = self._options, counterpart(partial, self._whole, "--whole", self.by_trait)
        if not given.given("fixed", "covariates", "by"):
            return replace(self._blank("whole", whole.ids), values=whole.ebv, adjusted=whole.ebv)
        described = self._described("whole")
        described = described.take(np.unique(described.animals))
        rows = join(described.ids, whole.ids, given.phenotypes, whole.source)
        values = np.where(rows >= 0, whole.ebv[rows], np.nan)
        return self._usable(replace(described, values=values))

    def unfiltered(self, response: Responses, partial: Evaluation, lr: bool) -> Known:
        """Every animal's response, whether or not it is validated: the base may lie among them."""
        if lr:
            whole = counterpart(partial, self._whole, "--whole", self.by_trait)
            return Known(whole.ids, whole.ebv)
        values = self._table.numbers(response.name)
        return Known(self._ids[~np.isnan(values)], values[~np.isnan(values)])

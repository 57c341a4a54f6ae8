"""Joins each fold's predictions to their responses."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from genopred.arrays import Dropped, Floats, Ints, Labels, Mask, labels
from genopred.cli.run import Run
from genopred.cli.validation_input import Known, ResponseReader, chosen_traits, pair_traits
from genopred.cli.validation_options import ValidationOptions
from genopred.errors import InputError, some
from genopred.evaluation import Evaluation, counterpart
from genopred.files.evaluations import read_evaluations, require_all_folds
from genopred.files.join import join, read_ids
from genopred.matching import natural_order, positions
from genopred.validation.methods import Responses, Sample
from genopred.validation.summary import Series

log = logging.getLogger(__name__)

_AGAINST_RECORDS = ("correlation", "bivariate", "reliability")


@dataclass(frozen=True)
class Job:
    series: Series
    fold: str
    method: str
    sample: Sample

    def describe(self) -> str:
        names = asdict(self.series) | {"fold": self.fold, "method": self.method}
        return ", ".join(f"{name} {value}" for name, value in names.items() if value)


def _models(options: ValidationOptions) -> dict[str, list[Evaluation]]:
    paths = defaultdict(list)
    for number, path in enumerate(options.predictions):
        paths[options.labels[number] if options.labels else ""].append(path)
    models = {}
    for label, files in paths.items():
        found = read_evaluations(files, options.missing)
        require_all_folds(found, options.fold)
        wanted = set(map(str, options.fold))
        models[label] = [part for part in found if not wanted or part.fold in wanted]
        if not models[label]:
            raise InputError(f"--fold: {some(files)} has no folds; give a cv.tsv")
    return models


class Sampler:
    def __init__(self, options: ValidationOptions, run: Run, founders: Labels | None) -> None:
        self._options, self._run, self._founders = options, run, founders
        self._reader = ResponseReader(options, run)
        self._chosen = read_ids(options.ids) if options.ids else None
        self._base_ids = read_ids(options.base_ids) if options.base_ids else None
        self._baseline = read_evaluations(options.baseline, options.missing)

    def jobs(self) -> Iterator[Job]:
        options, models = self._options, _models(self._options)
        traits = list(dict.fromkeys(part.trait for parts in models.values() for part in parts))
        methods = [method for method in options.method if method != "lr"]
        pairs = pair_traits(options, traits) if methods else []
        validated = {trait for trait, _ in pairs} or set(chosen_traits(options, traits))
        self._reader.by_trait = len(validated) > 1
        read = self._reader.columns(list(dict.fromkeys(name for _, name in pairs))) if pairs else {}
        for model, parts in models.items():
            for series in _series(parts):
                for trait, column in pairs:
                    for method in methods if trait == series[0].trait else ():
                        yield from self._jobs(model, series, read[column], method)
                if options.whole and series[0].trait in validated:
                    yield from self._jobs(model, series, self._reader.whole(series[0]), "lr")

    def _jobs(
        self, model: str, folds: Sequence[Evaluation], responses: Responses, method: str
    ) -> Iterator[Job]:
        options, first = self._options, folds[0]
        source = options.whole if method == "lr" else options.phenotypes
        if self._chosen is not None:
            responses = responses.take(join(responses.ids, self._chosen, source, options.ids) >= 0)
        join(np.concatenate([part.ids for part in folds]), responses.ids, first.source, source)
        series = Series(first.trait, responses.name, first.scheme, first.setting, model)
        series = replace(series, trait=first.trait or responses.name)
        for part in folds:
            rows = positions(responses.ids, part.ids)
            if method in _AGAINST_RECORDS:
                rows[self._trained(part, responses, rows)] = -1
            bases = self._bases(part, folds, responses, method)
            # In the order of the IDs, so that two models' animals pair up.
            kept = np.flatnonzero(rows >= 0)
            kept = kept[np.argsort(responses.records.animal[kept], kind="stable")]
            for group in sorted(set(responses.groups[kept]), key=natural_order) or [""]:
                members = kept[responses.groups[kept] == group]
                sample = Sample(
                    responses.take(members),
                    part.ebv[rows[members]],
                    part.reliability[rows[members]],
                    self._baseline_of(part, responses.ids[members]) if method == "truth" else None,
                    *bases,
                )
                yield Job(replace(series, group=group), part.fold, method, sample)

    def _trained(self, part: Evaluation, responses: Responses, rows: Ints) -> Mask:
        """The responses that the fit has seen, and that would flatter it."""
        trained = (rows >= 0) & (np.append(part.n_records, 0)[rows] > 0)
        if not trained.any() or self._options.include_trained:
            return np.zeros(len(rows), bool)
        if responses.name.casefold() != part.trait.casefold():
            log.warning(
                f"{trained.sum():,} validated animals had records in the fit of {part.source}: "
                f"if {responses.name} holds those records, choose other animals with --ids"
            )
            return np.zeros(len(rows), bool)
        if trained.sum() == (rows >= 0).sum():
            raise InputError(
                f"{part.source}: every animal with a record of {responses.name} was in the fit, "
                "so nothing is left to validate on; fit with --folds or --ids, "
                "or give --include-trained to measure the fit to its own records"
            )
        reason = f"{responses.name}: the animal's record was in the fit"
        self._run.drop([Dropped("record", responses.ids[trained], reason)])
        return trained

    def _baseline_of(self, part: Evaluation, ids: Labels) -> Floats | None:
        if not self._baseline:
            return None
        baseline = counterpart(part, self._baseline, "--baseline", self._reader.by_trait)
        rows = positions(ids, baseline.ids)
        if (rows < 0).any():
            raise InputError(
                f"{baseline.source} has no prediction for {some(ids[rows < 0])}; "
                "choose animals that both runs have with --ids"
            )
        return baseline.ebv[rows]

    def _bases(
        self, part: Evaluation, folds: Sequence[Evaluation], responses: Responses, method: str
    ) -> tuple[float, float]:
        """The mean prediction and the mean response of the base animals."""
        base_ids = self._base_ids
        if method in _AGAINST_RECORDS or (method == "lr" and base_ids is None):
            return 0.0, 0.0
        known = self._reader.unfiltered(responses.name if method == "truth" else None, part)
        ids = np.concatenate([fold.ids for fold in folds])
        if np.isfinite(part.base) or part.n_base == 0:
            if (training := self._behind_base(part, ids, known)) is not None:
                return part.base, known.mean(training)
            pooled = len(folds) > 1 and (base_ids is None or (positions(base_ids, ids) >= 0).any())
            log.warning(
                f"{part.describe()}: the animals behind its 'base' are not known, so intercept and "
                f"bias are {'centred on held-out animals' if pooled else 'NA'}; give the fit and "
                "validate the same --base-ids, of training animals with records"
            )
            if not pooled:
                return np.nan, np.nan
        usable = positions(ids, known.ids) >= 0
        if base_ids is not None:
            usable &= join(ids, base_ids, part.source, self._options.base_ids) >= 0
        elif self._founders is not None:
            founders = usable & (positions(ids, self._founders) >= 0)
            usable = founders if founders.any() else usable
        if not usable.any():
            raise InputError(f"no animal in {self._options.base_ids} has a response")
        ebv = np.concatenate([fold.ebv - np.nan_to_num(fold.base) for fold in folds])
        return float(ebv[usable].mean() + np.nan_to_num(part.base)), known.mean(ids[usable])

    def _behind_base(self, part: Evaluation, in_folds: Labels, known: Known) -> Labels | None:
        """The animals whose mean EBV is the fold's `base`. A cv.tsv says only how many they are.

        Centring the response on other animals would turn any trend into bias.
        """
        if part.n_base == 0:
            return None
        given = self._base_ids
        for ids in [in_folds, known.ids] if given is None else [given]:
            known_too = positions(ids, known.ids) >= 0
            training = labels(dict.fromkeys(ids[known_too & (positions(ids, part.ids) < 0)]))
            unstated = np.isnan(part.n_base) and ids is not known.ids
            if len(training) == part.n_base or (unstated and len(training)):
                return training
            if given is not None and len(training) > part.n_base:
                log.warning(
                    f"{part.describe()}: its 'base' is the mean of {part.n_base:,.0f} animals with "
                    f"records, and that of the response of {len(training):,} in --base-ids"
                )
                return training
        return None


def _series(parts: Sequence[Evaluation]) -> list[list[Evaluation]]:
    grouped = defaultdict(list)
    for part in parts:
        grouped[part.trait, part.setting, part.scheme].append(part)
    return list(grouped.values())

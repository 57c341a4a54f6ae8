"""genopred validate"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from genopred.arrays import Dropped, Labels
from genopred.cli.console import progress
from genopred.cli.run import Run
from genopred.cli.validation_input import ResponseReader, read_models
from genopred.cli.validation_options import ValidationOptions
from genopred.errors import some
from genopred.evaluation import NO_FOLDS, Evaluation, counterpart
from genopred.files.evaluations import read_evaluations
from genopred.files.join import join, read_ids
from genopred.validation import tables
from genopred.validation.bases import base_means
from genopred.validation.jobs import validate
from genopred.validation.responses import Responses
from genopred.validation.samples import Job, in_one_scheme, on_common_animals, samples, trained
from genopred.validation.summary import Series, comparisons, fold_means
from genopred.validation.traits import chosen_traits, pair_traits, pairs_of_model

log = logging.getLogger(__name__)


class Parameters(ValidationOptions):
    pass


class _Inputs:
    def __init__(self, options: Parameters, run: Run, founders: Labels | None) -> None:
        self._options, self._run, self._founders = options, run, founders
        self._reader = ResponseReader(options, run)
        self._chosen = read_ids(options.ids) if options.ids else None
        self._base_ids = read_ids(options.base_ids) if options.base_ids else None
        self._baseline = read_evaluations(options.baseline, options.missing)
        self._warned: set[str] = set()

    def jobs(self) -> Iterator[Job]:
        options, models = self._options, read_models(self._options)
        traits = list(dict.fromkeys(part.trait for parts in models.values() for part in parts))
        methods = [method for method in options.method if method != "lr"]
        pairs = pair_traits(traits, options.predicted_trait, options.trait) if methods else []
        validated = {trait for trait, _ in pairs} or chosen_traits(traits, options.predicted_trait)
        self._reader.by_trait = len(validated) > 1
        read = self._reader.columns(list(dict.fromkeys(name for _, name in pairs))) if pairs else {}
        for model, parts in models.items():
            predicted = list(dict.fromkeys(part.trait for part in parts))
            own = pairs_of_model(model, predicted, pairs, options.predicted_trait) if pairs else []
            wanted = {*validated, *dict(own)}
            if not options.predicted_trait:
                self._warn_of_unused_files(parts, wanted)
            for _, (*folds,) in groupby(
                parts, lambda part: (part.trait, part.setting, part.scheme)
            ):
                for trait, column in own:
                    for method in methods if trait == folds[0].trait else ():
                        yield from self._jobs(model, folds, read[column], method)
                if options.whole and folds[0].trait in wanted:
                    yield from self._jobs(model, folds, self._reader.whole(folds[0]), "lr")

    def _warn_of_unused_files(self, parts: Sequence[Evaluation], traits: set[str]) -> None:
        used = {part.source for part in parts if part.trait in traits}
        if unused := {part.source: part.trait for part in parts if part.source not in used}:
            log.warning(
                f"{some(unused)}: left out, as no --trait validates {some(set(unused.values()))}; "
                "to compare models, name them with --labels"
            )

    def _jobs(
        self, model: str, folds: Sequence[Evaluation], responses: Responses, method: str
    ) -> Iterator[Job]:
        options, first, name = self._options, folds[0], responses.name
        source = options.whole if method == "lr" else options.phenotypes
        if self._chosen is not None:
            responses = responses.take(join(responses.ids, self._chosen, source, options.ids) >= 0)
        join(np.concatenate([part.ids for part in folds]), responses.ids, first.source, source)
        series = Series(first.trait or name, name, first.scheme, first.setting, model)
        if method not in ("truth", "lr"):
            self._warn_if_training_is_unknown(first)
        for part in folds:
            own, baseline, bases = responses, None, (0.0, 0.0)
            if method not in ("truth", "lr"):
                own = self._untrained(part, responses)
            elif method == "truth" or self._base_ids is not None:
                known = self._reader.unfiltered(name if method == "truth" else None, part)
                bases = base_means(part, folds, known, self._base_ids, self._founders)
            else:
                bases = self._reader.founder_means(part)
            if method == "truth" and self._baseline:
                baseline = counterpart(part, self._baseline, "--baseline", self._reader.by_trait)
            for group, sample in samples(part, own, baseline, bases):
                yield Job(replace(series, group=group), part.fold, method, sample)

    def _warn_if_training_is_unknown(self, part: Evaluation) -> None:
        unknown = part.fold == NO_FOLDS and np.isnan(part.n_records).all()
        chosen = self._options.ids or self._options.include_trained
        if unknown and not chosen and part.source not in self._warned:
            self._warned.add(part.source)
            log.warning(
                f"{part.source} does not say whose records were in the fit. Any that were will "
                "inflate the accuracy: list the others with --ids"
            )

    def _untrained(self, part: Evaluation, responses: Responses) -> Responses:
        if self._options.include_trained or not (part.n_records > 0).any():
            return responses
        seen = trained(part, responses)
        reason = f"{responses.name}: the animal's record was in the fit"
        self._run.drop([Dropped("record", responses.ids[seen], reason)])
        return responses.take(~seen)


def execute(parameters: Parameters, run: Run) -> None:
    file = parameters.read_pedigree(parameters.pedigree, run) if parameters.pedigree else None
    founders = file.pedigree.ids[file.pedigree.is_founder] if file else None
    jobs, pedigree = in_one_scheme(list(_Inputs(parameters, run, founders).jobs())), None
    jobs = on_common_animals(jobs)
    if file and (ids := [job.sample.responses.ids for job in jobs if job.method == "bivariate"]):
        file, _ = parameters.pedigree_for(file, np.concatenate(ids), parameters.phenotypes, run)
        pedigree = file.pedigree
    with progress("validating", len(jobs)) as advance:
        results, fits = validate(jobs, pedigree, parameters.independent_residuals, advance)
    run.summary |= {"bivariate": fits} if fits else {}
    means = fold_means(results)
    run.table("validation.tsv", tables.validation_table(results + means), main=True)
    if compared := list(comparisons(results)):
        run.table("comparisons.tsv", tables.comparison_table(compared))
    log.info(tables.overview(means))

"""The command `predict`."""

import logging

from genopred.api.inputs.new_animals import NewAnimalOptions
from genopred.api.inputs.new_genotypes import ScoringOptions
from genopred.api.outputs.interim import write_interim
from genopred.api.runs.run import Run
from genopred.core.arrays import labels
from genopred.core.errors import InputError, some
from genopred.data.genotypes.scoring import Scores
from genopred.data.stored_fit import RECENT, StoredFit
from genopred.files.results.effects import read_trained
from genopred.files.results.stored_fit import fit_behind, read_fit
from genopred.files.runs.finished import FinishedRun
from genopred.methods.interim.by_scores import from_scores
from genopred.methods.interim.family import Family, join_family

log = logging.getLogger(__name__)


class PredictParameters(ScoringOptions, NewAnimalOptions):
    """The options of `predict`."""


def _report_family(family: Family, run: Run) -> None:
    if len(family.other_parents):
        log.warning(
            f"{len(family.other_parents):,} animals had other parents in the fit, and keep those "
            f"until the next: {some(family.other_parents)}"
        )
    shown = family.shown[family.stored[family.shown] < 0]
    unplaced = family.pedigree.ids[shown[(family.parents[:, shown] == RECENT).any(axis=0)]]
    if len(unplaced):
        log.info(
            f"{len(unplaced):,} animals have an unknown parent of no group or metafounder of the "
            f"fit, which counts like its latest unknown parents: {some(unplaced)}"
        )
    run.summary |= {"animals": len(family.shown), "new_animals": len(shown)}


def _warn_of_what_is_left_out(
    fit: StoredFit, source: FinishedRun | None, has_pedigree: bool
) -> None:
    if source and source.summary["command"] == "ssgblup" and not fit.has_pedigree:
        log.warning(
            f"{source.name} stored only its SNP effects, so genotyped animals lack what their "
            "parents have beyond those; fit it again, and give --pedigree"
        )
    elif not has_pedigree and (fit.has_pedigree or len(fit.origins)):
        log.warning(
            "without --pedigree these EBVs are the SNPs' part alone: they lack what ungenotyped "
            "parents and groups add, and can be less accurate than a parent average"
        )


def execute(parameters: PredictParameters, run: Run) -> None:
    """Evaluate new animals from a fit: by their genotypes, their parents, or both."""
    if not (parameters.genotypes or parameters.pedigree):
        raise InputError("give --genotypes, --pedigree or both")
    source = fit_behind(parameters.effects)
    fit, effects = read_fit(parameters.effects, source)
    if parameters.genotypes and not effects:
        raise InputError(
            f"{parameters.effects} has no SNP effects for --genotypes; give --pedigree alone for "
            "parent averages, or a fit that read genotypes"
        )
    trained = read_trained(parameters.effects) if effects else {}
    calls = parameters.read_calls(run) if parameters.genotypes else None
    ids = calls.genotypes.ids if calls else labels([])
    file = parameters.new_pedigree(fit, ids, run)
    _warn_of_what_is_left_out(fit, source, file is not None)
    scored, scores = None, Scores.of_nobody(len(fit.listed))
    if calls:
        if parameters.reference:
            pedigree = file.pedigree if file else None
            if file and fit.has_pedigree:  # its links lead to the ancestors in the reference
                pedigree = join_family(fit, file.pedigree, file.rows >= 0, ids).pedigree
            calls = parameters.imputed(calls.genotypes, pedigree, run)
        scored, scores = parameters.scores(calls, fit, effects, run)
        ids = scored.genotypes.ids
    if file:
        from genopred.methods.interim.evaluation import from_family  # scores need no SciPy

        family = join_family(fit, file.pedigree, file.rows >= 0, ids)
        if not len(family.shown):
            raise InputError(f"{parameters.pedigree} has no animal that is new to the fit")
        _report_family(family, run)
        result = from_family(fit, family, scores, scored)
    else:
        result = from_scores(fit, ids, scores)
    write_interim(result, fit, source, trained, run, has_pedigree=file is not None)

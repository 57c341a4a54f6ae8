"""The comparison of a publication with the one before."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from genopred.api.publishing.pedigrees import Pedigrees, pedigrees_of
from genopred.api.publishing.publication import Publication
from genopred.api.publishing.sources import read_runs
from genopred.api.publishing.tables import with_animals
from genopred.api.runs.run import Run
from genopred.core.arrays import labels
from genopred.core.errors import InputError, some
from genopred.data.merits import Snapshot
from genopred.files.results.snapshots import SNAPSHOT, read_snapshot
from genopred.files.runs.finished import FinishedRun
from genopred.files.tables.join import join
from genopred.files.tables.writer import Columns, stack
from genopred.methods.publishing.changes import Comparison, agreement, reweighted, snapshot_of
from genopred.methods.publishing.indexes import economic_index
from genopred.methods.publishing.summaries import ByYear

log = logging.getLogger(__name__)

_OTHER_VARIANCE = 0.05  # a relative change from which EBVs visibly move by it alone
_MUCH_UNREST = 0.2  # genetic SD


def _earlier(prefixes: Sequence[Path], publication: Publication) -> Snapshot:
    """That of a publication, or else one made of fits, with the present indexes."""
    runs = [FinishedRun.find(prefix) for prefix in prefixes]
    if published := [run for run in runs if run.writer(SNAPSHOT)]:
        if len(runs) > 1:
            raise InputError(f"--previous {published[0].name} is a publication; give it alone")
        return read_snapshot(published[0].file(SNAPSHOT))
    evaluated = read_runs(prefixes)
    merits = evaluated.merits
    for name, merit in publication.merits.by_name.items():
        if not merit.trait and merit.stated.keys() <= merits.by_name.keys():
            merits.by_name[name] = economic_index(merits, name, merit.stated)
    return snapshot_of(merits, Pedigrees(pedigrees_of(evaluated.runs), merits.ids).parents())


def _comparable(now: Snapshot, before: Snapshot) -> list[str]:
    names = [
        name
        for name, standing in now.standings.items()
        if name in before.standings and before.standings[name].definition == standing.definition
    ]
    if not names:
        raise InputError(
            f"--previous has {some(before.standings)}, and none of {some(now.standings)}"
        )
    if others := [name for name in now.standings if name not in names]:
        log.warning(f"--previous lacks {some(others)}, or had other weights for it: not compared")
    plain = [name for name in names if not now.standings[name].definition]
    variances = {n: (now.standings[n].variance, before.standings[n].variance) for n in plain}
    if moved := [
        n for n, (new, old) in variances.items() if abs(new - old) > _OTHER_VARIANCE * old
    ]:
        log.warning(
            f"the genetic variance of {some(moved)} is not that of --previous, which alone moves "
            "EBVs; for a routine run, give the fit the earlier --variances"
        )
    return names


def compare(publication: Publication, now: Snapshot, run: Run) -> tuple[Columns, Columns]:
    """The animals that moved too far, and the agreement of the two runs by year of birth."""
    options, animals = publication.options, publication.animals
    before = reweighted(_earlier(options.previous, publication), publication.merits)
    join(before.ids, now.ids, "--previous", "the runs")
    comparison, changes, by_year = Comparison(now, before), [], []
    everyone = ByYear(np.zeros(len(now.ids)))
    for name in _comparable(now, before):
        expression, moves = (
            publication.expressions[name],
            comparison.moves(name, options.flag_share),
        )
        new, old = expression.values, expression.of(comparison.previous(name, animals.base))
        far = moves.animals
        rows = {"id": now.ids[far], "trait": name, "previous": old[far], "value": new[far]}
        rows |= {"change": new[far] - old[far], "z": moves.z}
        changes.append(
            rows | {"accuracy": publication.accuracy(name, far), "reason": moves.reasons}
        )
        years = labels(f"{year:g}" for year in publication.by_year.years)
        is_far = np.isin(np.arange(len(new)), far)
        for groups, titles in ((publication.by_year, years), (everyone, labels(["all"]))):
            agreed = agreement(groups, new, old)
            rows = {"trait": name, "year": titles, **agreed}
            by_year.append(rows | {"flagged": groups.counts(np.where(is_far, 1, np.nan))})
        log.info(
            f"{name}: correlation {agreed['correlation'][0]:.3f} with --previous; {len(far):,} of "
            f"{moves.judged:,} animals moved too far, and chance gives up to "
            f"{options.flag_share * moves.judged:,.1f}"
        )
        if moves.unrest:
            log.log(
                logging.WARNING if moves.unrest > _MUCH_UNREST else logging.INFO,
                f"{name}: even animals without news moved by {moves.unrest:.2f} genetic SD, as "
                "after a change of model, variances or many records; the limits allow for that",
            )
        run.summary.setdefault("flagged", {})[name] = len(far)
    return stack(changes), with_animals(stack(by_year))

"""The command `publish`."""

import logging

from genopred.api.publishing import tables
from genopred.api.publishing.lists import Lists
from genopred.api.publishing.options import PublishParameters
from genopred.api.publishing.previous import compare
from genopred.api.publishing.publication import PAGE_CELLS, WORKBOOK_CELLS, Publication
from genopred.api.runs.run import Run
from genopred.core.arrays import labels
from genopred.core.errors import printable, some
from genopred.files.results.snapshots import SNAPSHOT, write_snapshot
from genopred.files.tables.workbook_writer import write_workbook
from genopred.files.tables.writer import Columns
from genopred.methods.publishing.changes import snapshot_of
from genopred.workflow.publication.page import render

log = logging.getLogger(__name__)


def _add_page(lists: Lists, options: PublishParameters, run: Run) -> None:
    listings = list(lists.of_animals(options.page_rows, PAGE_CELLS))
    for listing in filter(lambda listing: listing.note, listings):
        log.info(f"on the page, {listing.note} --page-rows changes that")
    listings.append(lists.percentiles())
    page = render(options.title, lists.facts(), listings, lists.trends(), lists.notes())
    run.text("html", printable(page))


def _add_workbook(
    lists: Lists, compared: tuple[Columns, Columns] | None, options: PublishParameters, run: Run
) -> None:
    limits = options.workbook_rows, WORKBOOK_CELLS
    listings = [*lists.of_animals(*limits), lists.percentiles(), lists.trend()]
    if compared:
        listings += [lists.changes(compared[0], *limits), lists.stability(compared[1])]
    cuts = [("Note", listing.note) for listing in listings if listing.note]
    for _, note in cuts:
        log.info(f"in the workbook, {note} --workbook-rows changes that")
    terms, meanings = zip(("Title", options.title), *cuts, *lists.notes(), strict=True)
    sheets = {"About": [("Term", labels(terms)), ("Meaning", labels(map(printable, meanings)))]}
    sheets |= {listing.title: listing.flat() for listing in listings}
    write_workbook(run.path("xlsx"), sheets)


def _name_idle_options(publication: Publication, run: Run) -> None:
    options = publication.options
    if options.scale != "standard":
        run.unused("standard_mean", "standard_sd", because="--scale is not standard")
    if not options.previous:
        run.unused("flag_share", because="there is no --previous")
    if not publication.animals.has_pedigree:
        run.unused("herd_column", "min_progeny", because="there is no pedigree")


def execute(parameters: PublishParameters, run: Run) -> None:
    """Write what breeders see: values on a base, indexes, sires, a workbook and a page."""
    publication = Publication.read(parameters, run)
    lists, expressions = Lists(publication), publication.expressions
    _name_idle_options(publication, run)
    lower = [name for name, expression in expressions.items() if expression.sign < 0]
    log.info(f"base: {lists.base()}; lower is better for {some(lower, 20) or 'no trait'}")
    run.summary |= {"animals": int(publication.merits.shown.sum()), "lower_better": lower}
    run.summary["base_ebv"] = {name: float(each.zero) for name, each in expressions.items()}
    run.table("published.tsv", tables.published_table(publication), main=True)
    if run.to_stdout:
        return
    run.table("percentiles.tsv", tables.percentile_table(publication))
    if publication.animals.has_pedigree:
        run.table("sires.tsv", tables.sire_table(publication))
    if len(publication.by_year.years):
        run.table("trend.tsv", tables.trend_table(publication))
    snapshot = snapshot_of(publication.merits, publication.animals.parents)
    run.keep(SNAPSHOT, snapshot)
    if compared := compare(publication, snapshot, run) if parameters.previous else None:
        run.table("changes.tsv", compared[0])
        run.table("stability.tsv", compared[1])
    _add_page(lists, parameters, run)
    if run.has_files:
        write_snapshot(run.path(SNAPSHOT), snapshot)
        _add_workbook(lists, compared, parameters, run)

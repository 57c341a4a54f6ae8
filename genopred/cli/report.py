"""genopred report"""

import logging
from collections.abc import Sequence
from pathlib import Path

from genopred import __version__
from genopred.cli import report_fits as fits
from genopred.cli import report_validation as validation
from genopred.cli.options import REQUIRED, option
from genopred.cli.report_sources import PageOptions, Sources
from genopred.cli.run import Run
from genopred.errors import InputError, some
from genopred.files.runs import FinishedRun
from genopred.report.page import Section, picture_files, render

log = logging.getLogger(__name__)

_SECTIONS = {
    "Accuracy and slope": validation.accuracy,
    "Folds": validation.fold_maps,
    "Relationships between folds": validation.fold_relationships,
    "Genome": fits.windows,
    "Chains": fits.chains,
    "Variances": fits.variances,
    "G against A22": fits.g_against_a,
    "Genetic trend": fits.trend,
    "Metafounders": fits.metafounder_scan,
    "Top animals": fits.top_animals,
    "Dropped": fits.dropped,
    "Runs": fits.run_list,
}


class Parameters(PageOptions):
    runs: list[Path] = option(REQUIRED, "The prefixes of runs or studies.", min_length=1)


def write_report(finished: Sequence[FinishedRun], options: PageOptions, run: Run) -> None:
    sources = Sources(finished, options)
    sections = [Section(title, list(items(sources))) for title, items in _SECTIONS.items()]
    sections = [section for section in sections if section.items]
    lead = f"genopred {__version__}, on {some([each.name for each in finished], 12)}."
    if any(sources.parts.values()):
        lead += " Accuracy covers the whole study; the rest shows its first scenario and replicate."
    page = render(options.title or "Genomic prediction", lead, sections, Path(run.prefix).name)
    if run.to_stdout:
        print(page, end="")
        return
    run.path("html").write_text(page, "utf-8")
    for suffix, picture in picture_files(sections).items():
        run.path(suffix).write_text(picture.svg, "utf-8")
    log.info(f"{run.prefix}.html: {', '.join(section.title for section in sections)}")


def execute(parameters: Parameters, run: Run) -> None:
    if FinishedRun(run.prefix, Path(run.prefix)).writer("html") == "study":
        raise InputError(f"--out {run.prefix} would replace a study's results: choose another")
    write_report(
        [FinishedRun.find(path) for path in dict.fromkeys(parameters.runs)], parameters, run
    )

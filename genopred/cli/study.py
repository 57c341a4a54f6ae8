"""genopred study"""

import logging
from pathlib import Path

from genopred.cli import study_output as output
from genopred.cli import study_workflow as workflow
from genopred.cli.report import write_report
from genopred.cli.report_sources import PageOptions
from genopred.cli.run import Run
from genopred.cli.study_jobs import plan_study
from genopred.cli.study_options import StudyOptions
from genopred.errors import InputError
from genopred.files.runs import FinishedRun
from genopred.files.study_folder import StudyFolder
from genopred.validation.tables import overview

log = logging.getLogger(__name__)


class Parameters(StudyOptions):
    pass


def _write_results(folder: StudyFolder, run: Run) -> None:
    scenarios = output.read_results(folder)
    run.table("validation.tsv", output.validation_table(scenarios), main=True)
    further = {name: output.gathered(folder, name) for name in ("relationships.tsv", "rand.tsv")}
    for suffix, columns in (
        further | {"comparisons.tsv": output.comparison_table(scenarios)}
    ).items():
        if columns:
            run.table(suffix, columns)
    for name, replicates in scenarios.items():
        if name:
            log.info(f"scenario {name}")
        log.info(
            overview(
                output.overall_means(replicates), "replicates" if len(replicates) > 1 else "folds"
            )
        )


def execute(parameters: Parameters, run: Run) -> None:
    if run.to_stdout:
        raise InputError("a study keeps its runs in a folder, so --out needs a prefix, not -")
    path, cores = run.outputs.final("runs"), parameters.jobs or run.threads
    planned = plan_study(parameters, path)
    folder, needs = StudyFolder(path, planned.jobs), planned.needs
    due = folder.pending()
    if parameters.executor == "local":
        needs = workflow.within_machine(needs, due, cores)
    log.info(f"{len(due):,} of {len(planned.jobs):,} jobs to run, in {folder.path}")
    if parameters.dry_run:
        run.to_stdout = True  # so that the results of the last real run stay as they are
        run.table("jobs.tsv", output.job_table(folder, needs, due), main=True)
        return
    if due:
        workflow.require_tools(parameters)
        workflow.run_jobs(parameters, folder, needs, cores)
    run.summary |= {"jobs": len(planned.jobs), "jobs_run": len(due)}
    run.table("jobs.tsv", output.job_table(folder, needs, due))
    _write_results(folder, run)
    staged = {suffix: run.path(suffix) for suffix in run.outputs.staged()}
    finished = FinishedRun(run.prefix, Path(run.prefix), staged=staged)
    write_report([finished], PageOptions(title=parameters.title, seed=parameters.seed), run)

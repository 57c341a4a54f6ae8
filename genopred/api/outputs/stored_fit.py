"""What `blup`, `gblup` and `ssgblup` store for `predict`."""

from dataclasses import replace

from genopred.api.inputs.groups import GroupOptions
from genopred.api.runs.run import Run
from genopred.core.arrays import Labels
from genopred.data.stored_fit import StoredFit, Values
from genopred.files.results.stored_fit import SUFFIX, write_stored_fit
from genopred.inference.fit import Fit
from genopred.methods.blup import Relatedness
from genopred.methods.interim.storing import serves_new_animals, stored_fit
from genopred.model.tasks import Task


class FitStore:
    """A run's fits as one, where it fits each trait once: of several, `predict` could use none."""

    def __init__(
        self, options: GroupOptions, ids: Labels, tasks: list[Task], relatedness: Relatedness
    ) -> None:
        self._options, self._ids, self._groups = options.group_options(), ids, relatedness.groups
        is_once = len({task.traits for task in tasks}) == len(tasks)
        self.is_wanted = is_once and len(relatedness.by_weight) == 1
        self._fits: list[StoredFit] = []

    def add(self, task: Task, result: Fit) -> None:
        """Add a fit, if it has SNP effects or a pedigree."""
        if self.is_wanted and serves_new_animals(result.model):
            self._fits.append(stored_fit(task, result, self._ids, self._groups, self._options))

    def write(self, run: Run) -> None:
        """Hand the whole to the run."""
        if not self._fits:
            return
        listed = [value for fit in self._fits for value in fit.listed]
        values = Values.side_by_side([fit.values for fit in self._fits])
        whole = replace(self._fits[0], listed=listed, values=values)
        run.keep(SUFFIX, whole)
        if run.writes_results:
            write_stored_fit(run.path(SUFFIX), whole)

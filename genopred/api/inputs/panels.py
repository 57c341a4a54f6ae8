"""Several files of genotypes as one."""

import logging
from pathlib import Path

import numpy as np

from genopred.api.runs.run import Run
from genopred.core.arrays import Dropped, Mask
from genopred.core.errors import InputError
from genopred.data.genotypes.packed import Genotypes
from genopred.files.genotypes.panel import Panel
from genopred.methods.quality.control import Thresholds
from genopred.methods.quality.merge import Merged, merge

log = logging.getLogger(__name__)


def merge_panels(panels: list[Panel], paths: list[Path], run: Run, *, shared_only: bool) -> Merged:
    """The merged panels, with what merging found on the run's record. The panels are spoiled."""
    names = [str(path) for path in paths]
    merged = merge([panel.genotypes for panel in panels], names, shared_only=shared_only)
    if merged.counts:
        run.summary["merge"] = merged.counts
        log.info("merged: " + ", ".join(f"{name} {n:,}" for name, n in merged.counts.items()))
    run.drop(merged.dropped)
    return merged


def without_mix_ups(genotypes: Genotypes, merged: Merged, run: Run) -> tuple[Genotypes, Mask]:
    """Of the `merged` animals, those whose calls agree between the panels, and which they are."""
    if (mixed_up := merged.discordance > Thresholds.duplicate_discordance).any():
        if mixed_up.all():
            raise InputError("every animal's calls differ between the panels; is one mislabelled?")
        run.drop([Dropped("animal", genotypes.ids[mixed_up], "calls differ between panels")])
        genotypes = genotypes.take_animals(np.flatnonzero(~mixed_up), overwrite=True)
    return genotypes, ~mixed_up

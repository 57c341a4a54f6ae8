"""The fits of gblup and ssgblup, each with the G of its own SNP weights."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from genopred.api.inputs.further_relationships import Sources
from genopred.api.inputs.genomic_model import GenomicOptions, GenomicSource
from genopred.api.outputs.mixed import Batch, tabulate_fits
from genopred.api.runs.run import Run
from genopred.core.arrays import Ints
from genopred.data.records import Records
from genopred.methods.blup import Relatedness
from genopred.model.tasks import Task
from genopred.relationships.genomic import Genomic


def tabulate_genomic_fits(
    options: GenomicOptions,
    records: Records,
    source: GenomicSource,
    relate: Callable[[Genomic], Relatedness],
    further: Sources,
    run: Run,
    twin_sets: Ints | None,
    genotyped: Ints,
) -> None:
    """`relate` gives the relationships that follow from a G, whose animals are `genotyped`."""
    options.require_breeding_values()
    plain = relate(source.relationship())
    records, relatedness = further.complete(options.specification, records, plain)

    def batches(tasks: list[Task]) -> Iterator[Batch]:
        if (coding := source.coding) is None:
            yield Batch(tasks, relatedness)
        elif not options.snp_weights:
            yield Batch(tasks, relatedness, (coding, genotyped), options.scan(coding))
        else:
            for own in options.weighted(tasks, records.ids, coding, source.path):
                g = replace(source, coding=own.coding).relationship()
                weighted = replace(
                    relate(g), others=relatedness.others, blended=relatedness.blended
                )
                markers, scan = (own.coding, genotyped), options.scan(own.coding)
                yield Batch(own.tasks, weighted, markers, scan, own.trained)

    tabulate_fits(options, records, relatedness, run, batches, twin_sets, genotyped)

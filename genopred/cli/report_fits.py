"""The report's sections on fits, relationships and the runs themselves."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from genopred.arrays import Floats, Labels
from genopred.cli.report_sources import Sources
from genopred.cli.report_validation import optional_text
from genopred.errors import some
from genopred.files.tables import Table
from genopred.matching import positions
from genopred.pedigree.relationship import dense_a
from genopred.report import figures, summaries
from genopred.report.page import Grid, Item, Picture

_NOT_DRAWS = ("trait", "chain", "iteration", "scheme", "fold")
_MOST_CHAINS, _LARGEST_WINDOWS = 8, 10


def _each(table: Table, *names: str) -> Iterator[tuple[str, Table]]:
    """The rows of each combination of these columns, with its name."""
    rows = defaultdict(list)
    for row, key in enumerate(zip(*(optional_text(table, name) for name in names), strict=True)):
        rows[key].append(row)
    for key, own in rows.items():
        yield ", ".join(part for part in key if part), table.take(np.array(own))


def _grid(title: str, table: Table, text: list[str], numbers: list[str], folded: bool) -> Grid:
    """Those of the columns that the table has, with whole numbers shown as such."""
    columns: dict[str, Labels | list] = {
        name: table.text(name) for name in text if name in table.names
    }
    for name in (name for name in numbers if name in table.names):
        values = table.numbers(name)
        columns[name] = (values.astype(int) if (values % 1 == 0).all() else values).tolist()
    return Grid(title, list(columns), list(zip(*columns.values(), strict=True)), folded)


def windows(sources: Sources) -> Iterator[Item]:
    for run, table in sources.tables("windows.tsv"):
        for trait, own in _each(table, "trait"):
            names = ["start", "variance_share", "probability"]
            drawn = figures.manhattan(own.text("chrom"), *map(own.numbers, names))
            yield Picture("windows", drawn, f"{run.name}, {trait}: windows of 1 Mb.")
            largest = own.take(np.argsort(-own.numbers("variance_share"))[:_LARGEST_WINDOWS])
            numbers = ["start", "end", "n_snps", *names[1:]]
            yield _grid(f"Largest windows of {trait}", largest, ["chrom"], numbers, True)


def chains(sources: Sources) -> Iterator[Item]:
    found = [(run, table) for run, table in sources.tables("trace.tsv")]
    if any(sources.parts.values()):  # a study has many like fits: one of each model will do
        found = list({run.prefix.parent: (run, table) for run, table in found}.values())
    for run, table in found:
        for trait, own in _each(table, "trait"):
            scheme, fold, chain = (optional_text(own, n) for n in ("scheme", "fold", "chain"))
            names = np.where(fold == "", "chain " + chain, scheme + " " + fold + ", chain " + chain)
            distinct = list(dict.fromkeys(names))
            draws = {name: own.numbers(name) for name in own.names if name not in _NOT_DRAWS}
            draws = {name: values for name, values in draws.items() if np.ptp(values) > 0}
            if draws:
                lines = {name: names == name for name in distinct[:_MOST_CHAINS]}
                caption = f"{run.name}, {trait}: samples after burn-in"
                caption += f", {len(lines)} of {len(distinct)} chains" * (len(distinct) > 1)
                drawn = figures.traces(own.numbers("iteration"), lines, draws)
                yield Picture("traces", drawn, f"{caption}.")


def variances(sources: Sources) -> Iterator[Item]:
    for run, table in sources.tables("variances.tsv"):
        text = ["scheme", "fold", "setting", "component", "trait1", "trait2"]
        numbers = ["estimate", "se", "ess", "rhat"]
        yield _grid(run.name, table, text, numbers, "fold" in table.names)


def g_against_a(sources: Sources) -> Iterator[Item]:
    if not (sources.pedigree and sources.genomic):
        return
    g, pedigree = sources.genomic, sources.pedigree.pedigree
    animals = positions(g.ids, pedigree.ids)
    if (known := animals >= 0).sum() >= 3:
        drawn = figures.g_against_a(
            g.matrix[np.ix_(known, known)], dense_a(pedigree, animals[known])
        )
        caption = (
            f"{g.source} against the pedigree, for {known.sum():,} of {g.n_animals:,} animals. "
            "Pairs far from the others suggest wrong parents or mislabelled samples."
        )
        yield Picture("g-against-a22", drawn, caption)


def _true_values(sources: Sources, trait: str, ids: Labels) -> Floats | None:
    for run, table in sources.tables("truth.tsv"):
        own = f"tbv_{trait}"
        if own in table.names or [trait] == (run.options.get("trait") or ["y"]):
            values = table.numbers(own if own in table.names else "tbv")
            return np.append(values, np.nan)[positions(ids, table.text("id"))]
    return None


def trend(sources: Sources) -> Iterator[Item]:
    fits = list(sources.tables("ebv.tsv"))
    if not (fits and sources.pedigree and (time := sources.time_column)):
        return
    born, pedigree = np.append(sources.pedigree.years(time), np.nan), sources.pedigree.pedigree
    if time.isdigit():  # a column of a pedigree without a header
        time = f"time (column {time})"
    for run, table in fits:
        for name, own in _each(table, "trait", "setting"):
            ids = own.text("id")
            years = born[positions(ids, pedigree.ids)]
            lines = {"estimated": summaries.yearly_means(years, own.numbers("ebv"))}
            if (true := _true_values(sources, name, ids)) is not None:
                lines["true"] = summaries.yearly_means(years, true)
            if len(lines["estimated"][0]) > 1:
                caption = f"{run.name}, {name}: the evaluated animals, against their first {time}."
                yield Picture("trend", figures.trend(time, lines), caption)


def metafounder_scan(sources: Sources) -> Iterator[Item]:
    for run, table in sources.tables("scan.tsv"):
        columns = {
            "rate of inbreeding": {"pedigree": "delta_f_pedigree", "genomic": "delta_f_genomic"},
            "diagonal of Γ": {name: f"diagonal_{name}" for name in ("max", "mean", "min")},
            "within-cluster sum of squares": {"": "within_ss"},
        }
        curves = {
            title: {name: table.numbers(column) for name, column in lines.items()}
            for title, lines in columns.items()
        }
        n = table.numbers("n")
        drawn = figures.scan(n, n[table.numbers("chosen") > 0].tolist(), curves)
        yield Picture("metafounders", drawn, f"{run.name}: the dashed line is the number chosen.")
        yield _grid("The scan", table, [], table.names, True)


def top_animals(sources: Sources) -> Iterator[Item]:
    for run, table in sources.tables("ebv.tsv"):
        for name, own in _each(table, "trait", "setting"):
            best = own.take(np.argsort(-own.numbers("ebv"), kind="stable")[: sources.options.top])
            numbers = ["ebv", "reliability", "n_records"]
            yield _grid(f"Highest EBVs: {run.name}, {name}", best, ["id"], numbers, False)


def dropped(sources: Sources) -> Iterator[Item]:
    runs = defaultdict(list)
    for run in sources.detailed:
        if table := run.table("dropped.tsv"):
            for _, own in _each(table, "kind", "reason"):
                ids = some(own.text("id"), 4)
                runs[own.text("kind")[0], own.text("reason")[0], len(own), ids].append(run.name)
    rows = [[*key, some(names, 2)] for key, names in runs.items()]
    header = ["kind", "reason", "count", "which", "run"]
    yield Grid("Each run's dropped.tsv has the full list", header, rows) if rows else "Nothing."


def run_list(sources: Sources) -> Iterator[Item]:
    rows = [
        [run.name, record["command"], float(record["seconds"]), record["peak_memory_mb"]]
        for run in sources.detailed
        if "seconds" in (record := run.summary)
    ]
    yield Grid("Time and memory", ["run", "command", "seconds", "peak MB"], rows, len(rows) > 12)

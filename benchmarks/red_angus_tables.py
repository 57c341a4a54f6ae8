"""Sets the results of configs/red-angus-study.yaml beside the published ones, as Markdown.

Usage: python benchmarks/red_angus_tables.py results/red-angus

The published figures are Tables 2, 4 and 6 to 9 of "The impact of clustering methods for
cross-validation, choice of phenotypes, and genotyping strategies on the accuracy of genomic
predictions", in hundredths.
"""

import csv
import sys
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from statistics import mean, median, stdev

SCHEMES = ("kmeans", "kmedoids", "pcn-data", "pcn-cov", "pcg-data", "pcg-cov", "random")
STRATEGIES, RESPONSES, GENERATIONS = ("random", "top"), ("phenotype", "debv"), (11, 12, 13, 14)
METHODS = {"bivariate": "bivariate", "truth": "true"}
PAPERS_ESTIMATES = {"accuracy": "genetic_correlation", "slope": "genetic_slope"}

# A text for each column of our table, in the order of the products below.
RELATIONSHIPS = (
    *("35 35 35 34 35 35 32", "23 26 23 24 25 25 31"),
    *("49 49 48 47 47 47 41", "32 34 33 33 35 35 41"),
)
RAND = {
    "random": "9 48 45 34 32 0 5 2 5 6 0 56 43 40 0 35 31 0 84 0 0",
    "top": "15 39 37 27 26 0 6 2 9 10 0 44 31 28 0 19 16 0 85 0 0",
}
CROSS_VALIDATION = {
    "accuracy": (
        *("81 81 82 83 84 84 85", "77 78 78 77 78 78 80"),
        *("84 86 86 85 85 86 90", "78 79 80 79 79 80 82"),
        *("49 47 49 51 49 49 52", "60 61 62 62 62 62 64"),
        *("45 47 48 44 47 48 51", "66 66 67 68 67 68 71"),
    ),
    "slope": (
        *("91 92 92 90 92 92 91", "85 83 86 86 86 85 85"),
        *("87 86 88 88 89 89 90", "86 84 87 87 87 87 86"),
        *("55 54 54 53 55 55 57", "73 70 74 75 73 73 75"),
        *("42 44 46 41 44 44 46", "78 75 80 81 78 78 83"),
    ),
}
FORWARD = {
    "accuracy": (
        *("77 82 82 87", "77 79 80 81", "78 80 82 83", "77 79 80 82"),
        *("76 76 76 79", "73 74 75 77", "75 77 79 82", "74 75 78 81"),
    ),
    "slope": (
        *("89 91 89 89", "90 92 91 91", "86 88 88 89", "90 91 92 92"),
        *("114 110 110 106", "118 112 111 109", "110 107 107 106", "115 110 111 110"),
    ),
}

Rows = list[dict[str, str]]


def read(path: str) -> Rows:
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def values(rows: Rows, column: str, **wanted: str) -> list[float]:
    found = (r[column] for r in rows if all(r[k] == v for k, v in wanted.items()))
    return [float(value) for value in found if value != "NA"]


def average(rows: Rows, column: str, **wanted: str) -> float:
    return mean(values(rows, column, **wanted))


def cells(ours: Sequence[float], published: str) -> Iterator[str]:
    for value, hundredths in zip(ours, map(int, published.split()), strict=True):
        text = f"{value:z.2f} / {hundredths / 100:.2f}"
        yield f"**{text}**" if abs(round(100 * value) - hundredths) > 5 else text


def show(title: str, rows: Sequence[object], columns: dict[str, list[str]]) -> None:
    print(f"\n### {title}\n\n| | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for row in zip(rows, *columns.values(), strict=True):
        print(f"| {' | '.join(map(str, row))} |")


def relationships(rows: Rows) -> None:
    columns = {}
    for (strategy, side), published in zip(
        product(STRATEGIES, ("within", "between")), RELATIONSHIPS, strict=True
    ):
        ours = [average(rows, f"amax_{side}", scenario=strategy, scheme=s) for s in SCHEMES]
        columns[f"{strategy}, {side}"] = list(cells(ours, published))
    show("Table 2: highest relationship within and between folds", SCHEMES, columns)


def rand_indices(rows: Rows) -> None:
    pairs, found = list(combinations(SCHEMES, 2)), {(s, s): "" for s in SCHEMES}
    for strategy, published in RAND.items():
        ours = [average(rows, "ari", scenario=strategy, scheme1=a, scheme2=b) for a, b in pairs]
        places = pairs if strategy == "random" else [pair[::-1] for pair in pairs]
        found |= zip(places, cells(ours, published), strict=True)
    columns = {column: [found[row, column] for row in SCHEMES] for column in SCHEMES}
    show("Table 4: adjusted Rand index; random genotyping above, top below", SCHEMES, columns)


def validation(rows: Rows, number: int, statistic: str, forward: bool) -> None:
    columns = {}
    for (strategy, response, method), published in zip(
        product(STRATEGIES, RESPONSES, METHODS),
        (FORWARD if forward else CROSS_VALIDATION)[statistic],
        strict=True,
    ):
        keys = [(f"{strategy}-{generation}", "forward") for generation in GENERATIONS]
        keys = keys if forward else [(strategy, scheme) for scheme in SCHEMES]
        own = PAPERS_ESTIMATES[statistic] if method == "bivariate" else statistic
        shared = {"response": response, "method": method, "statistic": own}
        ours = [values(rows, "value", scenario=a, scheme=b, **shared) for a, b in keys]
        errors = [stdev(each) / len(each) ** 0.5 for each in ours if len(each) > 1]
        error = f"{median(errors):.3f}" if errors else "NA"
        name = f"{strategy}, {response}, {METHODS[method]}"
        columns[name] = [*cells([*map(mean, ours)], published), error]
        if method == "bivariate":
            shared["statistic"] = statistic
            default = [values(rows, "value", scenario=a, scheme=b, **shared) for a, b in keys]
            stated = [f"{mean(each):.2f}" if each else "NA" for each in default]
            columns[f"{strategy}, {response}, default"] = [*stated, ""]
    names = [f"6 to {generation}" for generation in GENERATIONS] if forward else SCHEMES
    kind = "forward validation, by training generations" if forward else "cross-validation"
    show(f"Table {number}: {statistic} in {kind}", [*names, "our median SE"], columns)


if __name__ == "__main__":
    prefix = sys.argv[1]
    relationships(read(f"{prefix}.relationships.tsv"))
    rand_indices(read(f"{prefix}.rand.tsv"))
    rows = read(f"{prefix}.validation.tsv")
    means = [row for row in rows if row["fold"] == "mean" and row["replicate"] != "mean"]
    for number, (forward, statistic) in enumerate(product((False, True), FORWARD), start=6):
        validation(means, number, statistic, forward)

"""Unknown-parent groups, made from what is known of the offspring: birth year, breed and so on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genopred.core.arrays import Floats, Ints, Labels, labels
from genopred.data.pedigree.pedigree import Groups, Pedigree

UNKNOWN = "unknown"

Classes = tuple[Ints, Labels]  # for each animal's sire and dam, or for both: a level or -1


def periods(years: Floats, breaks: Sequence[float]) -> Classes:
    """Each year's period, in order. One starts at each break; without any, each year is one."""
    known = ~np.isnan(years)
    if breaks:
        codes = np.searchsorted(breaks, years, side="right")
        names = labels([f"before_{breaks[0]:g}", *(f"from_{start:g}" for start in breaks)])
    else:
        each = np.unique(years[known])
        codes, names = np.searchsorted(each, years), labels(f"{year:g}" for year in each)
    return np.where(known, codes, -1), names


def _period_and_classes(name: str) -> tuple[float, str]:
    """When a group's period starts, or NaN; and the rest of its name."""
    period, _, classes = name.partition(":")
    if period.startswith("before_"):
        return -np.inf, classes
    return np.nan if period == UNKNOWN else float(period.removeprefix("from_")), classes


def nearest_groups(names: Labels, existing: Labels) -> Labels:
    """For groups with periods: of the `existing` of the same classes, the last to start by then.

    One that is earlier than all takes the first. Where there is none, the name stays.
    """
    starts: dict[str, list[tuple[float, str]]] = {}
    for name in existing:
        start, classes = _period_and_classes(name)
        if not np.isnan(start):
            starts.setdefault(classes, []).append((start, name))
    found = names.copy()
    for row, (own, classes) in enumerate(map(_period_and_classes, names)):
        if classes in starts and not np.isnan(own):
            begun = [group for group in starts[classes] if group[0] <= own]
            found[row] = max(begun, default=min(starts[classes]))[1]
    return found


def _merged(cells: Ints, sizes: Ints, least: int) -> Ints:
    """For each of the sorted cells, the first with which it makes a group of `least` parents.

    Cells are rows whose last column is the period. Only neighbours in time are merged.
    """
    first, start, size = np.arange(len(cells)), 0, 0
    is_like_the_next = np.append((cells[1:, :-1] == cells[:-1, :-1]).all(axis=1), False)
    goes_on = is_like_the_next & (cells[:, -1] >= 0)
    for cell in range(len(cells)):
        first[cell], size = start, size + sizes[cell]
        if size < least and not goes_on[cell] and start and goes_on[start - 1]:
            first[start : cell + 1] = first[start - 1]
        if size >= least or not goes_on[cell]:
            start, size = cell + 1, 0
    return first


def with_groups(
    pedigree: Pedigree, classes: Sequence[Classes], time: Classes | None = None, least: int = 1
) -> Pedigree:
    """The pedigree with a group for each combination of these levels that has unknown parents.

    Periods of `time` are merged until each stands in for `least` parents.
    """
    is_unknown = np.array([pedigree.sire, pedigree.dam]) < 0
    columns = [*classes, *([time] if time else [])]
    levels = [np.broadcast_to(codes, is_unknown.shape)[is_unknown] for codes, _ in columns]
    cells, cell, sizes = np.unique(
        np.column_stack(levels), axis=0, return_inverse=True, return_counts=True
    )
    first = _merged(cells, sizes, least) if time else np.arange(len(cells))
    kept, group = np.unique(first, return_inverse=True)
    parts = [np.append(names, UNKNOWN)[cells[kept, k]] for k, (_, names) in enumerate(columns)]
    if time:
        parts.insert(0, parts.pop())
    codes = np.full(is_unknown.shape, -1)
    codes[is_unknown] = group[cell.ravel()]
    names = labels(map(":".join, zip(*parts, strict=True)))
    return replace(pedigree, groups=Groups(names, *codes))

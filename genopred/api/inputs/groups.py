"""The options of unknown-parent groups: where they come from, and how they are fitted."""

import logging
import re
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from genopred.api.inputs.options import Common, option
from genopred.api.inputs.pedigree import PedigreeFile
from genopred.core.arrays import labels
from genopred.core.errors import InputError, some
from genopred.data.pedigree.births import filled_years
from genopred.data.pedigree.grouping import Classes, periods, with_groups
from genopred.data.pedigree.pedigree import Pedigree
from genopred.model.groups import GroupPrior, ParentGroups, tells_origins_apart

log = logging.getLogger(__name__)

PARENT = "parent"  # in --groups-by, parts unknown sires from unknown dams

_A_TIME = re.compile(r"(?i)year|yob|dob|born|birth|date|generation")
_LEAST_FIXED = 20  # unknown parents; a fixed group of fewer adds more noise than it takes


class GroupOptions(Common):
    """The unknown-parent groups of a mixed model."""

    groups: bool | None = option(
        None,
        "Fit unknown-parent groups. By default they are fitted where the pedigree has parents "
        "written as negative numbers; if it has none, --groups takes the parents without a row.",
    )
    group_effects: Literal["random", "fixed"] = option(
        "random",
        "Random groups are shrunk by a variance of their own, which is estimated unless "
        "--variances holds it. Fixed ones are BLUPF90's.",
    )
    groups_by: list[str] = option(
        [],
        "Group unknown parents by these columns of their offspring's rows in the pedigree, as in "
        f"year,breed. The word {PARENT} keeps sires and dams apart.",
    )
    group_breaks: list[float] = option(
        [], "The years at which a new group starts; by default each year has its own."
    )
    min_group_size: int | None = option(
        None,
        "Merge successive periods until each group has this many unknown parents. "
        f"By default {_LEAST_FIXED} for fixed groups without --group-breaks, and else 1.",
        ge=1,
    )

    @model_validator(mode="after")
    def _groups_agree(self) -> Self:
        if not self.groups_by and (idle := self.given("group_breaks", "min_group_size")):
            raise ValueError(f"{some(idle)}: give --groups-by too")
        if self.groups_by and self.groups is False:
            raise ValueError("give --groups-by or --no-groups, not both")
        if any(first >= second for first, second in pairwise(self.group_breaks)):
            raise ValueError("--group-breaks must rise, as in 2000,2010")
        return self

    def group_options(self) -> dict[str, Any]:
        """These options alone, for a later run to make the same groups."""
        return {name: vars(self)[name] for name in GroupOptions.__annotations__}

    def time_column_of_groups(self) -> str | None:
        """The column of --groups-by that gives the periods."""
        columns = [name for name in self.groups_by if name != PARENT]
        named = [column for column in columns if _A_TIME.search(column)]
        if not self.given("group_breaks", "min_group_size"):
            return named[0] if named else None
        if not columns:
            raise InputError("--groups-by names no column of years for the periods")
        return (named or columns)[0]

    def grouped_by_rule(self, file: PedigreeFile, least: int) -> Pedigree:
        """The pedigree with the groups of --groups-by, each of `least` parents where it can be."""
        time, classes, by_time = self.time_column_of_groups(), list[Classes](), None
        for name in self.groups_by:
            if name == PARENT:
                classes.append((np.array([[0], [1]]), labels(["sire", "dam"])))
            elif name != time:
                classes.append(file.classes(name))
        if time:
            by_time = periods(filled_years(file.pedigree, file.years(time)), self.group_breaks)
        return with_groups(file.pedigree, classes, by_time, least)

    def grouped(self, file: PedigreeFile) -> PedigreeFile:
        """The pedigree with the groups of --groups-by, which replace any of its own."""
        if not self.groups_by:
            return file
        if (least := self.min_group_size) is None:
            least = _LEAST_FIXED if self.group_effects == "fixed" and not self.group_breaks else 1
        if file.pedigree.groups:
            log.info(f"--groups-by replaces the groups of {file.table.path}")
        pedigree = self.grouped_by_rule(file, least)
        if not tells_origins_apart(pedigree):
            log.warning("--groups-by puts all unknown parents in one group, so none is fitted")
        return replace(file, pedigree=pedigree)

    def parent_groups(self, pedigree: Pedigree) -> ParentGroups | None:
        """The model's unknown-parent groups, if it has any."""
        if not (tells_origins_apart(pedigree) if self.groups is None else self.groups):
            return None
        groups = ParentGroups.of(pedigree)
        log.info(f"unknown-parent groups are fitted as {self.group_effects}: {some(groups.names)}")
        return groups

    def group_prior(self, given: dict[tuple[str, str], float]) -> GroupPrior | Literal["fixed"]:
        """How the groups are fitted. `given` are those of their variances that are known."""
        return GroupPrior(given=given) if self.group_effects == "random" else "fixed"

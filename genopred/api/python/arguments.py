"""Python's values as the values of options: objects become stand-in paths, and the rest plain."""

import os
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any

import numpy as np
from pydantic.fields import FieldInfo

from genopred.api.inputs.options import Common, flag, is_list
from genopred.api.python.kept import Part, StandIns, origin_of
from genopred.api.python.result import Result, run_of
from genopred.api.runs.declared import takes_files
from genopred.core.errors import InputError
from genopred.files.memory.held import Held

_PREDICTIONS = ("cv.tsv", "ebv.tsv")
_ANIMALS = ("training.tsv", "bed", "npy")
# What an option takes from a whole result: the first of these that it has. For any other option,
# it is the table of the option's own name.
_WANTED = {
    "phenotypes": ("adjusted.tsv", "debv.tsv", "phenotypes.tsv"),
    "genotypes": ("bed",),
    "data": ("phenotypes.tsv", "adjusted.tsv", "debv.tsv"),
    "effects": ("snp.tsv", "interim.npz"),
    "snp_weights": ("snp.tsv",),
    "metafounders": ("assignment.tsv",),
    **dict.fromkeys(("reference", "parts"), ("haplotypes.npz",)),
    "target": ("bed",),
    **dict.fromkeys(("whole", "start_from"), ("ebv.tsv",)),
    "start": ("variances.tsv",),
    **dict.fromkeys(("predictions", "baseline", "dgv", "subset", "full"), _PREDICTIONS),
    **dict.fromkeys(("matrix", "a_matrix", "g_matrix"), ("npy",)),
    **dict.fromkeys(("ids", "base_ids"), _ANIMALS),
}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Result) or hasattr(value, "columns"):
        raise InputError(
            "a frame or a result is given where plain values are expected; it can stand only for "
            "an option that takes a file, and not within a section of a study"
        )
    if isinstance(value, np.datetime64):
        return str(value.astype("datetime64[D]"))
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value).isoformat()
    if hasattr(value, "as_py"):
        return _plain(value.as_py())
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _as_list(value: Any) -> Any:
    """Text stays, to be split as a flag is. A matrix is taken row by row."""
    if isinstance(value, dict):
        return [f"{name}={'NA' if item is None else item}" for name, item in value.items()]
    if isinstance(value, list):
        return [part for item in value for part in (item if isinstance(item, list) else [item])]
    return value if isinstance(value, str | bool) else [value]


def _part(result: Result, option: str) -> Part:
    run = run_of(result)
    if option in ("runs", "previous"):
        return Part(run)
    for suffix in _WANTED.get(option, (f"{option}.tsv",)):
        if suffix in run.results:
            return Part(run, suffix)
    raise InputError(
        f"{flag(option)}: the results of {run.command} hold nothing for it; give one of their "
        f"tables, or another command's results\n{result}"
    )


class Arguments:
    """The keyword arguments of one call. `given` holds the objects, by their stand-in paths."""

    def __init__(self, model: type[Common], arguments: Mapping[str, Any]) -> None:
        self.given: dict[str, Held | Part] = {}
        self._stand_ins = StandIns()
        self.values = {
            name: self._value(name, model.model_fields.get(name), value)
            for name, value in arguments.items()
        }

    def _value(self, name: str, field: FieldInfo | None, value: Any) -> Any:
        if field is None or value is None or isinstance(value, str):
            return value
        if not takes_files(name, field) or isinstance(value, int | float):
            return _as_list(_plain(value)) if is_list(field) else _plain(value)
        if not is_list(field):
            return self._path(name, value)
        several = value if isinstance(value, list | tuple) else [value]
        return [self._path(name, source) for source in several]

    def _path(self, option: str, source: Any) -> str:
        if isinstance(source, str | os.PathLike):
            return os.fspath(source)
        if isinstance(source, Result) and source.command == "study" and option == "runs":
            run = run_of(source)  # its jobs' results are in its folder
            return str(run.started_in / run.options["out"])
        item: Held | Part
        if isinstance(source, Result):
            item = _part(source, option)
        else:
            item = origin_of(source) or Held(source)
        path = self._stand_ins.path(item, option)
        self.given[path] = item
        return path

"""IDs and names: finding them among others, numbering them and sorting them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genopred.core.arrays import Ints, Labels

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def is_number(text: str) -> bool:
    """Whether the text is a decimal number, with a point or a comma."""
    return _NUMBER.fullmatch(text) is not None


def split_items(text: str) -> list[str]:
    """The items of a list. A comma inside parentheses separates none."""
    return [item.strip() for item in re.split(r",(?![^()]*\))", text) if item.strip()]


def natural_order(label: str) -> tuple[float, list[str | int]]:
    """A sorting key that puts numbers in order of value, and `herd2` before `herd10`."""
    parts = re.split(r"([0-9]{1,100})", label)
    words: list[str | int] = [int(part) if i % 2 else part for i, part in enumerate(parts)]
    value = float(label.replace(",", ".")) if is_number(label) else np.inf
    return value, [*words, 0, label]  # the label itself parts 01 from 1


def positions(values: Labels, among: Labels) -> Ints:
    """Where each value first stands in `among`; -1 where it does not."""
    found = pc.index_in(pa.array(values, pa.string()), pa.array(among, pa.string()))
    return pc.fill_null(found, -1).to_numpy().astype(np.int64)


def first_repeat(values: Labels) -> tuple[int, int] | None:
    """The two positions of the first value that occurs again."""
    codes = numbering(values)  # up to that value, each one's position
    again = np.flatnonzero(codes != np.arange(len(values)))
    return (int(codes[again[0]]), int(again[0])) if len(again) else None


def numbering(values: Labels) -> Ints:
    """A code for each value: 0, 1, ... in the order of first appearance."""
    return _encoded(values).indices.to_numpy().astype(np.int64)


def distinct(values: Labels) -> tuple[Ints, Labels]:
    """The values' `numbering`, and the value that each number stands for."""
    coded = _encoded(values)
    codes = coded.indices.to_numpy().astype(np.int64)
    return codes, coded.dictionary.to_numpy(zero_copy_only=False)


def _encoded(values: Labels) -> pa.DictionaryArray:
    return pa.array(values, pa.string()).dictionary_encode()

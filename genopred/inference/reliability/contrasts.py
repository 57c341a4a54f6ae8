"""What fixed parent groups, and taking the difference from a base, add to each level's PEV."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.inference.solvers.solver import System
from genopred.model.model import GENETIC, GroupEffects, Model

_GROUPS_AT_ONCE = 32


def fixed_groups(model: Model, term: str, contrast: Floats) -> GroupEffects | None:
    """The fixed groups that add to this contrast of a term's dimensions, if any do."""
    pairs = zip(model.term(term).dimensions, contrast, strict=True)
    used = [(model.groups[row], weight) for row, weight in pairs if weight and row in model.groups]
    if term != GENETIC or not used:
        return None
    shares = sparse.hstack([weight * groups.shares for groups, weight in used], format="csr")
    return GroupEffects(shares, np.concatenate([groups.columns for groups, _ in used]))


def _passed_on(
    system: System,
    term: str,
    contrasts: Floats,
    by_contrast: list[GroupEffects | None],
    fixed: Floats,
    effects: Floats,
) -> tuple[Floats, Floats]:
    """`errors_times` for the contrasts: the levels' own part, and that of each one's groups."""
    of_fixed, of_levels = system.errors_times(term, fixed, effects)
    own = contrasts.T @ of_levels
    of_groups = np.zeros(own.shape)
    for column, groups in enumerate(by_contrast):
        if groups:
            of_groups[:, column] = groups.shares @ of_fixed[groups.columns]
    return own, of_groups


def added_errors(
    system: System, term: str, contrasts: Floats, base: Floats | None, *, with_groups: bool = True
) -> Iterator[tuple[int, Floats]]:
    """What `fixed_groups` and a base add to each level's error covariances of some contrasts.

    Each part, of levels by contrasts, adds to the row of one contrast, and again to its column.
    """
    model, size = system.model, system.model.term(term).size
    by_contrast = [fixed_groups(model, term, own) if with_groups else None for own in contrasts.T]
    passed_on = partial(_passed_on, system, term, contrasts, by_contrast)
    for row, (contrast, groups) in enumerate(zip(contrasts.T, by_contrast, strict=True)):
        of_base = np.zeros((model.n_fixed, 1))
        if groups:
            for part in parallel.blocks(len(groups.columns), _GROUPS_AT_ONCE):
                chosen = groups.columns[part]
                unit = np.zeros((model.n_fixed, len(chosen)))
                unit[chosen, np.arange(len(chosen))] = 1
                none = np.zeros((size, len(contrast), len(chosen)))
                own, of_groups = passed_on(unit, none)
                own += of_groups / 2
                yield row, np.vecdot(own, groups.shares[:, part].toarray()[:, None])
            if base is not None:
                np.add.at(of_base[:, 0], groups.columns, groups.shares.T @ base)
        if base is not None:
            effects = np.outer(base, contrast)[..., None]
            shared = np.add(*passed_on(of_base, effects))[..., 0]
            yield row, base @ shared / 2 - shared


def base_errors(system: System, term: str, contrast: Floats, base: Floats) -> Floats:
    """What a base, and any `fixed_groups`, add to each level's PEV of one contrast."""
    parts = added_errors(system, term, contrast[:, None], base)
    return 2 * np.sum([half[:, 0] for _, half in parts], axis=0)


def add_to_blocks(
    blocks: Floats, parts: Iterable[tuple[int, Floats]], levels: Ints | slice = slice(None)
) -> None:
    """Add `parts` of `added_errors` to these levels' blocks, whose first index is the level."""
    for row, half in parts:
        blocks[:, row] += half[levels]
        blocks[:, :, row] += half[levels]

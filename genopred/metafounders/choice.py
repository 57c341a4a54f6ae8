"""How many metafounders: the number at which pedigree and genotypes show one rate of inbreeding."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from genopred.arrays import Floats, Ints
from genopred.metafounders.gamma import Estimate
from genopred.metafounders.relationship import tau

log = logging.getLogger(__name__)

MOST_OUT_OF_RANGE = 0.2  # of the diagonal of Γ

_SEARCH_RESOLUTION = 0.02  # the search ends within this share of the number


def rate_of_inbreeding(inbreeding: Floats, years: Floats) -> float:
    """ΔF: minus the slope of ln(1 − mean F) on the year. Animals without a year are left out."""
    dated = ~np.isnan(years)
    times, cohort = np.unique(years[dated], return_inverse=True)
    remaining = 1 - np.bincount(cohort, inbreeding[dated]) / np.bincount(cohort)
    if len(times) < 2 or (remaining <= 0).any():
        return np.nan
    times = times - times.mean()
    return float(-times @ np.log(remaining) / (times @ times))


def _describe(name: str, elements: Floats) -> dict[str, float]:
    summaries: dict[str, Callable[[Floats], Any]] = {"min": np.min, "mean": np.mean, "max": np.max}
    described = {
        f"{name}_{label}": float(summary(elements)) if len(elements) else np.nan
        for label, summary in summaries.items()
    }
    described[f"{name}_sd"] = float(elements.std(ddof=1)) if len(elements) > 1 else np.nan
    return described | {f"{name}_out": int(((elements < 0) | (elements > 2)).sum())}


@dataclass(frozen=True)
class Candidate:
    """One number of metafounders, judged on Γ as estimated."""

    membership: Ints
    delta_f: float
    delta_f_genomic: float
    within_ss: float
    statistics: dict[str, float]

    @classmethod
    def of(
        cls, estimate: Estimate, delta_f: float, delta_f_genomic: float, within_ss: float
    ) -> "Candidate":
        gamma = estimate.gamma
        statistics = {
            "tau": tau(gamma),
            **_describe("diagonal", gamma.diagonal()),
            **_describe("off_diagonal", gamma[np.tri(len(gamma), k=-1, dtype=bool)]),
            "rank": estimate.rank,
        }
        return cls(estimate.membership, delta_f, delta_f_genomic, within_ss, statistics)

    @property
    def n(self) -> int:
        return int(self.membership.max()) + 1

    @property
    def gap(self) -> float:
        return self.delta_f - self.delta_f_genomic

    @property
    def in_range(self) -> bool:
        return self.statistics["diagonal_out"] < MOST_OUT_OF_RANGE * self.n


def choose(candidates: Iterable[Candidate]) -> Candidate:
    """The one with the nearest ΔF, of those before the first whose Γ is too far out of range."""
    ordered = sorted(candidates, key=lambda candidate: candidate.n)
    stop = next((i for i, candidate in enumerate(ordered) if not candidate.in_range), len(ordered))
    if stop < len(ordered):
        outcome = "only smaller numbers were considered" if stop else "try smaller numbers"
        log.warning(
            f"with {ordered[stop].n:,} metafounders, {MOST_OUT_OF_RANGE:.0%} or more of the "
            f"diagonal of Gamma lies above 2: {outcome}"
        )
    # Rounding must not make a larger number look better than an equally good smaller one.
    return min(
        ordered[: max(stop, 1)], key=lambda c: np.nan_to_num(round(abs(c.gap), 10), nan=np.inf)
    )


def search(evaluate: Callable[[int], Candidate], largest: int) -> list[Candidate]:
    """Double the number until ΔF passes that of G or Γ leaves its range; then bisect."""
    tried = {1: evaluate(1)}

    def falls_short(number: int) -> bool:
        tried[number] = candidate = evaluate(number)
        return candidate.in_range and candidate.gap * tried[1].gap > 0

    low, high = 1, largest + 1
    while high - low > max(1, _SEARCH_RESOLUTION * low):
        number = min(2 * low, largest) if high > largest else (low + high) // 2
        low, high = (number, high) if falls_short(number) else (low, number)
    return [tried[number] for number in sorted(tried)]

"""Unknown parents against the truth: python benchmarks/unknown_parents.py [HERDS [SEED [CASE ...]]]

Each case is fitted with the whole pedigree, and then with parents missing: as base animals, and by
default. The true genetic variance is 1, and the last generation has no records.
"""

import logging
import sys
from typing import NamedTuple

import numpy as np

import genopred

SIZE, GENERATIONS, SNPS, GROUP = 150, 6, 1200, 25
RESIDUAL_SD = 1.53  # for a heritability of 0.3


class Case(NamedTuple):
    sires: int = 8  # the best of 75 by their records, unless they are not `selected`
    dams: int = 50
    selected: bool = True
    missing: float = 0.2  # of sires and of dams
    founders: float = 0.0  # of the animals, whose parents are both missing
    imported: bool = False  # those founders come from the unselected base
    natural_service: bool = False  # the unknown sires are any males of their generation
    genotyped: int = 0  # the last generations, among which 300 animals have genotypes
    groups: bool = False  # for the unknown sires and dams of each generation


CASES = {
    "pedigree": Case(),
    "pedigree, both sexes selected": Case(15, 20),
    "pedigree, 20% late founders": Case(missing=0, founders=0.2),
    "pedigree, 10% founders from the base": Case(missing=0, founders=0.1, imported=True),
    "pedigree, unknown sires unselected": Case(natural_service=True),
    "pedigree, no selection": Case(selected=False),
    "last two generations genotyped": Case(genotyped=2),
    "half of the last four genotyped": Case(genotyped=4),
    "a third of all genotyped": Case(genotyped=6),
    "a third of all genotyped, no selection": Case(selected=False, genotyped=6),
    "pedigree, with groups": Case(groups=True),
    "last two generations genotyped, with groups": Case(genotyped=2, groups=True),
}


def breed(case: Case, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The parents, which of them are lost, true breeding values, records and markers."""
    count = SIZE * GENERATIONS
    parents = np.full((2, count), -1)
    haplotypes = (rng.random((count, 2, SNPS)) < 0.5).astype(np.int8)
    effects = np.zeros(SNPS)
    effects[::6] = rng.standard_normal(SNPS // 6)
    effects *= np.sqrt(2 / (effects @ effects))
    noise = rng.normal(0, RESIDUAL_SD, count)
    is_lost = rng.random(parents.shape) < case.missing
    is_lost |= rng.random(count) < case.founders * (not case.imported)
    for start in range(SIZE, count, SIZE):
        older, calves = np.arange(start - SIZE, start), np.arange(start, start + SIZE)
        if case.imported:
            calves = calves[rng.random(SIZE) > case.founders]
        merit = case.selected * haplotypes[older].sum(axis=1) @ effects + noise[older]
        ranked = older[np.argsort(-merit if case.selected else rng.random(SIZE))]
        for side, kept in enumerate((case.sires, case.dams)):
            parents[side, calves] = rng.choice(ranked[ranked % 2 == side][:kept], len(calves))
            if case.natural_service and side == 0:
                served = calves[is_lost[0, calves]]
                parents[0, served] = rng.choice(older[::2], len(served))
            crossings = np.cumsum(rng.random((len(calves), SNPS)) < 0.02, axis=1)
            strand = (crossings + rng.integers(2, size=(len(calves), 1))) % 2
            of_parents = haplotypes[parents[side, calves]]
            haplotypes[calves, side] = np.take_along_axis(of_parents, strand[:, None], 1)[:, 0]
    genotypes = haplotypes.sum(axis=1)
    true = genotypes @ effects
    return parents, is_lost, true, true + noise, genotypes[:, effects == 0]


def fits(case: Case) -> dict[str, dict[str, str]]:
    """The options of each fit. Those that are named whole have all parents."""
    observed = {"whole, observed frequencies": {"freq": "observed"}} if case.genotyped else {}
    return observed | {"whole": {}, "base": {"unknown_parents": "base"}, "default": {}}


def one_herd(case: Case, seed: int) -> list[list[float]]:
    """For each fit: the variance, the EBVs' squared error, and figures of the last generation."""
    rng = np.random.default_rng(seed)
    parents, is_lost, true, y, genotypes = breed(case, rng)
    ids = np.arange(1, len(y) + 1)
    group = (ids - 1) // SIZE * 100 + rng.integers(SIZE // GROUP, size=len(y))
    options = {"trait": "y", "fixed": "group", "threads": 1}
    options["phenotypes"] = {"id": ids[:-SIZE], "y": y[:-SIZE], "group": group[:-SIZE]}
    if case.genotyped:
        latest = np.arange(len(y))[-case.genotyped * SIZE :]
        kept = np.sort(rng.choice(latest, 2 * SIZE, replace=False))
        names = [f"s{number}" for number in range(genotypes.shape[1])]
        options["genotypes"] = genopred.Dosages(genotypes[kept], ids[kept], names)
    seen, rows = np.where(is_lost, -1, parents), []
    # Nothing is known of a young animal without parents, not even its time.
    is_judged = (ids <= len(y) - SIZE) | (seen >= 0).any(axis=0)
    young = is_judged & (ids > len(y) - SIZE)
    for name, choices in fits(case).items():
        known = parents if "whole" in name else seen
        pedigree = {"id": ids, "sire": known[0] + 1, "dam": known[1] + 1}
        if case.groups and known is seen:
            pedigree["born"], options["groups_by"] = 2000 + (ids - 1) // SIZE, "born,parent"
        command = genopred.ssgblup if case.genotyped else genopred.blup
        fit = command(pedigree=pedigree, **choices, **options)
        table = fit.ebv.to_pydict()
        ebv = np.array(table["ebv"])[np.argsort(np.array(table["id"], int))]
        (spread, shared), (_, _) = np.cov(ebv[young], true[young])
        accuracy = np.corrcoef(ebv[young], true[young])[0, 1]
        by_cohort = "unknown_parents" in fit.summary["fits"][0]
        variance = fit.variances["estimate"][0].as_py()
        rows.append(
            [variance, np.var((ebv - true)[is_judged]), accuracy, by_cohort, shared, spread]
        )
    return rows


if __name__ == "__main__":
    logging.getLogger("genopred").setLevel("ERROR")
    herds, first = (int(word) for word in (sys.argv[1:] + ["30", "1000"][len(sys.argv) - 1 :])[:2])
    for name, case in CASES.items():
        if not sys.argv[3:] or any(word in name for word in sys.argv[3:]):
            found = np.array([one_herd(case, first + herd) for herd in range(herds)])
            means, errors = found.mean(axis=0), found[..., 0].std(axis=0) / herds**0.5
            print(name)
            for fit, mean, error in zip(fits(case), means, errors, strict=True):
                print(
                    f"  {fit}: variance {mean[0]:.2f} ± {error:.2f}, squared error {mean[1]:.2f}, "
                    f"accuracy {mean[2]:.2f}, slope {mean[4] / mean[5]:.2f}, cohorts {mean[3]:.0%}"
                )

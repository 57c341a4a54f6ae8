"""The default metafounders against simulated truth: python benchmarks/metafounder_choice.py PART...

The parts are predictions, variance and breeds.
"""

import sys
from collections import defaultdict

import numpy as np
from inprocess import column, mean_and_error, run, simulated, table, write

from genopred.core.arrays import Floats, Ints
from genopred.core.matching import positions
from genopred.data.genotypes.packed import Genotypes
from genopred.data.pedigree.births import generations_of_birth
from genopred.data.pedigree.pedigree import Pedigree
from genopred.methods.metafounders.discovery import Population

REPLICATES = 8
LAST = 7
HERD = (
    f"--sires 20 --dams 300 --generations {LAST} --genotyped 600 --genotype-from 5 "
    "--snps 2000 --chromosomes 10 --qtl 300"
)
SELECTED = f"{HERD} --selected-generations {LAST}"
HERDS = {
    "unselected": f"{HERD} --late-founders 0.1",
    "complete": SELECTED,
    "late-founders": f"{SELECTED} --late-founders 0.15",
    "unknown-sires": f"{SELECTED} --unknown-sires 0.3",
    "gaps-elsewhere": SELECTED,
}
CHOICES = {
    "default": "--time-column generation",
    "undated": "",
    "published": "--time-column generation --criterion inbreeding",
}


def _with_gaps_elsewhere(name: str, seed: int) -> str:
    """A pedigree in which half of the ungenotyped animals without offspring lack their sire."""
    rows = table(f"{name}.pedigree.tsv")
    ids, sires = rows.text("id"), rows.text("sire").copy()
    lost = np.random.default_rng(seed).random(len(ids)) < 0.5
    lost &= ~np.isin(ids, np.append(sires, rows.text("dam")))
    lost &= ~np.isin(ids, table(f"{name}.fam").text(1))
    sires[lost] = "0"
    generation = rows.text("generation")
    write("gaps.tsv", id=ids, sire=sires, dam=rows.text("dam"), generation=generation)
    return "gaps.tsv"


def predictions() -> None:
    """Accuracy and slope of the last generation, whose records are hidden."""
    for kind, design in HERDS.items():
        found = defaultdict(list)
        for seed in range(REPLICATES):
            name = simulated(f"{kind}{seed}", f"{design} --seed {seed}")
            pedigree = f"{name}.pedigree.tsv"
            if kind == "gaps-elsewhere":
                pedigree = _with_gaps_elsewhere(name, seed)
            truth = table(f"{name}.truth.tsv")
            young = truth.numbers("generation") == LAST
            write("old.tsv", id=truth.text("id")[~young])
            files = f"--pedigree {pedigree} --genotypes {name}"
            fit = f"ssgblup {files} --phenotypes {name}.phenotypes.tsv --trait y --ids old.tsv"
            fit += " --fixed group --var-genetic 0.4 --var-residual 0.6 --reliability none"
            for choice in ("plain", *CHOICES):
                if choice != "plain":
                    run(f"metafounders {files} {CHOICES[choice]} --out mf")
                option = "--unknown-parents base" if choice == "plain" else "--metafounders mf"
                run(f"{fit} {option} --out fit")
                ebv = column(table("fit.ebv.tsv"), "ebv", truth.text("id")[young])
                tbv = truth.numbers("tbv")[young]
                found[choice].append([np.corrcoef(ebv, tbv)[0, 1], np.polyfit(ebv, tbv, 1)[0]])
        for choice, rows in found.items():
            gain = mean_and_error(np.subtract(rows, found["plain"]))
            print(f"{kind}, {choice}: accuracy, slope {mean_and_error(rows)}; over plain {gain}")


def variance() -> None:
    """REML's genetic variance, which is 0.4 among the first founders, with uneven clusters."""
    found = []
    for seed in range(REPLICATES):
        name = simulated(f"unselected{seed}", f"{HERDS['unselected']} --seed {seed}")
        files = f"--pedigree {name}.pedigree.tsv --genotypes {name}"
        fit = f"ssgblup {files} --phenotypes {name}.phenotypes.tsv --trait y --reliability none"
        run(f"metafounders {files} --out default")
        run(f"metafounders {files} --n 20 --out clusters")
        estimates = []
        for option in ("", "default", "clusters", "clusters --metafounder-weights equal"):
            run(f"{fit} {option and '--metafounders'} {option} --out fit")
            rows = table("fit.variances.tsv")
            estimates.append(rows.numbers("estimate")[rows.text("component") == "genetic"][0])
        found.append(estimates)
    print("plain, default, 20 clusters, the same weighed alike:", mean_and_error(found))


def _drop_genes(pedigree: Pedigree, frequencies: Floats, rng: np.random.Generator) -> Ints:
    """Unlinked allele counts. An unknown parent's gene has the animal's row of `frequencies`."""
    counts = np.zeros(frequencies.shape, np.int8)
    for animal, parents in enumerate(zip(pedigree.sire, pedigree.dam, strict=True)):
        for parent in parents:
            chance = counts[parent] / 2 if parent >= 0 else frequencies[animal]
            counts[animal] += rng.random(len(chance)) < chance
    return counts


def _two_breeds(seed: int) -> tuple[Pedigree, Ints, Ints]:
    """A large and a small closed breed: their pedigree, each animal's breed, and the genotyped."""
    sires, dams, breed, young = [], [], [], []
    for number, size in enumerate(("--sires 20 --dams 300", "--sires 6 --dams 60")):
        name = simulated(f"breed{number}-{seed}", f"{size} --snps 0 --qtl 10 --seed {seed}")
        rows = table(f"{name}.pedigree.tsv")
        for parents, side in ((sires, "sire"), (dams, "dam")):
            found = positions(rows.text(side), rows.text("id"))
            parents.extend(np.where(found < 0, -1, found + len(breed)))
        breed += [number] * len(rows)
        young.extend(rows.numbers("generation") >= 3)
    return Pedigree.from_parents(sires, dams), np.array(breed), np.flatnonzero(young)[::2]


def breeds() -> None:
    """How many breeds are found, how many founders are placed rightly, and Γ against the truth."""
    for fst in (0, 0.05, 0.15):
        found = []
        for seed in range(REPLICATES):
            rng = np.random.default_rng(seed)
            pedigree, breed, genotyped = _two_breeds(seed)
            common, precision = rng.uniform(0.05, 0.95, 2000), 1 / max(fst, 1e-9) - 1
            true = rng.beta(common * precision, (1 - common) * precision, (2, len(common)))
            genotypes = Genotypes.from_dosages(_drop_genes(pedigree, true[breed], rng)[genotyped])
            born = generations_of_birth(pedigree)
            population = Population(pedigree, genotyped, genotypes, born[genotyped])
            guess = population.breeds()[pedigree.is_founder]
            right = np.mean(guess == breed[pedigree.is_founder])
            # Groups of 16 founders have frequencies with large errors.
            group = np.where(pedigree.is_founder, np.cumsum(pedigree.is_founder) // 16, -1)
            small = population.from_groups(group, np.arange(group.max() + 1).astype(str))
            found.append(
                [
                    guess.max() + 1,
                    max(right, 1 - right),
                    8 * np.mean((true[breed[pedigree.is_founder]] - 0.5) ** 2),
                    small.corrected.diagonal().mean(),
                    small.metafounders.gamma.diagonal().mean(),
                ]
            )
        print(f"Fst {fst}: breeds, right, true, reported and fitted Γ: {mean_and_error(found)}")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (predictions, variance, breeds)}
    for part in sys.argv[1:] or parts:
        parts[part]()

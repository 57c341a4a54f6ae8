"""National evaluations. Usage: national.py PART ... [--animals N] [--program PATH] [--limit S]

Parts: solve, reliabilities, reml, traits, traits_reliabilities, many_traits, month, resume, gblup,
pedigree. `--program` times another genopred, such as an earlier release, on the same herds.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
from harness import FOLDER, herd, timed
from pyarrow import csv
from scale import first_fit, read

TRAITS = ["y", *(f"y{number}" for number in range(2, 9))]
ONE_TRAIT = "--trait y --fixed group"
GIVEN = "--var-genetic 0.3 --var-residual 0.7"

parser = argparse.ArgumentParser()
parser.add_argument("parts", nargs="+")
parser.add_argument("--animals", type=int, default=1_000_000)
parser.add_argument("--program", default="genopred")
parser.add_argument("--limit", type=float, help="seconds after which a run is stopped")
arguments = parser.parse_args()


def breeding(animals: int) -> str:
    return (
        f"--animals {animals} --sires {animals // 1000} --generations 9 --h2 0.3 --group-size 50 "
        "--qtl 300 --group-variance 0.5 --unknown-sires 0.05"
    )


def national_herd() -> str:
    animals = arguments.animals
    return herd(
        f"national{animals}",
        f"{breeding(animals)} --genotyped {animals // 10} --genotype-from 5 --snps 50000 "
        f"--panel-maf 0.02 --trait {','.join(TRAITS)} --genetic-correlation 0.5 "
        "--residual-correlation 0.2",
    )


def report(command: str, out: str) -> None:
    timing = timed(f"{arguments.program} {command} --out {out}", limit=arguments.limit)
    announced = re.findall(r"solver: (.*)", timing.output)
    print(f"{out}: {timing}, {timing.cpu_seconds:.0f} CPU-s; announced {announced}", flush=True)
    if not timing.finished:
        return
    print(f"  {first_fit(out)}")
    variances = read(f"{out}.variances.tsv")
    print("  last variance:", {name: column[-1] for name, column in variances.items()})


def single_step(options: str, out: str, records: str = "phenotypes.tsv") -> None:
    name = national_herd()
    files = f"--pedigree {name}.pedigree.tsv --genotypes {name} --phenotypes {name}.{records}"
    report(f"ssgblup {files} {options}", out)


def without_some(suffix: str, is_lost: dict[str, np.ndarray]) -> None:
    """Write the herd's records again, without the values that are lost of these traits."""
    columns = read(f"{national_herd()}.phenotypes.tsv")
    table = pa.table({name: pa.array(x, mask=is_lost.get(name)) for name, x in columns.items()})
    csv.write_csv(table, FOLDER / f"{national_herd()}.{suffix}")


def solve() -> None:
    single_step(f"{ONE_TRAIT} {GIVEN} --reliability none", f"solve-{Path(arguments.program).name}")


def reliabilities() -> None:
    single_step(f"{ONE_TRAIT} {GIVEN}", "reliabilities")


def reml() -> None:
    single_step(f"{ONE_TRAIT} --reliability none", "reml")


def given_for(n_traits: int) -> str:
    def matrix(variance: float, correlation: float) -> str:
        elements = variance * (correlation + (1 - correlation) * np.eye(n_traits))
        return ",".join(f"{element:g}" for element in elements.ravel())

    return f"--var-genetic {matrix(0.3, 0.5)} --var-residual {matrix(0.7, 0.2)}"


def traits(reliability: str = "none") -> None:
    """Eight traits, each missing from 30% of the records."""
    rng = np.random.default_rng(1)
    if not (FOLDER / f"{national_herd()}.gaps.csv").exists():
        without_some("gaps.csv", {trait: rng.random(arguments.animals) < 0.3 for trait in TRAITS})
    model = f"--trait {','.join(TRAITS)} --multi-trait --fixed group --reliability {reliability}"
    single_step(f"{model} {given_for(len(TRAITS))}", f"traits-{reliability}", "gaps.csv")


def traits_reliabilities() -> None:
    traits("auto")


def many_traits() -> None:
    """Up to 20 traits with gaps, and REML for 8, in a single step of 40,000 animals."""
    names, animals = [f"y{number}" for number in range(1, 21)], arguments.animals // 25
    name = herd(
        f"traits{animals}",
        f"{breeding(animals)} --genotyped {animals // 10} --snps 10000 --n-traits {len(names)} "
        "--genetic-correlation 0.5 --residual-correlation 0.2 --missing-records 0.3",
    )
    files = f"--pedigree {name}.pedigree.tsv --genotypes {name} --phenotypes {name}.phenotypes.tsv"
    command = f"ssgblup {files} --multi-trait --fixed group --solver iterative --reliability none"
    for count in (5, 10, 20):
        report(f"{command} --trait {','.join(names[:count])} {given_for(count)}", f"given{count}")
    report(f"{command} --trait {','.join(names[:8])}", "reml8")
    variances = read("reml8.variances.tsv")
    for component in ("genetic", "residual"):
        matrix, own = np.zeros((8, 8)), variances["component"] == component
        rows, columns = ([*map(names.index, variances[key][own])] for key in ("trait1", "trait2"))
        matrix[rows, columns] = matrix[columns, rows] = variances["estimate"][own]
        print(f"  {component}: eigenvalues {np.linalg.eigvalsh(matrix).round(3)}")


def month() -> None:
    """The youngest 1% of the animals get their records, and the run starts from the one before."""
    without_some("earlier.csv", {"y": np.arange(arguments.animals) >= 0.99 * arguments.animals})
    options = f"{ONE_TRAIT} {GIVEN} --reliability none"
    single_step(options, "earlier", "earlier.csv")
    single_step(f"{options} --start-from earlier", "month")


def resume() -> None:
    """Five times the animals, killed after four minutes."""
    animals = 5 * arguments.animals
    chips = f"--genotyped {animals // 10} --genotype-from 5 --snps 50000 --panel-maf 0.02"
    name = herd(f"resume{animals}", f"{breeding(animals)} {chips}")
    files = f"--pedigree {name}.pedigree.tsv --genotypes {name} --phenotypes {name}.phenotypes.tsv"
    command = f"ssgblup {files} {ONE_TRAIT} {GIVEN} --reliability none"
    print(timed(f"{arguments.program} {command} --out resumed", limit=240))
    report(f"{command} --resume", "resumed")


def gblup() -> None:
    for animals in (arguments.animals // 25, arguments.animals // 10):
        name = herd(
            f"genotyped{animals}",
            f"--animals {animals} --sires {animals // 200} --generations 5 --snps 50000 "
            "--panel-maf 0.02 --h2 0.3",
        )
        files = f"--genotypes {name} --phenotypes {name}.phenotypes.tsv"
        report(f"gblup {files} --trait y --fixed generation --reliability none", f"gblup{animals}")


def pedigree() -> None:
    for share in (0.1, 0.2, 0.3, 1, 2):
        animals = int(share * arguments.animals)
        name = herd(f"pedigree{animals}", f"{breeding(animals)} --snps 0")
        files = f"--pedigree {name}.pedigree.tsv --phenotypes {name}.phenotypes.tsv"
        report(f"blup {files} {ONE_TRAIT} --reliability none", f"reml{animals}")


OF_TRAITS = traits, traits_reliabilities, many_traits
for part in (solve, reliabilities, reml, *OF_TRAITS, month, resume, gblup, pedigree):
    if part.__name__ in arguments.parts:
        part()

"""Times gblup beside JanusX, its folds, larger models, and pedigree REML.

Usage: python benchmarks/mixed.py [gblup] [janusx] [folds] [models] [gaps] [pedigree] [small]
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from harness import FOLDER, angus, herd, timed
from width_steps import COMMANDS, HERDS

TWO_TRAITS = "--n-traits 2 --genetic-correlation 0.5 --residual-correlation 0.2"


def gblup_command(prefix: str, out: str = "") -> str:
    files = f"--genotypes {prefix} --phenotypes {prefix}.phenotypes.tsv"
    return f"genopred gblup {files} --trait y --out mixed/{out or prefix}"


def genotyped_ids(prefix: str) -> list[str]:
    return [line.split()[1] for line in (FOLDER / f"{prefix}.fam").read_text().splitlines()]


def time_gblup(prefix: str) -> None:
    print(f"{prefix}: gblup with REML and reliabilities: {timed(gblup_command(prefix))}")


def time_janusx(prefix: str) -> None:
    """In a fresh folder, because JanusX keeps G beside the genotypes for its next run."""
    if not shutil.which("jx"):
        return print("JanusX (jx) is not on PATH")
    folder = FOLDER / "mixed" / "janusx"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for suffix in ("bed", "bim", "fam"):
        shutil.copy(FOLDER / f"{prefix}.{suffix}", folder / f"g.{suffix}")
    wanted = {"id", *genotyped_ids(prefix)}
    rows = (line.split()[:2] for line in (FOLDER / f"{prefix}.phenotypes.tsv").open())
    Path(folder, "y.tsv").write_text("".join(f"{i}\t{y}\n" for i, y in rows if i in wanted))
    timing = timed(f"jx gs -bfile {folder}/g -p {folder}/y.tsv -BLUP -maf 0.01 -t 2 -o {folder}")
    return print(f"{prefix}: jx gs -BLUP: {timing}")


def time_folds(prefix: str) -> None:
    ids, rng = genotyped_ids(prefix), np.random.default_rng(1)
    schemes = [rng.permutation(len(ids)) % 5 + 1 for _ in range(7)]
    rows = [("id", *"abcdefg"), *zip(ids, *schemes, strict=True)]
    (FOLDER / "mixed_folds.tsv").write_text("".join("\t".join(map(str, r)) + "\n" for r in rows))
    given = "--var-genetic 0.4 --var-residual 0.6 --folds mixed_folds.tsv"
    timing = timed(f"{gblup_command(prefix, 'folds')} {given}")
    print(f"{prefix}: 35 folds with given variances: {timing}")


def time_model(name: str, simulated: str, command: str) -> None:
    """On a herd of the shape of width.py's `paper`. `@` stands for its prefix."""
    size = f"{HERDS['paper'].options} --snps {HERDS['paper'].snps} {simulated}"
    prefix = herd(f"width/{name}", COMMANDS["simulate"].replace("simulate SIZE", size))
    files = "--genotypes @ --phenotypes @.phenotypes.tsv --weight weight --out mixed/model"
    print(f"{name}: {command}: {timed(f'genopred {command} {files}'.replace('@', prefix))}")


def time_two_traits(name: str, simulated: str = "") -> None:
    command = "gblup --trait y1,y2 --multi-trait --fixed sex,group"
    time_model(name, f"{TWO_TRAITS} {simulated}", command)


def time_models() -> None:
    time_model("paper", "", "gblup --trait y --fixed sex --random group")
    time_model("paper", "", "ssgblup --trait y --fixed sex,group --pedigree @.pedigree.tsv")
    time_two_traits("two_traits")


def time_pedigree() -> None:
    prefix = herd(
        "pedigree100k",
        f"--animals 100000 --sires 200 --generations 9 --snps 0 --qtl 300 {TWO_TRAITS} "
        "--group-size 100 --missing-records 0.1",
    )
    files = f"--pedigree {prefix}.pedigree.tsv --phenotypes {prefix}.phenotypes.tsv"
    for traits in ("y1", "y1,y2 --multi-trait"):
        timing = timed(f"genopred blup {files} --fixed group,sex --trait {traits} --out mixed/a")
        print(f"{prefix}: blup --trait {traits}: {timing}")


def time_small() -> None:
    prefix = herd("small2000", "--animals 2000 --generations 4 --snps 20000")
    time_gblup(prefix)
    time_janusx(prefix)


PARTS = {
    "gblup": lambda: time_gblup(angus()),
    "janusx": lambda: time_janusx(angus()),
    "folds": lambda: time_folds(angus()),
    "models": time_models,
    "gaps": lambda: time_two_traits("two_with_gaps", "--missing-records 0.1"),
    "pedigree": time_pedigree,
    "small": time_small,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()

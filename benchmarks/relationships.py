"""makeA, makeG and cluster beside their peers.

python benchmarks/relationships.py [PART ...]

The parts are makeG, missing, vanraden2, large, cluster, agreement and makeA[=N,...].

Debian's plink2 uses the system's BLAS: install libopenblas0-pthread, or it is needlessly slow.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml
from harness import FOLDER, Timing, angus, herd, timed
from pyarrow import csv

from genopred.files.tables.writer import write_table

R_SCRIPT = Path(__file__).with_name("cluster.R").resolve()


def ours(arguments: str, out: str, repeats: int = 3) -> Timing:
    """The median of some runs, each with no earlier output to replace."""
    timings = []
    for _ in range(repeats):
        for stale in FOLDER.glob(f"{out}.*"):
            stale.unlink()
        timings.append(timed(f"genopred {arguments} --out {out}"))
    median = sorted(timings, key=lambda timing: timing.seconds)[repeats // 2]
    print(f"genopred {arguments}: {median}", flush=True)
    return median


def peer(command: str, own: Timing, enough: float | None = None) -> None:
    """Stop the peer once it has taken `enough` times as long."""
    if not shutil.which(command.split()[0]):
        print(f"{command.split()[0]} is not on PATH")
        return
    timing = timed(command, limit=enough and enough * own.seconds)
    print(f"{command}: {timing}; ratio {timing.seconds / own.seconds:.1f}", flush=True)
    if command.startswith("Rscript"):
        print(timing.output)


def plink(prefix: str) -> str:
    return (
        f"plink2 --bfile {prefix} --cow --nonfounders --make-rel square bin --threads 2 --out rel"
    )


def make_g() -> None:
    own = ours(f"makeG --genotypes {angus()}", "G")
    peer(plink(angus()), own, enough=16)
    for cached in FOLDER.glob("janusx/*"):
        cached.unlink()
    peer(f"jx grm -bfile {angus()} -maf 0.01 -t 2 -o janusx", own, enough=12)


def with_missing_calls(prefix: str, share: float = 0.01) -> str:
    name = f"{prefix}_missing"
    if not (FOLDER / f"{name}.fam").exists():
        bed = np.fromfile(FOLDER / f"{prefix}.bed", np.uint8)
        calls, rng = bed[3:], np.random.default_rng(1)
        for shift in range(0, 8, 2):
            hit = rng.integers(len(calls), size=int(share * len(calls)))
            calls[hit] = calls[hit] & (255 ^ 3 << shift) | 1 << shift
        bed.tofile(FOLDER / f"{name}.bed")
        for suffix in ("bim", "fam"):
            shutil.copy(FOLDER / f"{prefix}.{suffix}", FOLDER / f"{name}.{suffix}")
    return name


def missing() -> None:
    prefix = with_missing_calls(angus())
    peer(plink(prefix), ours(f"makeG --genotypes {prefix}", "G_missing", 1), enough=11.5)


def vanraden2() -> None:
    ours(f"makeG --genotypes {angus()} --method vanraden2", "G_weighted", 1)


def large() -> None:
    options = "--animals 40000 --sires 250 --generations 4 --genotyped 30000 --snps 48677"
    ours(f"makeG --genotypes {herd('thirty', options + ' --panel-maf 0.02')}", "G_large", 1)
    (FOLDER / "G_large.npy").unlink()


def _cluster(prefix: str, enough: float | None) -> None:
    timed(f"genopred makeA --pedigree {prefix}.pedigree.tsv --ids {prefix}.fam --out A")
    timed(f"genopred makeG --genotypes {prefix} --out G")
    own = ours("cluster --method all --a-matrix A --g-matrix G", "folds", 1)
    peer(f"Rscript {R_SCRIPT} A G 5 {1 if enough else 25} r_folds.tsv", own, enough)


def cluster() -> None:
    _cluster(angus(), enough=10)


def agreement() -> None:
    """R is run to its end on fewer animals, with 25 starts of k-means."""
    options = "--animals 4000 --sires 25 --generations 6 --genotyped 1500 --snps 5000"
    _cluster(herd("few", options), enough=None)
    details = yaml.safe_load((FOLDER / "folds.summary.yaml").read_text())["schemes"]
    print({scheme: details[scheme] for scheme in ("kmeans", "kmedoids")})
    own, theirs = (
        csv.read_csv(FOLDER / name, parse_options=csv.ParseOptions(delimiter="\t"))
        for name in ("folds.folds.tsv", "r_folds.tsv")
    )
    for scheme in ("pcn-data", "pcn-cov", "pcg-data", "pcg-cov"):
        differing = pc.sum(pc.not_equal(own[scheme], theirs[scheme]))
        print(f"{scheme}: {differing} animals in another fold than R's")


def national_pedigree(count: int, generations: int = 20, progeny: int = 50) -> str:
    """Overlapping generations, with a sire for every `progeny` animals. Rows are shuffled."""
    path = FOLDER / f"national{count}.tsv"
    if not path.exists():
        rng, size = np.random.default_rng(1), count // generations
        sire, dam = np.full((2, size * generations), -1)
        for born in range(1, generations):
            calves = slice(born * size, (born + 1) * size)
            bulls = rng.integers(max(0, born - 3) * size // 2, born * size // 2, size // progeny)
            sire[calves] = 2 * rng.choice(bulls, size)
            dam[calves] = 2 * rng.integers(max(0, born - 4) * size // 2, born * size // 2, size) + 1
        numbers = pa.array(276_000_800_000_000 + rng.permutation(len(sire))).cast(pa.string())
        names, rows = pa.concat_arrays([pa.array(["0"]), numbers]), rng.permutation(len(sire))
        columns = {"id": rows, "sire": sire[rows], "dam": dam[rows]}
        FOLDER.mkdir(parents=True, exist_ok=True)
        write_table(path, {name: names.take(animals + 1) for name, animals in columns.items()})
    return path.name


def make_a(sizes: str = "100000,1000000,3000000,10000000") -> None:
    for count in map(int, sizes.split(",")):
        ours(f"makeA --pedigree {national_pedigree(count)} --inverse", "national", 1)


if __name__ == "__main__":
    parts = {"makeG": make_g, "missing": missing, "large": large, "makeA": make_a}
    parts |= {"vanraden2": vanraden2, "cluster": cluster, "agreement": agreement}
    for name, *settings in (word.split("=") for word in sys.argv[1:] or parts):
        parts[name](*settings)

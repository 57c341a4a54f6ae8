"""Bayes C on one core, beside BGLR: python benchmarks/bayesc.py [peer [PI ...] | sizes]

BGLR needs Rscript on PATH and about 13 GB.
"""

import sys
from pathlib import Path

import numpy as np
from harness import FOLDER, Timing, angus, herd, timed

ITERATIONS = 42_000
BURN_IN, KEPT = 200, 200  # of the short chains whose Monte Carlo errors are compared
VAR_GENETIC, VAR_RESIDUAL = 0.4, 0.6


def bayesc(
    prefix: str, options: str, env: dict[str, str] | None = None
) -> tuple[Timing, np.ndarray]:
    timing = timed(
        f"genopred bayesc --genotypes {prefix} --phenotypes {prefix}.phenotypes.tsv --trait y "
        f"--var-genetic {VAR_GENETIC} --var-residual {VAR_RESIDUAL} --out bayesc {options}",
        threads=1,
        env=env,
    )
    return timing, np.loadtxt(FOLDER / "bayesc.ebv.tsv", skiprows=1, usecols=2)


def beside_bglr(pi: float) -> None:
    """A short chain's squared distance from the long chain measures its Monte Carlo variance."""
    prefix = angus()
    iterations = {0.99: ITERATIONS, 0: 2_000}.get(pi, 10_000)
    ours, reference = bayesc(
        prefix, f"--pi {pi} --iterations {iterations} --burn-in {iterations // 21}"
    )
    _, short = bayesc(
        prefix, f"--pi {pi} --iterations {BURN_IN + KEPT} --burn-in {BURN_IN} --seed 1"
    )
    script = Path(__file__).resolve().with_name("bayesc_bglr.R")
    settings = f"{pi} {BURN_IN + KEPT} {BURN_IN} {VAR_GENETIC} {VAR_RESIDUAL}"
    peer = timed(f"Rscript {script} {prefix} {settings} bglr.txt", 1, env={"R_MAX_VSIZE": "13Gb"})
    per_iteration, *theirs = np.loadtxt(FOLDER / "bglr.txt")
    ratio = iterations * per_iteration / ours.seconds
    errors = [np.mean((ebv - reference) ** 2) for ebv in (short, np.array(theirs))]
    print(
        f"pi {pi}, {iterations:,} iterations: {ours}; BGLR {1000 * per_iteration:.0f} ms each, "
        f"{peer.megabytes:,.0f} MB; {ratio:.0f} times at equal iterations. Monte Carlo variance "
        f"{errors[0]:.2e} against {errors[1]:.2e}: {ratio * errors[1] / errors[0]:.0f} times at "
        f"equal variance. Correlation of the EBVs {np.corrcoef(reference, theirs)[0, 1]:.4f}",
        flush=True,
    )


def sizes() -> None:
    print("9,763 by 48,677:", bayesc(angus(), "")[0], flush=True)
    print("  with weights:", bayesc(angus(), "--weight weight")[0], flush=True)
    print("  AVX2:", bayesc(angus(), "", {"GENOPRED_SIMD": "avx2"})[0], flush=True)
    for animals, snps, iterations in [
        (1_000, 50_000, ITERATIONS),
        (100_000, 50_000, 4_000),
        (2_000, 700_000, 4_000),
    ]:
        prefix = herd(f"bayes{animals}", f"--animals {animals} --snps {snps} --panel-maf 0.02")
        timing, _ = bayesc(prefix, f"--iterations {iterations}")
        print(f"{animals:,} by {snps:,}, {iterations:,} iterations: {timing}", flush=True)


if __name__ == "__main__":
    part, *values = sys.argv[1:] or ["all"]
    if part in ("peer", "all"):
        for value in values or ["0.99", "0.95", "0"]:
            beside_bglr(float(value))
    if part in ("sizes", "all"):
        sizes()

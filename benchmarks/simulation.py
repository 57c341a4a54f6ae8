"""Time and memory of `simulate`. Usage: python benchmarks/simulation.py [CASE ...]"""

import sys
from pathlib import Path

from harness import timed

CONFIGS = Path(__file__).parents[1] / "configs"
CASES = {
    "red-angus": f"{CONFIGS}/red-angus-simulation.yaml",
    "dense-panel": "--animals 10000 --genotyped 2000 --snps 700000",
    "national": "--animals 1000000 --generations 15 --genotyped 100000 --snps 50000",
}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        print(f"{name}: {timed(f'genopred simulate {CASES[name]} --out simulated')}", flush=True)

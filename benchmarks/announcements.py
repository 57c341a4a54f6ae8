"""What runs announce, against what they take: python benchmarks/announcements.py [STEP ...]

The CPU time must be within a factor of two of the whole process's, on one thread, and the memory
no less than its peak. A chain or an imputation measures the time that remains as it goes.
"""

import re
import sys

from harness import FOLDER, timed
from width_steps import COMMANDS, GIVEN, KINDS, MODEL, PEDIGREE, Herd

NAME = "medium"
_ITERATIVE = ("blup", "gblup", "ssgblup", "gblup-gwas", "blup-categorical", "ssgblup-traits")
_ALL = COMMANDS | KINDS
_INPUTS = [step for step in _ALL if step.startswith(("simulate", "metafounders"))]
_STEPS = {
    step: command
    for step, command in _ALL.items()
    if step in _INPUTS or re.match(r"(ss)?g?blup|bayesc|impute", step)
}
_STEPS["ssgblup-reml"] = _ALL["ssgblup"].removesuffix(GIVEN)
_STEPS["blup-given"] = f"blup {MODEL} --pedigree {PEDIGREE} {GIVEN} --reliability none"
_STEPS |= {f"{step}-iterative": f"{_ALL[step]} --solver iterative" for step in _ITERATIVE}
HERD = Herd(
    "--animals 30000 --sires 80 --generations 10 --genotyped 3500 --genotype-from 6", 20_000, _STEPS
)
_UNITS = {"s": 1, "min": 60, "MB": 1, "GB": 1000}


def amounts(pattern: str, log: str) -> list[float]:
    found = re.findall(pattern.replace("#", r"([\d.,]+) (s|min|MB|GB)"), log)
    return [float(number.replace(",", "")) * _UNITS[unit] for number, unit in found]


def announced(log: str) -> tuple[float | None, float | None]:
    """Seconds and megabytes. A fit announces again once it knows the size of its factor."""
    seconds = amounts("about # of CPU time", log)
    megabytes = amounts("CPU time and #", log) + amounts("about # of memory", log)
    return seconds[-1] if seconds else None, max(megabytes, default=None)


def check(step: str, command: str, out: str) -> bool:
    timing = timed(f"genopred {command} --out {out}", threads=1)
    log = (FOLDER / f"{out}.log").read_text()
    seconds, megabytes = announced(log)
    holds = megabytes is None or megabytes >= timing.megabytes
    holds &= seconds is None or 0.5 <= seconds / timing.cpu_seconds <= 2
    solver = ["", *re.findall(r"solver: (.*), about", log)][-1]
    time = f"{seconds:.0f} / {timing.cpu_seconds:.1f}" if seconds else ""
    memory = f"{megabytes:,.0f} / {timing.megabytes:,.0f}" if megabytes else ""
    print(f"| `{step}` | {solver} | {time} | {memory} |{'' if holds else ' MISSED'}", flush=True)
    return holds


if __name__ == "__main__":
    print("| Step | Solver | CPU seconds, announced / taken | MB |\n|---|---|---|---|")
    results = []
    for step, (command, out) in HERD.commands(NAME).items():
        if step in _INPUTS:
            if not (FOLDER / f"{out}.summary.yaml").exists():
                timed(f"genopred {command} --out {out}")
        elif step in sys.argv or not sys.argv[1:]:
            results.append(check(step, command, out))
    sys.exit(not all(results))

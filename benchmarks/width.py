"""Every command and kind of model, beside its floor.

Usage: python benchmarks/width.py [HERD[-python] [STEP ...]]

A command is timed as a whole process, and its floor is one that only reads the same input files and
writes as many bytes. With -python it is the call of the function, after the command has run.
"""

import shlex
import shutil
import sys
from pathlib import Path

from harness import FOLDER, Timing, timed
from width_steps import HERDS, STEPS

HERE = Path(__file__).resolve().parent
LIMIT = 300  # seconds
COLUMNS = ("small", "small-python", "paper", "paper-python", "tenfold", "chip")


def script(name: str, *words: str) -> Timing:
    return timed(shlex.join([sys.executable, str(HERE / name), *words]), limit=LIMIT)


def floor(command: str, out: str) -> float:
    words = {item for word in shlex.split(command) for item in word.split(",")}
    files = [word for word in words if (FOLDER / word).is_file() and not word.endswith(".yaml")]
    written = sum(path.stat().st_size for path in FOLDER.glob(f"{out}.*"))
    return script("floor.py", str(written), *files).seconds


def cell(timing: Timing, seconds: float) -> str:
    return f"{'' if timing.finished else 'over '}{seconds:.1f} s, {timing.megabytes / 1000:.1f} GB"


def as_process(command: str, out: str) -> str:
    shutil.rmtree(FOLDER / f"{out}.runs", ignore_errors=True)  # a study would continue
    timing = timed(f"genopred {command} --out {out}", limit=LIMIT)
    return f"{cell(timing, timing.seconds)} ({timing.seconds / floor(command, out):.0f}×)"


def as_function(command: str, _out: str) -> str:
    timing = script("in_python.py", *shlex.split(command))
    return cell(timing, float(timing.output.split()[-1]) if timing.finished else LIMIT)


def time_column(column: str, chosen: list[str]) -> dict[str, str]:
    """A cell of the table for each step."""
    name, _, in_python = column.partition("-")
    cells = {}
    for step, (command, out) in HERDS[name].commands(name).items():
        if step in chosen or not chosen:
            cells[step] = (as_function if in_python else as_process)(command, out)
            print(column, step, cells[step], sep="\t", flush=True)
    return cells


def print_table(columns: dict[str, dict[str, str]]) -> None:
    print("\n| Step |", " | ".join(columns), "|\n" + "|---" * (1 + len(columns)) + "|")
    for step in STEPS:
        print(f"| `{step}` |", " | ".join(cells.get(step, "") for cells in columns.values()), "|")


if __name__ == "__main__":
    if sys.argv[1:]:
        time_column(sys.argv[1], sys.argv[2:])
    else:
        print_table({column: time_column(column, []) for column in COLUMNS})

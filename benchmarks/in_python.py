"""A command line as a notebook would run it: python in_python.py COMMAND [--option value ...]

Pedigrees and records are data frames, and the results stay in memory. It prints the seconds of the
call, which imports the command.
"""

import sys
import time
from itertools import pairwise

import genopred  # first, as the manual advises

# isort: split
import pandas as pd

command, *words = sys.argv[1:]
files = [] if words[0].startswith("--") else [words.pop(0)]
options: dict[str, object] = {
    flag[2:].replace("-", "_"): True if value.startswith("--") else value
    for flag, value in pairwise([*words, "--"])
    if flag.startswith("--")
}
for name in options.keys() & {"pedigree", "phenotypes"}:
    options[name] = pd.read_csv(options[name], sep="\t")
start = time.perf_counter()
getattr(genopred, command)(*files, **options)
print(f"\n{time.perf_counter() - start}")

"""A command's floor: start, read its input files, and do nothing with them."""

import sys
from pathlib import Path

import numpy as np

from genopred.files.genotypes.formats import read_genotypes
from genopred.files.tables import read_table

for path in map(Path, sys.argv[1:]):
    if path.suffix == ".npy":
        np.load(path, mmap_mode="r").sum()
    elif path.suffix == ".bed":
        read_genotypes(path)
    else:
        read_table(path)

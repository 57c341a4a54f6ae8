"""Runs the real command, and reads and writes files without the product's own code."""

import csv
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from forks import folder_of_forked_command, run_forked

EXECUTABLE = str(Path(sys.executable).with_name("genopred"))
REPOSITORY = Path(__file__).parents[2]


def genopred(arguments, status=0, env=None, cwd=".", **keywords):
    """Run a command line as a process, and check its exit status.

    With an `env`, even an empty one, or keywords of `subprocess.run`, the process starts afresh.
    """
    words = [EXECUTABLE, *shlex.split(arguments)]
    if env is None and not keywords:
        done = run_forked(words, cwd)
    else:
        env = os.environ | (env or {})
        done = subprocess.run(words, capture_output=True, text=True, env=env, cwd=cwd, **keywords)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    assert "RuntimeWarning" not in done.stderr
    return done


def bash(*words, cwd=".", **variables):
    """Run a shell script to its end. Its `genopred` starts as a fork, too."""
    folders = [folder_of_forked_command(), str(Path(EXECUTABLE).parent), os.environ["PATH"]]
    env = os.environ | {"PATH": os.pathsep.join(folders)} | variables
    done = subprocess.run(["bash", *words], capture_output=True, text=True, env=env, cwd=cwd)
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def refusal(arguments, **keywords):
    """The message of a command that must stop with status 2."""
    return genopred(arguments, status=2, **keywords).stderr


class Tsv:
    """An output table: `table["id"]` is text and `table.numbers("ebv")` is floats."""

    def __init__(self, source):
        if not isinstance(source, list):
            with open(source, newline="", encoding="utf-8") as file:
                source = list(csv.reader(file, delimiter="\t"))
        self.names, *self.rows = source

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, name):
        return [row[self.names.index(name)] for row in self.rows]

    def numbers(self, name):
        return np.array([np.nan if cell == "NA" else float(cell) for cell in self[name]])

    def where(self, **wanted):
        columns = {self.names.index(name): str(value) for name, value in wanted.items()}
        kept = [row for row in self.rows if all(row[i] == v for i, v in columns.items())]
        return Tsv([self.names, *kept])

    def by_id(self, name, ids, key="id"):
        values = dict(zip(self[key], self.numbers(name), strict=True))
        return np.array([values[str(animal)] for animal in ids])

    def value(self, name, **wanted):
        (value,) = self.where(**wanted).numbers(name)
        return value


def summary(prefix):
    return yaml.safe_load(Path(f"{prefix}.summary.yaml").read_text())


def write_tsv(path, **columns):
    rows = zip(*columns.values(), strict=True)
    lines = [columns, *(["NA" if cell != cell else str(cell) for cell in row] for row in rows)]
    Path(path).write_text("".join("\t".join(line) + "\n" for line in lines))


def write_plink(prefix, dosages, ids, names=None, alleles=None, positions=None):
    """Dosages are animals by SNPs, -1 for a missing call."""
    n_animals, n_snps = dosages.shape
    names = [f"snp{j}" for j in range(n_snps)] if names is None else names
    alleles = [("A", "G")] * n_snps if alleles is None else alleles
    positions = 1 + 250_000 * np.arange(n_snps) if positions is None else positions
    codes = np.zeros((n_snps, -(-n_animals // 4) * 4), np.uint8)
    codes[:, :n_animals] = np.array([3, 2, 0, 1])[dosages.T]
    packed = (codes.reshape(n_snps, -1, 4) << np.array([0, 2, 4, 6])).sum(axis=2)
    Path(f"{prefix}.bed").write_bytes(b"\x6c\x1b\x01" + packed.astype(np.uint8).tobytes())
    Path(f"{prefix}.fam").write_text("".join(f"0 {animal} 0 0 0 -9\n" for animal in ids))
    rows = zip(names, positions, alleles, strict=True)
    Path(f"{prefix}.bim").write_text("".join(f"1 {n} 0 {p} {a} {b}\n" for n, p, (a, b) in rows))


def random_dosages(rng, n_animals, n_snps, missing=0.0, linkage=0.6):
    """Genotypes in which neighbouring SNPs are correlated."""
    latent = rng.standard_normal((2, n_animals, n_snps))
    for snp in range(1, n_snps):
        fresh = np.sqrt(1 - linkage**2) * latent[..., snp]
        latent[..., snp] = linkage * latent[..., snp - 1] + fresh
    dosages = (latent > rng.uniform(-0.8, 0.8, n_snps)).sum(axis=0).astype(np.int8)
    dosages[rng.random(dosages.shape) < missing] = -1
    return dosages


def centred(dosages):
    """Z and the allele frequencies, with a missing call at the mean."""
    called = np.where(dosages < 0, np.nan, dosages)
    mean = np.nanmean(called, axis=0)
    return np.nan_to_num(called - mean), mean / 2


def scalar_variances(genetic, residual):
    return {"genetic": np.array([[genetic]], float), "residual": np.array([[residual]], float)}


def assert_same_matrices(found, expected, **tolerances):
    assert found.keys() == expected.keys()
    for name, matrix in expected.items():
        np.testing.assert_allclose(found[name], matrix, err_msg=name, **tolerances)

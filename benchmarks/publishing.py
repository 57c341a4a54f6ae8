"""Figures of docs/evidence/publishing.md.

python benchmarks/publishing.py implied DIR   the reliabilities of indexes without error covariances
python benchmarks/publishing.py tables DIR    made-up results of a million animals, for a timing
"""

import sys
from pathlib import Path

import numpy as np
import yaml

import genopred
from genopred.data.error_blocks import ErrorBlocks, packed_blocks
from genopred.files.results.error_blocks import write_error_blocks
from genopred.files.tables.writer import stack, write_table


def tables(folder, size=1_000_000):
    """Three traits, two with maternal effects; 20 years, 20,000 sires and 5,000 herds."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, cohort = np.random.default_rng(1), size // 20
    ids, year = np.array([f"US{n:010}" for n in range(size)], object), np.arange(size) // cohort
    parents = {
        role: np.where(year > 0, ids[(year - 1) * cohort + rng.integers(*among, size)], "0")
        for role, among in (("sire", (0, cohort // 50)), ("dam", (cohort // 2, cohort)))
    }
    herd = rng.integers(5000, size=size)
    write_table(folder / "pedigree.tsv", {"id": ids, **parents, "year": 2005 + year, "herd": herd})
    genetic, unknown = 0.3 + 0.7 * np.eye(5), rng.uniform(0.3, 0.8, size)
    ebv = rng.normal(size=(5, size)) * np.sqrt(1 - unknown) + year / 10
    names = np.array(["bw", "ww", "yw", "bw_maternal", "ww_maternal"], object)
    for prefix, pev in (("before", unknown + 0.05), ("now", unknown)):
        ebv += rng.normal(size=ebv.shape) * np.sqrt(0.05)
        parts = [
            {"id": ids, "trait": trait, "n_records": 1, "genotyped": "no"} for trait in names[:3]
        ]
        for row, values in enumerate(ebv):
            start = "maternal_" * (row > 2)
            columns = {"ebv": values, "pev": pev, "reliability": 1 - pev}
            parts[row % 3] |= {start + name: column for name, column in columns.items()}
        write_table(folder / f"{prefix}.ebv.tsv", stack(parts))
        errors = packed_blocks(pev[:, None, None] * genetic, genetic)
        blocks = ErrorBlocks(names, np.eye(5), genetic, ids, errors, np.ones(size, np.float32))
        write_error_blocks(folder / f"{prefix}.errors.npz", [blocks])
        summary = {"command": "blup", "outputs": dict.fromkeys(("ebv.tsv", "errors.npz"), "blup")}
        (folder / f"{prefix}.summary.yaml").write_text(yaml.safe_dump(summary))


def implied(folder):
    """The reliabilities of sums from a fit's error covariances, and once those are removed."""
    herd = genopred.simulate(
        trait="bw,ww", h2=[0.4, 0.25], maternal_h2=[0, 0.15], maternal_correlation=-0.2,
        genetic_correlation=0.5, residual_correlation=0.3, missing_records=0.2, snps=0, seed=7,
    )  # fmt: skip
    model = {"trait": "bw,ww", "multi_trait": True, "genetic": "animal,dam@ww"}
    genopred.blup(pedigree=herd, phenotypes=herd, **model, out=f"{folder}/fit")
    options = {"runs": folder / "fit", "index": "along:ww=1,bw=1,against:ww=1,bw=-1"}
    exact = genopred.publish(**options).published
    (folder / "fit.errors.npz").unlink()
    errors = np.subtract(genopred.publish(**options).published["accuracy"], exact["accuracy"])
    for name in ("ww_total_maternal", "along", "against"):
        own = errors[np.array(exact["trait"]) == name]
        print(f"{name}: mean {own.mean():+.3f}, largest {np.abs(own).max():.3f}")


if __name__ == "__main__":
    job, *folders = sys.argv[1:]
    {"implied": implied, "tables": tables}[job](*map(Path, folders))

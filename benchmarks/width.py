"""Every command as a whole process, beside its floor: python benchmarks/width.py [HERD [STEP ...]]

The floor is a process that only reads the same input files and writes as many bytes. All herds
have record weights, small contemporary groups and 1% missing calls.
"""

import shlex
import shutil
import sys
from pathlib import Path

from harness import FOLDER, timed

SHAPE = "--seed 77 --weight-range 0.2,5 --group-size 25 --group-variance 0.3 --missing-calls 0.01"
ROOT = Path(__file__).resolve().parents[1]
LIMIT = 300  # seconds
HERDS = {
    "small": "--animals 1500 --sires 10 --generations 5 --genotyped 500 --genotype-from 2",
    "paper": "--animals 46000 --sires 60 --generations 25 --genotyped 10000 --genotype-from 15",
    "tenfold": "--animals 460000 --sires 600 --generations 25 --genotyped 100000",
    "chip": "--animals 6000 --sires 30 --generations 8 --genotyped 2000 --genotype-from 4",
}
HERDS["avx2"] = HERDS["paper"]

PEDIGREE, BED, RECORDS = "@.pedigree.tsv", "@.bed", "@.phenotypes.tsv"
MODEL = f"--phenotypes {RECORDS} --trait y --fixed sex,group --weight weight"
GIVEN = "--var-genetic 0.4 --var-residual 0.6"
# Each step writes under @_STEP, where later ones find it.
STEPS = {
    "convert": f"convert --genotypes {BED} --format blupf90",
    "qc": f"qc --genotypes {BED} --pedigree {PEDIGREE}",
    "adjust": f"adjust --phenotypes {RECORDS} --trait y --fixed sex --group group",
    "makeA": f"makeA --pedigree {PEDIGREE} --inverse --ids @.fam",
    "makeG": f"makeG --genotypes {BED}",
    "cluster": "cluster --method all --a-matrix @_makeA.npy --g-matrix @_makeG.npy",
    "metafounders": f"metafounders --pedigree {PEDIGREE} --genotypes {BED} --n 1,10,50",
    "bayesc": f"bayesc {MODEL} --genotypes {BED} --iterations 3000 --burn-in 1000",
    "blup": f"blup {MODEL} --pedigree {PEDIGREE}",
    "gblup": f"gblup {MODEL} --genotypes {BED}",
    "ssgblup": f"ssgblup {MODEL} --pedigree {PEDIGREE} --genotypes {BED} {GIVEN}",
    "deregress": f"deregress --ebv @_blup.ebv.tsv --pedigree {PEDIGREE} --method jairath",
    "predict": f"predict --effects @_bayesc.snp.tsv --genotypes {BED}",
    "blend": "blend --dgv @_bayesc.ebv.tsv --subset @_blup.ebv.tsv --full @_blup.ebv.tsv",
    "validate": f"validate --predictions @_blup.ebv.tsv {MODEL} --include-trained --by generation",
    "report": "report --runs @_bayesc,@_blup,@_validate",
    "study": f"study {shlex.quote(str(ROOT / 'configs' / 'small-study.yaml'))}",
}
# Dense matrices of 100,000 animals would take 80 GB each, and stochastic REML most of an hour.
TENFOLD = {
    "makeA": f"makeA --pedigree {PEDIGREE} --inverse",
    "makeG": None,
    "cluster": "cluster --method random --ids @.fam",
    "gblup": f"{STEPS['gblup']} {GIVEN}",
}
ON_A_HERD = ("simulate", *(step for step in STEPS if step != "study"))  # a study makes its own
ONLY = {
    "small": (*ON_A_HERD, "study"),
    "chip": ("simulate", "qc", "makeG", "bayesc", "gblup", "ssgblup", "predict"),
    "avx2": ("simulate", "qc", "makeG", "bayesc", "gblup"),
}


def floor(command: str, out: str) -> float:
    words = shlex.split(command)
    files = [word for word in words if (FOLDER / word).is_file() and not word.endswith(".yaml")]
    written = sum(path.stat().st_size for path in FOLDER.glob(f"{out}.*"))
    script = ROOT / "benchmarks" / "floor.py"
    return timed(shlex.join([sys.executable, str(script), str(written), *set(files)])).seconds


def time_herd(name: str, chosen: list[str]) -> dict[str, str]:
    """A cell of the table for each step."""
    snps = 700_000 if name == "chip" else 50_000
    steps = {"simulate": f"simulate {HERDS[name]} {SHAPE} --snps {snps}", **STEPS}
    environment = {"GENOPRED_SIMD": "avx2"} if name == "avx2" else {}
    cells = {}
    for step, template in (steps | TENFOLD if name == "tenfold" else steps).items():
        if template and step in (chosen or ONLY.get(name, ON_A_HERD)):
            prefix = f"width/{name}"
            command = template.replace("@", prefix)
            out = prefix if step == "simulate" else f"{prefix}_{step}"
            shutil.rmtree(FOLDER / f"{out}.runs", ignore_errors=True)  # a study would continue
            timing = timed(f"genopred {command} --out {out}", limit=LIMIT, env=environment)
            ratio = timing.seconds / floor(command, out)
            seconds = f"{'' if timing.finished else 'over '}{timing.seconds:.1f} s"
            cells[step] = f"{seconds}, {timing.megabytes / 1000:.1f} GB ({ratio:.0f}×)"
            print(f"{name}\t{step}\t{timing}\t{ratio:.1f} times its floor", flush=True)
    return cells


def print_table(columns: dict[str, dict[str, str]]) -> None:
    print("\n| Command |", " | ".join(columns), "|\n" + "|---" * (1 + len(columns)) + "|")
    for step in ("simulate", *STEPS):
        print(f"| `{step}` |", " | ".join(cells.get(step, "") for cells in columns.values()), "|")


if __name__ == "__main__":
    if sys.argv[1:]:
        time_herd(sys.argv[1], sys.argv[2:])
    else:
        print_table({herd: time_herd(herd, []) for herd in HERDS})

"""The herds and the steps of `width.py` and `announcements.py`.

In a step, @ stands for the herd's prefix. Each writes under @_STEP, where later ones find it.
"""

import shlex
from pathlib import Path
from typing import NamedTuple

STUDY = Path(__file__).resolve().parents[1] / "configs" / "small-study.yaml"


class Herd(NamedTuple):
    """The options of `simulate` that set a herd's size, and the steps that run on it."""

    options: str
    snps: int
    steps: dict[str, str]

    def commands(self, name: str) -> dict[str, tuple[str, str]]:
        """Each step's command, without its --out, and the prefix for that."""
        prefix, size = f"width/{name}", f"{self.options} --snps {self.snps}"
        return {
            step: (
                template.replace("@", prefix).replace("SIZE", size),
                prefix if step == "simulate" else f"{prefix}_{step.removeprefix('simulate-')}",
            )
            for step, template in self.steps.items()
        }


SIMULATE = "simulate SIZE --seed 77 --group-size 25 --group-variance 0.3 --missing-calls 0.01"
PEDIGREE, BED, RECORDS = "@.pedigree.tsv", "@.bed", "@.phenotypes.tsv"
MODEL = f"--phenotypes {RECORDS} --trait y --fixed sex,group --weight weight"
GIVEN = "--var-genetic 0.4 --var-residual 0.6"
CHAIN = f"bayesc {MODEL} --genotypes {BED}"
COMMANDS = {
    "simulate": f"{SIMULATE} --weight-range 0.2,5",
    "convert": f"convert --genotypes {BED} --format blupf90",
    "qc": f"qc --genotypes {BED} --pedigree {PEDIGREE}",
    "adjust": f"adjust --phenotypes {RECORDS} --trait y --fixed sex --group group",
    "makeA": f"makeA --pedigree {PEDIGREE} --inverse --ids @.fam",
    "makeG": f"makeG --genotypes {BED}",
    "cluster": "cluster --method all --a-matrix @_makeA.npy --g-matrix @_makeG.npy",
    "metafounders": f"metafounders --pedigree {PEDIGREE} --genotypes {BED} --n 1,10,50",
    "bayesc": f"{CHAIN} --iterations 3000 --burn-in 1000",
    "blup": f"blup {MODEL} --pedigree {PEDIGREE}",
    "gblup": f"gblup {MODEL} --genotypes {BED}",
    "ssgblup": f"ssgblup {MODEL} --pedigree {PEDIGREE} --genotypes {BED} {GIVEN}",
    "deregress": f"deregress --ebv @_blup.ebv.tsv --pedigree {PEDIGREE} --method jairath",
    "predict": f"predict --effects @_bayesc.snp.tsv --genotypes {BED}",
    "blend": "blend --dgv @_bayesc.ebv.tsv --subset @_blup.ebv.tsv --full @_blup.ebv.tsv",
    "publish": "publish --runs @_blup",
    "validate": f"validate --predictions @_blup.ebv.tsv {MODEL} --include-trained --by generation",
    "report": "report --runs @_bayesc,@_blup,@_validate",
}

# A flock has triplets, three traits with gaps, unknown sires, two chips and a last crop of lambs.
FLOCK = "--pedigree @_flock.pedigree.tsv --phenotypes @_flock.phenotypes.tsv --fixed sex,group"
EARLIER = FLOCK.replace("_flock.", "_flock.earlier.")
DAIRY = (
    "--pedigree @_dairy.pedigree.tsv --phenotypes @_dairy.phenotypes.tsv --trait milk --fixed htd "
    "--covariates legendre(dim,4) --genetic animal:legendre(dim,2) --at 5:305"
)
KINDS = {
    "simulate-flock": f"{SIMULATE} --trait bw,ww,ease --genetic-correlation 0.4 --litter-size 3 "
    "--maternal-h2 0,0.15,0 --maternal-permanent 0,0.1,0 --dominance 0.1,0,0 --categorical ease "
    "--missing-records 0.1 --unknown-sires 0.1 --first-year 2000 --low-density 5000 --two-dates",
    "simulate-dairy": f"{SIMULATE} --trait milk --test-days 6",
    "impute": "impute --genotypes @_flock.bed,@_flock.low.bed "
    "--pedigree @_flock.earlier.pedigree.tsv",
    "blup-traits": f"blup {FLOCK} --trait bw,ww --multi-trait",
    "blup-maternal": f"blup {FLOCK} --trait ww --maternal --maternal-permanent",
    "blup-categorical": f"blup {FLOCK} --trait ease --categorical ease",
    "blup-dominance": f"blup {FLOCK} --trait bw --random animal~dominance --covariates inbreeding",
    "blup-groups": f"blup {FLOCK} --trait bw --groups-by year",
    "blup-curves": f"blup {DAIRY}",
    "gblup-gwas": f"{COMMANDS['gblup']} {GIVEN} --gwas",
    "ssgblup-metafounders": f"{COMMANDS['ssgblup']} --metafounders @_metafounders",
    "ssgblup-traits": f"ssgblup {EARLIER} --genotypes @_flock.bed --trait bw,ww --multi-trait "
    "--variances @_blup-traits.variances.tsv",
    "predict-lambs": "predict --effects @_ssgblup-traits --reference @_impute "
    "--genotypes @_flock.calves.bed --pedigree @_flock.pedigree.tsv",
    "bayesc-a": f"{CHAIN} --prior a --iterations 300 --burn-in 100",
    "bayesc-b": f"{CHAIN} --prior b --iterations 3000 --burn-in 1000",
    "bayesc-r": f"{CHAIN} --prior r --iterations 1000 --burn-in 300",
    "bayesc-traits": "bayesc --phenotypes @_flock.phenotypes.tsv --fixed sex,group --trait bw,ww "
    "--multi-trait --genotypes @_flock.bed --iterations 1000 --burn-in 300",
}
STEPS = COMMANDS | {"study": f"study {shlex.quote(str(STUDY))}"} | KINDS

# Dense matrices of 100,000 animals would take 80 GB each.
_TENFOLD = {step: command for step, command in COMMANDS.items() if step != "makeG"} | {
    "makeA": f"makeA --pedigree {PEDIGREE} --inverse",
    "cluster": "cluster --method random --ids @.fam",
    "gblup": f"{COMMANDS['gblup']} {GIVEN}",
}
_OF_GENOTYPES = ("simulate", "qc", "makeG", "bayesc", "gblup", "ssgblup", "predict")
HERDS = {
    "small": Herd(
        "--animals 1500 --sires 10 --generations 5 --genotyped 500 --genotype-from 2", 50_000, STEPS
    ),
    "paper": Herd(
        "--animals 46000 --sires 60 --generations 25 --genotyped 10000 --genotype-from 15",
        50_000,
        COMMANDS | KINDS,  # a study makes its own herds
    ),
    "tenfold": Herd(
        "--animals 460000 --sires 600 --generations 25 --genotyped 100000", 50_000, _TENFOLD
    ),
    "chip": Herd(
        "--animals 6000 --sires 30 --generations 8 --genotyped 2000 --genotype-from 4",
        700_000,
        {step: COMMANDS[step] for step in _OF_GENOTYPES},
    ),
}

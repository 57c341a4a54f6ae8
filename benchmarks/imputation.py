"""Imputation against the truth: python benchmarks/imputation.py PART...

whole, half: one chromosome, beside Beagle. real: pigs and mice. paper: the Red Angus study's job.
large: 100,000 animals, and a week's calves from their haplotypes.
week, after large: those calves imputed and scored against an evaluation of the 100,000.
"""

import json
import os
import sys
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from harness import FOLDER, Timing, herd, timed

import genopred
from genopred.core.arrays import Ints, Mask
from genopred.core.matching import positions
from genopred.data.genotypes.packed import MISSING_CODE, Genotypes
from genopred.files.genotypes.bed import write_bed
from genopred.files.genotypes.formats import read_panel
from genopred.files.genotypes.panel import ReadOptions
from genopred.files.genotypes.vcf_writer import write_vcf
from genopred.files.tables.reader import read_table

ERROR_RATE = 0.002
BEAGLE_NE = 100  # on another herd, 30 and 300 made the same errors to within 1%
ONE_CHROMOSOME = "--snps 1680 --chromosomes 1 --chromosome-length 87 --panel-maf 0.02 --qtl 30"
GENOME = "--chromosome-length 87 --panel-maf 0.02 --qtl 1000"


@dataclass(frozen=True)
class Chip:
    name: str
    animals: Ints
    snps: Mask


def read(path: str | Path) -> Genotypes:
    return read_panel(FOLDER / path, ReadOptions()).genotypes


def misread(genotypes: Genotypes, rate: float, rng: np.random.Generator) -> None:
    """Change one allele of a share of the calls."""
    calls = genotypes.n_snps * genotypes.n_animals
    snps, animals = np.divmod(rng.integers(calls, size=round(rate * calls)), genotypes.n_animals)
    shift = (2 * (animals % 4)).astype(np.uint8)
    old = genotypes.packed[snps, animals // 4] >> shift & 3
    new = np.where(old == 2, rng.choice([0, 3], len(old)), np.where(old == MISSING_CODE, old, 2))
    genotypes.packed[snps, animals // 4] ^= ((old ^ new) << shift).astype(np.uint8)


def write_chip(truth: Genotypes, chip: Chip, rate: float = ERROR_RATE, vcf: bool = False) -> str:
    """The chip's PLINK files, which are made only once."""
    if not (FOLDER / f"{chip.name}.bed").exists():
        typed = truth.take_animals(chip.animals).keep_snps(chip.snps)
        misread(typed, rate, np.random.default_rng(list(chip.name.encode())))
        write_bed(lambda suffix: FOLDER / f"{chip.name}.{suffix}", typed)
        if vcf:
            write_vcf(lambda suffix: FOLDER / f"{chip.name}.{suffix}", typed)
    return f"{chip.name}.bed"


def every(step: int, truth: Genotypes) -> Mask:
    return np.arange(truth.n_snps) % step == 0


def judged(truth: Genotypes, chip: Chip, imputed: Genotypes, most: int = 3000) -> str:
    """Among the calls that the chip lacks. A missing one is wrong, and at its SNP's mean."""
    animals = chip.animals[:: 1 + len(chip.animals) // most]
    rows = positions(truth.snps.name, imputed.snps.name)
    snps = np.flatnonzero(~chip.snps & (rows >= 0))
    snps = snps[:: 1 + len(snps) // 10_000]
    true = truth.take_animals(animals).dosages(snps)
    found = imputed.take_animals(positions(truth.ids[animals], imputed.ids)).dosages(rows[snps])
    means = (2 * truth.frequencies[snps]).astype(np.float32)
    x, y = (true - means).ravel(), np.where(found < 0, 0, found - means).ravel()
    correlation = np.sum(x * y) / np.sqrt(np.sum(x * x) * np.sum(y * y))
    wrong, missing = np.mean(found != true), np.mean(found < 0)
    return f"{wrong:.3%} wrong ({missing:.3%} missing), r {correlation:.4f}"


def own_figures(prefix: str, chip: Chip) -> str:
    panels = read_table(FOLDER / f"{prefix}.panels.tsv")
    row = list(panels.text("panel")).index(f"{chip.name}.bed")
    accuracy, correlation = (panels.numbers(name)[row] for name in ("accuracy", "correlation"))
    return f"by its own account {1 - accuracy:.3%} wrong, r {correlation:.4f}"


def spent(timing: Timing) -> str:
    return f"{timing}, {timing.cpu_seconds:.1f} CPU-s"


def beagle(arguments: str, out: str) -> Timing:
    """Beagle is run only once for each output."""
    record = FOLDER / f"{out}.timing.json"
    if not record.exists():
        timing = timed(f"beagle {arguments} nthreads=1 out={out}", threads=1)
        record.write_text(json.dumps(asdict(timing)))
    return Timing(**json.loads(record.read_text()))


def compare(truth: Genotypes, dense: Chip, sparse: list[Chip], pedigree: str, rate: float) -> None:
    """Both programs on one core."""
    write_chip(truth, dense, rate, vcf=True)
    phasing = beagle(f"gt={dense.name}.vcf ne={BEAGLE_NE}", f"{dense.name}-phased")
    for chip in sparse:
        files = f"{dense.name}.bed,{write_chip(truth, chip, rate, vcf=True)}"
        out = f"{chip.name}-beagle"
        filling = beagle(f"gt={chip.name}.vcf ref={dense.name}-phased.vcf.gz ne={BEAGLE_NE}", out)
        print(f"{chip.name}, Beagle: {judged(truth, chip, read(f'{out}.vcf.gz'))}")
        print(f"  {phasing.cpu_seconds:.1f} + {filling.cpu_seconds:.1f} CPU-s")
        for option in (f"--pedigree {pedigree}", ""):
            out = f"{chip.name}-imputed"
            timing = timed(
                f"genopred impute --genotypes {files} {option} --min-probability 0 --out {out}", 1
            )
            print(f"{chip.name}, impute {option}: {judged(truth, chip, read(f'{out}.bed'))}")
            print(f"  {own_figures(out, chip)}; {spent(timing)}", flush=True)


def beside_beagle(name: str) -> None:
    """The older 45% are dense. In one herd nearly all parents are genotyped, in the other half."""
    designs = {
        "whole": "--animals 4500 --sires 30 --generations 8 --genotype-from 4 --seed 271",
        "half": "--animals 8000 --sires 50 --generations 8 --genotype-from 4 --genotyped 2500 "
        "--seed 272",
    }
    prefix = herd(f"chips-{name}", f"{designs[name]} --selected-generations 4 {ONE_CHROMOSOME}")
    truth = read(f"{prefix}.bed")
    old, young = np.split(np.arange(truth.n_animals), [round(0.45 * truth.n_animals)])
    print(f"{prefix}: {len(old):,} dense and {len(young):,} sparse animals")
    sparse = [Chip(f"{prefix}-{step}", young, every(step, truth)) for step in (7, 20)]
    dense = Chip(f"{prefix}-dense", old, every(1, truth))
    compare(truth, dense, sparse, f"{prefix}.pedigree.tsv", ERROR_RATE)


def real_animals() -> None:
    """Every tenth SNP: of the F2 pigs, and of every second mouse."""
    data = Path(os.environ["GENOPRED_DATA"]).resolve()
    for name, folder in (("pig", data / "pig_msuprp"), ("mice", data / "mice_bglr")):
        pedigree, whole = read_table(folder / "pedigree.txt"), read(folder / f"{name}.bed")
        masked = np.arange(whole.n_animals) % 2 == 1
        if name == "pig":
            masked = np.isin(whole.ids, pedigree.text("id")[pedigree.text("generation") == "2"])
        first = read(folder / f"{name}.bed").keep_snps(whole.snps.chrom == "1")
        for part, truth in (("1", first), ("all", whole)):
            dense = Chip(f"{name}-{part}-dense", np.flatnonzero(~masked), every(1, truth))
            chip = Chip(f"{name}-{part}-10", np.flatnonzero(masked), every(10, truth))
            if part == "1":
                compare(truth, dense, [chip], str(pedigree.path), 0)
                continue
            files = ",".join(write_chip(truth, each, 0) for each in (dense, chip))
            timed(f"genopred impute --genotypes {files} --pedigree {pedigree.path}", 1)
            print(f"{chip.name}: {judged(truth, chip, read('impute.bed'))}")
            print(f"  {own_figures('impute', chip)}")


def compare_ebvs(prefix: str, truth: Genotypes, imputed: Genotypes, chips: list[Chip]) -> None:
    """GBLUP for a sample of the animals, on true and on imputed genotypes."""
    animals = np.random.default_rng(0).permutation(truth.n_animals)[:4000]
    ids, ebvs = truth.ids[animals], []
    model = {"phenotypes": FOLDER / f"{prefix}.phenotypes.tsv", "trait": "y"}
    for genotypes in (truth, imputed):
        sample = genotypes.take_animals(positions(ids, genotypes.ids))
        table = genopred.gblup(genotypes=sample, var_genetic=0.4, var_residual=0.6, **model).ebv
        found = positions(ids, np.array(table["id"].to_pylist(), object))
        ebvs.append(table["ebv"].to_numpy()[found])
    for chip in chips:
        own = np.isin(animals, chip.animals)
        print(f"{chip.name}: EBVs correlate {np.corrcoef(ebvs[0][own], ebvs[1][own])[0, 1]:.4f}")


def paper_chips() -> tuple[str, Genotypes, list[Chip]]:
    """Five chips at random among 12,000 animals. Four have 30% to 70% of the first one's SNPs."""
    prefix = herd(
        "chips-paper",
        "--animals 45000 --sires 250 --generations 8 --genotyped 12000 --genotype-from 4 "
        f"--snps 160000 --chromosomes 29 {GENOME}",
    )
    truth, rng = read(f"{prefix}.bed"), np.random.default_rng(0)
    target = rng.permutation(truth.n_snps) < 50_000
    groups = np.split(rng.permutation(truth.n_animals), np.cumsum([4000, 3200, 2400, 1600]))
    chips = [Chip("chips-50k", groups[0], target)]
    sizes = {25_000: 15_000, 30_000: 18_000, 77_000: 28_000, 140_000: 35_000}
    for animals, (size, shared) in zip(groups[1:], sizes.items(), strict=True):
        snps = np.zeros(truth.n_snps, bool)
        snps[rng.choice(np.flatnonzero(target), shared, replace=False)] = True
        snps[rng.choice(np.flatnonzero(~target), size - shared, replace=False)] = True
        chips.append(Chip(f"chips-{size // 1000}k", animals, snps))
    return prefix, truth, chips


def paper() -> None:
    prefix, truth, chips = paper_chips()
    files = ",".join(write_chip(truth, chip) for chip in chips)
    options = f"--target chips-50k.bed --pedigree {prefix}.pedigree.tsv --out paper"
    print(spent(timed(f"genopred impute --genotypes {files} {options}")), flush=True)
    imputed = read("paper.bed")
    compare_ebvs(prefix, read(f"{prefix}.bed").keep_snps(chips[0].snps), imputed, chips[1:])
    for chip in chips[1:]:
        print(f"{chip.name}: {judged(truth, chip, imputed)}; {own_figures('paper', chip)}")


def large_chips() -> tuple[str, Genotypes, list[Chip]]:
    """Sires and a quarter of the others are dense. The last 5,000 come a week later."""
    prefix = herd(
        "chips-large",
        "--animals 200000 --sires 800 --generations 8 --genotyped 105000 --genotype-from 3 "
        f"--snps 49996 --chromosomes 29 {GENOME}",
    )
    truth, sires = read(f"{prefix}.bed"), read_table(FOLDER / f"{prefix}.pedigree.tsv").text("sire")
    kind = np.random.default_rng(0).choice(3, 100_000, p=[0.25, 0.5, 0.25])
    kind[positions(truth.ids[:100_000], sires) >= 0] = 0
    chips = [
        Chip(f"{prefix}-{step}", np.flatnonzero(kind == number), every(step, truth))
        for number, step in enumerate((1, 7, 20))
    ]
    calves = Chip(f"{prefix}-calves", np.arange(100_000, truth.n_animals), every(7, truth))
    return prefix, truth, [*chips, calves]


def large() -> None:
    prefix, truth, (*chips, calves) = large_chips()
    common = f"genopred impute --pedigree {prefix}.pedigree.tsv"
    for out, options, own in (("large", "", chips), ("calves", "--reference large", [calves])):
        files = ",".join(write_chip(truth, chip) for chip in own)
        timing = timed(f"{common} --genotypes {files} {options} --out {out}")
        print(f"{out}: {spent(timing)}", flush=True)
        imputed = read(f"{out}.bed")
        for chip in own[-2:]:
            print(f"{chip.name}: {judged(truth, chip, imputed)}; {own_figures(out, chip)}")
        if out == "large":
            compare_ebvs(prefix, truth.take_animals(np.arange(100_000)), imputed, chips[1:])


def week() -> None:
    """A single step on what `large` imputed, and then its calves' EBVs from their own chip."""
    prefix = "chips-large"
    pedigree = f"--pedigree {prefix}.pedigree.tsv"
    if not (FOLDER / "large-fit.summary.yaml").exists():
        model = (
            f"--phenotypes {prefix}.phenotypes.tsv --trait y --var-genetic 0.4 --var-residual 0.6"
        )
        fit = timed(f"genopred ssgblup --genotypes large.bed {pedigree} {model} --out large-fit")
        print(f"the evaluation: {spent(fit)}", flush=True)
    calves = f"--genotypes {prefix}-calves.bed --reference large {pedigree}"
    timing = timed(f"genopred predict --effects large-fit {calves} --out week")
    print(f"the calves, imputed and scored: {spent(timing)}\n{timing.output}")


if __name__ == "__main__":
    parts = {name: partial(beside_beagle, name) for name in ("whole", "half")}
    parts |= {"real": real_animals, "paper": paper, "large": large, "week": week}
    for part in sys.argv[1:] or parts:
        parts[part]()

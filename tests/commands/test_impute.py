"""`impute` on a herd whose haplotypes are known."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from chips import MALE, ONE_COPY, breed, with_errors
from helpers import Tsv, genopred, refusal, summary
from studies import planned

import genopred as api
from genopred.files.genotypes.haplotypes import read_haplotypes

pytestmark = pytest.mark.usefixtures("workdir")

OLD, YOUNG, CALVES = slice(160), slice(160, None), slice(240, None)
SPARSE = slice(None, None, 5)
CHIPS = "impute --genotypes dense.bed,sparse.bed --threads 1"


@pytest.fixture
def herd(rng, workdir):  # noqa: ARG001
    herd = breed(rng)
    calls = with_errors(rng, herd.truth, 0.002)
    calls[rng.random(calls.shape) < 0.01] = -1
    herd.write("dense", calls, OLD)
    herd.write("sparse", calls, YOUNG, SPARSE)
    herd.write_pedigree("pedigree.tsv")
    herd.seen = np.maximum(herd.read("dense.bed"), herd.read("sparse.bed"))
    return herd


def share_right(herd, calls, animals=YOUNG):
    return (calls == herd.truth)[animals][herd.seen[animals] < 0].mean()


def filled(**options):
    return api.impute(**{"threads": 1, "min_probability": 0} | options)


@pytest.mark.parametrize(("pedigree", "least"), [("--pedigree pedigree.tsv", 0.98), ("", 0.96)])
def test_chips_are_filled_and_the_accuracy_is_known(herd, pedigree, least):
    genopred(f"{CHIPS} {pedigree} --min-probability 0")
    calls = herd.read("impute.bed")
    assert (calls >= 0).all() and (calls == herd.seen)[herd.seen >= 0].all()
    assert share_right(herd, calls) > least and share_right(herd, calls, OLD) > 0.98
    panels, animals, snps = (Tsv(f"impute.{name}.tsv") for name in ("panels", "animals", "snps"))
    assert sorted(panels["panel"]) == ["dense.bed", "sparse.bed"]
    own = panels.value("accuracy", panel="sparse.bed")
    assert own == pytest.approx(share_right(herd, calls), abs=0.01)
    np.testing.assert_allclose(animals.by_id("imputed", herd.ids), (herd.seen < 0).mean(1), 1e-4)
    shares = snps.by_id("imputed", herd.names, "snp")
    np.testing.assert_allclose(shares, (herd.seen < 0).mean(0), 1e-4)
    errors = ((calls != herd.truth) & (herd.seen < 0)).sum(axis=1)[YOUNG]
    assert np.corrcoef(animals.by_id("accuracy", herd.ids[YOUNG]), errors)[0, 1] < -0.3
    assert set(snps["status"]) == {"ok"}


def test_uncertain_calls_stay_missing(herd):
    genopred(f"{CHIPS} --min-probability 0.98")
    calls = herd.read("impute.bed")
    made = (calls >= 0) & (herd.seen < 0)
    assert 0.01 < (calls < 0).mean() < 0.2
    assert (calls != herd.truth)[made].mean() < 0.01
    assert summary("impute")["calls_imputed"] == made.sum()


def test_wrong_parents_are_listed_and_not_used(herd):
    parents, wrong = herd.parents.copy(), np.arange(160, 240, 4)
    parents[wrong, 0] = 80 + (parents[wrong, 0] - 80 + 2) % 12
    herd.write_pedigree("wrong.tsv", parents)
    assert "contradict" in genopred(f"{CHIPS} --pedigree wrong.tsv").stderr
    listed = Tsv("impute.conflicts.tsv")
    assert set(listed["role"]) == {"sire"} and set(listed["id"]) <= set(herd.ids[wrong])
    assert share_right(herd, herd.read("impute.bed"), wrong) > 0.93


def test_misplaced_and_unplaced_snps_are_named(herd):
    herd.chrom[[7, 301]], herd.pos[11], herd.chrom[13] = ["2", "1"], 0, "Y"
    herd.write("mixed", herd.seen)
    done = genopred("impute --genotypes mixed.bed --pedigree pedigree.tsv --threads 1")
    snps = Tsv("impute.snps.tsv")
    assert snps.where(status="imputes badly")["snp"] == ["snp7", "snp301"]
    assert "snp301" in done.stderr and snps.value("accuracy", snp="snp7") < 0.9
    assert snps.where(status="no position")["snp"] == ["snp11"]
    assert (herd.read("impute.bed") == herd.seen)[:, [11, 13]].all()
    assert len(Tsv("impute.panels.tsv")) == 2


def test_overlapping_chips_fill_each_other_in_any_coding(herd):
    first, second = np.arange(400) % 4 != 0, np.arange(400) % 4 != 1
    herd.write("a", herd.truth, slice(0, None, 2), first)
    herd.write("b", 2 - herd.truth, slice(1, None, 2), second, alleles=("C", "T"))
    herd.seen = np.where(herd.sexes[:, None] == MALE, first, second) - 1
    genopred("impute --genotypes a.bed,b.bed --threads 1")
    calls = herd.read("impute.bed")
    calls[:, ~first] = 2 - calls[:, ~first]  # these count the allele of the second file
    assert share_right(herd, calls, slice(None)) > 0.99
    for target in ("b.bed", "b.bim"):
        result = filled(genotypes=["a.bed", "b.bed"], target=target)
        assert list(result.genotypes.snps.name) == list(herd.names[second])


def test_x_is_haploid_in_males_and_the_vcf_is_phased(rng):
    herd = breed(rng, chromosomes=("1", "X"), pseudo_autosomal=20)
    herd.write("dense", herd.truth, OLD)
    herd.write("sparse", herd.truth, YOUNG, SPARSE)
    herd.write_pedigree("pedigree.tsv")
    herd.seen = np.maximum(herd.read("dense.bed"), herd.read("sparse.bed"))
    genopred(f"{CHIPS} --pedigree pedigree.tsv --min-probability 0 --format plink,vcf")
    calls, males = herd.read("impute.bed"), herd.sexes == MALE
    assert (calls[males, 200:380] != 1).all() and (calls[males, 380:][80:] == 1).any()
    assert (calls == herd.truth)[YOUNG, 200:380].mean() > 0.99
    assert (herd.read("impute.vcf") == calls).all()
    lines = Path("impute.vcf").read_text().splitlines()
    text = np.array([line.split("\t")[9:] for line in lines if line[0] != "#"]).T
    true = np.char.add(
        np.char.add(herd.alleles[:, 0].astype(str), "|"), herd.alleles[:, 1].astype(str)
    )
    assert (text == true)[80:, :200].mean() > 0.99
    assert np.isin(text[:240][males[:240], 200:380], ["0", "1"]).mean() > 0.99


@pytest.mark.parametrize(("kind", "label"), [("Z", "Z"), ("X", "30"), ("Z", "34")])
def test_z_and_numbered_sex_chromosomes_have_one_copy(rng, kind, label):
    herd = breed(rng, chromosomes=("1", "2", kind), snps=150)
    herd.chrom = np.where(herd.chrom == kind, label, herd.chrom)
    herd.write("dense", herd.truth, OLD)
    herd.write("cows", herd.truth, slice(160, 240), SPARSE)
    herd.write("calves", herd.truth, CALVES, SPARSE)
    herd.write_pedigree("pedigree.tsv")
    earlier = filled(genotypes=["dense.bed", "cows.bed"], pedigree="pedigree.tsv", out="herd")
    later = filled(genotypes="calves.bed", pedigree="pedigree.tsv", reference="herd")
    calls = np.vstack([earlier.genotypes.dosages(), later.genotypes.dosages()])[:, 300:]
    single = herd.sexes == ONE_COPY[kind]
    haploid = read_haplotypes(Path("herd")).segments[label].haploid
    # An animal of unknown sex whose two copies are alike may pass for one with a single copy.
    assert haploid[single[:240]].all() and (herd.truth[:240, 300:][haploid] == 1).mean() < 0.002
    assert (calls[single] != 1).all() and (calls[~single] == 1).mean() > 0.2
    assert (calls == herd.truth[:, 300:])[YOUNG].mean() > 0.985
    assert not len(earlier.conflicts) and not len(later.conflicts)


def test_calves_are_imputed_from_an_earlier_run(herd):
    herd.write("cows", herd.seen, slice(160, 240), SPARSE)
    herd.write("calves", np.where(herd.seen < 0, -1, 2 - herd.seen), CALVES, SPARSE, ("G", "A"))
    genopred("impute --genotypes dense.bed,cows.bed --pedigree pedigree.tsv --threads 1 --out herd")
    genopred("impute --genotypes calves.bed --pedigree pedigree.tsv --reference herd --threads 1")
    calls = herd.read("impute.bed")
    assert (calls[:240] < 0).all() and share_right(herd, calls, CALVES) > 0.97
    assert (calls == herd.seen)[CALVES][herd.seen[CALVES] >= 0].all()
    herd.write("one", herd.seen, [300], SPARSE)
    earlier = filled(genotypes=["dense.bed", "cows.bed"])
    one = filled(genotypes="one.bed", reference=earlier).genotypes.dosages()
    assert (one == herd.truth[300]).mean() > 0.95


def test_threads_and_a_job_array_give_the_same_files(herd):
    common = "impute --genotypes dense.bed,sparse.bed --pedigree pedigree.tsv"
    genopred(f"{common} --threads 2 --out whole")
    for chromosome in "12":
        genopred(f"{common} --threads 1 --chromosomes {chromosome} --out parts/{chromosome}")
    assert (herd.read("parts/2.bed") == herd.read("whole.bed"))[:, 200:].all()
    genopred(f"{common} --parts 'parts/*.npz' --out joined")
    for suffix in ("bed", "animals.tsv", "snps.tsv", "panels.tsv", "haplotypes.npz"):
        assert Path(f"joined.{suffix}").read_bytes() == Path(f"whole.{suffix}").read_bytes(), suffix
    assert "chromosome 2" in refusal(f"{common} --parts parts/1")
    assert "other options" in refusal(f"{common} --parts parts/1,parts/2 --seed 1")


def test_bad_input_is_refused_by_name(herd):
    filled(genotypes="dense.bed", out="herd")
    calves = "impute --genotypes sparse.bed --reference"
    assert "absent.haplotypes.npz" in refusal(f"{calves} absent")
    Path("cut.haplotypes.npz").write_bytes(Path("herd.haplotypes.npz").read_bytes()[:-200])
    assert "damaged" in refusal(f"{calves} cut")
    np.savez("later.haplotypes.npz", version=2)
    assert "later release" in refusal(f"{calves} later")
    assert "version.npy" in zipfile.ZipFile("herd.haplotypes.npz").namelist()
    assert "--target" in refusal(f"{calves} herd --target dense.bed")
    assert "--chromosomes 9" in refusal(f"{CHIPS} --chromosomes 9")
    herd.chrom[:] = "0"
    herd.write("unmapped", herd.seen)
    assert "--map" in refusal("impute --genotypes unmapped.bed")


def test_odd_samples_and_tiny_chromosomes(herd):
    herd.chrom[[398, 399]] = ["3", "4"]
    herd.seen[5], herd.seen[:, 17], herd.seen[100, 200:] = -1, -1, -1
    herd.write("odd", herd.seen)
    result = filled(genotypes="odd.bed", pedigree="pedigree.tsv")
    calls = result.genotypes.dosages()
    assert (calls[:, 17] < 0).all() and (np.delete(calls, 17, axis=1) >= 0).all()
    assert result.snps["status"][17].as_py() == "no calls"
    accuracy = result.animals["accuracy"].to_numpy()
    assert np.nanargmin(accuracy) == 5 and share_right(herd, calls) > 0.97
    herd.write("alone", herd.seen, [0])
    assert (filled(genotypes="alone.bed").genotypes.dosages() == herd.seen[0]).all()


@pytest.mark.usefixtures("herd")
def test_a_study_starts_with_it():
    text = "phenotypes: pedigree.tsv\npedigree: pedigree.tsv\ntrait: y\nmodels: [gblup]\n"
    study = planned(f"{text}genotypes: [dense.bed, sparse.bed]\nimpute: {{min_probability: 0.7}}")
    first, second = study.jobs[:2]
    assert first.command == "impute" and second.upstream == [first.name]
    assert [path.name for path in first.options["genotypes"]] == ["dense.bed", "sparse.bed"]
    assert first.options["pedigree"].name == "pedigree.tsv" and not study.reach.unreached()
    assert planned(f"{text}genotypes: dense.bed\nimpute: {{}}").jobs[0].command == "impute"
    assert planned(f"{text}genotypes: dense.bed").jobs[0].command == "qc"


def test_real_pigs(data):
    """Chromosome 1, of which the F2 keep every tenth SNP."""
    pigs = api.qc(genotypes=data / "pig_msuprp/pig.bed", chromosomes="1", maf=0).genotypes
    pedigree = data / "pig_msuprp/pedigree.txt"
    f2 = [line.split()[0] for line in pedigree.read_text().splitlines() if line.endswith(" 2")]
    hidden = np.isin(pigs.ids, f2)[:, None] & (np.arange(pigs.n_snps) % 10 > 0)
    masked = pigs.from_dosages(np.where(hidden, -1, pigs.dosages()), pigs.ids, pigs.snps)
    result = filled(genotypes=masked, pedigree=pedigree)
    assert (result.genotypes.dosages() == pigs.dosages())[hidden].mean() > 0.985

"""The manual against the product.

Every `sh` block is run, page by page, on the files made here. A block that needs a cluster, another
program or minutes of time is marked `bash` instead, and only its options are checked.
"""

import gzip
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import REPOSITORY, Tsv, bash, genopred, write_tsv

from genopred.api.catalogue import COMMANDS
from genopred.cli.reference import generated_files
from genopred.cli.stored_help import stored_help
from genopred.files.genotypes.bed import read_bed, write_bed

README, DOCS = REPOSITORY / "README.md", REPOSITORY / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
OTHER_PROGRAMS_OPTIONS = {"--export", "--make-rel", "--slurm-status-command"}
OTHER_PROGRAMS_OPTIONS |= {"--dest", "--no-index", "--find-links"}
RENUMF90 = """DATAFILE|data.txt|TRAITS|2|FIELDS_PASSED TO OUTPUT||WEIGHT(S)||RESIDUAL_VARIANCE|0.6|\
EFFECT|3 cross alpha|EFFECT|1 cross alpha|RANDOM|animal|FILE|ped.txt|SNP_FILE|snp.dat|\
(CO)VARIANCES|0.4|"""
GENSEL = """analysisType Bayes|bayesType BayesC|probFixed 0.95|chainLength 500|burnin 100|\
varGenotypic 0.4|varResidual 0.6|markerFileName gensel.gen|phenotypeFileName gensel.dat|"""


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text(), re.S | re.M)


def title(page):
    return str(page.relative_to(REPOSITORY))


def links(page):
    """The file and the anchor of each link within the repository."""
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / (target or page.name)).resolve(), anchor


def options(text):
    return re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text)


def shell(script, folder):
    bash("-euxo", "pipefail", "-c", script, cwd=folder)


def write_records(rng):
    made, pedigree = Tsv("herd.phenotypes.tsv"), Tsv("herd.pedigree.tsv")
    ids, count = made["id"], len(made)
    year = 2017 + made.numbers("generation").astype(int)
    columns = {name: made[name] for name in ("id", "weight", "birth", "weaning", "sex")}
    columns |= {"herd": rng.choice(list("ABC"), count), "year": year}
    columns |= {"age": rng.integers(180, 230, count), "born": [f"{y}-04-15" for y in year]}
    write_tsv("records.csv", **columns)
    milk = np.tile(made.numbers("weight"), 2) + rng.normal(size=2 * count)
    write_tsv("milk.csv", id=ids * 2, lactation=np.repeat([1, 2], count), milk=milk)
    parents = {name: pedigree[name] for name in ("id", "sire", "dam")}
    write_tsv("pedigree.csv", **parents, birth_year=2017 + pedigree.numbers("generation"))
    np.savetxt("data.txt", np.transpose([ids, made["weight"], made["sex"]]), "%s")
    np.savetxt("ped.txt", np.transpose(list(parents.values())), "%s")
    write_tsv("gensel.dat", id=ids, weight=made["weight"])
    Path("renum.par").write_text(RENUMF90.replace("|", "\n"))
    Path("run.inp").write_text(GENSEL.replace("|", "\n"))


def write_genotypes():
    herd = read_bed(Path("herd.bed")).genotypes
    dosages, snps = herd.dosages(), herd.snps
    write_tsv("calls.csv", id=herd.ids, **dict(zip(snps.name, dosages.T - 1, strict=True)))
    write_tsv("SNP_Map.txt", Name=snps.name, Chromosome=snps.chrom, Position=snps.pos)
    with gzip.open("FinalReport.txt.gz", "wt") as file:
        file.write("[Data]\nSNP Name\tSample ID\tAllele1 - AB\tAllele2 - AB\n")
        for animal, row in zip(herd.ids[:20], dosages, strict=False):
            for name, pair in zip(snps.name, np.array(["A\tA", "A\tB", "B\tB"])[row], strict=True):
                file.write(f"{name}\t{animal}\t{pair}\n")
    sparse = herd.take_animals(np.arange(250, 400)).keep_snps(np.arange(herd.n_snps) % 4 == 0)
    write_bed(lambda suffix: Path(f"sparse.{suffix}"), sparse)
    write_bed(lambda suffix: Path(f"dense.{suffix}"), herd.take_animals(np.arange(250)))
    for suffix in ("bed", "bim", "fam"):
        shutil.copy(f"herd.{suffix}", f"calves.{suffix}")
        shutil.copy(f"herd.{suffix}", f"2023.{suffix}")


EARLIER_RUNS = """
genopred convert --genotypes herd --format blupf90 --out snp && mv snp.snp snp.dat
genopred convert --genotypes herd --format gensel --out gensel
genopred convert --genotypes herd --format vcf.gz --out 2024
genopred makeG --genotypes herd --out G
genopred cluster --method random --k 2 --ids herd.fam --out split
model="--phenotypes records.csv --trait weight"
genopred blup $model --pedigree pedigree.csv --out national
cp national.variances.tsv earlier.variances.tsv
genopred deregress --ebv national.ebv.tsv --pedigree pedigree.csv --h2 0.4 --out proofs
cv="--genotypes herd --folds split.folds.tsv"
genopred gblup $model $cv --out gblup
genopred bayesc $model $cv --iterations 3000 --out bayesc
genopred gblup --phenotypes proofs.debv.tsv --trait debv --weight weight $cv --out dgv
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        genopred("--examples")
        genopred(
            "simulate --animals 900 --sires 10 --genotyped 400 --genotype-from 2 --snps 600 "
            "--chromosomes 4 --qtl 60 --trait weight,birth,weaning --out herd"
        )
        write_records(np.random.default_rng(4))
        write_genotypes()
    shell(EARLIER_RUNS, folder)
    return folder


@pytest.mark.xdist_group("manual")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=title)
def test_examples_run(page, files, tmp_path):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    shell("".join(blocks(page, "sh")), tmp_path)


@pytest.mark.xdist_group("manual")
def test_the_example_study_is_valid(files):
    (files / "study.yaml").write_text(blocks(DOCS / "studies.md", "yaml")[0])
    done = genopred("study study.yaml --dry-run", cwd=files)
    assert "single-step" in done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_examples_give_each_command_its_own_options(page):
    script = "".join(blocks(page, "sh", "bash")).replace("\\\n", " ")
    for command, rest in re.findall(rf"genopred ({'|'.join(COMMANDS)}) (.*)", script):
        assert set(options(rest)) <= set(options(stored_help(command))), command


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_options_in_the_text_exist(page):
    known = {"--examples", "--option", *options(" ".join(map(stored_help, COMMANDS)))}
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
    assert set(options(prose)) - OTHER_PROGRAMS_OPTIONS <= known


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_links_lead_to_pages_and_source_files(page):
    for target, anchor in links(page):
        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
        anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, (target, anchor)


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(README)}
    assert {page.resolve() for page in DOCS.rglob("*.md")} <= listed


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_citations_are_in_the_references(page):
    references = (DOCS / "references.md").read_text()
    citation = r"([A-Z][\w-]+)(?: et al\.| and [A-Z]\w+)? \(?((?:19|20)\d\d)[);]"
    for author, year in re.findall(citation, " ".join(page.read_text().split())):
        assert re.search(rf"{author}.*\({year}\)", references), (author, year)


def test_the_reference_is_current():
    for path, text in generated_files().items():
        assert (REPOSITORY / path).read_text("utf-8") == text, f"{path}: run make docs"

import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import Tsv, centred, genopred, random_dosages, refusal, write_tsv

from genopred.genotypes.packed import Genotypes
from genopred.report import summaries

TRAIT = "_<b>$x^2$&"
ODD_ID = "<script>alert({})</script>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text.append(data.strip())


def svg_text(path):
    return [node.text.strip() for node in ElementTree.parse(path).iterfind(".//{*}text")]


def rename_animals():
    pedigree, records = Tsv("h.pedigree.tsv"), Tsv("h.phenotypes.tsv")
    odd = {
        name: [i if i == "0" else ODD_ID.format(i) for i in pedigree[name]]
        for name in pedigree.names[:3]
    }
    write_tsv("pedigree.tsv", **odd, generation=pedigree["generation"])
    write_tsv("records.tsv", id=odd["id"], **{TRAIT: records["y"]})
    fam = re.sub(r"(?m)^\d+\t(\d+)", "0\t" + ODD_ID.format(r"\1"), Path("h.fam").read_text())
    Path("h.fam").write_text(fam)


@pytest.mark.usefixtures("workdir")
def test_a_page_from_every_kind_of_run_keeps_names_as_text():
    genopred(
        "simulate --chromosomes 3 --snps 400 --qtl 30 --dams 50 --generations 4 "
        "--selected-generations 3 --genotype-from 2 --out h"
    )
    rename_animals()
    genopred("makeG --genotypes h --out G")
    genopred("cluster --g-matrix G --method kmeans,random --k 3 --out folds")
    fit = f"bayesc --genotypes h --phenotypes records.tsv --trait '{TRAIT}' --pi 0.9"
    fit += " --iterations 400 --burn-in 100"
    genopred(f"{fit} --chains 2 --out fit")
    genopred(f"{fit} --folds folds.folds.tsv --out cv")
    genopred(
        f"validate --predictions cv.cv.tsv --phenotypes records.tsv --labels '{TRAIT}' --out v"
    )
    genopred("metafounders --pedigree pedigree.tsv --genotypes h --n 1,2,4 --out mf")
    genopred("report --runs G,folds,fit.ebv.tsv,cv,v,mf --title '<i>Herd' --top 3 --out out/r")

    page = Page("out/r.html")
    assert not page.tags & {"script", "b", "i", "link", "img"}
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert "<i>Herd" in page.text
    figures = {path.name.split(".")[1] for path in Path("out").glob("*.svg")}
    assert figures == {
        *("accuracy", "folds", "relationships", "windows", "traces", "traces-2"),
        *("g-against-a22", "trend", "metafounders"),
    }
    assert all(svg_text(path) for path in Path("out").glob("*.svg"))
    assert {"kmeans", "random", f"{TRAIT} · correlation"} <= set(svg_text("out/r.accuracy.svg"))

    ebv = Tsv("fit.ebv.tsv")
    best = [ebv["id"][row] for row in np.argsort(-ebv.numbers("ebv"))]
    assert [text for text in page.text if text in best] == best[:3]
    accuracy = Tsv("v.validation.tsv").where(fold="mean", statistic="accuracy")
    assert all(f"{value:.3f}" in page.text for value in accuracy.numbers("value"))
    assert "no genotype" in page.text

    genopred("report --runs v --out out/r")
    assert [path.name for path in Path("out").glob("*.svg")] == ["r.accuracy.svg"]
    assert "no finished run" in refusal("report --runs v,absent")


def test_components_are_those_of_the_genotypes(rng):
    dosages = random_dosages(rng, 60, 200, missing=0.02)
    g = summaries.sampled_g(Genotypes.from_dosages(dosages), np.arange(60))
    z, p = centred(dosages)
    assert g == pytest.approx(z @ z.T / (2 * p @ (1 - p)), abs=0.02)
    scores, shares = summaries.principal_components(z @ z.T)
    left, values, _ = np.linalg.svd(z)
    assert np.abs(scores) == pytest.approx(np.abs(left[:, :2]))
    assert shares == pytest.approx(values[:2] ** 2 / (values**2).sum())


def test_yearly_means_leave_out_what_is_unknown():
    years, values = np.array([2001, 2000, np.nan, 2001, 2000]), np.array([4, 1, 9, 2, np.nan])
    assert np.array_equal(summaries.yearly_means(years, values), [[2000, 2001], [0, 2]])

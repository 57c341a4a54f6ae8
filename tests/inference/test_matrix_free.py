"""The iterative solver never forms G, whatever the model: a national herd's would not fit."""

import pytest

import genopred
from genopred.data.genotypes.gram import Gram

LINEAR = {"trait": "y", "var_genetic": 0.3, "var_residual": 0.7}
MODELS = {
    "reml": {"trait": "y"},
    "categorical": {"trait": "ease", "categorical": "ease", "var_genetic": 0.4},
    "association": LINEAR | {"gwas": True},
}
OF_SINGLE_STEP = {
    "cohorts": LINEAR | {"unknown_parents": "cohort"},
    "groups": LINEAR | {"groups_by": "generation"},
    "maternal": LINEAR | {"maternal": True, "var_genetic": [0.3, 0, 0, 0.1]},
}


@pytest.fixture(scope="module")
def herd():
    size = {"dams": 80, "sires": 8, "generations": 4, "snps": 300, "chromosomes": 3}
    shape = {"group_size": 8, "unknown_sires": 0.1, "trait": "y,ease", "categorical": "ease"}
    return genopred.simulate(**size, **shape, seed=1, threads=1)


@pytest.mark.parametrize(
    ("command", "model"),
    [("gblup", name) for name in MODELS] + [("ssgblup", name) for name in MODELS | OF_SINGLE_STEP],
)
def test_no_g_is_formed(herd, monkeypatch, command, model):
    monkeypatch.setattr(Gram, "lower_rows", lambda *_: pytest.fail("G was formed"))
    inputs = {"genotypes": herd, "phenotypes": herd}
    if command == "ssgblup":
        inputs["pedigree"] = herd
    options = {"fixed": "group", "solver": "iterative", "reliability": "none", "threads": 1}
    fit = getattr(genopred, command)(**inputs, **(MODELS | OF_SINGLE_STEP)[model], **options)
    assert fit.summary["fits"][0]["solver"] == "conjugate gradients"

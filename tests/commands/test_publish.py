"""`publish`, on small fits of every kind."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pytest
from flags import flagged_shares
from helpers import REPOSITORY, Tsv, genopred, write_tsv
from numpy.testing import assert_allclose
from python_calamine import CalamineWorkbook
from scipy.stats import norm

import genopred as gp
from genopred.core.errors import InputError
from genopred.files.tables import workbook_writer

pytestmark = pytest.mark.usefixtures("workdir", "one_thread")

# The direct effects on bw and ww, and the maternal one on ww.
GENETIC = np.array([[0.4, 0.15, 0.02], [0.15, 0.3, -0.05], [0.02, -0.05, 0.15]])
RESIDUAL = np.array([[0.6, 0.1], [0.1, 0.55]])
VARIANCES = {
    "component": ["genetic"] * 3 + ["genetic_maternal"] * 2 + ["maternal"] + ["residual"] * 3,
    "trait1": ["bw", "bw", "ww", "bw", "ww", "ww", "bw", "bw", "ww"],
    "trait2": ["bw", "ww", "ww", "ww", "ww", "ww", "bw", "ww", "ww"],
    "estimate": [0.4, 0.15, 0.3, 0.02, -0.05, 0.15, 0.6, 0.1, 0.55],
}
GIVEN = {"var_genetic": 0.4, "var_residual": 0.6}


def column(table, name, trait=None, ids=None):
    rows = table if trait is None else table.filter(pc.field("trait") == trait)
    values = np.array(rows[name].to_pylist())
    if ids is None:
        return values
    place = {animal: row for row, animal in enumerate(rows["id"].to_pylist())}
    return values[[place[animal] for animal in ids]]


@pytest.fixture(scope="module")
def herd():
    return gp.simulate(
        sires=5, dams=30, generations=4, snps=200, qtl=40, chromosomes=2, first_year=2020,
        trait="bw,ww,ease", categorical="ease", incidence="0.3", group_size=12, two_dates=True,
        threads=1,
    )  # fmt: skip


@pytest.fixture(scope="module")
def records(herd):
    """Those of the animals with a dam."""
    return herd.phenotypes.filter(pc.field("generation") > 0)


@pytest.fixture(scope="module")
def beef(herd, records):
    model = {"trait": "bw,ww", "multi_trait": True, "genetic": "animal,dam@ww"}
    return gp.blup(pedigree=herd.pedigree, phenotypes=records, variances=VARIANCES, **model)


@pytest.fixture(scope="module")
def single(herd, records):
    return gp.blup(pedigree=herd.pedigree, phenotypes=records, trait="ease", **GIVEN)


@pytest.fixture(scope="module")
def dense(herd, records):
    """The IDs, their diagonal of A, and each one's three EBVs and block of errors."""
    ids = list(column(herd.pedigree, "id"))
    place, size = {animal: row for row, animal in enumerate(ids)} | {"0": -1}, len(ids)
    sires, dams = ([place[p] for p in column(herd.pedigree, role)] for role in ("sire", "dam"))
    a = np.zeros((size + 1, size + 1))
    for i, (sire, dam) in enumerate(zip(sires, dams, strict=True)):
        a[i, :i] = a[:i, i] = (a[sire, :i] + a[dam, :i]) / 2
        a[i, i] = 1 + a[sire, dam] / 2
    a, own = a[:size, :size], np.array([place[animal] for animal in column(records, "id")])
    direct, maternal = np.eye(size)[own], np.eye(size)[np.array(dams)[own]]
    z = np.block([[direct, 0 * direct, 0 * direct], [0 * direct, direct, maternal]])
    x, prior = np.kron(np.eye(2), np.ones((len(own), 1))), np.kron(GENETIC, a)
    inverse = np.linalg.inv(z @ prior @ z.T + np.kron(RESIDUAL, np.eye(len(own))))
    p = inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
    ebv = prior @ z.T @ p @ np.append(column(records, "bw"), column(records, "ww"))
    errors = (prior - prior @ z.T @ p @ z @ prior).reshape(3, size, 3, size)
    return ids, a.diagonal(), ebv.reshape(3, size).T, np.einsum("aibi->iab", errors)


def test_sums_and_their_reliabilities_equal_dense_algebra(beef, dense):
    ids, diagonal, ebv, blocks = dense
    found = gp.publish(runs=beef, index="ww=1.2,bw=-3,cow:ww_total_maternal=2,bw=-1").published
    sums = {"index": [-3, 1.2, 0], "ww_total_maternal": [0, 0.5, 1], "cow": [-1, 1, 2]}
    for name, weights in sums.items():
        reliability = 1 - blocks @ weights @ weights / (diagonal * (GENETIC @ weights @ weights))
        assert_allclose(column(found, "value", name, ids), ebv @ weights, atol=1e-9)
        assert_allclose(column(found, "accuracy", name, ids), reliability, atol=1e-6)


def test_the_errors_of_separate_fits_add_up(beef, single, dense):
    ids, diagonal, ebv, blocks = dense
    found = gp.publish(runs=[beef, single], index={"ww": 1, "ease": -2}).published
    values, pev = (column(single.ebv, name, ids=ids) for name in ("ebv", "pev"))
    reliability = 1 - (blocks[:, 1, 1] + 4 * pev) / (diagonal * (0.3 + 4 * 0.4))
    assert_allclose(column(found, "value", "index", ids), ebv[:, 1] - 2 * values, atol=1e-9)
    assert_allclose(column(found, "accuracy", "index", ids), reliability, atol=1e-6)


def test_scales_accuracies_and_directions(herd, beef):
    ids, born = column(herd.pedigree, "id"), column(herd.pedigree, "year")
    ebv, reliability = (column(beef.ebv, name, "bw", ids) for name in ("ebv", "reliability"))
    centred = ebv - ebv[born == 2022].mean()
    options = {"runs": beef, "base_year": 2022, "lower_better": "bw"}
    epd = gp.publish(scale="epd", accuracy="bif", **options)
    assert_allclose(column(epd.published, "value", "bw", ids), centred / 2, atol=1e-12)
    assert_allclose(column(epd.published, "accuracy", "bw", ids), 1 - np.sqrt(1 - reliability))
    ranks = column(epd.published, "percentile", "bw", ids)
    assert (ranks[ebv.argmin()], ranks[ebv.argmax()]) == (1, 100)
    assert column(epd.published, "percentile", "ww")[column(beef.ebv, "ebv", "ww").argmax()] == 1
    means = [centred[born == year].mean() / 2 for year in range(2020, 2025)]
    assert_allclose(column(epd.trend, "mean", "bw"), means, atol=1e-12)
    points = gp.publish(scale="standard", accuracy="accuracy", **options).published
    assert_allclose(column(points, "value", "bw", ids), 100 + 10 * centred / np.sqrt(0.4))
    assert_allclose(column(points, "accuracy", "bw", ids), np.sqrt(reliability))


def test_a_base_changes_no_ranking_and_a_liability_becomes_a_probability(herd, beef, records):
    model = {"trait": "ease", "categorical": "ease", "var_genetic": 0.4, "var_residual": 1}
    ease = gp.blup(pedigree=herd.pedigree, phenotypes=records, **model)
    options = {"runs": [beef, ease], "index": "ww=10,bw=-3,ease=-0.5"}
    listed = {"id": column(herd.pedigree, "id")[-7:]}
    plain, *others = (
        gp.publish(**options, **base).published
        for base in ({}, {"base_year": 2020}, {"base_ids": listed, "scale": "epd"})
    )
    for other in others:
        assert other["percentile"] == plain["percentile"]
        for name in set(column(plain, "trait")):
            order = np.argsort(column(plain, "value", name))
            assert np.diff(column(other, "value", name)[order]).min() > -1e-12
    assert_allclose(column(plain, "probability", "ease"), column(ease.ebv, "probability"))
    (row,), ebv = ease.thresholds.to_pylist(), column(ease.ebv, "ebv")
    zero = column(ease.ebv, "ebv", ids=listed["id"]).mean()
    above = norm(row["estimate"] - row["base"], row["sd"]).cdf
    expected = 100 * (above((ebv + zero) / 2) - above(zero))
    assert_allclose(column(others[1], "value", "ease"), expected, atol=1e-7)
    assert column(plain, "percentile", "ease")[ebv.argmin()] == 1  # its weight is negative


def test_the_sire_summary_counts_progeny_and_herds(herd, records):
    some = records.slice(25)
    fit = gp.blup(pedigree=herd.pedigree, phenotypes=some, trait="bw", **GIVEN)
    sires = gp.publish(runs=fit, herd_column="group").sires
    every = column(herd.pedigree, "sire")
    recorded = column(herd.pedigree, "sire", ids=column(some, "id"))
    assert set(column(sires, "id")) == set(every) - {"0"}
    for row in sires.to_pylist():
        assert row["progeny"] == (every == row["id"]).sum()
        assert row["recorded"] == (recorded == row["id"]).sum()
        assert row["herds"] == len(set(column(some, "group")[recorded == row["id"]]))


def test_calves_take_the_base_and_ranks_of_their_evaluation(herd):
    model = {"phenotypes": herd.earlier_phenotypes, "trait": "bw", **GIVEN}
    fit = gp.ssgblup(pedigree=herd.earlier_pedigree, genotypes=herd.genotypes, **model)
    calves = gp.predict(effects=fit, genotypes=herd.calves, pedigree=herd.pedigree)
    before, both, alone = (
        gp.publish(runs=runs, base_year=2021) for runs in (fit, [fit, calves], calves)
    )
    count, ids = len(before.published), column(calves.ebv, "id")
    assert both.published.slice(0, count) == before.published
    assert both.published.slice(count) == alone.published
    expected = column(calves.ebv, "ebv") - before.summary["base_ebv"]["bw"]
    assert_allclose(column(alone.published, "value", ids=ids), expected)


def test_calves_have_the_index_reliabilities_of_a_refit(herd):
    model = {"phenotypes": herd.earlier_phenotypes, "trait": "ww,bw", "multi_trait": True}
    model |= {"var_genetic": [0.3, 0.2, 0.2, 0.3], "var_residual": [0.7, 0, 0, 0.7]}
    fit, refit = (gp.blup(pedigree=p, **model) for p in (herd.earlier_pedigree, herd.pedigree))
    calves = gp.predict(effects=fit, pedigree=herd.pedigree)
    ours, theirs = (
        column(gp.publish(runs=runs, index="ww=1,bw=-1").published, "accuracy", "index", ids)
        for ids in [column(calves.ebv, "id", "ww")]
        for runs in (calves, refit)
    )
    assert np.abs(ours - theirs).mean() < 0.03


def test_curves_and_sire_models():
    cows = gp.simulate(sires=4, dams=20, generations=2, snps=0, qtl=30, test_days=4)
    data = {"pedigree": cows.pedigree, "phenotypes": cows.phenotypes, "trait": "y"}
    curve = {"genetic": "animal:legendre(dim,1,5,305)", "at": "5,305,5:305", "permanent": False}
    fit = gp.blup(**data, **curve, var_genetic=[0.5, 0.1, 0.1, 0.2], var_residual=0.5)
    # A line's mean is that of its ends, so the fit itself has this index's reliability.
    found = gp.publish(runs=fit, index="y_at_5=0.5,y_at_305=0.5,sum:y_at_5:305=1").published
    for name in ("value", "accuracy"):
        assert_allclose(column(found, name, "index"), column(found, name, "y"), atol=1e-6)
    assert_allclose(column(found, "value", "sum"), 301 * column(found, "value", "y"), atol=1e-8)
    fit = gp.blup(**data, genetic="sire", permanent=False, var_genetic=0.1, var_residual=0.9)
    done = gp.publish(runs=fit, scale="standard")
    found, recorded = done.published, list(set(column(cows.phenotypes, "id")))
    daughters = (column(cows.pedigree, "sire", ids=recorded) != "0").sum()
    assert column(done.sires, "recorded").sum() == daughters
    assert_allclose(column(found, "value"), 100 + 10 * column(fit.ebv, "ebv") / np.sqrt(0.4))


@pytest.mark.parametrize("name", ["blup", "ssgblup", "bayesc", "predict", "blend"])
def test_the_results_of_the_first_release(name):
    shutil.copytree(REPOSITORY / "tests" / "released", ".", dirs_exist_ok=True)
    found = gp.publish(runs=name, pedigree="herd.pedigree.tsv", index="y=2", previous="gblup")
    stored = Tsv(f"{name}.ebv.tsv")
    expected = stored.numbers("ebv")
    if name == "predict":  # these animals were in its fit, which stands
        stored = Tsv("gblup.ebv.tsv")
    assert_allclose(
        column(found.published, "value", "index", stored["id"]), 2 * expected, atol=1e-6
    )
    found = column(found.published, "accuracy", "index", stored["id"])
    assert_allclose(found, stored.numbers("reliability"), atol=1e-9)


def test_moves_are_flagged_with_their_reasons(herd):
    model = {"trait": "bw", **GIVEN}
    early = gp.blup(pedigree=herd.pedigree, phenotypes=herd.earlier_phenotypes, **model)
    last = gp.publish(runs=early, base_year=2020, index="bw=2")
    pedigree, records = herd.pedigree.to_pydict(), herd.phenotypes.to_pydict()
    records["bw"][-1] += 9
    ebv = dict(zip(column(early.ebv, "id"), column(early.ebv, "ebv"), strict=True))
    parents, moved = set(pedigree["sire"] + pedigree["dam"]), pedigree["generation"].index(3)
    while pedigree["id"][moved] in parents:
        moved += 1
    sires = set(pedigree["sire"][:moved]) - {"0"}
    pedigree["sire"][moved] = max(sires, key=lambda s: abs(ebv[s] - ebv[pedigree["sire"][moved]]))
    late = gp.blup(pedigree=pedigree, phenotypes=records, **model)
    now = gp.publish(runs=late, base_year=2022, index="bw=2", previous=last)
    reasons = dict(
        zip(column(now.changes, "id", "bw"), column(now.changes, "reason", "bw"), strict=True)
    )
    assert reasons[records["id"][-1]].startswith("new records")
    assert "new progeny" in reasons[pedigree["dam"][-1]]
    assert reasons[pedigree["id"][moved]].startswith("changed parent")
    ids = np.array(pedigree["id"])[np.array(pedigree["year"]) == 2023]
    old, new = (column(fit.ebv, "ebv", ids=ids) for fit in (early, late))
    by_year = {row["year"]: row for row in now.stability.to_pylist() if row["trait"] == "bw"}
    assert by_year["2023"]["correlation"] == pytest.approx(np.corrcoef(old, new)[0, 1], abs=1e-6)
    assert by_year["2023"]["slope"] == pytest.approx(np.polyfit(old, new, 1)[0], abs=1e-6)
    assert by_year["2022"]["mean_change"] == pytest.approx(0, abs=1e-6)
    assert (
        gp.publish(runs=late, base_year=2022, index="bw=2", previous=early).changes == now.changes
    )
    assert not len(gp.publish(runs=late, base_year=2020, previous=now).changes)


def test_about_the_stated_share_is_flagged_when_nothing_is_wrong():
    shares = [flagged_shares("pedigree", seed, [0.05]).to_numpy() for seed in (5, 6, 7)]
    assert np.mean(shares) == pytest.approx(0.05, abs=0.02)


def test_what_moves_all_animals_is_named_and_flags_none_by_itself():
    herd = gp.simulate(dams=100, sires=8, generations=4, snps=0, qtl=100, seed=3)
    data = {"pedigree": herd.pedigree, "phenotypes": herd.phenotypes, "trait": "y"}
    early, late = (gp.blup(**data, var_genetic=0.3, var_residual=e) for e in (0.7, 0.69))
    assert not len(gp.publish(runs=late, previous=early).changes)
    records = herd.phenotypes.to_pydict()
    records["y"] = np.add(records["y"], np.random.default_rng(0).normal(0, 0.3, len(records["y"])))
    records["y"][-1] += 9
    late = gp.blup(**data | {"phenotypes": records}, var_genetic=0.3, var_residual=0.7)
    found = gp.publish(runs=late, previous=early)
    assert column(found.changes, "id")[0] == records["id"][-1] and len(found.changes) < 15
    assert "even animals without news moved" in found.log


def test_text_stays_text_in_the_workbook_and_on_the_page():
    ids = ["007", "=1+1", "1e5x", "</script><b>", "http://a.b", "<r>&</r>"]
    write_tsv("ped.tsv", id=ids, sire=["0", "0", *["007"] * 4], dam=["0"] * 6, name=ids[::-1])
    write_tsv("y.tsv", id=ids, y=[1.0, 2.5, 0.3, 1.7, 3.1, 2.2])
    gp.blup(pedigree="ped.tsv", phenotypes="y.tsv", trait="y", out="fit", **GIVEN)
    genopred("publish --runs fit --show name --title '<i>{x}' --labels y==<u> --out new")
    heading, *rows = CalamineWorkbook.from_path("new.xlsx").get_sheet_by_name("Animals").to_python()
    assert heading[:3] == ["ID", "Name", "Sire"] and "=<u> EBV" in heading
    assert sorted(row[0] for row in rows) == sorted(row[1] for row in rows) == sorted(ids)
    with zipfile.ZipFile("new.xlsx") as archive:
        sheets = b"".join(archive.read(name) for name in archive.namelist() if "sheets/" in name)
    assert b"<f>" not in sheets and b"hyperlink" not in sheets
    page = Path("new.html").read_text()
    assert not re.search("<[biu]>", page) and "&lt;i&gt;{x}" in page
    _, animals, _ = json.loads(re.search('json">(.*?)</script>', page)[1])
    assert sorted(animals["fields"][0]["values"]) == sorted(ids)


def test_long_lists_are_cut_or_go_on_in_further_sheets(herd, single, monkeypatch):
    monkeypatch.setattr(workbook_writer, "SHEET_ROWS", 100)
    done = gp.publish(runs=single, page_rows=20, out="new")
    book = CalamineWorkbook.from_path("new.xlsx")
    rows = [
        row
        for name in ("Animals", "Animals 2")
        for row in book.get_sheet_by_name(name).to_python()[1:]
    ]
    assert sorted(row[0] for row in rows) == sorted(column(herd.pedigree, "id"))
    animals = json.loads(re.search('json">(.*?)</script>', done.html)[1])[1]
    born = next(field["values"] for field in animals["fields"] if field["heading"] == "Born")
    assert born == [2024] * 20 and "20 of" in animals["note"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"index": "wv=1"}, "no such trait"),
        ({"index": "ww"}, "give each trait a weight"),
        ({"index": "ww=1,ww=2"}, "stands twice"),
        ({"base_year": 1999}, "run from 2020 to 2024"),
        ({"percentiles_from": 2030}, "leaves no animal"),
        ({"herd_column": "farm"}, "neither the pedigree nor the records"),
        ({"lower_better": "bw", "higher_better": "bw"}, "in both"),
    ],
)
def test_refusals(beef, options, message):
    with pytest.raises(InputError, match=message):
        gp.publish(runs=beef, **options)


def test_a_trait_may_come_from_one_fit_only(herd, records, beef):
    again = gp.blup(pedigree=herd.pedigree, phenotypes=records, trait="bw", **GIVEN)
    with pytest.raises(InputError, match="have EBVs of bw"):
        gp.publish(runs=[beef, again])


def test_a_report_calls_no_end_the_best_unless_it_is_told(beef):
    page = gp.report(runs=beef, lower_better="bw").html
    listed = re.findall(r"(\w+) EBVs: [^,]*, (\w+)<", page)
    assert listed == [("Lowest", "bw"), ("Highest", "ww"), ("Lowest", "ww")]

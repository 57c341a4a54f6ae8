"""`predict` with a pedigree, against refits."""

from pathlib import Path

import numpy as np
import pytest
from helpers import Tsv, refusal, summary
from helpers import genopred as command
from numpy.testing import assert_allclose

import genopred
from genopred.core.errors import InputError
from genopred.core.matching import positions
from genopred.inference import outlook

pd = pytest.importorskip("pandas")

GIVEN = {"var_genetic": 0.3, "var_residual": 0.7}
BY_YEAR = {"groups_by": ["year"], "group_breaks": [2002]}


class Herd:
    """The last generation are calves without records, and every second one is genotyped."""

    def __init__(self, **options):
        design = {"dams": 120, "sires": 8, "generations": 4, "snps": 1500, "chromosomes": 10}
        self.run = genopred.simulate(
            **design | options, h2=[0.3], first_year=2000, seed=11, threads=1
        )
        self.pedigree, records = self.run.pedigree.to_pandas(), self.run.phenotypes.to_pandas()
        is_calf = self.pedigree.generation == self.pedigree.generation.max()
        self.older, self.calves = self.pedigree[~is_calf], self.pedigree[is_calf]
        self.records = records[records.id.isin(self.older.id)]
        self.trained, self.scored = list(self.older.id[::4]), list(self.calves.id[::2])
        self.others = list(self.calves.id[1::2])

    def genotypes(self, ids):
        whole = self.run.genotypes
        return whole.take_animals(positions(np.array(ids, object), whole.ids))

    def fit(self, *, again=False, **model):
        pedigree, ids = (self.pedigree, self.scored) if again else (self.older, [])
        inputs = {"pedigree": pedigree, "genotypes": self.genotypes(self.trained + ids)}
        return genopred.ssgblup(
            **{"phenotypes": self.records, "trait": ["y"], "threads": 1} | inputs | model
        )

    def predict(self, fit, **options):
        inputs = {"pedigree": self.pedigree, "genotypes": self.genotypes(self.scored)}
        return genopred.predict(effects=fit, threads=1, **inputs | options)


def frame(run, table="ebv"):
    return getattr(run, table).to_pandas().set_index("id")


def assert_like_refit(interim, refit, ids, prefix="", error=0.03, correlation=0.98):
    ours, theirs = (table.loc[ids] for table in (interim, refit))
    ebv, reliability = f"{prefix}ebv", f"{prefix}reliability"
    deviation = (theirs[f"{prefix}pev"] / (1 - theirs[reliability])).mean() ** 0.5
    assert ours[ebv].corr(theirs[ebv]) > correlation
    assert np.polyfit(ours[ebv], theirs[ebv], 1)[0] == pytest.approx(1, abs=0.1)
    assert abs((ours[ebv] - theirs[ebv]).mean()) < 0.05 * deviation
    assert (ours[reliability] - theirs[reliability]).abs().mean() < error


@pytest.fixture(scope="module")
def herd():
    return Herd()


@pytest.fixture(scope="module")
def fit(herd):
    return herd.fit(**GIVEN)


@pytest.fixture(scope="module")
def open_herd():
    return Herd(late_founders=0.15, unknown_sires=0.15)


def test_calves_get_what_a_refit_would_give(herd, fit):
    interim, refit = frame(herd.predict(fit)), frame(herd.fit(again=True, **GIVEN))
    assert list(interim.index) == herd.scored + [i for i in interim.index if i not in herd.scored]
    assert_like_refit(interim, refit, herd.scored)
    assert interim.dgv[herd.scored].corr(refit.ebv[herd.scored]) < 0.95
    assert set(interim.genotyped[herd.others]) == {"no"}
    # Without any new genotype, a refit gives parent averages.
    plain = frame(herd.fit(pedigree=herd.pedigree, **GIVEN))
    assert_allclose(interim.ebv[herd.others], plain.ebv[herd.others], atol=1e-8)
    assert_like_refit(interim, plain, herd.others)


@pytest.mark.parametrize(
    "model",
    [
        BY_YEAR,
        BY_YEAR | {"group_effects": "fixed"},
        BY_YEAR | {"solver": "iterative", "reliability": "approximate"},
    ],
    ids=["random", "fixed", "iterative"],
)
def test_unknown_parents_get_the_groups_of_the_fits_rule(open_herd, model):
    herd = open_herd
    interim = frame(herd.predict(herd.fit(**GIVEN, **model)))
    assert_like_refit(interim, frame(herd.fit(again=True, **GIVEN, **model)), herd.scored)
    plain = frame(herd.fit(pedigree=herd.pedigree, **GIVEN, **model))
    # The calves move the groups' places in time, and so the line that random ones follow.
    tolerance = 1e-5 if "group_effects" in model else 0.004
    assert_allclose(interim.ebv[herd.others], plain.ebv[herd.others], atol=tolerance)


def test_selected_calves_keep_the_lead_that_a_refit_gives_them():
    herd = Herd(dams=300, sires=15, generations=5, selected_generations=4)
    interim, refit = frame(herd.predict(herd.fit(**GIVEN))), frame(herd.fit(again=True, **GIVEN))
    assert_like_refit(interim, refit, herd.scored, correlation=0.95)
    assert (interim.reliability - refit.reliability)[herd.others].abs().mean() < 0.02


def test_unknown_parents_are_like_their_cohort_where_the_fit_took_them_so():
    gaps = {"late_founders": 0.15, "unknown_sires": 0.15, "selected_generations": 4}
    herd, model = Herd(dams=300, sires=15, generations=5, **gaps), {"unknown_parents": "cohort"}
    interim = frame(herd.predict(herd.fit(**GIVEN, **model)))
    refit = frame(herd.fit(again=True, **GIVEN, **model))
    assert_like_refit(interim, refit, herd.scored, correlation=0.95)
    model |= GIVEN | {"phenotypes": herd.records, "trait": ["y"]}
    fit, refit = (genopred.blup(pedigree=p, **model) for p in (herd.older, herd.pedigree))
    interim = frame(genopred.predict(effects=fit, pedigree=herd.calves))
    sireless = herd.calves.id[herd.calves.sire == "0"]
    assert_allclose(interim.ebv[sireless], frame(refit).ebv[sireless], atol=0.01)


def test_a_sample_of_the_snps_explains_what_all_do(herd, monkeypatch):
    found = []
    for count in (10**9, 500):
        monkeypatch.setattr(outlook, "_SNPS_IN_A_SAMPLE", count)
        found.append(frame(herd.predict(herd.fit(**GIVEN))).reliability[herd.scored].mean())
    assert 0 < abs(found[0] - found[1]) < 0.01


def test_a_large_fit_takes_one_rough_solve(herd, monkeypatch):
    monkeypatch.setattr(outlook, "_ANIMALS_FOR_ONE", 1)
    monkeypatch.delattr(outlook, "_common")
    interim = frame(herd.predict(herd.fit(solver="iterative", **GIVEN)))
    assert_like_refit(interim, frame(herd.fit(again=True, **GIVEN)), herd.scored)


def test_many_traits_share_that_solve(monkeypatch):
    shares = np.array([0.05, 0.2, 0.4, 0.6])
    run = genopred.simulate(animals=2000, sires=20, snps=3000, n_traits=4, h2=list(shares), seed=2)
    genetic = np.sqrt(np.outer(shares, shares)) * (1 + np.eye(4)) / 2
    found, explained = [], outlook._explained

    def both_ways(system, blend, _count):
        found.append(explained(system, blend, 0))
        monkeypatch.setattr(outlook, "has_long_solves", lambda _: True)
        found.append(explained(system, blend, 0))
        return found[0]

    monkeypatch.setattr(outlook, "_explained", both_ways)
    genopred.gblup(
        genotypes=run.genotypes,
        phenotypes=run.phenotypes,
        trait=["y1", "y2", "y3", "y4"],
        multi_trait=True,
        var_genetic=genetic.ravel().tolist(),
        var_residual=np.diag(1 - shares).ravel().tolist(),
    )
    apart, together = found
    assert np.ptp(apart) > 0.2
    assert 0 < np.abs(together - apart).max() < 0.06


def test_a_year_beyond_the_fit_takes_its_last_group(open_herd):
    fit = open_herd.fit(groups_by=["year"], **GIVEN)
    calf = pd.DataFrame({"id": ["new"], "sire": ["0"], "dam": ["0"], "year": [2031]})
    last = fit.random.to_pandas().sort_values("level").estimate.iloc[-1]
    assert frame(genopred.predict(effects=fit, pedigree=calf)).ebv["new"] == pytest.approx(last)


def test_metafounders(open_herd):
    herd = open_herd
    found = genopred.metafounders(
        pedigree=herd.pedigree, genotypes=herd.genotypes(herd.trained), time_column="year"
    )
    model = GIVEN | {"metafounders": found}
    interim = frame(herd.predict(herd.fit(**model), metafounders=found))
    assert_like_refit(interim, frame(herd.fit(again=True, **model)), herd.scored)
    plain = frame(herd.fit(pedigree=herd.pedigree, **model))
    assert (interim.reliability - plain.reliability)[herd.others].abs().mean() < 0.025


def test_maternal_effects_of_two_traits():
    herd = Herd(trait=["y", "z"], maternal_h2=[0.2], dams=80)
    pairs = [("y", "y", 1), ("z", "z", 1), ("y", "z", 0.3)]
    sizes = {"genetic": 0.3, "maternal": 0.2, "residual": 0.5}
    rows = [(name, a, b, size * share) for name, size in sizes.items() for a, b, share in pairs]
    rows += [("genetic_maternal", a, b, 0) for a in "yz" for b in "yz"]
    variances = pd.DataFrame(rows, columns=["component", "trait1", "trait2", "estimate"])
    model = {"trait": ["y", "z"], "multi_trait": True, "maternal": True, "variances": variances}
    fit = herd.fit(**model)
    tables = [frame(run) for run in (herd.predict(fit), herd.fit(again=True, **model))]
    assert set(tables[0].trait) == {"y", "z"}
    interim, refit = (table[table.trait == "z"] for table in tables)
    for prefix in ("", "maternal_"):
        assert_like_refit(interim, refit, herd.scored, prefix)


def test_curves(herd):
    records = herd.records.assign(age=np.random.default_rng(1).uniform(0, 1, len(herd.records)))
    rows = [
        ("genetic[0]", 0.6),
        ("genetic[1]", 0.2),
        ("genetic[0]_genetic[1]", 0),
        ("residual", 0.7),
    ]
    model = {"genetic": ["animal:legendre(age,1,0,1)"], "at": ["0", "1"], "phenotypes": records}
    model["variances"] = pd.DataFrame(rows, columns=["component", "estimate"])
    runs = herd.predict(herd.fit(**model)), herd.fit(again=True, **model)
    assert_like_refit(*map(frame, runs), herd.scored)
    at_end = (table[table["at"] == "1"] for table in (frame(run, "curves") for run in runs))
    assert_like_refit(*at_end, herd.scored)


def test_liabilities_come_with_probabilities(herd):
    records = herd.records.assign(y=(herd.records.y > herd.records.y.median()) + 1)
    model = {"phenotypes": records, "categorical": ["y"], "var_genetic": 0.4, "var_residual": 1}
    interim, refit = frame(herd.predict(herd.fit(**model))), frame(herd.fit(again=True, **model))
    assert_like_refit(interim, refit, herd.scored)
    assert (interim.probability - refit.probability)[herd.scored].abs().mean() < 0.02


def test_the_calves_rows_are_enough_in_any_order_and_the_fit_may_have_listed_them(herd, fit):
    whole, columns = frame(herd.predict(fit)).loc[herd.calves.id], ["ebv", "reliability"]
    few = herd.predict(fit, pedigree=herd.calves[::-1], genotypes=herd.genotypes(herd.scored[::-1]))
    assert_allclose(frame(few).loc[herd.calves.id, columns], whole[columns], atol=1e-7)
    listed = frame(herd.predict(herd.fit(pedigree=herd.pedigree, **GIVEN))).loc[herd.calves.id]
    assert ((listed[columns] - whole[columns]).abs().mean() < [0.005, 0.025]).all()


def test_animals_of_the_fit_and_calves_of_calves(herd, fit):
    late = [i for i in herd.older.id[-120:] if i not in herd.trained][::2]
    sire, dam = (herd.calves.id[herd.calves.sex == sex].iloc[0] for sex in "MF")
    pedigree = pd.concat(
        [herd.pedigree, pd.DataFrame({"id": ["next"], "sire": [sire], "dam": [dam]})]
    )
    genotypes = herd.genotypes(herd.trained + late + herd.scored)
    interim, fitted = frame(herd.predict(fit, pedigree=pedigree, genotypes=genotypes)), frame(fit)
    columns = ["ebv", "pev", "reliability", "n_records"]
    assert_allclose(
        interim.loc[herd.trained, columns], fitted.loc[herd.trained, columns], atol=1e-6
    )
    assert interim.ebv["next"] == pytest.approx(interim.ebv[[sire, dam]].mean())
    refit = frame(herd.fit(pedigree=pedigree, genotypes=genotypes, **GIVEN))
    assert interim.reliability["next"] == pytest.approx(refit.reliability["next"], abs=0.06)
    errors = [(table.ebv - refit.ebv)[late].std() for table in (interim, fitted)]
    assert errors[0] < 0.7 * errors[1]
    assert interim.n_records[late].min() == 1  # so `validate` leaves them out


def test_a_fit_without_reliabilities_still_gives_ebvs(herd, fit):
    rough, full = (frame(herd.predict(f)) for f in (herd.fit(reliability="none", **GIVEN), fit))
    assert rough.reliability.isna().all()
    assert (rough.ebv - full.ebv).std() < 0.1 * full.ebv.std()


def test_a_sparser_chip_is_imputed_or_else_rescaled(herd, fit):
    dense = frame(herd.predict(fit)).loc[herd.scored]

    def scored(step, **options):
        chip = herd.genotypes(herd.scored)
        chip = chip.keep_snps(np.arange(chip.n_snps) % 4 < step)
        run = herd.predict(fit, genotypes=chip, **options)
        return frame(run).loc[herd.scored], run.warnings

    (shrunk, _), (rescaled, warnings) = scored(3, rescale=False), scored(3)
    assert np.polyfit(shrunk.dgv, dense.dgv, 1)[0] > 1.15 and "rescaled" in warnings[0]
    assert np.polyfit(rescaled.dgv, dense.dgv, 1)[0] == pytest.approx(1, abs=0.08)
    assert np.polyfit(rescaled.ebv, dense.ebv, 1)[0] == pytest.approx(1, abs=0.05)
    # A calf's inbreeding is measured on other SNPs too, which can outweigh the loss.
    assert (rescaled.reliability < dense.reliability).mean() > 0.9
    reference = genopred.impute(genotypes=herd.genotypes(herd.trained), pedigree=herd.older)
    imputed, warnings = scored(1, reference=reference)
    assert imputed.ebv.corr(dense.ebv) > 0.97 and not warnings


def test_gblup_keeps_the_shares_of_its_groups(open_herd):
    herd = open_herd
    model = {"phenotypes": herd.records, "trait": ["y"], "freq": "half"} | GIVEN | BY_YEAR
    older = list(herd.older.id)
    fit = genopred.gblup(pedigree=herd.older, genotypes=herd.genotypes(older), **model)
    refit = genopred.gblup(
        pedigree=herd.pedigree, genotypes=herd.genotypes(older + herd.scored), **model
    )
    interim, refit = frame(herd.predict(fit)).loc[herd.scored], frame(refit).loc[herd.scored]
    assert (interim.ebv - refit.ebv).std() < 0.1 * (interim.dgv - refit.ebv).std()
    assert interim.reliability.mean() == pytest.approx(refit.reliability.mean(), abs=0.06)


@pytest.mark.parametrize(
    "model", [{}, BY_YEAR | {"group_effects": "fixed"}], ids=["plain", "groups"]
)
def test_a_pedigree_fit_gives_parent_averages(open_herd, model):
    herd, model = open_herd, {"phenotypes": open_herd.records, "trait": ["y"]} | GIVEN | model
    fit, refit = (genopred.blup(pedigree=p, **model) for p in (herd.older, herd.pedigree))
    interim, refit = frame(genopred.predict(effects=fit, pedigree=herd.calves)), frame(refit)
    assert_allclose(interim.ebv[herd.calves.id], refit.ebv[herd.calves.id], atol=1e-5)
    assert_like_refit(interim, refit, herd.calves.id, error=0.02)
    with pytest.raises(InputError, match="has no SNP effects"):
        herd.predict(fit)


def test_each_of_several_files_is_scored_by_its_own_chip(herd, fit):
    first, second = herd.genotypes(herd.scored[::2]), herd.genotypes(herd.scored[1::2])
    whole, parts = (frame(herd.predict(fit, **o)) for o in ({}, {"genotypes": [first, second]}))
    columns = ["ebv", "reliability", "dgv"]
    assert_allclose(parts.loc[whole.index, columns], whole[columns], atol=1e-6)
    sparse = second.keep_snps(np.arange(second.n_snps) % 4 > 0)
    both, alone = (frame(herd.predict(fit, genotypes=g)) for g in ([first, sparse], sparse))
    assert_allclose(both.dgv[first.ids], whole.dgv[first.ids], atol=1e-6)
    assert_allclose(both.dgv[sparse.ids], alone.dgv[sparse.ids], atol=1e-6)


@pytest.mark.usefixtures("workdir")
def test_from_files(herd, fit):
    herd.fit(out="fit", **GIVEN)
    herd.calves.to_csv("calves.csv", index=False)
    genopred.convert(genotypes=herd.genotypes(herd.scored), out="calves")
    predict = "predict --effects fit --genotypes calves.bed"
    assert "warning" not in command(f"{predict} --pedigree calves.csv --out week").stderr
    expected = frame(herd.predict(fit)).ebv[herd.calves.id]
    assert_allclose(Tsv("week.ebv.tsv").by_id("ebv", herd.calves.id), expected, atol=1e-5)
    assert summary("week")["new_animals"] == len(herd.calves)
    assert "the SNPs' part alone" in command(f"{predict} --out alone").stderr
    herd.older.to_csv("older.csv", index=False)
    assert "none of the genotyped animals" in refusal(f"{predict} --pedigree older.csv")
    Path("fit.interim.npz").write_bytes(b"PK")
    assert "damaged" in refusal(f"{predict} --pedigree calves.csv")
    Path("fit.interim.npz").unlink()
    assert "stored only its SNP effects" in command(f"{predict} --pedigree calves.csv").stderr
    genopred.blup(pedigree=herd.older, phenotypes=herd.records, trait="y", out="fit", **GIVEN)
    assert "has no SNP effects" in refusal(f"{predict} --pedigree calves.csv")  # they are outdated
    command("predict --effects fit --pedigree calves.csv --out averages")
    assert summary("averages")["new_animals"] == len(herd.calves)

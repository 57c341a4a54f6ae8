"""blup, gblup and ssgblup as processes, on one small herd."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from animal_models import Extras
from helpers import Tsv, centred, genopred, refusal, summary, write_plink, write_tsv
from numpy.testing import assert_allclose
from textbook import Textbook, random_pedigree, random_records, tabular_a

from genopred.data.records import Relative

MODEL = "--phenotypes phe --fixed herd --covariates age@t0"
ONE = f"{MODEL} --trait t0 --weight w0"
PLAIN_BLUP = f"blup {ONE} --pedigree ped --no-permanent"
GIVEN = "--var-genetic 0.8 --var-residual 1.3 --no-permanent"
VARIANCES = {"genetic": np.array([[0.8]]), "residual": np.array([[1.3]])}


def write_records(records, path="phe", rows=slice(None), names=None):
    names = records.ids if names is None else names
    columns = {
        "id": names[records.animal],
        "herd": records.fixed[0].codes,
        "age": records.covariates[0].values,
        "dam": np.append(names, "NA")[records.relatives[Relative.DAM].codes],
    }
    for t, trait in enumerate(records.traits):
        columns |= {trait: records.values[:, t], f"w{t}": records.weights[:, t]}
    write_tsv(path, **{name: values[rows] for name, values in columns.items()})


@pytest.fixture
def herd(workdir, rng):
    pedigree = random_pedigree(rng, 150)
    haplotypes = rng.integers(2, size=(151, 2, 120))
    for i, parents in enumerate(zip(pedigree.sire, pedigree.dam, strict=True)):
        for side, parent in enumerate(parents):
            if parent >= 0:
                haplotypes[i, side] = haplotypes[parent, rng.integers(2, size=120), range(120)]
    dosages, ids = haplotypes[:150].sum(axis=1), pedigree.ids
    z, p = centred(dosages)
    g, a = z @ z.T / (2 * p @ (1 - p)), tabular_a(pedigree.sire, pedigree.dam)
    records = random_records(rng, pedigree, a, 170, 2, dams=True)
    names = np.append(ids, "0")
    write_tsv(workdir / "ped", id=ids, sire=names[pedigree.sire], dam=names[pedigree.dam])
    write_plink("all", dosages, ids)
    write_plink("young", dosages[90:], ids[90:])
    write_records(records)
    first = records.of_traits(["t0"])
    return SimpleNamespace(**locals())


def assert_matches(textbook, variances, ids, base=None, prefix="o"):
    table = Tsv(f"{prefix}.ebv.tsv")
    _, _, *expected = textbook.solve(variances, base)
    for column, values in zip(("ebv", "pev", "reliability"), expected, strict=True):
        assert_allclose(table.by_id(column, ids), values[:, 0], atol=1e-5)


def test_gblup_snp_effects_reproduce_the_ebvs_on_any_base(herd):
    genopred(f"gblup {ONE} {GIVEN} --genotypes all --freq half --out o")
    g = (herd.dosages - 1) @ (herd.dosages - 1).T / 60
    assert_matches(Textbook(herd.first, g, Extras()), VARIANCES, herd.ids, np.full(150, 1 / 150))
    genopred("predict --effects o.snp.tsv --genotypes young --out p")
    fitted, scored = (Tsv(f"{run}.ebv.tsv").by_id("ebv", herd.ids[90:]) for run in "op")
    assert_allclose(scored, fitted, atol=1e-7)


def test_single_step_with_tau_and_omega_and_its_snp_effects(herd):
    weights = "--freq observed --tau 1.2 --omega 0.7"
    genopred(f"ssgblup {ONE} {GIVEN} --genotypes young --pedigree ped {weights} --out o")
    (blend,), a22 = summary("o")["blends"], herd.a[90:, 90:]
    z, p = centred(herd.dosages[90:])
    scale = 2 * p @ (1 - p)
    blended = blend["shift"] + blend["factor"] * (0.95 * z @ z.T / scale + 0.05 * a22)
    assert_allclose([blended.trace(), blended.sum()], [a22.trace(), a22.sum()])
    inverse = np.linalg.inv(herd.a)
    inverse[90:, 90:] += 1.2 * np.linalg.inv(blended) - 0.7 * np.linalg.inv(a22)
    assert_matches(Textbook(herd.first, np.linalg.inv(inverse), Extras()), VARIANCES, herd.ids)

    ebv, snps = Tsv("o.ebv.tsv").by_id("ebv", herd.ids[90:]), Tsv("o.snp.tsv")
    effects = 0.95 * blend["factor"] / scale * z.T @ np.linalg.solve(blended, ebv)
    assert_allclose(snps.numbers("effect"), effects, atol=1e-7)
    assert snps.numbers("offset")[0] == pytest.approx(ebv.mean())


@pytest.mark.parametrize("solver", ["direct", "iterative"])
def test_single_step_centres_g_on_the_base_of_the_pedigree(herd, solver):
    fit = f"ssgblup {ONE} {GIVEN} --pedigree ped --solver {solver} --reliability none"
    genopred(f"{fit} --genotypes young --out o")
    dosages, a22 = herd.dosages[90:], herd.a[90:, 90:]
    worth, p = np.linalg.solve(a22, np.ones(60)), dosages.mean(axis=0) / 2
    z = (dosages - worth @ dosages / worth.sum()) / np.sqrt(2 * p @ (1 - p))
    g = 0.95 * (z @ z.T + 1 / worth.sum()) + 0.05 * a22
    factor = (a22.trace() - a22.sum() / 60) / (g.trace() - g.sum() / 60)
    g = factor * g + (1 - factor) / worth.sum()
    inverse = np.linalg.inv(herd.a)
    inverse[90:, 90:] += np.linalg.inv(g) - np.linalg.inv(a22)
    ebv = Textbook(herd.first, np.linalg.inv(inverse), Extras()).solve(VARIANCES)[2][:, 0]
    assert_allclose(Tsv("o.ebv.tsv").by_id("ebv", herd.ids), ebv, atol=1e-5)
    effects = 0.95 * factor * z.T @ np.linalg.solve(g, ebv[90:]) / np.sqrt(2 * p @ (1 - p))
    assert_allclose(Tsv("o.snp.tsv").numbers("effect"), effects, atol=1e-6)

    genopred("makeG --genotypes young --out g")
    genopred(f"{fit} --g-matrix g --out stored")
    assert_allclose(Tsv("stored.ebv.tsv").by_id("ebv", herd.ids), ebv, atol=1e-5)


@pytest.mark.usefixtures("herd")
def test_a_stored_g_is_blended_and_tuned_only_once():
    genopred("makeG --genotypes young --pedigree ped --g-weight 0.8 --tune means --out g")
    genopred(f"ssgblup {ONE} --g-matrix g --pedigree ped --out o")
    genopred(f"ssgblup {ONE} --genotypes young --pedigree ped --g-weight 0,0.8,1 --out sweep")
    genopred(f"blup {ONE} --pedigree ped --out a")
    for run, setting in (("o", "0.8"), ("a", "0")):
        for table, column in (("ebv", "ebv"), ("ebv", "pev"), ("likelihood", "aic")):
            swept = Tsv(f"sweep.{table}.tsv")
            chosen = swept.numbers(column)[swept.numbers("setting") == float(setting)]
            assert_allclose(chosen, Tsv(f"{run}.{table}.tsv").numbers(column), atol=1e-4)
    assert "already blended" in refusal(f"ssgblup {ONE} --g-matrix g --pedigree ped --g-weight 0.5")


@pytest.mark.parametrize(
    "source", ["blup --pedigree ped", "gblup --genotypes all --dam-column dam"]
)
def test_variances_of_a_maternal_two_trait_model_can_be_given_back(herd, source):
    command = f"{source} {MODEL} --trait t0,t1 --weight w0,w1 --multi-trait --maternal --permanent"
    genopred(f"{command} --out reml")
    genopred(f"{command} --variances reml.variances.tsv --out o")
    first, again, table = Tsv("reml.ebv.tsv"), Tsv("o.ebv.tsv"), Tsv("reml.variances.tsv")
    assert_allclose(again.numbers("ebv"), first.numbers("ebv"), atol=1e-6)

    def matrix(name):
        rows = table.where(component=name).numbers("estimate")
        return rows[[0, 1, 1, 2] if len(rows) == 3 else slice(None)].reshape(2, 2)

    shared = matrix("genetic_maternal")
    genetic = np.block([[matrix("genetic"), shared], [shared.T, matrix("maternal")]])
    k = herd.a if "ped" in source else herd.g
    textbook = Textbook(herd.records, k, Extras(permanent=True, maternal=True))
    others = {name: matrix(name) for name in ("permanent", "residual")}
    ebv = textbook.solve({"genetic": genetic, **others})[2]
    assert_allclose(again.where(trait="t1").by_id("maternal_ebv", herd.ids), ebv[:, 3], atol=1e-5)
    correlation = genetic[0, 1] / np.sqrt(genetic[0, 0] * genetic[1, 1])
    assert table.value("estimate", component="genetic_correlation") == pytest.approx(correlation)


def write_folds(herd):
    folds = herd.rng.integers(6, size=150).astype(float)
    folds[:25:3] = np.nan
    write_tsv("folds", id=herd.ids, random=[f if f != f else int(f) for f in folds])
    return folds


def test_folds_from_one_inverse_equal_separate_fits(herd):
    folds = write_folds(herd)
    genopred(f"gblup {ONE} {GIVEN} --genotypes all --folds folds --out o")
    assert all("deletion" in entry["solver"] for entry in summary("o")["fits"])
    for fold in range(1, 6):
        training = herd.first.take((~np.isnan(folds) & (folds != fold))[herd.first.animal])
        _, _, ebv, pev, _ = Textbook(training, herd.g, Extras()).solve(VARIANCES)
        rows, held_out = Tsv("o.cv.tsv").where(fold=fold), folds == fold
        assert rows["id"] == list(herd.ids[held_out])
        assert_allclose(rows.numbers("ebv"), ebv[held_out, 0], atol=1e-6)
        assert_allclose(rows.numbers("pev"), pev[held_out, 0], atol=1e-6)


@pytest.mark.parametrize("source", ["blup --pedigree ped", "gblup --genotypes all"])
def test_reml_in_a_fold_never_sees_its_records(herd, source):
    folds = write_folds(herd)
    genopred(f"{source} {ONE} --folds folds --out before")
    herd.records.values[folds[herd.records.animal] == 2] *= 1.2
    write_records(herd.records)
    genopred(f"{source} {ONE} --folds folds --out after")
    for table, column in (("cv", "ebv"), ("variances", "estimate")):
        before, after = Tsv(f"before.{table}.tsv"), Tsv(f"after.{table}.tsv")
        assert before.where(fold=2)[column] == after.where(fold=2)[column]
        assert before.where(fold=1)[column] != after.where(fold=1)[column]


def test_order_names_units_and_redundant_effects_change_nothing(herd):
    genopred(f"ssgblup {ONE} --genotypes young --pedigree ped --out o")
    order, names = herd.rng.permutation(150), np.array([f"x{149 - i}" for i in range(150)] + ["0"])
    parents = {"sire": names[herd.pedigree.sire][order], "dam": names[herd.pedigree.dam][order]}
    write_tsv("ped", id=names[order], **parents)
    write_plink("young", herd.dosages[order[order >= 90]], names[order[order >= 90]])
    herd.records.values[:] = 1e7 + 1e3 * herd.records.values
    herd.records.covariates[0].values[:] += 2e7
    write_records(herd.records, rows=herd.rng.permutation(170), names=names[:-1])
    nested = ONE.replace("--fixed herd", "--fixed herd,herd:herd")
    genopred(f"ssgblup {nested} --genotypes young --pedigree ped --threads 1 --out p")
    before, after = Tsv("o.ebv.tsv"), Tsv("p.ebv.tsv")
    assert_allclose(after.by_id("ebv", names[:-1]) / 1e3, before.by_id("ebv", herd.ids), atol=1e-5)
    assert len(summary("p")["redundant_fixed_effects"]["t0"]) == 3


def test_a_variance_of_zero_is_flagged(herd):
    # Values along the least eigenvector of A are as unlike between relatives as can be.
    write_tsv("noise", id=herd.ids, y=np.linalg.eigh(herd.a)[1][:, 0])
    messages = genopred("blup --phenotypes noise --trait y --pedigree ped --out o").stderr
    table = Tsv("o.variances.tsv")
    assert 0 < table.value("estimate", component="h2") < 1e-5
    assert table["boundary"][:2] == ["yes", "no"]
    assert "boundary" in messages


def test_no_convergence_is_exit_3_and_writes_nothing(herd):
    done = genopred(f"blup {ONE} --pedigree ped --max-iterations 1 --out o", status=3)
    assert "did not converge" in done.stderr
    assert not (herd.workdir / "o.ebv.tsv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"blup {ONE} --pedigree ped --var-genetic 1", "--var-residual"),
        (f"{PLAIN_BLUP} --var-genetic 0 --var-residual 1", "above 0"),
        (f"{PLAIN_BLUP} --var-genetic 1 --var-residual 1e-18", "too small"),
        (f"{PLAIN_BLUP} --variances few", "residual variance of t0 is not given"),
        (f"blup {ONE} --pedigree ped --groups", "negative number"),
        ("blup --phenotypes once --trait y --pedigree ped --permanent", "cannot separate"),
        ("blup --phenotypes once --trait flat --pedigree ped", "no variation"),
        (f"blup {ONE} --pedigree ped --folds hide_all", "--folds keeps the other"),
        (f"gblup {ONE} --genotypes all --maternal", "--dam-column"),
        (f"gblup {ONE} {GIVEN} --g-matrix indefinite", "negative eigenvalues"),
        (f"ssgblup {ONE} --genotypes young --pedigree ped --omega 9", "lower --omega"),
    ],
)  # fmt: skip
def test_refusals_name_the_cause(herd, arguments, message):
    write_tsv("hide_all", id=herd.ids, forward=[1] * 150)
    write_tsv("few", component=["genetic"], estimate=[1])
    write_tsv("once", id=herd.ids, y=herd.rng.standard_normal(150), flat=[0.1] * 150)
    np.save("indefinite.npy", 3 * np.eye(150) - 2 * herd.g)
    Path("indefinite.ids").write_text("\n".join(herd.ids))
    assert message in refusal(arguments)


def test_tuning_that_spoils_g_is_named(workdir, rng):
    ids = [f"a{number}" for number in range(120)]
    write_plink("g", rng.binomial(2, rng.uniform(0.1, 0.3, 60), (120, 60)), ids)
    write_tsv(workdir / "ped", id=ids, sire=["0"] * 120, dam=["0"] * 120)
    write_tsv("phe", id=ids, y=rng.normal(size=120))
    fit = f"ssgblup --genotypes g --pedigree ped --phenotypes phe --trait y {GIVEN} --freq half"
    assert "--tune none" in refusal(fit)
    genopred(f"{fit} --tune none")
    make = "makeG --genotypes g --pedigree ped --g-weight 0.95 --tune means"
    assert "--tune none" in genopred(f"{make} --freq half --allow-indefinite --out spoilt").stderr
    assert np.linalg.eigvalsh(np.load("spoilt.npy"))[0] < 0
    assert "--tune none" in refusal(f"{make} --freq half --inverse")
    assert "--tune none" not in genopred(f"{make} --inverse").stderr

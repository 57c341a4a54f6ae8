"""The beef and test-day models of configs/, as they stand, against dense algebra."""

import numpy as np
import pytest
from dense_tables import DenseBlup, covariance, dummies, legendre, read_a, write_variances
from helpers import REPOSITORY, Tsv, centred, genopred, summary
from numpy.testing import assert_allclose
from textbook import random_covariance

from genopred.files.genotypes.bed import read_bed

CONFIGS = REPOSITORY / "configs"
SMALL = "--sires 4 --qtl 50 --chromosomes 2 --ne 20"


def observations(records, traits):
    """The values of all traits in one vector, with each one's trait and row."""
    values = np.array([records.numbers(trait) for trait in traits])
    trait, row = np.nonzero(~np.isnan(values))
    return values[trait, row], trait, row


def single_step_h(a, ids, blend, workdir):
    genotypes = read_bed(workdir / "beef.bed").genotypes
    z, p = centred(genotypes.dosages())
    rows = [ids.index(name) for name in genotypes.ids]
    a22, inverse = a[np.ix_(rows, rows)], np.linalg.inv(a)
    worth = np.linalg.solve(a22, np.ones(len(rows)))
    z -= worth @ z / worth.sum()  # on the base of the pedigree
    g = 0.95 * (z @ z.T / (2 * p @ (1 - p)) + 1 / worth.sum()) + 0.05 * a22
    g = blend["factor"] * g + (1 - blend["factor"]) / worth.sum()
    inverse[np.ix_(rows, rows)] += np.linalg.inv(g) - np.linalg.inv(a22)
    return np.linalg.inv(inverse), set(genotypes.ids)


def group_shares(pedigree):
    """Q, for the unknown parents of the calves of each period."""
    period, ids = np.digitize(pedigree.numbers("year"), [2017, 2020]), pedigree["id"]
    shares = np.zeros((len(ids), 3))
    for row, parents in enumerate(zip(pedigree["sire"], pedigree["dam"], strict=True)):
        for parent in parents:
            shares[row] += (
                np.eye(3)[period[row]] if parent == "0" else shares[ids.index(parent)]
            ) / 2
    return shares


def test_the_beef_model(workdir, rng):
    herd = f"{SMALL} --generations 5 --dams 20 --genotyped 40 --snps 300"
    herd += " --unknown-sires 0.3 --missing-records 0.1"
    genopred(f"simulate {CONFIGS}/beef-simulation.yaml {herd} --out beef")
    traits, (ids, a) = ["bw", "ww", "yw"], read_a("beef.pedigree.tsv")
    genetic, dams, residual = (random_covariance(rng, size) for size in (5, 2, 3))
    write_variances(
        "given",
        ([("genetic", t) for t in traits] + [("maternal", t) for t in traits[:2]], genetic),
        ([("maternal_permanent", t) for t in traits[:2]], dams),
        ([("residual", t) for t in traits], residual),
    )
    fit = f"ssgblup {CONFIGS}/beef.yaml --variances given"
    genopred(f"{fit} --groups-by '' --group-breaks '' --out plain")
    genopred(fit)

    records, pedigree = Tsv("beef.phenotypes.tsv"), Tsv("beef.pedigree.tsv")
    h, genotyped = single_step_h(a, ids, summary("weights")["blends"][0], workdir)
    y, trait, row = observations(records, traits)

    def of_traits(matrix, numbers):
        return [matrix[row] * (trait == number)[:, None] for number in numbers]

    own, sex = dummies(records["id"], ids), dummies(records["sex"])
    dam = own @ dummies(pedigree["dam"], ids)
    x = of_traits(np.c_[dummies(records["group"]), sex], [0, 1, 2])
    x += of_traits(sex * records.numbers("age")[:, None], [1, 2])
    z = of_traits(own, [0, 1, 2]) + of_traits(dam, [0, 1])
    rest = covariance(of_traits(dam, [0, 1]), dams, np.eye(len(ids)))
    rest += residual[np.ix_(trait, trait)] * (row[:, None] == row)
    dense = DenseBlup(y, np.hstack(x), z, genetic, h, rest)
    columns = [(t, "") for t in traits] + [(t, "maternal_") for t in traits[:2]]
    plain, grouped = Tsv("plain.ebv.tsv"), Tsv("weights.ebv.tsv")
    for (name, prefix), contrast in zip(columns, np.eye(5), strict=True):
        dense.check(plain.where(trait=name), ids, contrast, prefix)
    assert set(plain.where(trait="yw")["maternal_ebv"]) == {"NA"}
    assert set(plain.where(genotyped="yes")["id"]) == genotyped

    # Given the groups' effects g, the EBVs are Q·g and the BLUP from what those leave of y.
    effects = Tsv("weights.random.tsv")
    found = [effects.where(trait=t, effect=f"{p}parent_group") for t, p in columns]
    of_groups = np.concatenate([group_shares(pedigree) @ g.numbers("estimate") for g in found])
    expected = of_groups + dense.shared.T @ dense.p @ (y - np.hstack(z) @ of_groups)
    ebv = [grouped.where(trait=t).by_id(f"{p}ebv", ids) for t, p in columns]
    assert np.ptp(of_groups) > 0.1
    assert_allclose(np.concatenate(ebv), expected, atol=1e-6)


@pytest.mark.usefixtures("workdir")
def test_three_lactations(rng):
    herd = f"{SMALL} --dams 8 --generations 3 --test-days 10 --culling 0.2 --group-size 200"
    genopred(f"simulate {CONFIGS}/test-day-simulation.yaml {herd} --out dairy")
    traits, (ids, a) = ["milk_1", "milk_2", "milk_3"], read_a("dairy.pedigree.tsv")
    genetic, permanent = random_covariance(rng, 9), random_covariance(rng, 9)
    residual = rng.uniform(0.5, 2, (3, 3))  # stages by lactations
    write_variances(
        "given",
        ([(f"genetic[{k}]", t) for t in traits for k in range(3)], genetic),
        ([(f"permanent[{k}]", t) for t in traits for k in range(3)], permanent),
        *(([(f"residual[{s + 1}]", t) for t in traits], np.diag(residual[s])) for s in range(3)),
    )
    genopred(f"blup {CONFIGS}/test-day.yaml --variances given --residuals")

    records = Tsv("dairy.phenotypes.tsv")
    y, trait, row = observations(records, traits)
    days, cow = records.numbers("dim")[row], dummies(records["id"], ids)[row]
    stage = records.numbers("stage")[row].astype(int) - 1
    fixed = np.c_[dummies(records["htd"])[row], legendre(days, 4)]
    x = np.hstack([fixed * (trait == t)[:, None] for t in range(3)])
    z = [cow * (phi * (trait == t))[:, None] for t in range(3) for phi in legendre(days, 2).T]
    noise = residual[stage, trait]
    rest = covariance(z, permanent, np.eye(len(ids))) + np.diag(noise)
    dense = DenseBlup(y, x, z, genetic, a, rest)

    curves, variances = Tsv("test-day.curves.tsv"), Tsv("test-day.variances.tsv")
    for lactation, name in zip(np.eye(3), traits, strict=True):
        mean = np.kron(lactation, [0.5**0.5, 0, 0])
        dense.check(Tsv("test-day.ebv.tsv").where(trait=name), ids, mean)
        for at, summed in {"5": [5], "155": [155], "5:305": range(5, 306)}.items():
            contrast = np.kron(lactation, legendre(summed, 2).sum(axis=0))
            dense.check(curves.where(trait=name, at=at), ids, contrast)
            nearest = np.abs(days[trait == lactation.argmax()][:, None] - summed).argmin(axis=0)
            own = noise[trait == lactation.argmax()][nearest].sum()
            additive, lasting = contrast @ genetic @ contrast, contrast @ permanent @ contrast
            h2 = variances.value("estimate", component="h2", trait1=name, at=at)
            assert h2 == pytest.approx(additive / (additive + lasting + own), rel=1e-4)

    table = Tsv("test-day.residuals.tsv")
    assert list(table.numbers("line")) == list(row + 2)
    assert_allclose(table.numbers("residual"), noise * dense.py, atol=1e-6)
    assert_allclose(table.numbers("fitted"), y - noise * dense.py, atol=1e-6)
    assert_allclose(table.numbers("standardised"), noise**0.5 * dense.py, atol=1e-6)

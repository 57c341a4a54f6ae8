"""The share of animals that `publish --previous` flags when nothing is wrong.

python benchmarks/flags.py [REPLICATES [FIRST_SEED [CASE...]]]

A herd under selection is evaluated before and after its last generation is recorded, and the two
runs are compared on one base year.
"""

import sys
from functools import partial
from itertools import combinations_with_replacement

import pandas as pd

import genopred

HERD = {"selected_generations": 3, "unknown_sires": 0.05, "two_dates": True, "first_year": 2020}
HERD |= {"generations": 4, "qtl": 300, "chromosomes": 10, "threads": 1}
GIVEN = {"var_genetic": 0.3, "var_residual": 0.7}
H2 = {"ww": 0.25, "bw": 0.4, "calving": 0.2}
BEEF = {"trait": list(H2), "h2": list(H2.values()), "genetic_correlation": 0.4}
BEEF |= {"maternal_h2": [0.15, 0, 0], "categorical": "calving", "incidence": "0.75:0.18:0.07"}
INDEXES = "Terminal:ww=20,calving=-0.8,Maternal:ww=20,ww_maternal=35,bw=-10,calving=-1"


def beef_model():
    """With the true variances. The liability's residual variance is 1."""
    genetic = H2 | {"calving": 0.25}
    residual = {"ww": 0.6, "bw": 0.6, "calving": 1}
    rows = [("maternal", "ww", "ww", 0.15)]
    rows += [("genetic_maternal", trait, "ww", 0) for trait in H2]
    for a, b in combinations_with_replacement(H2, 2):
        rows.append(("genetic", a, b, (genetic[a] * genetic[b]) ** 0.5 * (1 if a == b else 0.4)))
        rows.append(("residual", a, b, residual[a] * (a == b)))
    variances = pd.DataFrame(rows, columns=["component", "trait1", "trait2", "estimate"])
    model = {"trait": list(H2), "multi_trait": True, "categorical": "calving", "fixed": "group"}
    return model | {"genetic": "animal,dam@ww", "unknown_dams": False, "variances": variances}


def by_pedigree(seed, of_herd, model, index=None):
    """The options of `publish` that compare two pedigree fits."""
    herd = genopred.simulate(**HERD, **of_herd, snps=0, seed=seed)
    fit = partial(genopred.blup, **model, threads=1)
    early = fit(pedigree=herd.earlier_pedigree, phenotypes=herd.earlier_phenotypes)
    late = fit(pedigree=herd.pedigree, phenotypes=herd.phenotypes)
    return {"runs": late, "previous": early} | ({"index": index} if index else {})


def single_step(seed, **options):
    """The same for a single step, whose last generation is genotyped too."""
    herd = genopred.simulate(**HERD, dams=400, h2=0.3, snps=2000, genotyped=500, seed=seed)
    both = genopred.qc(genotypes=[herd.genotypes, herd.calves], threads=1)
    fit = partial(genopred.ssgblup, trait="y", fixed="group", pedigree=herd, **options, threads=1)
    early = fit(phenotypes=herd.earlier_phenotypes, genotypes=herd)
    return {"runs": fit(phenotypes=herd.phenotypes, genotypes=both), "previous": early}


def routine(seed):
    """The same for the steps of configs/year.sh, on a small herd. The calves had interim EBVs."""
    chips = {"snps": 1200, "genotyped": 300, "low_density": 300, "chromosomes": 4, "ne": 50}
    herd = genopred.simulate(**HERD | BEEF | chips, dams=100, sires=10, seed=seed)

    def evaluate(pedigree, records, *calves):
        chips = [herd.genotypes, herd.low, *calves]
        imputed = genopred.impute(genotypes=chips, pedigree=pedigree, threads=1)
        inputs = {"genotypes": imputed, "pedigree": pedigree, "phenotypes": records}
        return imputed, genopred.ssgblup(**inputs, **beef_model(), threads=1)

    reference, early = evaluate(herd.earlier_pedigree, herd.earlier_phenotypes)
    calves = genopred.predict(
        effects=early, reference=reference, genotypes=herd.calves, pedigree=herd, threads=1
    )
    _, late = evaluate(herd.pedigree, herd.phenotypes, herd.calves)
    return {"runs": late, "previous": [early, calves], "index": INDEXES}


ONE = {"dams": 500, "h2": 0.3, "group_variance": 0.2}
TWO = {"dams": 200, "trait": "ww,bw", "h2": [0.25, 0.4], "genetic_correlation": 0.4}
CASES = {
    "pedigree": partial(by_pedigree, of_herd=ONE, model={"trait": "y", "fixed": "group"} | GIVEN),
    "reml": partial(
        by_pedigree,
        of_herd=TWO,
        model={"trait": "ww,bw", "multi_trait": True, "fixed": "group"},
        index="ww=2,bw=-1",
    ),
    "liability": partial(
        by_pedigree, of_herd=BEEF | {"dams": 200}, model=beef_model(), index=INDEXES
    ),
    "single-step": partial(single_step, **GIVEN),
    "routine": routine,
}


def flagged_shares(case, seed, shares):
    """For each of these `--flag-share`, the share that is flagged of each value."""
    options, found = CASES[case](seed), {}
    for share in shares:
        compared = genopred.publish(**options, base_year=2022, flag_share=share, threads=1)
        rows = compared.stability.to_pandas().query("year == 'all'").set_index("trait")
        found[share] = rows.flagged / rows.n
    return pd.DataFrame(found)


if __name__ == "__main__":
    count, first = [*map(int, sys.argv[1:3]), *(10, 101)[len(sys.argv[1:3]) :]]
    for case in sys.argv[3:] or CASES:
        herds = [flagged_shares(case, first + seed, (0.01, 0.001)) for seed in range(count)]
        percent = 100 * pd.concat(herds)
        by_value = percent.groupby("trait", sort=False).mean().T
        by_value["all"], by_value["most in one list"] = percent.mean(), percent.max()
        print(f"{case}, in percent\n{by_value.round(2).to_string()}", flush=True)

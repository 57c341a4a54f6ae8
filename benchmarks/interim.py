"""Interim EBVs of the last generation, against those of a refit that holds its genotypes.

python benchmarks/interim.py [REPLICATES [FIRST_SEED [CASE...]]]
"""

import sys

import numpy as np
import pandas as pd

import genopred

HERD = {"dams": 300, "sires": 15, "generations": 5, "snps": 3000, "chromosomes": 10, "h2": [0.3]}
VARIANCES = {"var_genetic": 0.3, "var_residual": 0.7}
SELECTED = {"selected_generations": 4}
GAPS = {"late_founders": 0.15, "unknown_sires": 0.15}
GROUPS = {"groups_by": ["year"], "group_breaks": [2002, 2004]}
# The options of the herd and of the fit, and the share of the older animals that are genotyped.
CASES = {
    "quarter": ({}, {}, 0.25),
    "groups": (GAPS, GROUPS, 0.25),
    "selected": (SELECTED, {}, 0.25),
    "selected-groups": (SELECTED | GAPS, GROUPS, 0.25),
    "selected-gaps": (SELECTED | GAPS, {}, 0.25),
    "metafounders": (GAPS, {"metafounders": None}, 0.25),
    "selected-metafounders": (SELECTED | GAPS, {"metafounders": None}, 0.25),
    "all-calves": ({}, {}, 0.25),
    "all-genotyped": ({}, {}, 1),
}


def compare(interim, refit):
    """The figures of one herd; both tables are of the same calves."""
    return {
        "correlation": np.corrcoef(interim.ebv, refit.ebv)[0, 1],
        "slope": np.polyfit(interim.ebv, refit.ebv, 1)[0],
        "bias": (interim.ebv - refit.ebv).mean() / VARIANCES["var_genetic"] ** 0.5,
        "reliability error": (interim.reliability - refit.reliability).abs().mean(),
        "reliability bias": (interim.reliability - refit.reliability).mean(),
    }


def replicate(case, seed):
    """One herd, in which half of the calves are genotyped, unless all are."""
    of_herd, of_fit, share = CASES[case]
    herd = genopred.simulate(**HERD, **of_herd, first_year=2000, seed=seed, threads=1)
    pedigree, records = herd.pedigree.to_pandas(), herd.phenotypes.to_pandas()
    is_calf = pedigree.generation == pedigree.generation.max()
    older, calves = pedigree[~is_calf], pedigree[is_calf]
    trained = older.id.sample(frac=share, random_state=seed)
    scored = calves.id.sample(frac=1 if case == "all-calves" else 0.5, random_state=seed)

    def genotypes(ids):
        return herd.genotypes.take_animals(np.flatnonzero(pd.Index(herd.genotypes.ids).isin(ids)))

    model = {"phenotypes": records[records.id.isin(older.id)], "trait": ["y"]} | VARIANCES | of_fit
    model["threads"], origins = 1, {}
    if "metafounders" in of_fit:
        inputs = {"pedigree": pedigree, "genotypes": genotypes(trained), "time_column": "year"}
        model |= (origins := {"metafounders": genopred.metafounders(**inputs, threads=1)})
    fit = genopred.ssgblup(pedigree=older, genotypes=genotypes(trained), **model)
    refit = genopred.ssgblup(pedigree=pedigree, genotypes=genotypes([*trained, *scored]), **model)
    interim = genopred.predict(
        effects=fit, pedigree=pedigree, genotypes=genotypes(scored), **origins, threads=1
    )
    fit, interim, refit = (run.ebv.to_pandas().set_index("id") for run in (fit, interim, refit))
    # A refit estimates the base and the founders' group anew, which moves every EBV.
    moved = (fit.ebv - refit.ebv)[older.id].mean()
    found = compare(interim.loc[scored], refit.loc[scored])
    others = calves.id[~calves.id.isin(scored)]
    of_all = herd.truth.to_pandas().set_index("id").tbv
    truth, deviation = of_all[scored], VARIANCES["var_genetic"] ** 0.5

    def gain_error(ebv, of_older):
        return ((ebv[scored] - truth).mean() - (of_older - of_all)[older.id].mean()) / deviation

    return {
        **found,
        "bias on one base": found["bias"] - moved / deviation,
        "ungenotyped: the same": ((interim.ebv - refit.ebv)[others].mean() - moved) / deviation,
        "the SNPs alone: correlation": interim.dgv[scored].corr(refit.ebv[scored]),
        "ungenotyped: reliability error": (interim.reliability - refit.reliability)[others]
        .abs()
        .mean(),
        "accuracy of the SNPs alone": interim.dgv[scored].corr(truth),
        "accuracy": interim.ebv[scored].corr(truth),
        "accuracy of the refit": refit.ebv[scored].corr(truth),
        "gain, less the true one": gain_error(interim.ebv, fit.ebv),
        "the same of the refit": gain_error(refit.ebv, refit.ebv),
    }


if __name__ == "__main__":
    count, first = [*map(int, sys.argv[1:3]), *(10, 101)[len(sys.argv[1:3]) :]]
    for case in sys.argv[3:] or CASES:
        found = pd.DataFrame([replicate(case, first + seed) for seed in range(count)])
        print(f"{case}\n{found.agg(['mean', 'min', 'max']).T.round(3)}")

"""Categorical traits against a Gibbs chain, and against the truth.

python benchmarks/categories.py gibbs | truth HERDS [DESIGN...] | iterative | validation
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from inprocess import mean_and_error
from liability_herds import Herd, Shape, breed
from scipy.linalg import block_diag

import genopred

sys.path.append(str(Path(__file__).parents[1] / "tests" / "oracles"))
from textbook import tabular_a
from threshold_gibbs import posterior

TWO = (0.25, 0.35)
SELECTED = {"selected": True, "incidence": 0.3, "trend": 0.3}
FIRST_SEED = 200_000  # lower ones serve to try methods out
# By name: the herd, and each categorical trait's shares above its thresholds.
DESIGNS = {
    "5-50%": (Shape(3000, group_size=5), [(0.5,)]),
    "5-20%": (Shape(3000, group_size=5), [(0.2,)]),
    "10-10%": (Shape(4000, group_size=10), [(0.1,)]),
    "20-5%": (Shape(6000, group_size=20), [(0.05,)]),
    "50-3%": (Shape(10_000, group_size=50), [(0.03,)]),
    "50-50%": (Shape(3000, group_size=50), [(0.5,)]),
    "sires": (Shape(4000, group_size=10, by_sire=True, unknown_sires=0), [(0.3,)]),
    "families": (Shape(4000, group_size=10, progeny=150), [(0.3,)]),
    "5-selected": (Shape(3000, group_size=5, **SELECTED, unknown_sires=0), [(0.3,)]),
    "20-selected": (Shape(4000, **SELECTED, unknown_sires=0), [(0.3,)]),
    "20-selected-unknown": (Shape(4000, **SELECTED), [(0.3,)]),
    "linear": (Shape(3000, TWO, group_size=15), [(0.3, 0.1)]),
    "two": (Shape(4000, TWO, group_size=20), [(0.15,), (0.5,)]),
    "uneven": (Shape(4000, (0.1,), group_size=10, uneven=True), [(0.2,)]),
    "5-two": (Shape(3000, TWO, group_size=5), [(0.2,), (0.5,)]),
    "linear-selected": (Shape(3000, TWO, group_size=10, **SELECTED), [(0.3,)]),
}


def fitted(herd: Herd, shares: list[tuple[float, ...]], **options):
    """`blup` of a herd whose first traits are categorical, and whose others are linear."""
    traits = {f"y{number}": values for number, values in enumerate(herd.liabilities.T)}
    cut = {f"y{number}": herd.categories(number, *above) for number, above in enumerate(shares)}
    return genopred.blup(
        pedigree=herd.pedigree,
        phenotypes=herd.records(**(traits | cut)),
        trait=list(traits),
        categorical=list(cut) or None,
        fixed="group",
        threads=1,
        **({"multi_trait": True} if len(traits) > 1 else {}),
        **options,
    )


def _given(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The true genetic and residual matrices, in which the first trait has a residual of 1."""
    h2, ones = np.array(shape.h2), np.ones((len(shape.h2),) * 2)
    scale = np.array([1 / (1 - h2[0]), 1 / (1 + shape.group_variance)])[: len(h2)]
    return tuple(
        (correlation * ones + (1 - correlation) * np.eye(len(h2))) * np.outer(part, part) ** 0.5
        for correlation, part in [
            (shape.genetic_correlation, h2 * scale),
            (shape.residual_correlation, np.round((1 - h2) * scale, 12)),
        ]
    )


def at_true_variances(herd: Herd, shape: Shape, above: tuple[float, ...], **options):
    """`fitted` with one categorical trait, without REML."""
    genetic, residual = (matrix.ravel().tolist() for matrix in _given(shape))
    return fitted(herd, [above], var_genetic=genetic, var_residual=residual, **options)


def by_animal(result, column: str) -> np.ndarray:
    """Trait by trait, in the order of the pedigree."""
    table = result.ebv
    order = np.lexsort((np.array(table["id"].to_pylist(), int), table["trait"].to_numpy()))
    return table[column].to_numpy()[order]


def against_gibbs(shape: Shape, above: tuple[float, ...], seed: int, chains: int, draws: int):
    """The errors of all EBVs in posterior SDs, and the relative errors of those SDs."""
    herd, (genetic, residual) = breed(shape, seed), _given(shape)
    result = at_true_variances(herd, shape, above)
    a = tabular_a(*(herd.pedigree[parent].to_numpy() - 1 for parent in ("sire", "dam")))
    animals, groups = np.eye(len(a))[herd.ids - 1], (herd.group[:, None] == np.unique(herd.group))
    prior = result.summary["fits"][0]["prior variance, fixed group of y0"] * (1 + genetic[0, 0])
    fixed = [np.column_stack([np.ones(len(groups)), groups]), groups][: len(genetic)]
    design = np.hstack([np.kron(np.eye(len(genetic)), animals), block_diag(*fixed)])
    of_fixed = np.zeros(design.shape[1] - len(genetic) * len(a))
    of_fixed[1 : 1 + groups.shape[1]] = 1 / prior
    precision = block_diag(np.linalg.inv(np.kron(genetic, a)), np.diag(of_fixed))
    linear = herd.liabilities[:, 1] if len(genetic) > 1 else None
    codes, ebv = herd.categories(0, *above), by_animal(result, "ebv")
    mean, sd, _ = posterior(design, precision, residual, codes, linear, chains=chains, draws=draws)
    mean, sd = mean[: len(ebv)], sd[: len(ebv)]
    return (ebv - mean) / sd, np.sqrt(by_animal(result, "pev")) / sd - 1


def gibbs() -> None:
    """Herds of 240 records; 200,000 draws."""
    small = {"records": 240, "generations": 3, "progeny": 15}
    for name, shape, above in [
        ("binary, 10%, groups of 10", Shape(group_size=10, **small), (0.1,)),
        ("binary, 40%, h2 0.5", Shape(h2=(0.5,), **small), (0.4,)),
        ("three categories", Shape(**small), (0.4, 0.15)),
        (
            "binary, 20%, with a linear trait",
            Shape(h2=TWO, residual_correlation=0.6, **small),
            (0.2,),
        ),
    ]:
        ebv, sd = np.abs(against_gibbs(shape, above, 100, chains=50, draws=5000))
        print(
            f"{name}: EBV mean {ebv.mean():.4f}, largest {ebv.max():.4f}; SD largest {sd.max():.3f}"
        )


def _ratios(herd: Herd, shares: list[tuple[float, ...]]) -> list[list[float]]:
    """Each h² and any genetic correlation, with its standard error and its interval."""
    table = fitted(herd, shares, reliability="none").variances.to_pylist()
    rows = [row for row in table if row["component"] in ("h2", "genetic_correlation")]
    return [[row[column] for column in ("estimate", "se", "lower", "upper")] for row in rows]


def truth(replicates: str, *names: str) -> None:
    """The mean of each ratio over replicates, and the coverage of its 95% intervals.

    The control is a linear fit to the liabilities of the same herds, which shares their luck.
    """
    print("| Design | True | Mean | Less the control | SD | Mean SE | Too low | Too high | Cover |")
    for name in names or DESIGNS:
        shape, shares = DESIGNS[name]
        true = [*shape.h2, *[shape.genetic_correlation][: len(shape.h2) - 1]]
        first = FIRST_SEED + 1000 * list(DESIGNS).index(name)
        herds = (breed(shape, first + number) for number in range(int(replicates)))
        found = np.array([[_ratios(herd, own) for own in (shares, [])] for herd in herds], float)
        for value, (own, control) in zip(true, found.transpose(2, 1, 3, 0), strict=True):
            estimate, se, lower, upper = own
            means = mean_and_error(np.column_stack([estimate, estimate - control[0]]))
            spreads = [f"{x:.3f}" for x in (estimate.std(ddof=1), se.mean())]
            sides = upper < value, lower > value, (lower <= value) & (value <= upper)
            cells = [name, str(value), *means, *spreads, *(f"{x.mean():.1%}" for x in sides)]
            print("| " + " | ".join(cells) + " |", flush=True)


def iterative() -> None:
    """The error of approximate cavities: the iterative solver against the direct one."""
    for name, shape, above in [
        ("binary, 20%", Shape(6000), (0.2,)),
        ("binary, 5%, h2 0.5, groups of 10", Shape(6000, (0.5,), group_size=10), (0.05,)),
        ("three categories with a linear trait", Shape(6000, TWO), (0.3, 0.1)),
    ]:
        herd = breed(shape, 200)
        exact = at_true_variances(herd, shape, above, solver="direct")
        found = at_true_variances(herd, shape, above, solver="iterative", reliability="none")
        errors = by_animal(found, "ebv") - by_animal(exact, "ebv")
        errors = np.abs(errors) / np.sqrt(by_animal(exact, "pev"))
        print(f"{name}: mean {errors.mean():.4f}, largest {errors.max():.4f} posterior SDs")


def _validated(shape: Shape, above: tuple[float, ...], seed: int) -> dict[str, float]:
    """Five folds at the true variances: what `validate` says, and the truth within groups."""
    herd = breed(shape, seed)
    folds = np.random.default_rng(seed).integers(1, 6, len(herd.ids))
    split = pa.table({"id": herd.ids, "random": folds})
    fit = at_true_variances(herd, shape, above, folds=split, reliability="none", solver="direct")
    records = herd.records(y0=herd.categories(0, *above))
    rows = genopred.validate(predictions=fit, phenotypes=records, threads=1).validation.to_pylist()
    found = {row["statistic"]: row["value"] for row in rows if row["fold"] == "mean"}
    ebv = fit.cv["ebv"].to_numpy()[np.argsort(np.array(fit.cv["id"].to_pylist(), int))]
    sides, groups = np.array([ebv, herd.true[herd.ids - 1, 0]]), herd.group
    for classes in (folds, groups):
        for side in sides:
            side -= (np.bincount(classes, side) / np.bincount(classes).clip(1))[classes]
    (of_ebv, shared), (_, of_true) = np.cov(sides)
    return found | {
        "true accuracy": shared / (of_ebv * of_true) ** 0.5,
        "true slope": shared / of_ebv,
    }


def validation() -> None:
    """Means over 16 herds."""
    for name, above in [("binary, 10%", (0.1,)), ("three categories", (0.4, 0.1))]:
        shape = Shape(4000, (0.3,), group_size=40, group_variance=0.4)
        found = [_validated(shape, above, seed) for seed in range(300, 316)]
        for statistic in found[0]:
            values = np.array([each[statistic] for each in found], float)
            print(
                f"{name}: {statistic} {values.mean():.3f} ± {values.std() / len(values) ** 0.5:.3f}"
            )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    {"gibbs": gibbs, "truth": truth, "iterative": iterative, "validation": validation}[sys.argv[1]](
        *sys.argv[2:]
    )

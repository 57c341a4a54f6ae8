"""A simulation's results as named columns."""

from typing import Any

import numpy as np

from genopred.arrays import Floats, Labels, labels
from genopred.simulation.population import Simulated

Columns = dict[str, Any]


def _sex(simulated: Simulated) -> Labels:
    return labels("FM")[simulated.herd.male.astype(int)]


def _by_trait(name: str, values: Floats, traits: list[str]) -> Columns:
    """The first trait under the plain name and, of several, each under its own too."""
    each = {f"{name}_{trait}": column for trait, column in zip(traits, values.T, strict=True)}
    return {name: values[:, 0]} | (each if len(traits) > 1 else {})


def phenotypes(
    simulated: Simulated, traits: list[str], weighted: bool, until: float = np.inf
) -> Columns:
    herd = simulated.herd
    columns = {
        "id": simulated.ids,
        **dict(zip(traits, herd.records.T, strict=True)),
        "sex": _sex(simulated),
        "generation": herd.generation,
        "group": herd.group,
        **({"weight": herd.weight} if weighted else {}),
    }
    rows = ~np.isnan(herd.records).all(axis=1) & (herd.generation <= until)
    return {name: column[rows] for name, column in columns.items()}


def pedigree(simulated: Simulated) -> Columns:
    sire, dam = np.append(simulated.ids, "0")[simulated.parents.T]
    generation, sex = simulated.herd.generation, _sex(simulated)
    return {"id": simulated.ids, "sire": sire, "dam": dam, "generation": generation, "sex": sex}


def truth(simulated: Simulated, traits: list[str]) -> Columns:
    herd = simulated.herd
    columns = {"id": simulated.ids, **_by_trait("tbv", herd.tbv, traits)}
    columns |= {"generation": herd.generation, "sex": _sex(simulated)}
    if herd.line.any():
        columns["line"] = np.append(herd.line + 1, np.full(len(herd) - len(herd.line), np.nan))
    return columns


def qtl(simulated: Simulated, traits: list[str]) -> Columns:
    loci = simulated.qtl
    columns = {"qtl": loci.name, "chrom": loci.chrom, "pos": loci.pos, "allele": loci.allele}
    return columns | _by_trait("effect", simulated.qtl_effects, traits)


def counts(simulated: Simulated) -> dict[str, int]:
    genotypes = simulated.genotypes
    return {
        "animals": len(simulated.ids),
        "founders": int((simulated.parents < 0).all(axis=1).sum()),
        "records": int(np.isfinite(simulated.herd.records).sum()),
        "genotyped_animals": genotypes.n_animals if genotypes else 0,
        "snps": genotypes.n_snps if genotypes else 0,
        "qtl": len(simulated.qtl),
    }

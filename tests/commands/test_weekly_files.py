"""The files of a week's work as users bring them: part of a pedigree, and chips that do not fit."""

import numpy as np
import pytest
from helpers import write_tsv

import genopred
from genopred import Dosages, InputError

pytestmark = pytest.mark.usefixtures("workdir")

GIVEN = {"trait": "y", "var_genetic": 0.3, "var_residual": 0.7}


@pytest.fixture(scope="module")
def herd():
    size = {"dams": 20, "sires": 4, "generations": 3, "snps": 200, "chromosomes": 1, "ne": 20}
    return genopred.simulate(**size, genotyped=60, first_year=2020)


def test_the_calves_rows_are_enough_to_publish_them(herd):
    rows = herd.pedigree.to_pydict()
    rows["herd"] = np.array(["a", "b", "c"])[np.arange(len(rows["id"])) % 3]
    is_calf = np.array(rows["year"]) == 2023

    def part(chosen, **renamed):
        return {renamed.get(name, name): np.array(cells)[chosen] for name, cells in rows.items()}

    is_old = np.isin(herd.phenotypes["id"].to_pylist(), part(~is_calf)["id"])
    genotypes = herd.genotypes
    old = np.isin(genotypes.ids, part(~is_calf)["id"])
    calls = Dosages(genotypes.dosages()[old], genotypes.ids[old], genotypes.snps.name)
    records = herd.phenotypes.filter(is_old)
    fit = genopred.ssgblup(genotypes=calls, pedigree=part(~is_calf), phenotypes=records, **GIVEN)
    options = {"base_year": 2021, "percentiles_from": 2022, "show": "herd"}
    whole, alone = (
        genopred.publish(runs=[fit, genopred.predict(effects=fit, pedigree=pedigree)], **options)
        for pedigree in (rows, part(is_calf, year="born"))
    )
    for table in ("published", "sires", "trend"):
        expected, found = (
            getattr(run, table).sort_by([(name, "ascending") for name in first]).to_pydict()
            for run in (whole, alone)
            for first in [getattr(run, table).column_names[:2]]
        )
        assert len(found["trait"]) > 3
        for name, cells in expected.items():
            assert found[name] == pytest.approx(cells)
    assert not alone.warnings


def test_a_chip_whose_snps_have_other_names_is_not_merged(herd):
    genotypes = herd.genotypes
    calls, ids, names = genotypes.dosages(), genotypes.ids, genotypes.snps.name
    first = Dosages(calls[:30, :100], ids[:30], names[:100])
    with pytest.raises(InputError, match="shares no SNP"):
        genopred.impute(genotypes=[first, Dosages(calls[30:, 100:], ids[30:], names[100:])])
    further_snps = Dosages(calls[:30, 100:], ids[:30], names[100:])
    assert genopred.qc(genotypes=[first, further_snps], merge="all").snps.num_rows == 200


def test_a_map_for_one_of_two_chips_has_an_effect(herd):
    genopred.convert(genotypes=herd.genotypes, format="plink", out="a")
    genopred.convert(genotypes=herd.genotypes, format="blupf90", out="b")
    run = genopred.qc(genotypes=["a.bed", "b.snp"], map="b.map")
    assert not any("no effect" in warning for warning in run.warnings)


def test_calves_in_another_coding_than_the_reference(herd):
    genotypes = herd.genotypes
    reference, count = genopred.impute(genotypes=genotypes), len(genotypes.snps)
    snps = {"snp": genotypes.snps.name, "chr": genotypes.snps.chrom, "pos": genotypes.snps.pos}
    write_tsv("ab.map", **snps, allele=["B"] * count, other_allele=["A"] * count)
    calves = Dosages(genotypes.dosages()[:2], ["c1", "c2"], genotypes.snps.name)
    with pytest.raises(InputError, match="--genotypes as A/B"):
        genopred.impute(genotypes=calves, map="ab.map", reference=reference)


def test_a_run_that_is_no_fit_is_named(herd):
    genopred.makeA(pedigree=herd.pedigree, out="fit")
    with pytest.raises(InputError, match=r"the run fit has neither snp\.tsv nor interim"):
        genopred.predict(effects="fit", pedigree=herd.pedigree)

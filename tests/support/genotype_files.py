"""The same genotypes in every text format, written without the product's code."""

import numpy as np

REPORT_HEADER = "[Header]\nGSGT Version\t2.0.4\nContent\t\tchip.bpm\n[Data]\n"


def spelled(dosages, words):
    """`words` are for 0, 1 and 2 copies and a missing call."""
    return np.array(list(words), object)[dosages].tolist()


def _rows(ids, cells, separator=" "):
    rows = zip(ids, cells, strict=True)
    return "".join(separator.join([animal, *row]) + "\n" for animal, row in rows)


def blupf90(dosages, ids, _names):
    return _rows([a.rjust(12) for a in ids], [["".join(r)] for r in spelled(dosages, [*"0125"])])


def table(dosages, ids, names, separator=",", words=("0", "1", "2", "NA")):
    return _rows(["ID", *ids], [names, *spelled(dosages, words)], separator)


def gensel(dosages, ids, names):
    cells = np.array(spelled(dosages, ["-10", "0", "10", ""]), object)
    for animal, snp in np.argwhere(dosages < 0):
        cells[animal, snp] = f"{10 * dosages[:, snp][dosages[:, snp] >= 0].mean() - 10:.2f}1"
    return _rows(["ID", *ids], [names, *cells])


def raw(dosages, ids, names):
    header = "FID IID PAT MAT SEX PHENOTYPE " + " ".join(f"{name}_G" for name in names) + "\n"
    return header + _rows([f"f {a} 0 0 1 -9" for a in ids], spelled(dosages, [*"012", "NA"]))


def ped(dosages, ids, _names):
    return _rows([f"f {a} 0 0 1 -9" for a in ids], spelled(dosages, ["A A", "G A", "G G", "0 0"]))


def vcf(dosages, ids, names):
    header = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(ids)
    fixed = [f"1 {100 * j + 1} {name} A G . . . GT" for j, name in enumerate(names)]
    text = header + "\n" + _rows(fixed, spelled(dosages.T, ["0/0", "1|0", "1/1", "./."]))
    return text.replace(" ", "\t")


def finalreport(dosages, ids, names, order=None):
    calls = spelled(dosages, ["A\tA", "A\tB", "B\tB", "-\t-"])
    rows = [
        f"{name}\t{animal}\t{calls[i][j]}\t0.9\n"
        for i, animal in enumerate(ids)
        for j, name in enumerate(names)
    ]
    rows = rows if order is None else [rows[i] for i in order]
    columns = "SNP Name\tSample ID\tAllele1 - AB\tAllele2 - AB\tGC Score\n"
    return REPORT_HEADER + columns + "".join(rows)


def report_matrix(dosages, ids, names):
    calls = spelled(dosages.T, ["AA", "AB", "BB", "--"])
    return REPORT_HEADER + _rows(["", *names], [ids, *calls], "\t")


def snps_in_rows(dosages, ids, names):
    return _rows(["SNP", *names], [ids, *spelled(dosages.T, [*"012", ""])], "\t")


def letters(dosages, ids, names):
    return table(dosages, ids, names, ",", ("AA", "AG", "GG", "NA"))


def reals(dosages, ids, _names):
    return _rows(ids, spelled(dosages, ["0.000e+00", "1.0", "2.00", "9"]))


def scored_matrix(dosages, ids, names):
    calls = spelled(dosages.T, ["AA|0.91", "AB|0.7500", "BB|1", "--|0.0000"])
    return REPORT_HEADER + _rows(["", *names], [ids, *calls], "\t")


def axiom(dosages, ids, names):
    notes = "".join(f"#%affymetrix-algorithm-param-{i}=0\n" for i in range(60))
    calls = spelled(dosages.T, ["0", "1", "2", "-1"])
    return notes + _rows(["probeset_id", *names], [[f"{a}.CEL" for a in ids], *calls], "\t")


def axiom_export(dosages, ids, names):
    header = [*(f"{animal}.CEL_call_code" for animal in ids), "Chr_id", "Start", "Gene"]
    calls = spelled(dosages.T, ["AA", "AB", "BB", "NoCall"])
    rows = [[*row, "1", str(100 * j + 1), "a gene, 2"] for j, row in enumerate(calls)]
    return "##batch-folder=C:\\lab\n" + _rows(["probeset_id", *names], [header, *rows], "\t")


HAPMAP_HEADER = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode"


def hapmap(dosages, ids, names, words=("CC", "TC", "TT", "NN")):
    fixed = [f"{name} C/T 1 {100 * j + 1} + NA NA NA NA NA NA" for j, name in enumerate(names)]
    return _rows([HAPMAP_HEADER, *fixed], [ids, *spelled(dosages.T, words)]).replace(" ", "\t")


def iupac_hapmap(dosages, ids, names):
    return hapmap(dosages, ids, names, "CYTN")


def traw(dosages, ids, names):
    fixed = [f"1 {name} 0 {100 * j + 1} G A" for j, name in enumerate(names)]
    cells = [[f"f_{animal}" for animal in ids], *spelled(dosages.T, [*"012", "NA"])]
    return _rows(["CHR SNP (C)M POS COUNTED ALT", *fixed], cells).replace(" ", "\t")


def tped(dosages, _ids, names):
    fixed = [f"1 {name} 0 {100 * j + 1}" for j, name in enumerate(names)]
    return _rows(fixed, spelled(dosages.T, ["A A", "G A", "G G", "0 0"]))


def fimpute(dosages, ids, _names):
    strings = [["1", "".join(row)] for row in spelled(dosages, [*"0325"])]
    return _rows(["ID", *ids], [["Chip", "Calls..."], *strings], "\t")


def gene_contents(dosages, ids, _names):
    return _rows(ids, [["".join(r)] for r in spelled(dosages, ["0.00", "1.00", "2.00", "5.00"])])


FORMATS = {
    "snp.dat": blupf90,
    "table.csv": table,
    "gensel.gen": gensel,
    "plink.raw": raw,
    "plink.ped": ped,
    "calls.vcf": vcf,
    "report.txt": finalreport,
    "matrix.txt": report_matrix,
    "snps.tsv": snps_in_rows,
    "letters.csv": letters,
    "reals.txt": reals,
    "scores.txt": scored_matrix,
    "calls.txt": axiom,
    "export.txt": axiom_export,
    "pairs.hmp.txt": hapmap,
    "iupac.hmp.txt": iupac_hapmap,
    "plink.traw": traw,
    "plink.tped": tped,
    "genotypes_imp.txt": fimpute,
    "contents.txt": gene_contents,
}


def write_format(folder, name, dosages, ids):
    """SNPs are named as by `write_plink`, and mapped in plink.map."""
    names = [f"snp{j}" for j in range(dosages.shape[1])]
    (folder / name).write_text(FORMATS[name](dosages, ids, names))
    (folder / "plink.map").write_text(
        "".join(f"1 {n} 0 {100 * j + 1}\n" for j, n in enumerate(names))
    )
    (folder / "plink.tfam").write_text("".join(f"f {animal} 0 0 1 -9\n" for animal in ids))
    return folder / name


VCF_HEAD = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b\n"


def as_vcf(records):
    return (VCF_HEAD + records).replace(" ", "\t")


def write_pgen(prefix, dosages, ids, fractional=False):
    import pgenlib  # which the tests for Arm go without

    with pgenlib.PgenWriter(
        f"{prefix}.pgen".encode(), len(ids), dosages.shape[1], False, dosage_present=fractional
    ) as writer:
        for column in np.where(dosages < 0, -9, dosages).T.copy():
            if fractional:
                writer.append_dosages(column.astype(np.float32))
            else:
                writer.append_biallelic(column.astype(np.int8))
    prefix.with_suffix(".psam").write_text("#IID\tSEX\n" + "".join(f"{a}\tNA\n" for a in ids))
    records = "".join(f"1\t{j + 1}\tsnp{j}\tA\tG\n" for j in range(dosages.shape[1]))
    prefix.with_suffix(".pvar").write_text("##source=x\n#CHROM\tPOS\tID\tREF\tALT\n" + records)

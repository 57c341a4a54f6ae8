"""The same genotypes in every text format, written without the product's code."""

import numpy as np

REPORT_HEADER = "[Header]\nGSGT Version\t2.0.4\nContent\t\tchip.bpm\n[Data]\n"


def spelled(dosages, words):
    """`words` are for 0, 1 and 2 copies and a missing call."""
    return np.array(words, object)[dosages].tolist()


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
}


def write_format(folder, name, dosages, ids):
    """SNPs are named as by `write_plink`, and mapped in plink.map."""
    names = [f"snp{j}" for j in range(dosages.shape[1])]
    (folder / name).write_text(FORMATS[name](dosages, ids, names))
    (folder / "plink.map").write_text(
        "".join(f"1 {n} 0 {100 * j + 1}\n" for j, n in enumerate(names))
    )
    return folder / name

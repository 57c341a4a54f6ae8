"""A parameter file of the BLUPF90 family as the options of blup, gblup or ssgblup."""

import numpy as np

from genopred.core.arrays import Labels
from genopred.core.matching import positions
from genopred.data.pedigree.pedigree import Pedigree
from genopred.files.foreign.blupf90.columns import ColumnFile
from genopred.files.foreign.blupf90.description import Description
from genopred.files.foreign.blupf90.genomic import add_genomic_options
from genopred.files.foreign.blupf90.matrices import take_g_matrix
from genopred.files.foreign.blupf90.options import OptionLines, asks_for_reml, sort_options
from genopred.files.foreign.blupf90.pedigree import add_pedigree
from genopred.files.foreign.blupf90.quality import control_quality
from genopred.files.foreign.blupf90.records import DataFile, add_records
from genopred.files.foreign.blupf90.renumbered import describe_renumbered, is_renumbered
from genopred.files.foreign.blupf90.renumf90 import describe_renumf90
from genopred.files.foreign.blupf90.unknown_parents import fill_unknown_parents
from genopred.files.foreign.blupf90.variances import add_variances
from genopred.files.foreign.translation import Attachment, Entry, Translation


def _add_search(entry: Entry, translation: Translation) -> None:
    """ped_search complete traces every ancestor of the animals in use."""
    if entry.value != "complete":
        translation.refuse(entry.unsupported("only complete is known here"))
    elif translation.values.get("depth"):
        translation.set("depth", 0, f"{entry}; 0 keeps all.")
    else:
        translation.pass_over(entry, "no ancestor is left out")


def _place_groups(
    model: Description, exact: Entry | None, reml: bool, translation: Translation
) -> None:
    """In a single step, BLUPF90's groups act in A's inverse, and with exact_upg in all of H."""
    groups = model.pedigree.groups if model.pedigree and translation.values.get("groups") else None
    if not groups:
        translation.pass_over(exact, "the model has no groups")
    elif exact:
        translation.set("groups_in", "h", exact)
    elif reml or translation.values.get("gwas"):
        reason = (
            "with genotypes, BLUPF90 puts the groups in the inverse of A alone, and that model has "
            "no likelihood, for variances or for p-values. With OPTION exact_upg they act in all "
            "of H, in both programs"
        )
        translation.refuse(groups.unsupported(reason))
    else:
        translation.set("groups_in", "a", "BLUPF90's way, unless it has OPTION exact_upg.")


def _are_all_genotyped(data: DataFile, genotyped: Labels | None) -> bool:
    if genotyped is None or data.records is None:
        return False
    recorded = data.records.of_traits(data.traits)
    return bool((positions(recorded.ids, genotyped)[recorded.animal] >= 0).all())


def _omit_pedigree(entry: Entry, is_possible: bool, translation: Translation) -> None:
    """Among the genotyped animals, the inverse of A comes to that of A22, which omega removes."""
    if is_possible:
        translation.set("omega", translation.values["omega"] + 1, f"One more, for {entry}.")
        translation.set("ignore_inbreeding", False, entry)
    else:
        reason = "it needs a genotype for every recorded animal, and no dams or groups"
        translation.refuse(entry.unsupported(reason))


def _without_pedigree(
    source: Entry, data: DataFile, genotyped: Labels | None, translation: Translation
) -> None:
    """RENUMF90 then makes all animals unrelated founders, whether they have genotypes or not."""
    values = translation.values
    is_plain = (values["tune"], values["tau"], values["omega"]) == ("none", 1, 1)
    if genotyped is not None and data.records is not None:
        is_plain &= _are_all_genotyped(data, genotyped)
    elif is_plain:
        translation.warnings.append("gblup drops the records of animals without a genotype")
    if is_plain:
        translation.command = "gblup"
        del values["tune"], values["tau"], values["omega"]
    elif genotyped is None:
        translation.refuse(source.error("must be there to convert a model without a pedigree"))
    else:
        founders = Attachment.of_table("founders.tsv", {"id": genotyped, "sire": 0, "dam": 0})
        translation.attach("pedigree", founders, "There is no FILE, so all animals are unrelated.")


def _add_genotypes(
    source: Entry,
    model: Description,
    options: OptionLines,
    pedigree: Pedigree | None,
    data: DataFile,
    translation: Translation,
) -> Labels | None:
    """Set the options of G and H. Returns the genotyped animals, if they can be read."""
    if (second := options.get("snp_file", source)).words[:1] != source.words[:1]:
        translation.refuse(second.error(f"names other genotypes than {source}"))
    elif second is not source:
        translation.pass_over(second, f"{source} says the same")
    if not model.genetic or model.genetic.file:
        raise source.error("needs an effect whose levels are animals with a pedigree")
    add_genomic_options(source, options, translation)
    genotyped = control_quality(source, options, pedigree, model.is_renumbered, translation)
    if "omit_ainv" in options and not translation.faults:
        is_simple = len({one.levels for one in model.genetic.addends}) == 1
        is_possible = is_simple and not translation.values.get("groups")
        is_possible = is_possible and _are_all_genotyped(data, genotyped)
        _omit_pedigree(options["omit_ainv"], is_possible, translation)
    if not (model.pedigree or translation.faults):
        _without_pedigree(source, data, genotyped, translation)
    return genotyped


def _add_relationships(
    model: Description,
    options: OptionLines,
    file: ColumnFile | None,
    data: DataFile,
    translation: Translation,
) -> None:
    """`file` is the pedigree's."""
    pedigree = genotyped = None
    if model.pedigree and file:
        with translation.reading(model.pedigree.file):
            pedigree = add_pedigree(model.pedigree, file, model.is_renumbered, translation)
    if "ped_search" in options:
        _add_search(options["ped_search"], translation)
    if source := model.genotypes or options.get("snp_file"):
        translation.command = "ssgblup"
        with translation.reading(source):
            genotyped = _add_genotypes(source, model, options, pedigree, data, translation)
    else:
        translation.command = "gblup" if "g_matrix" in translation.values else "blup"
        if model.genetic and not (model.pedigree or model.genetic.file):
            animal = model.genetic.members[0].entry
            translation.refuse(animal.error("needs a pedigree FILE, or SNP_FILE"))
        if "omit_ainv" in options:
            _omit_pedigree(options["omit_ainv"], False, translation)
    if model.pedigree and translation.command != "gblup":
        translation.set("unknown_parents", "base", "BLUPF90's way; auto allows for selection.")
    if model.pedigree and file and pedigree and not translation.faults:
        if data.records is None:
            if model.pedigree.makes_groups:
                translation.refuse(model.data.error("must be there to make the groups"))
            return
        recorded = data.records.ids
        in_use = recorded if genotyped is None else np.append(recorded, genotyped)
        needing_dams = recorded if model.uses_dams else recorded[:0]
        with translation.reading(model.pedigree.file):
            fill_unknown_parents(model.pedigree, file, pedigree, in_use, needing_dams, translation)


def translate_blupf90(text: str, translation: Translation) -> None:
    """Fill `translation`, with a fault for every line that stands in the way."""
    describe = describe_renumbered if is_renumbered(text) else describe_renumf90
    model = describe(text, translation)
    options = sort_options(model.options, model.genotypes is not None, translation)
    reml = asks_for_reml(options, translation)
    take_g_matrix(model, translation)
    pedigree_file, data = None, DataFile([str(column) for column in model.traits])
    if model.pedigree:
        with translation.reading(model.pedigree.file):
            pedigree_file = ColumnFile.read(model.pedigree.file, model.pedigree.header)
    with translation.reading(model.data):
        data = add_records(model, options, pedigree_file, reml, translation)
    _add_relationships(model, options, pedigree_file, data, translation)
    if translation.command == "ssgblup":
        _place_groups(model, options.get("exact_upg"), reml, translation)
    for name in ("residual", "stdresidual"):
        if name in options:
            translation.set("residuals", True, options[name])
    add_variances(model, data, options, reml, translation)

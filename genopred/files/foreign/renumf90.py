"""A RENUMF90 parameter file as the options of blup, gblup or ssgblup."""

from itertools import product
from pathlib import Path

import numpy as np

from genopred.arrays import Floats
from genopred.errors import InputError
from genopred.files.foreign.renumf90_options import apply_options, wants_reml
from genopred.files.foreign.renumf90_syntax import Instructions, Keywords, parse_instructions
from genopred.files.foreign.translation import Entry, Translation
from genopred.files.genotypes.formats import read_genotypes
from genopred.files.writer import stack

_OPTIONAL = {"pe": "permanent", "mat": "maternal", "mpe": "maternal_permanent"}
_FLAGS = {"genetic": "var_genetic", "residual": "var_residual", "permanent": "var_permanent"}
_DEFAULT_DEPTH = 3


def _columns(effect: Entry, n_traits: int) -> tuple[list[int], str]:
    """The effect's column for each trait, and `cross` or `cov`."""
    kind = "".join(effect.words[n_traits:][:1]).lower()
    if kind not in ("cross", "cov"):
        raise effect.error(f"takes {n_traits} column numbers, then cross or cov")
    return Entry(effect.path, effect.line, "EFFECT", effect.words[:n_traits]).integers(), kind


def _terms(columns: list[int], traits: list[str], combinations: dict[int, str]) -> list[str]:
    """As --fixed writes them: `2`, `2:3` for a combination, `2@5+6` for some traits only."""
    terms = []
    for column in filter(None, dict.fromkeys(columns)):
        users = [trait for trait, own in zip(traits, columns, strict=True) if own == column]
        name = combinations.get(column, str(column))
        terms.append(name if users == traits else f"{name}@{'+'.join(users)}")
    return terms


def _combinations(entries: list[Entry]) -> dict[int, str]:
    for entry in entries:
        if len(entry.integers()) < 2:
            raise entry.error("takes the new column, then the columns to combine")
    return {new: ":".join(map(str, parts)) for new, *parts in (e.integers() for e in entries)}


def _covariances(entry: Entry | None, size: int) -> Floats:
    if entry is None:  # RENUMF90's default
        return 0.1 + 0.9 * np.eye(size)
    return np.reshape(entry.numbers(size * size), (size, size))


def _random_kind(effect: Keywords, kind: str) -> str:
    """`animal`, `diagonal`, or nothing for a fixed effect."""
    for keyword in ("NESTED", "RANDOM_REGRESSION", "RR_POSITION"):
        if keyword in effect:
            raise effect[keyword].unsupported()
    random = " ".join(effect["RANDOM"].words).lower() if "RANDOM" in effect else ""
    if "RANDOM" in effect and (random not in ("animal", "diagonal") or kind != "cross"):
        raise effect["RANDOM"].unsupported("a random effect is a class, either animal or diagonal")
    allowed = {"": ("EFFECT",), "diagonal": ("EFFECT", "RANDOM", "(CO)VARIANCES")}.get(
        random, effect
    )
    for keyword in effect.keys() - allowed:
        raise effect[keyword].unsupported("it belongs below RANDOM animal")
    return random


def _add_effects(
    instructions: Instructions, traits: list[str], translation: Translation
) -> tuple[Keywords, dict[str, Floats]]:
    """Returns the animal effect, and the covariances of the other random effects."""
    combinations = _combinations(instructions.combinations)
    terms: dict[str, list[str]] = {"fixed": [], "covariates": [], "random": []}
    animal, covariances, has_mean = None, {}, np.zeros(len(traits), bool)
    for effect in instructions.effects:
        columns, kind = _columns(effect["EFFECT"], len(traits))
        own, random = _terms(columns, traits, combinations), _random_kind(effect, kind)
        if random and len(own) != 1:
            raise effect["EFFECT"].unsupported("a random effect needs one column for all traits")
        if random == "animal" and (animal or not own[0].isdecimal()):
            raise effect["EFFECT"].unsupported("a model has one animal effect, on every trait")
        if random == "animal":
            animal = effect
            translation.set("id_column", own[0], "The EFFECT that is RANDOM animal.")
        elif random:
            terms["random"] += own
            covariances[own[0].split("@")[0]] = _covariances(
                effect.get("(CO)VARIANCES"), len(traits)
            )
        else:
            terms["fixed" if kind == "cross" else "covariates"] += own
            has_mean |= (kind == "cross") & (np.array(columns) > 0)
    path = instructions.general["TRAITS"].path
    if animal is None:
        raise InputError(f"{path}: no EFFECT is RANDOM animal; every model here has that effect")
    if not has_mean.all():
        raise InputError(
            f"{path}: trait {traits[has_mean.argmin()]} has no fixed EFFECT of type cross, and so "
            "no mean; one is always fitted here. Add an EFFECT for it"
        )
    for key, origin in zip(terms, ("EFFECT cross", "EFFECT cov", "RANDOM diagonal"), strict=True):
        translation.set(key, terms[key], origin)
    return animal, covariances


def _add_pedigree(animal: Keywords, translation: Translation) -> None:
    translation.set("pedigree", animal["FILE"].file(), "FILE")
    columns = animal["FILE_POS"].integers() if "FILE_POS" in animal else [1, 2, 3]
    if len(columns) < 3 or not all(columns[:3]) or any(columns[3:4]):
        raise animal["FILE_POS"].unsupported("it takes animal, sire and dam, and no alternate dam")
    translation.set("pedigree_columns", [str(column) for column in columns[:3]], "FILE_POS")
    if "PED_DEPTH" in animal:
        translation.set("depth", animal["PED_DEPTH"].integers(1)[0], "PED_DEPTH; 0 keeps all.")
    else:
        translation.set("depth", _DEFAULT_DEPTH, "RENUMF90's default PED_DEPTH; 0 keeps all.")
    if groups := animal.get("UPG_TYPE"):
        if groups.words != ["in_pedigrees"]:
            raise groups.unsupported("write the groups as negative parents, and use in_pedigrees")
        translation.set("groups", True, "UPG_TYPE in_pedigrees")
    inbreeding = animal.get("INBREEDING")
    if inbreeding and inbreeding.words not in (["pedigree"], ["no-inbreeding"]):
        raise inbreeding.unsupported("inbreeding comes from the pedigree")
    translation.set(
        "ignore_inbreeding",
        inbreeding is not None and inbreeding.words == ["no-inbreeding"],
        "INBREEDING"
        if inbreeding
        else "No INBREEDING keyword. Set true to match a RENUMF90 that writes add_animal.",
    )


def _choose_command(animal: Keywords, translation: Translation) -> None:
    values = translation.values
    translation.command = "ssgblup" if "genotypes" in values else "blup"
    if "pedigree" in values:
        return
    if "genotypes" not in values:
        raise animal["RANDOM"].error("animal needs a pedigree in FILE, or SNP_FILE")
    if (values["tune"], values["tau"], values["omega"]) == ("none", 1, 1):
        translation.command = "gblup"
        translation.notes.append("gblup drops the records of animals without a genotype")
        del values["tune"], values["tau"], values["omega"]
        return
    founders = {"id": read_genotypes(values["genotypes"]).ids, "sire": 0, "dam": 0}
    origin = "There is no FILE, so G is tuned to a pedigree of unrelated animals."
    translation.attach("pedigree", "founders.tsv", founders, origin)


def _animal_covariances(
    animal: Keywords, n_traits: int, translation: Translation
) -> dict[str, Floats]:
    optional = animal["OPTIONAL"].words if "OPTIONAL" in animal else []
    if not set(optional) <= set(_OPTIONAL):
        raise animal["OPTIONAL"].unsupported("it takes pe, mat and mpe")
    for word in optional:
        translation.set(_OPTIONAL[word], True, f"OPTIONAL {word}")
    genetic = _covariances(animal.get("(CO)VARIANCES"), n_traits * (1 + ("mat" in optional)))
    direct, maternal = slice(n_traits), slice(n_traits, None)
    covariances = {"genetic": genetic[direct, direct]}
    if "mat" in optional:
        covariances["maternal"] = genetic[maternal, maternal]
        covariances["genetic_maternal"] = genetic[direct, maternal]
    for word in {"pe", "mpe"}.intersection(optional):
        entry = animal.get(f"(CO)VARIANCES_{word.upper()}")
        covariances[_OPTIONAL[word]] = _covariances(entry, n_traits)
    return covariances


def _add_variances(
    covariances: dict[str, Floats], traits: list[str], translation: Translation
) -> None:
    origin = "Used as given, as BLUPF90 does. Remove all variances to estimate them by REML."
    classes = [name for name in covariances if name not in _FLAGS]
    if not classes or (len(traits) == 1 and all(name[0].isdecimal() for name in classes)):
        for name, key in _FLAGS.items():
            if name in covariances:
                translation.set(key, covariances[name].ravel().tolist(), origin)
        translation.set("var_random", [covariances[name].item() for name in classes], origin)
        return
    first, second = zip(*product(traits, traits), strict=True)
    parts = [
        {"component": name, "trait1": first, "trait2": second, "estimate": matrix.ravel()}
        for name, matrix in sorted(covariances.items())
    ]
    translation.attach("variances", "given_variances.tsv", stack(parts), origin)


def translate_renumf90(path: Path, text: str) -> Translation:
    instructions, translation = parse_instructions(path, text), Translation()
    general = instructions.general
    traits = [str(column) for column in general["TRAITS"].integers()]
    if not traits or len(set(traits)) < len(traits):
        raise general["TRAITS"].error("takes a different column for each trait")
    translation.set("phenotypes", general["DATAFILE"].file(), "DATAFILE")
    translation.set("trait", traits, "TRAITS; columns are numbered from 1.")
    if len(traits) > 1:
        translation.set("multi_trait", True, "BLUPF90 fits its traits jointly.")
    if "WEIGHT(S)" in general:
        translation.set(
            "weight", [str(c) for c in general["WEIGHT(S)"].integers() if c], "WEIGHT(S)"
        )
    animal, covariances = _add_effects(instructions, traits, translation)
    if "FILE" in animal:
        _add_pedigree(animal, translation)
    if "SNP_FILE" in animal:
        translation.set("genotypes", animal["SNP_FILE"].file(), "SNP_FILE")
    apply_options(instructions.options, translation)
    covariances |= _animal_covariances(animal, len(traits), translation)
    covariances["residual"] = _covariances(general.get("RESIDUAL_VARIANCE"), len(traits))
    if not wants_reml(instructions.options):
        _add_variances(covariances, traits, translation)
    _choose_command(animal, translation)
    return translation

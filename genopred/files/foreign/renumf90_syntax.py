"""The keywords of a RENUMF90 parameter file, grouped by the effect that they describe."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from genopred.errors import InputError
from genopred.files.foreign.translation import Entry

_GENERAL = (
    *("COMBINE", "DATAFILE", "SKIP_HEADER", "TRAITS", "FIELDS_PASSED TO OUTPUT", "WEIGHT(S)"),
    "RESIDUAL_VARIANCE",
)
_OF_AN_EFFECT = (
    *("EFFECT", "NESTED", "RANDOM", "OPTIONAL", "FILE", "FILE_POS", "SNP_FILE", "PED_DEPTH"),
    *("GEN_INT", "REC_SEX", "UPG_TYPE", "INBREEDING", "RANDOM_REGRESSION", "RR_POSITION"),
    *("(CO)VARIANCES", "(CO)VARIANCES_PE", "(CO)VARIANCES_MPE"),
)
_KEYWORD = re.compile(rf"({'|'.join(map(re.escape, (*_GENERAL, *_OF_AN_EFFECT)))})(?:\s|$)")
_NUMBERS = re.compile(r"[-+.,\d\seEdD]+")

Keywords = dict[str, Entry]


@dataclass
class Instructions:
    general: Keywords = field(default_factory=dict)
    effects: list[Keywords] = field(default_factory=list)
    combinations: list[Entry] = field(default_factory=list)
    options: list[Entry] = field(default_factory=list)

    def add(self, entry: Entry) -> None:
        if entry.keyword == "COMBINE":
            return self.combinations.append(entry)
        if entry.keyword == "EFFECT":
            self.effects.append({})
        elif entry.keyword in _OF_AN_EFFECT and not self.effects:
            raise entry.error("comes before any EFFECT")
        group = self.general if entry.keyword in _GENERAL else self.effects[-1]
        if group.setdefault(entry.keyword, entry) is not entry and entry.keyword != "SKIP_HEADER":
            raise entry.error(f"is given twice (also on line {group[entry.keyword].line})")
        return None


def is_renumf90(text: str) -> bool:
    return re.search(r"(?m)^\s*DATAFILE\b", text) is not None


def _continues(entry: Entry, line: str) -> bool:
    """Whether `line` belongs to the value: a matrix, or the years of groups, has several lines."""
    may_go_on = "VARIANCE" in entry.keyword or entry.keyword == "UPG_TYPE"
    return not entry.words or (may_go_on and _NUMBERS.fullmatch(line) is not None)


def parse_instructions(path: Path, text: str) -> Instructions:
    if re.search(r"(?m)^\s*NUMBER_OF_TRAITS", text):
        raise InputError(
            f"{path}: NUMBER_OF_TRAITS marks a file for BLUPF90 itself, whose data are renumbered; "
            "convert the file that was given to RENUMF90"
        )
    instructions, entry = Instructions(), None
    for number, line in enumerate(text.split("\n"), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        line = " ".join(words)
        if words[0] == "OPTION" and len(words) > 1:
            instructions.options.append(Entry(path, number, f"OPTION {words[1]}", words[2:]))
            entry = None
        elif keyword := _KEYWORD.match(line):
            instructions.add(
                entry := Entry(path, number, keyword[1], line[keyword.end() :].split())
            )
        elif entry and _continues(entry, line):
            entry.words.extend(words)
        else:
            raise InputError(f"{path}, line {number}: '{line[:60]}' is not a supported keyword")
    for keyword_needed in ("DATAFILE", "TRAITS"):
        if keyword_needed not in instructions.general:
            raise InputError(f"{path}: the keyword {keyword_needed} is missing")
    return instructions

"""Tells which program a parameter file is for."""

from pathlib import Path

from genopred.errors import InputError
from genopred.files.foreign.gensel import is_gensel, translate_gensel
from genopred.files.foreign.renumf90 import translate_renumf90
from genopred.files.foreign.renumf90_syntax import is_renumf90
from genopred.files.foreign.translation import Translation
from genopred.files.inputs import read_text


def translate(path: Path) -> Translation:
    text = read_text(path)
    if is_renumf90(text):
        return translate_renumf90(path, text)
    if is_gensel(text):
        return translate_gensel(path, text)
    raise InputError(
        f"{path}: not a parameter file of RENUMF90 (it has no DATAFILE) or of GenSel (it has no "
        "markerFileName)"
    )

from genopred.core.arrays import Bytes, Floats, Ints

ANIMALS_IN_A_WORD: int
WORK_FLOATS: int

def add_word(
    lower: Floats,
    word: int,
    words: Ints,
    entries: Bytes,
    values: Floats,
    sums: Floats,
    work: Floats,
    path: int,
) -> None: ...

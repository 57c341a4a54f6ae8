from genopred.core.arrays import Floats, Ints

SIRES_AT_ONCE: int

def generations(sire: Ints, dam: Ints, generation: Ints, stack: Ints) -> bool: ...
def spread_distance(sire: Ints, dam: Ints, distance: Ints) -> None: ...
def sweep(sire: Ints, dam: Ints, x: Floats, upwards: bool) -> None: ...
def sweep_links(links: Ints, shares: Floats, x: Floats, upwards: bool) -> None: ...
def relate_mates(
    parents: Ints,
    variances: Floats,
    sires: Ints,
    dams: Ints,
    out: Floats,
    marks: Ints,
    index: Ints,
    x: Floats,
) -> None: ...

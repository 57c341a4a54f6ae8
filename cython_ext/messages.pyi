import numpy as np
from numpy.typing import NDArray

from genopred.core.arrays import Floats, Ints

KNOWN_VARIANCE: float

def sweep(
    parents: Ints,
    starts: Ints,
    members: Ints,
    passing: Floats,
    of_own: Floats | float,
    n_genetic: int,
    below: Floats,
    above: Floats,
    to_parents: Floats,
    known: NDArray[np.uint8],
    least: Floats,
    retained: Floats,
    unrecorded: Floats,
    upward: bool,
) -> None: ...
def errors(below: Floats, above: Floats, out: Floats) -> None: ...

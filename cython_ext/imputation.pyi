import numpy as np
from numpy.typing import NDArray

from genopred.core.arrays import Bytes, Floats, Ints

_Bits = NDArray[np.uint64]

BINS: int
UNUSABLE: int
IMPUTED: int
WELL_IMPUTED: int
TYPED: int

class Chromosome:
    def __init__(
        self,
        calls: _Bits,
        haplotypes: _Bits,
        sure: _Bits,
        morgans: Floats,
        error: Floats,
        parents: Ints,
        first_gamete: Ints,
        gametes: Ints,
        haploid: Bytes,
        path: int,
    ) -> None: ...
    def set_panel(self, worth: Ints, used: _Bits, telling: _Bits, bounds: Ints) -> None: ...
    def set_library(self, carriers: _Bits, members: Ints, place: Ints) -> None: ...
    def phase(self, animals: Ints, settings: dict[str, float], seed: int) -> None: ...
    def fill(
        self,
        animals: Ints,
        settings: dict[str, float],
        seed: int,
        wanted: _Bits,
        excess: Floats,
        variance: Floats,
        calibration: Floats,
        most_error: float,
        doubtful: _Bits,
        by_animal: Floats,
        by_site: Floats,
        by_bin: Floats,
    ) -> None: ...

def transpose(bits: _Bits, out: _Bits) -> None: ...

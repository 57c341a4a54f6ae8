from genopred.core.arrays import Bytes, Floats, Ints

SUMS_SHAPE: tuple[int, int]
DIGIT: int
SNPS_OF_A_PASS: int
PASSES_AT_ONCE: int

class Tables:
    def __init__(
        self,
        packed: Bytes,
        entries: Bytes,
        path: int,
        values: Floats | None = None,
        starts: Ints | None = None,
        gaps: Ints | None = None,
    ) -> None: ...
    def add(self, first_pass: int, top: int, left: int, out: Floats) -> None: ...

def fill_entries(packed: Bytes, entries: Bytes, first: int, stop: int) -> None: ...
def has_bit_counts(path: int) -> bool: ...
def fill_planes(packed: Bytes, planes: Ints, first: int, stop: int) -> None: ...
def list_missing(
    packed: Bytes, animals: int, line: int, by_pass: bool, cursor: Ints, calls: Ints
) -> None: ...
def add_differences(rows: Ints, columns: Ints, sums: Ints, lower: bool) -> None: ...
def add_missing(
    packed: Bytes, digits: Ints, starts: Ints, snps: Ints, out: Floats, path: int
) -> None: ...

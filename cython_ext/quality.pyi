from genopred.core.arrays import Floats, Ints

def best_matches(
    planes: Ints,
    heads: Ints,
    parents: Ints,
    queries: Ints,
    forbidden: Ints,
    stops: Ints,
    limits: Ints,
    least_compared: int,
    matches: Ints,
    rates: Floats,
    by_one_word: bool,
    path: int,
) -> None: ...
def hardy_weinberg(counts: Ints, log_factorials: Floats, p: Floats) -> None: ...

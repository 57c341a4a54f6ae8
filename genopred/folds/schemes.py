"""The schemes, each giving every animal a fold from 1 to k."""

import numpy as np

from genopred.arrays import Ints
from genopred.errors import InputError


def random_folds(n_animals: int, k: int, seed: int) -> Ints:
    """Folds whose sizes differ by at most one."""
    if k > n_animals:
        raise InputError(f"--k {k}: there are only {n_animals} animals")
    return np.random.default_rng(seed).permutation(np.arange(n_animals) % k) + 1

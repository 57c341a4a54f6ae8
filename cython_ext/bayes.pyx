# cython: auto_pickle=False
"""The Gibbs sampler: a chain is a list of blocks, each of which draws one part of the model.

All that changes lives in the caller's arrays, so a chain can be saved. The list is put together in
genopred.inference.mcmc.blocks.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport M_SQRT1_2, erfc, exp, fabs, log, rint, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset
from numpy.random cimport bitgen_t
from numpy.random.c_distributions cimport (
    random_standard_exponential, random_standard_gamma, random_standard_normal,
)

import numpy as np

from genopred.core.arrays import aligned_zeros

cdef enum:
    REFRESH_EVERY = 64  # iterations, at the longest
    MAX_TRAITS = 8  # of one model: a SNP's odds sum over all their subsets
    MAX_SQUARE = MAX_TRAITS * MAX_TRAITS

MOST_TRAITS = MAX_TRAITS


@cython.final
cdef class Random:
    """One chain's random numbers, from a bit generator of numpy."""

    cdef bitgen_t *source
    cdef object bit_generator

    def __init__(self, bit_generator):
        self.bit_generator = bit_generator
        self.source = <bitgen_t *> PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")

    cdef inline uint64_t bits(self) noexcept nogil:
        return self.source.next_uint64(self.source.state)

    cdef inline double uniform(self) noexcept nogil:
        """Never 0, so that it has a logarithm."""
        return 1 - self.source.next_double(self.source.state)

    cdef inline double normal(self) noexcept nogil:
        return random_standard_normal(self.source)

    cdef inline double exponential(self) noexcept nogil:
        return random_standard_exponential(self.source)

    cdef inline double gamma(self, double shape) noexcept nogil:
        return random_standard_gamma(self.source, shape)

    cdef inline double chisquare(self, double df) noexcept nogil:
        return 2 * self.gamma(df / 2)

    cdef inline bint accepts(self, double log_ratio) noexcept nogil:
        """Metropolis's verdict on a proposal."""
        return log_ratio > -self.exponential()

    cdef int64_t choice(self, const double *weights, int64_t count, double total) noexcept nogil:
        """A position, with a probability in proportion to its weight."""
        cdef double left = total * self.uniform()
        cdef int64_t position
        for position in range(count - 1):
            left -= weights[position]
            if left <= 0:
                return position
        return count - 1


cdef class Block:
    """A step of every iteration. It overrides those of the four methods that it needs."""

    cdef void draw(self) noexcept nogil:
        """Draw its unknowns given all the others, and keep the residuals in step with them."""

    cdef void refresh(self) noexcept nogil:
        """Work out afresh what rounding lets drift: before each sample, and at times between."""

    cdef void keep(self) noexcept nogil:
        """Add to its sums over all the iterations after burn-in."""

    cdef void keep_sample(self, int64_t sample) noexcept nogil:
        """Add to its sums over the thinned samples, which count from 0."""


include "invert.pxi"
include "bayes_matrices.pxi"
include "bayes_variances.pxi"
include "bayes_residuals.pxi"
include "bayes_correlated.pxi"
include "bayes_liabilities.pxi"
include "bayes_terms.pxi"
include "bayes_locations.pxi"
include "bayes_priors.pxi"
include "bayes_joint.pxi"
include "bayes_vague.pxi"
include "bayes_fixed.pxi"
include "bayes_scan.pxi"
include "bayes_animals.pxi"
include "bayes_markers.pxi"
include "bayes_samples.pxi"


cdef class Chain:
    """Runs its blocks in turn. `iteration` holds the number of iterations done."""

    cdef:
        tuple owned
        PyObject **blocks  # the items of `owned`, which can be reached without the GIL
        int64_t n_blocks, burn_in, thin
        int64_t[::1] iteration

    def __init__(self, blocks, iteration, int64_t burn_in, int64_t thin):
        self.owned = tuple([<Block?> block for block in blocks])
        self.blocks, self.n_blocks = PySequence_Fast_ITEMS(self.owned), len(self.owned)
        self.iteration, self.burn_in, self.thin = iteration, burn_in, thin

    def advance(self, int64_t iterations):
        """Run this many iterations, without the GIL."""
        cdef int64_t _
        with nogil:
            for _ in range(iterations):
                self.iterate()

    cdef void iterate(self) noexcept nogil:
        self.iteration[0] += 1
        cdef int64_t kept = self.iteration[0] - self.burn_in, i
        for i in range(self.n_blocks):
            (<Block> self.blocks[i]).draw()
        if kept > 0:
            for i in range(self.n_blocks):
                (<Block> self.blocks[i]).keep()
        if kept <= 0 or kept % self.thin:
            if (kept % self.thin if kept > 0 else self.iteration[0]) % REFRESH_EVERY == 0:
                self.refresh()
        else:
            self.refresh()
            for i in range(self.n_blocks):
                (<Block> self.blocks[i]).keep_sample(kept // self.thin - 1)

    cdef void refresh(self) noexcept nogil:
        cdef int64_t i
        for i in range(self.n_blocks):
            (<Block> self.blocks[i]).refresh()

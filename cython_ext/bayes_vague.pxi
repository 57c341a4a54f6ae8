# The priors of the fixed effects.


cdef class FlatPrior(Tilt):
    """A flat prior. Another is stood in for by one of the constant precisions `FixedColumns.ridge`."""

    cdef void add_slopes(self, const double *effects, double *slopes) noexcept nogil:
        """Add the slopes of a log density with that curvature, drawn given the effects."""

    cdef void observe(self, const double *effects) noexcept nogil:
        """Take note of new effects."""


cdef class VaguePrior(FlatPrior):
    """The prior of a liability's fixed effects, whose unit is the liability's whole variance.

    In units of the residual variance it would reward a large genetic variance, once for each
    level. So it tilts the posterior of every variance. The levels of a class are exchangeable: its
    columns are differences from the first level, and so share a mean, and any trends. The
    intercept and the thresholds are flat in the same unit.
    """

    cdef:
        SnpPrior snps
        const double[::1] others  # the variances of the random terms
        const double[::1] ridge  # each column's precision at a whole variance of 1
        const int64_t[::1] class_of  # -1 for the intercept and for covariates
        const double[:, ::1] trends  # see `FixedColumns`
        const double[::1] n_levels
        double[::1] totals, means, along
        double squares, count
        Random random

    def __init__(self, fixed, int64_t n_thresholds, SnpPrior snps, others, Random random):
        self.snps, self.others, self.random = snps, others, random
        self.ridge, self.class_of = fixed.ridge, fixed.class_of
        self.n_levels = np.bincount(fixed.class_of[fixed.class_of >= 0]) + 1.0
        self.totals, self.means = np.zeros((2, self.n_levels.shape[0]))
        self.trends, self.along = fixed.trends, np.zeros(fixed.trends.shape[1])
        self.count = len(fixed.ridge) - 1 + n_thresholds

    cdef double whole_variance(self) noexcept nogil:
        cdef double variance = 1 + self.snps.genetic_variance()
        cdef int64_t i
        for i in range(self.others.shape[0]):
            variance += self.others[i]
        return variance

    cdef void observe(self, const double *effects) noexcept nogil:
        """In units of the prior SD at a whole variance of 1: totals, trends, and squares about them."""
        cdef double scaled
        cdef int64_t column, own, trend
        self.totals[:] = 0
        self.along[:] = 0
        self.squares = 0
        for column in range(self.ridge.shape[0]):
            scaled = effects[column] * sqrt(self.ridge[column])
            self.squares += scaled * scaled
            if self.class_of[column] >= 0:
                self.totals[self.class_of[column]] += scaled
            for trend in range(self.along.shape[0]):
                self.along[trend] += self.trends[column, trend] * scaled
        for trend in range(self.along.shape[0]):
            self.squares -= self.along[trend] * self.along[trend]
        for own in range(self.totals.shape[0]):
            self.squares -= self.totals[own] * self.totals[own] / self.n_levels[own]

    cdef double log_weight(self) noexcept nogil:
        cdef double variance = self.whole_variance()
        return -(self.count * log(variance) + self.squares / variance) / 2

    cdef void add_slopes(self, const double *effects, double *slopes) noexcept nogil:
        cdef double variance = self.whole_variance(), root, distance
        cdef int64_t column, own, trend
        self.observe(effects)
        for own in range(self.totals.shape[0]):
            self.means[own] = self.totals[own] / self.n_levels[own]
            self.means[own] += sqrt(variance / self.n_levels[own]) * self.random.normal()
        for trend in range(self.along.shape[0]):
            self.along[trend] += sqrt(variance) * self.random.normal()
        for column in range(self.ridge.shape[0]):
            root, own = sqrt(self.ridge[column]), self.class_of[column]
            distance = effects[column] * root - (self.means[own] if own >= 0 else 0)
            for trend in range(self.along.shape[0]):
                distance -= self.trends[column, trend] * self.along[trend]
            slopes[column] += root * (
                sqrt(1 - 1 / variance) * self.random.normal() - distance / variance
            )

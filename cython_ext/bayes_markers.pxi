# The sweep over the SNPs, under any prior and for any number of traits.


@cython.final
cdef class Markers(RandomEffects):
    """Draws the SNPs' effects, one SNP at a time, and then the parameters of their prior.

    `training` has each trait's `TrainingGenotypes`, all with one span.
    """

    cdef:
        SnpPrior prior
        InformedScan scan
        Locations locations
        tuple owned
        PyObject **animals  # each trait's AnimalResiduals: the items of `owned`
        int64_t n_traits, span
        double[:, ::1] effects
        double[:, :, ::1] sums
        int32_t[::1] included  # the SNPs with an effect, in order
        int64_t n_included
        double per_variance[MAX_SQUARE]  # the residuals' precision matrix among the traits

    def __init__(
        self, training, state, SnpPrior prior, InformedScan scan, Locations locations, int path
    ):
        self.prior, self.variance, self.random = prior, prior.variance, prior.random
        self.scan, self.locations, self.residuals = scan, locations, locations.residuals
        self.n_traits, self.traits = len(training), np.arange(len(training), dtype=np.int64)
        self.owned = tuple(
            [AnimalResiduals(self.residuals, trait, own, path) for trait, own in enumerate(training)]
        )
        self.animals, self.span = PySequence_Fast_ITEMS(self.owned), training[0].span
        self.effects, self.sums = state.effects, state.snp_sums
        self.included = np.zeros(len(state.effects) + SNPS_AHEAD, np.int32)

    cdef void draw(self) noexcept nogil:
        cdef int64_t trait
        self.residuals.begin_sweep(self.per_variance)
        for trait in range(self.n_traits):
            (<AnimalResiduals> self.animals[trait]).gather_residuals()
        self.prior.begin_sweep()
        self.sweep(self.scan.choose_visits(self.prior.pi()))
        for trait in range(self.n_traits):
            (<AnimalResiduals> self.animals[trait]).scatter_residuals()
        self.prior.draw_parameters(self.n_included)
        if self.scan.is_learning():
            self.scan.learn(self.prior.pi())

    cdef void sweep(self, int64_t n_visits) noexcept nogil:
        """Make the visits, in batches that lie within one span."""
        cdef const int32_t *visits = &self.scan.visits[0]
        cdef int64_t first = 0, end, last_of_span, trait
        self.n_included = 0
        while first < n_visits:
            end, last_of_span = first, visits[first] | (self.span - 1)
            while end < min(n_visits, first + MOST_ROWS) and visits[end] <= last_of_span:
                __builtin_prefetch(&self.effects[visits[end], 0])
                self.scan.fetch(visits[end])
                end += 1
            for trait in range(self.n_traits):
                (<AnimalResiduals> self.animals[trait]).begin_batch(
                    visits + first, end - first, &self.scan.has_effect[0]
                )
            self.visit_batch(visits + first, end - first)
            first = end

    cdef void visit_batch(self, const int32_t *batch, int64_t count) noexcept nogil:
        cdef double precisions[MAX_SQUARE]
        cdef double rights[MAX_TRAITS]
        cdef double new[MAX_TRAITS]
        cdef double *old
        cdef double squares, product
        cdef int64_t size = self.n_traits, visit, snp, trait, other
        cdef bint has_effect, has_spike = self.prior.pi() > 0
        for visit in range(count):
            snp = batch[visit]
            old = &self.effects[snp, 0]
            memset(rights, 0, sizeof(rights))
            for trait in range(size):
                squares = (<AnimalResiduals> self.animals[trait]).totals.snps[snp].squares
                product = (<AnimalResiduals> self.animals[trait]).products[visit]
                product, new[trait] = product + squares * old[trait], 0
                for other in range(size):
                    rights[other] += product * self.per_variance[size * trait + other]
                    precisions[size * trait + other] = squares * self.per_variance[size * trait + other]
            self.prior.consider(snp, precisions, rights, old)
            has_effect = not has_spike or self.draw_inclusion(snp, self.prior.odds())
            if has_effect:
                self.prior.draw_effects(new)
                self.included[self.n_included] = <int32_t> snp
                self.n_included += 1
            elif not self.scan.has_effect[snp]:
                continue
            self.scan.set_gate(snp, has_effect)
            for trait in range(self.n_traits):
                if new[trait] != old[trait]:
                    (<AnimalResiduals> self.animals[trait]).change_effect(
                        visit, new[trait] - old[trait]
                    )
                    old[trait] = new[trait]

    cdef inline bint draw_inclusion(self, int64_t snp, double odds) noexcept nogil:
        """The Metropolis-Hastings step on whether a visited SNP has an effect."""
        cdef double chance = self.scan.chance(snp), uniform = self.random.uniform()
        cdef bint had_effect = self.scan.has_effect[snp]
        if self.scan.is_learning():
            self.scan.seen_inclusion[snp] += (1 - 1 / (1 + odds)) / (1 if had_effect else chance)
        return odds * uniform > chance if had_effect else odds > chance * uniform

    cdef bint fitted(self, int64_t trait, double *by_record) noexcept nogil:
        """The genetic values are what the rest leaves, which saves a pass over the genotypes."""
        cdef int64_t record
        if self.count_effects(trait) == 0:
            return False
        for record in range(self.residuals.bounds[trait], self.residuals.bounds[trait + 1]):
            by_record[record] = self.residuals.y[record] - self.residuals.values[record]
        self.locations.subtract_from(trait, by_record)
        return True

    cdef int64_t count_effects(self, int64_t trait) noexcept nogil:
        cdef int64_t i, count = 0
        for i in range(self.n_included):
            count += self.effects[self.included[i], trait] != 0
        return count

    cdef void multiply(self, int64_t trait, double factor) noexcept nogil:
        cdef int64_t i
        for i in range(self.n_included):
            self.effects[self.included[i], trait] *= factor

    cdef void keep(self) noexcept nogil:
        """Sum each effect, its square, its presence and the variance that its prior gives it."""
        cdef int64_t i, snp, trait
        cdef double effect
        cdef double *sums
        for i in range(self.n_included):
            snp = self.included[i]
            __builtin_prefetch(&self.sums[self.included[i + SNPS_AHEAD], 0, 0])
            for trait in range(self.n_traits):
                effect, sums = self.effects[snp, trait], &self.sums[snp, trait, 0]
                if effect != 0:
                    sums[0] += effect
                    sums[1] += effect * effect
                    sums[2] += 1
                    sums[3] += self.prior.multiples[snp] * self.variance.value[0, trait, trait]

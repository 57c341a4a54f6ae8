"""The constants of the copying model, which the kernels take as a struct."""

from dataclasses import dataclass, replace

LIBRARY_ANIMALS = 4096  # with more, the time would grow with the square of the herd

_DENSE = 400  # SNPs in a Morgan
_VERY_SPARSE = 150
_SMALL_HERD = 500
_LARGE_HERD = 2048


@dataclass(frozen=True)
class Settings:
    """How a gamete copies its templates.

    Rates are jumps in a Morgan, and weights the chances of where a jump ends.
    """

    states: int  # templates for a gamete without a typed parent
    few_states: int = 8  # or for one that other relatives nearly explain
    step_calls: int = 2  # the most calls between two places at which it may jump
    step_morgans: float = 0.002  # and their greatest span
    offspring: int = 4  # the most gametes of the animal's own among its templates
    sibs: int = 8  # the most that an ungenotyped parent gave to others
    uncles: int = 4  # and that such a parent's ungenotyped parent did
    parent_rate: float = 2.0  # half of these jumps return to the same haplotype
    library_rate: float = 6.0
    library_weight: float = 0.3  # under 1, since the matches were picked from many
    offspring_weight: float = 0.05
    sib_weight: float = 0.2
    beside_imputed: float = 0.03  # the library's weight beside that of a genotyped ancestor
    beside_sibs: float = 0.06  # and at least beside the gametes of an ungenotyped one
    negligible: float = 0.001  # a template with less chance may differ where the others agree
    sure_from: float = 0.9  # the chance of being right at which an allele is sure
    unsure_lean: float = 0.0  # an allele that is not sure is right with 0.5 plus this
    unsure_weight: float = 0.3  # of such an allele, beside those of other templates
    correct_below: float = 0.0  # a call that the templates make less likely is taken for an error


@dataclass(frozen=True)
class Effort:
    """What a panel needs, given its density and the number of animals at least as dense."""

    snps_per_morgan: float
    animals: int

    @property
    def _is_dense(self) -> bool:
        return self.snps_per_morgan > _DENSE

    @property
    def is_very_sparse(self) -> bool:
        """Such a panel gains the most from further templates and rounds, at the least cost."""
        return self.snps_per_morgan <= _VERY_SPARSE

    @property
    def _few_states(self) -> int:
        return 16 if self.is_very_sparse else 8

    @property
    def library_animals(self) -> int:
        """Dense calls only need their order, for which fewer relatives suffice."""
        return _LARGE_HERD if self._is_dense else LIBRARY_ANIMALS

    def rounds(self, *, last: bool, densest: bool) -> int:
        """Of phasing in a cycle, after each animal's first."""
        if self._is_dense and self.animals >= _LARGE_HERD:
            return int(last or densest)
        return 2 if last else 1

    def for_phasing(self, rough: bool, first: bool) -> Settings:
        """Fewer SNPs tell matches apart less well, and leave time for more of them.

        While the phases are `rough`, all haplotypes still have many switches. A `first` phase
        only guides the next one's search, and may take longer steps.
        """
        settings = Settings(32 if self.is_very_sparse else 16, self._few_states, sure_from=0.7)
        if self._is_dense:
            calls = 8 if self.animals > _SMALL_HERD else 2
            settings = replace(settings, step_calls=calls, step_morgans=0.004, sure_from=0.99)
        elif first:
            settings = replace(settings, step_calls=8, step_morgans=0.025)
        return replace(settings, parent_rate=10.0, library_rate=20.0) if rough else settings

    def for_filling(self) -> Settings:
        """Only among the dense calls of many animals is a lone mismatch more likely an error than
        another haplotype."""
        limit = 0.02 if self._is_dense else 0.002
        return Settings(
            16 if self._is_dense else 32,
            self._few_states,
            step_calls=4 if self._is_dense and self.animals > _SMALL_HERD else 2,
            unsure_lean=0.2,
            correct_below=limit if self.animals > _SMALL_HERD else 0.0,
        )

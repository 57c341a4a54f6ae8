"""A model laid out for the sampler."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from genopred.core.arrays import Floats, Ints
from genopred.core.errors import InputError
from genopred.inference.mcmc.liability import LIABILITY_SPREAD, LiabilityStart
from genopred.inference.mcmc.limits import beyond_the_sampler
from genopred.inference.mcmc.locations import LocationDesign, location_design
from genopred.inference.mcmc.mixtures import Mixture, make_mixture
from genopred.inference.mcmc.panel import SamplerGenotypes
from genopred.inference.mcmc.priors import Priors, VariancePrior, variance_priors
from genopred.inference.mcmc.settings import ChainSettings
from genopred.inference.mcmc.spread import class_boosts, residual_classes, spread_about_fixed
from genopred.inference.mcmc.training import TrainingGenotypes, choose_span, training_genotypes
from genopred.model.model import GENETIC, RESIDUAL, Model

PI = "pi"
# These share their names' space with the user's random classes.
SPLIT, THRESHOLDS, INTERCEPT = "(shares of the classes)", "(thresholds)", "(intercept)"
# Of the records' weight, that each trait needs for its gaps to be filled: more gaps slow a chain.
_LEAST_RECORDED = 0.75


@dataclass(frozen=True)
class Problem:
    """What the chains of one fit read and never change."""

    model: Model
    panel: SamplerGenotypes
    training: list[TrainingGenotypes]  # by trait
    boosts: Floats  # see `class_boosts`
    locations: LocationDesign
    mixture: Mixture
    variances: dict[str, VariancePrior]  # of σ²u, the residual and each random term
    liability: LiabilityStart | None
    is_completed: bool  # whether the SNPs see every trait in every record

    @property
    def traits(self) -> list[str]:
        """The traits' names."""
        return self.model.traits

    @property
    def bounds(self) -> Ints:
        """Where each trait's observations start, and where the last one's end."""
        return self.model.trait.searchsorted(np.arange(len(self.traits) + 1)).astype(np.int64)

    @property
    def y(self) -> Floats:
        """The observations less their traits' means, or the first liabilities."""
        return self.liability.first_values if self.liability else self.model.values

    @cached_property
    def weights(self) -> Floats:
        """Each observation's working weight."""
        return np.concatenate([own.record_weights for own in self.training])

    @cached_property
    def first_parameters(self) -> dict[str, Floats]:
        """Their first values, in the order in which a chain keeps them."""
        first = {PI: np.array([self.mixture.pi], float)}
        first |= {name: prior.mean for name, prior in self.variances.items()}
        first[SPLIT] = self.mixture.first_split[:-1]
        if self.liability:
            first |= {THRESHOLDS: self.liability.thresholds, INTERCEPT: np.zeros(1)}
        return first

    def place_of(self, name: str) -> slice:
        """Where a parameter stands among all."""
        sizes = [values.size for values in self.first_parameters.values()]
        position = list(self.first_parameters).index(name)
        return slice(sum(sizes[:position]), sum(sizes[: position + 1]))

    def parameter(self, name: str, parameters: Floats) -> Floats:
        """A view of one parameter, in its own shape, where the last axis has them all."""
        shape = (*parameters.shape[:-1], *self.first_parameters[name].shape)
        return parameters[..., self.place_of(name)].reshape(shape)

    def fingerprint(self, settings: ChainSettings) -> str:
        """A digest that differs wherever a saved chain could not be continued.

        Checkpoints of earlier releases hold it, so what goes into it for Bayes C may not change.
        """
        matrix, priors = self.locations.matrix, self.variances.values()
        # These do not bear on a saved chain, so they stand at the values that it may hold.
        choices = asdict(settings) | {"chains": 1, "least_rate": 2.0, "rate_per_inclusion": 4.0}
        listed = ", ".join(f"{name}={value!r}" for name, value in choices.items())
        digest = hashlib.sha256(f"({self.panel.checksum}, Settings({listed}))".encode())
        arrays = [
            self.y,
            self.weights,
            *(own.panel_slots for own in self.training),
            self.locations.column_means,
            matrix.data,
            matrix.indices.astype(np.int64),
            matrix.indptr.astype(np.int64),
            np.concatenate([[settings.pi], *(prior.mean.ravel() for prior in priors)]),
            np.array([0, *(prior.df for prior in priors)], float),
            np.trim_zeros(np.concatenate([[0], *(prior.width for prior in priors)]), "b"),
        ]
        if self.boosts.size > 1:
            arrays += [self.model.residual.table, residual_classes(self.model)]
        for name in self.model.relationships.keys() - {GENETIC}:
            precision = self.locations.terms[name].precision
            arrays += [precision.indices, precision.data]
        for array in arrays:
            digest.update(array.tobytes())
        if self.mixture.name != "c":
            digest.update(self.mixture.name.encode())
        if any(fixed.factor is None for fixed in self.locations.fixed):
            digest.update(b"no factor")
        return digest.hexdigest()


def _training(
    model: Model, panel: SamplerGenotypes, weights: Floats, span: int
) -> list[TrainingGenotypes]:
    """Each trait's. Traits with the same records and weights share theirs."""
    made: dict[bytes, TrainingGenotypes] = {}
    found = []
    for trait, incidence in enumerate(model.genetic.incidence):
        animals, own = incidence.indices, weights[model.trait == trait]
        key = animals.tobytes() + own.tobytes()
        if key not in made:
            made[key] = training_genotypes(panel, animals, own, span)
        found.append(made[key])
    return found


def _completed_training(
    model: Model, panel: SamplerGenotypes, span: int
) -> list[TrainingGenotypes] | None:
    """Each trait's part of that of all the records, if these are alike but for a few gaps."""
    if len(model.traits) == 1 or len(model.residual.names) > 1:
        return None
    animals = np.concatenate([incidence.indices for incidence in model.genetic.incidence])
    _, first, record = np.unique(model.record, return_index=True, return_inverse=True)
    is_alike = all((each == each[first][record]).all() for each in (animals, model.weights))
    least = np.bincount(model.trait, model.weights).min()
    if not is_alike or least < _LEAST_RECORDED * model.weights[first].sum():
        return None
    whole = training_genotypes(panel, animals[first], model.weights[first], span)
    return [whole.of_records(record[model.trait == trait]) for trait in range(len(model.traits))]


def make_problem(
    model: Model,
    panel: SamplerGenotypes,
    settings: ChainSettings,
    priors: Mapping[str, Priors],
    liability: LiabilityStart | None = None,
) -> Problem:
    """The layout of a model whose genetic term has the relationship of `panel`."""
    is_liability, shared = liability is not None, priors[model.traits[0]]
    if reason := beyond_the_sampler(model, panel, is_liability):
        raise InputError(f"bayesc cannot fit {reason}; blup, gblup and ssgblup take more models")
    mixture = make_mixture(
        shared.snp_prior, panel, settings.pi, len(model.traits), shared.learns(GENETIC)
    )
    df = shared.residual_df
    boosts: Floats = np.ones((1, len(model.traits)))
    spread = LIABILITY_SPREAD if liability else None
    if len(model.residual.names) > 1:  # the working weights wait for a first least-squares fit
        residuals = location_design(model, model.weights).fixed_residuals
        spread = spread_about_fixed(model, residuals, df)
        boosts = class_boosts(model, spread, df)
    span = choose_span(panel, mixture.pi, settings.iterations)
    boosted = model.weights * boosts[residual_classes(model), model.trait]
    completed = _completed_training(model, panel, span)
    training = completed or _training(model, panel, boosted, span)
    weights = np.concatenate([own.record_weights for own in training])
    locations = location_design(model, weights, liability.categories if liability else None)
    spread = spread or spread_about_fixed(model, locations.fixed_residuals, df)
    variances = variance_priors(model, priors, spread, mixture)
    if liability:
        unit, no_width = np.ones((1, 1, 1)), np.zeros(1)
        variances[RESIDUAL] = replace(variances[RESIDUAL], mean=unit, width=no_width, held=True)
    return Problem(
        model, panel, training, boosts, locations, mixture, variances, liability, bool(completed)
    )

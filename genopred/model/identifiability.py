"""Which variances a design can tell apart, whatever the values of its records."""

import numpy as np

from genopred.core.arrays import Floats
from genopred.core.errors import InputError
from genopred.model.model import PERMANENT, RESIDUAL
from genopred.model.variances import VarianceParameters
from genopred.model.variates import Variates

_PROBES = 4
_DEPENDENT = 1e-10


def _overlaps(parameters: VarianceParameters) -> Floats:
    """Inner products of the derivatives of V, on random vectors, once the fixed effects are out."""
    model, rng = parameters.model, np.random.default_rng(0)
    root = np.sqrt(model.weights)[:, None]
    contrasts = root * model.without_fixed(rng.standard_normal((len(model), _PROBES)) / root)
    products, sizes = np.zeros((len(parameters),) * 2), np.zeros(len(parameters))

    def twice_without_fixed(columns: Floats) -> Floats:
        return root * model.without_fixed(model.without_fixed(columns * root) / root**2)

    for contrast, variates in zip(
        contrasts.T, Variates.of_each(parameters, contrasts), strict=True
    ):
        sizes += np.hstack([(block**2).sum(axis=0) for block in variates.blocks()])
        sizes += 1e-20 * (contrast @ contrast)
        products += variates.quadratic(twice_without_fixed)
    return products / np.sqrt(np.outer(sizes, sizes))


def _listed(names: list[str]) -> str:
    *first, last = dict.fromkeys(names)
    return f"{', '.join(first)} and {last}" if first else last


def require_separable(parameters: VarianceParameters) -> None:
    """Refuse a model whose free variances its design cannot tell apart, and name them."""
    values, vectors = np.linalg.eigh(_overlaps(parameters) + np.diag(parameters.undetermined))
    involved = (np.abs(vectors[:, values < _DEPENDENT]) > 0.05).any(axis=1)
    if not (keys := [key for key, found in zip(parameters.keys, involved, strict=True) if found]):
        return
    components, traits = [key[0] for key in keys], [trait for key in keys for trait in key[1:]]
    kind = "variance" if any(key[1] == key[2] for key in keys) else "covariance"
    subject = f"{_listed(components)} {kind}{'s' * (len(keys) > 1)} of {_listed(traits)}"
    rest = "" if len(set(components)) > 1 else " from the rest of the model"
    switch = " (--no-permanent)" if any(PERMANENT in name.split("[") for name in components) else ""
    if any("[" in name and not name.startswith(RESIDUAL) for name in components):
        switch += ", give its curve fewer coefficients"
    raise InputError(
        f"these records cannot separate the {subject}{rest}; leave an effect out{switch}, "
        "add relatives' records, or give the variances"
    )

"""The models that can be fitted by name."""

from collections.abc import Callable
from typing import TypeAlias

from minrisk.basics.errors import InputError
from minrisk.data.names import suggestion
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.models.kernel import fit_kernel
from minrisk.evidence.models.logistic.fit import fit_logistic
from minrisk.evidence.models.mixture import fit_mixture
from minrisk.evidence.models.naive_bayes import fit_naive_bayes
from minrisk.evidence.models.trees.fit import fit_boosted_trees

Fitter: TypeAlias = Callable[[Training], Evidence]

_GENERATIVE: dict[str, Fitter] = {
    "gaussian": Gaussian("full"),
    "gaussian-shared": Gaussian("shared"),
    "gaussian-diagonal": Gaussian("diagonal"),
    "naive-bayes": fit_naive_bayes,
    "mixture": fit_mixture,
    "kernel": fit_kernel,
}
MODELS: dict[str, Fitter] = _GENERATIVE | {"logistic": fit_logistic, "boosted-trees": fit_boosted_trees}


def fitter_of(model: str | Fitter) -> Fitter:
    if callable(model):
        return model
    if not isinstance(model, str) or model not in MODELS:
        raise InputError(f"Unknown model {model!r}. {suggestion(model, ['auto', *MODELS])}")
    return MODELS[model]


def has_densities(model: object) -> bool:
    """Whether a model gives p(x|j). 'auto' can: asked for densities, it chooses among the models that have them."""
    if isinstance(model, str):
        return model == "auto" or model in _GENERATIVE
    return getattr(model, "has_densities", False)

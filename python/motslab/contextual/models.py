"""Models of rewards, as immutable descriptions of their priors."""

import dataclasses
import json
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from motslab import _checks, _core, _text
from motslab._checks import Floats
from motslab.contextual.bandits import _ContextualBandit


class Model:
    """What the built-in models share."""

    def _description(self) -> dict[str, Any]:
        """The model as JSON data."""
        return {"name": type(self).__name__, **vars(self)}

    def _specification(self) -> dict[str, Any]:
        """The model as Rust reads it."""
        return {**vars(self), "name": type(self).__name__.removesuffix("Model")}

    def _resolved(self, bandit: _ContextualBandit, draws: bool) -> Self:
        """The model with what it takes from `bandit`. Only `draws` need the scale of the noise."""
        return self

    def _check_shape(self, arms: int, features: int, shared: bool) -> None:
        """Refuses a problem of another size than the model's own, if it has one."""

    def _check(self) -> None:
        policy = {"name": "Thompson", "model": self._specification(), "mix": 0}
        _core.ContextualPolicy(json.dumps(policy))

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None or name != "sigma":
                vars(self)[name] = _checks.real(name, value)
        self._check()

    def __repr__(self) -> str:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if given.get("reshape") == 1:
            del given["reshape"]
        return _text.call(type(self).__name__, given)


def taken_sigma(given: float | None, bandit: _ContextualBandit) -> float:
    if given is None and bandit.sigma == 0:
        raise ValueError("sigma must be given: the bandit's is 0, at which nothing is explored")
    return bandit.sigma if given is None else given


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class LinearModel(Model):
    """Bayesian ridge regression: rewards x·θ plus normal noise of deviation σ.

    The prior is N(0, σ²/λ) for each weight, with λ = `ridge`. The posterior is N(A⁻¹b, σ²A⁻¹), with
    A = λI + Σxxᵀ and b = Σrx. `reshape` multiplies the variance of draws. Only Thompson sampling
    needs `sigma`. At most 4,096 features.
    """

    sigma: float | None = None
    ridge: float = 1.0
    reshape: float = 1.0

    def _resolved(self, bandit: _ContextualBandit, draws: bool) -> Self:
        return dataclasses.replace(self, sigma=taken_sigma(self.sigma, bandit)) if draws else self


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class LogisticModel(Model):
    """Logistic regression with independent normal weights (Chapelle and Li 2011, Algorithm 3).

    Each weight starts at mean m = 0 and precision q = `ridge`. After a batch, m moves to the mode
    of the posterior, and q grows by Σx²p(1 − p) there. Rewards lie in [0, 1].
    """

    ridge: float = 1.0
    reshape: float = 1.0


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class ProbitModel(Model):
    """Probit regression with independent normal weights (Graepel et al. 2010).

    Each weight starts at mean μ = 0 and variance s² = 1/`ridge`. With y = ±1 for a reward of 1 or
    0, S² = β² + Σx²s², u = y·(μ·x)/S and v = φ(u)/Φ(u): μ += y·x·s²·v/S, and
    s² *= 1 − x²s²·v(v + u)/S².
    """

    beta: float = 1.0
    ridge: float = 1.0
    reshape: float = 1.0


class Hypotheses(Model):
    """A finite set of hypotheses with a prior, whose posterior is exact.

    `weights` is hypotheses × arms × features, or hypotheses × features for shared weights. Under
    the family "gaussian" a hypothesis expects x·θ, with noise `sigma`; under "bernoulli" it expects
    a success with chance 1/(1 + e^(−x·θ)). `simulate` takes both from the bandit. With one-hot
    contexts, the weights are a table of means, or of logits. `prior` is uniform by default.
    """

    weights: Floats
    prior: Floats
    family: str | None
    sigma: float | None

    def __init__(
        self,
        weights: ArrayLike,
        prior: ArrayLike | None = None,
        *,
        family: Literal["gaussian", "bernoulli"] | None = None,
        sigma: float | None = None,
    ) -> None:
        weights = _checks.floats("weights", weights, 2, 3)
        prior = _checks.floats("prior", np.ones(len(weights)) if prior is None else prior, 1)
        if not weights.size or len(prior) != len(weights):
            raise ValueError(
                "weights must not be empty, and prior must have one number for each hypothesis;"
                f" got the shapes {weights.shape} and {prior.shape}"
            )
        for name, array in (("weights", weights), ("prior", prior)):
            _checks.real(name, np.abs(array).max())
        if family is not None:
            _checks.choice("family", family, ("gaussian", "bernoulli"))
        sigma = None if sigma is None else _checks.real("sigma", sigma)
        vars(self).update(weights=weights, prior=prior, family=family, sigma=sigma)
        self._check()

    def _description(self) -> dict[str, Any]:
        return {**self._specification(), "weights": self.weights.tolist()}

    def _specification(self) -> dict[str, Any]:
        arrays = {"weights": self.weights.ravel().tolist(), "prior": self.prior.tolist()}
        return {**vars(self), **arrays, "name": "Hypotheses"}

    def _resolved(self, bandit: _ContextualBandit, draws: bool) -> Self:
        family: Any = self.family or bandit._family
        sigma = taken_sigma(self.sigma, bandit) if family == "gaussian" else self.sigma
        return type(self)(self.weights, self.prior, family=family, sigma=sigma)

    def _check_shape(self, arms: int, features: int, shared: bool) -> None:
        needed = (len(self.weights), *([] if shared else [arms]), features)
        if self.weights.shape != needed:
            raise ValueError(
                f"the hypotheses' weights must have the shape {needed}, got {self.weights.shape}"
            )

    def _identity(self) -> tuple[object, ...]:
        arrays = (self.weights.shape, self.weights.tobytes(), self.prior.tobytes())
        return *arrays, self.family, self.sigma

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hypotheses) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Hypotheses cannot be changed; make new ones")

    def __repr__(self) -> str:
        uniform = np.ptp(self.prior) == 0
        given = {
            "prior": None if uniform else self.prior,
            "family": self.family,
            "sigma": self.sigma,
        }
        shown = (
            f", {key}={_text.constant(value)}" for key, value in given.items() if value is not None
        )
        return f"Hypotheses(<{'×'.join(map(str, self.weights.shape))} array>{''.join(shown)})"

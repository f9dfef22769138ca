"""Contextual Thompson sampling."""

from __future__ import annotations

from dataclasses import field
from typing import Any, ClassVar

from motslab.contextual._custom import Posterior
from motslab.contextual._policy import ContextualPolicy, OverModel
from motslab.contextual.models import LinearModel, LogisticModel, Model, ProbitModel
from motslab.policies.base import option


class ThompsonSampling(OverModel):
    """Algorithm 1 of Li and Chapelle (2012): draw θ from the posterior, and play its best arm.

    `model` is `LinearModel`, `LogisticModel`, `ProbitModel`, `Hypotheses`, or your own `Posterior`.
    With chance `mix`, a uniformly random arm is played instead.

    With an exact posterior over N hypotheses and rewards in [0, 1], regret averaged over the prior
    is O(√(KT ln N)) (Russo and Van Roy 2016). That says little about a truth of small prior weight,
    and nothing about one outside the set. A fixed `mix` makes regret linear; at T^(−1/3), the
    mixing alone costs the order of T^(2/3).
    """

    _rule = "Thompson"
    _method = "sample"
    model: Model | Posterior = field(kw_only=False)
    mix: float = option(0.0)


class _Shorthand(ContextualPolicy):
    """`ThompsonSampling` over a built-in model, with the constants of both."""

    _rule = "Thompson"
    _kind: ClassVar[type[Model]]

    def _specification(self) -> dict[str, Any]:
        constants = self.constants
        return {"mix": constants.pop("mix"), "model": self._kind(**constants)._specification()}


class LinearTS(_Shorthand):
    """Thompson sampling with Bayesian ridge regression (Agrawal and Goyal 2013).

    Score: x·θ, with θ ~ N(A⁻¹b, σ²A⁻¹), A = λI + Σxxᵀ, b = Σrx and λ = `ridge`. So each weight's
    prior is N(0, σ²/λ): lower `ridge` if weights can be much larger than σ. `reshape` multiplies
    the variance, and `mix` is the chance of a uniformly random arm instead.

    With D weights in all, regret averaged over the prior is Õ(D√T). The paper's worst-case
    bound, Õ(D²√T), needs a `reshape` of order D·ln T. Neither holds if rewards are not linear in x.
    """

    _kind = LinearModel
    sigma: float | None = None
    ridge: float = 1.0
    reshape: float = option(1.0)
    mix: float = option(0.0)


class LogisticTS(_Shorthand):
    """Thompson sampling with logistic regression (Chapelle and Li 2011, Algorithm 3).

    Score: x·w, with independent wᵢ ~ N(mᵢ, 1/qᵢ), from m = 0 and q = `ridge`. After each batch of
    rewards in [0, 1], m moves to the posterior's mode, and q grows by Σx²p(1 − p).

    The posterior is approximate, and no regret bound is known. It ignores correlation between
    weights, so it is too sure of itself where features are correlated.
    """

    _kind = LogisticModel
    ridge: float = 1.0
    reshape: float = option(1.0)
    mix: float = option(0.0)


class ProbitTS(_Shorthand):
    """Thompson sampling with probit regression, as in Bing's adPredictor (Graepel et al. 2010).

    Score: x·w, with independent wᵢ ~ N(μᵢ, sᵢ²), from μ = 0 and s² = 1/`ridge`. A success has
    chance Φ(x·w/β), and each reward, 0 or 1, updates the moments in closed form; see `ProbitModel`.

    The posterior is approximate, and no regret bound is known. It ignores correlation between
    weights, and depends on the order of the rewards.
    """

    _kind = ProbitModel
    beta: float = 1.0
    ridge: float = 1.0
    reshape: float = option(1.0)
    mix: float = option(0.0)

"""What contextual Thompson sampling is compared with."""

from __future__ import annotations

from dataclasses import field
from typing import Any

from motslab import _checks
from motslab.contextual._policy import ContextualPolicy, OverModel
from motslab.contextual.models import Hypotheses, LinearModel


class LinUCB(ContextualPolicy):
    """Upper confidence bounds from ridge regression (Li, Chu, Langford and Schapire 2010).

    Index: x·A⁻¹b + α·σ·√(xᵀA⁻¹x), with A = λI + Σxxᵀ, b = Σrx and λ = `ridge`. The paper's α, and
    that of other libraries, is α·σ here.

    With D weights in all, regret is Õ(D√T) for α of order √(D·ln T) (Abbasi-Yadkori, Pál and
    Szepesvári 2011). The usual constant α has no guarantee, nor have rewards not linear in x.
    """

    _rule = "LinUcb"
    alpha: float = 2.0
    sigma: float | None = None
    ridge: float = 1.0


class ContextualEpsilonGreedy(OverModel):
    """The arm with the best prediction, or with chance ε a uniformly random one.

    After round `decay`, the chance falls as ε·decay/t. The model learns from every round.

    A constant ε makes regret linear. Set to the order of T^(−1/3), regret is of order T^(2/3) if
    the model can fit the rewards.
    """

    _rule = "EpsilonGreedy"
    model: Any = field(default=LinearModel(), kw_only=False)
    epsilon: float = 0.1
    decay: float | None = None


class EpochGreedy(OverModel):
    """One uniform round an epoch, then a growing greedy stretch (Langford and Zhang 2007).

    Epoch ℓ has ⌈`stretch`·√(ℓ/(K·S))⌉ greedy rounds, and only its uniform round is learnt from.
    With N `Hypotheses`, S = max(1, ln N), and it follows the one whose advice earned most in those
    rounds. With another model, S is the number of features, and it follows the predictions.

    For hypotheses and rewards in [0, 1], regret against the best of them is O(T^(2/3)·(K·S)^(1/3)),
    whether or not one is true. It needs contexts that are drawn independently from one law.
    """

    _rule = "EpochGreedy"
    _reads_noise = False
    model: Any = field(default=LinearModel(), kw_only=False)
    stretch: float = 1.0


class Exp4(OverModel):
    """Exponential weights over experts, for rewards in [0, 1] (Auer et al. 2002).

    Each of the N `Hypotheses` advises its best arm. Chance: (1 − γ)·(the weight advising the arm)
    + γ/K. Weights start at the prior, and those that advised the played arm grow by
    exp(γ·r/(K·chance)). By default γ = min(1, √(K·ln N/((e − 1)·T))).

    With that γ and a uniform prior, expected regret against the best expert is at most
    2.63·√(KT ln N) on any fixed sequence of rewards. The bound assumes immediate feedback.
    """

    _rule = "Exp4"
    _reads_noise = False
    _argument = "experts"
    experts: Hypotheses = field(kw_only=False)
    gamma: float | None = None

    def _check(self) -> None:
        given: Any = self.experts
        saved = isinstance(given, dict) and given.get("name") == "Hypotheses"
        if not saved and not isinstance(given, Hypotheses):
            raise TypeError(f"experts must be Hypotheses(weights), got {_checks.shown(given)}")
        super()._check()

    def _specification(self) -> dict[str, Any]:
        specification = super()._specification()
        del specification["experts"]["name"]
        return specification


class SquareCB(OverModel):
    """Inverse-gap weights over a model's predictions (Foster and Rakhlin 2020).

    Chance: 1/(K + γ·√t·Δ) for an arm predicted to earn Δ less than the best, which gets the rest.
    The default γ suits rewards in [0, 1]; divide it by the range of wider ones.

    If the model can fit the rewards, with square-loss regret R, then a rate of √(KT/R) in the place
    of γ·√t gives regret O(√(KTR)). Nothing is guaranteed if it cannot.
    """

    _rule = "SquareCb"
    model: Any = field(default=LinearModel(), kw_only=False)
    gamma: float = 10.0

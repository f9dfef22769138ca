"""Thompson sampling and its relatives: each arm draws a score, and the largest wins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from motslab import _checks
from motslab._checks import Family
from motslab.policies.base import Policy, option


class MOTS(Policy):
    """Minimax optimal Thompson sampling (Jin, Xu, Shi, Xiao and Gu 2021).

    Score: min(N(m, σ²/(ρn)), τ), with the cap τ = m + σ√((α/n)·log⁺(T/(Kn))).

    For sub-Gaussian rewards, α ≥ 4 and ½ < ρ < 1, regret is O(√(KT) + ΣΔ) and regret/ln T tends to
    Σ 2σ²/(ρΔ). Any α > 0 and 0 < ρ ≤ 1 run, without that minimax guarantee. It needs the horizon.
    """

    alpha: float = 4.0
    rho: float = 0.99
    sigma: float | None = None


class MOTSJ(Policy):
    """MOTS with a two-sided Rayleigh score, which needs no ρ (Jin et al. 2021).

    Score: min(m ± σ√(2E/n), τ), with E standard exponential, a fair sign and the cap of `MOTS`.

    Minimax and asymptotically optimal for Gaussian rewards and α ≥ 2. The proof covers neither a
    smaller α nor other rewards. It needs the horizon.
    """

    alpha: float = 2.0
    sigma: float | None = None


class GaussianTS(Policy):
    """Thompson sampling with a Gaussian posterior (Agrawal and Goyal 2013).

    Score: N(m, σ²/n), or the posterior under `prior=(mean, standard deviation)`.
    `optimistic` scores max(draw, posterior mean), `reshape` multiplies the variance, and `mix` is
    the chance of a uniformly random arm instead.

    Regret is O(√(KT ln K)), and no better in the worst case. The bound needs rewards no wider than
    σ, and is lost with `reshape` below 1; any `mix` makes regret linear.
    """

    prior: tuple[float, float] | None = None
    optimistic: bool = option(False)
    reshape: float = option(1.0)
    mix: float = option(0.0)
    sigma: float | None = None


class BetaTS(Policy):
    """Thompson sampling for rewards in [0, 1] (Thompson 1933).

    Score: Beta(a + successes, b + failures), with `prior=(a, b)` or one such pair per arm. A reward
    inside (0, 1) counts as a success with that chance. `optimistic` scores max(draw, posterior
    mean), `reshape=f` draws from Beta(a/f, b/f), and `mix` is the chance of a uniformly random arm.

    On Bernoulli rewards it meets the Lai–Robbins bound (Kaufmann, Korda and Munos 2012), and its
    worst case is O(√(KT ln T)). Both are lost with `reshape` below 1 or any `mix`.
    """

    prior: Sequence[float] | Sequence[Sequence[float]] = (1.0, 1.0)
    optimistic: bool = option(False)
    reshape: float = option(1.0)
    mix: float = option(0.0)

    def _check(self) -> None:
        prior = _checks.floats("prior", self.prior, 1, 2)
        pairs = tuple(_checks.pair("prior", row) for row in prior.reshape(-1, prior.shape[-1] or 1))
        object.__setattr__(self, "prior", pairs[0] if len(pairs) == 1 else pairs)
        super()._check()

    def _specification(self) -> dict[str, Any]:
        shared = self.prior and isinstance(self.prior[0], float)
        return {**self._description(), "prior": [self.prior] if shared else self.prior}


class EpsilonTS(Policy):
    """ε-exploring Thompson sampling (Jin, Yang, Xiao and Xu 2023).

    Score: for each arm independently, a posterior draw with chance ε (by default 1/K), else m. The
    posterior is the family's: N(m, σ²/n), Beta(1 + S, 1 + n − S), Gamma(1 + S, rate n), or
    S/Gamma(n − 1) after two first pulls, where S is the arm's reward sum.

    Asymptotically optimal for a fixed ε > 0, and minimax optimal at ε = 1/K, when the rewards are
    of the family. ε = 0 is greedy, with linear regret.
    """

    epsilon: float | None = None
    family: Family | None = None
    sigma: float | None = None


class ExpTS(Policy):
    """Thompson sampling with Chernoff's bound as its tails (Jin, Xu, Xiao and Anandkumar 2022).

    Score: on a fair side of m, the x with max(n − 1, 0.01)·kl(m, x) = E, for E standard
    exponential. With `plus`, each arm draws with chance 1/K and scores m otherwise.

    Asymptotically optimal when the rewards are of the family, with a worst case of O(√(KT ln K)),
    and O(√(KT)) with `plus`. The worst-case bounds need a bounded variance.
    """

    plus: bool = option(False)
    family: Family | None = None
    sigma: float | None = None

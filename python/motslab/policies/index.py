"""Index policies: each arm gets a number, with no draw, and the best number wins."""

from __future__ import annotations

from motslab._checks import Family
from motslab.policies.base import Policy, option


class UCB(Policy):
    """The upper confidence bound (Auer, Cesa-Bianchi and Fischer 2002).

    Index: m + σ√(α·ln t/n). UCB1 on [0, 1] is α = 8.

    For sub-Gaussian rewards and α > 2, regret is O(Σ ασ²·ln T/Δ); α = 2 is the edge at which that
    meets the Gaussian lower bound. Below it, regret can grow as a power of T.
    """

    alpha: float = 2.0
    sigma: float | None = None


class MOSS(Policy):
    """The minimax optimal index (Audibert and Bubeck 2009).

    Index: m + σ√((α/n)·log⁺(T/(Kn))). With `anytime`, t stands for T (Degenne and Perchet 2016).

    For sub-Gaussian rewards and α = 4, regret is O(√(KT) + ΣΔ). Libraries use α = 1, 2 or 4, which
    changes regret more than the choice of policy does; below 2 it can fall far short of ln T. The
    bound of the anytime form covers 2 < α ≤ 4.7.
    """

    alpha: float = 4.0
    anytime: bool = option(False)
    sigma: float | None = None


class KLUCB(Policy):
    """The confidence bound of the rewards' own divergence (Garivier and Cappé 2011).

    Index: the largest q with n·kl(m, q) ≤ ln t. With `plus_plus` the bound is
    log⁺(y·((log⁺y)² + 1)), y = T/(Kn), which needs the horizon (Ménard and Garivier 2017).

    The theorem of asymptotic optimality, for rewards of the family, has ln t + 3·ln ln t; plain
    ln t is its authors' advice for practice. `plus_plus` is asymptotically optimal, and minimax
    optimal too if the variance is bounded. On other rewards in [0, 1] the Bernoulli form is sound,
    not optimal.
    """

    plus_plus: bool = option(False)
    family: Family | None = None
    sigma: float | None = None


class AdaUCB(Policy):
    """A confidence level that adapts to all arms' counts (Lattimore 2018).

    Index: m + σ√((2/n)·L(T/H)), H = Σⱼ min(n, √(n·nⱼ)), L(x) = ln((x + e)·√ln(x + e)).

    Minimax and asymptotically optimal for Gaussian rewards of known σ; the proof covers no others.
    It needs the horizon.
    """

    sigma: float | None = None


class IMED(Policy):
    """The indexed minimum empirical divergence (Honda and Takemura 2015).

    Plays the arm with the smallest n·kl(m, m*) + ln n.

    The paper proves asymptotic optimality for a non-parametric divergence, which equals the
    family's kl only for Bernoulli rewards, so its proof covers only those. It has no minimax
    guarantee.
    """

    family: Family | None = None
    sigma: float | None = None


class EpsilonGreedy(Policy):
    """The arm with the best mean, or with chance ε a uniformly random one (Auer et al. 2002).

    With `decay=d` the chance in round t is ε·min(1, d/t).

    A constant ε has linear regret. With decay it is logarithmic only if ε·d is well above K/Δ² for
    the smallest gap Δ, which must be known.
    """

    epsilon: float = 0.1
    decay: float | None = None


class ChapelleLiUCB(Policy):
    """The UCB of Chapelle and Li (2011), as we read it for `motslab reproduce delay`.

    Index: m + √(m·ln t/n) + ln t/n, with t the item's age.

    An item without a reward has an infinite index and takes a whole batch, so it is unfit for use.
    """

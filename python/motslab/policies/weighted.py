"""Policies that give each arm a chance in closed form, and draw one."""

from __future__ import annotations

from motslab._checks import Family
from motslab.policies.base import Policy


class Maillard(Policy):
    """Maillard sampling (Bian and Jun 2022; Qin, Jun and Zhang 2023).

    Chance: proportional to exp(−n·kl(m, m*)).

    Asymptotically optimal for Gaussian and Bernoulli rewards, with a worst case of O(√(KT ln T))
    for the first and O(√(KT ln K)) for the second. None of this holds if the rewards are wider than
    the family says.
    """

    family: Family | None = None
    sigma: float | None = None


class Exp3(Policy):
    """Exponential weights for rewards in [0, 1] (Auer, Cesa-Bianchi, Freund and Schapire 2002).

    Chance: (1 − γ)·w/Σw + γ/K, where w = exp(γG/K) and G sums the arm's rewards, each divided by
    the chance that the arm had. By default γ = min(1, √(K·ln K/((e − 1)·T))).

    With that γ, expected regret is at most 2.63·√(KT ln K) on any fixed sequence of rewards. It
    stays of that order on easy problems, and the bound assumes immediate feedback.
    """

    gamma: float | None = None


class TsallisINF(Policy):
    """Mirror descent with Tsallis entropy, for rewards in [0, 1] (Zimmert and Seldin 2021).

    Chance: 4/(η(L − x))², where η = 4/√t, L is the arm's reduced-variance estimate of its total
    loss, and x makes the chances sum to one.

    Regret is O(√(KT)) on any fixed sequence of rewards and O(Σ ln T/Δ) on stochastic ones with a
    unique best arm, though not with the Lai–Robbins constant. The bounds assume immediate feedback.
    """

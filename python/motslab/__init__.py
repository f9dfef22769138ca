"""Multi-armed bandits around MOTS, minimax optimal Thompson sampling."""

import importlib
from typing import TYPE_CHECKING, Any

from motslab._core import __version__
from motslab.agent import load_agent
from motslab.bandits import (
    Bandit,
    BernoulliBandit,
    DiscreteBandit,
    ExponentialBandit,
    GaussianBandit,
    PoissonBandit,
    RetiringBandit,
    TableBandit,
    mots_setting,
)
from motslab.bounds import lai_robbins_constant, minimax_lower_bound
from motslab.clipping import Trace, clipped_normal, trace
from motslab.custom.laws import beta, law, normal, point
from motslab.intervals import Estimate
from motslab.live.agent import Agent
from motslab.live.base import Decision
from motslab.live.verdict import Verdict
from motslab.policies.base import Policy
from motslab.policies.best_arm import SequentialHalving, TopTwo, TrackAndStop, Uniform
from motslab.policies.index import IMED, KLUCB, MOSS, UCB, AdaUCB, EpsilonGreedy
from motslab.policies.thompson import MOTS, MOTSJ, BetaTS, EpsilonTS, ExpTS, GaussianTS
from motslab.policies.weighted import Exp3, Maillard, TsallisINF
from motslab.result import PolicyResult, Result, load_result
from motslab.simulation import simulate
from motslab.stopping import GLRTest, PosteriorTest, SequentialTest
from motslab.study.design import Study, grid, sweep
from motslab.study.findings import StudyResult, load_study
from motslab.table import Table

if TYPE_CHECKING:
    from motslab.contextual import *
    from motslab.custom.bandit import CustomBandit
    from motslab.custom.policies import policy, rule
    from motslab.planning.calibration import calibrate
    from motslab.planning.forecast import Plan, plan

__all__ = [
    "IMED",
    "KLUCB",
    "MOSS",
    "MOTS",
    "MOTSJ",
    "UCB",
    "AdaUCB",
    "Agent",
    "Bandit",
    "BernoulliBandit",
    "BetaTS",
    "Chances",
    "ContextualAgent",
    "ContextualEpsilonGreedy",
    "CustomBandit",
    "Decision",
    "DiscreteBandit",
    "EpochGreedy",
    "EpsilonGreedy",
    "EpsilonTS",
    "Estimate",
    "Exp3",
    "Exp4",
    "ExpTS",
    "ExponentialBandit",
    "GLRTest",
    "GaussianBandit",
    "GaussianTS",
    "Hypotheses",
    "LabelledBandit",
    "LinUCB",
    "LinearBandit",
    "LinearModel",
    "LinearTS",
    "LogisticBandit",
    "LogisticModel",
    "LogisticTS",
    "Maillard",
    "Plan",
    "PoissonBandit",
    "Policy",
    "PolicyResult",
    "Posterior",
    "PosteriorTest",
    "ProbitModel",
    "ProbitTS",
    "Replay",
    "Result",
    "RetiringBandit",
    "SequentialHalving",
    "SequentialTest",
    "SquareCB",
    "Study",
    "StudyResult",
    "Table",
    "TableBandit",
    "ThompsonSampling",
    "TopTwo",
    "Trace",
    "TrackAndStop",
    "TsallisINF",
    "Uniform",
    "ValueEstimate",
    "Verdict",
    "__version__",
    "beta",
    "calibrate",
    "clipped_normal",
    "estimate_value",
    "grid",
    "lai_robbins_constant",
    "law",
    "load_agent",
    "load_result",
    "load_study",
    "minimax_lower_bound",
    "mots_setting",
    "normal",
    "plan",
    "point",
    "policy",
    "replay",
    "rule",
    "simulate",
    "sweep",
    "trace",
]


def __getattr__(name: str) -> Any:
    """The names for contexts, plans and users' code load on first use, to keep the import quick."""
    if name not in __all__:
        raise AttributeError(f"module 'motslab' has no attribute {name!r}")
    homes = {
        "CustomBandit": "custom.bandit",
        "Plan": "planning.forecast",
        "calibrate": "planning.calibration",
        "plan": "planning.forecast",
        "policy": "custom.policies",
        "rule": "custom.policies",
    }
    return getattr(importlib.import_module(f"motslab.{homes.get(name, 'contextual')}"), name)


def __dir__() -> list[str]:
    return __all__

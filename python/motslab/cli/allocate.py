"""`motslab allocate`."""

import json
import math
import tomllib
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from motslab import _checks
from motslab.catalogue import ARM_POLICIES
from motslab.cli.reward_table import ROLES, Totals, read_totals
from motslab.live.agent import Agent
from motslab.table import Table


def _constant(setting: str) -> tuple[str, Any]:
    name, _, text = setting.partition("=")
    try:
        return name, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return name, text


def _shares(agent: Agent, totals: dict[str, Totals]) -> list[float]:
    """No reward arrives within the period, so an arm without any gets an even share and no more."""
    known = [arm for arm, total in totals.items() if total.rewards]
    chances = {}
    if known:
        # One policy owes each arm a second selection, which must not pass for its share.
        agent.select_many(len(known), known)
        chances = agent.probabilities(known)
    return [
        chances[arm] * (len(known) / len(totals)) if arm in chances else 1 / len(totals)
        for arm in totals
    ]


def main(options: Namespace) -> Iterator[str]:
    kind = ARM_POLICIES[_checks.choice("--policy", options.policy, ARM_POLICIES)]
    policy = kind(**dict(map(_constant, options.set)))
    totals = read_totals(options.file, {role: getattr(options, role) for role in ROLES})
    agent = policy.start(list(totals), horizon=options.horizon)
    for arm, (count, _, least, greatest) in totals.items():
        try:
            for reward in (least, greatest) if count else ():
                agent._check_reward(reward)
        except ValueError as error:
            advice = "for other rewards use --policy GaussianTS --set sigma=SCALE"
            raise ValueError(
                f"{options.file}: arm {_checks.shown(arm)}: {error}; {advice}"
            ) from error
    agent.warm_start({arm: total[:2] for arm, total in totals.items()})
    summary = agent.summary()
    table = Table(
        summary.select("arm", "rewards", "mean", "low", "high", "best"),
        share=_shares(agent, totals),
    )
    if options.json:
        rows = [
            {
                name: None if isinstance(cell, float) and math.isnan(cell) else cell
                for name, cell in row.items()
            }
            for row in table.rows()
        ]
        yield json.dumps({"policy": repr(policy), "arms": rows}, indent=2)
    else:
        table.update({name: [round(cell, 4) for cell in table[name]] for name in ("best", "share")})
        yield f"Traffic split by {policy!r}\n\n{table}"

"""Bringing a saved agent back, which takes the catalogue of policies."""

import json
from pathlib import Path
from typing import Any

from motslab._files import FilePath, reading
from motslab._labels import Label
from motslab.catalogue import described
from motslab.live import agent as arms
from motslab.live.base import Decision as Decision
from motslab.live.file import Saved, read_agent


def load_agent(path: FilePath) -> Any:
    """Reads what `agent.save` wrote. The agent goes on exactly as the saved one would."""
    with reading(path, "agent") as file:
        saved = read_agent(file)
        agent = _restored(saved)
    agent._files[str(Path(path).resolve())] = saved.stamp, 0
    return agent


def _restored(saved: Saved) -> Any:
    from motslab.contextual import ContextualAgent

    kinds: dict[str, Any] = {kind._kind: kind for kind in (arms.Agent, ContextualAgent)}
    agent = kinds[saved.kind]._make(None, saved.labels, saved.state, None, saved.seeded)
    agent._policy = described(saved.policy or json.loads(agent._policy_json()))
    return agent


def Agent(labels: list[Label], state: str) -> Any:
    """Pickles of 0.2.0 look here for this name and for `Decision`, and hold no policy."""
    return _restored(Saved(arms.Agent._kind, labels, state, seeded=False, policy=None, stamp=0))

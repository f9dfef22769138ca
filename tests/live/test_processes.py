"""Agents among forks, threads, signal handlers and other writers of their file."""

import copy
import json
import multiprocessing
import os
import pickle
import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

import motslab as ml

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs fork and interval timers"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning"),
]

KINDS = {
    "arms": (lambda **given: ml.BetaTS().start(1000, **given), ()),
    "contexts": (lambda **given: ml.LinearTS(sigma=1).start(1000, features=1, **given), ([1.0],)),
}
kinds = pytest.mark.parametrize(("start", "context"), KINDS.values(), ids=KINDS)


def in_children(work, count=2):
    fork = multiprocessing.get_context("fork")
    answers = fork.Queue()
    children = [fork.Process(target=lambda: answers.put(work())) for _ in range(count)]
    try:
        for child in children:
            child.start()
        return [answers.get(timeout=30) for _ in children]
    finally:
        for child in children:
            child.kill()
            child.join()


@kinds
def test_forks_choose_apart_unless_seeded(start, context, tmp_path):
    def children_agree(agent):
        first, second = in_children(lambda: [agent.select(*context) for _ in range(5)])
        return first == second

    for seed in (None, 0):
        agent, reseeded = start(seed=seed), start(seed=0 if seed is None else None)
        reseeded.reseed(seed)
        agent.save(tmp_path / "agent.json")
        for twin in (agent, reseeded, copy.deepcopy(agent), ml.load_agent(tmp_path / "agent.json")):
            assert children_agree(twin) == (seed is not None)


@kinds
def test_a_fork_beside_busy_threads(start, context):
    agent, done = start(), threading.Event()

    def busy():
        while not done.is_set():
            agent.update(agent.decide(*context).arm, 1.0, *context)

    threads = [threading.Thread(target=busy) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        assert set(in_children(lambda: agent.select(*context), 6)) <= set(agent.arms)
    finally:
        done.set()
        for thread in threads:
            thread.join()


@contextmanager
def amid_a_call(agent, handler):
    """Calls `handler` once, from a signal that arrives inside a call on the agent."""

    def on_alarm(*_):
        try:
            agent.add_arm(0)
        except ValueError:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
        except RuntimeError as error:
            assert "middle of another call" in str(error)
            handler()

    previous = signal.signal(signal.SIGVTALRM, on_alarm)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
        yield
    finally:
        signal.signal(signal.SIGVTALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def close_arms():
    agent = ml.MOTS(sigma=1).start(4000, horizon=10**4)
    agent.warm_start({arm: (1, arm / 4000) for arm in agent.arms})
    return agent


def wide(**given):
    return ml.LinearTS(sigma=1).start(2, features=1500, **given)


ROWS = np.zeros(2 * 10**7, int)
LONG_CALLS = {
    "select_many": (close_arms, lambda agent: agent.select_many(10**7)),
    "decide": (close_arms, lambda agent: agent.decide()),
    "summary": (close_arms, lambda agent: agent.summary()),
    "rank": (lambda: ml.TsallisINF().start(50_000, missing=0), lambda agent: agent.rank(50_000)),
    "update_many": (
        lambda: ml.BetaTS().start(2, missing=0),
        lambda agent: agent.update_many(ROWS, ROWS.view(float)),
    ),
    "contexts select_many": (wide, lambda agent: agent.select_many(np.ones((3000, 1500)))),
    "contexts update_many": (
        wide,
        lambda agent: agent.update_many(ROWS[:3000], ROWS[:3000], np.ones((3000, 1500))),
    ),
    "contexts decide": (
        lambda: ml.LinearTS(sigma=1).start(2, features=1, shared=True),
        lambda agent: agent.decide([[1.0], [2.0]], draws=10**9),
    ),
    "posterior": (wide, lambda agent: agent.posterior(0)),
    "save": (lambda: ml.UCB(sigma=1).start(100_000), lambda agent: agent.save(os.devnull)),
}


@pytest.mark.parametrize(("start", "call"), LONG_CALLS.values(), ids=LONG_CALLS)
def test_a_handler_saves_and_stops_a_long_call(start, call, tmp_path):
    agent = start()
    before = agent._saved()

    def handler():
        agent.save(tmp_path / "agent.json")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), amid_a_call(agent, handler):
        call(agent)
    assert agent._saved() == before == ml.load_agent(tmp_path / "agent.json")._saved()


def test_a_call_goes_on_after_a_handler_has_looked():
    agent, seen = ml.BetaTS().start(20, seed=0), []
    expected = copy.deepcopy(agent).select_many(10**6)
    with amid_a_call(agent, lambda: seen.append(sum(agent.summary()["pending"]))):
        assert agent.select_many(10**6) == expected
    assert seen == [0]


@kinds
def test_a_save_does_not_undo_anothers(start, context, tmp_path):
    path = tmp_path / "agent.json"
    first = start()
    first.save(path)
    (tmp_path / "link.json").symlink_to(path)
    second = ml.load_agent(tmp_path / "link.json")
    third = pickle.loads(pickle.dumps(second))
    for _ in range(2):
        second.update(0, 1.0, *context)
        second.save(path)
    for stale in (first, third):
        with pytest.raises(ValueError, match="changed by someone else"):
            stale.save(path)
    assert ml.load_agent(path).summary()["rewards"][0] == 2
    first.save(path, overwrite=True)
    first.save(path)
    path.unlink()
    second.save(path)
    start().save(path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["agent.json", "link.json"]


def test_workers_that_retry_lose_no_reward(tmp_path):
    path = tmp_path / "agent.json"
    ml.BetaTS().start(1).save(path)

    def work():
        saved = 0
        while saved < 40:
            agent = ml.load_agent(path)
            agent.update(0, 1.0)
            try:
                agent.save(path)
                saved += 1
            except ValueError:
                pass

    in_children(work, 3)
    assert ml.load_agent(path).summary()["rewards"] == [120]


def test_workers_that_started_without_a_file(tmp_path):
    agent = ml.BetaTS().start(1)
    # Files' times are as coarse as the system's tick.
    time.sleep(0.05)
    in_children(lambda: agent.save(tmp_path / "agent.json"), 1)
    with pytest.raises(ValueError, match="changed by someone else"):
        agent.save(tmp_path / "agent.json")
    ml.BetaTS().start(1).save(tmp_path / "agent.json")


def test_threads_save_one_agent(tmp_path):
    agent = ml.BetaTS().start(1)

    def work():
        for _ in range(30):
            agent.update(0, 1.0)
            agent.save(tmp_path / "agent.json")

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert ml.load_agent(tmp_path / "agent.json").summary()["rewards"] == [90]


def test_a_file_too_large_for_memory_is_not_read(tmp_path):
    path = tmp_path / "agent.json"
    for opening, words in [(json.dumps({"format": "motslab agent"}), "memory"), ("x", "another")]:
        path.write_text(opening)
        os.truncate(path, 10**12)
        with pytest.raises(ValueError, match=words):
            ml.load_agent(path)
    path.unlink()

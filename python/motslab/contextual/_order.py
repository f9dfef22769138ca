"""Refusing a log whose rows cannot be in a random order.

Replay keeps the next row of the arm that the policy wants. If arms come in bunches, or rewards are
sorted, then which rows it keeps depends on how the log was stored.
"""

import math

import numpy as np
from numpy.typing import NDArray

from motslab._checks import Floats

Places = NDArray[np.intp]

#: The most chance that each test of the arms has of refusing a uniform log. Neither reads the
#: rewards, so it holds however those drift.
FALSE_REFUSAL = 1e-6
#: In real uniform logs a few rows copy the arm of the row before: 2% in the Open Bandit Dataset.
#: This share is let through however long the log is, and so is the variance that it adds to counts.
COPIED_SHARE = 0.1
COPIED_VARIANCE = (1 + COPIED_SHARE) / (1 - COPIED_SHARE)
#: Shares are compared between halves of the log, then between this many times more stretches, and
#: so on, while each arm still expects a few rows in a stretch.
SPLIT, FEWEST_ROWS = 4, 8
#: The alternatives to even shares: by how much of itself the variance of a count may be larger.
EXCESS_VARIANCES = (0.25, 1.0, 5.0, 50.0)
#: Rewards are sorted if they step one way at most this share as often as shuffled ones would. A
#: rate that drifts does that only if it is within about 0.005 of 0 or 1 nearly all the time.
SORTED_STEPS = 0.02
#: And if a shuffle gives so few steps with at most this chance. It is far below `FALSE_REFUSAL`
#: because drift makes order likelier in a short log.
SORTED_CHANCE = 1e-12


def require_random(places: Places, counts: Places, rewards: Floats) -> None:
    """`places` has each row's arm as a number, and `counts` each arm's number of rows."""
    fault = _repeats(places, counts) or _drifting_shares(places, counts) or _sorted(rewards)
    if fault:
        raise ValueError(
            f"the order of the log cannot be random: {fault}. If the arms were drawn uniformly,"
            " shuffling the rows mends it"
        )


def _repeats(places: Places, counts: Places) -> str | None:
    """Whether a row has the arm of the row before is a coin of chance 1/K; Chernoff's bound.

    Arms that take turns repeat too seldom, but that hides no rows from replay.
    """
    pairs, repeats = len(places) - 1, np.count_nonzero(places[1:] == places[:-1])
    # Uneven totals give more repeats in any order, which no shuffle would mend.
    chance = max(1 / len(counts), float(counts @ (counts - 1)) / (len(places) * pairs))
    if repeats <= (chance + COPIED_SHARE * (1 - chance)) * pairs:
        return None
    outcomes = ((repeats, chance * pairs), (pairs - repeats, (1 - chance) * pairs))
    evidence = sum(seen * math.log(seen / expected) for seen, expected in outcomes if seen)
    if evidence < -math.log(FALSE_REFUSAL):
        return None
    return (
        f"{repeats:,} rows have the arm of the row before, where about {chance * pairs:,.0f} would"
    )


def _drifting_shares(places: Places, counts: Places) -> str | None:
    """The likelihood if each stretch has its own shares, against that of the best fixed shares.

    The mean of such ratios has an expectation of at most 1, so Markov's inequality bounds it.
    """
    rows, arms = len(places), len(counts)
    if rows < 2 * FEWEST_ROWS * arms:
        return None
    levels = 1 + int(math.log(rows / (2 * FEWEST_ROWS * arms), SPLIT))
    stretches = 2 * SPLIT ** (levels - 1)
    ends = np.arange(stretches + 1) * rows // stretches
    cells = np.arange(0, stretches * arms, arms).repeat(ends[1:] - ends[:-1]) + places
    table = np.bincount(cells, minlength=stretches * arms).reshape(stretches, arms)
    enough = math.log(levels * len(EXCESS_VARIANCES) / FALSE_REFUSAL)
    for level in range(levels):
        if level:
            table = sum((table[part::SPLIT] for part in range(1, SPLIT)), table[::SPLIT])
        even = rows / table.size
        pearson = int(np.vdot(table, table)) / even - rows
        if pearson <= COPIED_VARIANCE * len(table) * (arms - 1):
            continue
        played, lengths = counts[counts > 0], table.sum(axis=1)
        fixed = float(played @ np.log(played / rows))
        of_cells, of_stretches = _tally(table), _tally(lengths)
        for excess in EXCESS_VARIANCES:
            # The Dirichlet-multinomial law, with this weight for each arm.
            weight = even / excess
            varying = _log_rising(weight, of_cells) - _log_rising(weight * arms, of_stretches)
            if varying - fixed > enough:
                return f"the arms' shares change between stretches of {lengths[0]:,} rows"
    return None


def _tally(counts: Places) -> list[tuple[int, int]]:
    """Each distinct count, and how often it occurs."""
    least = int(counts.min())
    times = np.bincount((counts - least).ravel()).tolist()
    return [(least + above, often) for above, often in enumerate(times) if often]


def _log_rising(start: float, tally: list[tuple[int, int]]) -> float:
    """The sum of ln(start·(start + 1)⋯(start + count − 1)) over the counts."""
    base = math.lgamma(start)
    return sum(often * (math.lgamma(start + count) - base) for count, often in tally)


def _sorted(rewards: Floats) -> str | None:
    later, earlier = rewards[1:], rewards[:-1]
    steps = int(min(np.count_nonzero(later < earlier), np.count_nonzero(later > earlier)))
    # Shuffled rewards step each way in at most half of the rows.
    if steps > SORTED_STEPS * len(rewards) / 2:
        return None
    ties = np.unique(rewards, return_counts=True)[1]
    if steps > SORTED_STEPS * (len(rewards) - float(ties @ ties) / len(rewards)) / 2:
        return None
    # An order with so few steps is fixed by how each value's rows are shared among its sorted runs.
    tally = _tally(ties)
    log_chance = _log_rising(steps + 1, tally) - math.lgamma(len(rewards) + 1)
    return "its rows are sorted by reward" if log_chance < math.log(SORTED_CHANCE) else None

//! The cost model: every number by which the engine chooses a mode or a threshold.
//!
//! Costs are rough nanoseconds. They are counted and never timed, so that a run's bits do not depend
//! on the machine. No number here changes a distribution, but each changes the random streams.

// Rounds in which every arm is looked at.

/// Drawing a reward and booking it, which every single round pays.
pub const ROUND: f64 = 14.0;

/// A draw in a vector costs 0.4 of one alone. `arms` counts the padding.
pub fn vector_round(arms: usize, draw: f64) -> f64 {
    ROUND + 0.4 * draw * arms as f64
}

/// A law without a vector form is taken to cost about as much as a normal one.
pub fn scalar_round(arms: usize) -> f64 {
    ROUND + 4.0 * arms as f64
}

/// One pass over the scores, and a draw for the share `chance` of the arms.
pub fn sparse_round(arms: usize, chance: f64, draw: f64) -> f64 {
    30.0 + arms as f64 * (0.15 + chance * (8.0 + draw))
}

/// With more than one arm in each vector to be drawn, visiting them singly saves nothing.
pub const MOST_SPARSE_CHANCE: f64 = 0.125;

/// A block shares its booking among eight rounds, and needs one vector of noise for each arm.
pub fn block_round(arms: usize) -> f64 {
    8.0 + 0.5 * arms as f64
}

/// Blocks do not pay where most rounds need every score found again, as when scores tie.
pub fn blocks_pay(played: u64, unsettled: u64) -> bool {
    unsettled <= 32 + played / 2
}

/// An index that is linear in its time term takes one multiplication, and any other a root.
pub fn index_round(arms: usize, is_linear: bool) -> f64 {
    INDEX_STEP + if is_linear { 0.16 } else { 0.7 } * arms as f64
}

/// Among more arms, one pass over bounds beats finding every index.
pub fn most_vector_indices(is_linear: bool) -> usize {
    if is_linear { 256 } else { 32 }
}

// Whole batches.

/// Among more arms, the quadrature could meet its limit on atoms.
pub const MOST_QUADRATURE_ARMS: usize = 1000;

/// Finding the arms' chances by quadrature, or by a formula, and drawing their pulls.
pub fn quadrature(arms: usize) -> f64 {
    arms as f64 * (2000.0 + 25.0 * arms as f64)
}

pub fn closed_form(arms: usize) -> f64 {
    150.0 * arms as f64
}

/// Finding the rival that is the hardest to tell from a leader.
pub fn challenger(arms: usize) -> f64 {
    10.0 * arms as f64
}

/// Placing the checkpoints that these rounds would hold by default. The real ones must not decide.
pub fn checkpoints_within(start: u64, rounds: u64, horizon: u64, arms: usize) -> f64 {
    let log = |round: u64| f64::from((round + 1).ilog2());
    let share = (log(start + rounds) - log(start)) / log(horizon) + rounds as f64 / horizon as f64;
    64.0 * share * 600.0 * arms as f64
}

// Lanes.

/// With more arms a round no longer waits on its own latency, and with more rewards on their way
/// eight runs do not fit in the cache.
pub const MOST_LANE_ARMS: usize = 64;
pub const MOST_LANE_REWARDS: u64 = 100_000;
/// A rule that weighs rewards can skip nothing, so up to this many arms it never leaves the lanes.
pub const MOST_WEIGHING_LANE_ARMS: usize = 32;
/// A run that is this many times as long as its early rounds gains too little from starting in lanes.
pub const LONGEST_LANE_START: u64 = 30;
/// Where every lane draws what any might need, this much waste a round makes it worth visiting only
/// the drawn arms, if there are at most so many; and this much makes lanes lose.
pub const SPARSE_LANE_WASTE: f64 = 12.0;
pub const MOST_SPARSE_LANE_DRAWS: f64 = 1.5;
pub const MOST_LANE_WASTE: f64 = 100.0;

/// The rounds in which little can be skipped. A lone run wastes seven lanes for so long at most.
pub fn early_rounds(arms: usize) -> u64 {
    (200_000 / arms as u64).min(10_000)
}

// Skipping, for rules that draw scores.

/// From this envelope mass up, drawing the score outright is cheaper than the clock.
pub const CONTENDER_MASS: f64 = 0.3;
/// The round that ends a jump, beside its draws.
pub const JUMP: f64 = 35.0;
/// A speculative window, each of its points, and starting afresh when no score is above the threshold.
pub const SPECULATION: f64 = 200.0;
pub const SPECULATIVE_POINT: f64 = 12.0;
pub const RESTART: f64 = 500.0;
/// Rate slots cover more than the hazard, so the clock has this many points for each that counts.
pub const POINTS_PER_HAZARD: f64 = 1.3;
/// The share of an envelope's points that are truly above the threshold.
pub const ACCEPTANCE: f64 = 0.85;
/// Below this clock rate, the contenders play long enough between points to get a loop of their own.
pub const QUIET_RATE: f64 = 0.05;
/// With more events a round, jumps are shorter than steps.
pub const MOST_JUMP_EVENTS: f64 = 0.8;
/// Windows as shares of the leader's pulls. Longer ones are opened less often, but bound its mean
/// more loosely.
pub const SHORTEST_WINDOW: f64 = 1.0 / 192.0;
pub const LONGEST_WINDOW: f64 = 1.0 / 12.0;
/// The cost is flat near the best depth, so that is found to this many deviations.
pub const DEPTH_RESOLUTION: f64 = 0.3;
/// A threshold is deep enough once rounds with no score above it cost this share of the other work.
pub const TOLERATED_RISK: f64 = 0.1;

/// Where challengers are rare, depth costs almost nothing beside the steps, so less risk is tolerated.
pub fn is_deep_enough_to_step(hazard: f64, points: f64, step: f64, risk: f64) -> bool {
    hazard > QUIET_RATE || risk <= TOLERATED_RISK * points + 0.005 * step
}

/// In so few rounds a plan cannot earn its cost, unless a round without one is dear.
pub fn is_too_early_to_plan(round: u64, unplanned: f64) -> bool {
    round < 32 && unplanned < 100.0
}

/// What the parts of a round cost, for one kind of law.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    pub draw: f64,
    pub tail: f64,
    /// A point of the clock, with its proposal.
    pub point: f64,
    /// A round in which no score is above the threshold, so that all are drawn.
    pub all_arms: f64,
    /// Making a plan, which tries about eight thresholds.
    pub plan: f64,
    /// The work that one plan lasts for: enough that planning is a small share of it.
    pub per_plan: f64,
}

impl Costs {
    pub fn new(draw: f64, tail: f64, arms: usize) -> Self {
        let (point, all_arms) = (8.0 + draw, 20.0 + (1.0 + draw) * arms as f64);
        let (plan, per_plan) = (8.0 * tail * arms as f64, 120.0 * (40.0 + tail * arms as f64));
        Self { draw, tail, point, all_arms, plan, per_plan }
    }

    /// A round that ends a jump draws a wait, a reward sum and the leader's score, and renews a tail.
    pub fn event(&self) -> f64 {
        JUMP + 3.0 * self.draw + self.tail
    }

    /// A plan has failed once it has cost clearly more than so many `unplanned` rounds would have.
    pub fn allowance(&self, unplanned: f64, rounds: f64) -> f64 {
        1.5 * unplanned * rounds + 1000.0 + self.plan
    }

    /// The rounds to play after a plan that does not pay, so that trying again costs a fifth at most.
    pub fn rounds_without_plan(&self, unplanned: f64, round: u64, patience: u64) -> u64 {
        256 + patience.min(round / 4) + (4.0 * self.plan / unplanned) as u64
    }
}

/// The first patience of [`Costs::rounds_without_plan`].
pub const LEAST_PATIENCE: u64 = 1024;

// Skipping, for indices.

/// A step of the leader, and a search for the next leader beside its passes over all arms.
pub const INDEX_STEP: f64 = 8.0;
pub const INDEX_SEARCH: f64 = 30.0;
/// Drawing the moment at which the leader's mean first falls too far.
pub const FIRST_PASSAGE: f64 = 10.0 * INDEX_STEP;
/// A late reward that is drawn and checked in a tight loop.
pub const WATCHED_REWARD: f64 = 0.4 * INDEX_STEP;
/// Searches to play before asking whether skipping has paid. Look-aheads always pay, and get more.
pub const SEARCHES_PER_TRIAL: f64 = 200.0;
pub const TRIALS_PER_LOOK_AHEAD: f64 = 20.0;
/// The leader changes so often in the first rounds that a cheap vector loop wins.
pub const EARLY_INDEX_ROUNDS: u64 = 1000;

/// A pass over all bounds. Among many arms it reads only the largest of each group.
pub fn index_pass(arms: usize) -> f64 {
    0.08 * arms.min(150 + arms / 64) as f64
}

/// The rounds of the vector loop after a trial that did not pay, which outweigh the next trial.
pub fn rounds_after_failed_trial(arms: usize) -> u64 {
    2000 + 8 * arms as u64
}

// Skipping, for joint rules.

/// With a greater chance that the leader loses a round, a window is too short to pay.
pub const MOST_ESCAPE: f64 = 0.25;
/// The most rounds to step before a window is tried again.
pub const MOST_JOINT_PATIENCE: u64 = 64;

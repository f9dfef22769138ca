//! Short runs, eight at a time, one in each lane of a vector.
//!
//! Early rounds cannot be skipped, and with few arms a round waits on its own latency. No lane reads
//! another, and unused lanes play along, so a run's bits do not depend on its neighbours.

mod group;
mod instances;
mod pick;
mod rules;
mod sparse;

use fearless_simd::dispatch;

pub use rules::{Indexed, Jointly, LaneRule, Scored, Weighing};

use super::recorder::{Recorder, rounds_per_report};
use super::{Finish, RunConfig, Strategy};
use crate::bandit::reward::Reward;
use crate::cost;
use crate::error::Result;
use crate::math::{WIDTH, simd_level};
use group::Group;

/// Groups that take turns at each step of a round, so that one's arithmetic hides another's latency.
const MOST_GROUPS: usize = 4;

/// How many of the `left` rounds are played in lanes. It cannot depend on the number of runs, so it
/// stays small enough that a lone run loses little.
pub fn rounds<R: LaneRule>(config: &RunConfig, _: &R, left: u64) -> u64 {
    let arms = config.bandit.arms();
    let in_flight = config.feedback.batch + config.feedback.delay;
    // Unused lanes would call a user's sampler for nothing.
    let suits = !matches!(config.bandit.rewards(0), [] | [Reward::Sampled { .. }, ..]);
    if arms > cost::MOST_LANE_ARMS
        || in_flight > cost::MOST_LANE_REWARDS
        || !suits
        || config.referee.is_some()
    {
        return 0;
    }
    let early = cost::early_rounds(arms);
    let stays = R::WEIGHS_REWARDS && arms <= cost::MOST_WEIGHING_LANE_ARMS;
    let starts = left <= cost::LONGEST_LANE_START * early && config.feedback.is_immediate();
    match config.strategy {
        Strategy::Lanes => left,
        Strategy::Auto if left <= early || stays => left,
        Strategy::Auto if starts => early / 2,
        _ => 0,
    }
}

/// Plays `rounds` rounds of each run, and hands those that have rounds left to `finish`.
pub fn play<R: LaneRule>(
    config: &RunConfig,
    rule: &R,
    recorders: Vec<Recorder>,
    rounds: u64,
    finish: Finish,
) -> Result<()> {
    let arms = config.bandit.arms();
    let size = arms + (config.feedback.batch + config.feedback.delay) as usize / 8;
    // Together they must stay in the fastest cache.
    let side_by_side = (32 / size).clamp(1, MOST_GROUPS).min(recorders.len().div_ceil(WIDTH));
    let mut groups: Vec<_> = (0..side_by_side).map(|_| Group::new(config, rule)).collect();
    let (mut waiting, end) = (recorders.into_iter(), config.first_round() + rounds);
    while waiting.len() > 0 {
        groups.truncate(waiting.len().div_ceil(WIDTH));
        groups.iter_mut().for_each(|group| group.load(config, waiting.by_ref().take(WIDTH)));
        let mut round = config.first_round();
        while round < end {
            let until = end.min(round + rounds_per_report(side_by_side * WIDTH * arms));
            dispatch!(simd_level(), simd => {
                while round < until {
                    round += 1;
                    for group in &mut groups {
                        group.choose(simd);
                    }
                    for group in &mut groups {
                        group.pull(simd, round == until);
                    }
                    for group in &mut groups {
                        group.feed(simd);
                    }
                }
            });
            groups.iter_mut().try_for_each(Group::report)?;
        }
        for states in groups.iter_mut().map(Group::unload).filter(|states| !states.is_empty()) {
            finish(config, states)?;
        }
    }
    Ok(())
}

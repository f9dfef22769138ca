//! Running a learning policy on a uniformly random log (Li, Chu, Langford and Wang 2011).

use super::model::{Observation, paced};
use super::policy::Policy;
use super::rows::{Rows, Shape};
use crate::error::{Result, require};
use crate::memory::check_fits;
use crate::random::{Purpose, Stream};

/// Rounds in which every arm had the same chance.
#[derive(Clone, Copy, Debug)]
pub struct Log<'a> {
    /// The size of the problem.
    pub shape: Shape,
    /// Each round's context.
    pub contexts: Rows<'a>,
    /// Each round's arm.
    pub arms: &'a [usize],
    /// Each round's reward.
    pub rewards: &'a [f64],
}

/// The rounds in which the policy chose the logged arm. It learns from those and never sees the
/// others, so they are distributed as a live run. The caller answers for the log being uniform.
///
/// `check` is called every few milliseconds, and stops the work by failing.
pub fn replay(
    policy: &Policy,
    log: Log,
    seed: u128,
    check: impl FnMut() -> Result<()>,
) -> Result<Vec<usize>> {
    let Log { shape, contexts, arms, rewards } = log;
    shape.check()?;
    let setup = policy.setup(shape, Some(arms.len().div_ceil(shape.arms).max(1) as u64), false)?;
    let lengths = [shape.count("contexts", contexts)?, arms.len(), rewards.len()];
    require(lengths == [arms.len(); 3], "contexts, arms and rewards", "equally many", lengths)?;
    for (&arm, &reward) in arms.iter().zip(rewards) {
        require(arm < shape.arms, "a logged arm", "below the number of arms", arm)?;
        setup.blueprint.rewards.check(reward)?;
    }
    check_fits(setup.bytes(), "the model")?;
    let mut stream = Stream::new(seed, 0, Purpose::Play);
    let mut learner = setup.start()?;
    let (mut pace, steps) = (paced(check), setup.steps(contexts.entries_per_row()));
    let mut kept = Vec::new();
    for (round, (&arm, &reward)) in arms.iter().zip(rewards).enumerate() {
        pace(steps)?;
        let context = shape.context(contexts, round);
        let choice = learner.choose(context, &mut stream)?;
        if choice.arm == arm {
            kept.push(round);
            learner.advance();
            if let Some(chance) = choice.propensity {
                learner.model.learn(&[Observation { context, arm, reward, chance }], &mut pace)?;
            }
        }
    }
    Ok(kept)
}

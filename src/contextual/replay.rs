//! Running a learning policy on a uniformly random log (Li, Chu, Langford and Wang 2011).

use super::{Agent, Policy, Rows, Shape};
use crate::AgentSettings;
use crate::error::Result;
use crate::interrupt::paced;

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
    let horizon = Some(arms.len().div_ceil(shape.arms).max(1) as u64);
    let mut agent =
        Agent::new(policy.clone(), shape, AgentSettings { horizon, seed, missing: None })?;
    let (contexts, steps) = agent.each_context(contexts)?;
    agent.replay((arms, rewards), contexts, steps, &mut paced(check))
}

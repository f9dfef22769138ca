//! Rules that steer the arms' numbers of selections, and so must count those that are unanswered.

use super::{Arm, Statistic};
use crate::random::Stream;

/// The arm with the highest priority is played.
pub trait TrackingRule: Clone + Send + Sync + 'static {
    type Statistic: Statistic;

    /// Fills in the priority of each arm. That of an arm without its first rewards is not read.
    fn priorities(&mut self, arms: &[Arm<Self::Statistic>], priorities: &mut [f64]);

    /// Takes note that an arm was played.
    fn note(&self, arms: &mut [Arm<Self::Statistic>], index: usize, stream: &mut Stream);

    /// Drops what past rounds left, so that the next priorities follow from the arms alone.
    fn forget(&mut self) {}

    /// By what it would recommend the arm at `index`.
    fn merit(&self, arms: &[Arm<Self::Statistic>], index: usize) -> f64 {
        arms[index].mean()
    }
}

/// Numbers that only [`TrackingRule::note`] changes.
#[derive(Clone, Copy)]
pub struct Notes<const N: usize>(pub [f64; N]);

impl<const N: usize> Default for Notes<N> {
    fn default() -> Self {
        Self([0.0; N])
    }
}

impl<const N: usize> Statistic for Notes<N> {
    #[inline(always)]
    fn observe(&mut self, _: f64, _: f64, _: f64) {}

    fn numbers(&mut self) -> &mut [f64] {
        &mut self.0
    }
}

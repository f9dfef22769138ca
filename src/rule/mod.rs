//! The three shapes a policy can take. Engines and live agents are written against these alone.

mod arm;
pub(crate) mod columns;
mod requirements;
pub(crate) mod setting;

use fearless_simd::Simd;

use crate::error::Result;
use crate::law::{Law, MOST_TERMS};
use crate::math::Lanes;
pub use arm::{Arm, WindowBounds};
use columns::{ArmColumns, Layout};
pub use requirements::{Centring, Mixing, Requirements};
pub use setting::Setting;

/// Each arm draws an independent score from a law of its own statistics; the largest wins.
pub trait ScoreRule: Clone + Send + Sync + 'static {
    type Law: Law;
    /// False for a rule that adds the origin back before it finds a law.
    const SCORES_SHIFT: bool = true;

    fn law(&self, index: usize, arm: &Arm) -> Self::Law;

    /// The terms of [`Self::law`] in each lane, where the rule has them as a vector formula. Those past
    /// the law's own are ignored.
    #[inline(always)]
    fn terms<T: Lanes>(&self, _pulls: T, _sum: T) -> Option<[T; MOST_TERMS]> {
        None
    }

    /// Any of its laws, for the constants that they all share.
    fn example(&self) -> Self::Law {
        self.law(0, &Arm { pulls: 2.0, sum: 1.0, ..Arm::default() })
    }

    /// A law whose [`Law::dip_ceiling`] covers every state within `bounds`. Without one, the
    /// leader is stepped instead of jumped.
    fn weakest(&self, _index: usize, _arm: &Arm, _outlook: &WindowBounds) -> Option<Self::Law> {
        None
    }
}

/// Each arm has an index of its own statistics and of the round; the largest wins.
///
/// An index never falls with the mean or the time term, and never rises with the pulls.
pub trait IndexRule: Clone + Send + Sync + 'static {
    /// The function of the round that indices read, never falling. `None` if they read none.
    fn time_term(&self, _round: f64) -> Option<f64> {
        None
    }

    fn index<T: Lanes>(&self, mean: T, pulls: T, time_term: f64) -> T;

    /// Whether the index is above `bound`, which can be easier to tell than the index.
    #[inline(always)]
    fn exceeds(&self, mean: f64, pulls: f64, time_term: f64, bound: f64) -> bool {
        self.index(mean, pulls, time_term) > bound
    }

    /// False only if an arm's index is surely below `bound`, whatever the rounding.
    #[inline(always)]
    fn reaches(&self, arm: &Arm, time_term: f64, bound: f64) -> bool {
        self.exceeds(arm.mean(), arm.pulls, time_term, bound - 1e-12 * bound.abs() - 1e-300)
    }

    /// Whether the index is the mean plus a term that ignores the mean.
    fn additive(&self) -> bool;

    /// Whether the index reads no time term, or adds a multiple of it to the mean. The vector loop
    /// takes those.
    fn linear(&self) -> bool {
        self.time_term(1.0).is_none()
    }

    #[inline(always)]
    fn time_term_at(&self, round: u64) -> f64 {
        self.time_term(round as i64 as f64).unwrap_or(0.0)
    }

    /// The index of an arm; −∞ while it waits for its first reward.
    #[inline(always)]
    fn index_of(&self, arm: &Arm, time_term: f64) -> f64 {
        if arm.pulls > 0.0 {
            self.index(arm.mean(), arm.pulls, time_term)
        } else {
            f64::NEG_INFINITY
        }
    }
}

/// How a [`JointRule`]'s values choose an arm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Largest,
    InProportion,
}

/// Each arm's value reads the other arms too.
pub trait JointRule: Clone + Send + Sync + 'static {
    const PICK: Pick;
    const READS_ROUND: bool = false;
    /// Whether the values are bounds on the means, and so shift with the rewards.
    const BOUNDS_MEANS: bool = false;
    /// Whether it keeps [`Arm::weighted_sum`], for which rewards must come one by one with their chances.
    const WEIGHS_REWARDS: bool = false;

    /// Fills the columns' values. The padding, and arms that wait for a first reward, get values that
    /// are never picked.
    fn values<S: Simd, L: Layout>(&self, simd: S, columns: &mut ArmColumns, round: f64);

    /// Takes note that a new item holds place `index` from `round` on.
    fn admit(&self, _sheet: &mut ArmColumns, _index: usize, _round: f64) {}

    /// An arm's term in the columns, if that follows from its weighted sum and the memory alone.
    #[inline(always)]
    fn term<T: Lanes>(&self, _credit: T, _memory: T) -> Option<T> {
        None
    }

    /// The memory, for a rule with terms, while this is the best weighted sum.
    #[inline(always)]
    fn shift<T: Lanes>(&self, best_sum: T) -> T {
        best_sum
    }

    /// If chances are those of the terms' proportions, mixed with uniform ones: the share of the latter.
    fn mixing(&self) -> Option<f64> {
        None
    }

    /// What every arm's weighted sum falls by when a reward arrives, given the arm's latest chance.
    #[inline(always)]
    fn baseline<T: Lanes>(&self, _chance: T, _round: f64) -> Option<T> {
        None
    }

    /// What the played arm's weighted sum gains, before that is divided by the chance it had.
    #[inline(always)]
    fn gain<T: Lanes>(&self, reward: T, _toll: T) -> T {
        reward
    }

    /// A bound on the chance that a round goes to another arm, while only the leader's statistics
    /// change and they stay within `bounds`.
    fn escape(&self, _sheet: &mut ArmColumns, _leader: usize, _outlook: &WindowBounds) -> f64 {
        1.0
    }
}

/// A policy: its constants, and the rule that they give in a setting.
pub trait Definition: Send + Sync {
    /// Checks the constants by themselves.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Hands the rule for this setting to `visitor`.
    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output>;
}

/// Receives a policy's rule with its concrete type, so that loops are compiled for it.
pub trait RuleVisitor {
    type Output;

    fn scores<R: ScoreRule>(self, rule: R, requirements: Requirements) -> Result<Self::Output>;
    fn indices<R: IndexRule>(self, rule: R, requirements: Requirements) -> Result<Self::Output>;
    fn joint<R: JointRule>(self, rule: R, requirements: Requirements) -> Result<Self::Output>;
}

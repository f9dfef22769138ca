//! Writing a policy of your own. Engines and live agents are written against these traits alone.
//!
//! A policy is a [`Definition`], which hands its rule to a [`RuleVisitor`]. Pass it to
//! [`Policy::custom`](crate::Policy::custom). `examples/own_policy.rs` shows a whole one.

mod arm;
pub(crate) mod columns;
pub(crate) mod joint;
mod requirements;
pub(crate) mod setting;
pub(crate) mod tracking;

pub use arm::{Arm, SquaredDeviations, Statistic, WindowBounds};
pub use requirements::{Centring, Mixing, Requirements};
pub use setting::Setting;

pub use crate::law::{Beta, Clipped, Normal};
pub use crate::math::Lanes;

use crate::error::Result;
use crate::law::{Law, MOST_TERMS};
use joint::{JointRule, WeightedRule};
use tracking::TrackingRule;

/// Each arm draws an independent score from a law of its own statistics; the largest wins.
pub trait ScoreRule: Clone + Send + Sync + 'static {
    /// [`Normal`] or [`Beta`], perhaps [`Clipped`].
    type Law: Law;
    /// What it keeps of each arm beyond the pulls and their sum.
    type Statistic: Statistic;
    /// False for a rule that adds the origin back before it finds a law.
    const SCORES_SHIFT: bool = true;

    /// The law of the arm at `index`, which has had its first pulls.
    fn law(&self, index: usize, arm: &Arm<Self::Statistic>) -> Self::Law;

    /// The terms of [`Self::law`] in each lane, where the rule has them as a vector formula. Those past
    /// the law's own are ignored. Users' rules need none.
    #[inline(always)]
    fn terms<T: Lanes>(&self, _pulls: T, _sum: T) -> Option<[T; MOST_TERMS]> {
        None
    }

    /// Any of its laws, for the constants that they all share.
    fn example(&self) -> Self::Law {
        self.law(0, &Arm::of(2.0, 1.0, &[]))
    }

    /// A law that falls under a threshold at least as often as that of any state within `bounds`:
    /// the lowest centre and cap, with the present spread. Without one, or with a statistic other
    /// than `()`, the leader is stepped instead of jumped.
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

    /// The index, of one arm or of several at once.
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

    /// The time term, or 0 if there is none.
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
    /// What it makes of the rule.
    type Output;

    /// Takes a rule that draws scores.
    fn scores<R: ScoreRule>(self, rule: R, needs: Requirements) -> Result<Self::Output>;
    /// Takes a rule that computes indices.
    fn indices<R: IndexRule>(self, rule: R, needs: Requirements) -> Result<Self::Output>;
    /// Takes a built-in rule that reads all arms.
    fn joint<R: JointRule>(self, rule: R, needs: Requirements) -> Result<Self::Output>;
    /// Takes a built-in rule that counts selections.
    fn tracking<R: TrackingRule>(self, rule: R, needs: Requirements) -> Result<Self::Output>;
    /// Takes a built-in rule that weighs rewards by their chances.
    fn weighted<R: WeightedRule>(self, rule: R, needs: Requirements) -> Result<Self::Output>;
}

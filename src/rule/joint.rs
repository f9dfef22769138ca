//! Rules under which each arm's value reads the other arms too.

use fearless_simd::Simd;

use super::columns::{ArmColumns, Layout};
use super::{Arm, Statistic, WindowBounds};
use crate::math::{Lanes, exp, rounded};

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

    /// Fills the columns' values. The padding, and arms that wait for a first reward, get values that
    /// are never picked.
    fn values<S: Simd, L: Layout>(&self, simd: S, columns: &mut ArmColumns, round: f64);

    /// Takes note that a new item holds place `index` from `round` on.
    fn admit(&self, _sheet: &mut ArmColumns, _index: usize, _round: f64) {}

    /// A bound on the chance that a round goes to another arm, while only the leader's statistics
    /// change and they stay within `bounds`.
    fn escape(&self, _sheet: &mut ArmColumns, _leader: usize, _outlook: &WindowBounds) -> f64 {
        1.0
    }
}

/// A rule whose values are chances, found from importance-weighted sums of the rewards.
pub trait WeightedRule: JointRule {
    /// What every arm's sum falls by when a reward arrives, given the arm's latest chance.
    #[inline(always)]
    fn baseline<T: Lanes>(&self, _chance: T, _round: f64) -> Option<T> {
        None
    }

    /// What the played arm's sum gains, before that is divided by the chance it had.
    #[inline(always)]
    fn gain<T: Lanes>(&self, reward: T, _baseline: Option<T>) -> T {
        reward
    }

    /// The rule itself, if it is this one, in which a reward moves a single weight.
    #[inline(always)]
    fn as_exponential(&self) -> Option<ExponentialWeights> {
        None
    }
}

/// The importance-weighted estimate of what an arm paid, given the chance that it had.
#[inline(always)]
pub fn importance_weighted<T: Lanes>(gain: T, chance: T) -> T {
    gain / chance
}

/// The statistic of a [`WeightedRule`]. Its chooser adds to it, since that needs the reward's chance.
#[derive(Clone, Copy, Default)]
pub struct WeightedSum(pub f64);

impl Statistic for WeightedSum {
    #[inline(always)]
    fn observe(&mut self, _: f64, _: f64, _: f64) {}

    fn numbers(&mut self) -> &mut [f64] {
        std::slice::from_mut(&mut self.0)
    }

    /// It starts level with the best, or it would never be tried.
    fn joining(others: &[Arm<Self>]) -> Self {
        Self(others.iter().map(|arm| arm.own.0).reduce(f64::max).unwrap_or(0.0))
    }
}

/// Chances in proportion to exp(`rate`·sum), mixed with the share `gamma` of uniform ones.
#[derive(Clone, Copy)]
pub struct ExponentialWeights {
    pub gamma: f64,
    /// γ/K.
    pub rate: f64,
}

impl ExponentialWeights {
    /// exp(±128) is far from overflow, and a coarse shift moves seldom.
    const SHIFT_STEP: f64 = 256.0;

    #[inline(always)]
    pub fn weight<T: Lanes>(&self, weighted_sum: T, shift: T) -> T {
        exp(weighted_sum * self.rate - shift)
    }

    /// The log-sum-exp shift, which is taken from all exponents to keep the weights finite.
    #[inline(always)]
    pub fn shift<T: Lanes>(&self, best_sum: T) -> T {
        rounded(best_sum * (self.rate / Self::SHIFT_STEP)) * Self::SHIFT_STEP
    }
}

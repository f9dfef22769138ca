//! Playing one round: a rule with the caches that make its choice quick.

pub mod boxed;
mod ceilings;
mod joint;
mod literal;
mod maxima;
mod opening;
mod pick;
mod sparse;
mod sum_tree;
mod vector;

pub use ceilings::Ceilings;
pub use joint::{Joint, Weighted};
pub use literal::{Draws, Indices};
pub use opening::{Opening, mixed_arm};
pub use pick::{Best, Leaders, in_proportion, largest};
pub use sum_tree::SumTree;
pub use vector::{FastDraws, FastIndices};

use crate::random::Stream;
use crate::rule::{Arm, Statistic};

/// The arms as a chooser sees them.
pub type Arms<C> = [Arm<<C as Chooser>::Statistic>];

/// Chooses among the arms that have had their first rewards, as one rule would.
pub trait Chooser {
    type Statistic: Statistic;

    /// Takes note that the statistics of arm `index` changed.
    fn refresh(&mut self, arms: &Arms<Self>, index: usize);

    fn choose(&mut self, arms: &Arms<Self>, round: u64, stream: &mut Stream) -> usize;

    /// The chance that the last choice had, for rules that weigh rewards by it.
    #[inline(always)]
    fn chance(&self) -> f64 {
        1.0
    }

    /// Adds a reward to the statistics. Arm `index` must be refreshed before the next choice.
    #[inline(always)]
    fn observe(&mut self, arms: &mut Arms<Self>, index: usize, reward: f64, _chance: f64) {
        arms[index].observe(reward);
    }

    /// Takes note that a new item holds place `index` from `round` on.
    fn admit(&mut self, _index: usize, _round: u64) {}

    /// Drops what past rounds left, so that the next choice follows from the arms alone.
    fn forget(&mut self) {}

    fn refresh_all(&mut self, arms: &Arms<Self>) {
        (0..arms.len()).for_each(|index| self.refresh(arms, index));
    }
}

/// A chooser that keeps what decided its last choice.
pub trait Explained: Chooser {
    /// The score of arm `index` and the cap on it.
    fn explain(&self, index: usize) -> (f64, f64);
}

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
mod top_two;
mod tracking;
mod vector;

pub use ceilings::Ceilings;
pub use joint::{Joint, Weighted};
pub use literal::{Draws, Indices};
pub use opening::{Opening, mixed_arm};
pub use pick::{Best, Leaders, chances_of, in_proportion, largest};
pub use sum_tree::SumTree;
pub use top_two::TopTwo;
pub use tracking::Tracking;
pub use vector::{FastDraws, FastIndices};

use crate::error::Result;
use crate::random::Stream;
use crate::rule::{Arm, Statistic};

/// The arms as a chooser sees them.
pub type Arms<C> = [Arm<<C as Chooser>::Statistic>];

/// Chooses among the arms that have had their first rewards, as one rule would.
pub trait Chooser {
    type Statistic: Statistic;
    /// Whether rewards may be added to the arms as sums, without [`Self::observe`].
    const READS_TOTALS: bool = Arm::<Self::Statistic>::IS_TOTALS;

    /// Takes note that the statistics of arm `index` changed.
    fn refresh(&mut self, arms: &Arms<Self>, index: usize);

    fn choose(&mut self, arms: &Arms<Self>, round: u64, stream: &mut Stream) -> usize;

    /// Rough nanoseconds for one choice, and for [`Self::standing_chances`] if it has those.
    fn batch_costs(&self, _arms: usize) -> Option<(f64, f64)> {
        None
    }

    /// The chance of each arm of `among`, in every round until a reward arrives.
    fn standing_chances(&mut self, _arms: &Arms<Self>, _among: &[usize]) -> Result<Vec<f64>> {
        unreachable!("they are asked for only if they have a cost")
    }

    /// Takes note that an arm was played, by its own choice or not.
    #[inline(always)]
    fn note(&mut self, _arms: &mut Arms<Self>, _index: usize, _stream: &mut Stream) {}

    /// By what it would recommend the arm at `index`: the largest wins.
    fn merit(&self, arms: &Arms<Self>, index: usize) -> f64 {
        arms[index].mean()
    }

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

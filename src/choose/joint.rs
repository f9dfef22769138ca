//! Choosing by a rule whose values read all arms.

use super::{Chooser, Explained, in_proportion, largest};
use crate::math::Column;
use crate::random::Stream;
use crate::rule::columns::ArmColumns;
use crate::rule::{Arm, JointRule, Pick, WindowBounds};

pub struct Joint<R> {
    rule: R,
    columns: ArmColumns,
    /// The round of the values, the arm that was chosen last, and the chance it had.
    round: f64,
    pub last: usize,
    chance: f64,
}

impl<R: JointRule> Joint<R> {
    pub fn new(rule: R, arms: usize) -> Self {
        Self { rule, columns: ArmColumns::new(arms), round: 1.0, last: 0, chance: 1.0 }
    }

    #[inline(always)]
    pub fn values(&mut self, round: u64) -> &Column {
        self.round = round as i64 as f64;
        self.columns.evaluate(&self.rule, self.round)
    }

    /// Drops what past rounds left, so that the next values follow from the arms alone.
    pub fn forget(&mut self) {
        if R::READS_ROUND {
            self.columns.memory.fill(f64::NEG_INFINITY);
        }
    }

    pub fn has_baselines(&self) -> bool {
        self.rule.baseline(0.0, self.round).is_some()
    }

    /// What the played arm's weighted sum gains, before that is divided by the chance it had.
    #[inline(always)]
    pub fn gain(&self, index: usize, reward: f64) -> f64 {
        self.rule
            .gain(reward, self.rule.baseline(self.columns.values[index], self.round).unwrap_or(0.0))
    }

    /// Takes from every arm's weighted sum what so many rewards do, at the latest chances.
    #[inline(always)]
    pub fn take_baselines(&mut self, arms: &mut [Arm], rewards: f64) {
        if self.has_baselines() {
            let ArmColumns { values, weighted_sums, .. } = &mut self.columns;
            for ((arm, weighted_sum), &chance) in
                arms.iter_mut().zip(&mut **weighted_sums).zip(&**values)
            {
                arm.weighted_sum -= rewards * self.rule.baseline(chance, self.round).unwrap_or(0.0);
                *weighted_sum = arm.weighted_sum;
            }
        }
    }

    pub fn escape(&mut self, leader: usize, bounds: &WindowBounds) -> f64 {
        self.rule.escape(&mut self.columns, leader, bounds)
    }
}

impl<R: JointRule> Chooser for Joint<R> {
    #[inline(always)]
    fn refresh(&mut self, arms: &[Arm], index: usize) {
        self.columns.set(index, &arms[index]);
    }

    #[inline(always)]
    fn choose(&mut self, _: &[Arm], round: u64, stream: &mut Stream) -> usize {
        let values = self.values(round);
        self.last = match R::PICK {
            Pick::Largest => largest(values, stream),
            Pick::InProportion => in_proportion(values, stream),
        };
        if R::WEIGHS_REWARDS {
            self.chance = self.columns.values[self.last];
        }
        self.last
    }

    fn admit(&mut self, index: usize, round: u64) {
        self.rule.admit(&mut self.columns, index, round as f64);
    }

    #[inline(always)]
    fn chance(&self) -> f64 {
        self.chance
    }

    #[inline(always)]
    fn weigh(&mut self, arms: &mut [Arm], index: usize, reward: f64, chance: f64) {
        if R::WEIGHS_REWARDS {
            arms[index].weighted_sum += self.gain(index, reward) / chance;
            self.take_baselines(arms, 1.0);
        }
    }
}

impl<R: JointRule> Explained for Joint<R> {
    fn explain(&self, index: usize) -> (f64, f64) {
        (self.columns.values[index], f64::INFINITY)
    }
}

//! Choosing by a rule whose values read all arms.

use super::{Arms, Chooser, Explained, chances_of, in_proportion, largest};
use crate::cost;
use crate::error::Result;
use crate::math::Column;
use crate::random::Stream;
use crate::rule::columns::ArmColumns;
use crate::rule::joint::{JointRule, Pick, WeightedRule, WeightedSum, importance_weighted};
use crate::rule::{Arm, WindowBounds};

pub struct Joint<R> {
    rule: R,
    columns: ArmColumns,
    /// The round of the values, and the arm that was chosen last.
    round: f64,
    pub last: usize,
}

impl<R: JointRule> Joint<R> {
    pub fn new(rule: R, arms: usize) -> Self {
        Self { rule, columns: ArmColumns::new(arms), round: 1.0, last: 0 }
    }

    #[inline(always)]
    pub fn values(&mut self, round: u64) -> &Column {
        self.round = round as i64 as f64;
        self.columns.evaluate(&self.rule, self.round)
    }

    pub fn escape(&mut self, leader: usize, bounds: &WindowBounds) -> f64 {
        self.rule.escape(&mut self.columns, leader, bounds)
    }
}

impl<R: JointRule> Chooser for Joint<R> {
    type Statistic = ();

    #[inline(always)]
    fn refresh(&mut self, arms: &[Arm], index: usize) {
        self.columns.set(index, &arms[index], 0.0);
    }

    #[inline(always)]
    fn choose(&mut self, _: &[Arm], round: u64, stream: &mut Stream) -> usize {
        let values = self.values(round);
        self.last = match R::PICK {
            Pick::Largest => largest(values, stream),
            Pick::InProportion => in_proportion(values, stream),
        };
        self.last
    }

    fn forget(&mut self) {
        if R::READS_ROUND {
            self.columns.memory.fill(f64::NEG_INFINITY);
        }
    }

    fn batch_costs(&self, arms: usize) -> Option<(f64, f64)> {
        (!R::READS_ROUND).then(|| (cost::index_round(arms, false), cost::closed_form(arms)))
    }

    fn standing_chances(&mut self, _: &[Arm], among: &[usize]) -> Result<Vec<f64>> {
        let values = self.values(1);
        Ok(chances_of(R::PICK, among.iter().map(|&index| values[index]).collect()))
    }

    fn admit(&mut self, index: usize, round: u64) {
        self.rule.admit(&mut self.columns, index, round as f64);
    }
}

impl<R: JointRule> Explained for Joint<R> {
    fn explain(&self, index: usize) -> (f64, f64) {
        (self.columns.values[index], f64::INFINITY)
    }
}

/// The same for a rule that weighs rewards by their chances.
pub struct Weighted<R>(pub Joint<R>);

impl<R: WeightedRule> Weighted<R> {
    /// The baseline of an arm at its latest chance.
    #[inline(always)]
    pub fn baseline(&self, index: usize) -> Option<f64> {
        self.0.rule.baseline(self.0.columns.values[index], self.0.round)
    }

    /// What a reward that had this chance adds to the sum of its arm.
    #[inline(always)]
    pub fn increment(&self, index: usize, reward: f64, chance: f64) -> f64 {
        importance_weighted(self.0.rule.gain(reward, self.baseline(index)), chance)
    }

    /// Takes from every arm's sum what so many rewards do, at the latest chances.
    #[inline(always)]
    pub fn take_baselines<'a>(&mut self, sums: impl Iterator<Item = &'a mut f64>, rewards: f64) {
        let Joint { rule, columns: ArmColumns { values, weighted_sums, .. }, round, .. } =
            &mut self.0;
        for ((sum, copy), &chance) in sums.zip(&mut **weighted_sums).zip(&**values) {
            let Some(baseline) = rule.baseline(chance, *round) else { break };
            *sum -= rewards * baseline;
            *copy = *sum;
        }
    }
}

impl<R: WeightedRule> Chooser for Weighted<R> {
    type Statistic = WeightedSum;

    #[inline(always)]
    fn refresh(&mut self, arms: &Arms<Self>, index: usize) {
        self.0.columns.set(index, &arms[index], arms[index].own.0);
    }

    #[inline(always)]
    fn choose(&mut self, _: &Arms<Self>, round: u64, stream: &mut Stream) -> usize {
        self.0.choose(&[], round, stream)
    }

    fn forget(&mut self) {
        self.0.forget();
    }

    #[inline(always)]
    fn chance(&self) -> f64 {
        self.0.columns.values[self.0.last]
    }

    #[inline(always)]
    fn observe(&mut self, arms: &mut Arms<Self>, index: usize, reward: f64, chance: f64) {
        arms[index].own.0 += self.increment(index, reward, chance);
        self.take_baselines(arms.iter_mut().map(|arm| &mut arm.own.0), 1.0);
        arms[index].observe(reward);
    }
}

impl<R: WeightedRule> Explained for Weighted<R> {
    fn explain(&self, index: usize) -> (f64, f64) {
        self.0.explain(index)
    }
}

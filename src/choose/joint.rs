//! Choosing by a rule whose values read all arms.

use super::{Chooser, Explained, in_proportion, largest};
use crate::math::Column;
use crate::policy::rule::{Arm, JointRule, Outlook, Pick};
use crate::policy::sheet::Sheet;
use crate::random::Stream;

pub struct Joint<R> {
    rule: R,
    sheet: Sheet,
    /// The round of the values, the arm that was chosen last, and the chance it had.
    round: f64,
    pub last: usize,
    chance: f64,
}

impl<R: JointRule> Joint<R> {
    pub fn new(rule: R, arms: usize) -> Self {
        Self { rule, sheet: Sheet::new(arms), round: 1.0, last: 0, chance: 1.0 }
    }

    #[inline(always)]
    pub fn values(&mut self, round: u64) -> &Column {
        self.round = round as i64 as f64;
        self.sheet.evaluate(&self.rule, self.round)
    }

    /// Drops what past rounds left, so that the next values follow from the arms alone.
    pub fn forget(&mut self) {
        if R::READS_ROUND {
            self.sheet.memory.fill(f64::NEG_INFINITY);
        }
    }

    pub fn has_tolls(&self) -> bool {
        self.rule.toll(0.0, self.round).is_some()
    }

    /// What the played arm's credit gains, before that is divided by the chance it had.
    #[inline(always)]
    pub fn gain(&self, index: usize, reward: f64) -> f64 {
        self.rule.gain(reward, self.rule.toll(self.sheet.values[index], self.round).unwrap_or(0.0))
    }

    /// Takes from every arm's credit what so many rewards do, at the latest chances.
    #[inline(always)]
    pub fn take_tolls(&mut self, arms: &mut [Arm], rewards: f64) {
        if self.has_tolls() {
            let Sheet { values, credits, .. } = &mut self.sheet;
            for ((arm, credit), &chance) in arms.iter_mut().zip(&mut **credits).zip(&**values) {
                arm.credit -= rewards * self.rule.toll(chance, self.round).unwrap_or(0.0);
                *credit = arm.credit;
            }
        }
    }

    pub fn escape(&mut self, leader: usize, outlook: &Outlook) -> f64 {
        self.rule.escape(&mut self.sheet, leader, outlook)
    }
}

impl<R: JointRule> Chooser for Joint<R> {
    #[inline(always)]
    fn refresh(&mut self, arms: &[Arm], index: usize) {
        self.sheet.set(index, &arms[index]);
    }

    #[inline(always)]
    fn choose(&mut self, _: &[Arm], round: u64, stream: &mut Stream) -> usize {
        let values = self.values(round);
        self.last = match R::PICK {
            Pick::Largest => largest(values, stream),
            Pick::InProportion => in_proportion(values, stream),
        };
        if R::WEIGHS_REWARDS {
            self.chance = self.sheet.values[self.last];
        }
        self.last
    }

    fn admit(&mut self, index: usize, round: u64) {
        self.rule.admit(&mut self.sheet, index, round as f64);
    }

    #[inline(always)]
    fn chance(&self) -> f64 {
        self.chance
    }

    #[inline(always)]
    fn credit(&mut self, arms: &mut [Arm], index: usize, reward: f64, chance: f64) {
        if R::WEIGHS_REWARDS {
            arms[index].credit += self.gain(index, reward) / chance;
            self.take_tolls(arms, 1.0);
        }
    }
}

impl<R: JointRule> Explained for Joint<R> {
    fn explain(&self, index: usize) -> (f64, f64) {
        (self.sheet.values[index], f64::INFINITY)
    }
}

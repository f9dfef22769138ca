//! Choosing by a rule that counts selections.

use super::{Arms, Chooser, Explained, largest};
use crate::math::Column;
use crate::random::Stream;
use crate::rule::tracking::TrackingRule;

pub struct Tracking<R> {
    rule: R,
    first_pulls: f64,
    priorities: Column,
}

impl<R: TrackingRule> Tracking<R> {
    pub fn new(rule: R, first_pulls: f64, arms: usize) -> Self {
        Self { rule, first_pulls, priorities: Column::filled(arms, f64::NEG_INFINITY) }
    }

    #[inline(always)]
    fn prioritise(&mut self, arms: &Arms<Self>) {
        self.rule.priorities(arms, &mut self.priorities);
        for (priority, arm) in self.priorities.iter_mut().zip(arms) {
            let waits = arm.pulls < self.first_pulls;
            *priority = if waits { f64::NEG_INFINITY } else { priority.max(f64::MIN) };
        }
    }

    pub fn priorities_afresh(&mut self, arms: &Arms<Self>, among: &[usize]) -> Vec<f64> {
        self.forget();
        self.prioritise(arms);
        among.iter().map(|&index| self.priorities[index]).collect()
    }
}

impl<R: TrackingRule> Chooser for Tracking<R> {
    type Statistic = R::Statistic;

    fn refresh(&mut self, _: &Arms<Self>, _: usize) {}

    #[inline(always)]
    fn choose(&mut self, arms: &Arms<Self>, _: u64, stream: &mut Stream) -> usize {
        self.prioritise(arms);
        largest(&self.priorities, stream)
    }

    #[inline(always)]
    fn note(&mut self, arms: &mut Arms<Self>, index: usize, stream: &mut Stream) {
        self.rule.note(arms, index, stream);
    }

    fn merit(&self, arms: &Arms<Self>, index: usize) -> f64 {
        self.rule.merit(arms, index)
    }

    fn forget(&mut self) {
        self.rule.forget();
    }
}

impl<R: TrackingRule> Explained for Tracking<R> {
    fn explain(&self, index: usize) -> (f64, f64) {
        (self.priorities[index], f64::INFINITY)
    }
}

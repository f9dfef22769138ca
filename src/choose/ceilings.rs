//! The largest index without computing them all.
//!
//! Indices rise with the round, so their values at the end of an epoch bound them throughout it.
//! Only arms whose bound reaches the best exact index need an exact one.

use super::Chooser;
use super::maxima::Maxima;
use crate::random::{NEVER, Stream};
use crate::rule::{Arm, IndexRule};

pub struct Ceilings<R> {
    pub rule: R,
    /// The indices themselves, if they read no time term.
    pub ceilings: Maxima,
    /// The last round of the epoch, and its time term.
    pub epoch_end: u64,
    time_term: f64,
    candidates: Vec<usize>,
}

impl<R: IndexRule> Ceilings<R> {
    pub fn new(rule: R, arms: usize) -> Self {
        let epoch_end = if rule.time_term(1.0).is_some() { 0 } else { NEVER };
        let ceilings = Maxima::new(arms);
        Self { rule, ceilings, epoch_end, time_term: 0.0, candidates: Vec::new() }
    }

    /// Leaves an arm out until it is refreshed.
    pub fn withdraw(&mut self, index: usize) {
        self.ceilings.set(index, f64::NEG_INFINITY);
    }

    /// A bound on every index until the epoch ends.
    #[inline]
    pub fn highest(&mut self) -> f64 {
        self.ceilings.largest()
    }

    /// The largest index at a time term within the epoch.
    pub fn highest_at(&mut self, arms: &[Arm], time_term: f64) -> f64 {
        let highest = self.highest();
        if time_term < self.time_term && highest > f64::NEG_INFINITY {
            self.search(arms, time_term)
        } else {
            highest
        }
    }

    /// Returns the largest index, and leaves the arms that have it as the candidates, in order.
    #[inline(always)]
    fn search(&mut self, arms: &[Arm], time_term: f64) -> f64 {
        let top = self.ceilings.places_from(None, &mut self.candidates);
        let first = self.candidates[0];
        let reached = self.rule.index_of(&arms[first], time_term);
        self.ceilings.places_from(Some(reached.min(top)), &mut self.candidates);
        let (mut highest, mut ties) = (reached, 0);
        let mut holder = &arms[first];
        for place in 0..self.candidates.len() {
            let (arm, statistics) = (self.candidates[place], &arms[self.candidates[place]]);
            // Among many arms most candidates tie or fall short, which is cheaper to tell than their index.
            let index = if (statistics.pulls, statistics.sum) == (holder.pulls, holder.sum) {
                highest
            } else if self.rule.additive() || self.rule.reaches(statistics, time_term, highest) {
                self.rule.index_of(statistics, time_term)
            } else {
                continue;
            };
            holder = if index > highest { statistics } else { holder };
            ties = if index > highest { 0 } else { ties };
            highest = highest.max(index);
            self.candidates[ties] = arm;
            ties += usize::from(index == highest);
        }
        self.candidates.truncate(ties);
        highest
    }
}

impl<R: IndexRule> Chooser for Ceilings<R> {
    type Statistic = ();

    #[inline(always)]
    fn refresh(&mut self, arms: &[Arm], index: usize) {
        self.ceilings.set(index, self.rule.index_of(&arms[index], self.time_term));
    }

    #[inline]
    fn choose(&mut self, arms: &[Arm], round: u64, stream: &mut Stream) -> usize {
        if self.epoch_end == NEVER {
            return self.ceilings.pick(stream);
        }
        if round > self.epoch_end {
            // Longer epochs renew less often, but leave more arms to compute exactly.
            self.epoch_end = round + 8 + round / if self.rule.additive() { 256 } else { 64 };
            self.time_term = self.rule.time_term_at(self.epoch_end);
            self.refresh_all(arms);
        }
        self.search(arms, self.rule.time_term_at(round));
        match *self.candidates {
            [only] => only,
            _ => self.candidates[stream.below(self.candidates.len())],
        }
    }
}

//! The algorithms as printed: every arm's score, every round.

use super::{Arms, Best, Chooser, Explained};
use crate::law::Law;
use crate::random::Stream;
use crate::rule::{Arm, IndexRule, ScoreRule};

/// Draws a score from each arm's law.
pub struct Draws<R: ScoreRule> {
    rule: R,
    first_pulls: f64,
    laws: Vec<Option<R::Law>>,
    scores: Vec<f64>,
}

impl<R: ScoreRule> Draws<R> {
    pub fn new(rule: R, first_pulls: f64, arms: usize) -> Self {
        Self { rule, first_pulls, laws: vec![None; arms], scores: vec![f64::NAN; arms] }
    }
}

impl<R: ScoreRule> Chooser for Draws<R> {
    type Statistic = R::Statistic;

    #[inline(always)]
    fn refresh(&mut self, arms: &Arms<Self>, index: usize) {
        let arm = &arms[index];
        self.laws[index] = (arm.pulls >= self.first_pulls).then(|| self.rule.law(index, arm));
    }

    fn choose(&mut self, _: &Arms<Self>, _: u64, stream: &mut Stream) -> usize {
        let mut best = Best::above(f64::NEG_INFINITY);
        for (index, (law, score)) in self.laws.iter().zip(&mut self.scores).enumerate() {
            *score = match law {
                Some(law) => law.draw(stream),
                None => f64::NAN,
            };
            best.offer(index, *score, stream);
        }
        best.winner()
    }
}

impl<R: ScoreRule> Explained for Draws<R> {
    fn explain(&self, index: usize) -> (f64, f64) {
        (self.scores[index], self.laws[index].map_or(f64::NAN, |law| law.outline().cap))
    }
}

/// Computes each arm's index.
pub struct Indices<R> {
    rule: R,
    indices: Vec<f64>,
}

impl<R: IndexRule> Indices<R> {
    pub fn new(rule: R, arms: usize) -> Self {
        Self { rule, indices: vec![f64::NAN; arms] }
    }
}

impl<R: IndexRule> Chooser for Indices<R> {
    type Statistic = ();

    fn refresh(&mut self, _: &[Arm], _: usize) {}

    fn choose(&mut self, arms: &[Arm], round: u64, stream: &mut Stream) -> usize {
        let time_term = self.rule.time_term_at(round);
        let mut best = Best::above(f64::NEG_INFINITY);
        for (place, (arm, index)) in arms.iter().zip(&mut self.indices).enumerate() {
            *index = self.rule.index_of(arm, time_term);
            best.offer(place, *index, stream);
        }
        best.winner()
    }
}

impl<R: IndexRule> Explained for Indices<R> {
    fn explain(&self, index: usize) -> (f64, f64) {
        (self.indices[index], f64::INFINITY)
    }
}

//! Scores that are mostly a point: only the few arms that are to be drawn are visited.

use super::{Arms, Chooser, largest};
use crate::cost;
use crate::law::{Law, MOST_TERMS};
use crate::math::Column;
use crate::random::{Stream, mean_wait, whole_rounds};
use crate::rule::ScoreRule;

pub struct Sparse<R> {
    pub rule: R,
    first_pulls: f64,
    mean_skip: f64,
    /// Each arm's point, except within a round; −∞ for those that take no part.
    scores: Column,
    /// This round's drawn arms, with their points.
    drawn: Vec<(usize, f64)>,
    /// Rough nanoseconds a round.
    pub cost: f64,
}

impl<R: ScoreRule> Sparse<R> {
    /// None unless few arms are drawn.
    pub fn new(rule: &R, first_pulls: f64, arms: usize) -> Option<Self> {
        let (chance, law) = rule
            .example()
            .when_drawn()
            .filter(|&(chance, _)| chance <= cost::MOST_SPARSE_CHANCE)?;
        Some(Self {
            rule: rule.clone(),
            first_pulls,
            mean_skip: mean_wait(chance),
            scores: Column::filled(arms, f64::NEG_INFINITY),
            drawn: Vec::new(),
            cost: cost::sparse_round(arms, chance, law.draw_cost()),
        })
    }
}

impl<R: ScoreRule> Chooser for Sparse<R> {
    type Statistic = R::Statistic;

    #[inline(always)]
    fn refresh(&mut self, arms: &Arms<Self>, index: usize) {
        let mut terms = [f64::NEG_INFINITY; MOST_TERMS];
        if arms[index].pulls >= self.first_pulls {
            self.rule.law(index, &arms[index]).write_terms(&mut terms);
        }
        self.scores[index] = terms[R::Law::TERMS - 1];
    }

    fn choose(&mut self, arms: &Arms<Self>, _: u64, stream: &mut Stream) -> usize {
        let mut next = whole_rounds(stream.exponential() * self.mean_skip);
        while next < arms.len() as u64 {
            let (index, arm) = (next as usize, &arms[next as usize]);
            if arm.pulls >= self.first_pulls
                && let Some((_, law)) = self.rule.law(index, arm).when_drawn()
            {
                self.drawn
                    .push((index, std::mem::replace(&mut self.scores[index], law.draw(stream))));
            }
            next += 1 + whole_rounds(stream.exponential() * self.mean_skip);
        }
        let winner = largest(&self.scores, stream);
        self.drawn.drain(..).for_each(|(index, point)| self.scores[index] = point);
        winner
    }
}

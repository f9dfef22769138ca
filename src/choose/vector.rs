//! The vector loop: the scores of eight arms at a time.

use fearless_simd::{dispatch, prelude::*};

use super::pick::Leaders;
use super::sparse::Sparse;
use super::{Arms, Ceilings, Chooser, Draws, chances_of};
use crate::cost;
use crate::error::Result;
use crate::law::chances::exact_winning_chances;
use crate::law::{Law, MOST_TERMS};
use crate::math::{Aligned, Column, Vector, WIDTH, aligned, simd_level};
use crate::random::{OneRun, Stream};
use crate::rule::joint::Pick;
use crate::rule::{Arm, IndexRule, ScoreRule};

/// Every arm's law as vectors of its terms.
pub struct Board<R: ScoreRule> {
    rule: R,
    first_pulls: f64,
    example: R::Law,
    /// For each eight arms: their terms, then 0 for those that take part and −∞ for the others.
    rows: Aligned<[f64; WIDTH]>,
    scores: Column,
}

impl<R: ScoreRule> Board<R> {
    const STRIDE: usize = R::Law::TERMS + 1;

    fn new(rule: R, first_pulls: f64, arms: usize) -> Self {
        let example = rule.example();
        let mut row = [f64::NEG_INFINITY; MOST_TERMS + 1];
        example.write_terms(&mut row);
        let rows = aligned(
            (0..Self::STRIDE * arms.div_ceil(WIDTH))
                .map(|place| [row[place % Self::STRIDE]; WIDTH]),
        );
        Self { rule, first_pulls, example, rows, scores: Column::filled(arms, f64::NEG_INFINITY) }
    }

    #[inline(always)]
    fn set(&mut self, index: usize, arm: &Arm<R::Statistic>) {
        let rows = &mut self.rows[index / WIDTH * Self::STRIDE..][..Self::STRIDE];
        if arm.pulls < self.first_pulls {
            return rows[R::Law::TERMS][index % WIDTH] = f64::NEG_INFINITY;
        }
        let mut terms = [0.0; MOST_TERMS + 1];
        self.rule.law(index, arm).write_terms(&mut terms);
        rows.iter_mut().zip(terms).for_each(|(row, term)| row[index % WIDTH] = term);
    }

    #[inline(always)]
    fn choose<S: Simd>(&mut self, simd: S, stream: &mut Stream) -> usize {
        let mut leaders = Leaders::new(simd);
        let mut left = self.scores.len();
        for (rows, scores) in
            self.rows.chunks_exact(Self::STRIDE).zip(self.scores.chunks.iter_mut())
        {
            let mut noise =
                OneRun { reached: Some(leaders.top), simd, stream, count: left.min(WIDTH) };
            left -= noise.count;
            let score = self.example.draw_lanes(simd, rows, &mut noise)
                + Vector::simd_from(simd, rows[R::Law::TERMS]);
            *scores = *score;
            leaders.offer(score);
        }
        leaders.pick(&self.scores, stream).0
    }
}

/// The quickest way to draw every arm's score.
pub enum FastDraws<R: ScoreRule> {
    Vector(Board<R>),
    Sparse(Sparse<R>),
    Scalar(Draws<R>),
}

impl<R: ScoreRule> FastDraws<R> {
    pub fn new(rule: R, first_pulls: f64, arms: usize) -> Self {
        // The others ask for an example law, and a user's rule must see only real statistics.
        if !R::Law::HAS_VECTOR_FORM {
            Self::Scalar(Draws::new(rule, first_pulls, arms))
        } else if let Some(sparse) = Sparse::new(&rule, first_pulls, arms) {
            Self::Sparse(sparse)
        } else {
            Self::Vector(Board::new(rule, first_pulls, arms))
        }
    }

    /// Rough nanoseconds a round.
    pub fn cost(&self, arms: usize) -> f64 {
        match self {
            Self::Vector(board) => {
                cost::vector_round(arms.next_multiple_of(WIDTH), board.example.draw_cost())
            }
            Self::Sparse(sparse) => sparse.cost,
            Self::Scalar(_) => cost::scalar_round(arms),
        }
    }
}

impl<R: ScoreRule> Chooser for FastDraws<R> {
    type Statistic = R::Statistic;

    #[inline(always)]
    fn refresh(&mut self, arms: &Arms<Self>, index: usize) {
        match self {
            Self::Vector(board) => board.set(index, &arms[index]),
            Self::Sparse(sparse) => sparse.refresh(arms, index),
            Self::Scalar(draws) => draws.refresh(arms, index),
        }
    }

    #[inline(always)]
    fn choose(&mut self, arms: &Arms<Self>, round: u64, stream: &mut Stream) -> usize {
        match self {
            Self::Vector(board) => dispatch!(simd_level(), simd => board.choose(simd, stream)),
            Self::Sparse(sparse) => sparse.choose(arms, round, stream),
            Self::Scalar(draws) => draws.choose(arms, round, stream),
        }
    }

    fn batch_costs(&self, arms: usize) -> Option<(f64, f64)> {
        let has_parts = !matches!(self, Self::Scalar(_)) && arms <= cost::MOST_QUADRATURE_ARMS;
        has_parts.then(|| (self.cost(arms), cost::quadrature(arms)))
    }

    fn standing_chances(&mut self, arms: &Arms<Self>, among: &[usize]) -> Result<Vec<f64>> {
        let (Self::Vector(Board { rule, .. }) | Self::Sparse(Sparse { rule, .. })) = self else {
            unreachable!("scalar draws give no cost");
        };
        let laws = among.iter().filter_map(|&index| rule.law(index, &arms[index]).parts());
        exact_winning_chances(&Vec::from_iter(laws))
    }
}

/// Every arm's index, found afresh in each round.
pub struct Lines {
    starts: Column,
    /// The index's slope in the time term if it is linear, and otherwise the pulls.
    slopes: Column,
    indices: Column,
}

impl Lines {
    fn choose(&mut self, rule: &impl IndexRule, time_term: f64, stream: &mut Stream) -> usize {
        dispatch!(simd_level(), simd => {
            let mut leaders = Leaders::new(simd);
            let lines = self.starts.chunks.iter().zip(self.slopes.chunks.iter());
            for (indices, (&start, &slope)) in self.indices.chunks.iter_mut().zip(lines) {
                let (start, slope) = (Vector::simd_from(simd, start), Vector::simd_from(simd, slope));
                let index = if rule.linear() { slope * time_term + start } else { rule.index(start, slope, time_term) };
                *indices = *index;
                leaders.offer(index);
            }
            leaders.pick(&self.indices, stream).0
        })
    }
}

/// The quickest way to find the largest index.
pub enum FastIndices<R> {
    Vector(R, Lines),
    Bounded(Ceilings<R>),
}

impl<R: IndexRule> FastIndices<R> {
    pub fn new(rule: R, arms: usize) -> Self {
        let most_arms = cost::most_vector_indices(rule.linear());
        if !rule.additive() || rule.time_term(1.0).is_none() || arms > most_arms {
            return Self::Bounded(Ceilings::new(rule, arms));
        }
        let (starts, slopes) = (Column::filled(arms, f64::NEG_INFINITY), Column::filled(arms, 1.0));
        Self::Vector(rule, Lines { indices: starts.clone(), starts, slopes })
    }

    /// Rough nanoseconds a round, unless a round can take far longer than one of skipping.
    pub fn cost(&self, arms: usize) -> Option<f64> {
        match self {
            Self::Vector(rule, _) => Some(cost::index_round(arms, rule.linear())),
            Self::Bounded(Ceilings { rule, .. }) => {
                (rule.linear() && rule.additive()).then(|| cost::index_round(arms, true))
            }
        }
    }
}

impl<R: IndexRule> Chooser for FastIndices<R> {
    type Statistic = ();

    #[inline(always)]
    fn refresh(&mut self, arms: &[Arm], index: usize) {
        let arm = &arms[index];
        match self {
            Self::Vector(rule, lines) => {
                lines.starts[index] = if arm.pulls > 0.0 { arm.mean() } else { f64::NEG_INFINITY };
                let pulls = arm.pulls.max(1.0);
                lines.slopes[index] =
                    if rule.linear() { rule.index(0.0, pulls, 1.0) } else { pulls };
            }
            Self::Bounded(ceilings) => ceilings.refresh(arms, index),
        }
    }

    #[inline(always)]
    fn choose(&mut self, arms: &[Arm], round: u64, stream: &mut Stream) -> usize {
        match self {
            Self::Vector(rule, lines) => lines.choose(rule, rule.time_term_at(round), stream),
            Self::Bounded(ceilings) => ceilings.choose(arms, round, stream),
        }
    }

    fn batch_costs(&self, arms: usize) -> Option<(f64, f64)> {
        let stands =
            matches!(self, Self::Bounded(bounded) if bounded.rule.time_term(1.0).is_none());
        stands.then(|| (cost::index_round(arms, true), cost::closed_form(arms)))
    }

    fn standing_chances(&mut self, arms: &[Arm], among: &[usize]) -> Result<Vec<f64>> {
        let (Self::Vector(rule, _) | Self::Bounded(Ceilings { rule, .. })) = self;
        let indices = among.iter().map(|&index| rule.index_of(&arms[index], 0.0));
        Ok(chances_of(Pick::Largest, indices.collect()))
    }
}

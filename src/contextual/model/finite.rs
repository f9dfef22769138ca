//! A finite set of hypotheses, weighed by Bayes' rule or, as experts, by the rewards of their advice.

use std::sync::Arc;

use fearless_simd::{dispatch, prelude::*};

use super::link::{log_loss, sigmoid};
use super::{Blocks, Lazy, Model, Need, Observation, Pace, ScoreLaw, check_saved};
use crate::choose::in_proportion;
use crate::contextual::rows::{Rows, Shape, total};
use crate::contextual::weight_matrix::{Cell, WeightMatrix};
use crate::error::{Error, Result};
use crate::math::{Column, Vector, exp, simd_level};
use crate::random::Stream;

/// The log weight of what cannot be. Unlike −∞, it can be saved.
const IMPOSSIBLE: f64 = -1e300;

/// What a reward adds to the log weight of a hypothesis.
#[derive(Clone, Copy, Debug)]
pub enum Evidence {
    /// The log likelihood of normal noise with this deviation.
    Gaussian(f64),
    /// The log likelihood under a logistic link.
    Bernoulli,
    /// This rate times the importance-weighted reward of its advice. Predictions are then each
    /// arm's share of the weighted advice.
    Advice(f64),
    /// The reward of its advice. Predictions are each arm's share of the leaders' advice.
    Leader,
}

impl Evidence {
    pub fn follows_advice(self) -> bool {
        matches!(self, Self::Advice(_) | Self::Leader)
    }
}

#[derive(Clone)]
pub struct Finite {
    shape: Shape,
    evidence: Evidence,
    /// For each vector of weights, its value under every hypothesis.
    matrices: Arc<[WeightMatrix]>,
    /// The largest is zero.
    log_weights: Column,
    weights: Column,
    /// For each arm, its share of the advice of one group of hypotheses.
    advice: Vec<Cell>,
}

impl Finite {
    pub fn new(
        shape: Shape,
        evidence: Evidence,
        matrices: Arc<[WeightMatrix]>,
        prior: &[f64],
    ) -> Self {
        let mut log_weights = Column::filled(prior.len(), IMPOSSIBLE);
        for (log_weight, &weight) in log_weights.iter_mut().zip(prior) {
            *log_weight = match evidence {
                _ if weight == 0.0 => IMPOSSIBLE,
                Evidence::Leader => 0.0,
                _ => libm::log(weight),
            };
        }
        let (weights, advice) = (log_weights.clone(), vec![Cell::default(); shape.arms]);
        let mut model = Self { shape, evidence, matrices, log_weights, weights, advice };
        dispatch!(simd_level(), simd => model.reweigh(simd));
        model
    }

    #[inline(always)]
    fn reweigh<S: Simd>(&mut self, simd: S) {
        let top = self.log_weights.largest(simd);
        for (logs, weights) in
            self.log_weights.chunks.iter_mut().zip(self.weights.chunks.iter_mut())
        {
            let shifted = Vector::simd_from(simd, *logs) - top;
            *logs = *shifted;
            *weights = match self.evidence {
                Evidence::Leader => *indicator(shifted, Vector::splat(simd, 0.0)),
                // Most hypotheses soon have no weight left, and need no exponential.
                _ if shifted.simd_lt(-708.0).all_true() => Cell::default().0,
                _ => *exp(shifted),
            };
        }
    }

    #[inline(always)]
    fn scores<S: Simd>(&self, simd: S, group: usize, context: Rows, arm: usize) -> Vector<S> {
        self.matrices[self.shape.vector_of(arm)].group(simd, group, context.of(arm))
    }

    /// Each hypothesis advises its best offered arm, and splits its advice among ties.
    #[inline(always)]
    fn advise<S: Simd>(&mut self, simd: S, group: usize, context: Rows, offered: &[bool]) {
        let lowest = Vector::splat(simd, f64::NEG_INFINITY);
        let (mut top, mut ties) = (lowest, Vector::splat(simd, 0.0));
        for arm in 0..self.shape.arms {
            let barred = offered.get(arm) == Some(&false);
            let scores = if barred { lowest } else { self.scores(simd, group, context, arm) };
            self.advice[arm].0 = *scores;
            top = top.max(scores);
        }
        for cell in &self.advice {
            ties += indicator(cell.load(simd), top);
        }
        let share = Vector::splat(simd, 1.0) / ties;
        for cell in &mut self.advice {
            cell.0 = *(indicator(cell.load(simd), top) * share);
        }
    }

    /// For each arm, the weighted mean over the hypotheses of its advice, or else of its reward.
    fn average(&mut self, context: Rows, advice: Option<&[bool]>, averages: &mut [f64]) {
        averages.fill(0.0);
        dispatch!(simd_level(), simd => for group in 0..self.weights.chunks.len() {
            if self.weights.chunks[group] == Cell::default().0 {
                continue;
            }
            if let Some(offered) = advice {
                self.advise(simd, group, context, offered);
            }
            let weights = Vector::simd_from(simd, self.weights.chunks[group]);
            for (arm, average) in averages.iter_mut().enumerate() {
                let values = match (advice, self.evidence) {
                    (Some(_), _) => self.advice[arm].load(simd),
                    (_, Evidence::Bernoulli) => sigmoid(self.scores(simd, group, context, arm)),
                    _ => self.scores(simd, group, context, arm),
                };
                *average += total(*(values * weights));
            }
        });
        let sum = total(self.weights.lane_sums());
        averages.iter_mut().for_each(|average| *average /= sum);
    }

    #[inline(always)]
    fn gain<S: Simd>(&mut self, simd: S, group: usize, seen: &Observation) -> Vector<S> {
        let Observation { context, arm, reward, chance } = *seen;
        let increment = match self.evidence {
            Evidence::Gaussian(sigma) => {
                let error = (self.scores(simd, group, context, arm) - reward) * (1.0 / sigma);
                return error * error * -0.5;
            }
            Evidence::Bernoulli => {
                return -log_loss(self.scores(simd, group, context, arm), reward);
            }
            Evidence::Advice(rate) => rate * reward / chance,
            Evidence::Leader => reward / chance,
        };
        self.advise(simd, group, context, &[]);
        self.advice[arm].load(simd) * increment
    }
}

/// 1 where `values` reach `bound`, and 0 elsewhere.
#[inline(always)]
fn indicator<S: Simd>(values: Vector<S>, bound: Vector<S>) -> Vector<S> {
    values.simd_ge(bound).select(Vector::splat(values.simd, 1.0), Vector::splat(values.simd, 0.0))
}

impl Model for Finite {
    fn draw(
        &mut self,
        context: Rows,
        _: Need,
        scores: &mut Column,
        stream: &mut Stream,
    ) -> Result<()> {
        let drawn = in_proportion(&self.weights, stream);
        for (arm, score) in scores.iter_mut().enumerate() {
            *score = self.matrices[self.shape.vector_of(arm)].single(drawn, context.of(arm));
        }
        Ok(())
    }

    fn predict(&mut self, context: Rows, _: Need, scores: &mut Column) -> Result<()> {
        self.average(context, self.evidence.follows_advice().then_some(&[]), scores);
        Ok(())
    }

    fn score_law(&mut self, context: Rows, offered: &[bool]) -> ScoreLaw {
        let mut chances = vec![0.0; self.shape.arms];
        self.average(context, Some(offered), &mut chances);
        ScoreLaw::Chances(chances)
    }

    fn learn(&mut self, batch: &[Observation], pace: Pace) -> Result<()> {
        dispatch!(simd_level(), simd => {
            for seen in batch {
                if seen.reward == 0.0 && self.evidence.follows_advice() {
                    continue;
                }
                for group in 0..self.weights.chunks.len() {
                    let logs = Vector::simd_from(simd, self.log_weights.chunks[group]);
                    self.log_weights.chunks[group] = *(logs + self.gain(simd, group, seen));
                }
                self.reweigh(simd);
                pace(self.weights.len() * (10 + self.shape.arms * seen.context.entries_per_row()))?;
            }
            Ok(())
        })
    }

    fn summary(&mut self, _: usize, _: Pace) -> Result<(Vec<f64>, Vec<f64>)> {
        let sum = total(self.weights.lane_sums());
        Ok((self.weights.iter().map(|weight| weight / sum).collect(), Vec::new()))
    }

    fn revise(&mut self, seen: &Observation, old: f64) {
        let before = Observation { reward: old, ..*seen };
        dispatch!(simd_level(), simd => {
            for group in 0..self.weights.chunks.len() {
                let change = self.gain(simd, group, seen) - self.gain(simd, group, &before);
                let logs = Vector::simd_from(simd, self.log_weights.chunks[group]);
                self.log_weights.chunks[group] = *(logs + change);
            }
            self.reweigh(simd);
        });
    }

    fn set_arms(&mut self, arms: usize) -> Result<()> {
        if !self.shape.shared && arms != self.shape.arms {
            let why = "no arm can be added to hypotheses that have weights for each arm";
            return Err(Error::Invalid(why.into()));
        }
        self.shape.arms = arms;
        self.advice.resize(arms, Cell::default());
        Ok(())
    }

    fn save(&self) -> Lazy<'_, Lazy<'_, f64>> {
        Box::new(std::iter::once(Box::new(self.log_weights.iter().copied()) as _))
    }

    fn restore(&mut self, blocks: &Blocks) -> Result<()> {
        check_saved(blocks.len() == 1 && blocks[0].len() == self.log_weights.len())?;
        check_saved(blocks[0].contains(&0.0) && blocks[0].iter().all(|&log| log <= 0.0))?;
        self.log_weights.copy_from_slice(&blocks[0]);
        dispatch!(simd_level(), simd => self.reweigh(simd));
        Ok(())
    }
}

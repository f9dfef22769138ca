//! Independent normal weights under a logistic or probit link, at a cost that follows the
//! features that are not zero.

use fearless_simd::dispatch;

use super::link::{normal_below, probit_corrections, sigmoid};
use super::{Blocks, Lazy, Model, Need, Observation, Pace, ScoreLaw, check_saved, laplace};
use crate::contextual::rows::{Row, Rows, Shape};
use crate::error::Result;
use crate::math::{Column, simd_level};
use crate::memory::check_fits;
use crate::random::Stream;

#[derive(Clone, Copy, Debug)]
pub enum Link {
    Logistic,
    /// With the deviation β of the noise on the score.
    Probit(f64),
}

/// One vector of weights.
#[derive(Clone)]
pub struct Weights {
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Weights {
    fn new(features: usize, variance: f64) -> Self {
        Self { means: vec![0.0; features], variances: vec![variance; features] }
    }

    /// The mean and the variance of x·w.
    #[inline(always)]
    pub fn moments(&self, row: Row) -> (f64, f64) {
        (row.dot(&self.means), row.sum(&self.variances, |x, variance| x * x * variance))
    }

    /// Graepel et al. (2010): the normal closest to the posterior after one outcome.
    fn match_moments(&mut self, row: Row, success: bool, beta: f64) {
        let (mean, variance) = self.moments(row);
        let total = beta * beta + variance;
        let signed = if success { 1.0 } else { -1.0 } / total.sqrt();
        let (v, w) = probit_corrections(mean * signed);
        let (step, shrink) = (v * signed, w / total);
        row.each(|index, x| {
            let variance = self.variances[index];
            self.means[index] += x * variance * step;
            self.variances[index] *= (1.0 - x * x * variance * shrink).max(0.0);
        });
    }
}

#[derive(Clone)]
pub struct Diagonal {
    shape: Shape,
    link: Link,
    prior_variance: f64,
    /// The factor on the deviation of a draw.
    scale: f64,
    vectors: Vec<Weights>,
    /// The shared weights drawn so far in one round; NaN between rounds.
    drawn: Vec<f64>,
}

impl Diagonal {
    pub fn bytes(shape: Shape) -> f64 {
        16.0 * (shape.features as f64 + 4.0) * (shape.vectors() + 1) as f64
    }

    pub fn new(shape: Shape, link: Link, prior_variance: f64, scale: f64) -> Self {
        let vectors = vec![Weights::new(shape.features, prior_variance); shape.vectors()];
        let drawn = vec![f64::NAN; if shape.shared { shape.features } else { 0 }];
        Self { shape, link, prior_variance, scale, vectors, drawn }
    }

    /// Draws only the weights that some arm's row touches, each once.
    fn draw_shared(&mut self, context: Rows, scores: &mut Column, stream: &mut Stream) {
        let Weights { means, variances } = &self.vectors[0];
        for (arm, score) in scores.iter_mut().enumerate() {
            *score = 0.0;
            context.of(arm).each(|index, x| {
                let weight = &mut self.drawn[index];
                if weight.is_nan() {
                    *weight = means[index] + self.scale * variances[index].sqrt() * stream.normal();
                }
                *score += x * *weight;
            });
        }
        for arm in 0..scores.len() {
            context.of(arm).each(|index, _| self.drawn[index] = f64::NAN);
        }
    }
}

impl Model for Diagonal {
    fn draw(
        &mut self,
        context: Rows,
        _: Need,
        scores: &mut Column,
        stream: &mut Stream,
    ) -> Result<()> {
        if self.shape.shared {
            self.draw_shared(context, scores, stream);
            return Ok(());
        }
        let row = context.of(0);
        dispatch!(simd_level(), _ => for (score, weights) in scores.iter_mut().zip(&self.vectors) {
            let (mean, variance) = weights.moments(row);
            *score = mean + self.scale * variance.sqrt() * stream.normal();
        });
        Ok(())
    }

    fn predict(&mut self, context: Rows, _: Need, scores: &mut Column) -> Result<()> {
        for (arm, score) in scores.iter_mut().enumerate() {
            let (weights, row) = (&self.vectors[self.shape.vector_of(arm)], context.of(arm));
            *score = match self.link {
                Link::Logistic => sigmoid(row.dot(&weights.means)),
                Link::Probit(beta) => {
                    let (mean, variance) = weights.moments(row);
                    normal_below(mean / (beta * beta + variance).sqrt())
                }
            };
        }
        Ok(())
    }

    fn score_law(&mut self, context: Rows, _: &[bool]) -> ScoreLaw {
        if self.shape.shared {
            return ScoreLaw::Unknown;
        }
        let moments = self.vectors.iter().map(|weights| weights.moments(context.of(0)));
        ScoreLaw::Normal(moments.map(|(mean, spread)| (mean, self.scale * spread.sqrt())).collect())
    }

    fn learn(&mut self, batch: &[Observation], pace: Pace) -> Result<()> {
        let vector = |seen: &Observation| self.shape.vector_of(seen.arm);
        match (self.link, batch) {
            (Link::Probit(beta), _) => batch.iter().try_for_each(|seen| {
                self.vectors[vector(seen)].match_moments(seen.row(), seen.reward > 0.5, beta);
                pace(100 + 4 * seen.context.entries_per_row())
            }),
            (Link::Logistic, [seen]) => {
                laplace::refit(&mut self.vectors[vector(seen)], batch, pace)
            }
            (Link::Logistic, _) => {
                let mut sorted = batch.to_vec();
                sorted.sort_by_key(vector);
                let mut parts = sorted.chunk_by(|first, second| vector(first) == vector(second));
                parts.try_for_each(|part| {
                    laplace::refit(&mut self.vectors[vector(&part[0])], part, pace)
                })
            }
        }
    }

    fn summary(&mut self, vector: usize, _: Pace) -> Result<(Vec<f64>, Vec<f64>)> {
        let Weights { means, mut variances } = self.vectors[vector].clone();
        variances.iter_mut().for_each(|variance| *variance *= self.scale * self.scale);
        Ok((means, variances))
    }

    fn set_arms(&mut self, arms: usize) -> Result<()> {
        let shape = Shape { arms, ..self.shape };
        check_fits(Self::bytes(shape) - Self::bytes(self.shape), "the model")?;
        let prior = || Weights::new(shape.features, self.prior_variance);
        self.vectors.resize_with(shape.vectors(), prior);
        self.shape = shape;
        Ok(())
    }

    /// The index, mean and variance of each weight that has left its prior.
    fn save(&self) -> Lazy<'_, Lazy<'_, f64>> {
        Box::new(self.vectors.iter().map(|Weights { means, variances }| {
            let all = (0..means.len()).map(|index| [index as f64, means[index], variances[index]]);
            Box::new(all.filter(|entry| entry[1..] != [0.0, self.prior_variance]).flatten()) as _
        }))
    }

    fn restore(&mut self, blocks: &Blocks) -> Result<()> {
        check_saved(blocks.len() == self.vectors.len())?;
        for (weights, block) in self.vectors.iter_mut().zip(blocks) {
            *weights = Weights::new(self.shape.features, self.prior_variance);
            let (entries, rest) = block.as_chunks();
            check_saved(rest.is_empty())?;
            for &[index, mean, variance] in entries {
                check_saved((0.0..self.shape.features as f64).contains(&index) && variance >= 0.0)?;
                weights.means[index as usize] = mean;
                weights.variances[index as usize] = variance;
            }
        }
        Ok(())
    }
}

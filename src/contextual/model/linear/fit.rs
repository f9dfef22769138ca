//! A regression with what is cheap to keep beside it: its mean, and a ceiling on its uncertainty.

use fearless_simd::Simd;

use super::factor::Factor;
use crate::contextual::rows::Row;
use crate::math::{Column, WIDTH};

/// A new ceiling takes cubic time, which beyond this would delay one call noticeably.
const MOST_FEATURES_FOR_CEILING: usize = 256;
const SQUARINGS: usize = 2;

/// Its methods' `work` is a column with a place for each feature and one for the reward.
#[derive(Clone)]
pub struct Fit {
    factor: Factor,
    mean: Column,
    stale: bool,
    /// At least the largest deviation along any unit vector. Learning never makes it wrong.
    pub ceiling: f64,
    /// The rows learnt, and the count at which a new ceiling is worth its cost.
    rows: usize,
    due: usize,
}

impl Fit {
    pub fn new(factor: Factor, ridge: f64) -> Self {
        let features = factor.features();
        let due = if features > MOST_FEATURES_FOR_CEILING { usize::MAX } else { 3 * features / 2 };
        let (mean, ceiling) = (Column::filled(features + 1, 0.0), 1.01 / ridge.sqrt());
        Self { factor, mean, stale: true, ceiling, rows: 0, due }
    }

    #[inline(always)]
    pub fn factor(&self) -> &Factor {
        &self.factor
    }

    /// The factor, about to learn so many rows.
    #[inline(always)]
    pub fn changing(&mut self, rows: usize) -> &mut Factor {
        (self.stale, self.rows) = (true, self.rows + rows);
        &mut self.factor
    }

    /// θ, followed by a zero.
    #[inline(always)]
    pub fn mean<S: Simd>(&mut self, simd: S) -> &[f64] {
        if std::mem::take(&mut self.stale) {
            self.mean.fill(0.0);
            self.factor.solve(simd, &mut self.mean, 1.0);
        }
        &self.mean
    }

    /// √(xᵀA⁻¹x).
    #[inline(always)]
    pub fn deviation<S: Simd>(&self, simd: S, row: Row, work: &mut Column) -> f64 {
        row.write(work);
        self.factor.variance(simd, work).sqrt()
    }

    #[inline(always)]
    pub fn wants_ceiling(&self) -> bool {
        self.rows >= self.due
    }

    /// The Frobenius norm bounds the largest eigenvalue, and that of a power bounds it closely.
    #[inline(always)]
    pub fn renew_ceiling<S: Simd>(&mut self, simd: S, work: &mut Column) {
        self.due = self.rows + self.rows / 2 + 1;
        let (features, width) = (self.factor.features(), work.chunks.len() * WIDTH);
        let mut power = Vec::with_capacity(features * width);
        for i in 0..features {
            self.factor.covariances(simd, i, work);
            power.extend_from_slice(work.chunks.as_flattened());
        }
        let (mut square, mut bound) = (power.clone(), 1.0);
        for squarings in 0..=SQUARINGS {
            let norm = Row::Dense(&power).dot(&power).sqrt();
            if !norm.is_normal() {
                return;
            }
            bound *= (0..squarings).fold(norm, |root, _| root.sqrt());
            for i in 0..if squarings < SQUARINGS { features } else { 0 } {
                for k in 0..=i {
                    let product = Row::Dense(&power[i * width..][..width]).dot(&power[k * width..]);
                    square[i * width + k] = product * (norm * norm).recip();
                    square[k * width + i] = square[i * width + k];
                }
            }
            std::mem::swap(&mut power, &mut square);
        }
        // The margin is far above any rounding.
        self.ceiling = self.ceiling.min(1.01 * bound.sqrt());
    }
}

//! A boundary that a sum of centred terms seldom ever crosses, from a normal mixture of likelihood ratios.

use crate::math::{exp, ln};

/// The prior on an effect, as its variance in units of one reward's, with a weight. Most tests look
/// for a few hundredths of a deviation. Any prior is valid; this one decides how soon.
const EFFECTS: [(f64, f64); 7] =
    [(1.0, 0.03), (1e-1, 0.07), (1e-2, 0.12), (1e-3, 0.35), (1e-4, 0.3), (1e-5, 0.1), (1e-6, 0.03)];

/// Its methods' `weight` is the number of rewards that the sum rests on.
#[derive(Clone, Copy)]
pub struct Boundary {
    /// The logarithm of the likelihood ratio that crosses it.
    evidence: f64,
}

impl Boundary {
    /// One that is ever crossed on a given side with chance `error`.
    pub fn one_sided(error: f64) -> Self {
        Self { evidence: -ln(2.0 * error) }
    }

    /// The log likelihood ratio at the squared standard score `square`, and its slope.
    fn log_ratio(weight: f64, square: f64) -> (f64, f64) {
        let shrinkage = |effect: f64| weight * effect / (1.0 + weight * effect);
        let shift = 0.5 * square * shrinkage(EFFECTS[0].0);
        let (mut ratio, mut slope) = (0.0, 0.0);
        for (effect, prior) in EFFECTS {
            let term = exp(0.5 * square * shrinkage(effect) - shift);
            let term = prior * term / (1.0 + weight * effect).sqrt();
            (ratio, slope) = (ratio + term, slope + 0.5 * shrinkage(effect) * term);
        }
        (ln(ratio) + shift, slope / ratio)
    }

    /// Whether `sum`, of this `variance`, is above the boundary.
    #[inline]
    pub fn is_crossed(self, sum: f64, variance: f64, weight: f64) -> bool {
        let may_be = sum > 0.0 && variance > 0.0 && sum * sum > 2.0 * self.evidence * variance;
        may_be && Self::log_ratio(weight, sum * sum / variance).0 >= self.evidence
    }

    /// The squared standard score on the boundary. The log ratio is convex, so Newton's method finds it.
    pub fn square(self, weight: f64) -> f64 {
        let mut square = 2.0 * self.evidence.max(0.0);
        for _ in 0..50 {
            let (ratio, slope) = Self::log_ratio(weight, square);
            let step = (self.evidence - ratio) / slope;
            square += step;
            if step.abs() <= 1e-12 * square {
                break;
            }
        }
        square
    }
}

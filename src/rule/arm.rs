//! One arm's statistics, now and throughout a window.

use serde::{Deserialize, Serialize};

use crate::math::Lanes;

/// What a policy knows about one arm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    /// Rewards received, a whole number.
    pub pulls: f64,
    /// Their sum.
    pub sum: f64,
    /// Their squared deviations from their mean, kept where the policy's requirements asks.
    pub scatter: f64,
    /// The importance-weighted total of a rule that keeps one.
    #[serde(rename = "credit")]
    pub weighted_sum: f64,
}

impl Arm {
    pub fn of(pulls: f64, sum: f64) -> Self {
        Self { pulls, sum, ..Self::default() }
    }

    /// An arm that joins `others`. It starts level with the best weighted sum, or it would never be tried.
    pub fn joining(others: &[Self]) -> Self {
        let weighted_sum =
            others.iter().map(|arm| arm.weighted_sum).reduce(f64::max).unwrap_or(0.0);
        Self { weighted_sum, ..Self::default() }
    }

    /// The mean reward; NaN before the first.
    #[inline(always)]
    pub fn mean(&self) -> f64 {
        self.sum / self.pulls
    }

    /// The sample variance where the scatter is kept; 0 after one reward.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub fn variance(&self) -> f64 {
        self.scatter / (self.pulls - 1.0).max(1.0)
    }

    /// Adds `count` rewards that total `sum`, leaving the scatter alone.
    #[inline(always)]
    pub fn add(&mut self, count: f64, sum: f64) {
        self.pulls += count;
        self.sum += sum;
    }

    /// Adds one reward and its share of the scatter (Welford 1962).
    #[inline(always)]
    pub fn add_with_scatter(&mut self, reward: f64) {
        let excess = reward * self.pulls - self.sum;
        self.scatter += excess * excess / (self.pulls * (self.pulls + 1.0)).at_least(1.0);
        self.add(1.0, reward);
    }
}

/// Bounds on an arm's statistics throughout a window of rounds.
#[derive(Clone, Copy, Debug)]
pub struct WindowBounds {
    pub least_mean: f64,
    pub most_pulls: f64,
}

impl WindowBounds {
    /// The least of (`total` + sum)/(`weight` + pulls), a mean shrunk towards a prior.
    #[inline(always)]
    pub fn least_shrunk_mean(&self, arm: &Arm, total: f64, weight: f64) -> f64 {
        let at = |pulls: f64| (total + pulls * self.least_mean) / (weight + pulls);
        at(arm.pulls).min(at(self.most_pulls))
    }
}

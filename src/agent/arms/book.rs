//! What an agent knows of an arm beyond the policy's statistics.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Book {
    /// The mean of 1/chance over the unanswered selections; with `missing`, that of the latest.
    pub weight: f64,
    /// What is subtracted from each reward in the sums below, so that they keep their digits.
    #[serde(default)]
    pub origin: f64,
    /// The sum of the rewards as they were reported, and of the squares of those that came singly.
    pub total: f64,
    pub squares: f64,
    /// The number and the sum of the rewards that came only as totals.
    pub summed: (f64, f64),
    /// The same for those whose chances are unknown, under a rule that weighs rewards by them.
    pub logged: (f64, f64),
}

impl Book {
    /// The sum of its `pulls` rewards, each less `origin`.
    #[inline]
    pub fn total_from(&self, origin: f64, pulls: f64) -> f64 {
        self.total + pulls * (self.origin - origin)
    }

    /// The same book, of `pulls` rewards, with another origin.
    pub fn moved_to(self, origin: f64, pulls: f64) -> Self {
        let (shift, (count, sum)) = (self.origin - origin, self.summed);
        let squares = self.squares + shift * (2.0 * (self.total - sum) + (pulls - count) * shift);
        let (total, summed) = (self.total_from(origin, pulls), (count, sum + count * shift));
        Self { origin, total, squares, summed, ..self }
    }
}

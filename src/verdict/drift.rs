//! How much the split of the traffic has moved since rewards were last reported.
//!
//! A day's clicks that are reported together may be the morning's or the evening's. That matters as
//! far as the split differed between the two.

use serde::{Deserialize, Serialize};

/// A random split varies by itself. Up to so many of its own deviations, that is no drift.
const NOISE_DEVIATIONS: f64 = 3.0;

/// The selections in consecutive pieces.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Drift {
    /// For each arm: its selections when the open piece began, those in the pieces that have ended,
    /// and the sum of those times its share of each.
    arms: Vec<[f64; 3]>,
    pieces: f64,
}

impl Drift {
    /// From each arm's selections so far.
    pub fn new(selections: impl Iterator<Item = f64>) -> Self {
        Self { arms: selections.map(|start| [start, 0.0, 0.0]).collect(), pieces: 0.0 }
    }

    pub fn arms(&self) -> usize {
        self.arms.len()
    }

    pub fn end_piece(&mut self, selections: impl Iterator<Item = f64> + Clone) {
        let length: f64 =
            self.arms.iter().zip(selections.clone()).map(|(arm, now)| now - arm[0]).sum();
        if length > 0.0 {
            for ([start, count, weighed], now) in self.arms.iter_mut().zip(selections) {
                let more = now - std::mem::replace(start, now);
                (*count, *weighed) = (*count + more, *weighed + more * more / length);
            }
            self.pieces += 1.0;
        }
    }

    /// The standard deviation of each arm's share over the pieces, beyond that of a random split.
    pub fn deviations(&self) -> impl Iterator<Item = f64> {
        let all = self.arms.iter().map(|arm| arm[1]).sum::<f64>().max(1.0);
        let freedom = (self.pieces - 1.0).max(0.0);
        let noise = freedom + NOISE_DEVIATIONS * (2.0 * freedom).sqrt();
        self.arms.iter().map(move |&[_, count, weighed]| {
            let share = count / all;
            ((weighed - count * share - noise * share * (1.0 - share)).max(0.0) / all).sqrt()
        })
    }
}

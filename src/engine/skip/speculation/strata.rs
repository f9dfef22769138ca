//! A clock whose points do not depend on the arms' laws.
//!
//! An arm's noise in a round is the highest point of a Poisson process that has −ln F(z) points above z.
//! Its rate slots stand for equal slices of that process, from the top down. It holds enough of them that
//! no noise further down could lift its score above the threshold.

use fearless_simd::{dispatch, prelude::*};

use crate::law::{Noise, Outline};
use crate::math::{lane_numbers, simd_level};

/// Rate slots that belong to no arm when a speculative window starts, so that arms can take more during it.
const BLANKS: usize = 12;

#[derive(Clone, Copy)]
pub struct RateSlot {
    pub arm: u32,
    /// Its number, less the slices of its arm that lie above it.
    pub origin: u32,
}

#[derive(Default)]
pub struct Strata {
    pub threshold: f64,
    /// The hazard of one slice.
    pub unit: f64,
    /// Those that are dealt, then the blanks, then one for the leader's dips.
    pub slots: Vec<RateSlot>,
    pub dealt: usize,
    /// The noise at the foot of so many slices.
    quantiles: Vec<f64>,
    /// Per arm, its slices and the noise at their foot.
    slices: Vec<usize>,
    most_slices: usize,
    pub feet: Vec<f64>,
}

impl Strata {
    /// Takes back all rate slots. `hazard` is about what they will add up to.
    pub fn clear(&mut self, arms: usize, threshold: f64, hazard: f64) {
        (self.threshold, self.dealt) = (threshold, 0);
        self.unit = hazard / (2.0 * arms as f64 + 200.0);
        self.quantiles.clear();
        self.quantiles.push(f64::MAX);
        self.slices.clear();
        self.slices.resize(arms, 0);
        self.feet.clear();
        self.feet.resize(arms, f64::MAX);
        self.most_slices = (Noise::MOST_HAZARD / self.unit) as usize;
        self.slots.resize(self.most_slots() + BLANKS + 1, RateSlot { arm: 0, origin: 0 });
    }

    /// Deals an arm the rate slots that it lacks. Fails if it is too often above the threshold for that.
    #[inline]
    pub fn cover(&mut self, noise: Noise, arm: usize, outline: &Outline) -> bool {
        let (held, mut slices) = (self.slices[arm], self.slices[arm]);
        let most = self.most_slices.min(held + self.most_slots() - self.dealt);
        while outline.at(self.quantiles[slices]) > self.threshold {
            slices += 1;
            if slices > most {
                return false;
            } else if slices == self.quantiles.len() {
                self.add_quantiles(noise);
            }
        }
        let (slot, dealt) = (
            RateSlot { arm: arm as u32, origin: (self.dealt - held) as u32 },
            self.dealt + slices - held,
        );
        self.slots[self.dealt..dealt].fill(slot);
        (self.slices[arm], self.feet[arm], self.dealt) = (slices, self.quantiles[slices], dealt);
        true
    }

    /// Rate slots are only added, so there comes a time to deal afresh.
    fn most_slots(&self) -> usize {
        6 * self.slices.len() + 400
    }

    #[inline(never)]
    fn add_quantiles(&mut self, noise: Noise) {
        dispatch!(simd_level(), simd => {
            let slices = lane_numbers(simd) + self.quantiles.len() as f64;
            self.quantiles.extend(*noise.at_hazard((slices * self.unit).min(Noise::MOST_HAZARD)));
        });
    }

    /// Fills up the blanks, which go to the leader, and returns the rate slots before that of its dips.
    pub fn add_blanks(&mut self, leader: usize) -> usize {
        let blank = RateSlot { arm: leader as u32, origin: self.dealt as u32 };
        self.slots[self.dealt..][..BLANKS].fill(blank);
        self.slots[self.dealt + BLANKS] =
            RateSlot { origin: (self.dealt + BLANKS) as u32, ..blank };
        self.dealt + BLANKS
    }
}

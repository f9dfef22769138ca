//! An arm's next rewards, and what a rule makes of each, found together with vector instructions.
//!
//! Rewards do not depend on when they are drawn. No choice may depend on a look-ahead beyond its arm's place,
//! so what is left of one can be dropped at any time.

use fearless_simd::prelude::*;

use crate::bandit::reward::Reward;
use crate::math::{Vector, WIDTH, lane_numbers};
use crate::random::Stream;
use crate::rule::Arm;

pub const LENGTH: usize = 2 * WIDTH;
/// With more arms, look-aheads would take much memory and seldom be in the cache.
pub const MOST_ARMS: usize = 10_000;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct LookAhead<T> {
    pub entries: [T; LENGTH],
    pub sums: [f64; LENGTH],
    /// The arm's pulls before the look-ahead's first reward, and the rewards that it has had since.
    first_pulls: f64,
    pub used: usize,
}

impl<T: Copy> LookAhead<T> {
    /// A look-ahead that no arm is on.
    pub fn blank(entry: T) -> Self {
        Self { entries: [entry; LENGTH], sums: [0.0; LENGTH], first_pulls: f64::NAN, used: LENGTH }
    }

    pub fn forget(&mut self) {
        self.first_pulls = f64::NAN;
    }

    /// Drops what is left unless the arm is where the look-ahead has it. Returns whether it was.
    #[inline(always)]
    pub fn follow<S>(&mut self, arm: &Arm<S>) -> bool {
        let follows = self.first_pulls + self.used as u32 as f64 == arm.pulls;
        if !follows {
            (self.first_pulls, self.used) = (arm.pulls - LENGTH as f64, LENGTH);
            self.sums[LENGTH - 1] = arm.sum;
        }
        follows
    }

    /// Replaces a used look-ahead with what follows it. `entries` gets pulls and sums.
    #[inline(always)]
    pub fn record<S: Simd>(
        &mut self,
        simd: S,
        reward: &Reward,
        stream: &mut Stream,
        entries: impl Fn(Vector<S>, Vector<S>) -> [T; WIDTH],
    ) {
        (self.first_pulls, self.used) = (self.first_pulls + LENGTH as f64, 0);
        let mut sum = self.sums[LENGTH - 1];
        for (place, reward) in self.sums.iter_mut().zip(reward.draw_many::<LENGTH>(stream)) {
            sum += reward;
            *place = sum;
        }
        let mut pulls = lane_numbers(simd) + (self.first_pulls + 1.0);
        for (chunk, &sums) in self.entries.as_chunks_mut().0.iter_mut().zip(self.sums.as_chunks().0)
        {
            *chunk = entries(pulls, sums.simd_into(simd));
            pulls += WIDTH as f64;
        }
    }
}

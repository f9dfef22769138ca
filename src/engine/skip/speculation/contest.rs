//! Playing the points of a speculative window in order.
//!
//! Each round's winner is guessed from the leader's law at the start, so that the next round need not
//! wait for its true law. Those are then found together, and the window stands up to its first wrong guess.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;

use super::Speculation;
use super::points::{CAPACITY, PerPoint};
use crate::engine::run::Run;
use crate::engine::skip::upcoming::{UpcomingLaws, noise_of, terms_of};
use crate::math::{Lanes, WIDTH};
use crate::rule::{Arm, ScoreRule};

/// A round that a challenger won: its last point, and the challenger's sum after it.
#[derive(Clone, Copy, Default)]
pub struct Upset {
    pub point: u32,
    pub arm: u32,
    pub sum: f64,
}

pub struct Guesses {
    /// At each point, the leader's statistics and the best challenger of the round so far.
    pub pulls: PerPoint,
    pub sums: PerPoint,
    bests: PerPoint,
    pub upsets: [Upset; CAPACITY],
    pub count: usize,
}

impl Guesses {
    pub fn new() -> Self {
        Self {
            pulls: PerPoint::ZERO,
            sums: PerPoint::ZERO,
            bests: PerPoint::ZERO,
            upsets: [Upset::default(); CAPACITY],
            count: 0,
        }
    }
}

/// How a speculative window ended.
#[derive(Clone, Copy)]
pub enum End {
    /// After its last point, with these statistics of the leader.
    Whole(f64, f64),
    /// After the round of this point, whose winner outgrew the clock.
    Outgrown(usize),
    /// Before the round of this point, which the guess does not settle.
    Unsettled(usize),
}

impl Speculation {
    /// Plays the points as guesses, on the look-aheads alone. The run hears of them once they stand.
    #[inline(always)]
    pub(super) fn contest<S: Simd, R: ScoreRule>(
        &mut self,
        simd: S,
        rule: &R,
        upcoming: &mut UpcomingLaws,
        run: &mut Run<R::Statistic>,
    ) -> End {
        let Self { points, strata, guesses, leader, .. } = self;
        let (threshold, count) = (strata.threshold, points.count.min(CAPACITY));
        let Arm { mut pulls, mut sum, .. } = run.arms[*leader];
        let (mut point, mut upsets, mut best, mut rival) = (0, 0, threshold, 0);
        let end = loop {
            if point >= count {
                break End::Whole(pulls, sum);
            }
            let arm = points.arms[point] as usize;
            let score = upcoming.outlines[arm].at(points.noises[point]);
            (pulls, sum) = (pulls + points.quiet[point], sum + points.quiet_sums[point]);
            (guesses.pulls[point], guesses.sums[point]) = (pulls, sum);
            if score == best {
                break End::Unsettled(point);
            }
            rival = select_unpredictable(score > best, arm, rival);
            best = best.larger(score);
            guesses.bests[point] = best;
            if best <= points.bars[point] {
                (pulls, sum) = (pulls + points.closing[point], sum + points.rewards[point]);
                (best, point) = (best.smaller(points.resets[point]), point + 1);
                continue;
            }
            let sum = upcoming.advance(rule, rival, run);
            guesses.upsets[upsets % CAPACITY] =
                Upset { point: point as u32, arm: rival as u32, sum };
            (point, upsets, best) = (point + 1, upsets + 1, threshold);
            if upcoming.outlines[rival].at(strata.feet[rival]) > threshold {
                let dealt = strata.dealt;
                self.is_stale |= !strata.cover(noise_of::<R>(), rival, &upcoming.outlines[rival]);
                if self.is_stale || strata.dealt > points.slots {
                    break End::Outgrown(point - 1);
                }
                points.reassign(simd, noise_of::<R>(), strata, dealt..strata.dealt, point);
            }
        };
        guesses.count = upsets;
        self.first_wrong_guess(simd, rule, point).map_or(end, End::Unsettled)
    }

    /// The first of the `played` points whose round the leader's true score decides otherwise, or leaves open.
    #[inline(always)]
    fn first_wrong_guess<S: Simd>(
        &self,
        simd: S,
        rule: &impl ScoreRule,
        played: usize,
    ) -> Option<usize> {
        let Self { points, guesses, .. } = self;
        for chunk in 0..played.min(CAPACITY).div_ceil(WIDTH) {
            let [centre, scale, floor, cap] =
                terms_of(rule, guesses.pulls.vector(simd, chunk), guesses.sums.vector(simd, chunk));
            let score = (centre + scale * points.leader_noises.vector(simd, chunk))
                .larger(floor)
                .smaller(cap);
            let best = guesses.bests.vector(simd, chunk);
            let lead =
                best.simd_gt(points.bars.vector(simd, chunk)).select(best - score, score - best);
            let wrong =
                (lead.simd_le(0.0) & points.closing.vector(simd, chunk).simd_gt(0.0)).to_bitmask();
            if wrong != 0 {
                return Some(chunk * WIDTH + wrong.trailing_zeros() as usize)
                    .filter(|&point| point < played);
            }
        }
        None
    }
}

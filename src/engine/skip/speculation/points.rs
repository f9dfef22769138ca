//! All points of one speculative window: whatever can be drawn before it is known who wins their rounds.

use std::ops::{Deref, DerefMut, Range};

use fearless_simd::prelude::*;

use super::strata::Strata;
use crate::bandit::reward::Reward;
use crate::law::{Noise, Outline};
use crate::math::{Lanes, Vector, WIDTH};
use crate::random::{OneRun, Stream, Vectors};

/// A speculative window expects this many points at most. It has twice as many with chance below 2^-64.
pub const MOST_EXPECTED: f64 = 128.0;
pub const CAPACITY: usize = 256;

/// A number for each point.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct PerPoint([f64; CAPACITY]);

impl Deref for PerPoint {
    type Target = [f64; CAPACITY];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for PerPoint {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl PerPoint {
    pub const ZERO: Self = Self([0.0; CAPACITY]);

    #[inline(always)]
    pub fn vector<S: Simd>(&self, simd: S, chunk: usize) -> Vector<S> {
        self.0.as_chunks::<WIDTH>().0[chunk].simd_into(simd)
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, chunk: usize, vector: Vector<S>) {
        self.0.as_chunks_mut::<WIDTH>().0[chunk] = *vector;
    }
}

pub struct Points {
    pub count: usize,
    /// −1, then each point's time, then a time past the end.
    times: [f64; CAPACITY + 2 * WIDTH],
    /// The rate slots before that of the leader's dips.
    pub slots: usize,
    /// Where a point fell among the rate slots, and so its arm and its noise.
    spots: PerPoint,
    pub arms: [u32; CAPACITY],
    pub noises: PerPoint,
    /// The quiet rounds before the point's own, unless another point came first; and their rewards.
    pub quiet: PerPoint,
    pub quiet_sums: PerPoint,
    /// For the last point of a round: 1, and the leader's reward and noise there. The first two are 0 for
    /// the others.
    pub closing: PerPoint,
    pub rewards: PerPoint,
    pub leader_noises: PerPoint,
    /// For the last point of a round: about the score that would win it, and the threshold that the next
    /// starts from. Both are infinite for the others.
    pub bars: PerPoint,
    pub resets: PerPoint,
}

impl Points {
    pub fn new() -> Self {
        Self {
            count: 0,
            times: [-1.0; CAPACITY + 2 * WIDTH],
            slots: 0,
            spots: PerPoint::ZERO,
            arms: [0; CAPACITY],
            noises: PerPoint::ZERO,
            quiet: PerPoint::ZERO,
            quiet_sums: PerPoint::ZERO,
            closing: PerPoint::ZERO,
            rewards: PerPoint::ZERO,
            leader_noises: PerPoint::ZERO,
            bars: PerPoint::ZERO,
            resets: PerPoint::ZERO,
        }
    }

    #[inline(always)]
    pub fn chunks(&self) -> usize {
        self.count.min(CAPACITY).div_ceil(WIDTH)
    }

    /// The rounds of the speculative window before that of a point.
    #[inline(always)]
    pub fn rounds_before(&self, point: usize) -> u64 {
        self.times[point + 1] as i64 as u64
    }

    /// The points in the same round as one.
    #[inline(always)]
    pub fn round_of(&self, point: usize) -> Range<usize> {
        let closes = |&other: &usize| self.closing[other] > 0.0;
        let first = (0..point).rfind(closes).map_or(0, |other| other + 1);
        first..(point..self.count).find(closes).map_or(self.count, |other| other + 1)
    }

    #[inline(always)]
    pub fn draw_times(&mut self, wait: f64, rounds: f64, stream: &mut Stream) {
        let (mut time, mut count) = (0.0, 0);
        for times in self.times[1..=CAPACITY].as_chunks_mut::<WIDTH>().0 {
            for (place, step) in times.iter_mut().zip(stream.take_exponentials::<WIDTH>(WIDTH)) {
                time += step * wait;
                *place = time;
                count += usize::from(time < rounds);
            }
            if time >= rounds {
                break;
            }
        }
        self.count = count;
    }

    /// The leader's dips take up `spots` less the rate slots.
    #[inline(always)]
    pub fn draw_noises<S: Simd>(
        &mut self,
        simd: S,
        noise: Noise,
        strata: &Strata,
        spots: f64,
        stream: &mut Stream,
    ) {
        let mut source = OneRun { reached: None, simd, stream, count: WIDTH };
        let chunks = self.chunks();
        for chunk in 0..chunks {
            self.spots.set(chunk, source.uniform() * spots);
            self.leader_noises.set(chunk, noise.draw_lanes(&mut source));
        }
        let slots = &strata.slots[..=self.slots];
        for point in 0..chunks * WIDTH {
            let slot = slots[(self.spots[point] as u32 as usize).min(self.slots)];
            (self.arms[point], self.noises[point]) = (slot.arm, slot.origin.into());
        }
        // Each step has its own pass, as one long chain would leave most arithmetic units idle.
        for chunk in 0..chunks {
            let slices = self.spots.vector(simd, chunk) - self.noises.vector(simd, chunk);
            self.noises.set(chunk, Noise::surprise(slices * strata.unit));
        }
        for chunk in 0..chunks {
            self.noises.set(chunk, noise.at_surprise(self.noises.vector(simd, chunk)));
        }
    }

    #[inline(always)]
    pub fn draw_rewards<S: Simd>(&mut self, simd: S, reward: &Reward, stream: &mut Stream) {
        for chunk in 0..self.chunks() {
            let times = &self.times[chunk * WIDTH..][..WIDTH + 2];
            let previous = Vector::from_slice(simd, &times[..WIDTH]).floor();
            let own = Vector::from_slice(simd, &times[1..=WIDTH]).floor();
            let next = Vector::from_slice(simd, &times[2..]).floor();
            let (quiet, closing) =
                ((own - previous - 1.0).at_least(0.0), (next - own).at_most(1.0));
            self.quiet.set(chunk, quiet);
            self.closing.set(chunk, closing);
            if let Reward::Gaussian { mean, sigma } = *reward {
                let mut source = OneRun { reached: None, simd, stream, count: WIDTH };
                self.quiet_sums.set(chunk, quiet * mean + quiet.sqrt() * sigma * source.normal());
                self.rewards.set(chunk, closing * (source.normal() * sigma + mean));
            }
        }
        if !matches!(reward, Reward::Gaussian { .. }) {
            self.draw_other_rewards(reward, stream);
        }
    }

    #[inline(never)]
    fn draw_other_rewards(&mut self, reward: &Reward, stream: &mut Stream) {
        for point in 0..self.count {
            let quiet = self.quiet[point];
            self.quiet_sums[point] = if quiet > 0.0 { reward.sum(quiet, stream) } else { 0.0 };
            self.rewards[point] = self.closing[point] * reward.draw(stream);
        }
    }

    /// In a round with a challenger's point, the leader's noise is drawn outright. In one with only
    /// its own, the deepest of those is its noise.
    #[inline(always)]
    pub fn place_dips<S: Simd>(&mut self, simd: S) {
        let first_dip = self.slots as f64;
        for chunk in 0..self.chunks() {
            let closes = self.closing.vector(simd, chunk).simd_gt(0.0);
            let mut dips =
                (self.spots.vector(simd, chunk).simd_ge(first_dip) & closes).to_bitmask();
            while dips != 0 {
                let last = chunk * WIDTH + dips.trailing_zeros() as usize;
                dips &= dips - 1;
                let round = self.round_of(last).start..last + 1;
                if self.spots[round.clone()].iter().all(|&spot| spot >= first_dip) {
                    self.leader_noises[last] = -self.noises[round]
                        .iter()
                        .fold(0.0, |deepest: f64, &noise| deepest.larger(noise));
                }
            }
        }
    }

    /// Guesses the leader's scores from its law at the start.
    #[inline(always)]
    pub fn set_bars<S: Simd>(&mut self, simd: S, leader: &Outline, threshold: f64) {
        for chunk in 0..self.chunks() {
            let bar = leader.at(self.leader_noises.vector(simd, chunk)).at_least(threshold);
            self.resets.set(
                chunk,
                self.closing.vector(simd, chunk).if_below(
                    0.5,
                    bar.constant(f64::INFINITY),
                    bar.constant(threshold),
                ),
            );
            self.bars.set(
                chunk,
                self.closing.vector(simd, chunk).if_below(0.5, bar.constant(f64::INFINITY), bar),
            );
        }
    }

    /// Gives the points from `first` on that fell on `slots`, blank until now, to their new arm.
    #[inline(always)]
    pub fn reassign<S: Simd>(
        &mut self,
        simd: S,
        noise: Noise,
        strata: &Strata,
        slots: Range<usize>,
        first: usize,
    ) {
        let slot = strata.slots[slots.start];
        for chunk in first / WIDTH..self.chunks() {
            let spots = self.spots.vector(simd, chunk);
            let mut hits =
                (spots.simd_ge(slots.start as f64) & spots.simd_lt(slots.end as f64)).to_bitmask();
            while hits != 0 {
                let point = chunk * WIDTH + hits.trailing_zeros() as usize;
                hits &= hits - 1;
                if point >= first {
                    self.arms[point] = slot.arm;
                    self.noises[point] =
                        noise.at_hazard((self.spots[point] - f64::from(slot.origin)) * strata.unit);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::math::simd_level;
    use crate::random::Purpose;

    #[test]
    fn reassigned_points_are_as_if_the_slots_had_been_dealt_before() {
        let (mut strata, stream) = (Strata::default(), Stream::new(1, 0, Purpose::Play));
        strata.clear(3, 0.0, 0.1);
        assert!(strata.cover(Noise::Normal, 1, &Outline::unclipped(-2.2, 1.0)));
        let (dealt, slots) = (strata.dealt, strata.add_blanks(0));
        let draw = |strata: &Strata| {
            let mut points = Points { count: CAPACITY, slots, ..Points::new() };
            dispatch!(simd_level(), simd => {
                points.draw_noises(simd, Noise::Normal, strata, slots as f64, &mut stream.clone());
            });
            points
        };
        let mut early = draw(&strata);
        assert!(strata.cover(Noise::Normal, 1, &Outline::unclipped(-2.1, 1.0)));
        let (late, before) = (draw(&strata), early.arms);
        dispatch!(simd_level(), simd => early.reassign(simd, Noise::Normal, &strata, dealt..strata.dealt, 13));
        assert_ne!(before[13..], late.arms[13..]);
        assert_eq!(before[..13], early.arms[..13]);
        assert_eq!(
            (&early.arms[13..], &early.noises[13..]),
            (&late.arms[13..], &late.noises[13..])
        );
    }
}

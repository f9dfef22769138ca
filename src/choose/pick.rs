//! From one number per arm to one arm. Ties are broken uniformly.

use std::hint::select_unpredictable;

use fearless_simd::{dispatch, prelude::*, u64x8};

use crate::math::{Column, Vector, WIDTH, simd_level};
use crate::random::Stream;
use crate::rule::joint::Pick;

/// The best of the scores offered so far that exceed a threshold.
#[derive(Clone, Copy)]
pub struct Best {
    pub score: f64,
    arm: usize,
    ties: usize,
}

impl Best {
    #[inline(always)]
    pub fn above(threshold: f64) -> Self {
        Self { score: threshold, arm: 0, ties: 0 }
    }

    /// NaN never wins.
    #[inline(always)]
    pub fn offer(&mut self, arm: usize, score: f64, stream: &mut Stream) {
        if score == self.score && self.ties > 0 {
            self.ties += 1;
            self.arm = select_unpredictable(stream.below(self.ties) == 0, arm, self.arm);
        }
        let better = score > self.score;
        self.score = if better { score } else { self.score };
        self.arm = select_unpredictable(better, arm, self.arm);
        self.ties = select_unpredictable(better, 1, self.ties);
    }

    #[inline(always)]
    pub fn arm(&self) -> Option<usize> {
        (self.ties > 0).then_some(self.arm)
    }

    /// The winner, where some score is known to exceed the threshold.
    #[inline(always)]
    pub fn winner(&self) -> usize {
        debug_assert!(self.ties > 0, "no score exceeded {}", self.score);
        self.arm
    }
}

/// In each lane, the two largest of the vectors offered so far, and which had the largest.
pub struct Leaders<S: Simd> {
    pub top: Vector<S>,
    pub second: Vector<S>,
    pub chunks: u64x8<S>,
    offered: u64x8<S>,
}

impl<S: Simd> Leaders<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self::above(simd, f64::NEG_INFINITY)
    }

    /// Both are `threshold` until something exceeds it.
    #[inline(always)]
    pub fn above(simd: S, threshold: f64) -> Self {
        let (lowest, zero) = (Vector::splat(simd, threshold), u64x8::splat(simd, 0));
        Self { top: lowest, second: lowest, chunks: zero, offered: zero }
    }

    #[inline(always)]
    pub fn offer(&mut self, values: Vector<S>) {
        self.chunks = values.simd_gt(self.top).select(self.offered, self.chunks);
        (self.second, self.top) = (self.second.max(self.top.min(values)), self.top.max(values));
        self.offered += 1;
    }

    /// One of the places of the largest of `values`, all of which were offered; and the largest other.
    #[inline(always)]
    pub fn pick(self, values: &Column, stream: &mut Stream) -> (usize, f64) {
        let largest = self.top.reduce_max();
        let holds = self.top.simd_eq(largest);
        let lanes = holds.to_bitmask();
        if !lanes.is_power_of_two() || self.second.simd_eq(largest).any_true() {
            return (holder_of(self.top.simd, values, largest, stream), largest);
        }
        let lane = lanes.trailing_zeros() as usize % WIDTH;
        (
            self.chunks[lane] as usize * WIDTH + lane,
            holds.select(self.second, self.top).reduce_max(),
        )
    }
}

/// One of the places that hold `top`, the largest value, which is above −∞.
#[inline(always)]
pub(super) fn holder_of<S: Simd>(simd: S, values: &Column, top: f64, stream: &mut Stream) -> usize {
    let (mut ties, mut last) = (0, 0);
    for group in 0..values.groups() {
        let hits = values.hits(simd, group, top);
        ties += hits.count_ones() as usize;
        last = select_unpredictable(hits != 0, group * 64 + hits.trailing_zeros() as usize, last);
    }
    if ties <= 1 {
        return last;
    }
    let mut skipped = stream.below(ties);
    for group in 0..values.groups() {
        let mut hits = values.hits(simd, group, top);
        if let Some(rest) = skipped.checked_sub(hits.count_ones() as usize) {
            skipped = rest;
            continue;
        }
        (0..skipped).for_each(|_| hits &= hits - 1);
        return group * 64 + hits.trailing_zeros() as usize;
    }
    last
}

/// The place of the largest value.
pub fn largest(values: &Column, stream: &mut Stream) -> usize {
    dispatch!(simd_level(), simd => holder_of(simd, values, values.largest(simd), stream))
}

/// A place with chance proportional to its weight: first a lane, then a place in the lane.
#[inline]
pub fn in_proportion(weights: &Column, stream: &mut Stream) -> usize {
    let mut ends = weights.lane_sums();
    for lane in 1..WIDTH {
        ends[lane] += ends[lane - 1];
    }
    let target = stream.uniform() * ends[WIDTH - 1];
    let lane = ends[..WIDTH - 1].iter().filter(|&&end| end <= target).count();
    let start = select_unpredictable(lane > 0, ends[lane.saturating_sub(1)].to_bits(), 0);
    let (mut reached, mut found) = (f64::from_bits(start), 0);
    for (place, chunk) in weights.chunks.iter().enumerate() {
        // The last weighted place that starts before the target, so rounding cannot pick a zero.
        found = select_unpredictable((reached <= target) & (chunk[lane] > 0.0), place, found);
        reached += chunk[lane];
    }
    (found * WIDTH + lane).min(weights.len() - 1)
}

/// The chance that a pick from these values falls on each.
pub fn chances_of(pick: Pick, mut values: Vec<f64>) -> Vec<f64> {
    if pick == Pick::Largest {
        let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        values.iter_mut().for_each(|value| *value = f64::from(*value == top));
    }
    let total: f64 = values.iter().sum();
    values.into_iter().map(|value| value / total).collect()
}

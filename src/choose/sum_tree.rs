//! Choosing in logarithmic time, by exponential weights.

use std::hint::select_unpredictable;

use fearless_simd::{dispatch, prelude::*};

use super::{Arms, Chooser};
use crate::math::{Aligned, Vector, WIDTH, aligned, lane_numbers, simd_level};
use crate::random::Stream;
use crate::rule::joint::{ExponentialWeights, WeightedSum, importance_weighted};

pub struct SumTree {
    rule: ExponentialWeights,
    /// For each node, the weight before each of its eight children. Node i's are 8i + 1 to 8i + 8, and
    /// the arms follow the last node. Weights only grow between shifts, so adding to these loses nothing.
    starts: Aligned<[f64; WIDTH]>,
    weights: Vec<f64>,
    total: f64,
    shift: f64,
    chance: f64,
}

impl SumTree {
    pub fn new(rule: ExponentialWeights, arms: usize) -> Self {
        let levels = (arms.max(2) - 1).ilog(WIDTH) + 1;
        let starts = aligned(std::iter::repeat_n([0.0; WIDTH], WIDTH.pow(levels) / (WIDTH - 1)));
        Self {
            rule,
            starts,
            weights: vec![0.0; arms],
            total: 0.0,
            shift: f64::NEG_INFINITY,
            chance: 1.0,
        }
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, simd: S, index: usize, weighted_sum: f64) {
        let weight = self.rule.weight(weighted_sum, self.shift);
        let gain = weight - std::mem::replace(&mut self.weights[index], weight);
        let (mut node, lanes) = (self.starts.len() + index, lane_numbers(simd));
        while node > 0 {
            let (parent, child) = ((node - 1) / WIDTH, (node - 1) % WIDTH);
            let starts = Vector::simd_from(simd, self.starts[parent]);
            self.starts[parent] = *lanes.simd_gt(child as f64).select(starts + gain, starts);
            node = parent;
        }
        self.total += gain;
    }
}

impl Chooser for SumTree {
    type Statistic = WeightedSum;

    #[inline(always)]
    fn refresh(&mut self, arms: &Arms<Self>, index: usize) {
        let (shift, mut changed) = (self.rule.shift(arms[index].own.0), index..index + 1);
        if shift > self.shift {
            (self.shift, self.total, changed) = (shift, 0.0, 0..arms.len());
            self.starts.fill([0.0; WIDTH]);
            self.weights.fill(0.0);
        }
        dispatch!(simd_level(), simd => {
            for index in changed {
                self.set(simd, index, arms[index].own.0);
            }
        });
    }

    #[inline(always)]
    fn choose(&mut self, arms: &Arms<Self>, _: u64, stream: &mut Stream) -> usize {
        let (mut node, mut left) = (0, stream.uniform() * self.total);
        dispatch!(simd_level(), simd => {
            while let Some(starts) = self.starts.get(node) {
                let child = (Vector::simd_from(simd, *starts).simd_le(left).to_bitmask() | 1).ilog2() as usize;
                (node, left) = (WIDTH * node + 1 + child, left - starts[child % WIDTH]);
            }
        });
        let (any, share) = stream.below_and_uniform(arms.len());
        // Rounding can pass the last arm.
        let weighted = (node - self.starts.len()).min(arms.len() - 1);
        let arm = select_unpredictable(share < self.rule.gamma, any, weighted);
        self.chance = (1.0 - self.rule.gamma) / self.total * self.weights[arm] + self.rule.rate;
        arm
    }

    #[inline(always)]
    fn chance(&self) -> f64 {
        self.chance
    }

    #[inline(always)]
    fn observe(&mut self, arms: &mut Arms<Self>, index: usize, reward: f64, chance: f64) {
        arms[index].own.0 += importance_weighted(reward, chance);
        arms[index].observe(reward);
    }
}

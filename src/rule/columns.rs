//! All arms' statistics as vectors, for rules that read them all.
//!
//! A vector holds eight arms of one run, or one arm of eight runs. A rule is a loop over vectors
//! with a few reductions, and only the reductions differ, so one formula serves both.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::joint::JointRule;
use super::{Arm, Statistic, WindowBounds};
use crate::math::{Column, Divergence, Vector, WIDTH, simd_level};

pub trait Layout {
    const ONE_RUN: bool;

    /// In each lane, the largest over that lane's run, given the largest lane by lane.
    #[inline(always)]
    fn largest<S: Simd>(partial: Vector<S>) -> Vector<S> {
        if Self::ONE_RUN { Vector::splat(partial.simd, partial.reduce_max()) } else { partial }
    }

    #[inline(always)]
    fn total<S: Simd>(partial: Vector<S>) -> Vector<S> {
        if Self::ONE_RUN { Vector::splat(partial.simd, partial.reduce_sum()) } else { partial }
    }
}

pub struct AcrossArms;
pub struct AcrossRuns;

impl Layout for AcrossArms {
    const ONE_RUN: bool = true;
}

impl Layout for AcrossRuns {
    const ONE_RUN: bool = false;
}

#[derive(Clone)]
pub struct ArmColumns {
    /// −∞ before an arm's first reward, and in the padding.
    pub means: Column,
    pub pulls: Column,
    /// 0 for a rule that keeps none, and −∞ in the padding.
    pub weighted_sums: Column,
    pub values: Column,
    /// The vectors whose statistics changed since the values were found.
    pub changed: Range<usize>,
    /// The rule's own: a number per arm, a number per run, and an order of the arms.
    pub terms: Column,
    pub memory: [f64; WIDTH],
    pub order: Vec<usize>,
}

impl ArmColumns {
    pub fn new(places: usize) -> Self {
        let (absent, zeros) =
            (Column::filled(places, f64::NEG_INFINITY), Column::filled(places, 0.0));
        Self {
            changed: 0..zeros.chunks.len(),
            means: absent.clone(),
            weighted_sums: absent,
            pulls: zeros.clone(),
            values: zeros.clone(),
            terms: zeros,
            memory: [f64::NEG_INFINITY; WIDTH],
            order: Vec::new(),
        }
    }

    /// Makes it as new, without allocating.
    pub fn clear(&mut self) {
        for column in [&mut self.means, &mut self.weighted_sums] {
            column.fill(f64::NEG_INFINITY);
        }
        for column in [&mut self.pulls, &mut self.values, &mut self.terms] {
            column.fill(0.0);
        }
        (self.changed, self.memory) = (0..self.values.chunks.len(), [f64::NEG_INFINITY; WIDTH]);
        self.order.clear();
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, arm: &Arm<impl Statistic>, weighted_sum: f64) {
        let mean = if arm.pulls > 0.0 { arm.mean() } else { f64::NEG_INFINITY };
        (self.means[index], self.pulls[index], self.weighted_sums[index]) =
            (mean, arm.pulls, weighted_sum);
        let (chunk, all) = (index / WIDTH, self.values.chunks.len());
        self.changed = if self.changed.is_empty() { chunk..chunk + 1 } else { 0..all };
    }

    /// Brings the values of one run's arms up to date.
    #[inline]
    pub fn evaluate<R: JointRule>(&mut self, rule: &R, round: f64) -> &Column {
        if R::READS_ROUND || !self.changed.is_empty() {
            dispatch!(simd_level(), simd => rule.values::<_, AcrossArms>(simd, self, round));
            self.changed = 0..0;
        }
        &self.values
    }

    /// The values with the leader at its worst, provided that it keeps the best mean even then.
    pub fn at_worst(
        &mut self,
        rule: &impl JointRule,
        leader: usize,
        bounds: &WindowBounds,
    ) -> Option<&Column> {
        let (mean, pulls) = (self.means[leader], self.pulls[leader]);
        if self.means.count_from(bounds.least_mean) > 1 {
            return None;
        }
        let all = 0..self.values.chunks.len();
        (self.means[leader], self.pulls[leader]) = (bounds.least_mean, bounds.most_pulls);
        self.changed = all.clone();
        self.evaluate(rule, 0.0);
        (self.means[leader], self.pulls[leader], self.changed) = (mean, pulls, all);
        Some(&self.values)
    }

    /// Sets the values to n·kl(m, m*), the evidence that an arm is not the best; infinite for an arm
    /// without a reward. While m* stays, only changed vectors need that. Returns those it set.
    #[inline(always)]
    pub fn find_evidence<S: Simd, L: Layout>(
        &mut self,
        simd: S,
        divergence: Divergence,
    ) -> Range<usize> {
        let best = L::largest(self.means.lane_maxima(simd));
        let stays = best.simd_eq(std::mem::replace(&mut self.memory, *best)).all_true();
        let chunks = if stays { self.changed.clone() } else { 0..self.values.chunks.len() };
        for chunk in chunks.clone() {
            let pulls = self.pulls.vector(simd, chunk);
            let known = pulls.simd_gt(0.0);
            let evidence =
                pulls * divergence.kl(known.select(self.means.vector(simd, chunk), best), best);
            self.values.chunks[chunk] = *known.select(evidence, Vector::splat(simd, f64::INFINITY));
        }
        chunks
    }
}

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::math::{Lanes, Vector};
use crate::rule::columns::{ArmColumns, Layout};
use crate::rule::joint::{JointRule, Pick, WeightedRule};
use crate::rule::setting::Setting;
use crate::rule::{Definition, Requirements, RuleVisitor};

/// Tsallis-INF (Zimmert and Seldin 2021): arm i with chance 4/(η(Lᵢ − x))², where η = 4/√t, Lᵢ is
/// its reduced-variance loss, and x makes the chances sum to one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TsallisInf {}

impl Definition for TsallisInf {
    fn build<V: RuleVisitor>(&self, _: &Setting, visitor: V) -> Result<V::Output> {
        visitor.weighted(
            self.clone(),
            Requirements { first_pulls: 0.0, ..Requirements::of_unit_range() },
        )
    }
}

/// An arm's weighted sum is minus its loss. The memory is minus x, to start the next search from.
impl JointRule for TsallisInf {
    const PICK: Pick = Pick::InProportion;
    const READS_ROUND: bool = true;

    /// Chebyshev's method on (Σ chances)^-½ = 1, which is nearly linear in x. The last step is so small
    /// that it moves the chances along their tangents, which is good to 10^-12.
    #[inline(always)]
    fn values<S: Simd, L: Layout>(&self, simd: S, columns: &mut ArmColumns, round: f64) {
        let best = L::largest(columns.weighted_sums.lane_maxima(simd));
        let reach = best.constant(0.5 * round.sqrt());
        let mut lead = Vector::simd_from(simd, columns.memory) - best;
        let mut last_step = best.constant(0.0);
        for _ in 0..100 {
            lead = lead.larger(reach);
            let [mut squares, mut cubes, mut fourths] = [best.constant(0.0); 3];
            for (roots, &weighted_sums) in
                columns.values.chunks.iter_mut().zip(columns.weighted_sums.chunks.iter())
            {
                let root = reach / (best - Vector::simd_from(simd, weighted_sums) + lead);
                *roots = *root;
                squares += root * root;
                cubes += root * root * root;
                fourths += (root * root) * (root * root);
            }
            let (total, cubes) = (L::total(squares), L::total(cubes));
            let step = (total.sqrt() - 1.0) * (total / cubes);
            let off = (total - 1.0).abs().simd_gt(5e-7);
            if !off.any_true() {
                last_step = step;
                break;
            }
            let bend = (L::total(fourths) / cubes - cubes / total) * 1.5;
            lead = off.select(lead + reach * step * ((step * bend).clipped(-0.1, 0.1) + 1.0), lead);
        }
        for values in columns.values.chunks.iter_mut() {
            let root = Vector::simd_from(simd, *values);
            let root = root - root * root * last_step;
            *values = *(root * root);
        }
        columns.memory = *(best + lead + reach * last_step);
    }
}

impl WeightedRule for TsallisInf {
    /// The baseline: ½ for arms with a chance of at least η². The latest chances decide, which keeps
    /// the estimate unbiased when rewards come late.
    #[inline(always)]
    fn baseline<T: Lanes>(&self, chance: T, round: f64) -> Option<T> {
        Some(chance.if_below(16.0 / round, chance.constant(0.0), chance.constant(0.5)))
    }

    #[inline(always)]
    fn gain<T: Lanes>(&self, reward: T, baseline: Option<T>) -> T {
        baseline.map_or(
            reward,
            #[inline(always)]
            |baseline| reward + baseline - 1.0,
        )
    }
}

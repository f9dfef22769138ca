use std::f64::consts::E;

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Result, require};
use crate::math::{Lanes, Vector, ln};
use crate::rule::columns::{ArmColumns, Layout};
use crate::rule::joint::{ExponentialWeights, JointRule, Pick, WeightedRule};
use crate::rule::setting::Setting;
use crate::rule::{Definition, Requirements, RuleVisitor};

/// Exp3 (Auer et al. 2002): arm i with chance (1 − γ)·wᵢ/Σw + γ/K, where wᵢ = exp(γGᵢ/K) and Gᵢ
/// sums its rewards, each divided by the chance it had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exp3 {
    /// γ; by default min(1, √(K·ln K/((e − 1)·T))).
    pub gamma: Option<f64>,
}

impl Definition for Exp3 {
    fn check(&self) -> Result<()> {
        let holds = self.gamma.is_none_or(|gamma| (1e-100..=1.0).contains(&gamma));
        require(holds, "gamma", "above 0 and at most 1", self.gamma.unwrap_or_default())
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let arms = setting.arms as f64;
        let gamma = match self.gamma {
            Some(gamma) => gamma,
            None if setting.arms == 1 => 1.0,
            None => (arms * ln(arms) / ((E - 1.0) * setting.horizon()?)).sqrt().min(1.0),
        };
        let rule = ExponentialWeights { gamma, rate: gamma / arms };
        visitor.weighted(rule, Requirements { first_pulls: 0.0, ..Requirements::of_unit_range() })
    }
}

impl WeightedRule for ExponentialWeights {
    #[inline(always)]
    fn as_exponential(&self) -> Option<Self> {
        Some(*self)
    }
}

impl JointRule for ExponentialWeights {
    const PICK: Pick = Pick::InProportion;

    /// The terms are the weights, of which a round renews only the played arm's.
    #[inline(always)]
    fn values<S: Simd, L: Layout>(&self, simd: S, columns: &mut ArmColumns, _: f64) {
        let best = L::largest(columns.weighted_sums.lane_maxima(simd));
        let shift = self.shift(best);
        let moved = !shift.simd_eq(columns.memory).all_true();
        columns.memory = *shift;
        for chunk in if moved { 0..columns.terms.chunks.len() } else { columns.changed.clone() } {
            columns.terms.chunks[chunk] =
                *self.weight(columns.weighted_sums.vector(simd, chunk), shift);
        }
        let mut total = best.constant(0.0);
        for &weights in columns.terms.chunks.iter() {
            total += Vector::simd_from(simd, weights);
        }
        let factor = best.constant(1.0 - self.gamma) / L::total(total);
        for chunk in 0..columns.values.chunks.len() {
            let chance = columns.terms.vector(simd, chunk) * factor + self.rate;
            columns.values.chunks[chunk] = *columns.weighted_sums.vector(simd, chunk).if_below(
                f64::MIN,
                best.constant(0.0),
                chance,
            );
        }
    }
}

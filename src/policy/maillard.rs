use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::math::{Divergence, exp};
use crate::rule::columns::{ArmColumns, Layout};
use crate::rule::joint::{JointRule, Pick};
use crate::rule::setting::{Family, Setting, check_sigma};
use crate::rule::{Definition, Requirements, RuleVisitor, WindowBounds};

/// Maillard sampling (Bian and Jun 2022): an arm with chance proportional to exp(−n·kl(m, m*)).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Maillard {
    /// The family of the rewards; by default the bandit's.
    pub family: Option<Family>,
    /// The scale of Gaussian rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Definition for Maillard {
    fn check(&self) -> Result<()> {
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let divergence = setting.divergence(self.family, self.sigma)?;
        visitor.joint(Rule(divergence), Requirements::of_family(divergence))
    }
}

#[derive(Clone)]
struct Rule(Divergence);

impl JointRule for Rule {
    const PICK: Pick = Pick::InProportion;

    #[inline(always)]
    fn values<S: Simd, L: Layout>(&self, simd: S, columns: &mut ArmColumns, _: f64) {
        for chunk in columns.find_evidence::<S, L>(simd, self.0) {
            columns.values.chunks[chunk] = *exp(-columns.values.vector(simd, chunk));
        }
    }

    fn escape(&self, columns: &mut ArmColumns, leader: usize, bounds: &WindowBounds) -> f64 {
        columns.at_worst(self, leader, bounds).map_or(1.0, |weights| {
            let others = weights.sum_without(leader);
            others / (1.0 + others)
        })
    }
}

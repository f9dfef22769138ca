use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::math::{Divergence, ln};
use crate::rule::columns::{ArmColumns, Layout};
use crate::rule::joint::{JointRule, Pick};
use crate::rule::setting::{Family, Setting, check_sigma};
use crate::rule::{Definition, Requirements, RuleVisitor, WindowBounds};

/// IMED (Honda and Takemura 2015): the arm with the smallest n·kl(m, m*) + ln n.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Imed {
    /// The family of the rewards; by default the bandit's.
    pub family: Option<Family>,
    /// The scale of Gaussian rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Definition for Imed {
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
    const PICK: Pick = Pick::Largest;

    #[inline(always)]
    fn values<S: Simd, L: Layout>(&self, simd: S, columns: &mut ArmColumns, _: f64) {
        for chunk in columns.find_evidence::<S, L>(simd, self.0) {
            let index = columns.values.vector(simd, chunk) + ln(columns.pulls.vector(simd, chunk));
            columns.values.chunks[chunk] = *-index;
        }
    }

    fn escape(&self, columns: &mut ArmColumns, leader: usize, bounds: &WindowBounds) -> f64 {
        let values = columns.at_worst(self, leader, bounds);
        let holds = values.is_some_and(|values| values.count_from(values[leader]) == 1);
        if holds { 0.0 } else { 1.0 }
    }
}

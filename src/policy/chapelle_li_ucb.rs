use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::math::{Lanes, ln};
use crate::rule::columns::{ArmColumns, Layout};
use crate::rule::joint::{JointRule, Pick};
use crate::rule::setting::Setting;
use crate::rule::{Definition, Requirements, RuleVisitor};

/// The UCB of Chapelle and Li's (2011) delay experiment, as we read it: the index
/// m + √(m·ln t/n) + ln t/n, with t the item's age.
///
/// An item without a reward has an infinite index, and so takes a whole batch, the oldest first.
/// That fault is what the experiment shows, and this policy is for nothing else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChapelleLiUcb {}

impl Definition for ChapelleLiUcb {
    fn build<V: RuleVisitor>(&self, _: &Setting, visitor: V) -> Result<V::Output> {
        visitor
            .joint(self.clone(), Requirements { first_pulls: 0.0, ..Requirements::of_unit_range() })
    }
}

/// An arm's term is the last round before it joined.
impl JointRule for ChapelleLiUcb {
    const PICK: Pick = Pick::Largest;
    const READS_ROUND: bool = true;

    fn admit(&self, columns: &mut ArmColumns, index: usize, round: f64) {
        // The sliver orders items that join together, and is too small to matter to their age.
        columns.terms[index] = round - 1.0 - 1e-7 * index as f64;
    }

    #[inline(always)]
    fn values<S: Simd, L: Layout>(&self, simd: S, columns: &mut ArmColumns, round: f64) {
        for chunk in 0..columns.values.chunks.len() {
            let (mean, pulls) =
                (columns.means.vector(simd, chunk), columns.pulls.vector(simd, chunk));
            let slack = ln(-columns.terms.vector(simd, chunk) + round) / pulls;
            // The weighted sum is zero, and −∞ in the padding.
            let unseen = columns.weighted_sums.vector(simd, chunk)
                + mean.constant(1e300) / (columns.terms.vector(simd, chunk) + 2.0);
            columns.values.chunks[chunk] =
                *pulls.if_below(0.5, unseen, mean + (mean * slack).root() + slack);
        }
    }
}

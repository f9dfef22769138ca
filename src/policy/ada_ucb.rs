use std::f64::consts::E;

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::math::{Lanes, ln};
use crate::rule::columns::{ArmColumns, Layout};
use crate::rule::joint::{JointRule, Pick};
use crate::rule::setting::{Setting, check_sigma};
use crate::rule::{Definition, Requirements, RuleVisitor, WindowBounds};

/// AdaUCB (Lattimore 2018): the index m + σ√((2/n)·L(T/H)), with H = Σⱼ min(n, √(n·nⱼ)) and
/// L(x) = ln((x + e)·√ln(x + e)).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AdaUcb {
    /// The sub-Gaussian scale of the rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Definition for AdaUcb {
    fn check(&self) -> Result<()> {
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let sigma = setting.sigma(self.sigma)?;
        let rule = Rule { sigma, horizon: setting.horizon()? };
        visitor.joint(rule, Requirements::of_scale(sigma))
    }
}

#[derive(Clone)]
struct Rule {
    sigma: f64,
    horizon: f64,
}

impl Rule {
    /// From √n and H/√n.
    #[inline(always)]
    fn index<T: Lanes>(&self, mean: T, root: T, overlap: T) -> T {
        let root = root.at_least(1.0);
        let logarithm = ln(root.constant(self.horizon) / (root * overlap.at_least(1.0)) + E);
        mean + (logarithm * 2.0 + ln(logarithm)).root() * self.sigma / root
    }
}

/// Sets one run's values to Σⱼ min(√n, √nⱼ), from the terms √n. In order of pulls that takes one
/// pass, and is the same to the bit for equal counts.
fn find_overlaps(ArmColumns { terms, values, order, .. }: &mut ArmColumns) {
    let roots = &**terms;
    order.extend(order.len()..roots.len());
    order.sort_by_key(|&index| roots[index].to_bits());
    let (mut fewer, mut previous, mut overlap) = (0.0, 0.0, 0.0);
    for (rank, &index) in order.iter().enumerate() {
        let root = roots[index];
        overlap =
            previous.if_below(root, fewer + root * (roots.len() - rank) as u32 as f64, overlap);
        values[index] = overlap;
        (fewer, previous) = (fewer + root, root);
    }
}

impl JointRule for Rule {
    const PICK: Pick = Pick::Largest;
    const BOUNDS_MEANS: bool = true;

    #[inline(always)]
    fn values<S: Simd, L: Layout>(&self, simd: S, columns: &mut ArmColumns, _: f64) {
        for chunk in columns.changed.clone() {
            columns.terms.chunks[chunk] = *columns.pulls.vector(simd, chunk).sqrt();
        }
        if L::ONE_RUN {
            find_overlaps(columns);
        }
        for chunk in 0..columns.values.chunks.len() {
            let (root, mut overlap) =
                (columns.terms.vector(simd, chunk), columns.values.vector(simd, chunk));
            if !L::ONE_RUN {
                overlap = root.constant(0.0);
                for &other in columns.terms.chunks.iter() {
                    overlap += root.min(other);
                }
            }
            columns.values.chunks[chunk] =
                *self.index(columns.means.vector(simd, chunk), root, overlap);
        }
    }

    /// The leader's pulls only lower the other indices, so today's are bounds.
    fn escape(&self, columns: &mut ArmColumns, leader: usize, bounds: &WindowBounds) -> f64 {
        columns.evaluate(self, 0.0);
        let root = bounds.most_pulls.sqrt();
        let overlap = columns.terms.iter().map(|other| other.at_most(root)).sum::<f64>();
        let least = self.index(bounds.least_mean, root, overlap - columns.terms[leader] + root);
        let rivals =
            columns.values.count_from(least) - usize::from(columns.values[leader] >= least);
        if rivals == 0 { 0.0 } else { 1.0 }
    }
}

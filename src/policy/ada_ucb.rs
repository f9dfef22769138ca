use std::f64::consts::E;

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::Definition;
use super::rule::{Conduct, Host, JointRule, Outlook, Pick};
use super::setting::{Setting, check_sigma};
use super::sheet::{Layout, Sheet};
use crate::error::Result;
use crate::math::{Lanes, ln};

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

    fn build<H: Host>(&self, setting: &Setting, host: H) -> Result<H::Output> {
        let sigma = setting.sigma(self.sigma)?;
        let rule = Rule { sigma, horizon: setting.horizon()? };
        host.joint(rule, Conduct::of_scale(sigma))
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
fn find_overlaps(Sheet { terms, values, order, .. }: &mut Sheet) {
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
    fn values<S: Simd, L: Layout>(&self, simd: S, sheet: &mut Sheet, _: f64) {
        for chunk in sheet.changed.clone() {
            sheet.terms.chunks[chunk] = *sheet.pulls.vector(simd, chunk).sqrt();
        }
        if L::ONE_RUN {
            find_overlaps(sheet);
        }
        for chunk in 0..sheet.values.chunks.len() {
            let (root, mut overlap) =
                (sheet.terms.vector(simd, chunk), sheet.values.vector(simd, chunk));
            if !L::ONE_RUN {
                overlap = root.constant(0.0);
                for &other in sheet.terms.chunks.iter() {
                    overlap += root.min(other);
                }
            }
            sheet.values.chunks[chunk] =
                *self.index(sheet.means.vector(simd, chunk), root, overlap);
        }
    }

    /// The leader's pulls only lower the other indices, so today's are bounds.
    fn escape(&self, sheet: &mut Sheet, leader: usize, outlook: &Outlook) -> f64 {
        sheet.evaluate(self, 0.0);
        let root = outlook.most_pulls.sqrt();
        let overlap = sheet.terms.iter().map(|other| other.at_most(root)).sum::<f64>();
        let least = self.index(outlook.least_mean, root, overlap - sheet.terms[leader] + root);
        let rivals = sheet.values.count_from(least) - usize::from(sheet.values[leader] >= least);
        if rivals == 0 { 0.0 } else { 1.0 }
    }
}

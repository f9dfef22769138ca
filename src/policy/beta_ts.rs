use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Result, chance, require};
use crate::law::{Beta, Clipped, MOST_TERMS};
use crate::math::Lanes;
use crate::rule::setting::Setting;
use crate::rule::{Arm, Definition, Mixing, Requirements, RuleVisitor, ScoreRule, WindowBounds};

/// Thompson sampling with the score Beta(a + successes, b + failures). A reward inside (0, 1)
/// counts as a success with that chance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BetaTs {
    /// The prior's (a, b): one pair for all arms, or one for each.
    pub prior: Vec<(f64, f64)>,
    /// Never score below the posterior mean.
    pub optimistic: bool,
    /// The factor on the posterior's variance.
    pub reshape: f64,
    /// The chance of a uniformly random arm instead.
    pub mix: f64,
}

impl Default for BetaTs {
    fn default() -> Self {
        Self { prior: vec![(1.0, 1.0)], optimistic: false, reshape: 1.0, mix: 0.0 }
    }
}

impl Definition for BetaTs {
    fn check(&self) -> Result<()> {
        require(!self.prior.is_empty(), "prior", "(a, b), or one such pair per arm", &self.prior)?;
        for &(a, b) in &self.prior {
            let holds = [a, b].iter().all(|shape| (1e-6..=1e15).contains(shape));
            require(holds, "prior", "two positive numbers (1e-6 to 1e15)", (a, b))?;
        }
        require(
            (1e-6..=1e6).contains(&self.reshape),
            "reshape",
            "positive (1e-6 to 1e6)",
            self.reshape,
        )?;
        chance("mix", self.mix)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let (pairs, arms) = (self.prior.len(), setting.arms);
        let allowed = format!("1, or {arms} for {arms} arms");
        require(pairs == 1 || pairs == arms, "the number of pairs in prior", &allowed, pairs)?;
        let needs = Requirements {
            first_pulls: 0.0,
            mixing: Mixing::constant(self.mix),
            binarise: true,
            ..Requirements::of_unit_range()
        };
        let (prior, optimistic) = (self.prior.as_slice().into(), self.optimistic);
        visitor.scores(Rule { prior, sharpness: 1.0 / self.reshape, optimistic }, needs)
    }
}

#[derive(Clone)]
struct Rule {
    prior: Arc<[(f64, f64)]>,
    sharpness: f64,
    optimistic: bool,
}

impl Rule {
    #[inline(always)]
    fn prior(&self, index: usize) -> (f64, f64) {
        self.prior[index.min(self.prior.len() - 1)]
    }

    #[inline(always)]
    fn floor<T: Lanes>(&self, a: T, b: T) -> T {
        if self.optimistic { a / (a + b) } else { a.constant(f64::NEG_INFINITY) }
    }

    #[inline(always)]
    fn at(&self, a: f64, b: f64) -> Clipped<Beta> {
        Clipped::floored(Beta::new(a * self.sharpness, b * self.sharpness), self.floor(a, b))
    }
}

impl ScoreRule for Rule {
    type Law = Clipped<Beta>;
    type Statistic = ();

    #[inline(always)]
    fn law(&self, index: usize, arm: &Arm) -> Self::Law {
        let (a, b) = self.prior(index);
        self.at(a + arm.sum, b + (arm.pulls - arm.sum))
    }

    #[inline(always)]
    fn terms<T: Lanes>(&self, pulls: T, sum: T) -> Option<[T; MOST_TERMS]> {
        let &[(a, b)] = &*self.prior else { return None };
        let (a, b) = (sum + a, pulls - sum + b);
        let [first, second, third, fourth] = Beta::terms(a * self.sharpness, b * self.sharpness);
        Some([first, second, third, fourth, self.floor(a, b), a.constant(f64::INFINITY)])
    }

    fn weakest(&self, index: usize, arm: &Arm, bounds: &WindowBounds) -> Option<Self::Law> {
        let (a, b) = weakest_shapes(self.prior(index), arm, bounds);
        Some(self.at(a, b))
    }
}

/// The posterior with today's weight and the least mean that the bounds allow.
pub(super) fn weakest_shapes((a, b): (f64, f64), arm: &Arm, bounds: &WindowBounds) -> (f64, f64) {
    let weight = a + b + arm.pulls;
    let mean = bounds.least_shrunk_mean(arm, a, a + b);
    (weight * mean, (weight * (1.0 - mean)).max(b))
}

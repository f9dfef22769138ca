use serde::{Deserialize, Serialize};

use crate::error::{Result, chance, finite, positive};
use crate::law::{Clipped, MOST_TERMS, Normal, padded};
use crate::math::{Lanes, over_root};
use crate::rule::setting::{Setting, check_sigma};
use crate::rule::{
    Arm, Centring, Definition, Mixing, Requirements, RuleVisitor, ScoreRule, WindowBounds,
};

/// Thompson sampling with the score N(m, σ²/n), or the posterior under a normal prior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GaussianTs {
    /// The prior's mean and standard deviation. Without one, each arm is played once first.
    pub prior: Option<(f64, f64)>,
    /// Never score below the posterior mean.
    pub optimistic: bool,
    /// The factor on the posterior's variance.
    pub reshape: f64,
    /// The chance of a uniformly random arm instead.
    pub mix: f64,
    /// The sub-Gaussian scale of the rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Default for GaussianTs {
    fn default() -> Self {
        Self { prior: None, optimistic: false, reshape: 1.0, mix: 0.0, sigma: None }
    }
}

impl Definition for GaussianTs {
    fn check(&self) -> Result<()> {
        if let Some((mean, deviation)) = self.prior {
            finite("the prior's mean", mean)?;
            positive("the prior's standard deviation", deviation)?;
        }
        positive("reshape", self.reshape)?;
        chance("mix", self.mix)?;
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let sigma = setting.sigma(self.sigma)?;
        let mut needs =
            Requirements { mixing: Mixing::constant(self.mix), ..Requirements::of_scale(sigma) };
        let scale = sigma * self.reshape.sqrt();
        let mut rule =
            Rule { prior_sum: 0.0, prior_pulls: 0.0, scale, optimistic: self.optimistic };
        if let Some((mean, deviation)) = self.prior {
            rule.prior_pulls = (sigma / deviation) * (sigma / deviation);
            positive("(sigma / the prior's standard deviation)²", rule.prior_pulls)?;
            rule.prior_sum = (mean - setting.origin) * rule.prior_pulls;
            needs = Requirements { first_pulls: 0.0, centring: Centring::AtOrigin, ..needs };
        }
        visitor.scores(rule, needs)
    }
}

/// A normal prior counts as `prior_pulls` rewards that total `prior_sum`.
#[derive(Clone)]
struct Rule {
    prior_sum: f64,
    prior_pulls: f64,
    scale: f64,
    optimistic: bool,
}

impl Rule {
    #[inline(always)]
    fn terms_at<T: Lanes>(&self, mean: T, pulls: T) -> [T; 4] {
        let deviation = over_root(self.scale, pulls + self.prior_pulls);
        let floor = if self.optimistic { mean } else { mean.constant(f64::NEG_INFINITY) };
        [mean, deviation, floor, mean.constant(f64::INFINITY)]
    }

    #[inline(always)]
    fn at(&self, mean: f64, pulls: f64) -> Clipped<Normal> {
        let [mean, deviation, floor, _] = self.terms_at(mean, pulls);
        Clipped::floored(Normal { mean, deviation }, floor)
    }

    #[inline(always)]
    fn posterior_mean<T: Lanes>(&self, pulls: T, sum: T) -> T {
        (sum + self.prior_sum) / (pulls + self.prior_pulls)
    }
}

impl ScoreRule for Rule {
    type Law = Clipped<Normal>;
    type Statistic = ();

    #[inline(always)]
    fn law(&self, _: usize, arm: &Arm) -> Self::Law {
        self.at(self.posterior_mean(arm.pulls, arm.sum), arm.pulls)
    }

    #[inline(always)]
    fn terms<T: Lanes>(&self, pulls: T, sum: T) -> Option<[T; MOST_TERMS]> {
        Some(padded(self.terms_at(self.posterior_mean(pulls, sum), pulls)))
    }

    fn weakest(&self, _: usize, arm: &Arm, bounds: &WindowBounds) -> Option<Self::Law> {
        Some(self.at(bounds.least_shrunk_mean(arm, self.prior_sum, self.prior_pulls), arm.pulls))
    }
}

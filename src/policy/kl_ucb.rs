use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::math::{Divergence, Lanes, ln, log_plus};
use crate::rule::setting::{Family, Setting, check_sigma};
use crate::rule::{Definition, IndexRule, Requirements, RuleVisitor};

/// KL-UCB (Garivier and Cappé 2011): the index is the largest q with n·kl(m, q) ≤ ln t.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KlUcb {
    /// KL-UCB⁺⁺ (Ménard and Garivier 2017): log⁺(y·((log⁺y)² + 1)) for ln t, with y = T/(Kn).
    pub plus_plus: bool,
    /// The family of the rewards; by default the bandit's.
    pub family: Option<Family>,
    /// The scale of Gaussian rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Definition for KlUcb {
    fn check(&self) -> Result<()> {
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let divergence = setting.divergence(self.family, self.sigma)?;
        let even_share = if self.plus_plus { Some(setting.even_share()?) } else { None };
        visitor.indices(Rule { divergence, even_share }, Requirements::of_family(divergence))
    }
}

#[derive(Clone)]
struct Rule {
    divergence: Divergence,
    even_share: Option<f64>,
}

impl Rule {
    /// The divergence that the index may reach.
    #[inline(always)]
    fn budget<T: Lanes>(&self, pulls: T, time_term: f64) -> T {
        match self.even_share {
            None => pulls.constant(time_term * time_term) / pulls,
            Some(even_share) if !pulls.any_below(even_share) => pulls.constant(0.0),
            Some(even_share) => {
                let y = pulls.constant(even_share) / pulls;
                log_plus(y * (log_plus(y) * log_plus(y) + 1.0)) / pulls
            }
        }
    }
}

impl IndexRule for Rule {
    /// The root of ln t, in which the Gaussian index is linear.
    #[inline(always)]
    fn time_term(&self, round: f64) -> Option<f64> {
        self.even_share.is_none().then(|| ln(round).sqrt())
    }

    #[inline(always)]
    fn index<T: Lanes>(&self, mean: T, pulls: T, time_term: f64) -> T {
        self.divergence.upper(mean, self.budget(pulls, time_term))
    }

    #[inline(always)]
    fn exceeds(&self, mean: f64, pulls: f64, time_term: f64, bound: f64) -> bool {
        mean > bound
            || self.divergence.kl(mean, bound) < self.budget(pulls, time_term)
                && bound < self.divergence.range().1
    }

    fn additive(&self) -> bool {
        matches!(self.divergence, Divergence::Gaussian { .. })
    }

    fn linear(&self) -> bool {
        self.even_share.is_some() || self.additive()
    }
}

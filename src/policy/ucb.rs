use serde::{Deserialize, Serialize};

use crate::error::{Result, positive};
use crate::math::{Lanes, ln};
use crate::rule::setting::{Setting, check_sigma};
use crate::rule::{Definition, IndexRule, Requirements, RuleVisitor};

/// The upper confidence bound m + σ√(α·ln t/n). UCB1 on [0, 1] is α = 8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ucb {
    /// The exploration constant α.
    pub alpha: f64,
    /// The sub-Gaussian scale of the rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Default for Ucb {
    fn default() -> Self {
        Self { alpha: 2.0, sigma: None }
    }
}

impl Definition for Ucb {
    fn check(&self) -> Result<()> {
        positive("alpha", self.alpha)?;
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let sigma = setting.sigma(self.sigma)?;
        visitor.indices(Rule { width: sigma * self.alpha.sqrt() }, Requirements::of_scale(sigma))
    }
}

#[derive(Clone)]
struct Rule {
    width: f64,
}

impl IndexRule for Rule {
    #[inline(always)]
    fn time_term(&self, round: f64) -> Option<f64> {
        Some(ln(round).sqrt())
    }

    #[inline(always)]
    fn index<T: Lanes>(&self, mean: T, pulls: T, time_term: f64) -> T {
        mean + mean.constant(self.width) / pulls.root() * time_term
    }

    fn additive(&self) -> bool {
        true
    }

    fn linear(&self) -> bool {
        true
    }
}

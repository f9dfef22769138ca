use serde::{Deserialize, Serialize};

use super::mots::UnderCap;
use crate::error::{Result, positive};
use crate::law::Rayleigh;
use crate::rule::setting::{Setting, check_sigma};
use crate::rule::{Definition, Requirements, RuleVisitor};

/// MOTS-J (Jin et al. 2021): the cap of [`Mots`](super::Mots) on m ± σ√(2E/n), with E standard
/// exponential and a fair sign.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MotsJ {
    /// The constant α of the cap. The theorem needs α ≥ 2.
    pub alpha: f64,
    /// The sub-Gaussian scale of the rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Default for MotsJ {
    fn default() -> Self {
        Self { alpha: 2.0, sigma: None }
    }
}

impl Definition for MotsJ {
    fn check(&self) -> Result<()> {
        positive("alpha", self.alpha)?;
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let sigma = setting.sigma(self.sigma)?;
        let rule = UnderCap {
            noisy: |centre, scale| Rayleigh { centre, scale },
            scale: sigma,
            width: sigma * self.alpha.sqrt(),
            even_share: setting.even_share()?,
        };
        visitor.scores(rule, Requirements::of_scale(sigma))
    }
}

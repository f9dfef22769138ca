use serde::{Deserialize, Serialize};

use crate::error::{Result, positive};
use crate::math::{Lanes, log_plus};
use crate::rule::setting::{Setting, check_sigma};
use crate::rule::{Definition, IndexRule, Requirements, RuleVisitor};

/// MOSS (Audibert and Bubeck 2009): the index m + σ√((α/n)·log⁺(T/(Kn))).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Moss {
    /// The exploration constant α.
    pub alpha: f64,
    /// Use the round in place of the horizon.
    pub anytime: bool,
    /// The sub-Gaussian scale of the rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Default for Moss {
    fn default() -> Self {
        Self { alpha: 4.0, anytime: false, sigma: None }
    }
}

impl Definition for Moss {
    fn check(&self) -> Result<()> {
        positive("alpha", self.alpha)?;
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let sigma = setting.sigma(self.sigma)?;
        let even_share = if self.anytime { None } else { Some(setting.even_share()?) };
        let rule = Rule { width: sigma * self.alpha.sqrt(), even_share, arms: setting.arms as f64 };
        visitor.indices(rule, Requirements::of_scale(sigma))
    }
}

/// width·√(log⁺(T/(Kn))/n), where `even_share` is T/K.
#[inline(always)]
pub(super) fn bonus<T: Lanes>(width: f64, even_share: f64, pulls: T) -> T {
    if !pulls.any_below(even_share) {
        return pulls.constant(0.0);
    }
    let inverse = pulls.constant(1.0) / pulls;
    pulls.if_below(
        even_share,
        (log_plus(inverse * even_share) * inverse).root() * width,
        pulls.constant(0.0),
    )
}

#[derive(Clone)]
struct Rule {
    width: f64,
    even_share: Option<f64>,
    arms: f64,
}

impl IndexRule for Rule {
    #[inline(always)]
    fn time_term(&self, round: f64) -> Option<f64> {
        self.even_share.is_none().then(|| round / self.arms)
    }

    #[inline(always)]
    fn index<T: Lanes>(&self, mean: T, pulls: T, time_term: f64) -> T {
        mean + bonus(self.width, self.even_share.unwrap_or(time_term), pulls)
    }

    fn additive(&self) -> bool {
        true
    }
}

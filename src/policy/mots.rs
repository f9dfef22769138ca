use serde::{Deserialize, Serialize};

use super::moss::bonus;
use crate::error::{Result, positive, require};
use crate::law::{Clipped, Law, MOST_TERMS, Normal, padded};
use crate::math::{Lanes, over_root};
use crate::rule::setting::{Setting, check_sigma};
use crate::rule::{Arm, Definition, Requirements, RuleVisitor, ScoreRule, WindowBounds};

/// Minimax optimal Thompson sampling (Jin et al. 2021): the score min(N(m, σ²/(ρn)), τ), where τ
/// is the index of [`Moss`](super::Moss).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mots {
    /// The constant α of the cap. The theorem needs α ≥ 4.
    pub alpha: f64,
    /// ρ, which divides the variance. The theorem needs ½ < ρ < 1.
    pub rho: f64,
    /// The sub-Gaussian scale of the rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Default for Mots {
    fn default() -> Self {
        Self { alpha: 4.0, rho: 0.99, sigma: None }
    }
}

impl Definition for Mots {
    fn check(&self) -> Result<()> {
        positive("alpha", self.alpha)?;
        require((1e-100..=1.0).contains(&self.rho), "rho", "above 0 and at most 1", self.rho)?;
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let sigma = setting.sigma(self.sigma)?;
        let rule = UnderCap {
            noisy: |mean, deviation| Normal { mean, deviation },
            scale: sigma / self.rho.sqrt(),
            width: sigma * self.alpha.sqrt(),
            even_share: setting.even_share()?,
        };
        visitor.scores(rule, Requirements::of_scale(sigma))
    }
}

/// The law `noisy(m, scale/√n)`, capped at MOSS's index.
#[derive(Clone)]
pub(super) struct UnderCap<F> {
    pub noisy: F,
    pub scale: f64,
    pub width: f64,
    pub even_share: f64,
}

impl<L, F: Fn(f64, f64) -> L> UnderCap<F> {
    #[inline(always)]
    fn deviation<T: Lanes>(&self, pulls: T) -> T {
        over_root(self.scale, pulls)
    }

    #[inline(always)]
    fn cap<T: Lanes>(&self, mean: T, pulls: T) -> T {
        mean + bonus(self.width, self.even_share, pulls)
    }

    #[inline(always)]
    fn at(&self, mean: f64, pulls: f64, pulls_for_cap: f64) -> Clipped<L> {
        Clipped::capped((self.noisy)(mean, self.deviation(pulls)), self.cap(mean, pulls_for_cap))
    }
}

impl<L: Law, F: Fn(f64, f64) -> L + Clone + Send + Sync + 'static> ScoreRule for UnderCap<F> {
    type Law = Clipped<L>;
    type Statistic = ();

    #[inline(always)]
    fn law(&self, _: usize, arm: &Arm) -> Self::Law {
        self.at(arm.mean(), arm.pulls, arm.pulls)
    }

    #[inline(always)]
    fn terms<T: Lanes>(&self, pulls: T, sum: T) -> Option<[T; MOST_TERMS]> {
        let mean = sum / pulls;
        Some(padded([
            mean,
            self.deviation(pulls),
            mean.constant(f64::NEG_INFINITY),
            self.cap(mean, pulls),
        ]))
    }

    fn weakest(&self, _: usize, arm: &Arm, bounds: &WindowBounds) -> Option<Self::Law> {
        Some(self.at(bounds.least_mean, arm.pulls, bounds.most_pulls))
    }
}

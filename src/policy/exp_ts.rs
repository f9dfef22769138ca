use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::law::{KlTails, MOST_TERMS, Sometimes, padded};
use crate::math::{Divergence, Lanes};
use crate::rule::setting::{Family, Setting, check_sigma};
use crate::rule::{Arm, Definition, Requirements, RuleVisitor, ScoreRule, WindowBounds};

/// ExpTS (Jin et al. 2022): on a fair side of m, the score x with max(n − 1, 0.01)·kl(m, x) = E,
/// for E standard exponential.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpTs {
    /// ExpTS⁺: each arm draws with chance 1/K, and scores its mean otherwise.
    pub plus: bool,
    /// The family of the rewards; by default the bandit's.
    pub family: Option<Family>,
    /// The scale of Gaussian rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Definition for ExpTs {
    fn check(&self) -> Result<()> {
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let divergence = setting.divergence(self.family, self.sigma)?;
        let chance = if self.plus { 1.0 / setting.arms as f64 } else { 1.0 };
        visitor.scores(Rule { divergence, chance }, Requirements::of_family(divergence))
    }
}

#[derive(Clone)]
struct Rule {
    divergence: Divergence,
    chance: f64,
}

impl Rule {
    #[inline(always)]
    fn at(&self, mean: f64, pulls: f64) -> Sometimes<KlTails> {
        let law = KlTails { mean, weight: weight(pulls), divergence: self.divergence };
        Sometimes { law, chance: self.chance, point: KlTails::point(self.divergence, mean) }
    }
}

#[inline(always)]
fn weight<T: Lanes>(pulls: T) -> T {
    (pulls - 1.0).at_least(0.01)
}

impl ScoreRule for Rule {
    type Law = Sometimes<KlTails>;
    type Statistic = ();

    #[inline(always)]
    fn law(&self, _: usize, arm: &Arm) -> Self::Law {
        self.at(arm.mean(), arm.pulls)
    }

    #[inline(always)]
    fn terms<T: Lanes>(&self, pulls: T, sum: T) -> Option<[T; MOST_TERMS]> {
        let mean = sum / pulls;
        Some(padded([mean, weight(pulls), KlTails::point(self.divergence, mean)]))
    }

    fn weakest(&self, _: usize, arm: &Arm, bounds: &WindowBounds) -> Option<Self::Law> {
        Some(self.at(bounds.least_mean, arm.pulls))
    }
}

use serde::{Deserialize, Serialize};

use super::beta_ts::weakest_shapes;
use crate::error::{Result, chance};
use crate::law::{Beta, MOST_TERMS, Normal, Posterior, Sometimes, padded};
use crate::math::{Divergence, Lanes};
use crate::rule::setting::{Family, Setting, check_sigma};
use crate::rule::{Arm, Definition, Requirements, RuleVisitor, ScoreRule, WindowBounds};

/// ε-exploring Thompson sampling (Jin et al. 2023): each arm, independently, scores a posterior
/// draw with chance ε and its mean otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EpsilonTs {
    /// ε; by default 1/K.
    pub epsilon: Option<f64>,
    /// The family of the rewards; by default the bandit's.
    pub family: Option<Family>,
    /// The scale of Gaussian rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Definition for EpsilonTs {
    fn check(&self) -> Result<()> {
        self.epsilon.map_or(Ok(()), |epsilon| chance("epsilon", epsilon))?;
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let family = setting.divergence(self.family, self.sigma)?;
        let needs = Requirements {
            first_pulls: Posterior::least_pulls(family),
            binarise: family == Divergence::Bernoulli,
            ..Requirements::of_family(family)
        };
        let epsilon = self.epsilon.unwrap_or(1.0 / setting.arms as f64);
        visitor.scores(Rule { family, epsilon }, needs)
    }
}

#[derive(Clone)]
struct Rule {
    family: Divergence,
    epsilon: f64,
}

impl ScoreRule for Rule {
    type Law = Sometimes<Posterior>;
    type Statistic = ();

    #[inline(always)]
    fn law(&self, _: usize, arm: &Arm) -> Self::Law {
        let law = Posterior::new(self.family, arm.pulls, arm.sum);
        Sometimes { law, chance: self.epsilon, point: arm.mean() }
    }

    #[inline(always)]
    fn terms<T: Lanes>(&self, pulls: T, sum: T) -> Option<[T; MOST_TERMS]> {
        let [first, second, third, fourth] = Posterior::terms(self.family, pulls, sum)?;
        Some(padded([first, second, third, fourth, sum / pulls]))
    }

    fn weakest(&self, _: usize, arm: &Arm, bounds: &WindowBounds) -> Option<Self::Law> {
        let (mean, pulls) = (bounds.least_mean, arm.pulls);
        let law = match self.family {
            Divergence::Gaussian { sigma } => {
                Posterior::Normal(Normal { mean, deviation: sigma / pulls.sqrt() })
            }
            Divergence::Bernoulli => {
                let (a, b) = weakest_shapes((1.0, 1.0), arm, bounds);
                Posterior::Beta(Beta::new(a, b))
            }
            Divergence::Poisson => Posterior::gamma((mean * pulls).max(1.0), pulls),
            Divergence::Exponential => Posterior::inverse_gamma(pulls - 1.0, mean * (pulls - 1.0)),
        };
        Some(Sometimes { law, chance: self.epsilon, point: mean })
    }
}

use serde::{Deserialize, Serialize};

use crate::error::{Result, chance, positive};
use crate::math::Lanes;
use crate::rule::setting::Setting;
use crate::rule::{Centring, Definition, IndexRule, Mixing, Requirements, RuleVisitor};

/// The arm with the best mean, or with chance ε a uniformly random one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EpsilonGreedy {
    /// ε.
    pub epsilon: f64,
    /// The round after which the chance falls as ε·decay/t. By default it stays constant.
    pub decay: Option<f64>,
}

impl Default for EpsilonGreedy {
    fn default() -> Self {
        Self { epsilon: 0.1, decay: None }
    }
}

impl Definition for EpsilonGreedy {
    fn check(&self) -> Result<()> {
        chance("epsilon", self.epsilon)?;
        self.decay.map_or(Ok(()), |decay| positive("decay", decay))
    }

    fn build<V: RuleVisitor>(&self, _: &Setting, visitor: V) -> Result<V::Output> {
        let mixing = Mixing { chance: self.epsilon, decay: self.decay.unwrap_or(f64::INFINITY) };
        visitor.indices(
            Greedy,
            Requirements { mixing, centring: Centring::Anywhere, ..Requirements::default() },
        )
    }
}

#[derive(Clone)]
struct Greedy;

impl IndexRule for Greedy {
    #[inline(always)]
    fn index<T: Lanes>(&self, mean: T, _: T, _: f64) -> T {
        mean
    }

    fn additive(&self) -> bool {
        true
    }
}

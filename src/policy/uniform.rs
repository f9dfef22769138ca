use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::math::Lanes;
use crate::rule::{Centring, Definition, IndexRule, Mixing, Requirements, RuleVisitor, Setting};

/// An even split: a uniformly random arm in every round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Uniform {}

impl Definition for Uniform {
    fn build<V: RuleVisitor>(&self, _: &Setting, visitor: V) -> Result<V::Output> {
        let (mixing, centring) = (Mixing::constant(1.0), Centring::Anywhere);
        visitor.indices(
            Self {},
            Requirements { first_pulls: 0.0, mixing, centring, ..Requirements::default() },
        )
    }
}

/// Every round is a mixed one, so no index decides anything.
impl IndexRule for Uniform {
    #[inline(always)]
    fn index<T: Lanes>(&self, mean: T, _: T, _: f64) -> T {
        mean.constant(0.0)
    }

    fn additive(&self) -> bool {
        false
    }
}

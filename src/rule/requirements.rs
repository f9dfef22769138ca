//! What a policy needs beside its rule: first pulls, mixing, and the rewards it can take.

use crate::math::Divergence;
use crate::random::Stream;

/// A uniformly random arm in place of the rule's, with chance `chance`·min(1, `decay`/round).
#[derive(Clone, Copy, Debug)]
pub struct Mixing {
    /// The chance in the first rounds.
    pub chance: f64,
    /// The round from which it falls.
    pub decay: f64,
}

impl Mixing {
    /// A chance that never falls.
    pub fn constant(chance: f64) -> Self {
        Self { chance, decay: f64::INFINITY }
    }

    #[inline(always)]
    pub(crate) fn at(&self, round: f64) -> f64 {
        if round > self.decay { self.chance * self.decay / round } else { self.chance }
    }
}

/// What is subtracted from the rewards that a rule sees, so that their sums keep their digits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Centring {
    /// Nothing: the rule is for a family whose rewards cannot be shifted.
    Never,
    /// The setting's origin, which the rule allows for.
    AtOrigin,
    /// Anything: shifting all rewards changes no choice.
    Anywhere,
}

/// What a policy asks of whoever runs its rule.
#[derive(Clone, Copy, Debug)]
pub struct Requirements {
    /// The rewards an arm needs before the rule can judge it.
    pub first_pulls: f64,
    /// The rounds that go to a uniformly random arm.
    pub mixing: Mixing,
    /// The least and the greatest reward that the rule is defined for.
    pub range: (f64, f64),
    /// Count a reward inside (0, 1) as a success with that chance.
    pub binarise: bool,
    /// What may be subtracted from the rewards, for the rule and for its statistic.
    pub centring: Centring,
    /// The rewards that the policy assumes, if it assumes any.
    pub model: Option<Divergence>,
}

impl Default for Requirements {
    fn default() -> Self {
        Self {
            first_pulls: 1.0,
            mixing: Mixing::constant(0.0),
            range: (f64::NEG_INFINITY, f64::INFINITY),
            binarise: false,
            centring: Centring::Never,
            model: None,
        }
    }
}

impl Requirements {
    /// The reward as the rule counts it.
    #[inline(always)]
    pub(crate) fn counted(&self, reward: f64, stream: &mut Stream) -> f64 {
        let is_inside = self.binarise && reward * (1.0 - reward) > 0.0;
        if is_inside { f64::from(stream.uniform() < reward) } else { reward }
    }

    /// For a rule that takes rewards as sub-Gaussian.
    pub fn of_scale(sigma: f64) -> Self {
        Self::of_family(Divergence::Gaussian { sigma })
    }

    /// For a rule that is defined on the rewards of one family.
    pub(crate) fn of_family(family: Divergence) -> Self {
        let range = match family {
            // A mean of zero has no divergence from any other.
            Divergence::Exponential => (f64::MIN_POSITIVE, f64::INFINITY),
            _ => family.range(),
        };
        let centring = match family {
            Divergence::Gaussian { .. } => Centring::Anywhere,
            _ => Centring::Never,
        };
        Self { range, centring, model: Some(family), ..Self::default() }
    }

    /// For a rule that is defined on rewards in [0, 1].
    pub fn of_unit_range() -> Self {
        Self::of_family(Divergence::Bernoulli)
    }
}

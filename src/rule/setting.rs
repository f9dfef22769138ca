//! What a policy may know of the problem before the first round.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, non_negative, positive};
use crate::math::Divergence;

/// A family of reward distributions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// Normal with a known scale, or anything sub-Gaussian.
    Gaussian,
    /// Zero or one, or anything in between.
    Bernoulli,
    /// Counts.
    Poisson,
    /// Waiting times.
    Exponential,
}

/// The constants that a policy left out and took from its setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Taken {
    /// The scale of the rewards.
    pub sigma: Option<f64>,
    /// Their family.
    pub family: Option<Family>,
}

/// What a policy may know of the problem before the first round.
#[derive(Clone, Debug)]
pub struct Setting {
    /// The number of arms.
    pub arms: usize,
    /// What [`Centring::AtOrigin`](super::Centring) subtracts.
    pub origin: f64,
    horizon: Option<f64>,
    sigma: Option<f64>,
    family: Option<Family>,
    taken: Cell<Taken>,
}

impl Setting {
    pub(crate) fn new(
        arms: usize,
        horizon: Option<f64>,
        sigma: Option<f64>,
        family: Option<Family>,
    ) -> Self {
        Self { arms, origin: 0.0, horizon, sigma, family, taken: Cell::default() }
    }

    pub(crate) fn with_origin(self, origin: f64) -> Self {
        Self { origin, ..self }
    }

    pub(crate) fn taken(&self) -> Taken {
        self.taken.get()
    }

    /// The rounds to plan for. A live agent may have none.
    pub fn horizon(&self) -> Result<f64> {
        self.horizon.ok_or_else(|| missing("horizon", "the number of rounds to plan for"))
    }

    /// T/K, each arm's even share of the horizon.
    pub fn even_share(&self) -> Result<f64> {
        Ok(self.horizon()? / self.arms as f64)
    }

    /// The policy's `own` scale of the rewards, or else the bandit's.
    pub fn sigma(&self, own: Option<f64>) -> Result<f64> {
        if own.is_none() {
            self.taken.set(Taken { sigma: self.sigma, ..self.taken() });
        }
        own.or(self.sigma).ok_or_else(|| {
            missing("sigma", "the sub-Gaussian scale of the rewards (0.5 for rewards in [0, 1])")
        })
    }

    pub(crate) fn divergence(&self, own: Option<Family>, sigma: Option<f64>) -> Result<Divergence> {
        if own.is_none() {
            self.taken.set(Taken { family: self.family, ..self.taken() });
        }
        let family = own.or(self.family).ok_or_else(|| {
            missing("family", "one of 'gaussian', 'bernoulli', 'poisson' and 'exponential'")
        })?;
        Ok(match family {
            Family::Gaussian => {
                let sigma = self.sigma(sigma)?;
                positive("sigma", sigma)?;
                Divergence::Gaussian { sigma }
            }
            _ if sigma.is_some() => {
                return Err(Error::Invalid(format!(
                    "sigma has no meaning for {family:?} rewards: leave it out, or set family='gaussian'"
                )));
            }
            Family::Bernoulli => Divergence::Bernoulli,
            Family::Poisson => Divergence::Poisson,
            Family::Exponential => Divergence::Exponential,
        })
    }
}

pub fn check_sigma(sigma: Option<f64>) -> Result<()> {
    sigma.map_or(Ok(()), |sigma| non_negative("sigma", sigma))
}

fn missing(name: &str, meaning: &str) -> Error {
    Error::Invalid(format!("{name} cannot be known here and must be given: {meaning}"))
}

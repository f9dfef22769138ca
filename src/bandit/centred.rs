//! Bandits whose rewards lie far from zero, and their twins that lie near it.

use std::sync::Arc;

use super::reward::{Reward, Sampler, best_mean};
use super::{Bandit, Kind};
use crate::error::Result;
use crate::math::origin_near;

impl Bandit {
    /// What [`Self::centred`] has subtracted from every reward.
    pub(crate) fn origin(&self) -> f64 {
        self.centred.as_ref().map_or(0.0, |centred| centred.0)
    }

    /// The bandit with the same gaps whose best rewards lie near zero.
    pub(crate) fn centred(&self) -> &Self {
        self.centred.as_ref().map_or(self, |centred| &centred.1)
    }

    pub(super) fn with_centred_twin(self) -> Result<Self> {
        let origin = self.best_level().map_or(0.0, |(level, scale)| origin_near(level, scale));
        if origin == 0.0 {
            return Ok(self);
        }
        let kind = match &self.kind {
            Kind::Stationary(rewards) => {
                let mut lowered = crate::memory::reserve(rewards.len(), "the bandit")?;
                lowered.extend(rewards.iter().map(|reward| reward.lowered(origin)));
                Kind::Stationary(lowered)
            }
            Kind::Table(table) => Kind::Table(table.lowered(origin)?),
            Kind::Retiring(_) => return Ok(self),
        };
        let range = (self.range.0 - origin, self.range.1 - origin);
        let twin = Self { kind, range, centred: None, ..self };
        Ok(Self { centred: Some(Arc::new((origin, twin))), ..self })
    }

    /// Where the best arm's rewards lie, and the least distance that a policy must tell apart there.
    /// Of several instances, the one nearest to zero counts.
    fn best_level(&self) -> Option<(f64, f64)> {
        let rewards = match &self.kind {
            Kind::Stationary(rewards) => rewards,
            Kind::Table(table) => return Some(table.best_level()),
            Kind::Retiring(_) => return None,
        };
        let size = |instance: &&[Reward]| best_mean(instance).abs().to_bits();
        let instance = rewards.chunks(self.arms).min_by_key(size)?;
        let best = best_mean(instance);
        let spread = match instance.iter().find(|reward| reward.mean() == best)? {
            Reward::Gaussian { sigma, .. } => *sigma,
            Reward::Discrete(discrete) => discrete.range.1 - discrete.range.0,
            Reward::Sampled { .. } => self.sigma.unwrap_or(0.0),
            _ => return None,
        };
        let gaps = instance.iter().map(|reward| best - reward.mean()).filter(|&gap| gap > 0.0);
        Some((best, spread.max(gaps.reduce(f64::min).unwrap_or(0.0))))
    }
}

impl Reward {
    fn lowered(&self, origin: f64) -> Self {
        match *self {
            Self::Gaussian { mean, sigma } => Self::Gaussian { mean: mean - origin, sigma },
            Self::Discrete(ref discrete) => Self::Discrete(Arc::new(discrete.lowered(origin))),
            Self::Sampled { mean, arm, ref sampler } => {
                let sampler = sampler.clone();
                let lowered = Sampler(Box::new(move |arm, stream| sampler.0(arm, stream) - origin));
                Self::Sampled { mean: mean - origin, arm, sampler: Arc::new(lowered) }
            }
            _ => unreachable!("a shift takes these rewards out of their family"),
        }
    }
}

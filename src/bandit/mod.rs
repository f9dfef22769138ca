//! Bandits: where rewards come from.

mod centred;
mod discrete;
pub(crate) mod retiring;
pub(crate) mod reward;
pub(crate) mod table;

use std::sync::Arc;

pub use discrete::Discrete;
pub use retiring::Retiring;

use crate::error::{Error, Result, chance, finite, non_negative, positive, require};
use crate::math::Divergence;
use crate::random::Stream;
use crate::rule::setting::Family;
use reward::{Reward, Sampler};
use table::Table;

/// The most arms a bandit or an agent may have.
pub const MOST_ARMS: usize = 10_000_000;

/// A set of arms with their rewards.
#[derive(Clone, Debug)]
pub struct Bandit {
    pub(crate) kind: Kind,
    arms: usize,
    family: Family,
    sigma: Option<f64>,
    range: (f64, f64),
    /// For rewards far from zero: an origin, and the bandit with that subtracted.
    centred: Option<Arc<(f64, Bandit)>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// One reward distribution per arm, for one instance or for one instance per run.
    Stationary(Vec<Reward>),
    Table(Table),
    Retiring(Retiring),
}

pub(crate) fn check_arm_count(arms: usize) -> Result<()> {
    require((1..=MOST_ARMS).contains(&arms), "the number of arms", "from 1 to 10,000,000", arms)
}

fn hull(ranges: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    ranges.fold((f64::INFINITY, f64::NEG_INFINITY), |all, one| (all.0.min(one.0), all.1.max(one.1)))
}

impl Bandit {
    /// Normal rewards with one standard deviation for all arms.
    pub fn gaussian(means: &[f64], sigma: f64) -> Result<Self> {
        Self::of_family(Family::Gaussian, means, means.len(), &[sigma])
    }

    /// Rewards of zero or one.
    pub fn bernoulli(means: &[f64]) -> Result<Self> {
        Self::of_family(Family::Bernoulli, means, means.len(), &[])
    }

    /// Rewards of any family. `means` holds `arms` numbers, or that many for each run in turn.
    /// Only the Gaussian family reads `sigmas`: one for all arms, or one for each.
    pub fn of_family(family: Family, means: &[f64], arms: usize, sigmas: &[f64]) -> Result<Self> {
        check_arm_count(arms)?;
        let holds = !means.is_empty() && means.len().is_multiple_of(arms);
        require(holds, "the number of means", "a positive multiple of the arms", means.len())?;
        if family == Family::Gaussian {
            let (count, allowed) = (sigmas.len(), format!("1, or {arms} for {arms} arms"));
            require(count == 1 || count == arms, "the length of sigma", &allowed, count)?;
            sigmas.iter().try_for_each(|&sigma| non_negative("sigma", sigma))?;
        }
        let reward = |(place, &mean): (usize, &f64)| match family {
            Family::Gaussian => finite("means", mean)
                .map(|()| Reward::Gaussian { mean, sigma: sigmas[place % sigmas.len()] }),
            Family::Bernoulli => chance("means", mean).map(|()| Reward::Bernoulli { mean }),
            Family::Poisson => require((0.0..=1e9).contains(&mean), "means", "from 0 to 1e9", mean)
                .map(|()| Reward::Poisson { mean }),
            Family::Exponential => positive("means", mean).map(|()| Reward::Exponential { mean }),
        };
        let mut rewards = crate::memory::reserve(means.len(), "the bandit")?;
        for entry in means.iter().enumerate() {
            rewards.push(reward(entry)?);
        }
        let (sigma, range) = match family {
            Family::Gaussian => {
                (sigmas.iter().copied().reduce(f64::max), (f64::NEG_INFINITY, f64::INFINITY))
            }
            Family::Bernoulli => (Some(0.5), (0.0, 1.0)),
            Family::Poisson => (None, (0.0, f64::INFINITY)),
            Family::Exponential => (None, (f64::MIN_POSITIVE, f64::INFINITY)),
        };
        Self { kind: Kind::Stationary(rewards), arms, family, sigma, range, centred: None }
            .with_centred_twin()
    }

    /// One finite distribution per arm.
    pub fn discrete(arms: Vec<Discrete>) -> Result<Self> {
        check_arm_count(arms.len())?;
        let (count, range) = (arms.len(), hull(arms.iter().map(|arm| arm.range)));
        let rewards = arms.into_iter().map(|arm| Reward::Discrete(Arc::new(arm))).collect();
        Self::bounded(Kind::Stationary(rewards), count, range).with_centred_twin()
    }

    /// Fixed rewards, `arms` numbers for each round in turn. Regret at a round is against the arm
    /// with the best total up to that round.
    pub fn table(rewards: Vec<f64>, arms: usize) -> Result<Self> {
        check_arm_count(arms)?;
        let table = Table::new(rewards, arms)?;
        let range = table.range;
        Self::bounded(Kind::Table(table), arms, range).with_centred_twin()
    }

    /// Items that retire and are replaced. A policy starts afresh on each new item.
    pub fn retiring(pool: Retiring) -> Result<Self> {
        check_arm_count(pool.arms)?;
        pool.check()?;
        Ok(Self::bounded(Kind::Retiring(pool), pool.arms, (0.0, 1.0)))
    }

    /// Rewards from `sample(arm, stream)`, which must have these means and lie in `range`. The stream
    /// is a [`rand::Rng`]. `sigma` is their sub-Gaussian scale, by default half of a finite range.
    pub fn sampled(
        means: &[f64],
        sigma: Option<f64>,
        range: (f64, f64),
        sample: impl Fn(usize, &mut Stream) -> f64 + Send + Sync + 'static,
    ) -> Result<Self> {
        check_arm_count(means.len())?;
        sigma.map_or(Ok(()), |sigma| non_negative("sigma", sigma))?;
        for &mean in means {
            finite("means", mean)?;
            require((range.0..=range.1).contains(&mean), "means", &describe_range(range), mean)?;
        }
        let sampler = Arc::new(Sampler(Box::new(sample)));
        let reward = |(arm, &mean)| Reward::Sampled { mean, arm, sampler: sampler.clone() };
        let bandit = Self::bounded(
            Kind::Stationary((0..).zip(means).map(reward).collect()),
            means.len(),
            range,
        );
        Self { sigma: sigma.or(bandit.sigma.filter(|sigma| sigma.is_finite())), ..bandit }
            .with_centred_twin()
    }

    /// Rewards in [0, 1] count as Bernoulli, and other bounded ones as sub-Gaussian (Hoeffding).
    fn bounded(kind: Kind, arms: usize, range: (f64, f64)) -> Self {
        let (family, sigma) = if range.0 >= 0.0 && range.1 <= 1.0 {
            (Family::Bernoulli, 0.5)
        } else {
            (Family::Gaussian, 0.5 * (range.1 - range.0))
        };
        Self { kind, arms, family, sigma: Some(sigma), range, centred: None }
    }

    /// The number of arms.
    pub fn arms(&self) -> usize {
        self.arms
    }

    /// The family that policies assume unless they are given one.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The sub-Gaussian scale that policies assume unless they are given one, if there is one.
    pub fn sigma(&self) -> Option<f64> {
        self.sigma
    }

    /// Fails unless every possible reward lies in `range`.
    pub(crate) fn check_within(&self, range: (f64, f64)) -> Result<()> {
        if self.range.0 >= range.0 && self.range.1 <= range.1 {
            return Ok(());
        }
        let (needed, actual) = (describe_range(range), describe_range(self.range));
        Err(Error::Invalid(format!("it needs rewards {needed}, but this bandit's are {actual}")))
    }

    /// Whether runs differ in their reward distributions.
    pub(crate) fn has_instances(&self) -> bool {
        matches!(&self.kind, Kind::Stationary(rewards) if rewards.len() > self.arms)
    }

    /// The reward distributions of run `run`; none if they change with time.
    pub(crate) fn rewards(&self, run: u64) -> &[Reward] {
        let Kind::Stationary(rewards) = &self.kind else { return &[] };
        let instance = run as usize % (rewards.len() / self.arms);
        &rewards[instance * self.arms..][..self.arms]
    }

    /// Σ Δ/kl(μ, μ*) over the suboptimal arms, averaged over instances: no consistent policy's regret
    /// grows more slowly than this times ln T (Lai and Robbins 1985).
    pub fn lai_robbins_constant(&self) -> Result<f64> {
        let Self { kind: Kind::Stationary(rewards), range, .. } = self.centred() else {
            let message = "the Lai–Robbins bound needs rewards that do not change with time";
            return Err(Error::Invalid(message.into()));
        };
        let mut total = 0.0;
        for instance in rewards.chunks(self.arms) {
            let best = reward::best_mean(instance);
            for reward in instance.iter().filter(|reward| reward.mean() < best) {
                let mean = reward.mean();
                let divergence = match *reward {
                    Reward::Gaussian { sigma, .. } => Divergence::Gaussian { sigma }.kl(mean, best),
                    Reward::Bernoulli { .. } => Divergence::Bernoulli.kl(mean, best),
                    Reward::Poisson { .. } => Divergence::Poisson.kl(mean, best),
                    Reward::Exponential { .. } => Divergence::Exponential.kl(mean, best),
                    Reward::Discrete(ref discrete) => discrete.divergence_to(best, range.1),
                    Reward::Sampled { .. } => {
                        let message = "the Lai–Robbins bound needs a known family of rewards";
                        return Err(Error::Invalid(message.into()));
                    }
                };
                total += (best - mean) / divergence;
            }
        }
        Ok(total / (rewards.len() / self.arms) as f64)
    }
}

pub(crate) fn describe_range(range: (f64, f64)) -> String {
    match range {
        (f64::NEG_INFINITY, f64::INFINITY) => "unbounded".into(),
        (f64::MIN_POSITIVE, f64::INFINITY) => "above 0".into(),
        (least, f64::INFINITY) => format!("from {least} up"),
        (least, greatest) => format!("in [{least}, {greatest}]"),
    }
}

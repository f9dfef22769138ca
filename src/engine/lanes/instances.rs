//! The bandit and the starting statistics of each lane.

use std::array::from_fn;

use fearless_simd::prelude::*;

use super::pick;
use crate::bandit::reward::Reward;
use crate::engine::RunConfig;
use crate::engine::run::Stationary;
use crate::math::{Column, Lanes, Vector, WIDTH};
use crate::random::Vectors;

pub struct Instances {
    bandits: Vec<Stationary>,
    pub means: Column,
    pub best: [f64; WIDTH],
    /// Only where they differ between arms.
    sigmas: Option<Column>,
    first_sigma: f64,
    pub pulls: Column,
    pub sums: Column,
}

impl Instances {
    pub fn new(config: &RunConfig, runs: &[u64]) -> Self {
        let arms = config.bandit.arms();
        let bandits: Vec<_> = runs.iter().map(|&run| config.stationary(run)).collect();
        let starts: Vec<_> = runs.iter().map(|&run| config.arms(run)).collect();
        let lanes: [usize; WIDTH] = from_fn(|lane| lane.min(runs.len() - 1));
        let column = |value: &dyn Fn(usize, usize) -> f64| {
            let mut column = Column::filled(arms * WIDTH, 0.0);
            for (arm, chunk) in column.chunks.iter_mut().enumerate() {
                *chunk = lanes.map(|lane| value(lane, arm));
            }
            column
        };
        let sigma = |lane: usize, arm: usize| match bandits[lane].rewards[arm] {
            Reward::Gaussian { sigma, .. } => sigma,
            _ => 0.0,
        };
        Self {
            means: column(&|lane, arm| bandits[lane].rewards[arm].mean()),
            best: lanes.map(|lane| bandits[lane].best),
            sigmas: (1..arms).any(|arm| sigma(0, arm) != sigma(0, 0)).then(|| column(&sigma)),
            first_sigma: sigma(0, 0),
            pulls: column(&|lane, arm| starts[lane][arm].pulls),
            sums: column(&|lane, arm| starts[lane][arm].sum),
            bandits,
        }
    }

    /// A reward from each lane's arm, which has this mean.
    #[inline(always)]
    pub fn draw<S: Simd>(
        &self,
        arm: Vector<S>,
        mean: Vector<S>,
        noise: &mut impl Vectors<S>,
    ) -> Vector<S> {
        match self.bandits[0].rewards[0] {
            Reward::Gaussian { .. } => match &self.sigmas {
                Some(sigmas) => mean + noise.normal() * pick::gather([sigmas], arm)[0],
                None => mean + noise.normal() * self.first_sigma,
            },
            Reward::Bernoulli { .. } => {
                noise.uniform().simd_lt(mean).select(arm.constant(1.0), arm.constant(0.0))
            }
            _ => {
                let mut rewards = [0.0; WIDTH];
                for (lane, reward) in rewards.iter_mut().enumerate() {
                    let bandit = &self.bandits[lane.min(self.bandits.len() - 1)];
                    *reward = bandit.rewards[arm[lane] as usize].draw(noise.stream(lane));
                }
                rewards.simd_into(arm.simd)
            }
        }
    }
}

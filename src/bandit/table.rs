//! Rewards fixed in advance for every round, as an adversary would set them.

use crate::error::{Result, finite, require};

#[derive(Clone, Debug)]
pub struct Table {
    rewards: Vec<f64>,
    pub arms: usize,
    /// What each round adds to the total of the arm that is best up to that round.
    benchmark: Vec<f64>,
    pub range: (f64, f64),
}

impl Table {
    pub fn new(rewards: Vec<f64>, arms: usize) -> Result<Self> {
        let holds = !rewards.is_empty() && rewards.len().is_multiple_of(arms);
        require(holds, "the number of rewards", "a positive multiple of the arms", rewards.len())?;
        rewards.iter().try_for_each(|&reward| finite("rewards", reward))?;
        // Totals are kept relative to the best one, so that they keep their digits.
        let mut behind = vec![0.0; arms];
        let gain = |round: &[f64]| {
            behind.iter_mut().zip(round).for_each(|(total, reward)| *total += reward);
            let best = behind.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            behind.iter_mut().for_each(|total| *total -= best);
            best
        };
        let benchmark = rewards.chunks(arms).map(gain).collect();
        let range = super::hull(rewards.iter().map(|&reward| (reward, reward)));
        Ok(Self { rewards, arms, benchmark, range })
    }

    pub fn lowered(&self, origin: f64) -> Result<Self> {
        let mut rewards = crate::memory::reserve(self.rewards.len(), "the table")?;
        rewards.extend(self.rewards.iter().map(|reward| reward - origin));
        Self::new(rewards, self.arms)
    }

    /// The least that a round adds to the best total, and how much more one can add.
    pub fn best_level(&self) -> (f64, f64) {
        let (least, greatest) = super::hull(self.benchmark.iter().map(|&gain| (gain, gain)));
        (least, greatest - least)
    }

    pub fn rounds(&self) -> u64 {
        self.benchmark.len() as u64
    }

    /// The reward and the regret of playing `arm` in `round`, counted from 1.
    #[inline(always)]
    pub fn pull(&self, arm: usize, round: u64) -> (f64, f64) {
        let row = round as usize - 1;
        let reward = self.rewards[row * self.arms + arm];
        (reward, self.benchmark[row] - reward)
    }
}

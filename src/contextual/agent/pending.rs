//! The chances of unanswered selections, found again by their arm and context.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::contextual::rows::Row;

/// A greedy round of epoch-greedy has no chance, since it is not learnt from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Propensities(BTreeMap<u64, VecDeque<Option<f64>>>);

/// A hash that is part of the saved form, and so must not change.
pub fn key(arm: usize, row: Row) -> u64 {
    let mix = |hash: u64, word: u64| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        ((product >> 64) as u64 ^ product as u64).wrapping_add(0x2545_f491_4f6c_dd1d)
    };
    let mut hash = mix(0, arm as u64);
    row.each(|index, value| hash = mix(mix(hash, index as u64), value.to_bits()));
    hash
}

impl Propensities {
    pub fn push(&mut self, key: u64, chance: Option<f64>) {
        self.0.entry(key).or_default().push_back(chance);
    }

    /// The oldest chance under `key`.
    pub fn pop(&mut self, key: u64) -> Option<Option<f64>> {
        let chances = self.0.get_mut(&key)?;
        let chance = chances.pop_front();
        if chances.is_empty() {
            self.0.remove(&key);
        }
        chance
    }

    pub fn count(&self, key: u64) -> usize {
        self.0.get(&key).map_or(0, VecDeque::len)
    }

    pub fn total(&self) -> u64 {
        self.0.values().map(|chances| chances.len() as u64).sum()
    }

    pub fn is_sound(&self) -> bool {
        self.0.values().flatten().flatten().all(|chance| (1e-100..=1.0).contains(chance))
    }
}

//! The results of all runs of one policy.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::memory::{check_fits, reserve};

/// An output beside regret and pulls.
#[derive(Clone, Copy)]
pub enum Output {
    Winner,
    Stopped,
    /// The highest posterior chance at any look, in units of 2^-53.
    Peak,
    /// The rounds played in each mode.
    Modes,
}

impl Output {
    pub const NAMES: [&str; 4] = ["winner", "stopped", "peak", "modes"];
}

/// What the runs of one policy did.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The checkpoints.
    pub rounds: Vec<u64>,
    /// Pseudo-regret, runs × checkpoints. After a run's end it stays as it is.
    pub regret: Vec<f64>,
    /// Final pull counts, runs × arms.
    pub pulls: Vec<i64>,
    /// The outputs that only some settings yield, by name, each with a row for every run.
    ///
    /// Without contexts, `winner` has the arm that a run ends with, or −1 for none. With a
    /// [`Stop`](crate::Stop), `stopped` has its last round.
    pub others: BTreeMap<&'static str, Vec<i64>>,
}

fn zeros<T: Clone + Default>(count: usize) -> Result<Vec<T>> {
    let mut values = reserve(count, "the result")?;
    values.resize(count, T::default());
    Ok(values)
}

impl Outcome {
    /// Makes room for the results. `others` has each output with the length of its rows.
    pub(crate) fn new(
        runs: usize,
        rounds: Vec<u64>,
        arms: usize,
        others: &[(Output, usize)],
    ) -> Result<Self> {
        let numbers = rounds.len() + arms + others.iter().map(|other| other.1).sum::<usize>();
        check_fits(8.0 * runs as f64 * numbers as f64, "the result")?;
        let others = others
            .iter()
            .map(|&(output, length)| Ok((Output::NAMES[output as usize], zeros(runs * length)?)));
        let (regret, pulls) = (zeros(runs * rounds.len())?, zeros(runs * arms)?);
        Ok(Self { rounds, regret, pulls, others: others.collect::<Result<_>>()? })
    }

    /// Each run's regret at its end.
    pub fn final_regret(&self) -> impl ExactSizeIterator<Item = f64> {
        self.regret.chunks(self.rounds.len()).map(|run| run[run.len() - 1])
    }

    pub(crate) fn runs(&self) -> usize {
        self.regret.len() / self.rounds.len()
    }
}

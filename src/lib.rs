//! Multi-armed bandits around MOTS, minimax optimal Thompson sampling.
//!
//! The simulator jumps over the rounds that the leading arm wins anyway and keeps the distribution of
//! the algorithm as printed, so a run of 10^12 rounds takes milliseconds.
//!
//! ```
//! use motslab::policy::Mots;
//! use motslab::{Bandit, Simulation};
//!
//! let bandit = Bandit::gaussian(&[1.0, 0.5, 0.0], 1.0)?;
//! let simulation = Simulation { runs: 20, seed: 7, ..Simulation::new(1_000_000_000) };
//! let outcome = simulation.run(&bandit, &Mots::default().into())?;
//! let mean = outcome.final_regret().sum::<f64>() / 20.0;
//! assert!(mean < 2.0 * bandit.lai_robbins_constant()? * 1e9_f64.ln());
//! # Ok::<(), motslab::Error>(())
//! ```

#![warn(missing_docs)]

mod agent;
mod bandit;
mod checkpoints;
mod choose;
pub mod contextual;
mod cost;
mod engine;
mod error;
mod interrupt;
mod law;
mod math;
mod memory;
pub mod policy;
#[cfg(feature = "python")]
mod python;
mod random;
pub mod rule;
mod simulation;
mod verdict;

pub use agent::arms::{Agent, ArmReport};
pub use agent::{AgentSettings, LiveAgent};
pub use bandit::{Bandit, Discrete, Retiring};
pub use checkpoints::Checkpoints;
pub use engine::Outcome;
pub use engine::trace::Trace;
pub use error::{Error, Result};
pub use policy::Policy;
pub use random::Stream;
pub use simulation::{Engine, Environment, Simulation};
pub use verdict::{Difference, Stop, Verdict};

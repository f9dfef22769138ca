//! Bandits with contexts: Thompson sampling over a posterior, its baselines, and replay of logs.
//!
//! A [`Policy`] is a rule over a [`Prior`]. It plays a [`Bandit`] in a
//! [`Simulation`](crate::Simulation), a log in [`replay`], or live as an [`Agent`].
//!
//! ```
//! use motslab::Simulation;
//! use motslab::contextual::{Bandit, Policy, Prior, Shape};
//!
//! let shape = Shape { arms: 2, features: 2, shared: false };
//! let bandit = Bandit::linear(shape, &[1.0, 0.0, 0.0, 1.0], 0.5, None)?;
//! let policy = Policy::thompson(Prior::linear(0.5));
//! let outcome = Simulation { runs: 10, ..Simulation::new(2000) }.run(&bandit, &policy)?;
//! // Uniformly random play would lose about 1,100.
//! assert!(outcome.final_regret().all(|regret| regret < 100.0));
//! # Ok::<(), motslab::Error>(())
//! ```

mod agent;
mod bandit;
mod learner;
pub(crate) mod model;
mod policy;
pub(crate) mod prior;
mod replay;
mod rows;
mod simulate;
mod weight_matrix;

pub use crate::agent::Chances;
pub use agent::Agent;
pub use bandit::Bandit;
pub use policy::Policy;
pub use prior::{Hypotheses, Likelihood, Prior};
pub use replay::{Log, replay};
pub use rows::{OwnedRows, Rows, Shape};

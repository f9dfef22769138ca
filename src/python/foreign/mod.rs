//! Users' own code. Models are Python objects, and all else is reached through C function pointers:
//! numba's, or ctypes' for plain Python.
//!
//! Each function returns 1 if it worked. After a first failure none is called again, the engines get
//! harmless values, and the caller raises.
//!
//! The Python layer vouches for the addresses: each has the signature that it is given here, and
//! stays alive until the simulation returns.

mod choosers;
mod guard;
mod laws;
mod model;
mod scores;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;

use super::bandit::PyBandit;
use super::policy::{PyContextualPolicy, PyPolicy};
use crate::random::Stream;
use crate::{Bandit, Policy};
use choosers::{ObjectChooser, UserRule};
pub use guard::Guard;
pub use model::supply;
use scores::UserScores;

/// What errors from the core call a user's policy.
const NAME: &str = "your policy";

/// Shared by all of one simulation's calls into users' code.
#[pyclass(frozen, name = "Guard", module = "motslab._core")]
#[derive(Default)]
pub struct PyGuard(pub Arc<Guard>);

#[pymethods]
impl PyGuard {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn expect_interpreted(&self) {
        self.0.interpreted.store(true, Relaxed);
    }

    /// What went wrong first.
    #[getter]
    fn cause(&self) -> Option<String> {
        self.0.cause.get().cloned()
    }

    /// A bandit whose rewards come from `sample(stream, arm, &reward)`.
    fn bandit(
        &self,
        sample: usize,
        means: Vec<f64>,
        sigma: Option<f64>,
        range: (f64, f64),
    ) -> PyResult<PyBandit> {
        let guard = self.0.clone();
        let sampler = move |arm: usize, stream: &mut Stream| {
            // SAFETY: see the module's documentation.
            let sample: unsafe extern "C" fn(*mut Stream, i64, *mut f64) -> i32 =
                unsafe { std::mem::transmute(sample) };
            let mut reward = 0.0;
            let worked = guard.attempt(|| unsafe { sample(stream, arm as i64, &mut reward) }, || format!("for arm {arm}"))
                && ((reward.abs() <= crate::error::LARGEST && (range.0..=range.1).contains(&reward))
                    || guard.fail(|| format!("returned {reward:?} for arm {arm}; rewards must be finite and within {range:?}")));
            if worked { reward } else { 1f64.clamp(range.0, range.1) }
        };
        Ok(PyBandit(Bandit::sampled(&means, sigma, range, sampler)?))
    }

    /// A policy from `law(arm, &law)`, with `sample` and `tail` for the user's own distributions.
    fn scores(&self, law: usize, sample: usize, tail: usize, reads_variance: bool) -> PyPolicy {
        let scores = UserScores { law, sample, tail, reads_variance, guard: self.0.clone() };
        PyPolicy(Policy::custom(NAME, scores))
    }

    /// A policy from `choose(stream, columns, arms, round, horizon, &arm)`.
    fn rule(&self, choose: usize) -> PyPolicy {
        PyPolicy(Policy::of_playable(NAME, UserRule { choose, guard: self.0.clone() }))
    }

    /// A policy from `select(&arm)` and `update(arm, reward)`, good for one run.
    fn object(&self, select: usize, update: usize) -> PyPolicy {
        PyPolicy(Policy::of_playable(NAME, ObjectChooser { select, update, guard: self.0.clone() }))
    }

    /// `policy` with the model that `start()` returns, if that is given.
    fn model(&self, policy: &PyContextualPolicy, start: Option<Py<PyAny>>) -> PyContextualPolicy {
        self.0.interpreted.fetch_or(start.is_some(), Relaxed);
        PyContextualPolicy(supply(&self.0, policy.0.clone(), start))
    }
}

// SAFETY, for all three: `stream` is the live, exclusively borrowed stream that a callback was given.
unsafe extern "C" fn next_u64(stream: *mut Stream) -> u64 {
    unsafe { (*stream).bits() }
}

unsafe extern "C" fn next_u32(stream: *mut Stream) -> u32 {
    unsafe { ((*stream).bits() >> 32) as u32 }
}

unsafe extern "C" fn next_double(stream: *mut Stream) -> f64 {
    unsafe { (*stream).uniform() }
}

/// The addresses with which a stream serves as a NumPy bit generator.
#[pyfunction]
pub fn stream_functions() -> [usize; 3] {
    [
        next_u64 as *const () as usize,
        next_u32 as *const () as usize,
        next_double as *const () as usize,
    ]
}

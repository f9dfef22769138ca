//! Users' own code, reached through C function pointers: numba's, or ctypes' for plain Python.
//!
//! Each function returns 1 if it worked. After a first failure none is called again, the engines get
//! harmless values, and the caller raises.
//!
//! The Python layer vouches for the addresses: each has the signature that it is given here, and
//! stays alive until the simulation returns.

mod choosers;
mod laws;
mod scores;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;

use super::bandit::PyBandit;
use crate::engine::threads::Watcher;
use crate::random::Stream;
use crate::{Bandit, Outcome, Simulation};
use choosers::{ObjectChooser, RuleChooser};
pub use scores::UserScores;

#[derive(Default)]
pub struct Failure {
    tripped: AtomicBool,
    cause: OnceLock<String>,
    /// Some callback is plain Python, and takes the GIL.
    interpreted: AtomicBool,
}

impl Failure {
    /// Makes a call unless one has failed, and returns whether it worked.
    #[inline(always)]
    fn attempt(&self, call: impl FnOnce() -> i32, occasion: impl FnOnce() -> String) -> bool {
        !self.tripped.load(Relaxed)
            && (call() == 1 || self.fail(move || format!("failed {}", occasion())))
    }

    /// Always returns false.
    #[cold]
    #[inline(never)]
    fn fail(&self, cause: impl FnOnce() -> String) -> bool {
        self.cause.get_or_init(cause);
        self.tripped.store(true, Relaxed);
        false
    }
}

/// Shared by all of one simulation's calls into users' code.
#[pyclass(frozen, name = "Guard", module = "motslab._core")]
#[derive(Default)]
pub struct PyGuard(Arc<Failure>);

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
        let failure = self.0.clone();
        let sampler = move |arm: usize, stream: &mut Stream| {
            // SAFETY: see the module's documentation.
            let sample: unsafe extern "C" fn(*mut Stream, i64, *mut f64) -> i32 =
                unsafe { std::mem::transmute(sample) };
            let mut reward = 0.0;
            let worked = failure.attempt(|| unsafe { sample(stream, arm as i64, &mut reward) }, || format!("for arm {arm}"))
                && ((reward.abs() <= crate::error::LARGEST && (range.0..=range.1).contains(&reward))
                    || failure.fail(|| format!("returned {reward:?} for arm {arm}; rewards must be finite and within {range:?}")));
            if worked { reward } else { 1f64.clamp(range.0, range.1) }
        };
        Ok(PyBandit(Bandit::sampled(&means, sigma, range, sampler)?))
    }

    /// A policy from `law(arm, &law)`, with `sample` and `tail` for the user's own distributions.
    fn scores(&self, law: usize, sample: usize, tail: usize, reads_variance: bool) -> PyForeign {
        PyForeign(Foreign::Scores(UserScores {
            law,
            sample,
            tail,
            reads_variance,
            failure: self.0.clone(),
        }))
    }

    /// A policy from `choose(stream, columns, arms, round, horizon, &arm)`.
    fn rule(&self, choose: usize) -> PyForeign {
        PyForeign(Foreign::Rule { choose, failure: self.0.clone() })
    }

    /// A policy from `select(&arm)` and `update(arm, reward)`, good for one run.
    fn object(&self, select: usize, update: usize) -> PyForeign {
        PyForeign(Foreign::Object(ObjectChooser { select, update, failure: self.0.clone() }))
    }
}

/// For plain Python: one thread, as more only fight over the GIL, which keeps its Python thread
/// state throughout. Making one for each callback would cost ten times the call.
pub fn interpreting(simulation: &Simulation) -> Simulation {
    Simulation {
        threads: Some(1),
        surround: |work| Python::attach(|py| py.detach(work)),
        ..simulation.clone()
    }
}

impl PyGuard {
    /// The settings for callbacks that are plain Python, if there are any.
    pub fn adapted(&self, simulation: &Simulation) -> Option<Simulation> {
        self.0.interpreted.load(Relaxed).then(|| interpreting(simulation))
    }

    /// Lets `play` run until users' code fails, and stops calling that code once the watcher objects.
    pub fn watch<T>(&self, watcher: Watcher, play: impl FnOnce(Watcher) -> T) -> T {
        play(&mut |runs_done| {
            let goes_on = watcher(runs_done);
            !self.0.tripped.fetch_or(!goes_on, Relaxed) && goes_on
        })
    }
}

pub enum Foreign {
    Scores(UserScores),
    Rule { choose: usize, failure: Arc<Failure> },
    Object(ObjectChooser),
}

#[pyclass(frozen, name = "Foreign", module = "motslab._core")]
pub struct PyForeign(pub Foreign);

impl Foreign {
    pub fn play(
        &self,
        simulation: &Simulation,
        bandit: &Bandit,
        watcher: Watcher,
    ) -> crate::Result<Outcome> {
        match self {
            Self::Scores(scores) => simulation.play(bandit, scores, watcher),
            Self::Rule { choose, failure } => {
                let new = || RuleChooser::new(*choose, failure.clone(), bandit, simulation.horizon);
                simulation.play_chooser(bandit, RuleChooser::requirements(), new, watcher)
            }
            Self::Object(object) => simulation.play_chooser(
                bandit,
                ObjectChooser::requirements(),
                || object.clone(),
                watcher,
            ),
        }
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

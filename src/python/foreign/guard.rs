//! What stands between the engines and users' code, whether that is compiled or plain Python.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use pyo3::prelude::*;

use crate::engine::threads::Watcher;
use crate::{Error, Result};

/// Keeps the first failure of users' code, while the Rust code that called it unwinds.
#[derive(Default)]
pub struct Guard {
    tripped: AtomicBool,
    pub cause: OnceLock<String>,
    raised: Mutex<Option<PyErr>>,
    /// Some of the code is plain Python, and takes the GIL.
    pub interpreted: AtomicBool,
}

impl Guard {
    /// Calls a C function unless one has failed, and returns whether it worked.
    #[inline(always)]
    pub fn attempt(&self, call: impl FnOnce() -> i32, occasion: impl FnOnce() -> String) -> bool {
        !self.tripped.load(Relaxed)
            && (call() == 1 || self.fail(move || format!("failed {}", occasion())))
    }

    /// Always returns false.
    #[cold]
    #[inline(never)]
    pub fn fail(&self, cause: impl FnOnce() -> String) -> bool {
        self.cause.get_or_init(cause);
        self.tripped.store(true, Relaxed);
        false
    }

    /// Calls Python, and keeps what it raises for [`Self::raised_or`].
    pub fn attached<T>(&self, call: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
        Python::attach(call).map_err(|error| {
            let earlier = self.raised.lock().unwrap_or_else(PoisonError::into_inner).replace(error);
            drop(earlier);
            Error::Interrupted
        })
    }

    /// The exception that caused `error`, if there was one.
    pub fn raised_or(&self, error: impl Into<PyErr>) -> PyErr {
        let held = self.raised.lock().unwrap_or_else(PoisonError::into_inner).take();
        held.unwrap_or_else(|| error.into())
    }

    /// Runs `play` without the GIL, until users' code fails. Between times it answers Ctrl-C and
    /// calls `progress(runs_done)`.
    pub fn watch<T: Send>(
        &self,
        py: Python,
        progress: Option<Py<PyAny>>,
        play: impl FnOnce(Watcher) -> Result<T> + Send,
    ) -> PyResult<T> {
        let mut stopped = None;
        let outcome = py.detach(|| {
            play(&mut |runs_done| {
                stopped = Python::attach(|py| {
                    py.check_signals()?;
                    progress.as_ref().map(|progress| progress.call1(py, (runs_done,))).transpose()
                })
                .err();
                !self.tripped.fetch_or(stopped.is_some(), Relaxed) && stopped.is_none()
            })
        });
        stopped.map_or(outcome.map_err(|error| self.raised_or(error)), Err)
    }
}

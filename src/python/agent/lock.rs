//! The lock on an agent, which threads, signal handlers and forked processes all meet.
//!
//! A brief call keeps the GIL, so none of them can come between. Any other call keeps a fork waiting,
//! and a long one shows its thread's signal handlers the agent as it was before.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::{MutexExt, RwLockExt};
use pyo3::types::IntoPyDict;

use super::AnyAgent;
use crate::interrupt::{is_long, watched};
use crate::{Error, Result};

/// From this many steps of arithmetic a call releases the GIL.
const RELEASES_GIL: f64 = 1e6;
/// How often a call that waits behind a long one answers Ctrl-C.
const WAIT: Duration = Duration::from_millis(2);

/// Read by every call that is not brief, and written by a fork.
static FORK_GATE: RwLock<()> = RwLock::new(());
/// The forks between the first process and this one.
static FORKS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CLOSED_GATE: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
    /// The locks that this thread holds, each with the agent that its signal handlers may read.
    static HELD: RefCell<Vec<(*const (), *const ())>> = const { RefCell::new(Vec::new()) };
}

/// Whether a call changes what the agent will do or save.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Asks,
    Changes,
}

pub struct Lock {
    agent: Mutex<AnyAgent>,
    /// Whether the user chose the stream. If not, each fork gets its own.
    is_seeded: AtomicBool,
    forks: AtomicU64,
    /// The starts and the ends of long calls, so it is odd during one.
    long_calls: AtomicU64,
}

/// Is called when it is dropped, by a panic too.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Lock {
    pub fn new(agent: AnyAgent, is_seeded: bool) -> Self {
        let (forks, long_calls) = (FORKS.load(Relaxed).into(), 0.into());
        Self { agent: Mutex::new(agent), is_seeded: is_seeded.into(), forks, long_calls }
    }

    pub fn is_seeded(&self) -> bool {
        self.is_seeded.load(Relaxed)
    }

    pub fn reseed(&self, py: Python, seed: u128, is_seeded: bool) -> PyResult<()> {
        self.change(py, |agent| {
            agent.reseed(seed);
            self.is_seeded.store(is_seeded, Relaxed);
            Ok(())
        })
    }

    /// Makes a call that takes about so many `steps`. An interrupted one changes nothing.
    #[inline(always)]
    pub fn call<T: Send>(
        &self,
        py: Python,
        effect: Effect,
        steps: impl Fn(&AnyAgent) -> f64,
        call: impl FnOnce(&mut AnyAgent) -> Result<T> + Send,
    ) -> PyResult<Result<T>> {
        if self.forks.load(Relaxed) == FORKS.load(Relaxed)
            && let Ok(mut agent) = self.agent.try_lock()
            && steps(&agent) < RELEASES_GIL
        {
            return Ok(call(&mut agent));
        }
        let mut outcome = None;
        let mut call = Some(call);
        self.call_slowly(py, effect, &steps, &mut |agent| {
            outcome = Some(call.take().expect("it is called once")(agent)?);
            Ok(())
        })
        .map(|done| done.map(|()| outcome.expect("the call has returned")))
    }

    #[inline(never)]
    fn call_slowly(
        &self,
        py: Python,
        effect: Effect,
        steps: &dyn Fn(&AnyAgent) -> f64,
        call: &mut (dyn FnMut(&mut AnyAgent) -> Result<()> + Send),
    ) -> PyResult<Result<()>> {
        if let Some(before) = self.shown(effect)? {
            return Ok(call(&mut before.clone()));
        }
        self.hold(py, |agent| {
            let (steps, bytes) = (steps(agent), agent.bytes());
            if steps < RELEASES_GIL {
                return Ok(call(agent));
            } else if !is_long(steps, bytes) {
                return Ok(py.detach(|| call(agent)));
            }
            crate::memory::check_fits(bytes, "a copy of the agent")?;
            let before = agent.clone();
            let outcome =
                self.showing(&before, || py.detach(|| watched(check_signals, || call(agent))));
            if outcome.is_err() {
                *agent = before;
            }
            PyErr::take(py).map_or(Ok(outcome), Err)
        })
    }

    /// Lets `read` see the agent. It may run Python code.
    pub fn read<T>(&self, py: Python, read: impl FnOnce(&AnyAgent) -> PyResult<T>) -> PyResult<T> {
        match self.shown(Effect::Asks)? {
            Some(agent) => read(agent),
            None => self.hold(py, |agent| self.showing(agent, || read(agent))),
        }
    }

    /// Lets `change` have the agent. It may run Python code.
    pub fn change<T>(
        &self,
        py: Python,
        change: impl FnOnce(&mut AnyAgent) -> PyResult<T>,
    ) -> PyResult<T> {
        self.shown(Effect::Changes)?;
        self.hold(py, change)
    }

    fn hold<T>(&self, py: Python, work: impl FnOnce(&mut AnyAgent) -> PyResult<T>) -> PyResult<T> {
        let ahead = self.long_calls.load(Relaxed);
        while ahead % 2 == 1 && self.long_calls.load(Relaxed) == ahead {
            py.detach(|| std::thread::sleep(WAIT));
            py.check_signals()?;
        }
        let _gate = HELD.with_borrow(Vec::is_empty).then(|| FORK_GATE.read_py_attached(py));
        let mut agent: MutexGuard<AnyAgent> =
            self.agent.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let _held = self.note_held(std::ptr::null());
        let forks = FORKS.load(Relaxed);
        if self.forks.swap(forks, Relaxed) != forks && !self.is_seeded() {
            let bytes = py.import("os")?.call_method1("urandom", (16,))?.extract()?;
            agent.reseed(u128::from_le_bytes(bytes));
        }
        work(&mut agent)
    }

    fn showing<T>(&self, agent: &AnyAgent, work: impl FnOnce() -> T) -> T {
        let count = || _ = self.long_calls.fetch_add(1, Relaxed);
        count();
        let _ended = (self.note_held(agent), Finally(count));
        work()
    }

    fn note_held(&self, shown: *const AnyAgent) -> impl Drop + use<> {
        HELD.with_borrow_mut(|held| held.push((self.address(), shown.cast())));
        Finally(|| _ = HELD.with_borrow_mut(Vec::pop))
    }

    fn address(&self) -> *const () {
        std::ptr::from_ref(self).cast()
    }

    /// What to read in the place of the agent, if this thread is inside another call on it.
    fn shown(&self, effect: Effect) -> PyResult<Option<&AnyAgent>> {
        let find = |held: &Vec<_>| held.iter().rfind(|&&(lock, _)| lock == self.address()).copied();
        let Some((_, shown)): Option<(_, *const ())> = HELD.with_borrow(find) else {
            return Ok(None);
        };
        // SAFETY: `showing` borrows it for as long as it is listed, further up this thread's stack.
        match unsafe { shown.cast::<AnyAgent>().as_ref() } {
            Some(agent) if effect == Effect::Asks => Ok(Some(agent)),
            _ => Err(PyRuntimeError::new_err(
                "the agent is in the middle of another call on this thread; \
                 a signal handler may read or save it, but not change it",
            )),
        }
    }
}

/// Runs Python's signal handlers. What they raise waits in the interpreter until the call has ended.
fn check_signals() -> Result<()> {
    Python::attach(|py| py.check_signals().map_err(|raised| raised.restore(py)))
        .map_err(|()| Error::Interrupted)
}

#[pyfunction]
fn close_gate(py: Python) {
    if HELD.with_borrow(Vec::is_empty) {
        CLOSED_GATE.set(
            FORK_GATE.write_py_attached(py).map_or_else(|error| Some(error.into_inner()), Some),
        );
    }
}

#[pyfunction]
fn open_gate() {
    CLOSED_GATE.take();
}

#[pyfunction]
fn open_gate_in_child() {
    FORKS.fetch_add(1, Relaxed);
    open_gate();
}

pub fn watch_forks(py: Python) -> PyResult<()> {
    let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? else { return Ok(()) };
    let hooks = [
        ("before", wrap_pyfunction!(close_gate, py)?),
        ("after_in_parent", wrap_pyfunction!(open_gate, py)?),
        ("after_in_child", wrap_pyfunction!(open_gate_in_child, py)?),
    ];
    register.call((), Some(&hooks.into_py_dict(py)?)).map(drop)
}

//! Stopping an agent's long call from outside, as Ctrl-C does.

use std::cell::Cell;

use crate::error::Result;

/// About a millisecond or two of arithmetic.
pub const STEPS_PER_CHECK: usize = 1 << 21;

type Check = fn() -> Result<()>;

thread_local! {
    static CHECK: Cell<Option<Check>> = const { Cell::new(None) };
    static STEPS: Cell<usize> = const { Cell::new(0) };
}

/// Does `work`, whose polls call `check`. If that stops it, the caller must put the agent back.
#[cfg(feature = "python")]
pub fn watched<T>(check: Check, work: impl FnOnce() -> T) -> T {
    let outer = CHECK.replace(Some(check));
    let outcome = work();
    CHECK.set(outer);
    outcome
}

/// Whether work is worth interrupting, for which an agent of so many bytes must first be copied.
pub fn is_long(steps: f64, bytes: f64) -> bool {
    steps >= 2.0 * STEPS_PER_CHECK as f64 + bytes / 4.0
}

pub fn is_watched() -> bool {
    CHECK.get().is_some()
}

/// Reports so many steps of arithmetic, and fails if the work is to stop.
pub fn poll(steps: usize) -> Result<()> {
    STEPS.set(STEPS.get().saturating_add(steps));
    if STEPS.get() < STEPS_PER_CHECK {
        return Ok(());
    }
    STEPS.set(0);
    // What the check calls is not part of this work.
    let Some(check) = CHECK.take() else { return Ok(()) };
    let outcome = check();
    CHECK.set(Some(check));
    outcome
}

/// Hears how many steps of arithmetic were done since the last call, and fails to stop the work.
pub type Pace<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

/// Calls `check` once in every few milliseconds of reported work.
pub fn paced(mut check: impl FnMut() -> Result<()>) -> impl FnMut(usize) -> Result<()> {
    let mut done = 0usize;
    move |steps| {
        done = done.saturating_add(steps);
        if done < STEPS_PER_CHECK {
            return Ok(());
        }
        done = 0;
        check()
    }
}

/// The `check` for work that the bindings watch.
pub fn check() -> Result<()> {
    poll(STEPS_PER_CHECK)
}

//! Sharing runs among threads, while the caller's thread watches for progress and interruption.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::Outcome;
use super::recorder::{Progress, Recorder};
use crate::error::{Error, Result};
use crate::math::WIDTH;
use crate::memory::check_fits;

const WATCH_EVERY: Duration = Duration::from_millis(50);
/// Runs that one thread plays side by side, so that one's arithmetic hides another's latency.
const GROUP: usize = 4;
/// Runs with more memory than this would push each other out of the cache.
const GROUP_BYTES: f64 = 600e3;
/// A bound on the engines' working memory for one arm.
const BYTES_PER_ARM: f64 = 600.0;

/// Hears how many runs are done, counting parts of runs, and returns whether to go on.
pub type Watcher<'a> = &'a mut dyn FnMut(f64) -> bool;

/// Calls a worker's whole task, with whatever that thread needs set up around it.
pub type Surround = fn(&mut (dyn FnMut() + Send));

pub type Play<'a> = &'a (dyn Fn(Vec<Recorder>) -> Result<()> + Sync);

/// Consecutive runs, with the places for their results.
pub struct Batch<'a> {
    pub first_run: u64,
    pub threads: usize,
    pub outcome: &'a mut Outcome,
    pub seed: u128,
    pub watcher: Watcher<'a>,
    pub surround: Option<Surround>,
}

impl Batch<'_> {
    /// Hands every run's recorder to `play`, in groups. A run needs `extra_bytes` beyond its arms.
    pub fn play(self, extra_bytes: f64, play: Play) -> Result<()> {
        let arms = self.outcome.pulls.len() / self.outcome.runs();
        let bytes = extra_bytes + BYTES_PER_ARM * arms as f64;
        self.play_groups(1, if bytes > GROUP_BYTES { 1 } else { GROUP }, bytes, play)
    }

    /// The same, in groups that fill the lanes of a vector.
    pub fn play_lanes(self, play: Play) -> Result<()> {
        self.play_groups(WIDTH, 64 * WIDTH, 0.0, play)
    }

    fn play_groups(self, unit: usize, largest_group: usize, bytes: f64, play: Play) -> Result<()> {
        let runs = self.outcome.runs();
        let threads = self.threads.min(runs);
        check_fits(bytes * (threads * largest_group) as f64, "the runs in progress")?;

        let progress = Progress::default();
        let recorders = Recorder::for_each_run(self.outcome, self.first_run, self.seed, &progress);
        let queue = Mutex::new(recorders);
        let work = || loop {
            let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
            // Groups shrink near the end, so that threads finish together.
            let share = (queue.len() / (2 * threads - 1)).max(1).next_multiple_of(unit);
            let size = share.min(runs.div_ceil(threads)).min(largest_group);
            let group: Vec<Recorder> = queue.by_ref().take(size).collect();
            drop(queue);
            if group.is_empty() {
                return Ok(());
            }
            play(group)?;
        };
        let surrounded = || {
            let mut outcome = Ok(());
            self.surround.unwrap_or(|work| work())(&mut || outcome = work());
            outcome
        };
        watch(threads, &surrounded, &progress, self.watcher)
    }
}

/// Threads live for one call, so a forked process inherits no pool.
fn watch(
    threads: usize,
    work: &(dyn Fn() -> Result<()> + Sync),
    progress: &Progress,
    watcher: Watcher,
) -> Result<()> {
    thread::scope(|scope| {
        let (finished, outcomes) = channel();
        let mut failure = None;
        for _ in 0..threads {
            let finished = finished.clone();
            if let Err(error) =
                thread::Builder::new().spawn_scoped(scope, move || finished.send(work()))
            {
                failure = Some(Error::Thread(error.to_string()));
                break;
            }
        }
        drop(finished);
        loop {
            progress.stop.store(failure.is_some(), Relaxed);
            match outcomes.recv_timeout(WATCH_EVERY) {
                Ok(outcome) => failure = failure.or(outcome.err()),
                Err(RecvTimeoutError::Disconnected) => return failure.map_or(Ok(()), Err),
                Err(RecvTimeoutError::Timeout) => {
                    if failure.is_none() && !watcher(progress.runs_done()) {
                        failure = Some(Error::Interrupted);
                    }
                }
            }
        }
    })
}

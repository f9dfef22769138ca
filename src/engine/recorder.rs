//! One run's record: its round, its regret at the checkpoints and its pulls.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::error::{Error, Result};
use crate::random::NEVER;

/// What workers and the thread that watches them tell each other.
#[derive(Default)]
pub struct Progress {
    pub stop: AtomicBool,
    /// Progress, in parts of a run.
    parts: AtomicU64,
}

impl Progress {
    const PARTS_PER_RUN: f64 = (1u64 << 30) as f64;

    pub fn runs_done(&self) -> f64 {
        self.parts.load(Relaxed) as f64 / Self::PARTS_PER_RUN
    }
}

pub struct Recorder<'a> {
    pub run: u64,
    /// The rounds played so far.
    pub round: u64,
    pub horizon: u64,
    regret: f64,
    pub next_checkpoint: u64,
    /// The checkpoints to come, and the places for their regret.
    checkpoints: &'a [u64],
    regrets: std::slice::IterMut<'a, f64>,
    pulls: &'a mut [i64],
    progress: &'a Progress,
    parts_reported: u64,
}

impl<'a> Recorder<'a> {
    /// `checkpoints` rise, and the last is the horizon.
    pub fn new(
        run: u64,
        checkpoints: &'a [u64],
        regrets: &'a mut [f64],
        pulls: &'a mut [i64],
        progress: &'a Progress,
    ) -> Self {
        Self {
            run,
            round: 0,
            horizon: checkpoints[checkpoints.len() - 1],
            regret: 0.0,
            next_checkpoint: checkpoints[0],
            checkpoints,
            regrets: regrets.iter_mut(),
            pulls,
            progress,
            parts_reported: 0,
        }
    }

    #[inline(always)]
    pub fn rounds_left(&self) -> u64 {
        self.horizon - self.round
    }

    /// Plays `arm` for `count` rounds, each with regret `gap`.
    #[inline(always)]
    pub fn record(&mut self, arm: usize, count: u64, gap: f64) {
        let end = self.round + count;
        if end >= self.next_checkpoint {
            self.pass_checkpoints(end, gap);
        }
        self.pulls[arm] += count as i64;
        self.regret += gap * count as i64 as f64;
        self.round = end;
    }

    /// Plays `leader` up to round `end`, except in the rounds of `upsets`, each with its own arm.
    #[inline(always)]
    pub fn record_upsets(
        &mut self,
        leader: usize,
        upsets: impl ExactSizeIterator<Item = (u64, usize)>,
        end: u64,
        gaps: &[f64],
    ) {
        self.pulls[leader] += (end - self.round) as i64 - upsets.len() as i64;
        let (mut round, mut regret, gap) = (self.round, self.regret, gaps[leader]);
        for (upset, arm) in upsets {
            if upset > self.next_checkpoint {
                (self.round, self.regret) = (round, regret);
                self.pass_checkpoints(upset - 1, gap);
            }
            self.pulls[arm] += 1;
            (round, regret) =
                (upset, regret + (gap * (upset - 1 - round) as i64 as f64 + gaps[arm]));
        }
        (self.round, self.regret) = (round, regret);
        self.pass_checkpoints(end, gap);
        (self.round, self.regret) = (end, regret + gap * (end - round) as i64 as f64);
    }

    /// Moves on to `round` with this regret, passing no checkpoint before it.
    #[inline(always)]
    pub fn reach(&mut self, round: u64, regret: f64) {
        (self.round, self.regret) = (round, regret);
        self.pass_checkpoints(round, 0.0);
    }

    pub fn add_pulls(&mut self, pulls: impl Iterator<Item = f64>) {
        self.pulls.iter_mut().zip(pulls).for_each(|(total, more)| *total += more as i64);
    }

    #[inline(never)]
    fn pass_checkpoints(&mut self, end: u64, gap: f64) {
        while self.next_checkpoint <= end
            && let Some(place) = self.regrets.next()
        {
            *place =
                self.regret + gap * self.next_checkpoint.saturating_sub(self.round) as i64 as f64;
            self.checkpoints = &self.checkpoints[1..];
            self.next_checkpoint = self.checkpoints.first().copied().unwrap_or(NEVER);
        }
    }

    /// Publishes progress, and fails if the run should stop. Call it every few milliseconds.
    pub fn report(&mut self) -> Result<()> {
        let parts = (self.round as f64 / self.horizon as f64 * Progress::PARTS_PER_RUN) as u64;
        // Threads share this counter, so short runs leave it alone until they end.
        if parts - self.parts_reported > 0 && (self.round > 1 << 14 || self.round == self.horizon) {
            self.progress.parts.fetch_add(parts - self.parts_reported, Relaxed);
            self.parts_reported = parts;
        }
        if self.progress.stop.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// The rounds to play between reports, when a round costs about `work` steps.
pub fn rounds_per_report(work: usize) -> u64 {
    ((1 << 17) / work as u64).max(1)
}

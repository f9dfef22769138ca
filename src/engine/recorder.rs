//! One run's record: its round, its regret at the checkpoints, its pulls and its other outputs.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::{Mode, Outcome, Output};
use crate::error::{Error, Result};
use crate::random::{NEVER, prefix_costs};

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
    /// The last round, which is brought forward if the run is stopped.
    pub horizon: u64,
    regret: f64,
    pub next_checkpoint: u64,
    /// The checkpoints to come, and the places for their regret.
    checkpoints: &'a [u64],
    regrets: std::slice::IterMut<'a, f64>,
    pulls: &'a mut [i64],
    /// This run's row of each [`Output`]; empty unless that was asked for.
    others: [&'a mut [i64]; Output::NAMES.len()],
    seed: u128,
    /// The mode in use, and the rounds played before it.
    mode: (Mode, u64),
    progress: &'a Progress,
    parts_reported: u64,
}

impl<'a> Recorder<'a> {
    /// One for each run of `outcome`, whose checkpoints rise to the horizon.
    pub fn for_each_run(
        outcome: &'a mut Outcome,
        first_run: u64,
        seed: u128,
        progress: &'a Progress,
    ) -> impl ExactSizeIterator<Item = Self> {
        let (runs, Outcome { rounds, regret, pulls, others }) = (outcome.runs(), outcome);
        let rows = |values: &'a mut Vec<i64>| {
            let length = values.len() / runs;
            values.chunks_mut(length)
        };
        let mut other_rows = Output::NAMES.map(|_| None);
        for (name, values) in others {
            let place = Output::NAMES.iter().position(|other| other == name);
            other_rows[place.expect("it is an output's name")] = Some(rows(values));
        }
        let (checkpoints, rows) = (&**rounds, regret.chunks_mut(rounds.len()).zip(rows(pulls)));
        rows.enumerate().map(move |(offset, (regrets, pulls))| Self {
            run: first_run + offset as u64,
            round: 0,
            horizon: checkpoints[checkpoints.len() - 1],
            regret: 0.0,
            next_checkpoint: checkpoints[0],
            checkpoints,
            regrets: regrets.iter_mut(),
            pulls,
            others: other_rows
                .each_mut()
                .map(|rows| rows.as_mut().and_then(Iterator::next).unwrap_or_default()),
            seed,
            mode: (Mode::Rounds, 0),
            progress,
            parts_reported: 0,
        })
    }

    /// Sets an output of one number, if it was asked for.
    #[inline]
    pub fn put(&mut self, output: Output, value: i64) {
        if let [place] = self.others[output as usize] {
            *place = value;
        }
    }

    /// Ends the run now, with a winner or without.
    pub fn stop(&mut self, winner: Option<usize>) {
        self.pass_checkpoints(self.horizon, 0.0);
        self.horizon = self.round;
        self.put(Output::Stopped, self.round as i64);
        self.put(Output::Winner, winner.map_or(-1, |arm| arm as i64));
    }

    /// Names the arm with the highest merit as the winner, unless all are NaN. The run's number breaks
    /// ties, so that no stream is used.
    #[inline]
    pub fn recommend(&mut self, merits: impl Iterator<Item = f64>) {
        let (mut best, mut winner, mut ties) = (f64::NEG_INFINITY, -1, 0);
        for (arm, merit) in merits.enumerate() {
            if merit == best {
                ties += 1;
                let lot = scrambled(scrambled(self.seed as u64 ^ scrambled(self.run)) ^ arm as u64);
                winner = if lot.is_multiple_of(ties) { arm as i64 } else { winner };
            }
            let is_better = merit > best;
            (best, winner, ties) =
                select_unpredictable(is_better, (merit, arm as i64, 1), (best, winner, ties));
        }
        self.put(Output::Winner, winner);
    }

    /// Takes the rounds that a run starts from as played, in no mode.
    pub fn start_after(&mut self, round: u64) {
        (self.round, self.mode.1) = (round, round);
    }

    /// Counts the coming rounds as played in `mode`.
    #[inline(always)]
    pub fn enter(&mut self, mode: Mode) {
        if !self.others[Output::Modes as usize].is_empty() {
            self.count_mode(mode);
        }
    }

    #[cold]
    fn count_mode(&mut self, next: Mode) {
        let (round, (mode, since)) =
            (self.round, std::mem::replace(&mut self.mode, (next, self.round)));
        self.others[Output::Modes as usize][mode as usize] += (round - since) as i64;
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

    /// Plays so many pulls of each arm, in uniformly random order.
    pub fn record_shuffled(&mut self, counts: &[f64], gaps: &[f64]) {
        let (start, regret) = (self.round, self.regret);
        let end = start + counts.iter().sum::<f64>() as u64;
        let whole = regret + counts.iter().zip(gaps).map(|(count, gap)| count * gap).sum::<f64>();
        if self.next_checkpoint < end {
            let inside = self.checkpoints.iter().take_while(|&&round| round < end);
            let positions = Vec::from_iter(inside.map(|round| round - start));
            let key = (self.seed, self.run, start);
            prefix_costs(counts, gaps, &positions, key, |cost| {
                self.reach(self.next_checkpoint, (regret + cost).min(whole));
            });
        }
        self.add_pulls(counts.iter().copied());
        self.reach(end, whole);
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

    /// Publishes progress, and fails if the simulation is interrupted. Call it
    /// every few milliseconds, and after a run's last round.
    pub fn report(&mut self) -> Result<()> {
        self.enter(self.mode.0);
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

/// A step of SplitMix64.
fn scrambled(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

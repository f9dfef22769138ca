//! Alternating between skipping and stepping, for a group of runs.
//!
//! Each run's modes follow from its own counted work, so the grouping changes no result.

use super::batches::WholeBatches;
use super::recorder::rounds_per_report;
use super::run::Run;
use super::{Mode, RunConfig, RunState};
use crate::choose::{Chooser, Opening};
use crate::error::Result;
use crate::rule::{Arm, Statistic};

/// Rough nanoseconds of skipping between reports.
pub const WORK_PER_REPORT: f64 = 2e6;

/// An engine that can skip rounds, with the chooser that it falls back on.
pub trait Skipper {
    type Statistic: Statistic;
    type Stepper: Chooser<Statistic = Self::Statistic>;

    fn stepper(&mut self) -> &mut Self::Stepper;

    /// Plays for a short while at most, and returns the rounds that the stepper should play next.
    /// If there are any, the stepper is up to date.
    fn skip(&mut self, run: &mut Run<Self::Statistic>) -> u64;
}

struct Member<'a, S: Skipper> {
    run: Run<'a, S::Statistic>,
    skipper: S,
    steps_owed: u64,
    chosen: usize,
}

impl<'a, S: Skipper> Member<'a, S> {
    /// Plays until every arm has had its first rewards.
    fn open(config: &RunConfig, state: RunState<'a>, mut skipper: S) -> Result<Self> {
        let mut run = Run::new(config, state);
        let arms = run.arms.len();
        let mut opening = Opening::new(
            config.needs.first_pulls,
            arms,
            |index| run.arms[index].pulls,
            &mut run.stream,
        );
        let stepper = skipper.stepper();
        stepper.refresh_all(&run.arms);
        run.whole_batches = WholeBatches::new(config, stepper).filter(|_| config.strategy.plans());
        let report_every = rounds_per_report(run.arms.len()).next_power_of_two();
        loop {
            let (round, waits) =
                (run.next_round(), |index: usize| run.arms[index].pulls < config.needs.first_pulls);
            if run.recorder.rounds_left() == 0 || !opening.lasts(arms, waits) {
                break;
            } else if let Some((rounds, true)) = run.next_stretch().filter(|_| !opening.owes()) {
                run.pull_whole(stepper, rounds)?;
                continue;
            }
            let arm = match opening.arm(
                config.needs.mixing.at(round as f64),
                arms,
                waits,
                &mut run.stream,
            ) {
                Some(arm) => arm,
                None => stepper.choose(&run.arms, round, &mut run.stream),
            };
            run.pull(
                arm,
                1,
                #[inline(always)]
                |arms, index| stepper.refresh(arms, index),
            );
            if round & (report_every - 1) == 0 {
                run.recorder.report()?;
            }
        }
        run.schedule_mixing(run.recorder.round);
        Ok(Self { run, skipper, steps_owed: 0, chosen: 0 })
    }

    /// Skips until steps are owed or the run is over.
    fn skip(&mut self) -> Result<()> {
        self.run.recorder.report()?;
        while self.steps_owed == 0 && self.run.recorder.rounds_left() > 0 {
            self.steps_owed = self.skipper.skip(&mut self.run).min(self.run.recorder.rounds_left());
            self.run.recorder.report()?;
            while let Some((rounds, pays)) = self.run.next_stretch().filter(|_| self.steps_owed > 0)
            {
                if !pays {
                    self.steps_owed = self.steps_owed.min(rounds);
                    break;
                }
                self.run.pull_whole(self.skipper.stepper(), rounds)?;
                self.steps_owed = self.steps_owed.saturating_sub(rounds);
            }
        }
        if self.run.recorder.rounds_left() == 0 {
            self.run.recorder.recommend(self.run.arms.iter().map(Arm::mean));
        }
        self.run.recorder.enter(Mode::Vector);
        Ok(())
    }

    #[inline(always)]
    fn choose(&mut self) {
        let (run, stepper) = (&mut self.run, self.skipper.stepper());
        self.chosen = match run.mixed_arm() {
            Some(arm) => arm,
            None => stepper.choose(&run.arms, run.recorder.round + 1, &mut run.stream),
        };
    }

    #[inline(always)]
    fn pull(&mut self) {
        let (run, stepper, arm) = (&mut self.run, self.skipper.stepper(), self.chosen);
        run.pull(
            arm,
            1,
            #[inline(always)]
            |arms, index| stepper.refresh(arms, index),
        );
    }
}

/// Plays a group of runs to their end.
pub fn play<S: Skipper>(
    config: &RunConfig,
    states: Vec<RunState>,
    new_skipper: impl Fn() -> S,
) -> Result<()> {
    let mut group = Vec::with_capacity(states.len());
    for state in states {
        group.push(Member::open(config, state, new_skipper())?);
    }
    loop {
        group.iter_mut().try_for_each(Member::skip)?;
        group.retain(|member| member.steps_owed > 0);
        let Some(shortest) = group.iter().map(|member| member.steps_owed).min() else {
            return Ok(());
        };
        let rounds = shortest.min(rounds_per_report(config.bandit.arms()));
        for _ in 0..rounds {
            for member in &mut group {
                member.choose();
            }
            for member in &mut group {
                member.pull();
            }
        }
        group.iter_mut().for_each(|member| member.steps_owed -= rounds);
    }
}

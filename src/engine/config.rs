//! What all runs of one policy have in common, and the state that each starts from.

use super::Strategy;
use super::feedback::Feedback;
use super::recorder::Recorder;
use super::run::Stationary;
use crate::bandit::reward::Reward;
use crate::bandit::{Bandit, Kind};
use crate::error::Result;
use crate::rule::{Arm, Centring, Requirements, Statistic};
use crate::verdict::Referee;

/// A larger batch of single draws would hold up a run's reports, and with them Ctrl-C.
const MOST_SINGLE_DRAWS: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub struct RunConfig<'a> {
    pub bandit: &'a Bandit,
    /// What has been subtracted from the rewards of `bandit`.
    pub origin: f64,
    pub needs: Requirements,
    pub seed: u128,
    pub feedback: Feedback,
    pub strategy: Strategy,
    /// The statistics that runs start from; none if empty.
    pub start: &'a [Arm],
    /// What each run starts with, if a rule can end it. No batch is then skipped.
    pub referee: Option<&'a Referee>,
}

/// A run that is ready to be played on.
pub struct RunState<'a> {
    pub recorder: Recorder<'a>,
    /// Each with its weighted sum, if lanes have played a rule that keeps one.
    pub arms: Vec<Arm<Option<f64>>>,
}

impl<'a> RunState<'a> {
    pub fn split<S: Statistic>(self) -> (Recorder<'a>, Vec<Arm<S>>) {
        let arms = self.arms.iter().map(|arm| Arm::of(arm.pulls, arm.sum, arm.own.as_slice()));
        (self.recorder, arms.collect())
    }
}

impl RunConfig<'_> {
    /// Checks the rewards, and centres them where the rule allows it.
    pub(super) fn seen_by(self, needs: Requirements) -> Result<Self> {
        self.bandit.check_within(needs.range)?;
        Ok(match needs.centring {
            Centring::Never => Self { needs, ..self },
            _ => {
                Self { bandit: self.bandit.centred(), origin: self.bandit.origin(), needs, ..self }
            }
        })
    }

    pub(super) fn first_round(&self) -> u64 {
        self.start.iter().map(|arm| arm.pulls as u64).sum()
    }

    /// A run's reward distributions as the policy will see them.
    pub(super) fn stationary(&self, run: u64) -> Stationary {
        // A referee sees the rewards themselves.
        let binarise = self.needs.binarise && self.referee.is_none();
        Stationary::new(self.bandit.rewards(run), &Requirements { binarise, ..self.needs })
    }

    /// The statistics that a run starts from, centred as its rewards will be.
    pub(super) fn arms(&self, run: u64) -> Vec<Arm<Option<f64>>> {
        let mut arms = vec![Arm::default(); self.bandit.arms()];
        if !self.start.is_empty() {
            let seen = self.stationary(run).rewards[0].mean();
            let origin = self.origin + (self.bandit.rewards(run)[0].mean() - seen);
            for (arm, start) in arms.iter_mut().zip(self.start) {
                (arm.pulls, arm.sum) = (start.pulls, start.sum - start.pulls * origin);
            }
        }
        arms
    }

    pub(super) fn start_run<'a>(&self, mut recorder: Recorder<'a>) -> RunState<'a> {
        recorder.start_after(self.first_round());
        RunState { arms: self.arms(recorder.run), recorder }
    }

    /// How many times dearer the referee can make a round.
    pub(super) fn look_steps(&self) -> usize {
        if self.referee.is_some_and(Referee::keeps_peak) { 16 } else { 1 }
    }

    /// Whether rewards can be drawn when they arrive, for a rule that may read only their totals.
    pub(super) fn can_defer(&self, reads_totals: bool) -> bool {
        let singly = match self.bandit.rewards(0) {
            [Reward::Sampled { .. }, ..] => true,
            [Reward::Poisson { .. } | Reward::Exponential { .. }, ..] => {
                !reads_totals || self.referee.is_some_and(Referee::reads_squares)
            }
            _ => !reads_totals,
        };
        self.strategy != Strategy::Plain
            && matches!(self.bandit.kind, Kind::Stationary(_))
            && !(singly && self.feedback.batch > MOST_SINGLE_DRAWS)
    }
}

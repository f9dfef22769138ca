//! Playing whole runs: round by round, or skipping the rounds that the leader wins anyway.

pub mod feedback;
mod index_skip;
mod joint_skip;
mod lanes;
mod look_ahead;
mod mode;
mod outcome;
pub mod recorder;
mod rounds;
mod run;
mod schedule;
mod skip;
pub mod threads;
pub mod trace;

pub use mode::{Mode, Strategy};
pub use outcome::Outcome;

use crate::bandit::reward::Reward;
use crate::bandit::{Bandit, Kind};
use crate::choose::{Draws, FastDraws, FastIndices, Indices, Joint, SumTree};
use crate::error::Result;
use crate::rule::{Arm, Centring, IndexRule, JointRule, Requirements, RuleVisitor, ScoreRule};
use feedback::Feedback;
use index_skip::IndexSkip;
use joint_skip::JointSkip;
use lanes::{Indexed, Jointly, LaneRule, Scored};
use recorder::Recorder;
use skip::ScoreSkip;
use threads::Batch;

/// What all runs of one policy have in common.
#[derive(Clone, Copy)]
pub struct RunConfig<'a> {
    pub bandit: &'a Bandit,
    /// What has been subtracted from the rewards of `bandit`.
    pub origin: f64,
    pub seed: u128,
    pub feedback: Feedback,
    pub strategy: Strategy,
    /// The statistics that runs start from; none if empty.
    pub start: &'a [Arm],
    /// A rule can end a run after any round, so every round must be played.
    pub may_stop: bool,
}

/// A run that is ready to be played on.
pub struct RunState<'a> {
    recorder: Recorder<'a>,
    arms: Vec<Arm>,
}

impl RunConfig<'_> {
    /// Checks the rewards, and centres them where the rule allows it.
    fn seen_by(self, requirements: &Requirements) -> Result<Self> {
        self.bandit.check_within(requirements.range)?;
        Ok(match requirements.centring {
            Centring::Never => self,
            _ => Self { bandit: self.bandit.centred(), origin: self.bandit.origin(), ..self },
        })
    }

    fn first_round(&self) -> u64 {
        self.start.iter().map(|arm| arm.pulls as u64).sum()
    }

    /// The statistics that a run starts from, centred as its rewards will be.
    fn arms(&self, run: u64, requirements: &Requirements) -> Vec<Arm> {
        let mut arms = self.start.to_vec();
        if !arms.is_empty() {
            let rewards = self.bandit.rewards(run);
            let seen = run::Stationary::new(rewards, requirements).rewards[0].mean();
            let origin = self.origin + (rewards[0].mean() - seen);
            arms.iter_mut().for_each(|arm| arm.sum -= arm.pulls * origin);
        }
        arms.resize(self.bandit.arms(), Arm::default());
        arms
    }

    fn start_run<'a>(
        &self,
        mut recorder: Recorder<'a>,
        requirements: &Requirements,
    ) -> RunState<'a> {
        recorder.start_after(self.first_round());
        RunState { arms: self.arms(recorder.run, requirements), recorder }
    }

    /// Whether rewards can be drawn when they arrive. A huge batch of single draws would hold up the
    /// run's reports, and with them Ctrl-C.
    fn can_defer(&self, requirements: &Requirements) -> bool {
        let singly =
            requirements.variance || matches!(self.bandit.rewards(0), [Reward::Sampled { .. }, ..]);
        self.strategy != Strategy::Plain
            && !self.may_stop
            && matches!(self.bandit.kind, Kind::Stationary(_))
            && !(singly && self.feedback.batch > 1_000_000)
    }
}

/// Plays a batch of runs with the engine that suits the rule.
pub struct Player<'a, 'b> {
    pub config: RunConfig<'a>,
    pub batch: Batch<'b>,
}

/// Plays a group of runs from their states to their end.
type Finish<'a> = &'a (dyn Fn(Vec<RunState>) -> Result<()> + Sync);

impl Player<'_, '_> {
    /// Plays as many rounds in lanes as suits the rule, if it has that form, and then finishes.
    fn play<R: LaneRule>(
        self,
        requirements: &Requirements,
        rule: Option<R>,
        finish: Finish,
    ) -> Result<()> {
        let Self { config, batch } = self;
        let left = batch.outcome.rounds[batch.outcome.rounds.len() - 1] - config.first_round();
        match (rule, lanes::rounds::<R>(&config, left)) {
            (Some(rule), rounds @ 1..) => batch.play_lanes(&|recorders| {
                lanes::play(&config, requirements, &rule, recorders, rounds, finish)
            }),
            _ => Self { config, batch }.play_singly(
                requirements,
                config.can_defer(requirements) && !R::WEIGHS_REWARDS,
                finish,
            ),
        }
    }

    fn play_singly(self, requirements: &Requirements, defers: bool, finish: Finish) -> Result<()> {
        let Self { config, batch } = self;
        let bytes =
            if defers { config.feedback.line_bytes() } else { config.feedback.queue_bytes() };
        batch.play(bytes, &|recorders| {
            finish(
                recorders
                    .into_iter()
                    .map(|recorder| config.start_run(recorder, requirements))
                    .collect(),
            )
        })
    }

    /// For a chooser that is no rule's.
    #[cfg(feature = "python")]
    pub fn round_by_round<C: crate::choose::Chooser>(
        mut self,
        requirements: Requirements,
        new: impl Fn() -> C + Sync,
    ) -> Result<()> {
        self.config = self.config.seen_by(&requirements)?;
        let config = self.config;
        self.play_singly(&requirements, false, &|states| {
            rounds::play(&config, &requirements, states, &new)
        })
    }
}

impl RuleVisitor for Player<'_, '_> {
    type Output = ();

    fn scores<R: ScoreRule>(mut self, rule: R, requirements: Requirements) -> Result<()> {
        self.config = self.config.seen_by(&requirements)?;
        let (config, arms, first_pulls) =
            (self.config, self.config.bandit.arms(), requirements.first_pulls);
        self.play(&requirements, Scored::new(rule.clone(), arms), &|states| {
            if config.can_defer(&requirements) {
                schedule::play(&config, &requirements, states, || {
                    ScoreSkip::new(rule.clone(), first_pulls, arms, config.strategy)
                })
            } else {
                rounds::play(&config, &requirements, states, || match config.strategy {
                    Strategy::Plain => {
                        FastDraws::Scalar(Draws::new(rule.clone(), first_pulls, arms))
                    }
                    _ => FastDraws::new(rule.clone(), first_pulls, arms),
                })
            }
        })
    }

    fn indices<R: IndexRule>(mut self, rule: R, requirements: Requirements) -> Result<()> {
        self.config = self.config.seen_by(&requirements)?;
        let (config, arms) = (self.config, self.config.bandit.arms());
        self.play(&requirements, Some(Indexed(rule.clone())), &|states| {
            if config.can_defer(&requirements) {
                schedule::play(&config, &requirements, states, || {
                    IndexSkip::new(rule.clone(), arms, config.strategy)
                })
            } else if config.strategy == Strategy::Plain {
                rounds::play(&config, &requirements, states, || Indices::new(rule.clone(), arms))
            } else {
                rounds::play(&config, &requirements, states, || {
                    FastIndices::new(rule.clone(), arms)
                })
            }
        })
    }

    fn joint<R: JointRule>(mut self, rule: R, requirements: Requirements) -> Result<()> {
        self.config = self.config.seen_by(&requirements)?;
        let (config, arms) = (self.config, self.config.bandit.arms());
        self.play(&requirements, Some(Jointly(rule.clone())), &|states| {
            if !R::WEIGHS_REWARDS && config.can_defer(&requirements) {
                schedule::play(&config, &requirements, states, || {
                    JointSkip::new(rule.clone(), arms, config.strategy)
                })
            } else if let Some(mixing) =
                rule.mixing().filter(|_| config.strategy != Strategy::Plain)
            {
                rounds::play(&config, &requirements, states, || {
                    SumTree::new(rule.clone(), mixing, arms)
                })
            } else {
                rounds::play(&config, &requirements, states, || Joint::new(rule.clone(), arms))
            }
        })
    }
}

//! Playing whole runs: round by round, or skipping the rounds that the leader wins anyway.

mod batches;
mod config;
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

pub use config::{RunConfig, RunState};
pub use mode::{Mode, Strategy};
pub use outcome::{Outcome, Output};

use crate::choose::{
    Chooser, Draws, FastDraws, FastIndices, Indices, Joint, SumTree, Tracking, Weighted,
};
use crate::error::Result;
use crate::rule::joint::{ExponentialWeights, JointRule, WeightedRule};
use crate::rule::tracking::TrackingRule;
use crate::rule::{Arm, IndexRule, Requirements, RuleVisitor, ScoreRule};
use index_skip::IndexSkip;
use joint_skip::JointSkip;
use lanes::{Indexed, Jointly, LaneRule, Scored, Weighing};
use skip::ScoreSkip;
use threads::Batch;

/// Plays a batch of runs in the modes that suit the rule.
pub struct Player<'a, 'b> {
    pub config: RunConfig<'a>,
    pub batch: Batch<'b>,
}

/// Plays a group of runs from their states to their end.
type Finish<'a> = &'a (dyn Fn(&RunConfig, Vec<RunState>) -> Result<()> + Sync);

impl Player<'_, '_> {
    /// Plays as many rounds in lanes as suits the rule, if it has that form, and then finishes.
    /// `defers` says whether `finish` draws rewards only when they arrive.
    fn play(
        self,
        needs: Requirements,
        in_lanes: Option<impl LaneRule>,
        defers: bool,
        finish: Finish,
    ) -> Result<()> {
        let (config, batch) = (self.config.seen_by(needs)?, self.batch);
        let left = batch.outcome.rounds[batch.outcome.rounds.len() - 1] - config.first_round();
        if let Some(rule) = in_lanes
            && let rounds @ 1.. = lanes::rounds(&config, &rule, left)
        {
            return batch.play_lanes(&|runs| lanes::play(&config, &rule, runs, rounds, finish));
        }
        let bytes =
            if defers { config.feedback.line_bytes() } else { config.feedback.queue_bytes() };
        batch.play(bytes, &|runs| {
            finish(&config, runs.into_iter().map(|recorder| config.start_run(recorder)).collect())
        })
    }

    /// For a chooser that has no lanes, and cannot skip.
    pub fn round_by_round<C: Chooser>(
        self,
        needs: Requirements,
        new: impl Fn() -> C + Sync,
    ) -> Result<()> {
        let no_lanes = None::<Weighing<ExponentialWeights>>;
        let defers = C::READS_TOTALS && self.config.can_defer(true);
        self.play(needs, no_lanes, defers, &|config, runs| rounds::play(config, runs, &new))
    }
}

impl RuleVisitor for Player<'_, '_> {
    type Output = ();

    fn scores<R: ScoreRule>(self, rule: R, needs: Requirements) -> Result<()> {
        let (arms, strategy) = (self.config.bandit.arms(), self.config.strategy);
        let defers = self.config.can_defer(Arm::<R::Statistic>::IS_TOTALS);
        let skipper = || ScoreSkip::new(rule.clone(), needs.first_pulls, arms, strategy);
        let chooser = || match strategy {
            Strategy::Plain => FastDraws::Scalar(Draws::new(rule.clone(), needs.first_pulls, arms)),
            _ => FastDraws::new(rule.clone(), needs.first_pulls, arms),
        };
        self.play(needs, Scored::new(rule.clone(), arms), defers, &|config, runs| match defers
            && batches::leaves_room_to_skip(config, chooser)
        {
            true => schedule::play(config, runs, skipper),
            false => rounds::play(config, runs, chooser),
        })
    }

    fn indices<R: IndexRule>(self, rule: R, needs: Requirements) -> Result<()> {
        let (arms, defers) = (self.config.bandit.arms(), self.config.can_defer(true));
        self.play(needs, Some(Indexed(rule.clone())), defers, &|config, runs| {
            if defers
                && batches::leaves_room_to_skip(config, || FastIndices::new(rule.clone(), arms))
            {
                schedule::play(config, runs, || IndexSkip::new(rule.clone(), arms, config.strategy))
            } else if config.strategy == Strategy::Plain {
                rounds::play(config, runs, || Indices::new(rule.clone(), arms))
            } else {
                rounds::play(config, runs, || FastIndices::new(rule.clone(), arms))
            }
        })
    }

    fn joint<R: JointRule>(self, rule: R, needs: Requirements) -> Result<()> {
        let (arms, defers) = (self.config.bandit.arms(), self.config.can_defer(true));
        self.play(needs, Some(Jointly(rule.clone())), defers, &|config, runs| match defers
            && config.referee.is_none()
        {
            true => {
                schedule::play(config, runs, || JointSkip::new(rule.clone(), arms, config.strategy))
            }
            false => rounds::play(config, runs, || Joint::new(rule.clone(), arms)),
        })
    }

    fn tracking<R: TrackingRule>(self, rule: R, needs: Requirements) -> Result<()> {
        let arms = self.config.bandit.arms();
        self.round_by_round(needs, || Tracking::new(rule.clone(), needs.first_pulls, arms))
    }

    fn weighted<R: WeightedRule>(self, rule: R, needs: Requirements) -> Result<()> {
        let arms = self.config.bandit.arms();
        self.play(needs, Some(Weighing(rule.clone())), false, &|config, runs| match rule
            .as_exponential()
            .filter(|_| config.strategy != Strategy::Plain)
        {
            Some(weights) => rounds::play(config, runs, || SumTree::new(weights, arms)),
            None => rounds::play(config, runs, || Weighted(Joint::new(rule.clone(), arms))),
        })
    }
}

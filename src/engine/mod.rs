//! Playing whole runs: round by round, or skipping the rounds that the leader wins anyway.

pub mod feedback;
mod index_skip;
mod joint_skip;
mod lanes;
pub mod ledger;
mod rounds;
mod run;
mod schedule;
mod skip;
mod tape;
pub mod threads;
pub mod trace;

use crate::bandit::reward::Reward;
use crate::bandit::{Bandit, Kind};
use crate::choose::{Draws, FastDraws, FastIndices, Indices, Joint, SumTree};
use crate::error::Result;
use crate::policy::rule::{Arm, Centring, Conduct, Host, IndexRule, JointRule, ScoreRule};
use feedback::Feedback;
use index_skip::IndexSkip;
use joint_skip::JointSkip;
use lanes::{Indexed, Jointly, LaneRule, Scored};
use ledger::Ledger;
use skip::ScoreSkip;
use threads::Batch;

/// How runs are played. Every engine gives the same distribution, from different random numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Engine {
    /// The fastest exact method.
    #[default]
    Auto,
    /// The algorithm as printed: every arm's score in every round.
    Plain,
    /// For tests: several runs in the lanes of a vector, throughout.
    #[doc(hidden)]
    Lanes,
    /// For tests: the planner's choices from the first round, without the lanes.
    #[doc(hidden)]
    Planned,
    /// For tests: only the vector loop.
    #[doc(hidden)]
    Vector,
    /// For tests: skip from the first round, however little it pays, with the threshold `depth`
    /// deviations under the leader.
    #[doc(hidden)]
    Forced { depth: f64, pace: Pace },
}

/// How the leader moves on between contested rounds.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Step,
    Jump,
    Volley,
}

impl Engine {
    /// Whether modes are chosen by what they cost.
    fn plans(self) -> bool {
        matches!(self, Self::Auto | Self::Planned | Self::Lanes)
    }
}

/// What all runs of one policy have in common.
#[derive(Clone, Copy)]
pub struct Game<'a> {
    pub bandit: &'a Bandit,
    /// What has been subtracted from the rewards of `bandit`.
    pub origin: f64,
    pub seed: u128,
    pub feedback: Feedback,
    pub engine: Engine,
    /// The statistics that runs start from; none if empty.
    pub start: &'a [Arm],
}

/// A run that is ready to be played on.
pub struct Seat<'a> {
    ledger: Ledger<'a>,
    arms: Vec<Arm>,
}

impl Game<'_> {
    /// Checks the rewards, and centres them where the rule allows it.
    fn seen_by(self, conduct: &Conduct) -> Result<Self> {
        self.bandit.check_within(conduct.range)?;
        Ok(match conduct.centring {
            Centring::Never => self,
            _ => Self { bandit: self.bandit.centred(), origin: self.bandit.origin(), ..self },
        })
    }

    fn first_round(&self) -> u64 {
        self.start.iter().map(|arm| arm.pulls as u64).sum()
    }

    /// The statistics that a run starts from, centred as its rewards will be.
    fn arms(&self, run: u64, conduct: &Conduct) -> Vec<Arm> {
        let mut arms = self.start.to_vec();
        if !arms.is_empty() {
            let rewards = self.bandit.rewards(run);
            let seen = run::Stationary::new(rewards, conduct).rewards[0].mean();
            let origin = self.origin + (rewards[0].mean() - seen);
            arms.iter_mut().for_each(|arm| arm.sum -= arm.pulls * origin);
        }
        arms.resize(self.bandit.arms(), Arm::default());
        arms
    }

    fn seat<'a>(&self, mut ledger: Ledger<'a>, conduct: &Conduct) -> Seat<'a> {
        ledger.round = self.first_round();
        Seat { arms: self.arms(ledger.run, conduct), ledger }
    }

    /// Whether rewards can be drawn when they arrive. A huge batch of single draws would hold up the
    /// run's reports, and with them Ctrl-C.
    fn can_defer(&self, conduct: &Conduct) -> bool {
        let singly =
            conduct.variance || matches!(self.bandit.rewards(0), [Reward::Sampled { .. }, ..]);
        self.engine != Engine::Plain
            && matches!(self.bandit.kind, Kind::Stationary(_))
            && !(singly && self.feedback.batch > 1_000_000)
    }
}

/// Plays a batch of runs with the engine that suits the rule.
pub struct Player<'a, 'b> {
    pub game: Game<'a>,
    pub batch: Batch<'b>,
}

/// Plays a group of runs from their seats to their end.
type Finish<'a> = &'a (dyn Fn(Vec<Seat>) -> Result<()> + Sync);

impl Player<'_, '_> {
    /// Plays as many rounds in lanes as suits the rule, if it has that form, and then finishes.
    fn play<R: LaneRule>(self, conduct: &Conduct, rule: Option<R>, finish: Finish) -> Result<()> {
        let Self { game, batch } = self;
        let left = batch.checkpoints[batch.checkpoints.len() - 1] - game.first_round();
        match (rule, lanes::rounds::<R>(&game, left)) {
            (Some(rule), rounds @ 1..) => batch
                .play_lanes(&|ledgers| lanes::play(&game, conduct, &rule, ledgers, rounds, finish)),
            _ => Self { game, batch }.play_singly(
                conduct,
                game.can_defer(conduct) && !R::WEIGHS_REWARDS,
                finish,
            ),
        }
    }

    fn play_singly(self, conduct: &Conduct, defers: bool, finish: Finish) -> Result<()> {
        let Self { game, batch } = self;
        let bytes = if defers { game.feedback.line_bytes() } else { game.feedback.queue_bytes() };
        batch.play(bytes, &|ledgers| {
            finish(ledgers.into_iter().map(|ledger| game.seat(ledger, conduct)).collect())
        })
    }

    /// For a chooser that is no rule's.
    #[cfg(feature = "python")]
    pub fn round_by_round<C: crate::choose::Chooser>(
        mut self,
        conduct: Conduct,
        new: impl Fn() -> C + Sync,
    ) -> Result<()> {
        self.game = self.game.seen_by(&conduct)?;
        let game = self.game;
        self.play_singly(&conduct, false, &|seats| rounds::play(&game, &conduct, seats, &new))
    }
}

impl Host for Player<'_, '_> {
    type Output = ();

    fn scores<R: ScoreRule>(mut self, rule: R, conduct: Conduct) -> Result<()> {
        self.game = self.game.seen_by(&conduct)?;
        let (game, arms, warmup) = (self.game, self.game.bandit.arms(), conduct.warmup);
        self.play(&conduct, Scored::new(rule.clone(), arms), &|seats| {
            if game.can_defer(&conduct) {
                schedule::play(&game, &conduct, seats, || {
                    ScoreSkip::new(rule.clone(), warmup, arms, game.engine)
                })
            } else {
                rounds::play(&game, &conduct, seats, || match game.engine {
                    Engine::Plain => FastDraws::Scalar(Draws::new(rule.clone(), warmup, arms)),
                    _ => FastDraws::new(rule.clone(), warmup, arms),
                })
            }
        })
    }

    fn indices<R: IndexRule>(mut self, rule: R, conduct: Conduct) -> Result<()> {
        self.game = self.game.seen_by(&conduct)?;
        let (game, arms) = (self.game, self.game.bandit.arms());
        self.play(&conduct, Some(Indexed(rule.clone())), &|seats| {
            if game.can_defer(&conduct) {
                schedule::play(&game, &conduct, seats, || {
                    IndexSkip::new(rule.clone(), arms, game.engine)
                })
            } else if game.engine == Engine::Plain {
                rounds::play(&game, &conduct, seats, || Indices::new(rule.clone(), arms))
            } else {
                rounds::play(&game, &conduct, seats, || FastIndices::new(rule.clone(), arms))
            }
        })
    }

    fn joint<R: JointRule>(mut self, rule: R, conduct: Conduct) -> Result<()> {
        self.game = self.game.seen_by(&conduct)?;
        let (game, arms) = (self.game, self.game.bandit.arms());
        self.play(&conduct, Some(Jointly(rule.clone())), &|seats| {
            if !R::WEIGHS_REWARDS && game.can_defer(&conduct) {
                schedule::play(&game, &conduct, seats, || {
                    JointSkip::new(rule.clone(), arms, game.engine)
                })
            } else if let Some(mixing) = rule.mixing().filter(|_| game.engine != Engine::Plain) {
                rounds::play(&game, &conduct, seats, || SumTree::new(rule.clone(), mixing, arms))
            } else {
                rounds::play(&game, &conduct, seats, || Joint::new(rule.clone(), arms))
            }
        })
    }
}

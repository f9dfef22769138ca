//! A regret experiment: many runs of one policy on one bandit.

use std::num::NonZero;

use crate::bandit::{Bandit, Kind};
use crate::checkpoints::Checkpoints;
use crate::engine::feedback::Feedback;
use crate::engine::threads::{Batch, Surround, Watcher};
use crate::engine::trace::{Trace, Tracer};
use crate::engine::{Engine, Player, RunConfig};
use crate::error::{Result, require};
use crate::memory::{check_fits, reserve};
use crate::policy::{Definition, Policy, Taken};
use crate::rule::setting::Setting;
use crate::rule::{Arm, IndexRule, JointRule, Requirements, RuleVisitor, ScoreRule};

/// The longest horizon. Up to it, counts are exact in double precision.
pub const LONGEST_HORIZON: u64 = 1_000_000_000_000_000;
const MOST_RUNS: u64 = 10_000_000_000;
const MOST_THREADS: usize = 4096;
const MOST_TRACED_SCORES: u64 = 10_000_000;

/// The cores that the process may use, under its CPU affinity and its cgroups' quotas.
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The settings of an experiment.
///
/// Run *i* depends only on the seed, *i*, the policy, the bandit, the horizon, `batch`, `delay` and
/// the engine.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// Rounds per run, up to 10^15.
    pub horizon: u64,
    /// The number of runs.
    pub runs: u64,
    /// The number of the first run, for splitting an experiment into pieces.
    pub first_run: u64,
    /// The source of all randomness.
    pub seed: u128,
    /// Where regret is recorded.
    pub checkpoints: Checkpoints,
    /// Rewards reach the policy after every so many rounds.
    pub batch: u64,
    /// Rewards reach the policy so many rounds late, at the next end of a batch.
    pub delay: u64,
    /// How runs are played.
    pub engine: Engine,
    /// By default, every core that the process may use.
    pub threads: Option<usize>,
    /// For tests: each arm's pulls and reward sum at the start, counted against the horizon.
    #[doc(hidden)]
    pub start: Vec<(f64, f64)>,
    /// For bindings whose callbacks need something set up on each worker thread.
    #[doc(hidden)]
    pub surround: Surround,
}

/// What the runs of one policy did.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The checkpoints.
    pub rounds: Vec<u64>,
    /// Pseudo-regret, runs × checkpoints.
    pub regret: Vec<f64>,
    /// Final pull counts, runs × arms.
    pub pulls: Vec<i64>,
}

impl Outcome {
    /// Each run's regret at the horizon.
    pub fn final_regret(&self) -> impl ExactSizeIterator<Item = f64> {
        self.regret.chunks(self.rounds.len()).map(|run| run[run.len() - 1])
    }
}

impl Simulation {
    /// 100 runs from seed 0, with immediate feedback.
    pub fn new(horizon: u64) -> Self {
        Self {
            horizon,
            runs: 100,
            first_run: 0,
            seed: 0,
            checkpoints: Checkpoints::default(),
            batch: 1,
            delay: 0,
            engine: Engine::Auto,
            threads: None,
            start: Vec::new(),
            surround: |work| work(),
        }
    }

    /// Plays every run.
    pub fn run(&self, bandit: &Bandit, policy: &Policy) -> Result<Outcome> {
        self.run_watched(bandit, policy, |_| true)
    }

    /// Like [`Self::run`]. About every 50 ms, `watcher` hears on the calling thread how many runs are
    /// done, and can return false to stop with [`Error::Interrupted`](crate::Error::Interrupted).
    pub fn run_watched(
        &self,
        bandit: &Bandit,
        policy: &Policy,
        mut watcher: impl FnMut(f64) -> bool,
    ) -> Result<Outcome> {
        self.play(bandit, policy, &mut watcher)
    }

    /// Checks that the policy can play the bandit, and says what constants it takes from it.
    pub fn resolve(&self, bandit: &Bandit, policy: &Policy) -> Result<Taken> {
        self.fit(bandit, policy)
    }

    pub(crate) fn fit(&self, bandit: &Bandit, policy: &impl Definition) -> Result<Taken> {
        let setting = self.setting(bandit)?;
        policy.build(&setting, Fit(bandit))?;
        Ok(setting.taken())
    }

    /// Plays run 0 with the plain engine, and keeps every score.
    pub fn trace(&self, bandit: &Bandit, policy: &Policy) -> Result<Trace> {
        self.follow(bandit, policy)
    }

    pub(crate) fn follow(&self, bandit: &Bandit, policy: &impl Definition) -> Result<Trace> {
        let scores = self.horizon.saturating_mul(bandit.arms() as u64);
        require(scores <= MOST_TRACED_SCORES, "a trace's horizon × arms", "at most 10^7", scores)?;
        check_fits(32.0 * (scores + self.horizon) as f64, "the trace")?;
        let setting = self.setting(bandit)?;
        policy.build(&setting, Tracer { config: self.config(bandit, &[]), horizon: self.horizon })
    }

    pub(crate) fn play(
        &self,
        bandit: &Bandit,
        policy: &impl Definition,
        watcher: Watcher,
    ) -> Result<Outcome> {
        let setting = self.setting(bandit)?;
        let arm = |&(pulls, sum)| Arm { pulls, sum, ..Arm::default() };
        let start: Vec<Arm> = self.start.iter().map(arm).collect();
        let config = self.config(bandit, &start);
        self.fill(bandit.arms(), watcher, |batch| policy.build(&setting, Player { config, batch }))
    }

    /// Plays round by round with a chooser that is no policy's.
    #[cfg(feature = "python")]
    pub(crate) fn play_chooser<C: crate::choose::Chooser>(
        &self,
        bandit: &Bandit,
        requirements: Requirements,
        new: impl Fn() -> C + Sync,
        watcher: Watcher,
    ) -> Result<Outcome> {
        self.setting(bandit)?;
        let config = self.config(bandit, &[]);
        self.fill(bandit.arms(), watcher, |batch| {
            Player { config, batch }.round_by_round(requirements, new)
        })
    }

    /// Checks the settings that do not depend on the bandit, and returns the checkpoints.
    pub(crate) fn rounds(&self) -> Result<Vec<u64>> {
        self.check()?;
        self.checkpoints.resolve(self.horizon)
    }

    /// Makes room for the results, and lets `play` fill it.
    pub(crate) fn fill(
        &self,
        arms: usize,
        watcher: Watcher,
        play: impl FnOnce(Batch) -> Result<()>,
    ) -> Result<Outcome> {
        let (rounds, runs) = (self.rounds()?, self.runs as usize);
        check_fits(8.0 * runs as f64 * (rounds.len() + arms) as f64, "the result")?;
        let mut regret = reserve(runs * rounds.len(), "the result")?;
        let mut pulls = reserve(runs * arms, "the result")?;
        regret.resize(runs * rounds.len(), 0.0);
        pulls.resize(runs * arms, 0);
        play(Batch {
            first_run: self.first_run,
            checkpoints: &rounds,
            arms,
            threads: if runs == 1 { 1 } else { self.threads.unwrap_or_else(available_cores) },
            regret: &mut regret,
            pulls: &mut pulls,
            watcher,
            surround: self.surround,
        })?;
        Ok(Outcome { rounds, regret, pulls })
    }

    fn check(&self) -> Result<()> {
        let within = |name, value: u64, least: u64| {
            let allowed = if least == 0 { "from 0 to 10^15" } else { "from 1 to 10^15" };
            require((least..=LONGEST_HORIZON).contains(&value), name, allowed, value)
        };
        within("horizon", self.horizon, 1)?;
        within("batch", self.batch, 1)?;
        within("delay", self.delay, 0)?;
        within("first_run", self.first_run, 0)?;
        require((1..=MOST_RUNS).contains(&self.runs), "runs", "from 1 to 10^10", self.runs)?;
        let threads = self.threads.unwrap_or(1);
        require((1..=MOST_THREADS).contains(&threads), "threads", "from 1 to 4096", threads)
    }

    fn setting(&self, bandit: &Bandit) -> Result<Setting> {
        self.check()?;
        if let Kind::Table(table) = &bandit.kind {
            let allowed = format!("at most the table's {} rounds", table.rounds());
            require(self.horizon <= table.rounds(), "horizon", &allowed, self.horizon)?;
        }
        let horizon = Some(self.horizon as f64);
        Ok(Setting::new(bandit.arms(), horizon, bandit.sigma(), Some(bandit.family()))
            .with_origin(bandit.origin()))
    }

    /// Rewards that would arrive after the horizon need no more room than the horizon's.
    pub(crate) fn feedback(&self) -> Feedback {
        if self.batch >= self.horizon || self.delay >= self.horizon {
            return Feedback { batch: self.horizon + 1, delay: 0 };
        }
        Feedback { batch: self.batch, delay: self.delay }
    }

    fn config<'a>(&self, bandit: &'a Bandit, start: &'a [Arm]) -> RunConfig<'a> {
        RunConfig {
            bandit,
            origin: 0.0,
            seed: self.seed,
            feedback: self.feedback(),
            engine: self.engine,
            start,
        }
    }
}

/// Checks only that a rule is defined for the bandit's rewards.
struct Fit<'a>(&'a Bandit);

impl RuleVisitor for Fit<'_> {
    type Output = ();

    fn scores<R: ScoreRule>(self, _: R, requirements: Requirements) -> Result<()> {
        self.0.check_within(requirements.range)
    }

    fn indices<R: IndexRule>(self, _: R, requirements: Requirements) -> Result<()> {
        self.0.check_within(requirements.range)
    }

    fn joint<R: JointRule>(self, _: R, requirements: Requirements) -> Result<()> {
        self.0.check_within(requirements.range)
    }
}

//! A regret experiment: many runs of one policy on one bandit.

#[cfg(test)]
mod tests;

use std::num::NonZero;

use crate::bandit::reward::Reward;
use crate::bandit::{Bandit, Kind};
use crate::checkpoints::Checkpoints;
use crate::choose::boxed::Builder;
use crate::engine::feedback::Feedback;
use crate::engine::threads::{Batch, Surround, Watcher};
use crate::engine::trace::{Trace, Tracer};
use crate::engine::{Mode, Outcome, Output, Player, RunConfig, Strategy};
use crate::error::{Error, Result, require};
use crate::memory::check_fits;
use crate::policy::{Family, Policy, Taken};
use crate::rule::{Arm, Requirements, Setting};
use crate::verdict::{Referee, Stop};

/// The longest horizon. Up to it, counts are exact in double precision.
pub const LONGEST_HORIZON: u64 = 1_000_000_000_000_000;
const MOST_RUNS: u64 = 10_000_000_000;
const MOST_THREADS: usize = 4096;
const MOST_TRACED_SCORES: u64 = 10_000_000;

/// The cores that the process may use, under its CPU affinity and its cgroups' quotas.
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// How runs are played. Both engines give the same distribution, from different random numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Engine {
    /// The fastest exact method.
    #[default]
    Auto,
    /// The algorithm as printed: every arm's score in every round.
    Plain,
}

/// The settings of an experiment.
///
/// Run *i* depends only on the seed, *i*, the policy, the bandit, the horizon, `batch`, `delay`,
/// `stop` and the engine.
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
    /// A rule that can end a run early. A bandit with contexts takes none.
    pub stop: Option<Stop>,
    /// How runs are played.
    pub engine: Engine,
    /// By default, every core that the process may use.
    pub threads: Option<usize>,
}

/// The settings that only the bindings and the tests reach.
#[derive(Clone, Default)]
pub struct Hooks {
    /// In the place of the engine's.
    pub strategy: Option<Strategy>,
    /// The statistics that runs start from, counted against the horizon.
    pub start: Vec<Arm>,
    pub counts_modes: bool,
    pub surround: Option<Surround>,
}

/// A simulation under way.
pub struct Job<'a> {
    pub(crate) simulation: &'a Simulation,
    pub(crate) hooks: &'a Hooks,
    pub(crate) watcher: Watcher<'a>,
}

impl Job<'_> {
    /// Makes room for the results, and lets `play` fill it.
    pub(crate) fn fill(
        self,
        arms: usize,
        outputs: &[Output],
        play: impl FnOnce(Batch) -> Result<()>,
    ) -> Result<Outcome> {
        let Self { simulation: &Simulation { runs, first_run, threads, seed, .. }, hooks, watcher } =
            self;
        let mut others = Vec::from_iter(outputs.iter().map(|&output| (output, 1)));
        others.extend(hooks.counts_modes.then_some((Output::Modes, Mode::NAMES.len())));
        let mut outcome = Outcome::new(runs as usize, self.simulation.rounds()?, arms, &others)?;
        let threads = if runs == 1 { 1 } else { threads.unwrap_or_else(available_cores) };
        play(Batch {
            first_run,
            threads,
            outcome: &mut outcome,
            seed,
            watcher,
            surround: hooks.surround,
        })?;
        Ok(outcome)
    }
}

/// What can be simulated: a [`Bandit`], or a [bandit with contexts](crate::contextual::Bandit).
pub trait Environment {
    /// The policies that play it.
    type Policy;

    #[doc(hidden)]
    fn play(&self, policy: &Self::Policy, job: Job) -> Result<Outcome>;
}

impl Environment for Bandit {
    type Policy = Policy;

    fn play(&self, policy: &Policy, job: Job) -> Result<Outcome> {
        let setting = job.simulation.setting(self)?;
        let referee = job.simulation.referee(self, &setting)?;
        let config =
            RunConfig { referee: referee.as_ref(), ..job.simulation.config(self, job.hooks) };
        let outputs: &[Output] = match &referee {
            None => &[Output::Winner],
            Some(referee) if referee.keeps_peak() => {
                &[Output::Winner, Output::Stopped, Output::Peak]
            }
            Some(_) => &[Output::Winner, Output::Stopped],
        };
        job.fill(self.arms(), outputs, |batch| {
            policy.checked(|policy| policy.play(&setting, Player { config, batch }))
        })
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
            stop: None,
            engine: Engine::Auto,
            threads: None,
        }
    }

    /// Plays every run.
    pub fn run<B: Environment>(&self, bandit: &B, policy: &B::Policy) -> Result<Outcome> {
        self.run_watched(bandit, policy, |_| true)
    }

    /// Like [`Self::run`]. About every 50 ms, `watcher` hears on the calling thread how many runs are
    /// done, and can return false to stop with [`Error::Interrupted`](crate::Error::Interrupted).
    pub fn run_watched<B: Environment>(
        &self,
        bandit: &B,
        policy: &B::Policy,
        mut watcher: impl FnMut(f64) -> bool,
    ) -> Result<Outcome> {
        bandit
            .play(policy, Job { simulation: self, hooks: &Hooks::default(), watcher: &mut watcher })
    }

    /// Checks that the policy can play the bandit, and says what constants it takes from it.
    pub fn resolve(&self, bandit: &Bandit, policy: &Policy) -> Result<Taken> {
        let setting = self.setting(bandit)?;
        self.referee(bandit, &setting)?;
        policy.checked(|policy| {
            bandit.check_within(policy.boxed(&setting, Builder(0))?.needs.range)
        })?;
        Ok(setting.taken())
    }

    /// Plays run 0 with the plain engine, and keeps every score.
    pub fn trace(&self, bandit: &Bandit, policy: &Policy) -> Result<Trace> {
        let scores = self.horizon.saturating_mul(bandit.arms() as u64);
        require(scores <= MOST_TRACED_SCORES, "a trace's horizon × arms", "at most 10^7", scores)?;
        check_fits(32.0 * (scores + self.horizon) as f64, "the trace")?;
        let (setting, hooks) = (self.setting(bandit)?, Hooks::default());
        let tracer = Tracer { config: self.config(bandit, &hooks), horizon: self.horizon };
        policy.checked(|policy| policy.trace(&setting, tracer))
    }

    /// Checks the settings that do not depend on the bandit, and returns the checkpoints.
    pub(crate) fn rounds(&self) -> Result<Vec<u64>> {
        self.check()?;
        self.checkpoints.resolve(self.horizon)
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

    fn referee(&self, bandit: &Bandit, setting: &Setting) -> Result<Option<Referee>> {
        let Some(stop) = self.stop else { return Ok(None) };
        let why = match (&bandit.kind, stop) {
            (Kind::Retiring(_), _) => "no stopping rule fits arms that retire",
            (Kind::Table(_), Stop::Glr { .. } | Stop::Posterior { .. }) => {
                "this stopping rule needs rewards that do not change with time; use SequentialTest"
            }
            (_, Stop::Glr { .. } | Stop::Posterior { .. })
                if bandit.sigma().is_none_or(|sigma| sigma == 0.0)
                    && bandit.family() == Family::Gaussian =>
            {
                "this stopping rule needs the bandit's sigma, above zero; use SequentialTest"
            }
            _ => {
                let is_binary = matches!(bandit.rewards(0), [Reward::Bernoulli { .. }, ..]);
                return Referee::new(stop, setting, is_binary).map(Some);
            }
        };
        Err(Error::Invalid(why.into()))
    }

    /// Rewards that would arrive after the horizon need no more room than the horizon's.
    pub(crate) fn feedback(&self) -> Feedback {
        if self.batch >= self.horizon || self.delay >= self.horizon {
            return Feedback { batch: self.horizon + 1, delay: 0 };
        }
        Feedback { batch: self.batch, delay: self.delay }
    }

    fn config<'a>(&self, bandit: &'a Bandit, hooks: &'a Hooks) -> RunConfig<'a> {
        let strategy = if self.engine == Engine::Plain { Strategy::Plain } else { Strategy::Auto };
        RunConfig {
            bandit,
            origin: 0.0,
            needs: Requirements::default(),
            seed: self.seed,
            feedback: self.feedback(),
            strategy: hooks.strategy.unwrap_or(strategy),
            start: &hooks.start,
            referee: None,
        }
    }
}

//! A policy that decides live from contexts.

mod learn;
mod pending;
mod saved;
mod select;

use serde::{Deserialize, Serialize};

pub use select::Chances;

use super::learner::{Learner, Setup};
use super::model::{Pace, paced};
use super::policy::Policy;
use super::rows::{Rows, Shape};
use crate::AgentSettings;
use crate::error::{Error, Result, require};
use crate::interrupt::{is_long, is_watched};
use crate::memory::check_fits;
use crate::random::{Purpose, Stream};
use pending::Tickets;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Book {
    removed: bool,
    rewards: u64,
    /// Selections that no update has answered.
    pending: u64,
}

/// What an agent holds beside its policy and its learner.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    /// The problem at the start, which constants are tuned for.
    shape: Shape,
    horizon: Option<u64>,
    missing: Option<f64>,
    /// By arm number.
    books: Vec<Book>,
    /// The numbers of the arms that can be selected.
    arms: Vec<usize>,
    tickets: Tickets,
    /// Unanswered greedy rounds from a file of version 1, which kept no ticket for them.
    #[serde(default)]
    unticketed: u64,
    stream: Stream,
}

/// A policy in live use. Arms are numbered from 0 in the order they were added, and keep their
/// numbers. With shared weights, a context has one row for each of [`Self::arms`], in that order.
///
/// A call that fails changes nothing. Those that can take long call their `check` every few
/// milliseconds, and stop if it fails.
///
/// ```
/// use motslab::AgentSettings;
/// use motslab::contextual::{Agent, Policy, Prior, Rows, Shape};
///
/// let shape = Shape { arms: 2, features: 1, shared: false };
/// let mut agent = Agent::new(Policy::thompson(Prior::linear(0.1)), shape, AgentSettings::default())?;
/// let context = Rows::dense(&[1.0], 1)?;
/// agent.update(0, -5.0, context, None)?;
/// agent.update(1, 5.0, context, None)?;
/// assert_eq!(agent.select(context, None)?, 1);
/// assert_eq!(agent.select(Rows::dense(&[-1.0], 1)?, None)?, 0);
/// # Ok::<(), motslab::Error>(())
/// ```
#[derive(Clone)]
pub struct Agent {
    policy: Policy,
    setup: Setup,
    learner: Learner,
    state: State,
}

impl Agent {
    /// An agent with nothing learnt. Only Exp4 reads the horizon.
    pub fn new(policy: Policy, shape: Shape, settings: AgentSettings) -> Result<Self> {
        let AgentSettings { horizon, seed, missing } = settings;
        require(horizon != Some(0), "horizon", "at least 1", 0)?;
        let setup = policy.setup(shape, horizon, false)?;
        if let Some(missing) = missing {
            setup.blueprint.rewards.check(missing)?;
            if !setup.blueprint.revisable || setup.rule.remembers_choices() {
                let why = "missing does not work with this policy, which cannot take a reward back";
                return Err(Error::Invalid(format!("{why}; update with the zeros instead")));
            }
        }
        check_fits(setup.bytes(), "the agent")?;
        let stream = Stream::new(seed, 0, Purpose::Play);
        let learner = setup.start()?;
        let (books, arms) = (vec![Book::default(); shape.arms], (0..shape.arms).collect());
        let tickets = Tickets::default();
        let state = State { shape, horizon, missing, books, arms, tickets, unticketed: 0, stream };
        Ok(Self { policy, setup, learner, state })
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The size of the problem, counting the arms that can be selected.
    pub fn shape(&self) -> Shape {
        Shape { arms: self.state.arms.len(), ..self.state.shape }
    }

    /// The horizon that it was started with.
    pub fn horizon(&self) -> Option<u64> {
        self.state.horizon
    }

    /// The reward that a selection counts as until it is updated.
    pub fn missing(&self) -> Option<f64> {
        self.state.missing
    }

    /// The numbers of the arms that can be selected.
    pub fn arms(&self) -> &[usize] {
        &self.state.arms
    }

    /// For every arm there has been: its updates, and its selections that none has answered.
    pub fn counts(&self) -> impl ExactSizeIterator<Item = (u64, u64)> {
        self.state.books.iter().map(|book| (book.rewards, book.pending))
    }

    /// Starts a new random stream, as each copy of a saved agent should.
    pub fn reseed(&mut self, seed: u128) {
        self.state.stream = Stream::new(seed, 0, Purpose::Play);
    }

    /// Adds an arm at the prior, and returns its number.
    pub fn add_arm(&mut self) -> Result<usize> {
        let number = self.state.books.len();
        Shape { arms: number + 1, ..self.state.shape }.check()?;
        self.resize(self.state.arms.len() + 1, number + 1)?;
        self.state.books.push(Book::default());
        self.state.arms.push(number);
        Ok(number)
    }

    /// Stops selecting an arm. What was learnt of it is kept, and its late rewards are accepted.
    pub fn remove_arm(&mut self, arm: usize) -> Result<()> {
        let position = self.position(arm)?;
        if self.state.arms.len() == 1 {
            return Err(Error::Invalid("the last arm cannot be removed; add another first".into()));
        }
        self.resize(self.state.arms.len() - 1, self.state.books.len())?;
        self.state.arms.remove(position);
        self.state.books[arm].removed = true;
        Ok(())
    }

    /// Brings back a removed arm, as the last of [`Self::arms`].
    pub fn restore_arm(&mut self, arm: usize) -> Result<()> {
        require(self.book(arm)?.removed, "the arm", "a removed one", arm)?;
        self.resize(self.state.arms.len() + 1, self.state.books.len())?;
        self.state.arms.push(arm);
        self.state.books[arm].removed = false;
        Ok(())
    }

    /// The means of the weights that predict `arm`, and their covariance matrix (linear models) or
    /// variances (logistic and probit). For hypotheses: their chances, and nothing.
    pub fn posterior(
        &mut self,
        arm: usize,
        check: impl FnMut() -> Result<()>,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        self.book(arm)?;
        self.learner.model.summary(self.state.shape.vector_of(arm), &mut paced(check))
    }

    /// Roughly the arithmetic of one round for each context of `rows`.
    pub(crate) fn steps(&self, rows: Rows) -> f64 {
        let contexts = rows.len().div_ceil(self.shape().rows());
        contexts as f64 * self.setup.steps(rows.entries_per_row()) as f64
    }

    /// The same for learning from so many rewards.
    pub(crate) fn learning_steps(&self, rows: Rows, rewards: usize) -> f64 {
        let entries = rows.entries_per_row();
        self.setup.steps(entries) as f64
            + rewards as f64 * self.setup.learning_steps(entries) as f64
    }

    #[cfg(feature = "python")]
    pub(crate) fn posterior_steps(&self) -> f64 {
        self.state.shape.features as f64 * self.setup.learning_steps(1) as f64
    }

    pub(crate) fn bytes(&self) -> f64 {
        let growth = (self.state.books.len() as f64 / self.state.shape.arms as f64).max(1.0);
        self.setup.bytes() * if self.state.shape.shared { 1.0 } else { growth }
    }

    /// The learner has a place for each row of a context if weights are shared, and otherwise for
    /// each arm there has been.
    fn resize(&mut self, active: usize, ever: usize) -> Result<()> {
        self.learner.set_arms(if self.state.shape.shared { active } else { ever })
    }

    fn place(&self, arm: usize) -> Result<usize> {
        match self.book(arm)? {
            _ if self.state.shape.shared => self.position(arm),
            Book { removed: true, .. } => Err(Error::UnknownArm(arm)),
            _ => Ok(arm),
        }
    }

    fn number(&self, place: usize) -> usize {
        if self.state.shape.shared { self.state.arms[place] } else { place }
    }

    fn position(&self, arm: usize) -> Result<usize> {
        if self.state.arms.get(arm) == Some(&arm) {
            return Ok(arm);
        }
        self.state.arms.iter().position(|&other| other == arm).ok_or(Error::UnknownArm(arm))
    }

    fn book(&self, arm: usize) -> Result<Book> {
        self.state.books.get(arm).copied().ok_or(Error::UnknownArm(arm))
    }

    /// Does `work` of so many steps, and puts everything back if it is long and `check` stops it.
    fn undoably<T>(
        &mut self,
        steps: f64,
        check: impl FnMut() -> Result<()>,
        work: impl FnOnce(&mut Self, Pace) -> Result<T>,
    ) -> Result<T> {
        if is_watched() {
            return work(self, &mut paced(check));
        } else if !is_long(steps, self.bytes()) {
            return work(self, &mut |_| Ok(()));
        }
        let before = self.clone();
        work(self, &mut paced(check)).inspect_err(|_| *self = before)
    }
}

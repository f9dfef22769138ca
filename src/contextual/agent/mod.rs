//! The live agent of a policy with contexts.

mod decide;
mod learn;
mod pending;
mod saved;

use super::learner::{Learner, Setup};
use super::policy::Policy;
use super::rows::{Rows, Shape};
use crate::agent::{AgentSettings, Chances, Common, LiveAgent};
use crate::error::{Error, Result};
use crate::interrupt::{Pace, is_long, is_watched, paced};
use crate::memory::check_fits;
use pending::Propensities;

#[derive(Clone)]
pub struct State {
    policy: Policy,
    /// For the problem at the start, which constants are tuned for.
    setup: Setup,
    learner: Learner,
    /// By arm number, the updates so far.
    rewards: Vec<u64>,
    propensities: Propensities,
    /// Unanswered greedy rounds from a file of version 1, which kept no entry for them.
    unlisted: u64,
}

/// A policy with contexts in live use. [`LiveAgent`] has the methods that all agents share. With
/// shared weights, a context has one row for each of [`LiveAgent::arms`], in that order.
///
/// Calls that can take long call their `check` every few milliseconds, and stop if it fails.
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
pub type Agent = LiveAgent<State>;

impl Clone for Agent {
    fn clone(&self) -> Self {
        Self { common: self.common.clone(), state: self.state.clone() }
    }
}

impl Agent {
    /// An agent with nothing learnt. Only Exp4 reads the horizon.
    pub fn new(policy: Policy, shape: Shape, settings: AgentSettings) -> Result<Self> {
        shape.check()?;
        Self::blank(policy, shape, Common::new(shape.arms, settings)?)
    }

    fn blank(policy: Policy, shape: Shape, common: Common) -> Result<Self> {
        let setup = policy.setup(shape, common.horizon, false)?;
        if let Some(missing) = common.missing {
            setup.blueprint.rewards.check(missing)?;
            if !setup.blueprint.revisable || setup.rule.remembers_choices() {
                let why = "missing does not work with this policy, which cannot take a reward back";
                return Err(Error::Invalid(format!("{why}; update with the zeros instead")));
            }
        }
        check_fits(setup.bytes(), "the agent")?;
        let (learner, rewards) = (setup.start()?, vec![0; shape.arms]);
        let propensities = Propensities::default();
        let state = State { policy, setup, learner, rewards, propensities, unlisted: 0 };
        Ok(Self { common, state })
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        &self.state.policy
    }

    /// The size of the problem, counting the arms that can be selected.
    pub fn shape(&self) -> Shape {
        Shape { arms: self.arms().len(), ..self.state.setup.shape }
    }

    /// For every arm there has been: its updates, and its selections that none has answered.
    pub fn counts(&self) -> impl ExactSizeIterator<Item = (u64, u64)> {
        self.state.rewards.iter().copied().zip(self.common.pending.iter().copied())
    }

    /// Adds an arm at the prior, and returns its number.
    pub fn add_arm(&mut self) -> Result<usize> {
        self.push_arm()
    }

    /// Chooses an arm, from `among` if given, and counts it as selected.
    #[inline]
    pub fn select(&mut self, context: Rows, among: Option<&[usize]>) -> Result<usize> {
        self.select_in(context, among)
    }

    /// The same as [`Self::select`] for each context in turn.
    pub fn select_many(
        &mut self,
        contexts: Rows,
        among: Option<&[usize]>,
        check: impl FnMut() -> Result<()>,
    ) -> Result<Vec<usize>> {
        let (each, steps) = self.each_context(contexts)?;
        self.undoably(self.steps(contexts), check, |agent, mut pace| {
            agent.select_each(each, among, steps, &mut pace)
        })
    }

    /// Selects an arm, and returns it with the chance that it had. Where that is counted from
    /// `draws`, the selection counts as one more, so the chance is never zero.
    pub fn decide(
        &mut self,
        context: Rows,
        among: Option<&[usize]>,
        draws: usize,
        check: impl FnMut() -> Result<()>,
    ) -> Result<(usize, f64)> {
        self.decide_in(context, among, draws, &mut paced(check))
    }

    /// The chance that each arm of `among`, or of [`Self::arms`], is selected next in this context.
    /// Thompson sampling with shared weights has no formula for it, and counts so many `draws`.
    pub fn probabilities(
        &mut self,
        context: Rows,
        among: Option<&[usize]>,
        draws: usize,
        check: impl FnMut() -> Result<()>,
    ) -> Result<Chances> {
        self.probabilities_in(context, among, draws, &mut paced(check))
    }

    /// Up to `count` different arms, best first, from one draw of the scores. Each counts as selected.
    pub fn rank(
        &mut self,
        count: usize,
        context: Rows,
        among: Option<&[usize]>,
    ) -> Result<Vec<usize>> {
        self.rank_in(count, context, among)
    }

    /// The means of the weights that predict `arm`, and their covariance matrix (linear models) or
    /// variances (logistic and probit). For hypotheses: their chances, and nothing.
    pub fn posterior(
        &mut self,
        arm: usize,
        check: impl FnMut() -> Result<()>,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        self.common.roster.place(arm)?;
        self.state.learner.model.summary(self.state.setup.shape.vector_of(arm), &mut paced(check))
    }

    /// Roughly the arithmetic of one round for each context of `rows`.
    pub(crate) fn steps(&self, rows: Rows) -> f64 {
        let contexts = rows.len().div_ceil(self.shape().rows());
        contexts as f64 * self.state.setup.steps(rows.entries_per_row()) as f64
    }

    /// The same for learning from so many rewards.
    pub(crate) fn learning_steps(&self, rows: Rows, rewards: usize) -> f64 {
        let entries = rows.entries_per_row();
        self.state.setup.steps(entries) as f64
            + rewards as f64 * self.state.setup.learning_steps(entries) as f64
    }

    #[cfg(feature = "python")]
    pub(crate) fn posterior_steps(&self) -> f64 {
        self.state.setup.shape.features as f64 * self.state.setup.learning_steps(1) as f64
    }

    pub(crate) fn bytes(&self) -> f64 {
        let growth = (self.arms_ever() as f64 / self.state.setup.shape.arms as f64).max(1.0);
        self.state.setup.bytes() * if self.state.setup.shape.shared { 1.0 } else { growth }
    }

    /// Each context of `contexts`, and roughly the arithmetic of one round.
    pub(crate) fn each_context<'a>(
        &self,
        contexts: Rows<'a>,
    ) -> Result<(impl ExactSizeIterator<Item = Rows<'a>> + use<'a>, usize)> {
        let shape = self.shape();
        let each =
            (0..shape.count("contexts", contexts)?).map(move |row| shape.context(contexts, row));
        Ok((each, self.state.setup.steps(contexts.entries_per_row())))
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

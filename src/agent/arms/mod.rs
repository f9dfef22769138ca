//! The live agent of a policy without contexts, on the same rules as the simulator.

mod book;
mod decide;
mod judge;
mod learn;
mod report;
mod saved;
mod weigh;

use std::borrow::Cow;
use std::ops::Range;

pub use report::ArmReport;

use super::{AgentSettings, Common, Decider, LiveAgent};
use crate::bandit::check_arm_count;
use crate::choose::boxed::{Builder, Built, Reads};
use crate::error::{Error, Result};
use crate::interrupt::{check, paced};
use crate::math::{Divergence, origin_near};
use crate::policy::{BetaTs, Policy, TopTwo};
use crate::rule::{Arm, Centring, Definition, Setting};
use book::Book;
use judge::Periods;

pub(crate) const BYTES_PER_ARM: f64 = 300.0;

/// A policy in live use. [`LiveAgent`] has the methods that it shares with an agent with contexts.
///
/// ```
/// use motslab::policy::BetaTs;
/// use motslab::{Agent, AgentSettings};
///
/// let mut agent = Agent::new(BetaTs::default().into(), 3, AgentSettings::default())?;
/// for _ in 0..200 {
///     let arm = agent.select(None)?;
///     agent.update(arm, if arm == 2 { 1.0 } else { 0.0 }, None)?;
/// }
/// assert!(agent.probabilities(None)?[2] > 0.9);
/// # Ok::<(), motslab::Error>(())
/// ```
pub type Agent = LiveAgent<State>;

pub struct State {
    /// A prior per arm is kept by the arm's number.
    policy: Policy,
    /// Rewards received, for removed arms too.
    received: u64,
    /// By place in the roster: the totals, the numbers of the rule's own statistic, and the rest.
    arms: Vec<Arm>,
    own: Vec<f64>,
    books: Vec<Book>,
    periods: Periods,
    built: Built,
    /// The arms or the horizon changed since the rule was built.
    stale: bool,
    /// What the rule's sums count from.
    origin: Option<f64>,
}

impl Clone for Agent {
    fn clone(&self) -> Self {
        let State { policy, received, arms, own, books, .. } = &self.state;
        let mut copy = Self::blank(policy.clone(), self.common.clone()).expect("it was built once");
        let learnt = (*received, arms.clone(), own.clone(), books.clone());
        (copy.state.received, copy.state.arms, copy.state.own, copy.state.books) = learnt;
        copy.state.periods = self.state.periods.clone();
        copy
    }
}

impl Agent {
    /// An agent with `arms` arms. The policy must state its `sigma` and `family`, if it has them.
    pub fn new(policy: Policy, arms: usize, settings: AgentSettings) -> Result<Self> {
        check_arm_count(arms)?;
        crate::memory::check_fits(BYTES_PER_ARM * arms as f64, "the agent")?;
        Self::blank(policy, Common::new(arms, settings)?)
    }

    /// An agent that has had no reward.
    fn blank(policy: Policy, common: Common) -> Result<Self> {
        let count = common.roster.ever();
        let built = policy.checked(|policy| policy.boxed(&setting(&common, count), Builder(0)))?;
        let (arms, books) = (vec![Arm::default(); count], vec![Book::default(); count]);
        let own = built.blank.repeat(count);
        let state = State {
            policy,
            received: 0,
            arms,
            own,
            books,
            periods: Periods::default(),
            built,
            stale: true,
            origin: None,
        };
        let mut agent = Self { common, state };
        agent.begin_period(agent.arms().len());
        if let Some(missing) = agent.missing() {
            agent.check_reward("missing", missing)?;
            agent.require_totals("missing")?;
        }
        Ok(agent)
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        &self.state.policy
    }

    /// Chooses an arm, from `among` if given, and counts it as selected.
    #[inline]
    pub fn select(&mut self, among: Option<&[usize]>) -> Result<usize> {
        self.select_in((), among)
    }

    /// The same as `count` calls of [`Self::select`].
    pub fn select_many(&mut self, count: usize, among: Option<&[usize]>) -> Result<Vec<usize>> {
        let steps = self.steps_per_selection();
        self.select_each(std::iter::repeat_n((), count), among, steps, &mut paced(check))
    }

    /// Selects an arm, and returns it with the chance that it had.
    pub fn decide(&mut self, among: Option<&[usize]>) -> Result<(usize, f64)> {
        self.decide_in((), among, 1, &mut |_| Ok(()))
    }

    /// The chance that each arm of `among`, or of [`Self::arms`], is selected next, to within 10^-6.
    pub fn probabilities(&mut self, among: Option<&[usize]>) -> Result<Vec<f64>> {
        Ok(self.probabilities_in((), among, 1, &mut |_| Ok(()))?.values)
    }

    /// Up to `count` different arms, best first, from one draw of the scores. Each counts as selected.
    pub fn rank(&mut self, count: usize, among: Option<&[usize]>) -> Result<Vec<usize>> {
        self.rank_in(count, (), among)
    }

    /// Adds an arm, and returns its number. Only Beta Thompson sampling takes a `prior`; the default
    /// is the one that its arms share, or else (1, 1).
    pub fn add_arm(&mut self, prior: Option<(f64, f64)>) -> Result<usize> {
        let number = self.arms_ever();
        check_arm_count(number + 1)?;
        match (self.state.policy.innermost_mut(), prior) {
            (Policy::BetaTs(policy), _) if prior.is_some() || policy.prior.len() > 1 => {
                let shared = policy.prior.iter().all(|&pair| pair == policy.prior[0]);
                let prior = prior.unwrap_or(if shared { policy.prior[0] } else { (1.0, 1.0) });
                BetaTs { prior: vec![prior], ..*policy }.check()?;
                policy.prior.resize(number, policy.prior[0]);
                policy.prior.push(prior);
            }
            (policy, Some(_)) => {
                return Err(Error::Invalid(format!("{} takes no prior per arm", policy.name())));
            }
            (_, None) => {}
        }
        self.push_arm()
    }

    /// Rough steps of arithmetic.
    pub(crate) fn steps_per_selection(&self) -> usize {
        4 * self.arms().len() + 40
    }

    /// The rule for the arms at these places.
    fn build(&self, places: impl ExactSizeIterator<Item = usize>) -> Result<Built> {
        let count = places.len();
        let setting = setting(&self.common, count).with_origin(self.origin().unwrap_or(0.0));
        let mut policy = Cow::Borrowed(&self.state.policy);
        if let Policy::BetaTs(own) = self.state.policy.innermost()
            && own.prior.len() > 1
        {
            let prior = places.map(|place| own.prior[self.common.roster.number(place)]).collect();
            let inner = BetaTs { prior, ..*own }.into();
            policy = Cow::Owned(match &self.state.policy {
                Policy::TopTwo(wrapper) => TopTwo { policy: Box::new(inner), ..*wrapper }.into(),
                _ => inner,
            });
        }
        policy.checked(|policy| policy.boxed(&setting, Builder(count)))
    }

    /// Brings the rule up to date with the arms and the horizon.
    #[inline(never)]
    fn rebuild(&mut self) -> Result<()> {
        let places = 0..self.arms().len();
        (self.state.built, self.state.origin) = (self.build(places.clone())?, self.origin());
        places.clone().for_each(|place| self.centre(place));
        self.state.built.rule.load(&self.state.arms[places], &self.state.own);
        self.state.stale = false;
        Ok(())
    }

    fn active(&self) -> impl Iterator<Item = (&Arm, &Book)> {
        self.state.arms.iter().zip(&self.state.books).take(self.arms().len())
    }

    /// The highest origin of the active arms that have rewards.
    fn origin(&self) -> Option<f64> {
        let known = self.active().filter(|(arm, _)| arm.pulls > 0.0);
        known.map(|(_, book)| book.origin).reduce(f64::max)
    }

    /// The round being played, counted in rewards.
    fn round(&self) -> u64 {
        self.state.received + 1
    }

    fn weighs_rewards(&self) -> bool {
        self.state.built.reads == Reads::WeightedSums
    }

    /// Whether the rule keeps a statistic that must be shown each reward.
    fn observes_singly(&self) -> bool {
        !self.state.built.blank.is_empty() && self.state.built.reads == Reads::OwnArm
    }

    fn require_totals(&self, what: &str) -> Result<()> {
        let why = || format!("{what} does not work with a policy that keeps more than totals");
        if self.observes_singly() { Err(Error::Invalid(why())) } else { Ok(()) }
    }

    /// Where the numbers of the arms at `places` are.
    #[inline]
    fn own_range(&self, places: Range<usize>) -> Range<usize> {
        let width = self.state.built.blank.len();
        places.start * width..places.end * width
    }

    /// The origin for an arm whose rewards are about `level`.
    fn origin_for(&self, level: f64) -> f64 {
        match (self.state.built.needs.centring, self.state.built.needs.model) {
            (Centring::Never, _) => 0.0,
            (_, Some(Divergence::Gaussian { sigma })) => origin_near(level, sigma),
            _ => origin_near(level, 0.0),
        }
    }

    /// Counts an arm's sum from the rule's origin.
    #[inline]
    fn centre(&mut self, place: usize) {
        if self.state.built.needs.centring != Centring::Never {
            let arm = &mut self.state.arms[place];
            arm.sum =
                self.state.books[place].total_from(self.state.origin.unwrap_or(0.0), arm.pulls);
        }
    }
}

fn setting(common: &Common, arms: usize) -> Setting {
    Setting::new(arms, common.horizon.map(|rounds| rounds as f64), None, None)
}

//! A policy that decides live, on the same rules as the simulator.

mod book;
mod learn;
mod report;
mod roster;
mod saved;
mod select;
mod weigh;

use serde::{Deserialize, Serialize};

pub(crate) use learn::{check_batch, check_propensity};
pub use report::ArmReport;
pub(crate) use saved::listed;

use crate::bandit::check_arm_count;
use crate::choose::Opening;
use crate::choose::boxed::{Builder, Built};
use crate::error::{Error, Result, require};
use crate::math::{Divergence, origin_near};
use crate::policy::Policy;
use crate::random::{Purpose, Stream};
use crate::rule::Definition;
use crate::rule::setting::Setting;
use crate::rule::{Arm, Centring};
use crate::simulation::LONGEST_HORIZON;
use book::Book;
use roster::Roster;

pub(crate) const BYTES_PER_ARM: f64 = 300.0;

/// How an agent starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct AgentSettings {
    /// The rewards to plan for, which some policies need. It doubles whenever it is reached.
    pub horizon: Option<u64>,
    /// The source of all randomness.
    pub seed: u128,
    /// A selection counts as this reward at once, and a later update replaces it.
    pub missing: Option<f64>,
}

/// All that a saved agent holds.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    /// A prior per arm is kept by the arm's number.
    policy: Policy,
    horizon: Option<u64>,
    missing: Option<f64>,
    /// Rewards received, for removed arms too.
    received: u64,
    roster: Roster,
    /// By place in the roster.
    #[serde(skip_serializing)]
    arms: Vec<Arm>,
    books: Vec<Book>,
    stream: Stream,
}

/// A policy in live use. Arms are numbered from 0 in the order they were added, and keep their
/// numbers. A call that fails changes nothing.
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
pub struct Agent {
    state: State,
    built: Built,
    /// The arms or the horizon changed since the rule was built.
    stale: bool,
    opening: Opening,
    /// What the rule's sums count from.
    origin: Option<f64>,
}

impl Clone for Agent {
    fn clone(&self) -> Self {
        Self::of_state(self.state.clone()).expect("the state has been checked")
    }
}

impl State {
    /// The rule for the arms at these places.
    fn build(&self, places: impl ExactSizeIterator<Item = usize>) -> Result<Built> {
        let count = places.len();
        let setting = self.setting(count).with_origin(self.origin().unwrap_or(0.0));
        match &self.policy {
            Policy::BetaTs(policy) if policy.prior.len() > 1 => {
                let prior = places.map(|place| policy.prior[self.roster.number(place)]).collect();
                crate::policy::BetaTs { prior, ..*policy }.build(&setting, Builder(count))
            }
            policy => policy.checked(|policy| policy.boxed(&setting, Builder(count))),
        }
    }

    fn setting(&self, arms: usize) -> Setting {
        Setting::new(arms, self.horizon.map(|rounds| rounds as f64), None, None)
    }

    /// The highest origin of the active arms that have rewards.
    fn origin(&self) -> Option<f64> {
        let known = self.active().iter().zip(&self.books).filter(|(arm, _)| arm.pulls > 0.0);
        known.map(|(_, book)| book.origin).reduce(f64::max)
    }

    fn active(&self) -> &[Arm] {
        &self.arms[..self.roster.active()]
    }

    /// The round being played, counted in rewards.
    fn round(&self) -> u64 {
        self.received + 1
    }
}

impl Agent {
    /// An agent with `arms` arms. The policy must state its `sigma` and `family`, if it has them.
    pub fn new(policy: Policy, arms: usize, settings: AgentSettings) -> Result<Self> {
        check_arm_count(arms)?;
        crate::memory::check_fits(BYTES_PER_ARM * arms as f64, "the agent")?;
        if let Some(horizon) = settings.horizon {
            require(
                (1..=LONGEST_HORIZON).contains(&horizon),
                "horizon",
                "from 1 to 10^15",
                horizon,
            )?;
        }
        Self::of_state(State {
            policy,
            horizon: settings.horizon,
            missing: settings.missing,
            received: 0,
            roster: Roster::new(arms),
            arms: vec![Arm::default(); arms],
            books: vec![Book::default(); arms],
            stream: Stream::new(settings.seed, 0, Purpose::Play),
        })
    }

    fn of_state(state: State) -> Result<Self> {
        let built = state
            .policy
            .checked(|policy| policy.boxed(&state.setting(state.arms.len()), Builder(0)))?;
        let agent = Self { state, built, stale: true, opening: Opening::UNOWED, origin: None };
        agent.state.missing.map_or(Ok(()), |missing| agent.check_reward("missing", missing))?;
        Ok(agent)
    }

    /// Brings the rule up to date with the arms and the horizon.
    #[inline]
    fn prepare(&mut self) -> Result<()> {
        if self.stale { self.rebuild() } else { Ok(()) }
    }

    fn rebuild(&mut self) -> Result<()> {
        let places = 0..self.state.roster.active();
        (self.built, self.origin) = (self.state.build(places.clone())?, self.state.origin());
        places.for_each(|place| self.centre(place));
        self.built.rule.refresh_all(self.state.active());
        (self.stale, self.opening) = (false, Opening::UNOWED);
        Ok(())
    }

    /// The origin for an arm whose rewards are about `level`.
    fn origin_for(&self, level: f64) -> f64 {
        match (self.built.requirements.centring, self.built.requirements.model) {
            (Centring::Never, _) => 0.0,
            (_, Some(Divergence::Gaussian { sigma })) => origin_near(level, sigma),
            _ => origin_near(level, 0.0),
        }
    }

    /// Counts an arm's sum from the rule's origin.
    #[inline]
    fn centre(&mut self, place: usize) {
        if self.built.requirements.centring != Centring::Never {
            let arm = &mut self.state.arms[place];
            arm.sum = self.state.books[place].total_from(self.origin.unwrap_or(0.0), arm.pulls);
        }
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        &self.state.policy
    }

    /// The horizon that the policy plans for now.
    pub fn horizon(&self) -> Option<u64> {
        self.state.horizon
    }

    /// The reward that a selection counts as until it is updated.
    pub fn missing(&self) -> Option<f64> {
        self.state.missing
    }

    /// The numbers of the arms that can be selected.
    pub fn arms(&self) -> &[usize] {
        self.state.roster.active_numbers()
    }

    /// How many arms there have been, removed ones included.
    pub fn arms_ever(&self) -> usize {
        self.state.arms.len()
    }

    /// Starts a new random stream, as each copy of a saved agent should.
    pub fn reseed(&mut self, seed: u128) {
        self.state.stream = Stream::new(seed, 0, Purpose::Play);
    }

    /// Adds an arm, and returns its number. Only Beta Thompson sampling takes a `prior`; the default
    /// is the one that its arms share, or else (1, 1).
    pub fn add_arm(&mut self, prior: Option<(f64, f64)>) -> Result<usize> {
        let number = self.arms_ever();
        check_arm_count(number + 1)?;
        match (&mut self.state.policy, prior) {
            (Policy::BetaTs(policy), _) if prior.is_some() || policy.prior.len() > 1 => {
                let shared = policy.prior.iter().all(|&pair| pair == policy.prior[0]);
                let prior = prior.unwrap_or(if shared { policy.prior[0] } else { (1.0, 1.0) });
                crate::policy::BetaTs { prior: vec![prior], ..*policy }.check()?;
                policy.prior.resize(number, policy.prior[0]);
                policy.prior.push(prior);
            }
            (policy, Some(_)) => {
                return Err(Error::Invalid(format!("{} takes no prior per arm", policy.name())));
            }
            (_, None) => {}
        }
        self.state.arms.push(Arm::default());
        self.state.books.push(Book::default());
        self.state.roster.push();
        self.restore_arm(number)?;
        Ok(number)
    }

    /// Stops selecting an arm. Its statistics are kept, and its late rewards are accepted.
    pub fn remove_arm(&mut self, arm: usize) -> Result<()> {
        let State { roster, arms, books, .. } = &mut self.state;
        let place = roster.active_place(arm)?;
        if roster.active() == 1 {
            return Err(Error::Invalid("the last arm cannot be removed; add another first".into()));
        }
        arms[place..roster.active()].rotate_left(1);
        books[place..roster.active()].rotate_left(1);
        roster.deactivate(place);
        self.stale = true;
        Ok(())
    }

    /// Brings back a removed arm, with its statistics.
    pub fn restore_arm(&mut self, arm: usize) -> Result<()> {
        let State { roster, arms, books, .. } = &mut self.state;
        let (place, end) = (roster.place(arm)?, roster.active());
        require(place >= end, "the arm", "a removed one", arm)?;
        if self.built.weighs_rewards {
            arms[place].weighted_sum = Arm::joining(&arms[..end]).weighted_sum;
        }
        arms.swap(place, end);
        books.swap(place, end);
        roster.activate(place);
        self.stale = true;
        Ok(())
    }
}

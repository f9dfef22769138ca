//! A policy that decides live, with contexts or without.
//!
//! All that does not depend on the policy is here: the arms on offer, unanswered selections, first
//! pulls and mixing, ranking, replay and the saved form. A [`Decider`] adds the rest.

pub(crate) mod arms;
mod roster;
mod saved;
mod select;

use serde::{Deserialize, Serialize};

pub(crate) use roster::Roster;
pub(crate) use saved::{check_sound, listed, read};
pub use select::{Chances, Choice};

use crate::bandit::check_arm_count;
use crate::choose::Opening;
use crate::error::{Error, Result, require};
use crate::interrupt::Pace;
use crate::random::{Purpose, Stream};
use crate::simulation::LONGEST_HORIZON;

/// How an agent starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct AgentSettings {
    /// The rewards to plan for, which some policies need. Without contexts, it doubles whenever it
    /// is reached.
    pub horizon: Option<u64>,
    /// The source of all randomness.
    pub seed: u128,
    /// A selection counts as this reward at once, and a later update replaces it.
    pub missing: Option<f64>,
}

/// What every agent holds, whatever its policy.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Common {
    pub horizon: Option<u64>,
    pub missing: Option<f64>,
    pub roster: Roster,
    /// By arm number, the selections that no update has answered.
    pub pending: Vec<u64>,
    pub stream: Stream,
    #[serde(skip)]
    pub opening: Opening,
}

/// What a reward is to the agent.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    /// It follows no selection, and so counts as history.
    Unasked,
    Awaited,
    /// Its selection was counted as this reward.
    Replaces(f64),
}

impl Common {
    pub fn new(arms: usize, settings: AgentSettings) -> Result<Self> {
        let AgentSettings { horizon, seed, missing } = settings;
        check_arm_count(arms)?;
        let rounds = horizon.unwrap_or(1);
        require((1..=LONGEST_HORIZON).contains(&rounds), "horizon", "from 1 to 10^15", rounds)?;
        let (roster, stream) = (Roster::new(arms), Stream::new(seed, 0, Purpose::Play));
        let (pending, opening) = (vec![0; arms], Opening::default());
        Ok(Self { horizon, missing, roster, pending, stream, opening })
    }

    /// Takes a reward of `arm` as the answer to one of its selections, if any is unanswered.
    #[inline]
    pub fn answer(&mut self, arm: usize) -> Answer {
        let Some(left) = self.pending[arm].checked_sub(1) else { return Answer::Unasked };
        self.pending[arm] = left;
        self.missing.map_or(Answer::Awaited, Answer::Replaces)
    }
}

/// A policy in live use: an [`Agent`](crate::Agent), or an [agent with
/// contexts](crate::contextual::Agent).
///
/// Arms are numbered from 0 in the order they were added, and keep their numbers. A call that fails
/// changes nothing.
pub struct LiveAgent<S> {
    pub(crate) common: Common,
    pub(crate) state: S,
}

/// What a kind of policy adds to a [`LiveAgent`]. It knows arms by their places in the roster.
pub trait Decider: Sized {
    type Context<'a>: Copy;
    /// Without contexts, a choice that is not played would be drawn again from the same law.
    const READS_CONTEXTS: bool;

    /// Checks a context, and readies the rule for the methods that follow.
    fn prepare(&mut self, context: Self::Context<'_>) -> Result<()>;

    /// The rewards that an arm lacks before the rule can judge it.
    fn lacks(&self, _place: usize) -> f64 {
        0.0
    }

    /// What an arm without rewards lacks.
    fn first_pulls(&self) -> f64 {
        0.0
    }

    /// The chance that the next selection is uniformly random, apart from the rule.
    fn mixing(&self) -> f64;

    /// Whether each arm of a ranking must be booked with its chance.
    fn weighs_ranks(&self) -> bool {
        false
    }

    /// The rule's choice among `places`, or among all. None of those lacks rewards.
    fn choose(&mut self, context: Self::Context<'_>, places: Option<&[usize]>) -> Result<Choice>;

    /// One key for each place, drawn so that their order is the rule's ranking.
    fn keys(&mut self, context: Self::Context<'_>, places: &[usize]) -> Result<Vec<f64>>;

    /// The rule's chance for each place. Where there is no formula, it counts so many `draws`.
    fn chances(
        &mut self,
        context: Self::Context<'_>,
        places: &[usize],
        draws: usize,
        pace: Pace,
    ) -> Result<Chances>;

    /// Is told once in a call, before its first selection is booked.
    #[inline(always)]
    fn will_select(&mut self) {}

    /// Books a selection, which is pending already, and learns the `missing` reward if there is one.
    fn note(&mut self, context: Self::Context<'_>, choice: Choice) -> Result<()>;

    fn check_reward(&self, name: &str, reward: f64) -> Result<()>;

    /// Checks and learns one reward, which is to go through [`Common::answer`].
    fn learn(
        &mut self,
        arm: usize,
        reward: f64,
        context: Self::Context<'_>,
        propensity: Option<f64>,
    ) -> Result<()>;

    /// Is told before the roster drops the arm at `place`.
    fn will_remove(&mut self, place: usize) -> Result<()>;

    /// Is told before the roster takes in the arm at `place`, which is new if it is past the last.
    fn will_activate(&mut self, place: usize) -> Result<()>;

    /// The members of the saved form beside the version and the common part.
    fn saved(&self) -> impl Serialize;

    /// Version 1 kept the common part within the rest.
    fn common_of_version_1(json: &str) -> Result<Common>;
}

impl<S> LiveAgent<S>
where
    Self: Decider,
{
    /// The horizon that the policy plans for now.
    pub fn horizon(&self) -> Option<u64> {
        self.common.horizon
    }

    /// The reward that a selection counts as until it is updated.
    pub fn missing(&self) -> Option<f64> {
        self.common.missing
    }

    /// The numbers of the arms that can be selected.
    pub fn arms(&self) -> &[usize] {
        self.common.roster.active_numbers()
    }

    /// How many arms there have been, removed ones included.
    pub fn arms_ever(&self) -> usize {
        self.common.roster.ever()
    }

    /// Starts a new random stream, as each copy of a saved agent should.
    pub fn reseed(&mut self, seed: u128) {
        self.common.stream = Stream::new(seed, 0, Purpose::Play);
    }

    /// Stops selecting an arm. What was learnt of it is kept, and its late rewards are accepted.
    pub fn remove_arm(&mut self, arm: usize) -> Result<()> {
        let place = self.common.roster.active_place(arm)?;
        if self.arms().len() == 1 {
            return Err(Error::Invalid("the last arm cannot be removed; add another first".into()));
        }
        self.will_remove(place)?;
        self.common.roster.deactivate(place);
        Ok(())
    }

    /// Brings back a removed arm, as the last of [`Self::arms`].
    pub fn restore_arm(&mut self, arm: usize) -> Result<()> {
        let place = self.common.roster.place(arm)?;
        require(place >= self.arms().len(), "the arm", "a removed one", arm)?;
        self.activate(place)
    }

    /// Adds an arm, and returns its number.
    pub(crate) fn push_arm(&mut self) -> Result<usize> {
        let number = self.arms_ever();
        self.activate(number).map(|()| number)
    }

    fn activate(&mut self, place: usize) -> Result<()> {
        self.will_activate(place)?;
        self.common.roster.activate(place);
        self.common.pending.resize(self.arms_ever(), 0);
        self.common.opening = Opening::default();
        Ok(())
    }
}

pub fn check_batch(arms: &[usize], rewards: &[f64], propensities: Option<&[f64]>) -> Result<()> {
    let allowed = format!("{}, one for each arm", arms.len());
    require(rewards.len() == arms.len(), "the number of rewards", &allowed, rewards.len())?;
    let Some(chances) = propensities else { return Ok(()) };
    require(chances.len() == arms.len(), "the number of propensities", &allowed, chances.len())?;
    chances.iter().copied().try_for_each(check_propensity)
}

/// The least chance that a selection is said to have had.
const LEAST_PROPENSITY: f64 = 1e-12;

pub fn check_propensity(chance: f64) -> Result<()> {
    require((LEAST_PROPENSITY..=1.0).contains(&chance), "propensity", "from 1e-12 to 1", chance)
}

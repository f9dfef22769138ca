//! An agent as JSON, random stream included.

use serde::{Deserialize, Serialize};

use super::{Agent, Book, State};
use crate::AgentSettings;
use crate::agent::listed;
use crate::contextual::learner::{Clock, Rule};
use crate::contextual::model::{Blocks, check_saved};
use crate::contextual::policy::Policy;
use crate::contextual::rows::Shape;
use crate::error::{Error, Result, require};

const VERSION: u32 = 2;

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved<P, S, M> {
    version: u32,
    policy: P,
    state: S,
    clock: Clock,
    model: M,
}

fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    let unreadable = |error| Error::Invalid(format!("the saved agent cannot be read: {error}"));
    serde_json::from_str(json).map_err(unreadable)
}

impl Agent {
    /// Everything needed to go on exactly as this agent would.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.saved()).expect("every key is a string or a number")
    }

    pub(crate) fn saved(&self) -> impl Serialize {
        let Self { policy, state, learner, .. } = self;
        let model = listed(learner.model.save().map(listed));
        Saved { version: VERSION, policy, state, clock: learner.clock, model }
    }

    /// Reads what [`Self::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        Self::from_json_with(json, |policy| policy)
    }

    /// `complete` supplies what the saved policy only names.
    pub(crate) fn from_json_with(
        json: &str,
        complete: impl FnOnce(Policy) -> Policy,
    ) -> Result<Self> {
        let Header { version } = read(json)?;
        require((1..=VERSION).contains(&version), "the agent's format version", "1 or 2", version)?;
        let Saved::<Policy, State, Blocks> { policy, state, clock, model, .. } = read(json)?;
        let mut sorted = state.arms.clone();
        sorted.sort_unstable();
        let active = (0..state.books.len()).filter(|&arm| !state.books[arm].removed);
        check_saved(active.eq(sorted) && !state.arms.is_empty())?;
        check_saved(state.books.len() >= state.shape.arms)?;
        check_saved(state.stream.is_sound() && state.tickets.is_sound())?;
        Shape { arms: state.books.len(), ..state.shape }.check()?;

        let settings = AgentSettings { horizon: state.horizon, seed: 0, missing: state.missing };
        let mut agent = Self::new(complete(policy), state.shape, settings)?;
        agent.resize(state.arms.len(), state.books.len())?;
        agent.learner.model.restore(&model)?;
        (agent.state, agent.learner.clock) = (state, clock);
        if version == 1 {
            agent.count_in_rewards();
        }
        Ok(agent)
    }

    /// Version 1 counted rounds and epochs in selections.
    fn count_in_rewards(&mut self) {
        let (state, clock) = (&mut self.state, &mut self.learner.clock);
        let sum =
            |count: fn(&Book) -> u64| state.books.iter().map(count).fold(0, u64::saturating_add);
        let (rewards, pending) = (sum(|book| book.rewards), sum(|book| book.pending));
        clock.rounds = rewards.saturating_add(if state.missing.is_some() { pending } else { 0 });
        if let Rule::Epochs { .. } = self.learner.rule {
            clock.epochs = clock.epochs.saturating_sub(state.tickets.total());
            state.unticketed = pending.saturating_sub(state.tickets.total());
        }
    }
}

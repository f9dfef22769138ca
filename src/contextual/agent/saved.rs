//! What an agent with contexts saves beside the common part.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Agent, Propensities, State};
use crate::agent::{Common, Roster, check_sound, listed, read};
use crate::choose::Opening;
use crate::contextual::learner::{Clock, Rule};
use crate::contextual::model::Blocks;
use crate::contextual::policy::Policy;
use crate::contextual::rows::Shape;
use crate::error::Result;
use crate::random::Stream;

#[derive(Serialize, Deserialize)]
struct Saved<P, S, M> {
    policy: P,
    state: S,
    clock: Clock,
    model: M,
}

#[derive(Serialize, Deserialize)]
struct Counts<B, P> {
    shape: Shape,
    books: B,
    #[serde(alias = "tickets")]
    propensities: P,
    #[serde(default)]
    unlisted: u64,
}

#[derive(Serialize, Deserialize)]
struct Book {
    rewards: u64,
    /// Only version 1 has it here.
    #[serde(default, skip_serializing)]
    pending: u64,
}

#[derive(Deserialize)]
struct Version1 {
    horizon: Option<u64>,
    missing: Option<f64>,
    books: Vec<Book>,
    arms: Vec<usize>,
    stream: Stream,
}

pub fn common_of_version_1(json: &str) -> Result<Common> {
    let Saved::<IgnoredAny, Version1, IgnoredAny> { state, .. } = read(json)?;
    let Version1 { horizon, missing, books, arms, stream } = state;
    let pending = books.iter().map(|book| book.pending).collect();
    let roster = Roster::with_active(books.len(), arms)?;
    Ok(Common { horizon, missing, roster, pending, stream, opening: Opening::default() })
}

impl Agent {
    pub(super) fn saved_state(&self) -> impl Serialize {
        let State { policy, setup, learner, rewards, propensities, unlisted } = &self.state;
        let books = listed(rewards.iter().map(|&rewards| Book { rewards, pending: 0 }));
        let state = Counts { shape: setup.shape, books, propensities, unlisted: *unlisted };
        Saved {
            policy,
            state,
            clock: learner.clock,
            model: listed(learner.model.save().map(listed)),
        }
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
        let (version, common) = Self::read_common(json)?;
        let Saved::<Policy, _, Blocks> { policy, state, clock, model } = read(json)?;
        let Counts::<Vec<Book>, Propensities> { shape, books, propensities, unlisted } = state;
        let ever = common.roster.ever();
        check_sound(books.len() == ever && ever >= shape.arms && propensities.is_sound())?;
        Shape { arms: ever, ..shape }.check()?;

        let mut agent = Self::blank(complete(policy), shape, common)?;
        agent.resize(agent.arms().len(), ever)?;
        let state = &mut agent.state;
        state.learner.model.restore(&model)?;
        state.rewards = books.iter().map(|book| book.rewards).collect();
        (state.propensities, state.unlisted, state.learner.clock) = (propensities, unlisted, clock);
        if version == 1 {
            agent.count_in_rewards();
        }
        Ok(agent)
    }

    /// Version 1 counted rounds and epochs in selections.
    fn count_in_rewards(&mut self) {
        let State { learner, rewards, propensities, unlisted, .. } = &mut self.state;
        let sum = |counts: &[u64]| counts.iter().copied().fold(0, u64::saturating_add);
        let pending = sum(&self.common.pending);
        let presumed = if self.common.missing.is_some() { pending } else { 0 };
        learner.clock.rounds = sum(rewards).saturating_add(presumed);
        if let Rule::Epochs { .. } = learner.rule {
            learner.clock.epochs = learner.clock.epochs.saturating_sub(propensities.total());
            *unlisted = pending.saturating_sub(propensities.total());
        }
    }
}

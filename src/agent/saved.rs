//! An agent as JSON, random stream included.

use std::cell::Cell;

use serde::{Deserialize, Serialize, Serializer};

use super::{Agent, State};
use crate::error::{Error, LARGEST, Result, require};
use crate::rule::{Arm, Centring};
use crate::simulation::LONGEST_HORIZON;

const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    state: T,
}

/// Writes an iterator's items as a list, once.
struct Listed<I>(Cell<Option<I>>);

impl<I: Iterator<Item: Serialize>> Serialize for Listed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.take().into_iter().flatten())
    }
}

pub fn listed<I: Iterator<Item: Serialize>>(items: I) -> impl Serialize {
    Listed(Cell::new(Some(items)))
}

#[derive(Serialize)]
struct WithArms<'a, A> {
    arms: A,
    #[serde(flatten)]
    state: &'a State,
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::Invalid(format!("the agent's JSON cannot be read: {error}"))
}

impl Agent {
    /// Everything needed to go on exactly as this agent would.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.saved())
            .expect("the state has no map with other keys than strings")
    }

    pub(crate) fn saved(&self) -> impl Serialize {
        // The rule's origin is found again on loading, so the sums are saved as counted from zero.
        let is_centred = self.built.requirements.centring != Centring::Never;
        let arms = self.state.arms.iter().zip(&self.state.books).map(move |(&arm, book)| Arm {
            sum: if is_centred { book.total_from(0.0, arm.pulls) } else { arm.sum },
            ..arm
        });
        Versioned { version: VERSION, state: WithArms { arms: listed(arms), state: &self.state } }
    }

    /// Reads what [`Self::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        let Versioned::<serde::de::IgnoredAny> { version, .. } =
            serde_json::from_str(json).map_err(unreadable)?;
        require((1..=VERSION).contains(&version), "the agent's format version", "1 or 2", version)?;
        let Versioned::<State> { state, .. } = serde_json::from_str(json).map_err(unreadable)?;
        let count = state.roster.ever();
        let sound = (state.arms.len(), state.books.len()) == (count, count)
            && state.stream.is_sound()
            && state.received <= 4 * LONGEST_HORIZON
            && state.horizon.is_none_or(|horizon| {
                (state.received + 1..=8 * LONGEST_HORIZON).contains(&horizon)
            });
        let agent = sound.then(|| Self::of_state(state)).transpose()?.filter(Self::has_sound_arms);
        let mut agent = agent
            .ok_or_else(|| Error::Invalid("the agent's numbers contradict each other".into()))?;
        if version == 1 {
            agent.choose_origins();
        }
        Ok(agent)
    }

    /// Version 1 counted all rewards from zero.
    fn choose_origins(&mut self) {
        for place in 0..self.arms_ever() {
            let (pulls, book) = (self.state.arms[place].pulls, self.state.books[place]);
            self.state.books[place] =
                book.moved_to(self.origin_for(book.total / pulls.max(1.0)), pulls);
        }
    }

    fn has_sound_arms(&self) -> bool {
        let (range, received) = (self.built.requirements.range, self.state.received as f64);
        let (least, greatest) = (range.0.max(-4.0 * LARGEST), range.1.min(4.0 * LARGEST));
        self.state.arms.iter().zip(&self.state.books).all(|(arm, book)| {
            let within = |sum: f64, slack: f64| {
                (least * arm.pulls - slack..=greatest * arm.pulls + slack).contains(&sum)
            };
            (0.0..=received).contains(&arm.pulls)
                && arm.pulls.fract() == 0.0
                && within(arm.sum, 0.0)
                && within(book.total, 1e-6 * arm.pulls)
                && [book.summed, book.logged].iter().all(|&(count, total)| {
                    (0.0..=arm.pulls).contains(&count)
                        && count.fract() == 0.0
                        && total.abs() <= 2.0 * greatest.max(-least) * count
                })
                && book.origin.abs()
                    <= if self.built.requirements.centring == Centring::Never {
                        0.0
                    } else {
                        LARGEST
                    }
                && arm.weighted_sum.abs() <= LARGEST
                && book.pending
                    <= if self.state.missing.is_some() { arm.pulls as u64 } else { LONGEST_HORIZON }
                && (!self.built.weighs_rewards
                    || book.pending == 0
                    || (0.5..=LARGEST).contains(&book.weight))
        })
    }
}

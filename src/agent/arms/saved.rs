//! What an agent without contexts saves beside the common part.

use serde::{Deserialize, Serialize};

use super::{Agent, Book, Periods};
use crate::agent::{Common, Roster, check_sound, listed, read};
use crate::choose::Opening;
use crate::error::{LARGEST, Result};
use crate::policy::Policy;
use crate::random::Stream;
use crate::rule::{Arm, Centring};
use crate::simulation::LONGEST_HORIZON;

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    state: T,
}

#[derive(Serialize, Deserialize)]
struct Learnt<P, A, O, B, E> {
    policy: P,
    received: u64,
    arms: A,
    #[serde(default)]
    own: O,
    books: B,
    periods: Option<E>,
}

#[derive(Serialize, Deserialize)]
struct Totals {
    pulls: f64,
    sum: f64,
    /// Version 1's name for the weighted sum, which every arm had.
    #[serde(default, skip_serializing)]
    credit: f64,
}

#[derive(Deserialize)]
struct Version1 {
    horizon: Option<u64>,
    missing: Option<f64>,
    roster: Roster,
    books: Vec<Pending>,
    stream: Stream,
}

#[derive(Deserialize)]
struct Pending {
    pending: u64,
}

pub fn common_of_version_1(json: &str) -> Result<Common> {
    let Saved { state: Version1 { horizon, missing, roster, books, stream } } = read(json)?;
    let by_number = (0..books.len()).map(|arm| Some(books.get(roster.place(arm).ok()?)?.pending));
    let pending = by_number.collect::<Option<_>>().unwrap_or_default();
    Ok(Common { horizon, missing, roster, pending, stream, opening: Opening::default() })
}

impl Agent {
    pub(super) fn saved_state(&self) -> impl Serialize {
        // The rule's origin is found again on loading, so the sums are saved as counted from zero.
        let super::State { policy, received, arms, own, books, periods, built, .. } = &self.state;
        let is_centred = built.needs.centring != Centring::Never;
        let arms = listed(arms.iter().zip(books).map(move |(&Arm { pulls, sum, .. }, book)| {
            let sum = if is_centred { book.total_from(0.0, pulls) } else { sum };
            Totals { pulls, sum, credit: 0.0 }
        }));
        Saved {
            state: Learnt { policy, received: *received, arms, own, books, periods: Some(periods) },
        }
    }

    /// Reads what [`Self::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        Self::from_json_with(json, |policy| policy)
    }

    /// The same, with the policy that `complete` makes of the saved one. A [custom](Policy::custom)
    /// policy must be supplied so.
    pub fn from_json_with(json: &str, complete: impl FnOnce(Policy) -> Policy) -> Result<Self> {
        let (version, common) = Self::read_common(json)?;
        let Saved::<Learnt<Policy, Vec<Totals>, Vec<f64>, Vec<Book>, Periods>> { state } =
            read(json)?;
        let mut agent = Self::blank(complete(state.policy), common)?;
        let credits = state.arms.iter().map(|arm| arm.credit);
        let own =
            if version == 1 && agent.weighs_rewards() { credits.collect() } else { state.own };
        let count = agent.arms_ever();
        check_sound([state.arms.len(), state.books.len()] == [count; 2])?;
        check_sound(own.len() == agent.state.own.len() && state.received <= 4 * LONGEST_HORIZON)?;
        let horizons = state.received + 1..=8 * LONGEST_HORIZON;
        check_sound(agent.horizon().is_none_or(|horizon| horizons.contains(&horizon)))?;
        agent.state.arms = state.arms.iter().map(|arm| Arm::of(arm.pulls, arm.sum, &[])).collect();
        (agent.state.received, agent.state.own, agent.state.books) =
            (state.received, own, state.books);
        check_sound((0..count).all(|place| agent.is_sound(place)))?;
        if version == 1 {
            agent.choose_origins();
        }
        // Version 1 did not keep when its rewards came, so they cannot be compared fairly.
        agent.begin_period(agent.arms().len());
        if let Some(periods) = state.periods {
            check_sound(periods.is_sound(agent.arms().len(), agent.missing()))?;
            agent.state.periods = periods;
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

    fn is_sound(&self, place: usize) -> bool {
        let (arm, book, needs) =
            (self.state.arms[place], self.state.books[place], self.state.built.needs);
        let pending = self.common.pending[self.common.roster.number(place)];
        let least = needs.range.0.max(-4.0 * LARGEST);
        let greatest = needs.range.1.min(4.0 * LARGEST);
        let within = |sum: f64, slack: f64| {
            (least * arm.pulls - slack..=greatest * arm.pulls + slack).contains(&sum)
        };
        let is_count =
            |count: f64, most: f64| (0.0..=most).contains(&count) && count.fract() == 0.0;
        let is_part = |(count, total): (f64, f64)| {
            is_count(count, arm.pulls) && total.abs() <= 2.0 * greatest.max(-least) * count
        };
        let weighs_soundly = || {
            let weight_fits = pending == 0 || (0.5..=LARGEST).contains(&book.weight);
            weight_fits && self.state.own[place].abs() <= LARGEST
        };
        is_count(arm.pulls, self.state.received as f64)
            && within(arm.sum, 0.0)
            && within(book.total, 1e-6 * arm.pulls)
            && is_part(book.summed)
            && is_part(book.logged)
            && book.origin.abs() <= if needs.centring == Centring::Never { 0.0 } else { LARGEST }
            && (self.missing().is_none() || pending <= arm.pulls as u64)
            && (!self.weighs_rewards() || weighs_soundly())
    }
}

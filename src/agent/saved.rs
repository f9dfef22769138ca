//! An agent as JSON, random stream included.

use std::cell::Cell;

use serde::{Deserialize, Serialize, Serializer};

use super::{Common, Decider, LiveAgent};
use crate::error::{Error, Result, require};
use crate::simulation::LONGEST_HORIZON;

const VERSION: u32 = 2;

#[derive(Serialize)]
struct Whole<'a, T> {
    version: u32,
    common: &'a Common,
    #[serde(flatten)]
    rest: T,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
    common: Option<Common>,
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

pub fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    let unreadable = |error| Error::Invalid(format!("the agent's JSON cannot be read: {error}"));
    serde_json::from_str(json).map_err(unreadable)
}

pub fn check_sound(holds: bool) -> Result<()> {
    holds
        .then_some(())
        .ok_or_else(|| Error::Invalid("the agent's numbers contradict each other".into()))
}

impl<S> LiveAgent<S>
where
    Self: Decider,
{
    /// Everything needed to go on exactly as this agent would.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.whole()).expect("every key is a string or a number")
    }

    pub(crate) fn whole(&self) -> impl Serialize {
        Whole { version: VERSION, common: &self.common, rest: self.saved() }
    }

    /// The version and the common part of what [`Self::to_json`] wrote.
    pub(crate) fn read_common(json: &str) -> Result<(u32, Common)> {
        let Header { version, common } = read(json)?;
        require((1..=VERSION).contains(&version), "the agent's format version", "1 or 2", version)?;
        check_sound(common.is_some() == (version > 1))?;
        let common = common.map_or_else(|| Self::common_of_version_1(json), Ok)?;
        check_sound(common.pending.len() == common.roster.ever() && common.stream.is_sound())?;
        check_sound(common.pending.iter().all(|&pending| pending <= 4 * LONGEST_HORIZON))?;
        Ok((version, common))
    }
}

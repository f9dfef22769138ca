//! Any policy behind one pointer, so that users' own go wherever the built-in ones do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Policy;
use crate::choose::boxed::{Builder, Built};
use crate::engine::Player;
use crate::engine::trace::{Trace, Tracer};
use crate::error::{Error, Result};
use crate::rule::{Definition, Setting};

/// A [`Definition`] with each of its visitors, since a generic method cannot be called by pointer.
pub trait Playable: Send + Sync {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn play(&self, setting: &Setting, player: Player) -> Result<()>;

    fn trace(&self, _: &Setting, _: Tracer) -> Result<Trace> {
        Err(Error::Invalid("it has no scores to trace".into()))
    }

    fn boxed(&self, _: &Setting, _: Builder) -> Result<Built> {
        Err(Error::Invalid("it can only be simulated".into()))
    }
}

impl<D: Definition> Playable for D {
    fn check(&self) -> Result<()> {
        Definition::check(self)
    }

    fn play(&self, setting: &Setting, player: Player) -> Result<()> {
        self.build(setting, player)
    }

    fn trace(&self, setting: &Setting, tracer: Tracer) -> Result<Trace> {
        self.build(setting, tracer)
    }

    fn boxed(&self, setting: &Setting, builder: Builder) -> Result<Built> {
        self.build(setting, builder)
    }
}

/// What [`Policy::custom`] makes. A saved agent holds what it has learnt, but not its code.
#[derive(Clone, Serialize, Deserialize)]
pub struct Custom {
    #[serde(skip)]
    pub(super) name: &'static str,
    #[serde(skip)]
    playable: Option<Arc<dyn Playable>>,
}

impl Custom {
    pub(super) fn playable(&self) -> Result<&dyn Playable> {
        let why = "a saved agent does not hold a custom policy: give it to from_json_with";
        self.playable.as_deref().ok_or_else(|| Error::Invalid(why.into()))
    }
}

impl std::fmt::Debug for Custom {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        matches!((&self.playable, &other.playable), (Some(a), Some(b)) if Arc::ptr_eq(a, b))
    }
}

impl Policy {
    /// A policy of your own, which errors call by `name`. See [`rule`](crate::rule).
    pub fn custom(name: &'static str, definition: impl Definition + 'static) -> Self {
        Self::of_playable(name, definition)
    }

    pub(crate) fn of_playable(name: &'static str, playable: impl Playable + 'static) -> Self {
        Self::Custom(Custom { name, playable: Some(Arc::new(playable)) })
    }
}

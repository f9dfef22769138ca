use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::{BetaTs, Playable, Policy};
use crate::choose::{
    self,
    boxed::{Builder, Built, built},
};
use crate::engine::Player;
use crate::error::{Error, Result, require};
use crate::rule::Setting;

/// Top-two sampling: with chance `share` the choice of `policy`, the leader, and otherwise a rival
/// with chance proportional to e^−Z/n, where Z is the evidence that the leader has the higher mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TopTwo {
    /// What chooses the leader. It must assume a family or a scale of rewards, and read only totals.
    pub policy: Box<Policy>,
    /// The leader's share of the rounds.
    pub share: f64,
}

impl Default for TopTwo {
    fn default() -> Self {
        Self { policy: Box::new(BetaTs::default().into()), share: 0.5 }
    }
}

impl TopTwo {
    /// The inner policy's rule for so many arms, as a chooser and as what else it was built with.
    fn wrap(&self, setting: &Setting, arms: usize) -> Result<(choose::TopTwo, Built)> {
        let inner = |arms| self.policy.checked(|policy| policy.boxed(setting, Builder(arms)));
        let rest = inner(0)?;
        let Some(family) = rest.needs.model.filter(|_| rest.blank.is_empty()) else {
            let why = "must assume a family or a scale of rewards, and read only their totals";
            return Err(Error::Invalid(format!("its policy {why}, unlike {}", self.policy.name())));
        };
        let first_pulls = rest.needs.first_pulls;
        Ok((choose::TopTwo::new(inner(arms)?.rule, self.share, family, first_pulls, arms), rest))
    }
}

impl Playable for TopTwo {
    fn check(&self) -> Result<()> {
        let is_nested = matches!(*self.policy, Policy::TopTwo(_));
        require(!is_nested, "policy", "another kind of policy", self.policy.name())?;
        require(self.share > 0.0 && self.share < 1.0, "share", "above 0 and below 1", self.share)?;
        self.policy.checked(|_| Ok(()))
    }

    fn play(&self, setting: &Setting, player: Player) -> Result<()> {
        let (needs, shared) = (self.wrap(setting, 0)?.1.needs, Mutex::new(setting.clone()));
        player.round_by_round(needs, || {
            let setting = shared.lock().expect("cloning does not panic").clone();
            self.wrap(&setting, setting.arms).expect("it was built once").0
        })
    }

    fn boxed(&self, setting: &Setting, Builder(arms): Builder) -> Result<Built> {
        let (chooser, inner) = self.wrap(setting, arms)?;
        built(chooser, (), inner.needs, inner.reads)
    }
}

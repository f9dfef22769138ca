//! Policies: one a file, each its constants, their check and its formula.

mod ada_ucb;
mod beta_ts;
mod chapelle_li_ucb;
mod custom;
mod epsilon_greedy;
mod epsilon_ts;
mod exp3;
mod exp_ts;
mod gaussian_ts;
mod imed;
mod kl_ucb;
mod maillard;
mod moss;
mod mots;
mod mots_j;
mod sequential_halving;
mod top_two;
mod track_and_stop;
mod tsallis_inf;
mod ucb;
mod uniform;

use serde::{Deserialize, Serialize};

pub use crate::rule::setting::{Family, Taken};
pub use ada_ucb::AdaUcb;
pub use beta_ts::BetaTs;
pub use chapelle_li_ucb::ChapelleLiUcb;
pub use epsilon_greedy::EpsilonGreedy;
pub use epsilon_ts::EpsilonTs;
pub use exp_ts::ExpTs;
pub use exp3::Exp3;
pub use gaussian_ts::GaussianTs;
pub use imed::Imed;
pub use kl_ucb::KlUcb;
pub use maillard::Maillard;
pub use moss::Moss;
pub use mots::Mots;
pub use mots_j::MotsJ;
pub use sequential_halving::SequentialHalving;
pub use top_two::TopTwo;
pub use track_and_stop::TrackAndStop;
pub use tsallis_inf::TsallisInf;
pub use ucb::Ucb;
pub use uniform::Uniform;

use crate::error::{Error, Result};
pub use custom::Custom;
pub(crate) use custom::Playable;

macro_rules! register {
    ($($name:literal => $policy:ident,)*) => {
        /// Any policy. Make a built-in one with `.into()`, and your own with [`Policy::custom`].
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "name")]
        #[non_exhaustive]
        pub enum Policy {
            $(
                #[doc = concat!("See [`", stringify!($policy), "`].")]
                #[serde(rename = $name)]
                $policy($policy),
            )*
            /// A policy from another crate.
            Custom(Custom),
        }

        $(impl From<$policy> for Policy {
            fn from(policy: $policy) -> Self {
                Self::$policy(policy)
            }
        })*

        impl Policy {
            /// The name that the papers and the Python package use.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$policy(_) => $name,)*
                    Self::Custom(custom) => custom.name,
                }
            }

            /// Every built-in policy, with its default constants.
            #[cfg(test)]
            pub(crate) fn built_in() -> Vec<Self> {
                vec![$($policy::default().into(),)*]
            }

            fn playable(&self) -> Result<&dyn Playable> {
                match self {
                    $(Self::$policy(policy) => Ok(policy),)*
                    Self::Custom(custom) => custom.playable(),
                }
            }
        }
    };
}

register! {
    "MOTS" => Mots,
    "MOTSJ" => MotsJ,
    "GaussianTS" => GaussianTs,
    "BetaTS" => BetaTs,
    "EpsilonTS" => EpsilonTs,
    "ExpTS" => ExpTs,
    "UCB" => Ucb,
    "MOSS" => Moss,
    "KLUCB" => KlUcb,
    "AdaUCB" => AdaUcb,
    "IMED" => Imed,
    "Maillard" => Maillard,
    "EpsilonGreedy" => EpsilonGreedy,
    "Exp3" => Exp3,
    "TsallisINF" => TsallisInf,
    "Uniform" => Uniform,
    "TopTwo" => TopTwo,
    "TrackAndStop" => TrackAndStop,
    "SequentialHalving" => SequentialHalving,
    "ChapelleLiUCB" => ChapelleLiUcb,
}

impl Policy {
    /// The policy within any wrapper.
    pub(crate) fn innermost(&self) -> &Self {
        if let Self::TopTwo(wrapper) = self { &wrapper.policy } else { self }
    }

    pub(crate) fn innermost_mut(&mut self) -> &mut Self {
        if let Self::TopTwo(wrapper) = self { &mut wrapper.policy } else { self }
    }

    /// Checks the constants and calls `then`. An error names the policy.
    pub(crate) fn checked<T>(&self, then: impl FnOnce(&dyn Playable) -> Result<T>) -> Result<T> {
        let playable = self.playable()?;
        playable.check().and_then(|()| then(playable)).map_err(|error| match error {
            Error::Invalid(message) => Error::Invalid(format!("{}: {message}", self.name())),
            other => other,
        })
    }
}

//! Policies: one a file, each its constants, their check and its formula.

mod ada_ucb;
mod beta_ts;
mod chapelle_li_ucb;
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
mod tsallis_inf;
mod ucb;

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
pub use tsallis_inf::TsallisInf;
pub use ucb::Ucb;

use crate::error::{Error, Result};
use crate::rule::RuleVisitor;
use crate::rule::setting::Setting;

/// What each policy's file provides.
pub(crate) trait Definition {
    /// Checks the constants by themselves.
    fn check(&self) -> Result<()>;

    /// Hands the rule for this setting to `visitor`.
    fn build<H: RuleVisitor>(&self, setting: &Setting, visitor: H) -> Result<H::Output>;
}

macro_rules! register {
    ($($name:literal => $policy:ident,)*) => {
        /// Any built-in policy. Make one with `.into()`.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "name")]
        #[non_exhaustive]
        pub enum Policy {
            $(
                #[doc = concat!("See [`", stringify!($policy), "`].")]
                #[serde(rename = $name)]
                $policy($policy),
            )*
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
                }
            }
        }

        impl Definition for Policy {
            fn check(&self) -> Result<()> {
                match self {
                    $(Self::$policy(policy) => policy.check(),)*
                }
                .map_err(|error| error.of_policy(self.name()))
            }

            fn build<H: RuleVisitor>(&self, setting: &Setting, visitor: H) -> Result<H::Output> {
                self.check()?;
                match self {
                    $(Self::$policy(policy) => policy.build(setting, visitor),)*
                }
                .map_err(|error| error.of_policy(self.name()))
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
    "ChapelleLiUCB" => ChapelleLiUcb,
}

impl Error {
    fn of_policy(self, name: &str) -> Self {
        match self {
            Self::Invalid(message) => Self::Invalid(format!("{name}: {message}")),
            other => other,
        }
    }
}

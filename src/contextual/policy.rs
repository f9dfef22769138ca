//! Descriptions of policies: a rule for choosing, over a model.

use std::f64::consts::E;

use serde::{Deserialize, Serialize};

use super::learner::{Rule, Setup};
use super::model::finite::Evidence;
use super::model::linear::Settings;
use super::prior::{Blueprint, Hypotheses, Prior, Rewards, known};
use super::rows::{Shape, check_scale, check_sigma};
use crate::error::{Error, Result, chance, positive, require};
use crate::math::ln;
use crate::rule::Mixing;

/// A way to choose arms from contexts. K is the number of arms, t the round and T the horizon.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "name", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant explains its constants")]
pub enum Policy {
    /// Algorithm 1 of Li and Chapelle (2012): the best arm under one draw from the posterior. With
    /// chance `mix` it plays a uniformly random arm instead.
    Thompson { model: Prior, mix: f64 },
    /// The largest x·θ + `alpha`·`sigma`·√(xᵀA⁻¹x) of a ridge regression (Li et al. 2010).
    LinUcb { alpha: f64, sigma: Option<f64>, ridge: f64 },
    /// The best prediction, or with chance `epsilon` a uniformly random arm. After round `decay`
    /// that chance falls as ε·decay/t.
    EpsilonGreedy { model: Prior, epsilon: f64, decay: Option<f64> },
    /// Langford and Zhang (2007): epoch ℓ is one uniform round, which alone is learnt from, and
    /// ⌈`stretch`·√(ℓ/(K·S))⌉ greedy ones. S is the number of features, or max(1, ln hypotheses).
    EpochGreedy { model: Prior, stretch: f64 },
    /// Exponential weights over N experts, for rewards in [0, 1] (Auer et al. 2002). By default the
    /// uniform share `gamma` is min(1, √(K·ln N/((e − 1)·T))).
    Exp4 { experts: Hypotheses, gamma: Option<f64> },
    /// Foster and Rakhlin (2020): an arm predicted to lose Δ has chance 1/(K + `gamma`·√t·Δ), and
    /// the best arm has the rest.
    SquareCb { model: Prior, gamma: f64 },
}

impl Policy {
    /// Thompson sampling with no uniform exploration.
    pub fn thompson(model: Prior) -> Self {
        Self::Thompson { model, mix: 0.0 }
    }

    /// Puts a model of the bindings in the place that its description holds for it.
    #[cfg(feature = "python")]
    pub(crate) fn supplied(mut self, supply: Option<super::prior::Maker>) -> Self {
        use Policy::{EpochGreedy, EpsilonGreedy, SquareCb, Thompson};
        if let Thompson { model, .. }
        | EpsilonGreedy { model, .. }
        | EpochGreedy { model, .. }
        | SquareCb { model, .. } = &mut self
            && let Prior::Foreign { maker } = model
        {
            *maker = supply;
        }
        self
    }

    /// Fails if a constant is out of range.
    pub fn check(&self) -> Result<()> {
        match *self {
            Self::Thompson { ref model, mix } => model.check().and(chance("mix", mix)),
            Self::LinUcb { alpha, sigma, ridge } => {
                require((0.0..=1e30).contains(&alpha), "alpha", "from 0 to 1e30", alpha)?;
                sigma.map_or(Ok(()), check_sigma).and(check_scale("ridge", ridge))
            }
            Self::EpsilonGreedy { ref model, epsilon, decay } => {
                decay.map_or(Ok(()), |decay| positive("decay", decay))?;
                model.check().and(chance("epsilon", epsilon))
            }
            Self::EpochGreedy { ref model, stretch } => {
                model.check().and(check_scale("stretch", stretch))
            }
            Self::Exp4 { ref experts, gamma } => {
                let gamma = gamma.unwrap_or(1.0);
                require((1e-30..=1.0).contains(&gamma), "gamma", "above 0 and at most 1", gamma)?;
                experts.check()
            }
            Self::SquareCb { ref model, gamma } => model.check().and(check_scale("gamma", gamma)),
        }
    }

    /// `plain` asks for the algorithm as printed, without the shortcuts that keep its distribution.
    pub(crate) fn setup(&self, shape: Shape, horizon: Option<u64>, plain: bool) -> Result<Setup> {
        self.check()?;
        shape.check()?;
        let arms = shape.arms as f64;
        let mut mixing = Mixing::constant(0.0);
        let (rule, blueprint) = match *self {
            Self::Thompson { ref model, mix } => {
                mixing.chance = mix;
                (Rule::Thompson, model.blueprint(shape, true, plain)?)
            }
            Self::LinUcb { alpha, sigma, ridge } => {
                let scale = known("sigma", sigma)?;
                let settings = Settings { ridge, scale, optimism: alpha * scale, plain };
                (Rule::Greedy, Blueprint::linear(shape, settings)?)
            }
            Self::EpsilonGreedy { ref model, epsilon, decay } => {
                mixing = Mixing { chance: epsilon, decay: decay.unwrap_or(f64::INFINITY) };
                (Rule::Greedy, model.blueprint(shape, false, plain)?)
            }
            Self::EpochGreedy { ref model, stretch } => {
                let (size, blueprint) = match model {
                    Prior::Hypotheses(set) => (
                        ln(set.prior.len() as f64).max(1.0),
                        set.blueprint(shape, Evidence::Leader, Rewards::Any)?,
                    ),
                    _ => (shape.features as f64, model.blueprint(shape, false, plain)?),
                };
                (Rule::Epochs { stretch, size }, blueprint)
            }
            Self::Exp4 { ref experts, gamma } => {
                let tuned = |horizon| {
                    let size = arms * ln(experts.prior.len() as f64);
                    (size / ((E - 1.0) * horizon as f64)).sqrt().clamp(1e-30, 1.0)
                };
                let lacking = || Error::Invalid("Exp4 needs a horizon, or else gamma".into());
                let gamma = gamma.or(horizon.map(tuned)).ok_or_else(lacking)?;
                let evidence = Evidence::Advice(gamma / arms);
                (Rule::Exp4(gamma), experts.blueprint(shape, evidence, Rewards::Unit)?)
            }
            Self::SquareCb { ref model, gamma } => {
                (Rule::SquareCb(gamma), model.blueprint(shape, false, plain)?)
            }
        };
        Ok(Setup { shape, rule, mixing, blueprint })
    }
}

//! Descriptions of models, before they have seen any reward.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::model::Model;
use super::model::diagonal::{Diagonal, Link};
use super::model::finite::{Evidence, Finite};
use super::model::linear::{Linear, Settings};
use super::rows::{LARGEST, Shape, check_scale, check_sigma, check_sizes};
use super::weight_matrix::WeightMatrix;
use crate::error::{Error, Result, require};
use crate::memory::check_fits;

/// A model of rewards. `reshape` multiplies the variance of the draws.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "name", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant explains its constants")]
pub enum Prior {
    /// Rewards x·θ with normal noise `sigma`, and the prior θ ~ N(0, σ²/`ridge`). Only Thompson
    /// sampling needs `sigma`.
    Linear { sigma: Option<f64>, ridge: f64, reshape: f64 },
    /// Successes with chance sigmoid(x·w), and w ~ N(0, 1/`ridge`): a diagonal Laplace
    /// approximation, refitted per batch (Chapelle and Li 2011).
    Logistic { ridge: f64, reshape: f64 },
    /// Successes with chance Φ(x·w/`beta`), and w ~ N(0, 1/`ridge`): a diagonal approximation by
    /// matching moments (Graepel et al. 2010).
    Probit { beta: f64, ridge: f64, reshape: f64 },
    /// One of finitely many sets of weights.
    Hypotheses(Hypotheses),
    /// A model that the bindings supply.
    #[doc(hidden)]
    Foreign {
        #[serde(skip)]
        maker: Option<Maker>,
    },
}

/// How a reward follows from the score x·θ.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Likelihood {
    /// The score plus normal noise.
    Gaussian,
    /// A success with chance sigmoid(score).
    Bernoulli,
}

/// A finite set of hypotheses. As experts, they need neither `family` nor `sigma`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hypotheses {
    /// Hypotheses × arms × features, or hypotheses × features for shared weights.
    pub weights: Vec<f64>,
    /// One weight for each hypothesis, in any unit.
    pub prior: Vec<f64>,
    /// How rewards follow from the weights.
    pub family: Option<Likelihood>,
    /// The deviation of Gaussian rewards.
    pub sigma: Option<f64>,
}

type Make = dyn Fn() -> Result<Box<dyn Model>> + Send + Sync;

/// Makes each run's fresh model.
#[derive(Clone)]
pub struct Maker(pub Arc<Make>);

impl std::fmt::Debug for Maker {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Maker")
    }
}

/// The rewards that a model is defined for, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Rewards {
    Binary,
    Unit,
    Any,
}

impl Rewards {
    /// The narrowest kind that holds `reward`.
    pub fn of(reward: f64) -> Self {
        match reward {
            0.0 | 1.0 => Self::Binary,
            0.0..=1.0 => Self::Unit,
            _ => Self::Any,
        }
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Binary => "0 or 1",
            Self::Unit => "between 0 and 1",
            Self::Any => "any number",
        }
    }

    #[inline]
    pub fn check(self, reward: f64) -> Result<()> {
        if reward.abs() <= LARGEST && (self == Self::Any || Self::of(reward) <= self) {
            return Ok(());
        }
        check_sizes("reward", &[reward])?;
        require(false, "this policy's reward", self.text(), reward)
    }
}

/// A prior that is checked against a problem.
#[derive(Clone)]
pub struct Blueprint {
    pub maker: Maker,
    pub rewards: Rewards,
    /// The memory of one model.
    pub bytes: f64,
    /// Steps of arithmetic in a round: this many, and so many more for each entry of a row.
    pub steps: (usize, usize),
    /// Whether a reward can be replaced exactly after it was learnt.
    pub revisable: bool,
    /// Whether learning reads the rows of all arms, not only the played one's.
    pub reads_all_rows: bool,
}

impl Blueprint {
    fn new<M: Model + 'static>(
        rewards: Rewards,
        bytes: f64,
        steps: (usize, usize),
        make: impl Fn() -> M + Send + Sync + 'static,
    ) -> Self {
        let maker = Maker(Arc::new(move || Ok(Box::new(make()))));
        Self { maker, rewards, bytes, steps, revisable: false, reads_all_rows: false }
    }

    pub fn linear(shape: Shape, settings: Settings) -> Result<Self> {
        Linear::check(shape)?;
        let steps = (shape.arms * shape.features * shape.features / 2, 0);
        let make = move || Linear::new(shape, settings);
        Ok(Self { revisable: true, ..Self::new(Rewards::Any, Linear::bytes(shape), steps, make) })
    }
}

pub fn known<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| {
        Error::Invalid(format!("{name} must be given: a guess would explore wrongly"))
    })
}

impl Prior {
    /// The linear model with a ridge of 1.
    pub fn linear(sigma: f64) -> Self {
        Self::Linear { sigma: Some(sigma), ridge: 1.0, reshape: 1.0 }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (ridge, reshape) = match *self {
            Self::Linear { sigma, ridge, reshape } => {
                sigma.map_or(Ok(()), check_sigma).map(|()| (ridge, reshape))?
            }
            Self::Logistic { ridge, reshape } => (ridge, reshape),
            Self::Probit { beta, ridge, reshape } => {
                check_scale("beta", beta).map(|()| (ridge, reshape))?
            }
            Self::Hypotheses(ref hypotheses) => return hypotheses.check(),
            Self::Foreign { .. } => return Ok(()),
        };
        check_scale("ridge", ridge)?;
        check_scale("reshape", reshape)
    }

    /// `draws` says whether the policy samples the posterior, or only predicts with it.
    pub(crate) fn blueprint(&self, shape: Shape, draws: bool, plain: bool) -> Result<Blueprint> {
        let diagonal = |link, rewards, ridge: f64, reshape: f64| {
            let make = move || Diagonal::new(shape, link, 1.0 / ridge, reshape.sqrt());
            Ok(Blueprint::new(rewards, Diagonal::bytes(shape), (200, 8 * shape.arms), make))
        };
        match *self {
            Self::Linear { sigma, ridge, reshape } => {
                let sigma = if draws { known("sigma", sigma)? } else { sigma.unwrap_or(1.0) };
                let scale = sigma * reshape.sqrt();
                Blueprint::linear(shape, Settings { ridge, scale, optimism: 0.0, plain })
            }
            Self::Logistic { ridge, reshape } => {
                diagonal(Link::Logistic, Rewards::Unit, ridge, reshape)
            }
            Self::Probit { beta, ridge, reshape } => {
                diagonal(Link::Probit(beta), Rewards::Binary, ridge, reshape)
            }
            Self::Hypotheses(ref set) => match known("family", set.family)? {
                Likelihood::Bernoulli => set.blueprint(shape, Evidence::Bernoulli, Rewards::Unit),
                Likelihood::Gaussian => {
                    let evidence = Evidence::Gaussian(known("sigma", set.sigma)?);
                    set.blueprint(shape, evidence, Rewards::Any)
                }
            },
            // Nothing is known of its speed, so every round counts as long.
            Self::Foreign { ref maker } => Ok(Blueprint {
                maker: known("the model", maker.clone())?,
                rewards: Rewards::Any,
                bytes: 0.0,
                steps: (1 << 21, 0),
                revisable: false,
                reads_all_rows: false,
            }),
        }
    }
}

impl Hypotheses {
    pub(crate) fn check(&self) -> Result<()> {
        check_sizes("weights", &self.weights)?;
        check_sizes("prior", &self.prior)?;
        for &weight in &self.prior {
            require(weight >= 0.0, "prior", "at least 0 for every hypothesis", weight)?;
        }
        let sum: f64 = self.prior.iter().sum();
        require(sum > 0.0, "prior", "positive for some hypothesis", sum)?;
        self.sigma.map_or(Ok(()), |sigma| check_scale("sigma", sigma))
    }

    pub(crate) fn blueprint(
        &self,
        shape: Shape,
        evidence: Evidence,
        rewards: Rewards,
    ) -> Result<Blueprint> {
        let (count, vectors, features) = (self.prior.len(), shape.vectors(), shape.features);
        let fits = count.checked_mul(vectors * features) == Some(self.weights.len());
        let allowed = format!("{count} hypotheses × {vectors} vectors × {features} features");
        require(fits, "the number of weights", &allowed, self.weights.len())?;
        check_fits(WeightMatrix::bytes(features, count) * vectors as f64, "the hypotheses")?;
        let matrix = |vector| {
            WeightMatrix::new(features, self.weights.chunks(features).skip(vector).step_by(vectors))
        };
        let (matrices, prior): (Arc<[WeightMatrix]>, _) =
            ((0..vectors).map(matrix).collect(), self.prior.clone());
        let bytes = 16.0 * count as f64 + 64.0 * shape.arms as f64;
        let make = move || Finite::new(shape, evidence, matrices.clone(), &prior);
        Ok(Blueprint {
            revisable: true,
            reads_all_rows: evidence.follows_advice(),
            ..Blueprint::new(rewards, bytes, (20 * count, count * shape.arms), make)
        })
    }
}

//! Posteriors: what a policy believes about rewards, and how it learns.

pub mod diagonal;
pub mod finite;
mod laplace;
pub mod linear;
pub mod link;

use super::rows::{Row, Rows};
use crate::error::{Error, Result};
pub use crate::interrupt::{Pace, paced};
use crate::math::Column;
use crate::random::Stream;

/// One reward, with what led to it.
#[derive(Clone, Copy, Debug)]
pub struct Observation<'a> {
    pub context: Rows<'a>,
    pub arm: usize,
    pub reward: f64,
    /// The chance that the arm had, for the models that weigh rewards by it.
    pub chance: f64,
}

impl<'a> Observation<'a> {
    #[inline(always)]
    pub fn row(&self) -> Row<'a> {
        self.context.of(self.arm)
    }
}

/// Which scores the caller needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    All,
    /// Only which arms score highest. The others may be given any lower score.
    Best,
}

/// The law of the scores that a model draws, where it has a closed form.
pub enum ScoreLaw {
    /// Independent normal scores: a mean and a deviation for each arm.
    Normal(Vec<(f64, f64)>),
    /// Each arm's chance of being the best.
    Chances(Vec<f64>),
    Unknown,
}

/// What a model has learnt, as finite numbers: one block for each vector of weights.
pub type Blocks = Vec<Vec<f64>>;

pub type Lazy<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

pub trait Duplicate {
    fn duplicate(&self) -> Box<dyn Model>;
}

impl<M: Model + Clone + 'static> Duplicate for M {
    fn duplicate(&self) -> Box<dyn Model> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Model> {
    fn clone(&self) -> Self {
        self.duplicate()
    }
}

/// A posterior. Columns of scores have one place per arm, and −∞ as padding.
pub trait Model: Duplicate + Send + Sync {
    /// Scores in the order of the arms' expected rewards under one draw of the parameters.
    fn draw(
        &mut self,
        context: Rows,
        need: Need,
        scores: &mut Column,
        stream: &mut Stream,
    ) -> Result<()>;

    /// Each arm's predicted reward.
    fn predict(&mut self, context: Rows, need: Need, scores: &mut Column) -> Result<()>;

    /// The law of [`Self::draw`], for the arms that `offered` marks.
    fn score_law(&mut self, _context: Rows, _offered: &[bool]) -> ScoreLaw {
        ScoreLaw::Unknown
    }

    fn learn(&mut self, batch: &[Observation], pace: Pace) -> Result<()>;

    /// The posterior's means and its variances or covariance, for one vector of weights.
    fn summary(&mut self, vector: usize, pace: Pace) -> Result<(Vec<f64>, Vec<f64>)>;

    /// Puts an observation's reward in the place of `old`, which was learnt in the same context.
    /// It is called only if the model's blueprint says that it can do so exactly.
    fn revise(&mut self, _seen: &Observation, _old: f64) {}

    /// Changes the number of arms. With weights for each arm it only ever grows.
    fn set_arms(&mut self, arms: usize) -> Result<()>;

    /// Its [`Blocks`], number by number, so that saving needs no second copy.
    fn save(&self) -> Lazy<'_, Lazy<'_, f64>>;

    /// Takes the place of everything learnt so far.
    fn restore(&mut self, blocks: &Blocks) -> Result<()>;
}

pub fn check_saved(holds: bool) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid("the saved model does not fit".into())) }
}

//! Where contexts and their rewards come from.

use fearless_simd::dispatch;

use super::model::link::sigmoid;
use super::prior::Rewards;
use super::rows::{OwnedRows, Rows, Shape, check_sigma, check_sizes};
use super::weight_matrix::{WeightMatrix, fill_normal, store_scores};
use crate::error::{Result, require};
use crate::math::{Column, simd_level};
use crate::memory::check_fits;
use crate::random::{Purpose, Stream};

/// Arms whose expected rewards depend on a context.
///
/// Given contexts are drawn uniformly with replacement. Without them, every feature is standard
/// normal. Run *i* meets the same contexts under every policy.
#[derive(Clone, Debug)]
pub struct Bandit {
    shape: Shape,
    contexts: Option<OwnedRows>,
    payoff: Payoff,
    /// One set of weights for all runs, or one for each.
    weights: Vec<f64>,
}

#[derive(Clone, Debug)]
enum Payoff {
    /// With the deviation of the noise.
    Linear(f64),
    Logistic,
    /// Each context's class, and the reward of each class and arm; by default 1 where they agree.
    Labelled(Vec<usize>, Option<Vec<f64>>),
}

impl Bandit {
    /// Rewards x·θ plus normal noise. `weights` holds [`Shape::vectors`] × features numbers, or that
    /// many for each run.
    pub fn linear(
        shape: Shape,
        weights: &[f64],
        sigma: f64,
        contexts: Option<Rows>,
    ) -> Result<Self> {
        check_sigma(sigma)?;
        Self::weighted(shape, weights, Payoff::Linear(sigma), contexts)
    }

    /// Rewards of 1 with chance sigmoid(x·θ), and 0 otherwise.
    pub fn logistic(shape: Shape, weights: &[f64], contexts: Option<Rows>) -> Result<Self> {
        Self::weighted(shape, weights, Payoff::Logistic, contexts)
    }

    /// A table with one class for each row. `payoffs`, classes × arms, are the rewards; by default
    /// the arm with the class's number earns 1 and the others 0.
    pub fn labelled(
        contexts: Rows,
        classes: Vec<usize>,
        arms: usize,
        payoffs: Option<Vec<f64>>,
    ) -> Result<Self> {
        let shape = Shape { arms, features: contexts.features(), shared: false };
        shape.check()?;
        let allowed = format!("one for each of the {} rows", contexts.len());
        require(classes.len() == contexts.len(), "labels", &allowed, classes.len())?;
        check_sizes("payoffs", payoffs.as_deref().unwrap_or_default())?;
        let count = payoffs.as_ref().map_or(arms, |payoffs| payoffs.len() / arms);
        let highest = classes.iter().max().unwrap_or(&0);
        require(*highest < count, "classes", &format!("below {count}"), highest)?;
        Self::new(shape, &[], Payoff::Labelled(classes, payoffs), Some(contexts))
    }

    fn weighted(shape: Shape, weights: &[f64], payoff: Payoff, rows: Option<Rows>) -> Result<Self> {
        shape.check()?;
        let size = shape.vectors() * shape.features;
        let whole = !weights.is_empty() && weights.len().is_multiple_of(size);
        require(whole, "the number of weights", &format!("a multiple of {size}"), weights.len())?;
        check_sizes("weights", weights)?;
        Self::new(shape, weights, payoff, rows)
    }

    fn new(shape: Shape, weights: &[f64], payoff: Payoff, contexts: Option<Rows>) -> Result<Self> {
        if let Some(rows) = contexts {
            require(shape.count("contexts", rows)? > 0, "contexts", "at least one", 0)?;
            check_fits(12.0 * rows.len() as f64 * rows.entries_per_row() as f64, "the contexts")?;
        }
        Ok(Self {
            shape,
            contexts: contexts.map(Rows::to_owned),
            payoff,
            weights: weights.to_vec(),
        })
    }

    /// The size of the problem.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of runs that have weights of their own; none if all share them.
    pub fn instances(&self) -> Option<usize> {
        Some(self.weights.len() / (self.shape.vectors() * self.shape.features)).filter(|&n| n > 1)
    }

    pub(super) fn rewards(&self) -> Rewards {
        match &self.payoff {
            Payoff::Linear(_) => Rewards::Any,
            Payoff::Logistic | Payoff::Labelled(_, None) => Rewards::Binary,
            Payoff::Labelled(_, Some(payoffs)) => {
                let kinds = payoffs.iter().map(|&reward| Rewards::of(reward));
                kinds
                    .fold(Rewards::Binary, |widest, kind| if kind > widest { kind } else { widest })
            }
        }
    }

    pub(super) fn entries_per_row(&self) -> usize {
        self.contexts.as_ref().map_or(self.shape.features, |rows| rows.view().entries_per_row())
    }

    /// The memory of one context.
    pub(super) fn context_bytes(&self) -> f64 {
        12.0 * self.shape.rows() as f64 * (self.entries_per_row() + 1) as f64
    }

    /// The memory of one [`World`].
    pub(super) fn world_bytes(&self) -> f64 {
        let matrix = WeightMatrix::bytes(self.shape.features, self.shape.vectors());
        self.context_bytes() + if self.weights.is_empty() { 0.0 } else { matrix }
    }

    pub(super) fn world(&self, seed: u128, run: u64) -> World<'_> {
        let Shape { arms, features, shared } = self.shape;
        let size = self.shape.vectors() * features;
        let instance = if self.instances().is_some() { run as usize } else { 0 };
        let weights = self.weights.chunks(size).nth(instance).unwrap_or_default();
        let drawn = if self.contexts.is_some() { 0 } else { self.shape.rows() * features };
        World {
            bandit: self,
            weights,
            matrix: WeightMatrix::new(
                features,
                if shared { &[] } else { weights }.chunks(features),
            ),
            stream: Stream::new(seed, run, Purpose::Instance),
            drawn: Column::filled(drawn, 0.0),
            index: 0,
            scores: Column::filled(arms, f64::NEG_INFINITY),
            best: 0.0,
        }
    }
}

/// One run's rounds. Each takes the same random numbers whichever arm is played.
pub struct World<'a> {
    bandit: &'a Bandit,
    weights: &'a [f64],
    matrix: WeightMatrix,
    stream: Stream,
    /// This round's context: normal features, or the number of a given one.
    drawn: Column,
    index: usize,
    /// Each arm's expected reward, or its logit; and the largest.
    scores: Column,
    best: f64,
}

impl World<'_> {
    pub fn next_round(&mut self) {
        let Bandit { shape, contexts, payoff, .. } = self.bandit;
        dispatch!(simd_level(), simd => {
            if let Some(rows) = contexts {
                self.index = self.stream.below(rows.view().len() / shape.rows());
            }
            fill_normal(simd, &mut self.drawn, 1.0, &mut self.stream);
            let context = self.bandit.context(&self.drawn, self.index);
            match payoff {
                Payoff::Labelled(classes, Some(payoffs)) => {
                    let row = &payoffs[classes[self.index] * shape.arms..][..shape.arms];
                    self.scores.copy_from_slice(row);
                }
                Payoff::Labelled(classes, None) => {
                    self.scores.fill(0.0);
                    self.scores[classes[self.index]] = 1.0;
                }
                _ if shape.shared => {
                    for (arm, score) in self.scores.iter_mut().enumerate() {
                        *score = context.of(arm).dot(self.weights);
                    }
                }
                _ => {
                    for group in 0..self.scores.chunks.len() {
                        let scores = self.matrix.group(simd, group, context.of(0));
                        store_scores(&mut self.scores, group, scores);
                    }
                }
            }
            self.best = self.scores.largest(simd);
        });
    }

    #[inline(always)]
    pub fn context(&self) -> Rows<'_> {
        self.bandit.context(&self.drawn, self.index)
    }

    /// The reward and the regret of `arm`.
    #[inline(always)]
    pub fn pull(&mut self, arm: usize) -> (f64, f64) {
        let score = self.scores[arm];
        match self.bandit.payoff {
            Payoff::Linear(sigma) => (score + sigma * self.stream.normal(), self.best - score),
            Payoff::Logistic => {
                let chance = sigmoid(score);
                let regret = if score < self.best { sigmoid(self.best) - chance } else { 0.0 };
                (f64::from(self.stream.uniform() < chance), regret.max(0.0))
            }
            Payoff::Labelled(..) => (score, self.best - score),
        }
    }
}

impl Bandit {
    #[inline(always)]
    fn context<'a>(&'a self, drawn: &'a [f64], index: usize) -> Rows<'a> {
        match &self.contexts {
            Some(rows) => self.shape.context(rows.view(), index),
            None => Rows::trusted(drawn, self.shape.features, self.shape.rows()),
        }
    }
}

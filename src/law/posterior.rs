//! The posterior of a mean, for whichever reward family.

use fearless_simd::prelude::*;

use super::{Beta, Gamma, InverseGamma, Law, Normal, Outline, Parts, Side, Tail, TermRows};
use crate::math::{Divergence, Lanes, Vector, over_root};
use crate::random::{StandardGamma, Stream, Vectors};

/// One of the four conjugate posteriors.
#[derive(Clone, Copy, Debug)]
pub enum Posterior {
    Normal(Normal),
    Beta(Beta),
    Gamma(Gamma),
    InverseGamma(InverseGamma),
}

impl Posterior {
    /// The rewards that make the posterior proper, and its mean known.
    pub fn least_pulls(family: Divergence) -> f64 {
        if family == Divergence::Exponential { 2.0 } else { 1.0 }
    }

    /// The posterior under a flat prior on the mean.
    #[inline(always)]
    pub fn new(family: Divergence, pulls: f64, sum: f64) -> Self {
        match family {
            Divergence::Gaussian { sigma } => {
                Self::Normal(Normal { mean: sum / pulls, deviation: sigma / pulls.sqrt() })
            }
            Divergence::Bernoulli => Self::Beta(Beta::new(1.0 + sum, 1.0 + (pulls - sum))),
            Divergence::Poisson => Self::gamma(1.0 + sum, pulls),
            Divergence::Exponential => Self::inverse_gamma(pulls - 1.0, sum),
        }
    }

    /// The terms of [`Self::new`] in each lane, for the common families.
    #[inline(always)]
    pub fn terms<T: Lanes>(family: Divergence, pulls: T, sum: T) -> Option<[T; Beta::TERMS]> {
        match family {
            Divergence::Gaussian { sigma } => {
                Some([sum / pulls, over_root(sigma, pulls), sum, sum])
            }
            Divergence::Bernoulli => Some(Beta::terms(sum + 1.0, pulls - sum + 1.0)),
            _ => None,
        }
    }

    pub fn gamma(shape: f64, rate: f64) -> Self {
        Self::Gamma(Gamma { standard: StandardGamma::new(shape), rate })
    }

    pub fn inverse_gamma(shape: f64, scale: f64) -> Self {
        Self::InverseGamma(InverseGamma { standard: StandardGamma::new(shape), scale })
    }
}

macro_rules! forward {
    ($posterior:expr, $law:ident => $call:expr) => {
        match $posterior {
            Posterior::Normal($law) => $call,
            Posterior::Beta($law) => $call,
            Posterior::Gamma($law) => $call,
            Posterior::InverseGamma($law) => $call,
        }
    };
}

impl Law for Posterior {
    const TERMS: usize = Beta::TERMS;

    fn draw_cost(&self) -> f64 {
        forward!(self, law => law.draw_cost())
    }

    fn tail_cost(&self) -> f64 {
        forward!(self, law => law.tail_cost())
    }

    #[inline(always)]
    fn write_terms(&self, terms: &mut [f64]) {
        forward!(self, law => law.write_terms(terms));
    }

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S> {
        forward!(self, law => law.draw_lanes(simd, terms, noise))
    }

    fn outline(&self) -> Outline {
        forward!(self, law => law.outline())
    }

    fn parts(&self) -> Option<Parts> {
        forward!(self, law => law.parts())
    }

    #[inline]
    fn draw(&self, stream: &mut Stream) -> f64 {
        forward!(self, law => law.draw(stream))
    }

    #[inline]
    fn tail(&self, side: Side, threshold: f64) -> Tail {
        forward!(self, law => law.tail(side, threshold))
    }

    #[inline]
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        forward!(self, law => law.propose(side, tail, stream))
    }

    fn dip_ceiling(&self, threshold: f64) -> f64 {
        forward!(self, law => law.dip_ceiling(threshold))
    }
}

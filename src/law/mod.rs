//! Score distributions. A policy maps an arm's statistics to one; the engines know only these.

mod beta;
pub mod chances;
mod clipped;
mod ends;
mod gamma;
mod kl_tails;
mod noise;
mod parts;
mod posterior;
mod scaled;
mod sometimes;
#[cfg(test)]
mod tests;

pub use beta::Beta;
pub use clipped::Clipped;
pub use gamma::{Gamma, InverseGamma};
pub use kl_tails::KlTails;
pub use noise::Noise;
pub use parts::{Hump, Parts};
pub use posterior::Posterior;
pub use scaled::{Normal, Rayleigh};
pub use sometimes::Sometimes;

use fearless_simd::Simd;

use crate::math::{Lanes, Vector, WIDTH, ln_1p};
use crate::random::{Stream, Vectors};

/// A side of a threshold. A score equal to the threshold is below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Above,
    Below,
}

impl Side {
    #[inline(always)]
    pub fn sign(self) -> f64 {
        match self {
            Self::Above => 1.0,
            Self::Below => -1.0,
        }
    }

    #[inline(always)]
    pub fn holds(self, score: f64, threshold: f64) -> bool {
        match self {
            Self::Above => score > threshold,
            Self::Below => score <= threshold,
        }
    }

    #[inline(always)]
    fn opposite(self) -> Self {
        match self {
            Self::Above => Self::Below,
            Self::Below => Self::Above,
        }
    }
}

/// An envelope over one tail of a law.
///
/// Call [`Law::propose`] with chance `mass`, and keep the score if it lies in the tail: that
/// happens with exactly the tail's chance, and the score then has exactly the tail's law.
#[derive(Clone, Copy, Debug)]
pub struct Tail {
    pub mass: f64,
    /// −ln(1 − mass): the rate of a Poisson process that fires within a round with that chance.
    pub hazard: f64,
    /// Where the envelope starts and how slowly it falls, in the law's own terms.
    pub start: f64,
    length: f64,
}

impl Tail {
    /// No score lies there.
    pub const EMPTY: Self = Self { mass: 0.0, hazard: 0.0, start: 0.0, length: 0.0 };
    /// There is no envelope: the score must be drawn outright.
    pub const WHOLE: Self = Self { mass: 1.0, hazard: f64::INFINITY, start: f64::NAN, length: 0.0 };

    #[inline(always)]
    pub fn new(mass: f64, start: f64, length: f64) -> Self {
        if mass < 1.0 { Self { mass, hazard: -ln_1p(-mass), start, length } } else { Self::WHOLE }
    }
}

/// The most numbers that the vector form of a law needs.
pub const MOST_TERMS: usize = 6;

/// `terms`, filled up with repeats.
#[inline(always)]
pub fn padded<T: Copy, const N: usize>(terms: [T; N]) -> [T; MOST_TERMS] {
    let mut all = [terms[0]; MOST_TERMS];
    all[..N].copy_from_slice(&terms);
    all
}

/// The terms of eight laws: one row for each term.
pub type TermRows<'a> = &'a [[f64; WIDTH]];

/// Roughly where a law lies, for the planner.
#[derive(Clone, Copy, Debug)]
pub struct Outline {
    pub centre: f64,
    pub scale: f64,
    pub floor: f64,
    pub cap: f64,
}

impl Outline {
    #[inline(always)]
    pub fn unclipped(centre: f64, scale: f64) -> Self {
        Self { centre, scale, floor: f64::NEG_INFINITY, cap: f64::INFINITY }
    }

    #[inline(always)]
    pub fn at<T: Lanes>(&self, noise: T) -> T {
        (noise * self.scale + self.centre).clipped(self.floor, self.cap)
    }
}

/// The distribution of one arm's score.
pub trait Law: Copy + Send + Sync {
    /// The noise, if a score is the outline [at](Outline::at) a draw of it.
    const NOISE: Option<Noise> = None;
    const HAS_VECTOR_FORM: bool = true;
    /// How many numbers the vector form needs.
    const TERMS: usize;

    /// Rough nanoseconds for a draw and for an envelope. They steer the planner, never a result's law.
    fn draw_cost(&self) -> f64;
    fn tail_cost(&self) -> f64;

    /// The cost of a draw where every lane must draw all that any might need.
    fn lane_cost(&self) -> f64 {
        self.draw_cost()
    }

    /// For a law that is mostly its last term: the chance that it is drawn instead, and the law given that.
    fn when_drawn(&self) -> Option<(f64, Self)> {
        None
    }

    fn write_terms(&self, terms: &mut [f64]);

    /// A draw from each of eight laws that differ from this one in their terms alone.
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S>;

    fn outline(&self) -> Outline;

    /// The law in the form that quadrature needs, if it has one.
    fn parts(&self) -> Option<Parts>;

    fn draw(&self, stream: &mut Stream) -> f64;

    fn tail(&self, side: Side, threshold: f64) -> Tail;

    /// A score from an envelope that is not [`Tail::WHOLE`], or NaN if it is rejected.
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64;

    /// A bound on the lower envelope's mass that also holds for every law of this kind that is
    /// centred higher or rests on more pulls.
    #[inline(always)]
    fn dip_ceiling(&self, threshold: f64) -> f64 {
        self.tail(Side::Below, threshold).mass
    }
}

/// Whether `allowance` pays for Σ weight·(y − ln(1 + y)), the gap between a log density of that
/// form and its tangent. Needs y > −1.
#[inline(always)]
fn within_tangent<const N: usize>(allowance: f64, terms: [(f64, f64); N]) -> bool {
    let bound = |&(weight, y): &(f64, f64)| weight * y * y / (2.0 + 2.0 * y.at_most(0.0));
    let exact = |&(weight, y): &(f64, f64)| weight * (y - ln_1p(y));
    allowance > terms.iter().map(bound).sum() || allowance > terms.iter().map(exact).sum()
}

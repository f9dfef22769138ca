//! The posteriors of a Poisson mean and of an exponential mean, both from one gamma variate.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;

use super::{Law, Outline, Parts, Side, Tail, TermRows, within_tangent};
use crate::math::{Divergence, Lanes, Vector, deviance, exp, stirling_error};
use crate::random::{StandardGamma, Stream, Vectors};

const DRAW_COST: f64 = 4.0;
const TAIL_COST: f64 = 30.0;

/// x times the standard gamma density at x, with `correction` for Stirling's error.
fn height(shape: f64, x: f64, correction: f64) -> f64 {
    (shape / TAU).sqrt() * exp(correction - deviance(shape, x))
}

/// The tangent envelope of a standard gamma with shape at least 1.
fn standard_tail(shape: f64, side: Side, x: f64) -> Tail {
    let slope = side.sign() * (x - (shape - 1.0));
    match side {
        Side::Below if x <= 0.0 => Tail::EMPTY,
        _ if x <= 0.0 || slope <= 0.0 => Tail::WHOLE,
        _ => Tail::new(height(shape, x, -stirling_error(shape)) / slope, x, x / slope),
    }
}

fn standard_proposal(shape: f64, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
    let step = side.sign() * stream.exponential() * tail.length;
    let terms = [(shape - 1.0, step / tail.start)];
    if step > -tail.start && within_tangent(stream.exponential(), terms) {
        tail.start + step
    } else {
        f64::NAN
    }
}

/// The envelope's mass without Stirling's correction, which falls as `slope` or the shape grows.
fn standard_ceiling(shape: f64, x: f64, slope: f64) -> f64 {
    if slope > 0.0 { (height(shape, x, 0.0) / slope).at_most(1.0) } else { 1.0 }
}

/// G/rate, with G a standard gamma of shape at least 1.
#[derive(Clone, Copy, Debug)]
pub struct Gamma {
    pub standard: StandardGamma,
    pub rate: f64,
}

impl Law for Gamma {
    const TERMS: usize = 3;

    fn draw_cost(&self) -> f64 {
        DRAW_COST
    }

    fn tail_cost(&self) -> f64 {
        TAIL_COST
    }

    #[inline(always)]
    fn write_terms(&self, terms: &mut [f64]) {
        self.standard.write_terms(terms);
        terms[2] = self.rate;
    }

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S> {
        StandardGamma::draw_lanes(simd, terms, noise).0 / Vector::simd_from(simd, terms[2])
    }

    fn outline(&self) -> Outline {
        Outline::unclipped(self.standard.shape / self.rate, self.standard.shape.sqrt() / self.rate)
    }

    fn parts(&self) -> Option<Parts> {
        Some(Parts::bell(Divergence::Poisson, self.outline().centre, self.rate))
    }

    fn draw(&self, stream: &mut Stream) -> f64 {
        self.standard.draw(stream) / self.rate
    }

    fn tail(&self, side: Side, threshold: f64) -> Tail {
        standard_tail(self.standard.shape, side, threshold * self.rate)
    }

    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        standard_proposal(self.standard.shape, side, tail, stream) / self.rate
    }

    fn dip_ceiling(&self, threshold: f64) -> f64 {
        let (shape, x) = (self.standard.shape, threshold * self.rate);
        if x <= 0.0 { 0.0 } else { standard_ceiling(shape, x, shape - x - 1.0) }
    }
}

/// scale/G, with G a standard gamma of shape at least 1.
#[derive(Clone, Copy, Debug)]
pub struct InverseGamma {
    pub standard: StandardGamma,
    pub scale: f64,
}

impl Law for InverseGamma {
    const TERMS: usize = 3;

    fn draw_cost(&self) -> f64 {
        DRAW_COST
    }

    fn tail_cost(&self) -> f64 {
        TAIL_COST
    }

    #[inline(always)]
    fn write_terms(&self, terms: &mut [f64]) {
        self.standard.write_terms(terms);
        terms[2] = self.scale;
    }

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S> {
        Vector::simd_from(simd, terms[2]) / StandardGamma::draw_lanes(simd, terms, noise).0
    }

    fn outline(&self) -> Outline {
        let centre = self.scale / self.standard.shape;
        Outline::unclipped(centre, centre / self.standard.shape.sqrt())
    }

    fn parts(&self) -> Option<Parts> {
        Some(Parts::bell(Divergence::Exponential, self.outline().centre, self.standard.shape))
    }

    fn draw(&self, stream: &mut Stream) -> f64 {
        self.scale / self.standard.draw(stream)
    }

    fn tail(&self, side: Side, threshold: f64) -> Tail {
        match side {
            _ if threshold > 0.0 => {
                standard_tail(self.standard.shape, side.opposite(), self.scale / threshold)
            }
            Side::Above => Tail::WHOLE,
            Side::Below => Tail::EMPTY,
        }
    }

    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        self.scale / standard_proposal(self.standard.shape, side.opposite(), tail, stream)
    }

    fn dip_ceiling(&self, threshold: f64) -> f64 {
        let (shape, x) = (self.standard.shape, self.scale / threshold);
        if threshold <= 0.0 { 0.0 } else { standard_ceiling(shape, x, x - shape) }
    }
}

//! A law held between a floor and a cap. Clipping leaves an atom at each; it is not truncation.

use fearless_simd::prelude::*;

use super::{Law, Noise, Outline, Parts, Side, Tail, TermRows};
use crate::math::{Lanes, Vector};
use crate::random::{Stream, Vectors};

/// min(max(score, floor), cap).
#[derive(Clone, Copy, Debug)]
pub struct Clipped<L> {
    pub(crate) law: L,
    pub(crate) floor: f64,
    pub(crate) cap: f64,
}

impl<L> Clipped<L> {
    /// Never above `cap`.
    #[inline(always)]
    pub fn capped(law: L, cap: f64) -> Self {
        Self { law, floor: f64::NEG_INFINITY, cap }
    }

    /// Never below `floor`.
    #[inline(always)]
    pub fn floored(law: L, floor: f64) -> Self {
        Self { law, floor, cap: f64::INFINITY }
    }

    /// NaN, a rejected proposal, passes through.
    #[inline(always)]
    fn clip(&self, score: f64) -> f64 {
        let floored = score.at_least(self.floor);
        self.cap.if_below(floored, self.cap, floored)
    }

    /// The side that every score lies on, if the floor or the cap settles it.
    #[inline(always)]
    fn settled(&self, threshold: f64) -> Option<Side> {
        if self.cap <= threshold {
            Some(Side::Below)
        } else {
            (self.floor > threshold).then_some(Side::Above)
        }
    }
}

impl<L: Law> Law for Clipped<L> {
    const NOISE: Option<Noise> = L::NOISE;
    const HAS_VECTOR_FORM: bool = L::HAS_VECTOR_FORM;
    const TERMS: usize = L::TERMS + 2;

    fn draw_cost(&self) -> f64 {
        self.law.draw_cost()
    }

    fn tail_cost(&self) -> f64 {
        self.law.tail_cost()
    }

    #[inline(always)]
    fn write_terms(&self, terms: &mut [f64]) {
        self.law.write_terms(terms);
        (terms[L::TERMS], terms[L::TERMS + 1]) = (self.floor, self.cap);
    }

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S> {
        self.law.draw_lanes(simd, terms, noise).max(terms[L::TERMS]).min(terms[L::TERMS + 1])
    }

    #[inline(always)]
    fn outline(&self) -> Outline {
        Outline { floor: self.floor, cap: self.cap, ..self.law.outline() }
    }

    fn parts(&self) -> Option<Parts> {
        Some(Parts { floor: self.floor, cap: self.cap, ..self.law.parts()? })
    }

    #[inline(always)]
    fn draw(&self, stream: &mut Stream) -> f64 {
        self.clip(self.law.draw(stream))
    }

    #[inline(always)]
    fn tail(&self, side: Side, threshold: f64) -> Tail {
        match self.settled(threshold) {
            Some(always) if always == side => Tail::WHOLE,
            Some(_) => Tail::EMPTY,
            None => self.law.tail(side, threshold),
        }
    }

    #[inline(always)]
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        self.clip(self.law.propose(side, tail, stream))
    }

    #[inline(always)]
    fn dip_ceiling(&self, threshold: f64) -> f64 {
        match self.settled(threshold) {
            Some(Side::Below) => 1.0,
            Some(Side::Above) => 0.0,
            None => self.law.dip_ceiling(threshold),
        }
    }
}

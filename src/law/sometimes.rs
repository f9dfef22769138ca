//! A law that is drawn only now and then.

use fearless_simd::prelude::*;

use super::{Law, Outline, Parts, Side, Tail, TermRows, ends};
use crate::math::Vector;
use crate::random::{Stream, Vectors};

/// A draw from `law` with chance `chance`, and `point` otherwise.
#[derive(Clone, Copy, Debug)]
pub struct Sometimes<L> {
    pub law: L,
    pub chance: f64,
    pub point: f64,
}

impl<L: Law> Law for Sometimes<L> {
    const TERMS: usize = L::TERMS + 1;

    fn draw_cost(&self) -> f64 {
        1.0 + (4.0 * self.chance).min(1.0) * self.law.draw_cost()
    }

    fn lane_cost(&self) -> f64 {
        1.0 + self.law.draw_cost()
    }

    #[inline(always)]
    fn when_drawn(&self) -> Option<(f64, Self)> {
        Some((self.chance, Self { chance: 1.0, ..*self }))
    }

    fn tail_cost(&self) -> f64 {
        6.0 + self.law.tail_cost()
    }

    #[inline(always)]
    fn write_terms(&self, terms: &mut [f64]) {
        self.law.write_terms(terms);
        terms[L::TERMS] = self.point;
    }

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S> {
        let (drawn, point) =
            (noise.uniform().simd_lt(self.chance), Vector::simd_from(simd, terms[L::TERMS]));
        if N::ONE_RUN && noise.used(drawn) == 0 {
            return point;
        }
        drawn.select(self.law.draw_lanes(simd, terms, noise), point)
    }

    #[inline(always)]
    fn outline(&self) -> Outline {
        let centre = if self.point == ends::ONE { 1.0 } else { self.point };
        Outline::unclipped(centre, self.law.outline().scale)
    }

    fn parts(&self) -> Option<Parts> {
        Some(Parts { chance: self.chance, point: self.point, ..self.law.parts()? })
    }

    #[inline(always)]
    fn draw(&self, stream: &mut Stream) -> f64 {
        if stream.uniform() < self.chance { self.law.draw(stream) } else { self.point }
    }

    #[inline(always)]
    fn tail(&self, side: Side, threshold: f64) -> Tail {
        if self.chance < 1.0 && side.holds(self.point, threshold) {
            return Tail::WHOLE;
        }
        let inner = self.law.tail(side, threshold);
        Tail::new(self.chance * inner.mass, inner.start, inner.length)
    }

    #[inline(always)]
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        // The inner law had no envelope, so the mass is just the chance of drawing it.
        if tail.start.is_nan() {
            self.law.draw(stream)
        } else {
            self.law.propose(side, tail, stream)
        }
    }

    #[inline(always)]
    fn dip_ceiling(&self, threshold: f64) -> f64 {
        if self.point > threshold { self.chance * self.law.dip_ceiling(threshold) } else { 1.0 }
    }
}

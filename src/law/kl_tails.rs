//! The law of ExpTS, whose tails are exactly Chernoff's bound.

use fearless_simd::prelude::*;

use super::{Law, Outline, Parts, Side, Tail, TermRows, ends};
use crate::math::{Divergence, Lanes, Vector, exp, ln};
use crate::random::{Stream, Vectors};

/// The inverse of a Bernoulli divergence has few digits left within this distance of an end.
const NEAR_END: f64 = 1e-15;

/// On a fair side of `mean`, the x with weight·kl(mean, x) = E, for E standard exponential.
#[derive(Clone, Copy, Debug)]
pub struct KlTails {
    pub mean: f64,
    pub weight: f64,
    pub divergence: Divergence,
}

impl KlTails {
    fn at(&self, side: Side, exponent: f64) -> f64 {
        self.score(self.mean, exponent / self.weight, side.sign())
    }

    /// The score of a law that is not drawn.
    #[inline(always)]
    pub fn point<T: Lanes>(divergence: Divergence, mean: T) -> T {
        match divergence {
            Divergence::Bernoulli => mean.if_below(1.0, mean, mean.constant(ends::ONE)),
            _ => mean,
        }
    }

    #[inline(always)]
    fn score<T: Lanes>(&self, mean: T, budget: T, side: T) -> T {
        let score = self.divergence.inverse(mean, budget, side);
        if self.divergence != Divergence::Bernoulli {
            return score;
        }
        // The distances of the mean and of the score from the end that the tail runs towards.
        let [ahead, room] =
            [side.if_below(0.0, mean, -mean + 1.0), side.if_below(0.0, score, -score + 1.0)];
        let (room, score) =
            ((-ahead).if_below(0.0, room, mean.constant(1.0)), Self::point(self.divergence, score));
        if !room.any_below(NEAR_END) {
            return score;
        }
        mean.apart(
            #[inline(always)]
            || {
                // There kl is linear in the log odds.
                let entropy = -mean * ln(mean) - (-mean + 1.0) * ln(-mean + 1.0);
                let log_odds = side * (budget + entropy) / ahead.at_least(1e-200);
                room.if_below(NEAR_END, ends::of_log_odds(log_odds), score)
            },
        )
    }
}

impl Law for KlTails {
    const TERMS: usize = 2;

    fn draw_cost(&self) -> f64 {
        if matches!(self.divergence, Divergence::Gaussian { .. }) { 3.0 } else { 60.0 }
    }

    fn tail_cost(&self) -> f64 {
        if matches!(self.divergence, Divergence::Gaussian { .. }) { 15.0 } else { 25.0 }
    }

    #[inline(always)]
    fn write_terms(&self, terms: &mut [f64]) {
        (terms[0], terms[1]) = (self.mean, self.weight);
    }

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S> {
        let (budget, side) = (
            noise.exponential() / Vector::simd_from(simd, terms[1]),
            noise.signed(Vector::splat(simd, 1.0)),
        );
        let mean = Vector::simd_from(simd, terms[0]);
        if let (Some(bar), Divergence::Bernoulli | Divergence::Poisson) =
            (noise.bar(), self.divergence)
        {
            let bound = side.if_below(0.0, mean, self.divergence.beyond(mean, budget));
            if bound.simd_lt(bar).all_true()
                && (self.divergence == Divergence::Poisson || bound.simd_lt(1.0).all_true())
            {
                return bound;
            }
        }
        self.score(mean, budget, side)
    }

    fn outline(&self) -> Outline {
        // A mean on the edge of its range has no variance, but its one tail has length 1/weight.
        let variance = self.divergence.variance(self.mean);
        let scale =
            if variance > 0.0 { (variance / self.weight).sqrt() } else { 1.0 / self.weight };
        Outline::unclipped(self.mean, scale)
    }

    fn parts(&self) -> Option<Parts> {
        Some(Parts::notched(self.divergence, self.mean, self.weight))
    }

    #[inline]
    fn draw(&self, stream: &mut Stream) -> f64 {
        let side = if stream.bits() & 1 == 0 { Side::Above } else { Side::Below };
        self.at(side, stream.exponential())
    }

    #[inline]
    fn tail(&self, side: Side, threshold: f64) -> Tail {
        let (least, greatest) = self.divergence.range();
        if side.holds(self.mean, threshold) || threshold >= greatest {
            return Tail::WHOLE;
        }
        if threshold < least {
            return Tail::EMPTY;
        }
        let exponent = self.weight * self.divergence.kl(self.mean, threshold);
        if exponent.is_finite() {
            Tail::new(0.5 * exp(-exponent), exponent, 0.0)
        } else {
            Tail::EMPTY
        }
    }

    #[inline]
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        self.at(side, tail.start + stream.exponential())
    }
}

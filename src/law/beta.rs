//! The Beta law. Its envelopes are tangents to the log density, so no incomplete beta is needed.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;

use super::{Law, Outline, Parts, Side, Tail, TermRows, ends, within_tangent};
use crate::math::{Divergence, Lanes, Vector, exp, ln, ln_1p, stirling_error};
use crate::random::{StandardGamma, Stream, Vectors};

/// Beta(a, b).
#[derive(Clone, Copy, Debug)]
pub struct Beta {
    a: StandardGamma,
    b: StandardGamma,
}

impl Beta {
    /// Both shapes must be positive and finite.
    #[inline(always)]
    pub fn new(a: f64, b: f64) -> Self {
        Self { a: StandardGamma::new(a), b: StandardGamma::new(b) }
    }

    #[inline(always)]
    pub(crate) fn terms<T: Lanes>(a: T, b: T) -> [T; 4] {
        [a, StandardGamma::spread(a), b, StandardGamma::spread(b)]
    }

    #[inline(always)]
    pub(crate) fn shapes(&self) -> (f64, f64) {
        (self.a.shape, self.b.shape)
    }

    #[inline(always)]
    pub(crate) fn mean(&self) -> f64 {
        self.a.shape / (self.a.shape + self.b.shape)
    }

    /// x(1 − x) times the density at x, with `correction` for Stirling's error in its exponent.
    #[inline(always)]
    fn height(&self, x: f64, correction: f64) -> f64 {
        let (a, b) = self.shapes();
        let n = a + b;
        (a * b / (TAU * n)).sqrt() * exp(correction - n * Divergence::Bernoulli.kl(a / n, x))
    }

    /// The density is a power of the distance to each end. This gives (power, distance from x) for
    /// the end that the tail runs towards, then for the other.
    #[inline(always)]
    fn ends(&self, side: Side, x: f64) -> [(f64, f64); 2] {
        let (zero, one) = ((self.a.shape - 1.0, x), (self.b.shape - 1.0, 1.0 - x));
        match side {
            Side::Above => [one, zero],
            Side::Below => [zero, one],
        }
    }
}

/// x/(x + y), for two gamma draws that are each a value and the logarithm of a factor on it.
#[inline(always)]
fn share<T: Lanes>((x, ln_x_factor): (T, T), (y, ln_y_factor): (T, T)) -> T {
    let ln_factors = ln_x_factor + ln_y_factor;
    if !ln_factors.any_below(0.0) {
        return x / (x + y);
    }
    let share = x / (x + y * exp(ln_y_factor - ln_x_factor));
    // Only a shape below 1, which has a factor, gives an end any weight.
    let room = ln_factors.if_below(0.0, share.smaller(-share + 1.0), x.constant(1.0));
    if !room.any_below(ends::NEAR_ZERO) {
        return share;
    }
    let log_odds = (ln(x) - ln(y)) + (ln_x_factor - ln_y_factor);
    room.if_below(ends::NEAR_ZERO, ends::of_log_odds(log_odds), share)
}

impl Law for Beta {
    const TERMS: usize = 4;

    fn draw_cost(&self) -> f64 {
        7.0
    }

    fn tail_cost(&self) -> f64 {
        35.0
    }

    #[inline(always)]
    fn write_terms(&self, terms: &mut [f64]) {
        self.a.write_terms(terms);
        self.b.write_terms(&mut terms[2..]);
    }

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S> {
        let first = StandardGamma::draw_lanes(simd, terms, noise);
        share(first, StandardGamma::draw_lanes(simd, &terms[2..], noise))
    }

    #[inline(always)]
    fn outline(&self) -> Outline {
        let mean = self.mean();
        let variance = mean * (1.0 - mean) / (self.a.shape + self.b.shape + 1.0);
        Outline::unclipped(mean, variance.sqrt())
    }

    fn parts(&self) -> Option<Parts> {
        let (a, b) = self.shapes();
        let mut parts = Parts::bell(Divergence::Bernoulli, self.mean(), a + b);
        parts.hump.complement = b / (a + b);
        Some(parts)
    }

    #[inline(always)]
    fn draw(&self, stream: &mut Stream) -> f64 {
        share(self.a.draw_parts(stream), self.b.draw_parts(stream))
    }

    #[inline]
    fn tail(&self, side: Side, threshold: f64) -> Tail {
        let [(power_ahead, ahead), (power_behind, behind)] = self.ends(side, threshold);
        if ahead <= 0.0 {
            let has_stand_ins = side == Side::Above && power_ahead < 0.0;
            return if has_stand_ins { Tail::WHOLE } else { Tail::EMPTY };
        }
        // A negative power behind only falls along the tail, so a constant covers it.
        let slope = power_ahead * behind - power_behind.at_least(0.0) * ahead;
        if behind <= 0.0 || slope <= 0.0 {
            return Tail::WHOLE;
        }
        let (a, b) = self.shapes();
        let correction = stirling_error(a + b) - stirling_error(a) - stirling_error(b);
        Tail::new(self.height(threshold, correction) / slope, threshold, ahead * behind / slope)
    }

    #[inline]
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        let [(power_ahead, ahead), (power_behind, behind)] = self.ends(side, tail.start);
        let step = stream.exponential() * tail.length;
        let mut allowance = stream.exponential();
        if power_behind < 0.0 {
            allowance += power_behind * ln_1p(step / behind);
        }
        let terms = [(power_ahead, -step / ahead), (power_behind.at_least(0.0), step / behind)];
        if step < ahead && within_tangent(allowance, terms) {
            tail.start + side.sign() * step
        } else {
            f64::NAN
        }
    }

    /// With n = a + b and p = a/n, the envelope's mass is at most
    /// √(np(1 − p)/2π)·exp(−n·kl(p, c))/(n(p − c) − 1), which falls in both n and p.
    fn dip_ceiling(&self, threshold: f64) -> f64 {
        let (a, b) = self.shapes();
        let slope = a - (a + b) * threshold - 1.0;
        if threshold <= 0.0 {
            0.0
        } else if slope > 0.0 {
            (self.height(threshold, 0.0) / slope).at_most(1.0)
        } else {
            1.0
        }
    }
}

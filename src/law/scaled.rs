//! Laws of the form centre + scale·noise, whose envelopes come from a table.

use std::f64::consts::{E, TAU};
use std::hint::select_unpredictable;
use std::sync::LazyLock;

use fearless_simd::prelude::*;

use super::{Law, Noise, Outline, Parts, Side, Tail, TermRows};
use crate::math::{Divergence, Vector, exp};
use crate::random::{Stream, Vectors};

/// Envelopes start on a grid of standard scores. Rounding down to it wastes a few proposals, and
/// saves an exponential and a logarithm at every pull.
const STEPS_PER_UNIT: f64 = 32.0;
const STEPS: usize = 12 * 32;

type Table = LazyLock<[Tail; STEPS]>;

fn tabulate(envelope: fn(f64) -> Tail) -> [Tail; STEPS] {
    std::array::from_fn(|step| envelope(step as f64 / STEPS_PER_UNIT))
}

#[inline(always)]
fn look_up(table: &Table, centre: f64, scale: f64, side: Side, threshold: f64) -> Tail {
    if side.holds(centre, threshold) {
        return Tail::WHOLE;
    }
    if scale == 0.0 {
        return Tail::EMPTY;
    }
    let steps = (threshold - centre) * (side.sign() * STEPS_PER_UNIT / scale);
    table[(steps as u32 as usize).min(STEPS - 1)]
}

/// N(mean, deviation²).
#[derive(Clone, Copy, Debug)]
pub struct Normal {
    /// Finite.
    pub mean: f64,
    /// Finite, and not negative.
    pub deviation: f64,
}

/// The tangent to the log density at λ, with the λ that makes it lightest beyond z (Robert 1995).
static NORMAL_TAILS: Table = LazyLock::new(|| {
    tabulate(|z| {
        let rate = 0.5 * (z + (z * z + 4.0).sqrt());
        Tail::new(E * exp(-0.5 * rate * rate) / (TAU.sqrt() * rate), z, 1.0 / rate)
    })
});

impl Law for Normal {
    const NOISE: Option<Noise> = Some(Noise::Normal);
    const TERMS: usize = 2;

    fn draw_cost(&self) -> f64 {
        1.5
    }

    fn tail_cost(&self) -> f64 {
        3.0
    }

    #[inline(always)]
    fn write_terms(&self, terms: &mut [f64]) {
        (terms[0], terms[1]) = (self.mean, self.deviation);
    }

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S> {
        Vector::simd_from(simd, terms[0]) + noise.normal() * Vector::simd_from(simd, terms[1])
    }

    #[inline(always)]
    fn outline(&self) -> Outline {
        Outline::unclipped(self.mean, self.deviation)
    }

    fn parts(&self) -> Option<Parts> {
        Some(Parts::bell(Divergence::Gaussian { sigma: self.deviation }, self.mean, 1.0))
    }

    #[inline(always)]
    fn draw(&self, stream: &mut Stream) -> f64 {
        self.mean + self.deviation * stream.normal()
    }

    #[inline(always)]
    fn tail(&self, side: Side, threshold: f64) -> Tail {
        look_up(&NORMAL_TAILS, self.mean, self.deviation, side, threshold)
    }

    #[inline(always)]
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        let [step, allowance] = stream.take_exponentials(2);
        let beyond = step * tail.length;
        let from_tangent = beyond - tail.length;
        let accepted = 2.0 * allowance > from_tangent * from_tangent;
        let score = self.mean + side.sign() * self.deviation * (tail.start + beyond);
        f64::from_bits(select_unpredictable(accepted, score.to_bits(), f64::NAN.to_bits()))
    }
}

/// centre ± scale·√(2E), with E standard exponential and a fair sign: the 𝒥 of MOTS-J.
#[derive(Clone, Copy, Debug)]
pub struct Rayleigh {
    pub centre: f64,
    pub scale: f64,
}

static RAYLEIGH_TAILS: Table =
    LazyLock::new(|| tabulate(|z| Tail::new(0.5 * exp(-0.5 * z * z), z * z, 0.0)));

impl Law for Rayleigh {
    const NOISE: Option<Noise> = Some(Noise::Rayleigh);
    const TERMS: usize = 2;

    fn draw_cost(&self) -> f64 {
        2.5
    }

    fn tail_cost(&self) -> f64 {
        3.0
    }

    #[inline(always)]
    fn write_terms(&self, terms: &mut [f64]) {
        (terms[0], terms[1]) = (self.centre, self.scale);
    }

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(
        &self,
        simd: S,
        terms: TermRows,
        noise: &mut N,
    ) -> Vector<S> {
        Vector::simd_from(simd, terms[0])
            + Noise::Rayleigh.draw_lanes(noise) * Vector::simd_from(simd, terms[1])
    }

    #[inline(always)]
    fn outline(&self) -> Outline {
        Outline::unclipped(self.centre, self.scale)
    }

    fn parts(&self) -> Option<Parts> {
        Some(Parts::notched(Divergence::Gaussian { sigma: self.scale }, self.centre, 1.0))
    }

    #[inline(always)]
    fn draw(&self, stream: &mut Stream) -> f64 {
        self.centre + self.scale * Noise::Rayleigh.draw(stream)
    }

    #[inline(always)]
    fn tail(&self, side: Side, threshold: f64) -> Tail {
        look_up(&RAYLEIGH_TAILS, self.centre, self.scale, side, threshold)
    }

    #[inline(always)]
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        self.centre + side.sign() * self.scale * (tail.start + 2.0 * stream.exponential()).sqrt()
    }
}

//! The laws that a user's function can return.

use std::mem::transmute;

use fearless_simd::Simd;

use super::UserScores;
use crate::law::{Beta, Law, Normal, Outline, Parts, Side, Tail, TermRows};
use crate::math::Vector;
use crate::random::{Stream, Vectors};

/// Infinite scores are brought in to this, so that thresholds and differences stay finite.
pub const FARTHEST: f64 = 1e150;
pub const NORMAL: f64 = 0.0;
pub const BETA: f64 = 1.0;

/// A built-in law or the user's own. It stays plain numbers, which are quicker to store than an enum.
#[derive(Clone, Copy)]
pub struct UserLaw(pub Own);

macro_rules! forward {
    ($user:expr, $law:ident => $call:expr) => {
        match $user.0.law {
            [NORMAL, mean, deviation] => {
                let $law = Normal { mean, deviation };
                $call
            }
            [BETA, a, b] => {
                let $law = Beta::new(a, b);
                $call
            }
            _ => {
                let $law = &$user.0;
                $call
            }
        }
    };
}

impl Law for UserLaw {
    const HAS_VECTOR_FORM: bool = false;
    const TERMS: usize = 0;

    fn draw_cost(&self) -> f64 {
        3.0
    }

    fn tail_cost(&self) -> f64 {
        8.0
    }

    #[inline(always)]
    fn write_terms(&self, _: &mut [f64]) {}

    #[inline(always)]
    fn draw_lanes<S: Simd, N: Vectors<S>>(&self, _: S, _: TermRows, _: &mut N) -> Vector<S> {
        unreachable!("users' laws have no vector form")
    }

    #[inline(always)]
    fn outline(&self) -> Outline {
        let outline = forward!(self, law => law.outline());
        Outline { centre: outline.centre.clamp(-FARTHEST, FARTHEST), ..outline }
    }

    fn parts(&self) -> Option<Parts> {
        None
    }

    #[inline(always)]
    fn draw(&self, stream: &mut Stream) -> f64 {
        forward!(self, law => law.draw(stream))
    }

    #[inline(always)]
    fn tail(&self, side: Side, threshold: f64) -> Tail {
        forward!(self, law => law.tail(side, threshold))
    }

    #[inline(always)]
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        forward!(self, law => law.propose(side, tail, stream))
    }
}

/// A distribution given by its sampler, and perhaps by its tail P(X > x).
#[derive(Clone, Copy)]
pub struct Own {
    /// The address of the [`UserScores`], which its rule keeps alive for as long as any of its laws.
    pub code: usize,
    /// Which distribution, and its two parameters.
    pub law: [f64; 3],
}

impl Own {
    fn code(&self) -> &UserScores {
        // SAFETY: laws live in choosers, each of which owns a clone of the rule.
        unsafe { &*(self.code as *const UserScores) }
    }

    fn occasion(&self) -> String {
        format!("in a law with the parameters {:?} and {:?}", self.law[1], self.law[2])
    }

    /// P(X > x), or None if the user gave no tail.
    fn survival(&self, x: f64) -> Option<f64> {
        // SAFETY: see the parent module.
        let tail: unsafe extern "C" fn(*const f64, f64, *mut f64) -> i32 =
            unsafe { transmute(self.code().tail) };
        let (guard, mut chance) = (&self.code().guard, 0.0);
        let known = guard
            .attempt(|| unsafe { tail(self.law.as_ptr(), x, &mut chance) }, || self.occasion())
            && chance != f64::NEG_INFINITY
            && ((0.0..=1.0).contains(&chance)
                || guard.fail(|| {
                    format!("gave the tail chance {chance:?} at {x:?} {}", self.occasion())
                }));
        known.then_some(chance)
    }

    /// The least x with P(X > x) ≤ `chance`, searched outwards from `start` and then by halving.
    fn quantile(&self, chance: f64, start: f64) -> Option<f64> {
        let is_low = |x| Some(self.survival(x)? > chance);
        let starts_low = is_low(start)?;
        let (mut near, mut step) =
            (start, (1e-6 * start.abs()).max(1e-9) * if starts_low { 1.0 } else { -1.0 });
        while step.abs() < FARTHEST && is_low(near + step)? == starts_low {
            (near, step) = (near + step, 4.0 * step);
        }
        let (mut low, mut high) = (near.min(near + step), near.max(near + step));
        for _ in 0..64 {
            let middle = 0.5 * (low + high);
            *(if is_low(middle)? { &mut low } else { &mut high }) = middle;
        }
        Some(high)
    }

    /// The parameters are a location and a scale, at least roughly. Only the planner reads them so.
    fn outline(&self) -> Outline {
        Outline::unclipped(self.law[1], self.law[2].abs().min(FARTHEST))
    }

    fn draw(&self, stream: &mut Stream) -> f64 {
        // SAFETY: see the parent module.
        let sample: unsafe extern "C" fn(*mut Stream, *const f64, *mut f64) -> i32 =
            unsafe { transmute(self.code().sample) };
        let (guard, mut score) = (&self.code().guard, 0.0_f64);
        let worked = guard.attempt(
            || unsafe { sample(stream, self.law.as_ptr(), &mut score) },
            || self.occasion(),
        ) && (!score.is_nan()
            || guard.fail(|| format!("drew NaN {}", self.occasion())));
        if worked { score } else { 0.0 }
    }

    fn tail(&self, side: Side, threshold: f64) -> Tail {
        let mass = |above| if side == Side::Above { above } else { 1.0 - above };
        self.survival(threshold).map_or(Tail::WHOLE, |above| Tail::new(mass(above), threshold, 0.0))
    }

    /// Redraws where the tail is heavy enough for that, and inverts it where it is not.
    fn propose(&self, side: Side, tail: &Tail, stream: &mut Stream) -> f64 {
        if tail.mass > 0.02 {
            let mut draws = (0..100).map(|_| self.draw(stream));
            if let Some(score) = draws.find(|&score| side.holds(score, tail.start)) {
                return score;
            }
        }
        let within = tail.mass * stream.uniform();
        self.quantile(
            if side == Side::Above { within } else { 1.0 - tail.mass + within },
            tail.start,
        )
        .unwrap_or(f64::NAN)
    }
}

//! Binomial and Poisson counts that stay exact for huge sizes and tiny chances.
//!
//! Small means use inversion. Large ones use Hörmann's transformed rejection (1993), with the
//! final test in saddle-point form.

use super::Stream;
use crate::math::{Lanes, exp, ln, ln_1p, ln_binomial, ln_poisson};

const SMALL_MEAN: f64 = 10.0;

/// The successes in `trials` trials of chance `p`.
pub fn binomial(trials: f64, p: f64, stream: &mut Stream) -> f64 {
    if p > 0.5 {
        return trials - binomial(trials, 1.0 - p, stream);
    }
    if trials <= 12.0 {
        return (0..trials as u32).map(|_| u32::from(stream.uniform() < p)).sum::<u32>().into();
    }
    let mean = trials * p;
    if mean < SMALL_MEAN {
        let odds = p / (1.0 - p);
        return invert(exp(trials * ln_1p(-p)), |k| odds * (trials - k) / (k + 1.0), stream);
    }
    let deviation = (mean * (1.0 - p)).sqrt();
    let b = 1.15 + 2.53 * deviation;
    let hat =
        Hat { a: -0.0873 + 0.0248 * b + 0.01 * p, b, centre: mean + 0.5, sure: 0.92 - 4.2 / b };
    hat.draw(trials, stream, |k, height| {
        let mode = ((trials + 1.0) * p).floor();
        let ln_ratio = ln(height * (2.83 + 5.1 / b) * deviation);
        match near_normal((k - mode).abs(), deviation * deviation) {
            Some((guess, error)) if (ln_ratio - guess).abs() > error => ln_ratio < guess,
            _ => ln_ratio <= ln_binomial(k, trials, p) - ln_binomial(mode, trials, p),
        }
    })
}

/// Shares `trials` out in proportion to `chances`, of which at least one is positive.
pub fn multinomial(trials: f64, chances: &[f64], counts: &mut [f64], stream: &mut Stream) {
    debug_assert_eq!(chances.len(), counts.len());
    // Until it is drawn, each count holds the sum of the later chances.
    let mut later = 0.0;
    for (count, chance) in counts.iter_mut().zip(chances).rev() {
        *count = later;
        later += chance;
    }
    let mut left = trials;
    for (count, &chance) in counts.iter_mut().zip(chances) {
        let later = *count;
        // The smaller side is drawn, since 1 − p would round its chance away.
        let smaller = chance.min(later);
        let drawn = if smaller > 0.0 && left > 0.0 {
            binomial(left, smaller / (chance + later), stream)
        } else {
            0.0
        };
        *count = if chance <= later { drawn } else { left - drawn };
        left -= *count;
    }
}

/// The log of a binomial chance `steps` from the mode over that of the mode, and a bound on its error,
/// where the normal curve gives one (Kachitvichyanukul and Schmeiser 1988).
#[inline(always)]
pub(super) fn near_normal(steps: f64, variance: f64) -> Option<(f64, f64)> {
    let inverse = 1.0 / variance;
    let error =
        steps * inverse * (((steps * (1.0 / 3.0) + 0.625) * steps + 1.0 / 6.0) * inverse + 0.5);
    (steps < 0.5 * variance - 1.0).then_some((-0.5 * steps * steps * inverse, error))
}

/// A Poisson count.
pub fn poisson(mean: f64, stream: &mut Stream) -> f64 {
    if mean < SMALL_MEAN {
        return invert(exp(-mean), |k| mean / (k + 1.0), stream);
    }
    let b = 0.931 + 2.53 * mean.sqrt();
    let hat =
        Hat { a: -0.059 + 0.02483 * b, b, centre: mean + 0.43, sure: 0.9277 - 3.6224 / (b - 2.0) };
    hat.draw(f64::INFINITY, stream, |k, height| {
        ln(height * (1.1239 + 1.1328 / (b - 3.4))) <= ln_poisson(k, mean)
    })
}

/// Walks up from zero, where `ratio(k)` is P(k + 1)/P(k).
#[inline(always)]
fn invert(at_zero: f64, ratio: impl Fn(f64) -> f64, stream: &mut Stream) -> f64 {
    loop {
        let (mut left, mut chance, mut k) = (stream.uniform(), at_zero, 0.0);
        // Rounding can leave a sliver that no count covers; then start again.
        while chance > 0.0 {
            if left < chance {
                return k;
            }
            left -= chance;
            chance *= ratio(k);
            k += 1.0;
        }
    }
}

struct Hat {
    a: f64,
    b: f64,
    centre: f64,
    /// Below this height, the middle of the hat lies under the distribution.
    sure: f64,
}

impl Hat {
    #[inline(always)]
    fn draw(&self, largest: f64, stream: &mut Stream, is_under: impl Fn(f64, f64) -> bool) -> f64 {
        loop {
            let (u, v) = (stream.uniform() - 0.5, 1.0 - stream.uniform());
            let edge = 0.5 - u.abs();
            let k = ((2.0 * self.a / edge + self.b) * u + self.centre).floor();
            if (0.0..=largest).contains(&k)
                && ((edge >= 0.07 && v <= self.sure)
                    || is_under(k, v / (self.a / (edge * edge) + self.b)))
            {
                return k;
            }
        }
    }
}

/// More rounds than any horizon, yet safe to add to one.
pub const NEVER: u64 = 1 << 60;

/// The failures before a first success of chance `p`, at most [`NEVER`].
#[inline]
pub fn rounds_before(p: f64, stream: &mut Stream) -> u64 {
    whole_rounds(stream.exponential() * mean_wait(p))
}

/// The mean time between points of a Poisson process that has one in a round with chance `p`.
#[inline]
pub fn mean_wait(p: f64) -> f64 {
    if p < 1.0 { 1.0 / ln_1p(-p).abs() } else { 0.0 }
}

/// The rounds that have ended by `time`, at most [`NEVER`], which NaN gives too.
#[inline(always)]
pub fn whole_rounds(time: f64) -> u64 {
    time.at_most(NEVER as f64) as i64 as u64
}

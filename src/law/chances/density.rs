//! A hump's density in its family's coordinate y, where it is smooth and has no singular ends.

use std::f64::consts::TAU;

use crate::law::Hump;
use crate::math::{Divergence, Lanes, exp, exp_m1, ln, ln_1p, polynomial, stirling_error};

/// Within this distance of the centre, so many terms of kl's series give every digit.
const SERIES_REACH: f64 = 0.125;
const SERIES_TERMS: usize = 10;

/// The least distance that a coordinate of 1 resolves, as the draws do.
pub const RESOLUTION: f64 = 2.0 * f64::EPSILON;

/// x, logit x or ln x; infinite at the ends of the range and beyond.
pub fn coordinate(family: Divergence, x: f64) -> f64 {
    match family {
        Divergence::Gaussian { .. } => x,
        _ if x <= 0.0 => f64::NEG_INFINITY,
        _ if x >= family.range().1 => f64::INFINITY,
        Divergence::Bernoulli => ln(x) - ln_1p(-x),
        _ => ln(x),
    }
}

/// Taylor coefficients of kl/offset² and kl′/offset. The closed form of kl cancels near the centre,
/// which costs a density of weight n about √n units in the last place.
pub struct Series {
    divergence: [f64; SERIES_TERMS],
    slope: [f64; SERIES_TERMS],
}

#[derive(Clone, Copy)]
pub struct Density {
    hump: Hump,
    /// The mean's coordinate. For a mean at an end of its range, where the one tail turns.
    pub centre: f64,
    scale: f64,
    /// −1 where y is mirrored, which keeps a Bernoulli mean at most ½.
    sign: f64,
    factor: f64,
}

impl Density {
    /// None if the hump is too narrow to tell from a point.
    pub fn new(mut hump: Hump) -> Option<Self> {
        let mirrored = hump.family == Divergence::Bernoulli && hump.mean > 0.5;
        if mirrored {
            (hump.mean, hump.complement) = (hump.complement, hump.mean);
        }
        let Hump { family, mean, complement, weight, notched } = hump;
        let (centre, curvature, stirling) = match family {
            Divergence::Gaussian { sigma } => (mean, weight / (sigma * sigma), 0.0),
            _ if mean == 0.0 => (-ln_1p(weight), 1.0, 0.0),
            Divergence::Bernoulli => {
                let (a, b) = (weight * mean, weight * complement);
                let stirling = stirling_error(weight) - stirling_error(a) - stirling_error(b);
                (coordinate(family, mean), a * complement, stirling)
            }
            Divergence::Poisson => (ln(mean), weight * mean, -stirling_error(weight * mean)),
            Divergence::Exponential => (ln(mean), weight, -stirling_error(weight)),
        };
        let gaussian = matches!(family, Divergence::Gaussian { .. });
        let scale = (1.0 / curvature.sqrt()).min(if gaussian { f64::INFINITY } else { 1.0 });
        let factor = if notched { 0.5 * weight } else { (curvature / TAU).sqrt() * exp(stirling) };
        let sign = if mirrored { -1.0 } else { 1.0 };
        (scale > RESOLUTION * centre.abs()).then_some(Self {
            hump,
            centre: sign * centre,
            scale,
            sign,
            factor,
        })
    }

    /// Where half of the hump is an atom, as when all of an arm's rewards were 0.
    pub fn atom(&self) -> Option<f64> {
        let at_end =
            self.hump.mean == 0.0 && !matches!(self.hump.family, Divergence::Gaussian { .. });
        at_end.then_some(-self.sign * f64::INFINITY)
    }

    /// kl from the mean to the point `offset` above the centre, and its derivative.
    #[inline(always)]
    fn divergence<T: Lanes>(&self, offset: T) -> (T, T) {
        let (offset, Hump { family, mean, complement, .. }) = (offset * self.sign, self.hump);
        // Past this the exponentials would overflow, and kl is linear or enormous.
        let near = offset.at_most(300.0);
        match family {
            Divergence::Gaussian { sigma } => {
                let slope = offset * (1.0 / (sigma * sigma));
                (offset * slope * 0.5, slope)
            }
            Divergence::Exponential => {
                let grown = exp_m1((-offset).at_most(300.0));
                (grown + offset, -grown)
            }
            Divergence::Poisson if mean == 0.0 => {
                (exp(near + self.centre), exp(near + self.centre))
            }
            Divergence::Poisson => ((exp_m1(near) - near) * mean, exp_m1(near) * mean),
            Divergence::Bernoulli if mean == 0.0 => {
                let odds = exp(near + self.sign * self.centre);
                (ln_1p(odds) + (offset - near), odds / (odds + 1.0))
            }
            Divergence::Bernoulli => {
                let grown = exp_m1(near) * mean;
                (ln_1p(grown) + (offset - near) - offset * mean, grown * complement / (grown + 1.0))
            }
        }
    }

    /// None where the closed form loses nothing.
    pub fn series(&self) -> Option<Series> {
        let Hump { family, mean, complement, .. } = self.hump;
        // In each family, kl″ is a quadratic in kl′.
        let (constant, linear, square) = match family {
            Divergence::Gaussian { .. } => return None,
            _ if self.scale > SERIES_REACH => return None,
            Divergence::Bernoulli => (mean * complement, complement - mean, -1.0),
            Divergence::Poisson => (mean, 1.0, 0.0),
            Divergence::Exponential => (1.0, -1.0, 0.0),
        };
        let mut slope = [constant; SERIES_TERMS];
        for k in 1..SERIES_TERMS {
            let squared: f64 = (1..k).map(|j| slope[j - 1] * slope[k - 1 - j]).sum();
            slope[k] = (linear * slope[k - 1] + square * squared) / (k + 1) as f64;
        }
        Some(Series { divergence: std::array::from_fn(|k| slope[k] / (k + 2) as f64), slope })
    }

    #[inline(always)]
    pub fn at<T: Lanes>(&self, offset: T, series: Option<&Series>) -> T {
        let square = offset * offset;
        let (divergence, slope) = match series {
            Some(series) if !(-square).any_below(-SERIES_REACH * SERIES_REACH) => {
                let offset = offset * self.sign;
                (
                    square * polynomial(offset, &series.divergence),
                    offset * polynomial(offset, &series.slope),
                )
            }
            _ => self.divergence(offset),
        };
        let bell = exp(-divergence * self.hump.weight) * self.factor;
        if self.hump.notched { bell * slope.if_below(0.0, -slope, slope) } else { bell }
    }

    /// The coordinate above which the exponent is `negligible` or more.
    pub fn top(&self, negligible: f64) -> f64 {
        if self.atom() == Some(f64::INFINITY) {
            return self.centre + negligible;
        }
        self.tail(1.0, negligible)
    }

    /// The coordinate below which nothing is left of the density.
    pub fn bottom(&self, negligible: f64) -> f64 {
        if self.atom() == Some(f64::NEG_INFINITY) {
            return self.centre - negligible;
        }
        self.tail(-1.0, negligible)
    }

    fn tail(&self, direction: f64, negligible: f64) -> f64 {
        let mut offset = direction * 4.0 * self.scale;
        while self.divergence(offset).0 * self.hump.weight < negligible && offset.abs() < 1e300 {
            offset *= 1.42;
        }
        self.centre + offset
    }

    /// The widest panel down from `y` over which the density is close to a polynomial.
    pub fn panel_width(&self, y: f64) -> f64 {
        let distance = (y - self.centre).abs();
        let width = (2.0 * self.scale).max(0.5 * distance);
        match self.hump.family {
            Divergence::Gaussian { .. } => width,
            // Exponentials of y turn over a unit or two, anywhere near the centre.
            _ => width.min((0.5 * distance - 20.0).max(2.0)),
        }
    }
}

//! Where to count rewards from, so that their sums keep their digits.

/// Rewards within so many scales of zero are counted from zero.
const NEAR: f64 = 8.0;
/// This share of the level leaves half of the digits to the origin, and half to the sums.
const UNKNOWN_SCALE: f64 = 1e-9;

/// A number with few binary digits, within some scales of `level`, to subtract from rewards.
///
/// That is exact, so means that were equal stay equal. A `scale` of zero is one that is not known.
pub fn origin_near(level: f64, scale: f64) -> f64 {
    let scale = if scale > 0.0 { scale } else { UNKNOWN_SCALE * level.abs() };
    let (_, exponent) = libm::frexp(NEAR * scale.max(f64::EPSILON * level.abs()));
    let unit = libm::ldexp(1.0, exponent);
    (level / unit).trunc() * unit + 0.0
}

//! One formula for a number and for a vector of numbers.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Shl, Shr, Sub};
use std::sync::LazyLock;

use fearless_simd::{Level, f64x8, prelude::*, u64x8};

/// The logical width of every vector, whatever the hardware's. Sums depend on it.
pub const WIDTH: usize = 8;

pub type Vector<S> = f64x8<S>;

/// 0 in the first lane, 1 in the second, and so on.
#[inline(always)]
pub fn lane_numbers<S: Simd>(simd: S) -> Vector<S> {
    Vector::simd_from(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])
}

/// The widest instruction set of this CPU, or the one that `MOTSLAB_SIMD` narrows it to.
pub fn simd_level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let widest = Level::new();
        match std::env::var("MOTSLAB_SIMD").as_deref() {
            Ok("baseline") => Level::baseline(),
            #[cfg(target_arch = "x86_64")]
            Ok("avx2") => widest.as_avx2().map_or(widest, Level::Avx2),
            _ => widest,
        }
    });
    *LEVEL
}

/// `f64`, or a vector of them. Both give the same bits for any input but NaN.
#[expect(missing_docs, reason = "the rest are f64's own, lane by lane")]
pub trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    type Bits: Copy
        + Add<u64, Output = Self::Bits>
        + BitAnd<u64, Output = Self::Bits>
        + BitOr<u64, Output = Self::Bits>
        + Shl<u32, Output = Self::Bits>
        + Shr<u32, Output = Self::Bits>;

    /// `value` in every lane.
    fn constant(self, value: f64) -> Self;
    /// The square root.
    fn root(self) -> Self;
    fn bits(self) -> Self::Bits;
    fn of_bits(bits: Self::Bits) -> Self;
    /// `then` where `self < bound`, `otherwise` elsewhere.
    fn if_below(self, bound: f64, then: Self, otherwise: Self) -> Self;

    /// Calls `body`, which for vectors is compiled once and not into every caller.
    fn apart(self, body: impl FnOnce() -> Self) -> Self;
    fn any_below(self, bound: f64) -> bool;
    fn larger(self, other: Self) -> Self;
    fn smaller(self, other: Self) -> Self;
    /// Quicker than [`Self::at_least`] and [`Self::at_most`], but not for NaN.
    fn clipped(self, floor: f64, cap: f64) -> Self;

    #[inline(always)]
    fn at_least(self, bound: f64) -> Self {
        self.if_below(bound, self.constant(bound), self)
    }

    #[inline(always)]
    fn at_most(self, bound: f64) -> Self {
        self.if_below(bound, self, self.constant(bound))
    }
}

impl Lanes for f64 {
    type Bits = u64;

    #[inline(always)]
    fn apart(self, body: impl FnOnce() -> f64) -> f64 {
        body()
    }

    #[inline(always)]
    fn constant(self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.to_bits()
    }

    #[inline(always)]
    fn of_bits(bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    #[inline(always)]
    fn if_below(self, bound: f64, then: f64, otherwise: f64) -> f64 {
        if self < bound { then } else { otherwise }
    }

    #[inline(always)]
    fn any_below(self, bound: f64) -> bool {
        self < bound
    }

    #[inline(always)]
    fn larger(self, other: Self) -> Self {
        self.at_least(other)
    }

    #[inline(always)]
    fn smaller(self, other: Self) -> Self {
        self.at_most(other)
    }

    #[inline(always)]
    fn clipped(self, floor: f64, cap: f64) -> Self {
        self.at_least(floor).at_most(cap)
    }
}

impl<S: Simd> Lanes for Vector<S> {
    type Bits = u64x8<S>;

    #[inline(never)]
    fn apart(self, body: impl FnOnce() -> Self) -> Self {
        self.simd.vectorize(body)
    }

    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::splat(self.simd, value)
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn bits(self) -> u64x8<S> {
        self.bitcast()
    }

    #[inline(always)]
    fn of_bits(bits: u64x8<S>) -> Self {
        bits.bitcast()
    }

    #[inline(always)]
    fn if_below(self, bound: f64, then: Self, otherwise: Self) -> Self {
        self.simd_lt(bound).select(then, otherwise)
    }

    #[inline(always)]
    fn any_below(self, bound: f64) -> bool {
        self.simd_lt(bound).any_true()
    }

    #[inline(always)]
    fn larger(self, other: Self) -> Self {
        self.simd_lt(other).select(other, self)
    }

    #[inline(always)]
    fn smaller(self, other: Self) -> Self {
        self.simd_lt(other).select(self, other)
    }

    #[inline(always)]
    fn clipped(self, floor: f64, cap: f64) -> Self {
        self.max(floor).min(cap)
    }
}

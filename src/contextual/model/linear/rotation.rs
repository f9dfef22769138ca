//! One step of Gentleman's (1973) square-root-free Givens update.
//!
//! The precision matrix λI + Σxxᵀ is kept as UᵀDU, with U unit upper triangular, and the rewards as
//! one more column z of U, so that the mean θ solves Uθ = z. Nothing is ever subtracted from D, so
//! the matrix stays positive definite however the features are scaled or repeated.

use fearless_simd::prelude::*;

use crate::contextual::weight_matrix::Cell;
use crate::math::{Lanes, Vector};

/// How a new row turns one row of U.
#[derive(Clone, Copy)]
pub struct Rotation<T> {
    /// What is left of the new row's feature after the rows above.
    pub pivot: T,
    pub keep: T,
    pub take: T,
}

impl<T: Lanes> Rotation<T> {
    /// Shrinks `variance`, an entry of D⁻¹, and adds to `spread`, which runs from 1 to 1 + xᵀA⁻¹x.
    #[inline(always)]
    pub fn new(pivot: T, variance: &mut T, spread: &mut T) -> Self {
        let (before, gain) = (*spread, pivot * *variance);
        *spread = before + gain * pivot;
        let inverse = pivot.constant(1.0) / *spread;
        let keep = before * inverse;
        *variance = *variance * keep;
        Self { pivot, keep, take: gain * inverse }
    }
}

impl Rotation<f64> {
    #[inline(always)]
    pub fn in_every_lane<S: Simd>(self, simd: S) -> Rotation<Vector<S>> {
        Rotation {
            pivot: Vector::splat(simd, self.pivot),
            keep: Vector::splat(simd, self.keep),
            take: Vector::splat(simd, self.take),
        }
    }
}

impl<S: Simd> Rotation<Vector<S>> {
    /// Turns entries of U, and returns what is left of the new row's entries in those columns.
    #[inline(always)]
    pub fn turn(&self, entries: &mut Cell, rest: Vector<S>) -> Vector<S> {
        let old = entries.load(rest.simd);
        entries.0 = *(self.keep * old + self.take * rest);
        rest - self.pivot * old
    }
}

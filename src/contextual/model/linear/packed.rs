//! The regressions of eight arms, one in each lane: the quick layout for few features.

use fearless_simd::prelude::*;

use super::rotation::Rotation;
use crate::contextual::weight_matrix::Cell;
use crate::math::{Vector, WIDTH, lane_numbers};

/// Beyond this, skipping the arms that cannot win saves more than the lanes do.
pub const MOST_FEATURES: usize = 24;

/// Runs `$body` for each `$k` below `$count`, with the array of its `$earlier` values. Unrolled like
/// this, one copy of the code serves every size, and those values stay in registers.
macro_rules! for_each_column {
    ($k:ident < $count:expr, $earlier:ident: $kind:ty, $body:block) => {
        for_each_column!($k, $count, $earlier, $kind, $body, [] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23)
    };
    ($k:ident, $count:expr, $earlier:ident, $kind:ty, $body:block, [$($done:ident)*] $next:literal $($rest:literal)*) => {
        if $next < $count {
            let value = {
                const $k: usize = $next;
                let $earlier: [$kind; $next] = [$($done),*];
                $body
            };
            for_each_column!($k, $count, $earlier, $kind, $body, [$($done)* value] $($rest)*);
        }
    };
    ($k:ident, $count:expr, $earlier:ident, $kind:ty, $body:block, [$($done:ident)*]) => {
        $(let _ = $done;)*
    };
}

#[derive(Clone)]
pub struct Packed {
    /// For each feature k: its entry of D⁻¹, its entry of z, and the k entries of its column of U.
    cells: Vec<Cell>,
}

const fn start(k: usize) -> usize {
    k * (k + 3) / 2
}

#[allow(unused_assignments, reason = "the last unrolled column has none to pass on to")]
impl Packed {
    pub fn new(features: usize, ridge: f64) -> Self {
        let mut cells = vec![Cell::default(); start(features)];
        (0..features).for_each(|k| cells[start(k)] = Cell([1.0 / ridge; WIDTH]));
        Self { cells }
    }

    /// Visits each group's number, its x·θ and its √(xᵀA⁻¹x).
    #[inline(always)]
    pub fn each_moments<S: Simd>(
        simd: S,
        groups: &[Self],
        x: &[f64],
        mut visit: impl FnMut(usize, Vector<S>, Vector<S>),
    ) {
        // One group's arithmetic is a single chain, so two take hardly longer.
        let (pairs, odd) = groups.as_chunks::<2>();
        for (place, pair) in pairs.iter().enumerate() {
            let [means, deviations] = Self::moments(simd, pair, x);
            visit(2 * place, means[0], deviations[0]);
            visit(2 * place + 1, means[1], deviations[1]);
        }
        if let [last] = odd {
            let [[mean], [deviation]] = Self::moments(simd, std::array::from_ref(last), x);
            visit(groups.len() - 1, mean, deviation);
        }
    }

    #[inline(never)]
    fn moments<S: Simd, const N: usize>(
        simd: S,
        groups: &[Self; N],
        x: &[f64],
    ) -> [[Vector<S>; N]; 2] {
        let all = groups.each_ref().map(|group| &group.cells[..start(x.len())]);
        simd.vectorize(
            #[inline(always)]
            move || {
                let [mut means, mut variances] = [[Vector::splat(simd, 0.0); N]; 2];
                for_each_column!(K < x.len(), above: [Vector<S>; N], {
                    let mut pivots = [Vector::splat(simd, x[K]); N];
                    for group in 0..N {
                        let cells = &all[group][start(K)..start(K + 1)];
                        for (entry, above) in cells[2..].iter().zip(&above) {
                            pivots[group] -= above[group] * entry.load(simd);
                        }
                        means[group] += pivots[group] * cells[1].load(simd);
                        variances[group] += pivots[group] * cells[0].load(simd) * pivots[group];
                    }
                    pivots
                });
                for variance in &mut variances {
                    *variance = variance.sqrt();
                }
                [means, variances]
            },
        )
    }

    /// The other lanes see a row of zeros and a spread of 1, which leave every bit of them as it is.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, lane: usize, x: &[f64], reward: f64) {
        let all = &mut self.cells[..start(x.len())];
        let (mut spread, zero) = (Vector::splat(simd, 1.0), Vector::splat(simd, 0.0));
        let only = lane_numbers(simd).simd_eq(lane as i32 as f64).select(spread, zero);
        let mut reward = only * reward;
        for_each_column!(K < x.len(), rotations: Rotation<Vector<S>>, {
            let cells = &mut all[start(K)..start(K + 1)];
            let (mut rest, mut variance) = (only * x[K], cells[0].load(simd));
            for (entry, rotation) in cells[2..].iter_mut().zip(&rotations) {
                rest = rotation.turn(entry, rest);
            }
            let rotation = Rotation::new(rest, &mut variance, &mut spread);
            cells[0].0 = *variance;
            reward = rotation.turn(&mut cells[1], reward);
            rotation
        });
    }

    /// One arm's numbers, in the order of the cells.
    pub fn save(&self, lane: usize) -> Vec<f64> {
        self.cells.iter().map(|cell| cell.0[lane]).collect()
    }

    pub fn restore(&mut self, lane: usize, block: &[f64]) {
        self.cells.iter_mut().zip(block).for_each(|(cell, &value)| cell.0[lane] = value);
    }
}

//! One regression, with vectors along the rows of its factor: the layout for many features.

use std::array::from_fn;

use fearless_simd::prelude::*;

use super::rotation::Rotation;
use super::stack::STACK;
use crate::contextual::rows::total;
use crate::contextual::weight_matrix::Cell;
use crate::math::{Column, Vector, WIDTH, lane_numbers};

/// Eight rows of eight columns.
type Tile = [Cell; WIDTH];

/// Repeats `$body` for each lane, so that `$lane` is a constant and its vector stays in a register.
macro_rules! for_each_lane {
    ($lane:ident, $body:block) => { for_each_lane!($lane, $body, 0 1 2 3 4 5 6 7) };
    ($lane:ident, $body:block, $($value:literal)*) => { $({ let $lane: usize = $value; $body })* };
}

/// Columns passed to it have a place for each feature and one for the reward.
#[derive(Clone)]
pub struct Factor {
    features: usize,
    /// D⁻¹. Past the features it is zero, so those rows never change.
    variances: Vec<Cell>,
    /// U with z, in bands of eight rows, from the diagonal on. The diagonal's ones are kept as zeros.
    tiles: Vec<Tile>,
}

impl Factor {
    pub fn new(features: usize, ridge: f64) -> Self {
        let bands = features / WIDTH + 1;
        let prior = |band| Cell(from_fn(|lane| f64::from(band * WIDTH + lane < features) / ridge));
        let tiles = vec![Tile::default(); bands * (bands + 1) / 2];
        Self { features, variances: (0..bands).map(prior).collect(), tiles }
    }

    pub fn features(&self) -> usize {
        self.features
    }

    /// The tiles of one band.
    #[inline(always)]
    fn band(&self, band: usize) -> std::ops::Range<usize> {
        let bands = self.variances.len();
        let start = band * (2 * bands + 1 - band) / 2;
        start..start + bands - band
    }

    /// Returns xᵀA⁻¹x, and leaves D⁻¹U⁻ᵀx in the place of x.
    #[inline(always)]
    pub fn variance<S: Simd>(&self, simd: S, x: &mut Column) -> f64 {
        let mut sum = Vector::splat(simd, 0.0);
        for (band, variances) in self.variances.iter().enumerate() {
            let tiles = &self.tiles[self.band(band)];
            let (mut own, mut pivots) = (Vector::simd_from(simd, x.chunks[band]), [sum; WIDTH]);
            for_each_lane!(lane, {
                pivots[lane] = Vector::splat(simd, own[lane]);
                own -= pivots[lane] * tiles[0][lane].load(simd);
            });
            for (chunk, tile) in x.chunks[band + 1..].iter_mut().zip(&tiles[1..]) {
                let mut rest = Vector::simd_from(simd, *chunk);
                for_each_lane!(lane, { rest -= pivots[lane] * tile[lane].load(simd) });
                *chunk = *rest;
            }
            let gains = own * variances.load(simd);
            x.chunks[band] = *gains;
            sum += gains * own;
        }
        total(*sum)
    }

    /// Adds a row, whose last place holds the reward. It uses up `x`.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, x: &mut Column) {
        let (mut spread, zero) = (1.0, Vector::splat(simd, 0.0));
        for band in 0..self.variances.len() {
            let range = self.band(band);
            let (tiles, variances) = (&mut self.tiles[range], &mut self.variances[band].0);
            let mut own = Vector::simd_from(simd, x.chunks[band]);
            let mut rotations = [Rotation { pivot: zero, keep: zero, take: zero }; WIDTH];
            for_each_lane!(lane, {
                let rotation = Rotation::new(own[lane], &mut variances[lane], &mut spread);
                rotations[lane] = rotation.in_every_lane(simd);
                let right = lane_numbers(simd).simd_gt(lane as f64).select(own, zero);
                own = rotations[lane].turn(&mut tiles[0][lane], right);
            });
            for (chunk, tile) in x.chunks[band + 1..].iter_mut().zip(&mut tiles[1..]) {
                let mut rest = Vector::simd_from(simd, *chunk);
                for_each_lane!(lane, { rest = rotations[lane].turn(&mut tile[lane], rest) });
                *chunk = *rest;
            }
        }
    }

    /// Adds many rows at once, by one Householder reflection a feature. That is as stable as the
    /// rotations, and quicker. `stack` holds the rows' first cells, then their second, and so on.
    #[inline(always)]
    pub fn learn_stack<S: Simd>(&mut self, simd: S, stack: &mut [[Cell; STACK]]) {
        let zero = Vector::splat(simd, 0.0);
        for i in 0..self.features {
            let (band, lane) = (i / WIDTH, i % WIDTH);
            let mut pivots = [zero; STACK];
            for (pivot, cell) in pivots.iter_mut().zip(&stack[band]) {
                *pivot = Vector::splat(simd, cell.0[lane]);
            }
            let variance = &mut self.variances[band].0[lane];
            let keep = 1.0 / (1.0 + *variance * combine(&pivots, &stack[band])[lane]);
            *variance *= keep;
            let (take, root) = (*variance, keep.sqrt());
            let weight = 1.0 / (1.0 + root);
            let mut right = lane_numbers(simd).simd_gt(lane as i32 as f64);
            let range = self.band(band);
            for (cells, tile) in stack[band..].iter_mut().zip(&mut self.tiles[range]) {
                let old = tile[lane].load(simd);
                let new = old * keep + right.select(combine(&pivots, cells), zero) * take;
                let between = (old * root + new) * weight;
                tile[lane].0 = *new;
                for (cell, pivot) in cells.iter_mut().zip(&pivots) {
                    cell.0 = *(cell.load(simd) - *pivot * between);
                }
                right = zero.simd_eq(zero);
            }
        }
    }

    /// Adds `change` to the reward of a row that was learnt before. It uses up `x`.
    #[inline(always)]
    pub fn revise<S: Simd>(&mut self, simd: S, x: &mut Column, change: f64) {
        self.variance(simd, x);
        for i in 0..self.features {
            let tile = self.band(i / WIDTH).end - 1;
            self.tiles[tile][i % WIDTH].0[self.features % WIDTH] += x[i] * change;
        }
    }

    /// Replaces x by U⁻¹(x + `rewards`·z), followed by a zero.
    #[inline(always)]
    pub fn solve<S: Simd>(&self, simd: S, x: &mut Column, rewards: f64) {
        x[self.features] = -rewards;
        for band in (0..self.variances.len()).rev() {
            let tiles = &self.tiles[self.band(band)];
            let mut known = [Vector::splat(simd, 0.0); WIDTH];
            for (chunk, tile) in x.chunks[band + 1..].iter().zip(&tiles[1..]).rev() {
                let solved = Vector::simd_from(simd, *chunk);
                for_each_lane!(lane, { known[lane] += tile[lane].load(simd) * solved });
            }
            let mut own = x.chunks[band];
            for_each_lane!(step, {
                let lane = WIDTH - 1 - step;
                own[lane] -= total(*known[lane]);
                for other in (lane + 1..WIDTH).rev() {
                    own[lane] -= tiles[0][lane].0[other] * own[other];
                }
            });
            x.chunks[band] = own;
        }
        x[self.features] = 0.0;
    }

    /// Row `i` of A⁻¹, in `x`.
    #[inline(always)]
    pub fn covariances<S: Simd>(&self, simd: S, i: usize, x: &mut Column) {
        x.fill(0.0);
        x[i] = 1.0;
        self.variance(simd, x);
        self.solve(simd, x, 0.0);
    }

    /// An entry of D⁻¹, by which a draw scales one of its independent noises.
    #[inline(always)]
    pub fn pivot_variance(&self, i: usize) -> f64 {
        self.variances[i / WIDTH].0[i % WIDTH]
    }

    /// The tile, row and lane of feature `k`'s entry of z, and then of its column of U.
    fn column(&self, k: usize) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let bands = self.variances.len();
        let place = move |(i, k): (usize, usize)| {
            let band = i / WIDTH;
            (band * (2 * bands - 1 - band) / 2 + k / WIDTH, i % WIDTH, k % WIDTH)
        };
        std::iter::once((k, self.features)).chain((0..k).map(move |i| (i, k))).map(place)
    }

    /// For each feature: its entry of D⁻¹, its entry of z, and its column of U above the diagonal.
    pub fn save(&self) -> Vec<f64> {
        let mut block = Vec::with_capacity(self.features * (self.features + 3) / 2);
        for k in 0..self.features {
            block.push(self.pivot_variance(k));
            block.extend(self.column(k).map(|(tile, row, lane)| self.tiles[tile][row].0[lane]));
        }
        block
    }

    pub fn restored(features: usize, block: &[f64]) -> Self {
        let mut factor = Self::new(features, 1.0);
        for k in 0..features {
            let numbers = &block[k * (k + 3) / 2..];
            factor.variances[k / WIDTH].0[k % WIDTH] = numbers[0];
            for ((tile, row, lane), &value) in factor.column(k).zip(&numbers[1..]) {
                factor.tiles[tile][row].0[lane] = value;
            }
        }
        factor
    }
}

/// Σ weightᵢ·cellᵢ, in four chains that run side by side.
#[inline(always)]
fn combine<S: Simd>(weights: &[Vector<S>; STACK], cells: &[Cell; STACK]) -> Vector<S> {
    let simd = weights[0].simd;
    let mut sums = [weights[0]; 4];
    for i in 0..STACK {
        let term = weights[i] * cells[i].load(simd);
        sums[i % 4] = if i < 4 { term } else { sums[i % 4] + term };
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

//! Many weight vectors side by side, so that one pass over a row predicts with all of them.

use fearless_simd::prelude::*;

use super::rows::Row;
use crate::math::{Column, Vector, WIDTH, lane_numbers};
use crate::random::{OneRun, Stream, Vectors};

/// One vector's numbers, on a cache line of their own.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Cell(pub [f64; WIDTH]);

impl Cell {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Vector<S> {
        self.0.simd_into(simd)
    }
}

#[derive(Clone, Debug)]
pub struct WeightMatrix {
    features: usize,
    /// For each group of eight vectors, one cell a feature.
    cells: Vec<Cell>,
}

impl WeightMatrix {
    pub fn new<'a>(features: usize, vectors: impl ExactSizeIterator<Item = &'a [f64]>) -> Self {
        let mut cells = vec![Cell::default(); vectors.len().div_ceil(WIDTH) * features];
        for (place, vector) in vectors.enumerate() {
            for (cell, &weight) in cells[place / WIDTH * features..].iter_mut().zip(vector) {
                cell.0[place % WIDTH] = weight;
            }
        }
        Self { features, cells }
    }

    pub fn bytes(features: usize, vectors: usize) -> f64 {
        size_of::<Cell>() as f64 * vectors.div_ceil(WIDTH) as f64 * features as f64
    }

    /// The product of `row` with the eight vectors of one group.
    #[inline(always)]
    pub fn group<S: Simd>(&self, simd: S, group: usize, row: Row) -> Vector<S> {
        let cells = &self.cells[group * self.features..][..self.features];
        let mut sum = Vector::splat(simd, 0.0);
        match row {
            Row::Dense(values) => {
                for (cell, &value) in cells.iter().zip(values) {
                    sum += cell.load(simd) * value;
                }
            }
            Row::Sparse(indices, values) => {
                for (&index, &value) in indices.iter().zip(values) {
                    sum += cells[index as usize].load(simd) * value;
                }
            }
        }
        sum
    }

    /// The product of `row` with one vector.
    #[inline(always)]
    pub fn single(&self, place: usize, row: Row) -> f64 {
        let cells = &self.cells[place / WIDTH * self.features..];
        let mut sum = 0.0;
        row.each(|index, value| sum += cells[index].0[place % WIDTH] * value);
        sum
    }
}

/// Independent normals with this deviation. The padding gets arbitrary numbers.
#[inline(always)]
pub fn fill_normal<S: Simd>(simd: S, column: &mut Column, deviation: f64, stream: &mut Stream) {
    let len = column.len();
    for (place, chunk) in column.chunks.iter_mut().enumerate() {
        let count = WIDTH.min(len - place * WIDTH);
        *chunk = *(OneRun { reached: None, simd, stream, count }.normal() * deviation);
    }
}

/// Stores a group's values, and leaves the column's padding at −∞.
#[inline(always)]
pub fn store_scores<S: Simd>(scores: &mut Column, group: usize, values: Vector<S>) {
    let simd = values.simd;
    let used = lane_numbers(simd).simd_lt((scores.len() - group * WIDTH) as i32 as f64);
    scores.chunks[group] = *used.select(values, Vector::splat(simd, f64::NEG_INFINITY));
}

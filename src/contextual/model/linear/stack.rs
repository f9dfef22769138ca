//! Laying out a batch's rows so that a factor can learn many of them at once.

use fearless_simd::dispatch;

use super::dense;
use super::factor::Factor;
use crate::contextual::model::{Observation, Pace};
use crate::contextual::weight_matrix::Cell;
use crate::error::Result;
use crate::math::{Column, simd_level};

/// The rows that [`Factor::learn_stack`] takes at once.
pub const STACK: usize = 16;

pub fn learn_stacks(
    factor: &mut Factor,
    stacks: &[[&Observation; STACK]],
    work: &mut Column,
    pace: Pace,
) -> Result<()> {
    let mut cells = vec![[Cell::default(); STACK]; work.chunks.len()];
    let features = factor.features();
    dispatch!(simd_level(), simd => {
        for stack in stacks {
            for (place, seen) in stack.iter().enumerate() {
                let (whole, rest) = dense(seen.row(), work).as_chunks();
                for (column, chunk) in cells.iter_mut().zip(whole) {
                    column[place].0 = *chunk;
                }
                let last = &mut cells[whole.len()][place].0;
                for (lane, value) in last.iter_mut().enumerate() {
                    *value = rest.get(lane).copied().unwrap_or(0.0);
                }
                last[rest.len()] = seen.reward;
            }
            factor.learn_stack(simd, &mut cells);
            pace(STACK * features * features)?;
        }
        Ok(())
    })
}

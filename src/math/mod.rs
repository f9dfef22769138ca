//! Arithmetic that gives the same bits on every machine and at every vector width.
//!
//! Nothing here calls the system's maths library or fuses a multiply with an add.

mod column;
mod divergence;
mod elementary;
mod lanes;
mod origin;
mod saddle;

pub use column::{Aligned, Column, aligned};
pub use divergence::Divergence;
pub use elementary::{
    exp, exp_m1, exp_m1_near_zero, ln, ln_1p, log_plus, over_root, polynomial, rounded,
};
pub use lanes::{Lanes, Vector, WIDTH, lane_numbers, simd_level};
pub use origin::origin_near;
pub use saddle::{deviance, ln_binomial, ln_poisson, stirling_error};

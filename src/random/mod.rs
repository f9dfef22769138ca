//! Random numbers: one stream per run, and the variates that rewards and scores are built from.

mod blocks;
mod coins;
mod counts;
mod gamma;
mod order;
mod stream;
#[cfg(test)]
mod tests;
mod vectors;
mod ziggurat;

pub use counts::{NEVER, binomial, mean_wait, poisson, rounds_before, whole_rounds};
pub use gamma::StandardGamma;
pub use stream::{Purpose, Stream};
pub use vectors::{EightRuns, OneRun, RunStreams, Vectors};
pub use {counts::multinomial, order::prefix_costs};

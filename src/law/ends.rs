//! Scores in (0, 1) that are too close to an end for a double to tell apart.
//!
//! Rounded, they would tie. They get stand-ins in the same order instead: tiny numbers, and numbers
//! just above 1.

use crate::math::{Lanes, exp, ln};

/// The log odds beyond which a score is replaced.
const LOWEST: f64 = -400.0;
const HIGHEST: f64 = 36.0;
/// e^`LOWEST`, rounded up.
pub const NEAR_ZERO: f64 = 2e-174;
/// The stand-in for 1 itself, above all others.
pub const ONE: f64 = 1.0 + 1e-6;

/// The score with these log odds, or its stand-in.
#[inline(always)]
pub fn of_log_odds<T: Lanes>(log_odds: T) -> T {
    let (one, odds) = (log_odds.constant(1.0), exp(log_odds.clipped(LOWEST, HIGHEST)));
    let low = odds * LOWEST / log_odds.at_most(LOWEST);
    let high = ln(log_odds.at_least(HIGHEST) * (1.0 / HIGHEST)) * 1e-9 + one;
    log_odds.if_below(LOWEST, low, log_odds.if_below(HIGHEST, odds / (odds + one), high))
}

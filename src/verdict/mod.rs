//! Whether a test is over: the rule behind an agent's verdict, and the rules that stop a simulation.

mod boundary;
mod drift;
mod evidence;
mod stop;

pub use boundary::Boundary;
pub use drift::Drift;
pub use evidence::{Evidence, Look, MOST_ARMS, Tally, period_length};
pub use stop::{Referee, Stop, transport_cost};

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use crate::error::{Result, non_negative, require};
use crate::math::exp;

/// An arm that has had no success may yet be about to. So every variance is raised by this many
/// typical successes.
const UNSEEN_SUCCESSES: f64 = 2.0;
/// With more of the recent traffic on one arm, the comparisons almost stand still.
const STARVING_SHARE: f64 = 0.95;

/// An arm's mean reward less the leader's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    /// NaN if the two have never had rewards in the same period.
    pub estimate: f64,
    /// It holds at every look. Its ends are infinite until the rewards have shown a spread.
    pub interval: (f64, f64),
}

/// What a test has shown so far. Arms are known by their places among the agent's.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// Whether the test is over.
    pub done: bool,
    /// Its winner. If it is over without one, no difference is as large as the tolerance.
    pub winner: Option<usize>,
    /// The arm that is ahead; none before any reward.
    pub leader: Option<usize>,
    /// For each arm.
    pub differences: Vec<Difference>,
    /// A bound on the mean reward that keeping the leader is expected to lose; NaN if an arm has not
    /// been compared with it.
    pub expected_loss: f64,
    /// Whether the test is not over, and the policy gives nearly all traffic to one arm.
    pub starved: bool,
}

/// A test that names a wrong winner with chance at most `error`, however often it is asked.
#[derive(Clone, Copy)]
pub struct SequentialTest {
    boundary: Boundary,
    tolerance: f64,
}

impl SequentialTest {
    pub fn new(error: f64, tolerance: f64, arms: usize) -> Result<Self> {
        stop::check_error(error)?;
        non_negative("tolerance", tolerance)?;
        require((2..=MOST_ARMS).contains(&arms), "the arms of a test", "from 2 to 100", arms)?;
        Ok(Self { boundary: Boundary::one_sided(error / arms as f64), tolerance })
    }

    /// Any arm that is ahead of all others survives this tournament.
    #[inline]
    fn leader(look: &Look) -> usize {
        (1..look.period.len()).fold(0, |leader, arm| {
            let lead = look.comparison(arm, leader, 0).lead;
            let is_ahead = lead > 0.0 || (lead == 0.0 && look.rewards(arm) > look.rewards(leader));
            if is_ahead { arm } else { leader }
        })
    }

    /// What is added to every variance, when so many rewards were not zero.
    #[inline]
    fn margin(look: &Look, successes: f64) -> f64 {
        UNSEEN_SUCCESSES * look.spread().0 / successes.max(1.0)
    }

    /// None unless the test is over, and then its winner if it has one.
    ///
    /// No arm may be better than the leader by the tolerance. The leader wins if it also beats some
    /// arm, unless it beats none by the tolerance.
    #[inline]
    pub fn outcome(self, look: &Look, successes: f64) -> Option<Option<usize>> {
        let (leader, margin) = (Self::leader(look), Self::margin(look, successes));
        let exceeds = |one, other, bound: f64| {
            (0..look.guesses()).all(|guess| {
                let pair = look.comparison(one, other, guess);
                let variance = pair.variance(look.missing.is_some()) + margin;
                self.boundary.is_crossed(
                    pair.lead - pair.slack - bound * pair.weight,
                    variance,
                    pair.weight,
                )
            })
        };
        let rivals = || (0..look.period.len()).filter(|&arm| arm != leader);
        if !rivals().all(|rival| exceeds(leader, rival, -self.tolerance)) {
            None
        } else if rivals().all(|rival| exceeds(rival, leader, -self.tolerance)) {
            Some(None)
        } else {
            rivals().any(|rival| exceeds(leader, rival, 0.0)).then_some(Some(leader))
        }
    }

    pub fn verdict(self, look: &Look, successes: f64) -> Verdict {
        let (leader, margin) = (Self::leader(look), Self::margin(look, successes));
        let (arms, outcome) = (0..look.period.len(), self.outcome(look, successes));
        let (mut differences, mut expected_loss) = (Vec::new(), 0.0);
        for arm in arms.clone() {
            if arm == leader {
                differences.push(Difference { estimate: 0.0, interval: (0.0, 0.0) });
                continue;
            }
            let (mut estimate, mut interval) = (f64::NAN, (f64::INFINITY, f64::NEG_INFINITY));
            for guess in 0..look.guesses() {
                let pair = look.comparison(arm, leader, guess);
                let (gap, variance) =
                    (pair.lead / pair.weight, pair.variance(look.missing.is_some()) + margin);
                let error = if variance > 0.0 { variance.sqrt() / pair.weight } else { f64::NAN };
                if guess == 0 {
                    (estimate, expected_loss) = (gap, expected_loss + mean_above_zero(gap, error));
                }
                interval = match error.is_finite() {
                    true => {
                        let reach = error * self.boundary.square(pair.weight).sqrt()
                            + pair.slack / pair.weight;
                        (interval.0.min(gap - reach), interval.1.max(gap + reach))
                    }
                    false => (f64::NEG_INFINITY, f64::INFINITY),
                };
            }
            differences.push(Difference { estimate, interval });
        }
        let recent = arms.map(|arm| look.recent_traffic(arm));
        let (most, all) = (recent.clone().fold(0.0, f64::max), recent.sum::<f64>());
        let is_lopsided = most > STARVING_SHARE * all && all >= period_length(2) as f64;
        Verdict {
            done: outcome.is_some(),
            winner: outcome.flatten(),
            leader: (look.rewards(leader) > 0.0).then_some(leader),
            differences,
            expected_loss,
            starved: outcome.is_none() && is_lopsided,
        }
    }
}

/// E max(X, 0) for a normal X.
fn mean_above_zero(mean: f64, deviation: f64) -> f64 {
    let score = mean / deviation;
    let above = 0.5 * libm::erfc(-score * FRAC_1_SQRT_2);
    (deviation * exp(-0.5 * score * score) / TAU.sqrt() + mean * above).abs()
}

//! The rules that end a simulated run, and the referee that applies one.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::{Evidence, SequentialTest, Tally, period_length};
use crate::error::{Result, non_negative, require};
use crate::law::chances::winning_chances;
use crate::law::{Law, Posterior};
use crate::math::{Divergence, Lanes, exp, ln};
use crate::rule::Setting;

/// A rule that ends a run. It looks at every end of a batch, at the rewards that have arrived.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant explains its constants")]
pub enum Stop {
    /// The rule behind [`Agent::verdict`](crate::Agent::verdict).
    #[serde(rename = "SequentialTest")]
    Sequential { error: f64, tolerance: f64 },
    /// Chernoff's rule (Garivier and Kaufmann 2016), with a threshold that is `proved` to name a wrong
    /// arm with chance at most `error`, or with the lower one of the published experiments.
    #[serde(rename = "GLRTest")]
    Glr { error: f64, proved: bool },
    /// Once an arm is the best with a posterior chance above `threshold`, under flat priors.
    #[serde(rename = "PosteriorTest")]
    Posterior { threshold: f64 },
}

pub fn check_error(error: f64) -> Result<()> {
    require((1e-100..=0.5).contains(&error), "error", "above 0 and at most 0.5", error)
}

impl Stop {
    /// Fails if a constant is out of range.
    pub fn check(self) -> Result<()> {
        match self {
            Self::Sequential { error, tolerance } => {
                check_error(error).and(non_negative("tolerance", tolerance))
            }
            Self::Glr { error, .. } => check_error(error),
            Self::Posterior { threshold } => {
                require((0.5..=1.0).contains(&threshold), "threshold", "from 0.5 to 1", threshold)
            }
        }
    }
}

/// The evidence that one arm has a higher mean than a rival, each given as its pulls and its mean:
/// their divergences from their pooled mean. It is 0 unless the arm's mean is the higher.
#[inline(always)]
pub fn transport_cost<T: Lanes>(family: Divergence, (pulls, mean): (T, T), rival: (T, T)) -> T {
    let pooled = rival.1 + (mean - rival.1) * (pulls / (pulls + rival.0));
    let evidence = pulls * family.kl(mean, pooled) + rival.0 * family.kl(rival.1, pooled);
    (rival.1 - mean).if_below(0.0, evidence, mean.constant(0.0))
}

#[derive(Clone, Copy)]
enum Threshold {
    /// ln(t·this).
    Linear(f64),
    /// ln((ln t + 1)·this).
    Stylised(f64),
    /// 6·ln(ln(t/2) + 1) + this.
    Iterated(f64),
}

impl Threshold {
    fn at(self, rewards: f64) -> f64 {
        match self {
            Self::Linear(factor) => ln(rewards * factor),
            Self::Stylised(factor) => ln((ln(rewards) + 1.0) * factor),
            Self::Iterated(constant) => 6.0 * ln(ln(0.5 * rewards) + 1.0) + constant,
        }
    }
}

/// C_exp of Kaufmann and Koolen (2021), for exponential families.
fn calibration(x: f64) -> f64 {
    // The inverse of u − ln u, from 1 up.
    let inverse = |x: f64| (0..200).fold(2.0 * x, |u, _| x + ln(u));
    let (x, z) = (0.5 * (inverse(1.0 + x) + ln(PI * PI / 3.0)), 1.5);
    let is_far = x >= 1.0 / ln(z) + ln(ln(z));
    2.0 * if is_far { exp(1.0 / inverse(x)) * inverse(x) } else { z * (x - ln(ln(z))) }
}

#[derive(Clone)]
enum Judge {
    Sequential(SequentialTest, Evidence),
    /// With the threshold at an earlier look, which is never higher.
    Glr(Divergence, Threshold, f64),
    Posterior(Divergence, f64),
}

/// Applies a rule to one run.
#[derive(Clone)]
pub struct Referee {
    judge: Judge,
    /// The rewards so far; for the sequential test, those of the open period.
    tallies: Vec<Tally>,
    count: f64,
    successes: f64,
    /// The highest posterior chance of being the best, at any look.
    pub peak: f64,
}

impl Referee {
    /// `is_binary` says whether every reward is 0 or 1.
    pub fn new(stop: Stop, setting: &Setting, is_binary: bool) -> Result<Self> {
        stop.check()?;
        require(setting.arms >= 2, "the arms of a test", "at least 2", setting.arms)?;
        let rivals = (setting.arms - 1) as f64;
        let judge = match stop {
            Stop::Sequential { error, tolerance } => {
                let test = SequentialTest::new(error, tolerance, setting.arms)?;
                Judge::Sequential(test, Evidence::default())
            }
            Stop::Glr { error, proved } => {
                let threshold = match (proved, is_binary) {
                    (false, _) => Threshold::Stylised(1.0 / error),
                    (true, true) => Threshold::Linear(2.0 * rivals / error),
                    _ => Threshold::Iterated(2.0 * calibration(0.5 * ln(rivals / error))),
                };
                Judge::Glr(setting.clone().divergence(None, None)?, threshold, 0.0)
            }
            Stop::Posterior { threshold } => {
                Judge::Posterior(setting.clone().divergence(None, None)?, threshold)
            }
        };
        let tallies = vec![Tally::default(); setting.arms];
        Ok(Self { judge, tallies, count: 0.0, successes: 0.0, peak: 0.0 })
    }

    pub fn reads_squares(&self) -> bool {
        matches!(self.judge, Judge::Sequential(..))
    }

    pub fn keeps_peak(&self) -> bool {
        matches!(self.judge, Judge::Posterior(..))
    }

    /// Takes rewards of an arm, of which `successes` are not zero.
    #[inline(always)]
    pub fn observe(
        &mut self,
        arm: usize,
        Tally { count, sum, squares, .. }: Tally,
        successes: f64,
    ) {
        self.tallies[arm].add(count, sum, squares);
        (self.count, self.successes) = (self.count + count, self.successes + successes);
    }

    /// None unless the run is over, and then its winner if it has one.
    #[inline]
    pub fn look(&mut self) -> Result<Option<Option<usize>>> {
        let Self { judge, tallies, count, .. } = self;
        match judge {
            Judge::Sequential(test, evidence) => {
                let outcome = test.outcome(&evidence.look(tallies, None), self.successes);
                if *count >= period_length(tallies.len()) as f64 {
                    evidence.close(tallies, None);
                    tallies.fill(Tally::default());
                    *count = 0.0;
                }
                Ok(outcome)
            }
            Judge::Glr(family, threshold, earlier) => {
                let Some(best) = glr_leader(*family, tallies, *earlier) else { return Ok(None) };
                *earlier = threshold.at(*count);
                Ok(glr_leader(*family, tallies, *earlier).map(|_| Some(best)))
            }
            Judge::Posterior(family, threshold) => {
                let posterior = |tally: &Tally| {
                    let is_proper = tally.count >= Posterior::least_pulls(*family);
                    is_proper.then(|| Posterior::new(*family, tally.count, tally.sum).parts())?
                };
                let Some(laws) = tallies.iter().map(posterior).collect::<Option<Vec<_>>>() else {
                    return Ok(None);
                };
                let chances = winning_chances(&laws)?.into_iter().enumerate();
                let (best, chance) = chances.fold((0, 0.0), |a, b| if b.1 > a.1 { b } else { a });
                self.peak = self.peak.max(chance);
                Ok((chance > *threshold).then_some(Some(best)))
            }
        }
    }
}

/// The arm with the best mean, if its evidence against every other is above `threshold`.
#[inline(always)]
fn glr_leader(family: Divergence, tallies: &[Tally], threshold: f64) -> Option<usize> {
    let is_above = |one: &Tally, other: &Tally| one.sum * other.count > other.sum * one.count;
    let (mut best, mut second) = if is_above(&tallies[1], &tallies[0]) { (1, 0) } else { (0, 1) };
    for (arm, tally) in tallies.iter().enumerate().skip(2) {
        if is_above(tally, &tallies[best]) {
            (best, second) = (arm, best);
        } else if is_above(tally, &tallies[second]) {
            second = arm;
        }
    }
    let arm = |place: usize| (tallies[place].count, tallies[place].sum / tallies[place].count);
    // Between two means the variance is least at an end, which bounds the evidence without a logarithm.
    let ((pulls, high), (rival_pulls, low)) = (arm(best), arm(second));
    let variance = family.variance(high).min(family.variance(low));
    if pulls * rival_pulls * (high - low) * (high - low)
        < 2.0 * threshold * variance * (pulls + rival_pulls)
    {
        return None;
    }
    let is_beaten = |rival| transport_cost(family, arm(best), arm(rival)) > threshold;
    (0..tallies.len()).all(|rival| rival == best || is_beaten(rival)).then_some(best)
}

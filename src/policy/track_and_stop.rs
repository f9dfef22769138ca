use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::math::{Divergence, rounded};
use crate::random::Stream;
use crate::rule::setting::{Family, check_sigma};
use crate::rule::tracking::{Notes, TrackingRule};
use crate::rule::{Arm, Definition, Requirements, RuleVisitor, Setting};

/// Newton's method squares the error, so after a step of this share the weights are good to 10^-8.
const LAST_STEP: f64 = 1e-4;
const MOST_STEPS: usize = 200;
/// Shortfalls are compared to this fraction of a pull, so that the weights' last digits break no tie.
const STEPS_PER_PULL: f64 = 4096.0;

/// The sampling rule of Track-and-Stop (Garivier and Kaufmann 2016), with direct tracking: the least
/// played arm if it has fewer than √t − K/2 pulls, and otherwise the largest t·w − n, where w are the
/// shares that would prove the best arm soonest if the means were true.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrackAndStop {
    /// The family of the rewards; by default the bandit's.
    pub family: Option<Family>,
    /// The scale of Gaussian rewards; by default the bandit's.
    pub sigma: Option<f64>,
}

impl Definition for TrackAndStop {
    fn check(&self) -> Result<()> {
        check_sigma(self.sigma)
    }

    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let family = setting.divergence(self.family, self.sigma)?;
        let rule = Rule { family, best: None, rivals: Vec::new() };
        visitor.tracking(rule, Requirements::of_family(family))
    }
}

/// An arm's note is its selections, answered or not.
type Counted = Arm<Notes<1>>;

fn played(arm: &Counted) -> f64 {
    arm.own.0[0].max(arm.pulls)
}

#[derive(Clone, Copy, Default)]
struct Rival {
    mean: f64,
    /// Its share over the best arm's.
    ratio: f64,
    /// The evidence that one pull of the best arm brings against it, and the slope of that in the ratio.
    evidence: f64,
    slope: f64,
}

#[derive(Clone)]
struct Rule {
    family: Divergence,
    /// The best arm of the last solution, from which the next starts.
    best: Option<usize>,
    /// By arm. The best has the ratio 1, and one without rewards 0.
    rivals: Vec<Rival>,
}

impl Rule {
    /// Sets the ratios at which all rivals yield the same evidence, and Σ kl(m*, u)/kl(m, u) = 1.
    fn solve(&mut self, arms: &[Counted]) {
        let top = arms.iter().map(Arm::mean).fold(f64::NEG_INFINITY, f64::max);
        let holders = || (0..arms.len()).filter(|&arm| arms[arm].mean() == top);
        let best = holders().next().filter(|_| holders().count() == 1);
        let stands = self.best == best && self.rivals.len() == arms.len();
        let is_same =
            |(rival, arm): (&Rival, &Counted)| rival.mean.to_bits() == arm.mean().to_bits();
        if stands && self.rivals.iter().zip(arms).all(is_same) {
            return;
        }
        let second = arms.iter().map(Arm::mean).filter(|&mean| mean < top).fold(f64::MIN, f64::max);
        self.rivals.resize(arms.len(), Rival::default());
        for (rival, mean) in self.rivals.iter_mut().zip(arms.iter().map(Arm::mean)) {
            let closeness = (top - second) / (top - mean);
            rival.ratio = match mean < top && best.is_some() {
                true if stands && rival.ratio > 0.0 => rival.ratio,
                true => (closeness * closeness / (2.0 - closeness * closeness)).max(1e-100),
                false => f64::from(mean == top),
            };
            rival.mean = mean;
        }
        self.best = best;
        if best.is_some() {
            _ = (0..MOST_STEPS).find(|_| self.newton_step(top) < LAST_STEP);
        }
    }

    /// Returns the largest share by which a ratio moved.
    #[inline(always)]
    fn newton_step(&mut self, top: f64) -> f64 {
        let (mut shortfall, mut stiffness) = (1.0, 0.0);
        for rival in self.rivals.iter_mut().filter(|rival| rival.mean < top) {
            let above = (top - rival.mean) / (1.0 + rival.ratio);
            let pooled = rival.mean + above;
            let (own, slope) = (self.family.kl(top, pooled), self.family.kl(rival.mean, pooled));
            (rival.evidence, rival.slope) = (own + rival.ratio * slope, slope);
            // How fast own/slope rises with the evidence.
            let spread = self.family.variance(pooled) * (1.0 + rival.ratio);
            let inverse = 1.0 / slope;
            let rise = above * above * inverse / spread * (rival.evidence * inverse) * inverse;
            shortfall += rise * rival.evidence - own * inverse;
            stiffness += rise;
        }
        let (evidence, mut moved) = (shortfall / stiffness, 0.0_f64);
        for rival in self.rivals.iter_mut().filter(|rival| rival.mean < top && evidence.is_finite())
        {
            let step =
                ((evidence - rival.evidence) / (rival.slope * rival.ratio)).clamp(-0.75, 1.0);
            (rival.ratio, moved) = (rival.ratio * (1.0 + step), moved.max(step.abs()));
        }
        moved
    }
}

impl TrackingRule for Rule {
    type Statistic = Notes<1>;

    #[inline(always)]
    fn priorities(&mut self, arms: &[Counted], priorities: &mut [f64]) {
        let known = || arms.iter().filter(|arm| arm.pulls > 0.0).map(played);
        let rounds: f64 = known().sum();
        let floor = rounds.sqrt() - 0.5 * known().count() as f64;
        if known().any(|played| played < floor) {
            return priorities.iter_mut().zip(arms).for_each(|(place, arm)| *place = -played(arm));
        }
        self.solve(arms);
        let per_ratio = rounds / self.rivals.iter().map(|rival| rival.ratio).sum::<f64>();
        for ((priority, arm), rival) in priorities.iter_mut().zip(arms).zip(&self.rivals) {
            *priority = rounded((per_ratio * rival.ratio - played(arm)) * STEPS_PER_PULL);
        }
    }

    #[inline(always)]
    fn note(&self, arms: &mut [Counted], index: usize, _: &mut Stream) {
        arms[index].own.0[0] = played(&arms[index]) + 1.0;
    }

    fn forget(&mut self) {
        self.rivals.clear();
    }
}

//! What an agent has learnt, for people to read.

use super::{Agent, Book};
use crate::error::{Result, require};
use crate::law::chances::winning_chances;
use crate::law::{Beta, Law, Posterior};
use crate::math::Divergence;
use crate::policy::{Family, Policy};
use crate::rule::{Arm, Requirements, Setting};
use crate::verdict::Boundary;

/// The chance that an arm's interval ever misses its mean on a given side.
const MISS_CHANCE: f64 = 0.025;

/// One arm's evidence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArmReport {
    /// Rewards received; with `missing`, selections.
    pub rewards: u64,
    /// Selections that no update has answered.
    pub pending: u64,
    /// The mean reward; NaN before the first.
    pub mean: f64,
    /// The mean's 95% interval, which holds at every look; NaN where nothing is known of the spread.
    pub interval: (f64, f64),
}

impl Agent {
    /// The evidence on each of [`Self::arms`], under `family` or else the policy's own model.
    pub fn report(&self, family: Option<Family>) -> Result<Vec<ArmReport>> {
        let model = self.model(family)?;
        let report = |((arm, book), &number): ((&Arm, &Book), &usize)| {
            let mean = book.total_from(0.0, arm.pulls) / arm.pulls;
            let interval = match model {
                Some(model) if arm.pulls > 0.0 => {
                    let budget =
                        0.5 * Boundary::one_sided(MISS_CHANCE).square(arm.pulls) / arm.pulls;
                    (model.lower(mean, budget), model.upper(mean, budget))
                }
                _ => (f64::NAN, f64::NAN),
            };
            let pending = self.common.pending[number];
            ArmReport { rewards: arm.pulls as u64, pending, mean, interval }
        };
        Ok(self.active().zip(self.arms()).map(report).collect())
    }

    /// The posterior chance that each of [`Self::arms`] has the best mean, under `family` or else the
    /// policy's own model and prior. An arm without rewards gets 1/K.
    pub fn best_probabilities(&self, family: Option<Family>) -> Result<Vec<f64>> {
        let (model, count) = (self.model(family)?, self.common.roster.active());
        let origin = self.origin().unwrap_or(0.0);
        let posteriors: Vec<_> =
            (0..count).map(|place| self.posterior(model?, place, origin)?.parts()).collect();
        let known: Vec<_> = posteriors.iter().flatten().copied().collect();
        let mut chances = winning_chances(&known)?.into_iter();
        let share = |posterior: &Option<_>| match posterior.and_then(|_| chances.next()) {
            Some(chance) => chance * known.len() as f64 / count as f64,
            None => 1.0 / count as f64,
        };
        Ok(posteriors.iter().map(share).collect())
    }

    /// A Gaussian one is for the mean less `origin`.
    fn posterior(&self, model: Divergence, place: usize, origin: f64) -> Option<Posterior> {
        let origin = if let Divergence::Gaussian { .. } = model { origin } else { 0.0 };
        let pulls = Some(self.state.arms[place].pulls).filter(|&pulls| pulls > 0.0)?;
        let total = self.state.books[place].total_from(origin, pulls);
        let total = if model == Divergence::Bernoulli { total.clamp(0.0, pulls) } else { total };
        match (self.state.policy.innermost(), model) {
            (Policy::BetaTs(policy), Divergence::Bernoulli) => {
                let (a, b) =
                    policy.prior[self.common.roster.number(place).min(policy.prior.len() - 1)];
                Some(Posterior::Beta(Beta::new(a + total, b + (pulls - total))))
            }
            (Policy::GaussianTs(policy), Divergence::Gaussian { sigma })
                if policy.prior.is_some() =>
            {
                let (mean, deviation) = policy.prior?;
                let weight = (sigma / deviation) * (sigma / deviation);
                Some(Posterior::new(model, weight + pulls, weight * (mean - origin) + total))
            }
            _ => (pulls >= Posterior::least_pulls(model))
                .then(|| Posterior::new(model, pulls, total)),
        }
    }

    /// Without a scale from the policy, Gaussian rewards get the pooled one of those seen singly.
    fn model(&self, family: Option<Family>) -> Result<Option<Divergence>> {
        let arms = || self.active().filter(|(arm, _)| arm.pulls > 0.0);
        let singles = || {
            arms().map(|(arm, book)| {
                (arm.pulls - book.summed.0, book.total - book.summed.1, book.squares)
            })
        };
        // Then the variance is at most m(1 − m), so the Bernoulli model errs on the safe side.
        let looks_unit = || {
            arms().all(|(arm, book)| {
                let book = book.moved_to(0.0, arm.pulls);
                book.squares <= book.total - book.summed.1 + 1e-9 * arm.pulls
                    && (0.0..=arm.pulls).contains(&book.total)
            })
        };
        match (family, self.state.built.needs.model) {
            (None, own @ Some(_))
            | (Some(Family::Gaussian), own @ Some(Divergence::Gaussian { .. })) => Ok(own),
            (None, None) if looks_unit() => Ok(Some(Divergence::Bernoulli)),
            (None | Some(Family::Gaussian), _) => {
                let seen = || singles().filter(|&(count, ..)| count > 0.0);
                let freedom: f64 = seen().map(|(count, ..)| count - 1.0).sum();
                let scatter: f64 =
                    seen().map(|(count, total, squares)| squares - total * total / count).sum();
                let squares: f64 = seen().map(|(.., squares)| squares).sum();
                let known = freedom > 0.0 && scatter > 1e-14 * squares;
                Ok(known.then(|| Divergence::Gaussian { sigma: (scatter / freedom).sqrt() }))
            }
            (Some(_), _) => {
                let model = Setting::new(1, None, None, None).divergence(family, None)?;
                let range = Requirements::of_family(model).range;
                for (arm, book) in arms() {
                    let mean = book.total_from(0.0, arm.pulls) / arm.pulls;
                    require(
                        (range.0..=range.1).contains(&mean),
                        "each mean",
                        "one that the family can have",
                        mean,
                    )?;
                }
                Ok(Some(model))
            }
        }
    }
}

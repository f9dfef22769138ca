//! One round of a policy: the same code in simulation, in replay and live.

use serde::{Deserialize, Serialize};

use super::model::{Model, Need};
use super::prior::Blueprint;
use super::rows::{Rows, Shape, total};
use crate::agent::Choice;
use crate::choose::{in_proportion, largest, mixed_arm};
use crate::error::Result;
use crate::math::Column;
use crate::random::Stream;
use crate::rule::Mixing;

/// How a model's numbers become an arm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// The best arm of a posterior draw.
    Thompson,
    /// The best prediction.
    Greedy,
    /// Like `Greedy`, after a uniform round that opens epoch ℓ, for ⌈stretch·√(ℓ/(K·size))⌉ rounds.
    Epochs { stretch: f64, size: f64 },
    /// Chances that fall with the predicted loss times this·√t.
    SquareCb(f64),
    /// Chances that follow the experts' advice, mixed with this uniform share.
    Exp4(f64),
}

impl Rule {
    /// Whether what a reward teaches depends on how its arm came to be chosen.
    pub fn remembers_choices(self) -> bool {
        matches!(self, Self::Epochs { .. } | Self::Exp4(_))
    }
}

/// A policy that is checked against a problem.
#[derive(Clone)]
pub struct Setup {
    pub shape: Shape,
    pub rule: Rule,
    pub mixing: Mixing,
    pub blueprint: Blueprint,
}

impl Setup {
    pub fn start(&self) -> Result<Learner> {
        let mut learner = Learner {
            model: self.blueprint.maker.0()?,
            rule: self.rule,
            mixing: self.mixing,
            clock: Clock::default(),
            scores: Column::filled(0, 0.0),
            chances: Column::filled(0, 0.0),
        };
        learner.set_arms(self.shape.arms)?;
        Ok(learner)
    }

    /// Roughly the arithmetic of a round whose rows have so many entries.
    pub fn steps(&self, entries: usize) -> usize {
        let (fixed, per_entry) = self.blueprint.steps;
        (fixed + 20 * self.shape.arms + 100).saturating_add(per_entry.saturating_mul(entries))
    }

    /// The same for learning from one reward, which seldom involves the other arms.
    pub fn learning_steps(&self, entries: usize) -> usize {
        self.steps(entries) / if self.blueprint.reads_all_rows { 1 } else { self.shape.arms } + 100
    }

    /// The memory of one learner.
    pub fn bytes(&self) -> f64 {
        self.blueprint.bytes + 64.0 * self.shape.arms as f64
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    /// The rounds played, and the uniform ones that opened epochs. Live, a round counts once its
    /// reward is received.
    pub rounds: u64,
    pub epochs: u64,
    /// The greedy rounds left in this epoch.
    greedy_left: u64,
}

/// In its methods, `offered` marks the arms that may be chosen, and is empty if all may.
#[derive(Clone)]
pub struct Learner {
    pub model: Box<dyn Model>,
    pub rule: Rule,
    mixing: Mixing,
    pub clock: Clock,
    pub scores: Column,
    pub chances: Column,
}

impl Learner {
    pub fn set_arms(&mut self, arms: usize) -> Result<()> {
        self.model.set_arms(arms)?;
        self.scores = Column::filled(arms, f64::NEG_INFINITY);
        self.chances = Column::filled(arms, 0.0);
        Ok(())
    }

    /// The chance that the coming round is uniformly random, apart from the rule.
    #[inline(always)]
    pub fn uniform_share(&self) -> f64 {
        match self.rule {
            Rule::Epochs { .. } => f64::from(self.clock.greedy_left == 0),
            _ => self.mixing.at(self.clock.rounds as i64 as f64 + 1.0),
        }
    }

    /// An arm for the coming round. Only [`Self::advance`] counts that round as played.
    #[inline(always)]
    pub fn choose(&mut self, context: Rows, stream: &mut Stream) -> Result<Choice> {
        match mixed_arm(self.uniform_share(), self.scores.len(), stream) {
            Some(arm) => {
                Ok(Choice { place: arm, propensity: Some(1.0 / self.scores.len() as f64) })
            }
            None => self.choose_by_rule(context, &[], stream),
        }
    }

    #[inline(always)]
    pub fn choose_by_rule(
        &mut self,
        context: Rows,
        offered: &[bool],
        stream: &mut Stream,
    ) -> Result<Choice> {
        if let Rule::SquareCb(_) | Rule::Exp4(_) = self.rule {
            self.weigh(context, offered)?;
            let arm = in_proportion(&self.chances, stream);
            return Ok(Choice { place: arm, propensity: Some(self.chances[arm]) });
        }
        let need = if offered.is_empty() { Need::Best } else { Need::All };
        self.score(context, offered, need, stream)?;
        let arm = largest(&self.scores, stream).min(self.scores.len() - 1);
        Ok(Choice {
            place: arm,
            propensity: (!matches!(self.rule, Rule::Epochs { .. })).then_some(1.0),
        })
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        let opened_epoch = self.pass_round();
        self.count_round(opened_epoch);
    }

    /// Moves on within the epochs, and returns whether the round opened one.
    #[inline(always)]
    pub fn pass_round(&mut self) -> bool {
        let (clock, Rule::Epochs { stretch, size }) = (&mut self.clock, self.rule) else {
            return false;
        };
        let opens = clock.greedy_left == 0;
        clock.greedy_left = clock.greedy_left.checked_sub(1).unwrap_or_else(|| {
            // Under one root, so that a whole length is not rounded up to the next.
            let epoch = clock.epochs as f64 + 1.0;
            (stretch * stretch * epoch / (self.scores.len() as f64 * size)).sqrt().ceil() as u64
        });
        opens
    }

    #[inline(always)]
    pub fn count_round(&mut self, opened_epoch: bool) {
        self.clock.rounds = self.clock.rounds.saturating_add(1);
        self.clock.epochs = self.clock.epochs.saturating_add(opened_epoch.into());
    }

    /// Fills `scores` with a draw or with predictions, and −∞ for the arms not offered.
    #[inline(always)]
    pub fn score(
        &mut self,
        context: Rows,
        offered: &[bool],
        need: Need,
        stream: &mut Stream,
    ) -> Result<()> {
        match self.rule {
            Rule::Thompson => self.model.draw(context, need, &mut self.scores, stream)?,
            _ => self.model.predict(context, need, &mut self.scores)?,
        }
        bar(&mut self.scores, offered, f64::NEG_INFINITY);
        Ok(())
    }

    /// Fills `chances` for a rule that does not draw from the posterior.
    pub fn weigh(&mut self, context: Rows, offered: &[bool]) -> Result<()> {
        self.model.predict(context, Need::All, &mut self.scores)?;
        bar(&mut self.scores, offered, f64::NEG_INFINITY);
        let (count, arms) = (self.count(offered), self.scores.len() as f64);
        let (scores, chances) = (&*self.scores, &mut self.chances);
        if let Rule::Exp4(gamma) = self.rule {
            for (chance, advice) in chances.iter_mut().zip(scores) {
                *chance = (1.0 - gamma) * advice + gamma / arms;
            }
            bar(chances, offered, 0.0);
            let sum = total(chances.lane_sums());
            chances.iter_mut().for_each(|chance| *chance /= sum);
            return Ok(());
        }
        let rate = match self.rule {
            Rule::SquareCb(gamma) => gamma * (self.clock.rounds as f64 + 1.0).sqrt(),
            _ => f64::INFINITY,
        };
        let top = scores.iter().fold(f64::NEG_INFINITY, |top, &score| top.max(score));
        for (chance, &score) in chances.iter_mut().zip(scores) {
            *chance = if score < top { 1.0 / (count + rate * (top - score)) } else { 0.0 };
        }
        let rest = (1.0 - total(chances.lane_sums())) / self.scores.count_from(top) as f64;
        for (chance, &score) in chances.iter_mut().zip(scores) {
            *chance = if score < top { *chance } else { rest };
        }
        Ok(())
    }

    fn count(&self, offered: &[bool]) -> f64 {
        (self.scores.len() - offered.iter().filter(|&&offered| !offered).count()) as f64
    }
}

#[inline(always)]
fn bar(values: &mut [f64], offered: &[bool], barred: f64) {
    for (value, &offered) in values.iter_mut().zip(offered) {
        *value = if offered { *value } else { barred };
    }
}

//! A policy's rule behind one interface, whichever shape it has.

use super::{Chooser, FastDraws, FastIndices, Joint, Tracking, Weighted, chances_of};
use crate::error::{Error, Result};
use crate::law::Law;
use crate::law::chances::winning_chances;
use crate::random::Stream;
use crate::rule::joint::{JointRule, Pick, WeightedRule};
use crate::rule::tracking::TrackingRule;
use crate::rule::{Arm, IndexRule, Requirements, RuleVisitor, ScoreRule, Statistic};

/// A chooser whose caller holds each arm's statistic as `own` numbers.
pub trait BoxedChooser: Send + Sync {
    /// Takes all arms, with their numbers end to end.
    fn load(&mut self, arms: &[Arm], own: &[f64]);

    fn refresh(&mut self, index: usize, arm: Arm, own: &[f64]);

    /// Adds a reward to the numbers of an arm that has had these totals.
    fn observe(&self, arm: Arm, own: &mut [f64], reward: f64);

    /// An arm, and the chance that it had if the rule weighs rewards by that.
    fn choose(&mut self, round: u64, stream: &mut Stream) -> (usize, f64);

    /// As [`Chooser::note`], which may change the numbers of all arms.
    fn note(&mut self, index: usize, own: &mut [f64], stream: &mut Stream);

    fn batch_costs(&self, arms: usize) -> Option<(f64, f64)>;

    fn standing_chances(&mut self, among: &[usize]) -> Result<Vec<f64>>;
}

/// `among` lists arms that have had their first rewards. Every call starts afresh, so that looking
/// at an agent or saving it changes no later choice.
pub trait BoxedRule: BoxedChooser {
    /// One key per arm of `among`, drawn so that the largest is the rule's choice.
    fn keys(&mut self, among: &[usize], round: u64, stream: &mut Stream) -> Vec<f64>;

    /// The chance of each arm of `among`.
    fn chances(&mut self, among: &[usize], round: u64) -> Result<Vec<f64>>;

    /// For a rule that weighs rewards: readies the next two, which read the chances as they are now.
    fn begin_weighing(&mut self, _round: u64) {}

    /// What a reward that had this chance adds to the weighted sum of its arm.
    fn increment(&self, _index: usize, _reward: f64, _chance: f64) -> f64 {
        0.0
    }

    /// Takes from every arm's weighted sum what so many rewards do.
    fn take_baselines(&mut self, _sums: &mut [f64], _rewards: f64) {}
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    OwnArm,
    /// A choice among some arms then needs the rule built for those alone.
    AllArms,
    WeightedSums,
    /// All arms, with the selections that it is told of.
    Selections,
}

/// A rule made ready for live use.
pub struct Built {
    pub rule: Box<dyn BoxedRule>,
    pub needs: Requirements,
    pub reads: Reads,
    /// The numbers of a new arm's statistic.
    pub blank: Vec<f64>,
}

pub struct Boxed<C: Chooser, R> {
    pub(super) chooser: C,
    rule: R,
    pub(super) arms: Vec<Arm<C::Statistic>>,
}

pub fn built<C: Chooser + 'static, R: 'static>(
    chooser: C,
    rule: R,
    needs: Requirements,
    reads: Reads,
) -> Result<Built>
where
    Boxed<C, R>: BoxedRule,
{
    let blank = C::Statistic::default().numbers().to_vec();
    Ok(Built { rule: Box::new(Boxed { chooser, rule, arms: Vec::new() }), needs, reads, blank })
}

/// Builds the rule for so many arms.
pub struct Builder(pub usize);

impl RuleVisitor for Builder {
    type Output = Built;

    fn scores<R: ScoreRule>(self, rule: R, needs: Requirements) -> Result<Built> {
        built(FastDraws::new(rule.clone(), needs.first_pulls, self.0), rule, needs, Reads::OwnArm)
    }

    fn indices<R: IndexRule>(self, rule: R, needs: Requirements) -> Result<Built> {
        built(FastIndices::new(rule.clone(), self.0), rule, needs, Reads::OwnArm)
    }

    fn joint<R: JointRule>(self, rule: R, needs: Requirements) -> Result<Built> {
        built(Joint::new(rule, self.0), (), needs, Reads::AllArms)
    }

    fn weighted<R: WeightedRule>(self, rule: R, needs: Requirements) -> Result<Built> {
        built(Weighted(Joint::new(rule, self.0)), (), needs, Reads::WeightedSums)
    }

    fn tracking<R: TrackingRule>(self, rule: R, needs: Requirements) -> Result<Built> {
        built(Tracking::new(rule, needs.first_pulls, self.0), (), needs, Reads::Selections)
    }
}

impl<C: Chooser + Send + Sync, R: Send + Sync> BoxedChooser for Boxed<C, R> {
    fn load(&mut self, arms: &[Arm], own: &[f64]) {
        let width = C::Statistic::default().numbers().len();
        let whole =
            |(index, arm): (usize, &Arm)| Arm::of(arm.pulls, arm.sum, &own[index * width..]);
        self.arms = arms.iter().enumerate().map(whole).collect();
        self.chooser.refresh_all(&self.arms);
    }

    fn refresh(&mut self, index: usize, arm: Arm, own: &[f64]) {
        self.arms[index] = Arm::of(arm.pulls, arm.sum, own);
        self.chooser.refresh(&self.arms, index);
    }

    fn observe(&self, arm: Arm, own: &mut [f64], reward: f64) {
        let mut arm = Arm::<C::Statistic>::of(arm.pulls, arm.sum, own);
        arm.observe(reward);
        own.copy_from_slice(arm.own.numbers());
    }

    fn choose(&mut self, round: u64, stream: &mut Stream) -> (usize, f64) {
        self.chooser.forget();
        (self.chooser.choose(&self.arms, round, stream), self.chooser.chance())
    }

    fn note(&mut self, index: usize, own: &mut [f64], stream: &mut Stream) {
        self.chooser.note(&mut self.arms, index, stream);
        let numbers = self.arms.iter_mut().flat_map(|arm| arm.own.numbers());
        own.iter_mut().zip(numbers).for_each(|(place, number)| *place = *number);
    }

    fn batch_costs(&self, arms: usize) -> Option<(f64, f64)> {
        self.chooser.batch_costs(arms)
    }

    fn standing_chances(&mut self, among: &[usize]) -> Result<Vec<f64>> {
        self.chooser.standing_chances(&self.arms, among)
    }
}

impl<R: ScoreRule> BoxedRule for Boxed<FastDraws<R>, R> {
    fn keys(&mut self, among: &[usize], _: u64, stream: &mut Stream) -> Vec<f64> {
        among.iter().map(|&index| self.rule.law(index, &self.arms[index]).draw(stream)).collect()
    }

    fn chances(&mut self, among: &[usize], _: u64) -> Result<Vec<f64>> {
        let laws = among.iter().map(|&index| self.rule.law(index, &self.arms[index]).parts());
        let unknown = || Error::Invalid("this policy's scores have no known density".into());
        winning_chances(&laws.collect::<Option<Vec<_>>>().ok_or_else(unknown)?)
    }
}

impl<R: IndexRule> Boxed<FastIndices<R>, R> {
    fn indices(&self, among: &[usize], round: u64) -> Vec<f64> {
        let time_term = self.rule.time_term_at(round);
        among.iter().map(|&index| self.rule.index_of(&self.arms[index], time_term)).collect()
    }
}

impl<R: IndexRule> BoxedRule for Boxed<FastIndices<R>, R> {
    fn keys(&mut self, among: &[usize], round: u64, _: &mut Stream) -> Vec<f64> {
        self.indices(among, round)
    }

    fn chances(&mut self, among: &[usize], round: u64) -> Result<Vec<f64>> {
        Ok(chances_of(Pick::Largest, self.indices(among, round)))
    }
}

impl<R: JointRule> Joint<R> {
    fn values_afresh(&mut self, among: &[usize], round: u64) -> Vec<f64> {
        self.forget();
        let values = self.values(round);
        among.iter().map(|&index| values[index]).collect()
    }

    fn keys(&mut self, among: &[usize], round: u64, stream: &mut Stream) -> Vec<f64> {
        let mut keys = self.values_afresh(among, round);
        if R::PICK == Pick::InProportion {
            // The first of independent exponential clocks rings in proportion to its rate.
            keys.iter_mut().for_each(|key| *key /= stream.exponential().max(1e-300));
        }
        keys
    }
}

impl<R: JointRule> BoxedRule for Boxed<Joint<R>, ()> {
    fn keys(&mut self, among: &[usize], round: u64, stream: &mut Stream) -> Vec<f64> {
        self.chooser.keys(among, round, stream)
    }

    fn chances(&mut self, among: &[usize], round: u64) -> Result<Vec<f64>> {
        Ok(chances_of(R::PICK, self.chooser.values_afresh(among, round)))
    }
}

impl<R: WeightedRule> BoxedRule for Boxed<Weighted<R>, ()> {
    fn keys(&mut self, among: &[usize], round: u64, stream: &mut Stream) -> Vec<f64> {
        self.chooser.0.keys(among, round, stream)
    }

    fn chances(&mut self, among: &[usize], round: u64) -> Result<Vec<f64>> {
        Ok(chances_of(R::PICK, self.chooser.0.values_afresh(among, round)))
    }

    fn begin_weighing(&mut self, round: u64) {
        if self.chooser.baseline(0).is_some() {
            self.chooser.0.values_afresh(&[], round);
        }
    }

    fn increment(&self, index: usize, reward: f64, chance: f64) -> f64 {
        self.chooser.increment(index, reward, chance)
    }

    fn take_baselines(&mut self, sums: &mut [f64], rewards: f64) {
        self.chooser.take_baselines(sums.iter_mut(), rewards);
    }
}

impl<R: TrackingRule> BoxedRule for Boxed<Tracking<R>, ()> {
    fn keys(&mut self, among: &[usize], _: u64, _: &mut Stream) -> Vec<f64> {
        self.chooser.priorities_afresh(&self.arms, among)
    }

    fn chances(&mut self, among: &[usize], _: u64) -> Result<Vec<f64>> {
        Ok(chances_of(Pick::Largest, self.chooser.priorities_afresh(&self.arms, among)))
    }
}

//! A policy's rule behind one interface, whichever shape it has.

use crate::choose::{Chooser, FastDraws, FastIndices, Joint};
use crate::error::{Error, Result};
use crate::law::Law;
use crate::law::chances::winning_chances;
use crate::random::Stream;
use crate::rule::{Arm, IndexRule, JointRule, Pick, Requirements, RuleVisitor, ScoreRule};

/// `among` lists arms that have had their first rewards.
pub trait BoxedRule: Chooser + Send + Sync {
    /// One key per arm of `among`, drawn so that the largest is the rule's choice.
    fn keys(&mut self, arms: &[Arm], among: &[usize], round: u64, stream: &mut Stream) -> Vec<f64>;

    /// The chance of each arm of `among`.
    fn chances(&mut self, arms: &[Arm], among: &[usize], round: u64) -> Result<Vec<f64>>;

    /// Readies the next two, which read the chances as they are now.
    fn begin_weighing(&mut self, _round: u64) {}

    /// What the played arm's weighted sum gains, before that is divided by the chance it had.
    fn gain(&self, _index: usize, reward: f64) -> f64 {
        reward
    }

    /// Takes from every arm's weighted sum what so many rewards do.
    fn take_baselines(&mut self, _arms: &mut [Arm], _rewards: f64) {}
}

/// A rule made ready for live use.
pub struct Built {
    pub rule: Box<dyn BoxedRule>,
    pub requirements: Requirements,
    /// Values read other arms, so a choice among some needs the rule built for those alone.
    pub is_joint: bool,
    pub weighs_rewards: bool,
}

/// Builds the rule for so many arms.
pub struct Builder(pub usize);

impl RuleVisitor for Builder {
    type Output = Built;

    fn scores<R: ScoreRule>(self, rule: R, requirements: Requirements) -> Result<Built> {
        let rule =
            Box::new(Scores(FastDraws::new(rule.clone(), requirements.first_pulls, self.0), rule));
        Ok(Built { rule, requirements, is_joint: false, weighs_rewards: false })
    }

    fn indices<R: IndexRule>(self, rule: R, requirements: Requirements) -> Result<Built> {
        let rule = Box::new(Indexed(FastIndices::new(rule.clone(), self.0), rule));
        Ok(Built { rule, requirements, is_joint: false, weighs_rewards: false })
    }

    fn joint<R: JointRule>(self, rule: R, requirements: Requirements) -> Result<Built> {
        let rule = Box::new(Jointly(Joint::new(rule, self.0)));
        Ok(Built { rule, requirements, is_joint: true, weighs_rewards: R::WEIGHS_REWARDS })
    }
}

/// Equal shares for the largest keys.
fn shares_of_largest(keys: Vec<f64>) -> Vec<f64> {
    let top = keys.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    in_proportion(keys.into_iter().map(|key| f64::from(u8::from(key == top))).collect())
}

fn in_proportion(weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

macro_rules! choose_with_first_field {
    ($boxed:ident, $rule:ident) => {
        impl<R: $rule> Chooser for $boxed<R> {
            fn refresh(&mut self, arms: &[Arm], index: usize) {
                self.0.refresh(arms, index);
            }

            fn choose(&mut self, arms: &[Arm], round: u64, stream: &mut Stream) -> usize {
                self.0.choose(arms, round, stream)
            }
        }
    };
}

struct Scores<R: ScoreRule>(FastDraws<R>, R);
choose_with_first_field!(Scores, ScoreRule);

impl<R: ScoreRule> BoxedRule for Scores<R> {
    fn keys(&mut self, arms: &[Arm], among: &[usize], _: u64, stream: &mut Stream) -> Vec<f64> {
        among.iter().map(|&index| self.1.law(index, &arms[index]).draw(stream)).collect()
    }

    fn chances(&mut self, arms: &[Arm], among: &[usize], _: u64) -> Result<Vec<f64>> {
        let laws = among.iter().map(|&index| self.1.law(index, &arms[index]).parts());
        let unknown = || Error::Invalid("this policy's scores have no known density".into());
        winning_chances(&laws.collect::<Option<Vec<_>>>().ok_or_else(unknown)?)
    }
}

struct Indexed<R>(FastIndices<R>, R);
choose_with_first_field!(Indexed, IndexRule);

impl<R: IndexRule> Indexed<R> {
    fn indices(&self, arms: &[Arm], among: &[usize], round: u64) -> Vec<f64> {
        let time_term = self.1.time_term_at(round);
        among.iter().map(|&index| self.1.index_of(&arms[index], time_term)).collect()
    }
}

impl<R: IndexRule> BoxedRule for Indexed<R> {
    fn keys(&mut self, arms: &[Arm], among: &[usize], round: u64, _: &mut Stream) -> Vec<f64> {
        self.indices(arms, among, round)
    }

    fn chances(&mut self, arms: &[Arm], among: &[usize], round: u64) -> Result<Vec<f64>> {
        Ok(shares_of_largest(self.indices(arms, among, round)))
    }
}

/// Every call starts afresh, so that looking at an agent or saving it changes no later choice.
struct Jointly<R>(Joint<R>);

impl<R: JointRule> Jointly<R> {
    fn values(&mut self, among: &[usize], round: u64) -> Vec<f64> {
        self.0.forget();
        let values = self.0.values(round);
        among.iter().map(|&index| values[index]).collect()
    }
}

impl<R: JointRule> Chooser for Jointly<R> {
    fn refresh(&mut self, arms: &[Arm], index: usize) {
        self.0.refresh(arms, index);
    }

    fn choose(&mut self, arms: &[Arm], round: u64, stream: &mut Stream) -> usize {
        self.0.forget();
        self.0.choose(arms, round, stream)
    }

    fn chance(&self) -> f64 {
        self.0.chance()
    }
}

impl<R: JointRule> BoxedRule for Jointly<R> {
    fn begin_weighing(&mut self, round: u64) {
        if self.0.has_baselines() {
            self.0.forget();
            self.0.values(round);
        }
    }

    fn gain(&self, index: usize, reward: f64) -> f64 {
        self.0.gain(index, reward)
    }

    fn take_baselines(&mut self, arms: &mut [Arm], rewards: f64) {
        self.0.take_baselines(arms, rewards);
    }

    fn keys(&mut self, _: &[Arm], among: &[usize], round: u64, stream: &mut Stream) -> Vec<f64> {
        let mut keys = self.values(among, round);
        if R::PICK == Pick::InProportion {
            // The first of independent exponential clocks rings in proportion to its rate.
            keys.iter_mut().for_each(|key| *key /= stream.exponential().max(1e-300));
        }
        keys
    }

    fn chances(&mut self, _: &[Arm], among: &[usize], round: u64) -> Result<Vec<f64>> {
        let values = self.values(among, round);
        Ok(match R::PICK {
            Pick::Largest => shares_of_largest(values),
            Pick::InProportion => in_proportion(values),
        })
    }
}

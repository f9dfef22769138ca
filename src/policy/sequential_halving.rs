use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::random::Stream;
use crate::rule::tracking::{Notes, TrackingRule};
use crate::rule::{Arm, Definition, Requirements, RuleVisitor, Setting};

/// Sequential halving (Karnin, Koren and Somekh 2013): ⌈log₂K⌉ phases with equal shares of the
/// horizon. Each plays the surviving arms equally, and keeps the better half by its own rewards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SequentialHalving {}

impl Definition for SequentialHalving {
    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let phases = setting.arms.next_power_of_two().ilog2().max(1);
        let rule = Rule { phase_rounds: setting.horizon()? / f64::from(phases) };
        visitor.tracking(rule, Requirements { first_pulls: 0.0, ..Requirements::default() })
    }
}

/// An arm's notes: the phases that it has lost, its selections in this phase, its pulls and their
/// sum when the phase began, a lot that breaks ties, and the length of a phase. That is fixed at the
/// first selection, since a live agent's horizon doubles.
type Entrant = Arm<Notes<6>>;
const LOST: usize = 0;
const SELECTED: usize = 1;
const PULLS_BEFORE: usize = 2;
const SUM_BEFORE: usize = 3;
const LOT: usize = 4;
const PHASE_ROUNDS: usize = 5;

fn phase_pulls(arm: &Entrant) -> f64 {
    arm.pulls - arm.own.0[PULLS_BEFORE]
}

fn phase_mean(arm: &Entrant) -> f64 {
    (arm.sum - arm.own.0[SUM_BEFORE]) / phase_pulls(arm)
}

/// A live agent can lose its survivors, and then goes back to those that lasted the longest.
fn survivors(arms: &[Entrant]) -> impl Iterator<Item = usize> + Clone {
    let fewest = arms.iter().map(|arm| arm.own.0[LOST]).fold(f64::INFINITY, f64::min);
    (0..arms.len()).filter(move |&arm| arms[arm].own.0[LOST] == fewest)
}

#[derive(Clone)]
struct Rule {
    phase_rounds: f64,
}

impl Rule {
    fn phase_rounds(&self, arms: &[Entrant]) -> f64 {
        let mut noted = arms.iter().map(|arm| arm.own.0[PHASE_ROUNDS]);
        noted.find(|&rounds| rounds > 0.0).unwrap_or(self.phase_rounds)
    }

    /// The better half of the survivors, once all of them have received the phase's rewards.
    fn promoted(&self, arms: &[Entrant]) -> Option<Vec<usize>> {
        let count = survivors(arms).count();
        let due = (self.phase_rounds(arms) / count as f64).floor().max(1.0);
        (count > 1 && survivors(arms).all(|arm| phase_pulls(&arms[arm]) >= due)).then(|| {
            let standing = |&arm: &usize| (phase_mean(&arms[arm]), arms[arm].own.0[LOT]);
            let mut order = Vec::from_iter(survivors(arms));
            order.sort_by(|a, b| standing(b).partial_cmp(&standing(a)).expect("each has rewards"));
            order.truncate(count.div_ceil(2));
            order
        })
    }
}

impl TrackingRule for Rule {
    type Statistic = Notes<6>;

    fn priorities(&mut self, arms: &[Entrant], priorities: &mut [f64]) {
        priorities.fill(f64::NEG_INFINITY);
        match self.promoted(arms) {
            Some(promoted) => promoted.into_iter().for_each(|arm| priorities[arm] = 0.0),
            None => survivors(arms).for_each(|arm| priorities[arm] = -arms[arm].own.0[SELECTED]),
        }
    }

    /// The first selection after a phase begins the next.
    fn note(&self, arms: &mut [Entrant], index: usize, stream: &mut Stream) {
        if let Some(promoted) = self.promoted(arms) {
            arms.iter_mut().for_each(|arm| arm.own.0[LOST] += 1.0);
            for place in promoted {
                let arm = &mut arms[place];
                arm.own.0 =
                    [arm.own.0[LOST] - 1.0, 0.0, arm.pulls, arm.sum, 0.0, arm.own.0[PHASE_ROUNDS]];
            }
        }
        arms[index].own.0[PHASE_ROUNDS] = self.phase_rounds(arms);
        arms[index].own.0[SELECTED] += 1.0;
        arms[index].own.0[LOT] = stream.uniform();
    }

    /// Before a phase's first rewards, a survivor has only its earlier ones.
    fn merit(&self, arms: &[Entrant], index: usize) -> f64 {
        let arm = &arms[index];
        match (arm.own.0[LOST] == 0.0, phase_pulls(arm) > 0.0) {
            (false, _) => f64::NAN,
            (true, true) => phase_mean(arm),
            (true, false) => arm.mean(),
        }
    }
}

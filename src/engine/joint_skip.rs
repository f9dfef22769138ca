//! Skipping for rules that read all arms, given a bound on the chance that the leader loses a round.

use super::run::Run;
use super::schedule::Skipper;
use super::{Mode, Strategy};
use crate::choose::{Chooser, Joint, in_proportion};
use crate::cost;
use crate::random::{NEVER, rounds_before};
use crate::rule::joint::JointRule;

const SHORTEST_WINDOW: u64 = 4;

pub struct JointSkip<R> {
    chooser: Joint<R>,
    strategy: Strategy,
    /// The length of the next window.
    stride: u64,
    /// The rounds to step if no window holds. It doubles with each failure in a row.
    patience: u64,
}

impl<R: JointRule> JointSkip<R> {
    pub fn new(rule: R, arms: usize, strategy: Strategy) -> Self {
        Self { chooser: Joint::new(rule, arms), strategy, stride: SHORTEST_WINDOW, patience: 1 }
    }

    /// Plays a round in which a clock of chance `bound` fired: thins it to the true chance of a loss.
    fn contested_arm(&mut self, run: &mut Run, leader: usize, bound: f64) -> usize {
        let weights = self.chooser.values(run.next_round());
        let others = weights.sum_without(leader);
        let chance = others / (others + weights[leader]);
        debug_assert!(chance <= bound * (1.0 + 1e-6), "{chance} exceeds its bound {bound}");
        if run.stream.uniform() * bound >= chance {
            return leader;
        }
        let mut rivals = weights.clone();
        rivals[leader] = 0.0;
        in_proportion(&rivals, &mut run.stream)
    }
}

impl<R: JointRule> Skipper for JointSkip<R> {
    type Statistic = ();
    type Stepper = Joint<R>;

    #[inline(always)]
    fn stepper(&mut self) -> &mut Joint<R> {
        &mut self.chooser
    }

    fn skip(&mut self, run: &mut Run) -> u64 {
        let leader = self.chooser.last;
        let (most_escape, most_patience) = match self.strategy {
            Strategy::Vector => return NEVER,
            Strategy::Forced { .. } => (0.95, 1),
            _ => (cost::MOST_ESCAPE, cost::MOST_JOINT_PATIENCE),
        };
        let open = run.open_rounds(leader);
        if open == 0 {
            return 1;
        }
        let window = run.window(leader, open.min(self.stride));
        let escape = self.chooser.escape(leader, &window.bounds);
        if escape > most_escape {
            if window.rounds > SHORTEST_WINDOW && !window.frozen {
                self.stride = SHORTEST_WINDOW.max(window.rounds / 4);
                return 0;
            }
            self.patience = (2 * self.patience).min(most_patience);
            return self.patience;
        }
        self.patience = 1;
        run.recorder.enter(Mode::Jump);
        let quiet = rounds_before(escape, &mut run.stream).min(window.rounds);
        if quiet > 0 {
            run.pull(leader, quiet, |arms, index| self.chooser.refresh(arms, index));
        }
        if quiet == window.rounds {
            self.stride = (self.stride + self.stride / 2).min(NEVER);
        } else {
            let arm = self.contested_arm(run, leader, escape);
            run.pull(arm, 1, |arms, index| self.chooser.refresh(arms, index));
            if arm == leader {
                self.stride = SHORTEST_WINDOW.max(self.stride / 2);
            }
        }
        0
    }
}

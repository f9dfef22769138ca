//! Skipping for index policies: the leader is played for as long as its index provably stays on top.

mod merge;

use super::look_ahead::LookAhead;
use super::run::Run;
use super::schedule::Skipper;
use super::{Mode, Strategy};
use crate::choose::{Ceilings, Chooser, FastIndices};
use crate::cost::{self, INDEX_SEARCH, INDEX_STEP};
use crate::random::NEVER;
use crate::rule::{Arm, IndexRule};

/// Single steps that a new leader takes before windows are tried, and where none holds.
const STEPS: u64 = 16;
/// Late rewards to draw one by one before the work is counted.
const MOST_WATCHED: u64 = 4096;

pub struct IndexSkip<R> {
    stepper: FastIndices<R>,
    ceilings: Ceilings<R>,
    /// Each arm's next indices, if they read no time term.
    look_aheads: Vec<LookAhead<f64>>,
    strategy: Strategy,
    /// Whether `ceilings` has seen every reward.
    in_step: bool,
    work: f64,
    pass_cost: f64,
}

impl<R: IndexRule> IndexSkip<R> {
    pub fn new(rule: R, arms: usize, strategy: Strategy) -> Self {
        let (stepper, ceilings) = (FastIndices::new(rule.clone(), arms), Ceilings::new(rule, arms));
        Self {
            stepper,
            ceilings,
            look_aheads: Vec::new(),
            strategy,
            in_step: false,
            work: 0.0,
            pass_cost: cost::index_pass(arms),
        }
    }

    /// Plays `leader`, whose ceiling is withdrawn, for `count` rounds.
    #[inline(always)]
    fn pull(&mut self, run: &mut Run, leader: usize, count: u64) {
        self.pull_arm(run, leader, leader, count);
    }

    #[inline(always)]
    fn pull_arm(&mut self, run: &mut Run, leader: usize, arm: usize, count: u64) {
        self.work += INDEX_STEP;
        run.pull(
            arm,
            count,
            #[inline(always)]
            |arms, index| {
                if index != leader {
                    self.ceilings.refresh(arms, index);
                }
            },
        );
    }

    fn open_rounds(&self, run: &Run, leader: usize) -> u64 {
        run.open_rounds(leader).min(self.ceilings.epoch_end - run.recorder.round)
    }

    /// Steps while the leader's index exceeds `rival`, and returns whether it always did.
    #[inline(always)]
    fn step_above(&mut self, run: &mut Run, leader: usize, rival: f64, rounds: u64) -> bool {
        let (rule, end) = (self.ceilings.rule.clone(), run.recorder.round + rounds);
        let time_term = rule.time_term_at(run.next_round());
        let leads = |arm: &Arm| rule.exceeds(arm.mean(), arm.pulls, time_term, rival);
        while run.recorder.round < end {
            if !leads(&run.arms[leader]) {
                return false;
            } else if let Some((_, count)) = run.arriving().filter(|&(arm, _)| arm == leader) {
                self.work += 4.0 * INDEX_STEP;
                run.pull_watching(leader, leader, count.min(end - run.recorder.round), leads);
            } else {
                self.pull(run, leader, run.frozen_rounds().min(end - run.recorder.round));
            }
        }
        true
    }

    /// Plays the leader while `count` late rewards of another arm arrive. Returns whether it stayed ahead.
    fn watch(&mut self, run: &mut Run, leader: usize, arm: usize, count: u64) -> bool {
        let rule = self.ceilings.rule.clone();
        let rounds = count
            .min(MOST_WATCHED)
            .min(run.unmixed_rounds())
            .min(self.ceilings.epoch_end - run.recorder.round);
        let (start, time_term) =
            (run.recorder.round, rule.time_term_at(run.recorder.round + rounds));
        let own = rule.index_of(&run.arms[leader], rule.time_term_at(run.next_round()));
        if rounds == 0 || self.ceilings.highest_at(&run.arms, time_term) >= own {
            return false;
        }
        let held = run.pull_watching(leader, arm, rounds, |arm| !rule.reaches(arm, time_term, own));
        self.ceilings.refresh(&run.arms, arm);
        self.work +=
            2.0 * INDEX_SEARCH + cost::WATCHED_REWARD * (run.recorder.round - start) as f64;
        held
    }

    /// Plays the leader through windows that grow while they hold and shrink with its margin.
    fn hold(&mut self, run: &mut Run, leader: usize, budget: f64) {
        let rule = self.ceilings.rule.clone();
        let walks = run.walks(leader);
        let mut stride = STEPS.max(run.arms[leader].pulls as u64 / 512);
        while self.work < budget {
            if let Some(arm) = run.mixed_arm_before(self.ceilings.epoch_end) {
                self.pull_arm(run, leader, arm, 1);
                continue;
            }
            if let Some((arm, count)) =
                run.arriving().filter(|&(arm, count)| arm != leader && count > 1)
            {
                if self.watch(run, leader, arm, count) {
                    continue;
                }
                return;
            }
            let window = match self.open_rounds(run, leader).min(stride) {
                0 => return,
                rounds => run.window(leader, rounds),
            };
            self.work += INDEX_SEARCH + 2.0 * self.pass_cost;
            let (arm, rounds) = (run.arms[leader], window.rounds);
            let rival =
                self.ceilings.highest_at(&run.arms, rule.time_term_at(run.recorder.round + rounds));
            let mean = if walks { arm.mean() } else { window.bounds.least_mean };
            let (pulls, time_term) =
                (window.bounds.most_pulls, rule.time_term_at(run.next_round()));
            if rule.exceeds(mean, pulls, time_term, rival) {
                run.recorder.enter(Mode::Jump);
                let played = if walks && rival > f64::NEG_INFINITY {
                    run.pull_while_above(
                        leader,
                        margin(&rule, mean, pulls, time_term, rival),
                        rounds,
                    )
                } else {
                    self.pull(run, leader, rounds);
                    rounds
                };
                run.recorder.enter(Mode::Step);
                self.work += if walks { cost::FIRST_PASSAGE } else { 0.0 };
                stride =
                    if played == rounds { (2 * stride).min(NEVER) } else { STEPS.max(rounds / 4) };
            } else if rounds > STEPS {
                stride = STEPS.max(rounds / 4);
            } else if !self.step_above(run, leader, rival, rounds) {
                return;
            }
        }
    }

    /// Chooses an arm, and stays with it while it provably leads.
    fn lead(&mut self, run: &mut Run, budget: f64) {
        if let Some(arm) = run.mixed_arm() {
            self.work += INDEX_SEARCH;
            return run.pull(arm, 1, |arms, index| self.ceilings.refresh(arms, index));
        }
        let renews = run.recorder.round >= self.ceilings.epoch_end;
        self.work += INDEX_SEARCH
            + 3.0 * self.pass_cost
            + if renews { 3.0 * run.arms.len() as f64 } else { 0.0 };
        let leader = self.ceilings.choose(&run.arms, run.recorder.round + 1, &mut run.stream);
        self.ceilings.withdraw(leader);
        self.pull(run, leader, 1);
        // An arm with most of the pulls may lead by less than the ceilings' slack, yet for long.
        let established = 2.0 * run.arms[leader].pulls > run.recorder.round as f64;
        let steps = self.open_rounds(run, leader).min(STEPS);
        if established || {
            let rival = self.ceilings.highest();
            self.step_above(run, leader, rival, steps)
        } {
            self.hold(run, leader, budget);
        }
        self.ceilings.refresh(&run.arms, leader);
    }
}

/// How far a mean can fall before its index does to `rival`, or less. Rounding must not hide a tie.
#[inline(always)]
fn margin(rule: &impl IndexRule, mean: f64, pulls: f64, time_term: f64, rival: f64) -> f64 {
    let lead = rule.index(mean, pulls, time_term) - rival - 1e-15 * (mean.abs() + rival.abs());
    if rule.additive() {
        return lead;
    }
    let tries = [0.8, 0.4, 0.1].map(|share| share * lead);
    tries
        .into_iter()
        .find(|fall| *fall < mean && rule.exceeds(mean - fall, pulls, time_term, rival))
        .unwrap_or(0.0)
}

impl<R: IndexRule> Skipper for IndexSkip<R> {
    type Statistic = ();
    type Stepper = FastIndices<R>;

    #[inline(always)]
    fn stepper(&mut self) -> &mut Self::Stepper {
        &mut self.stepper
    }

    fn skip(&mut self, run: &mut Run) -> u64 {
        let start = run.recorder.round;
        let merges = self.merges(run);
        let step_cost =
            self.stepper.cost(run.arms.len()).filter(|_| self.strategy.plans() && !merges);
        let step_cost = step_cost.unwrap_or(f64::INFINITY);
        if self.strategy == Strategy::Vector {
            return NEVER;
        } else if !self.in_step && start < cost::EARLY_INDEX_ROUNDS && step_cost < 2.0 * INDEX_STEP
        {
            return cost::EARLY_INDEX_ROUNDS - start;
        }
        if !std::mem::replace(&mut self.in_step, true) {
            self.ceilings.refresh_all(&run.arms);
        }
        let budget = cost::SEARCHES_PER_TRIAL * (INDEX_SEARCH + self.pass_cost);
        self.work = 0.0;
        run.recorder.enter(Mode::Step);
        if merges {
            self.merge(run, cost::TRIALS_PER_LOOK_AHEAD * budget);
        }
        while self.work < budget && run.recorder.rounds_left() > 0 {
            self.lead(run, 2.0 * budget);
        }
        if self.work > (step_cost + INDEX_STEP) * (run.recorder.round - start) as f64 {
            self.in_step = false;
            self.stepper.refresh_all(&run.arms);
            return cost::rounds_after_failed_trial(run.arms.len());
        }
        0
    }
}

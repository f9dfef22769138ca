//! The skip-ahead strategy, for policies that draw an independent score for each arm.
//!
//! `docs/exactness.md` explains why it keeps the distribution of the whole run.

mod blocks;
mod clock;
mod jump;
mod plan;
mod speculation;
mod step;
mod upcoming;

use super::run::Run;
use super::schedule::{Skipper, WORK_PER_REPORT};
use super::{Mode, Strategy};
use crate::choose::{Best, Chooser, FastDraws};
use crate::cost::{self, Costs, LEAST_PATIENCE, SHORTEST_WINDOW};
use crate::law::Law;
use crate::random::NEVER;
use crate::rule::{Arm, ScoreRule};
use blocks::Blocks;
use clock::PoissonClock;
use plan::Planner;
use speculation::Speculation;
use upcoming::UpcomingLaws;

/// How rounds are played under the present plan. Only the regime in use hears of rewards.
#[derive(Clone, Copy, PartialEq)]
enum Regime {
    Stepper,
    Blocks,
    Clock,
    Speculation,
}

pub struct ScoreSkip<R: ScoreRule> {
    rule: R,
    strategy: Strategy,
    regime: Regime,
    stepper: FastDraws<R>,
    blocks: Blocks,
    clock: PoissonClock<R::Law>,
    speculation: Option<Box<Speculation>>,
    upcoming: UpcomingLaws,
    costs: Costs,
    depth: f64,
    /// The length of a window, as a share of the leader's pulls.
    window_share: f64,
    /// The plan lasts until this work is done, or until this round.
    work_left: f64,
    plan_end: u64,
    /// The work left and the round at which the plan began, and what a round would cost without it.
    first_work: f64,
    first_round: u64,
    unplanned_cost: f64,
    /// The most rounds to play without a plan. It doubles each time in a row that none pays.
    patience: u64,
}

impl<R: ScoreRule> ScoreSkip<R> {
    const IS_SCALED: bool = R::Law::NOISE.is_some();

    pub fn new(rule: R, first_pulls: f64, arms: usize, strategy: Strategy) -> Self {
        Self {
            stepper: FastDraws::new(rule.clone(), first_pulls, arms),
            rule,
            strategy,
            regime: Regime::Stepper,
            blocks: Blocks::new(),
            clock: PoissonClock::empty(),
            speculation: None,
            upcoming: UpcomingLaws::new(0),
            costs: Costs::default(),
            depth: 0.0,
            window_share: if strategy.plans() { SHORTEST_WINDOW } else { 1.0 / 16.0 },
            work_left: 0.0,
            plan_end: 0,
            first_work: 0.0,
            first_round: 0,
            unplanned_cost: 0.0,
            patience: LEAST_PATIENCE,
        }
    }

    /// A law that is at most as strong as the leader's throughout a window, and the window's length.
    fn weakest(&self, run: &Run<R::Statistic>, leader: usize, share: f64) -> Option<(R::Law, u64)> {
        if matches!(self.strategy, Strategy::Forced { mode: Mode::Step, .. }) {
            return None;
        }
        let Arm { pulls, sum, .. } = run.arms[leader];
        let arm = &Arm::of(pulls, sum, &[]);
        let frozen = (self.clock.entrants[leader].law, run.frozen_rounds());
        let window = run.window(leader, (share * arm.pulls) as u64);
        let weakest =
            (!window.frozen).then(|| self.rule.weakest(leader, arm, &window.bounds)).flatten();
        weakest.map(|law| (law, window.rounds)).or((frozen.1 > 1).then_some(frozen))
    }

    /// Sets a threshold and returns the regime for it, unless drawing every score costs under `most_cost`.
    fn plan(&mut self, run: &Run<R::Statistic>, most_cost: f64) -> Option<Regime> {
        let arms = run.arms.len();
        if self.regime != Regime::Clock {
            self.clock
                .load(run.arms.iter().enumerate().map(|(index, arm)| self.rule.law(index, arm)));
        }
        let law = &self.clock.entrants[0].law;
        self.costs = Costs::new(law.draw_cost(), law.tail_cost(), arms);
        let leader = plan::leader(&self.clock.entrants);
        let planner = Planner {
            entrants: &self.clock.entrants,
            leader,
            costs: self.costs,
            window: &|share| self.weakest(run, leader, share),
            may_speculate: UpcomingLaws::suit(&self.rule, run),
        };
        let plan = match self.strategy {
            Strategy::Forced { depth, mode } => planner.forced(depth, self.window_share, mode),
            _ => planner.search(self.depth, self.window_share),
        };
        (self.depth, self.window_share) = (plan.depth.clamp(-50.0, 50.0), plan.window_share);
        self.work_left = self.costs.per_plan;
        (self.first_work, self.first_round, self.unplanned_cost) =
            (self.work_left, run.recorder.round, most_cost);
        self.plan_end = run.recorder.round + run.recorder.round / 2 + arms as u64;
        if self.strategy.plans() && plan.cost >= most_cost {
            None
        } else if Self::IS_SCALED && plan.speculates && self.aim(run, leader, &plan) {
            Some(Regime::Speculation)
        } else {
            self.clock.set_threshold(plan.threshold);
            Some(Regime::Clock)
        }
    }

    /// Whether the plan has cost clearly more than none would have, as when laws change faster than it can.
    fn has_failed(&self, run: &Run<R::Statistic>) -> bool {
        let rounds = (run.recorder.round - self.first_round) as i64 as f64;
        let allowed = self.costs.allowance(self.unplanned_cost, rounds);
        self.strategy.plans() && self.first_work - self.work_left > allowed
    }

    /// Chooses how to play the next rounds.
    fn choose_regime(&mut self, run: &Run<R::Statistic>) -> Regime {
        let (round, arms) = (run.recorder.round, run.arms.len());
        let (regime, cost) = if UpcomingLaws::suit(&self.rule, run) && self.blocks.pays() {
            (Regime::Blocks, cost::block_round(arms))
        } else {
            (Regime::Stepper, run.unskipped_cost(self.stepper.cost(arms)))
        };
        let too_early = self.strategy.plans() && cost::is_too_early_to_plan(round, cost);
        let failed = self.regime == Regime::Clock && self.has_failed(run);
        if matches!(self.regime, Regime::Clock | Regime::Speculation) && !failed {
            self.patience = LEAST_PATIENCE;
        }
        if !too_early
            && !failed
            && let Some(planned) = self.plan(run, cost)
        {
            return planned;
        }
        if regime == Regime::Stepper && self.regime != regime {
            self.stepper.refresh_all(&run.arms);
        }
        let rounds = self.costs.rounds_without_plan(cost, round, self.patience);
        (self.work_left, self.plan_end, self.patience) = (f64::MAX, round + rounds, 2 * rounds);
        regime
    }

    /// The arm for a round whose draws above the threshold are in `best`.
    #[inline(always)]
    fn winner(&mut self, run: &mut Run<R::Statistic>, best: &Best) -> usize {
        best.arm().unwrap_or_else(|| {
            // A run of these says that the plan is stale, so they count for more than they cost.
            self.work_left -= 2.0 * self.costs.all_arms;
            self.clock.winner_below(&mut run.stream)
        })
    }

    /// Jumps or steps, whichever the clock allows, until the work falls to `least_work` at most.
    #[inline(always)]
    fn play_on_clock(&mut self, run: &mut Run<R::Statistic>, least_work: f64) {
        match self.lead(run) {
            Some(lead) => self.play_window(run, &lead, least_work),
            None if self.clock.rate() < cost::QUIET_RATE && run.unmixed_rounds() > 0 => {
                self.step_contenders(run)
            }
            None => self.step(run),
        }
        self.work_left -= std::mem::take(&mut self.clock.points) as f64 * self.costs.point;
        if self.has_failed(run) {
            self.plan_end = run.recorder.round;
        }
    }
}

impl<R: ScoreRule> Skipper for ScoreSkip<R> {
    type Statistic = R::Statistic;
    type Stepper = FastDraws<R>;

    #[inline(always)]
    fn stepper(&mut self) -> &mut Self::Stepper {
        &mut self.stepper
    }

    fn skip(&mut self, run: &mut Run<R::Statistic>) -> u64 {
        if self.strategy == Strategy::Vector {
            return NEVER;
        }
        if self.work_left <= 0.0 || run.recorder.round >= self.plan_end {
            self.regime = self.choose_regime(run);
        }
        let (end, least_work) =
            (self.plan_end.min(run.recorder.horizon), (self.work_left - WORK_PER_REPORT).max(0.0));
        match self.regime {
            Regime::Stepper => return end - run.recorder.round,
            Regime::Blocks if Self::IS_SCALED => {
                let (rounds, all) = (end - run.recorder.round, Vec::from_iter(0..run.arms.len()));
                let rounds = rounds.min((WORK_PER_REPORT / cost::block_round(all.len())) as u64);
                self.blocks.play(
                    &self.rule,
                    &mut self.upcoming,
                    run,
                    &all,
                    f64::NEG_INFINITY,
                    rounds,
                );
            }
            regime => {
                while self.work_left > least_work && run.recorder.round < end.min(self.plan_end) {
                    match regime {
                        Regime::Speculation if Self::IS_SCALED => self.speculate(run),
                        _ => self.play_on_clock(run, least_work),
                    }
                }
            }
        }
        0
    }
}

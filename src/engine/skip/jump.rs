//! Jumping over the rounds in which neither a challenger's clock nor the leader's fires.

use super::ScoreSkip;
use super::clock::draw_on;
use super::plan::Plan;
use super::speculation::Speculation;
use crate::cost;
use crate::engine::Mode;
use crate::engine::run::Run;
use crate::law::{Law, Noise, Side};
use crate::random::{mean_wait, whole_rounds};
use crate::rule::{Arm, ScoreRule};

/// A jump expects this many points at most, so that their work is counted in time.
const MOST_POINTS: f64 = 64.0;

/// Rounds in which the only contender's dips under the threshold run on a clock.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    leader: usize,
    last_round: u64,
    /// The clock's chance a round, which bounds the dip envelope's mass, and its mean wait.
    dip_bound: f64,
    dip_wait: f64,
}

impl<R: ScoreRule> ScoreSkip<R> {
    /// Opens a window for jumps, if there is one contender and few rounds are contested.
    pub(super) fn lead(&self, run: &Run<R::Statistic>) -> Option<Lead> {
        let &[leader] = self.clock.contenders.as_slice() else { return None };
        let most_events =
            if self.strategy.plans() { cost::MOST_JUMP_EVENTS } else { f64::INFINITY };
        if self.clock.rate() > most_events {
            return None;
        }
        self.open_window(run, leader, self.clock.threshold)
            .filter(|lead| lead.dip_bound + self.clock.rate() <= most_events)
    }

    fn open_window(&self, run: &Run<R::Statistic>, leader: usize, threshold: f64) -> Option<Lead> {
        let (weakest, rounds) = self.weakest(run, leader, self.window_share)?;
        let dip_bound = weakest.dip_ceiling(threshold);
        (dip_bound <= 0.5).then(|| Lead {
            leader,
            last_round: run.recorder.round + rounds,
            dip_bound,
            dip_wait: mean_wait(dip_bound),
        })
    }

    /// The rounds of the next speculative window and the hazard of the leader's dips, unless that is too high.
    fn speculative_window(
        &self,
        run: &Run<R::Statistic>,
        leader: usize,
        threshold: f64,
    ) -> Option<(u64, f64)> {
        let lead = self.open_window(run, leader, threshold)?;
        let rounds = lead.last_round.min(run.recorder.horizon) - run.recorder.round;
        Some((rounds, 1.0 / lead.dip_wait)).filter(|window| window.1 <= Noise::MOST_HAZARD)
    }

    /// Readies speculative windows for a plan, and returns whether at least one can be played.
    pub(super) fn aim(&mut self, run: &Run<R::Statistic>, leader: usize, plan: &Plan) -> bool {
        let Some((rounds, dips)) = self.speculative_window(run, leader, plan.threshold) else {
            return false;
        };
        let speculation = self.speculation.get_or_insert_with(|| Box::new(Speculation::new()));
        // A point in every window costs nothing, and keeps the rate slots from being tiny.
        let hazard = plan.hazard + dips + 1.0 / rounds as f64;
        speculation.aim(&self.rule, &mut self.upcoming, run, leader, plan.threshold, hazard);
        !speculation.is_stale
    }

    /// Plays one speculative window, or ends the plan.
    pub(super) fn speculate(&mut self, run: &mut Run<R::Statistic>) {
        let aimed = self.speculation.as_ref().filter(|speculation| !speculation.is_stale);
        let window =
            aimed.and_then(|aimed| self.speculative_window(run, aimed.leader, aimed.threshold()));
        let (Some((rounds, dips)), Some(speculation)) = (window, &mut self.speculation) else {
            return self.work_left = 0.0;
        };
        run.recorder.enter(Mode::Speculation);
        let points = speculation.play(&self.rule, &mut self.upcoming, run, rounds, dips);
        self.work_left -= cost::SPECULATION + cost::SPECULATIVE_POINT * points as f64;
    }

    /// Takes note of a reward within a window. The leader stays a contender whatever its law.
    #[inline(always)]
    fn note(&mut self, lead: &Lead, arms: &[Arm<R::Statistic>], index: usize) {
        let law = self.rule.law(index, &arms[index]);
        if index == lead.leader {
            self.clock.entrants[index].law = law;
        } else {
            self.clock.set(index, law);
        }
    }

    #[inline(always)]
    fn pull_in_window(&mut self, run: &mut Run<R::Statistic>, lead: &Lead, arm: usize) {
        run.pull(
            arm,
            1,
            #[inline(always)]
            |arms, index| self.note(lead, arms, index),
        );
    }

    /// The leader's score, if it dips in a round in which its clock fired.
    #[inline(never)]
    fn dip(&self, run: &mut Run<R::Statistic>, lead: &Lead) -> Option<f64> {
        let (law, threshold) = (&self.clock.entrants[lead.leader].law, self.clock.threshold);
        let tail = law.tail(Side::Below, threshold);
        debug_assert!(
            tail.mass <= lead.dip_bound * (1.0 + 1e-6),
            "{tail:?} over {}",
            lead.dip_bound
        );
        if run.stream.uniform() * lead.dip_bound >= tail.mass {
            return None;
        }
        Some(law.propose(Side::Below, &tail, &mut run.stream)).filter(|&score| score <= threshold)
    }

    /// Jumps over the rounds in which no clock fires, and returns the winner of the next, if it is open.
    #[inline(always)]
    fn jump(&mut self, run: &mut Run<R::Statistic>, lead: &Lead) -> Option<usize> {
        let open = run.open_rounds(lead.leader).min(lead.last_round - run.recorder.round);
        // Rate slots outlast a challenger's hazard, so a clock can run long without a challenge.
        let open = open.min(self.clock.rounds_for(MOST_POINTS));
        let before_dip = whole_rounds(run.stream.exponential() * lead.dip_wait);
        let (before_challenge, mut best) =
            self.clock.next_challenge(run.next_round(), open.min(before_dip + 1), &mut run.stream);
        let quiet = before_challenge.min(before_dip);
        run.pull_any(
            lead.leader,
            quiet,
            #[inline(always)]
            |arms, index| self.note(lead, arms, index),
        );
        if quiet == open {
            return None;
        }
        let dip = if quiet == before_dip { self.dip(run, lead) } else { None };
        Some(match (dip, best.arm()) {
            (Some(score), _) => {
                self.clock.entrants[lead.leader].score = score;
                self.winner(run, &best)
            }
            (None, None) => lead.leader,
            (None, Some(_)) => {
                let law = &self.clock.entrants[lead.leader].law;
                let score =
                    draw_on(Side::Above, self.clock.threshold, || law.draw(&mut run.stream));
                best.offer(lead.leader, score, &mut run.stream);
                best.winner()
            }
        })
    }

    /// Jumps until the window ends, another contender appears or the work falls to `least_work`.
    pub(super) fn play_window(
        &mut self,
        run: &mut Run<R::Statistic>,
        lead: &Lead,
        least_work: f64,
    ) {
        run.recorder.enter(Mode::Jump);
        let last_round = lead.last_round.min(run.recorder.horizon);
        while run.recorder.round < last_round
            && self.clock.contenders.len() == 1
            && self.work_left > least_work
        {
            let points = std::mem::take(&mut self.clock.points) as i64 as f64;
            self.work_left -= cost::JUMP + self.costs.tail + points * self.costs.point;
            if let Some(arm) = run.mixed_arm().or_else(
                #[inline(always)]
                || self.jump(run, lead),
            ) {
                self.pull_in_window(run, lead, arm);
            }
        }
        self.clock.review_contenders();
    }
}

//! Leader stepping: one round at a time, at a cost that does not grow with the arms.

use super::ScoreSkip;
use super::clock::PoissonClock;
use super::upcoming::UpcomingLaws;
use crate::choose::Best;
use crate::cost;
use crate::engine::Mode;
use crate::engine::run::Run;
use crate::law::Law;
use crate::random::whole_rounds;
use crate::rule::{Arm, ScoreRule};

/// Rounds to step before looking again for a chance to jump.
const STEPS: u64 = 32;

/// Rounds whose rewards a stepped leader draws in advance.
const AHEAD: usize = 16;

impl<R: ScoreRule> ScoreSkip<R> {
    /// Plays rounds at the cost of the contenders and of the clock's points.
    pub(super) fn step(&mut self, run: &mut Run<R::Statistic>) {
        run.recorder.enter(Mode::Step);
        let rounds = run.recorder.rounds_left().min(STEPS);
        let contenders = self.clock.contenders.len() as f64;
        self.work_left -=
            rounds as f64 * (cost::ROUND + self.costs.tail + contenders * self.costs.draw);
        for _ in 0..rounds {
            let arm = match run.mixed_arm() {
                Some(arm) => arm,
                None => {
                    let time = self.clock.next_point(&mut run.stream);
                    self.contested_arm(run, time)
                }
            };
            self.pull(run, arm);
        }
    }

    /// The winner of the next round, in which the clock's first point is at `time`.
    #[inline(always)]
    fn contested_arm(&mut self, run: &mut Run<R::Statistic>, time: f64) -> usize {
        let mut best = self.clock.challenge(run.next_round(), time, &mut run.stream);
        self.clock.contend(&mut best, &mut run.stream);
        self.winner(run, &best)
    }

    #[inline(always)]
    fn pull(&mut self, run: &mut Run<R::Statistic>, arm: usize) {
        run.pull(
            arm,
            1,
            #[inline(always)]
            |arms, index| self.clock.set(index, self.rule.law(index, &arms[index])),
        );
    }

    /// Plays the contenders alone until the clock's next point, or until a challenger's law changes.
    #[inline(never)]
    pub(super) fn step_contenders(&mut self, run: &mut Run<R::Statistic>) {
        run.recorder.enter(Mode::Step);
        let (start, time) = (run.recorder.round, self.clock.next_point(&mut run.stream));
        let (quiet, open) = (whole_rounds(time), run.unmixed_rounds().min(16 * STEPS));
        let mut disturbed = false;
        while run.recorder.round < start + quiet.min(open) && !disturbed {
            let mut best = Best::above(self.clock.threshold);
            match *self.clock.contenders {
                [_, _, ..] if Self::IS_SCALED && UpcomingLaws::suit(&self.rule, run) => {
                    let rounds = start + quiet.min(open) - run.recorder.round;
                    if self.play_blocks(run, rounds) {
                        continue;
                    }
                }
                [leader]
                    if run.is_prompt()
                        && start + quiet.min(open) - run.recorder.round >= AHEAD as u64 =>
                {
                    if self.step_ahead(run, leader) {
                        continue;
                    }
                }
                _ => self.clock.contend(&mut best, &mut run.stream),
            }
            let arm = self.winner(run, &best);
            run.pull(
                arm,
                1,
                #[inline(always)]
                |arms, index| {
                    let entrant = &mut self.clock.entrants[index];
                    if entrant.contends {
                        entrant.law = self.rule.law(index, &arms[index]);
                    } else {
                        self.clock.set(index, self.rule.law(index, &arms[index]));
                        disturbed = true;
                    }
                },
            );
        }
        let round_cost = cost::ROUND + self.clock.contenders.len() as f64 * self.costs.draw;
        self.work_left -= cost::JUMP + (run.recorder.round - start) as f64 * round_cost;
        if !disturbed && quiet < open {
            let arm = self.contested_arm(run, time - quiet as f64);
            self.pull(run, arm);
        }
        self.clock.review_contenders();
    }

    /// Plays the contenders for `rounds` rounds, or up to one in which all dip and their scores are left
    /// with the clock.
    fn play_blocks(&mut self, run: &mut Run<R::Statistic>, rounds: u64) -> bool {
        let PoissonClock { contenders, entrants, threshold, .. } = &mut self.clock;
        let scores =
            self.blocks.play(&self.rule, &mut self.upcoming, run, contenders, *threshold, rounds);
        for (place, &index) in contenders.iter().enumerate() {
            entrants[index].law = self.rule.law(index, &run.arms[index]);
            entrants[index].score = scores.as_ref().map_or(0.0, |scores| scores[place]);
        }
        run.recorder.enter(Mode::Step);
        scores.is_none()
    }

    /// Plays a sole contender for [`AHEAD`] rounds, or up to one in which its score dips and is left with
    /// the clock. Its rewards, laws and scores each get a loop, as these overlap well within themselves.
    #[inline(always)]
    fn step_ahead(&mut self, run: &mut Run<R::Statistic>, leader: usize) -> bool {
        let (entrant, mut states) = (&mut self.clock.entrants[leader], [Arm::default(); AHEAD]);
        run.foresee(leader, &mut states);
        let mut laws = [entrant.law; AHEAD + 1];
        for (law, state) in laws[1..].iter_mut().zip(&states) {
            *law = self.rule.law(leader, state);
        }
        let mut won = 0;
        while won < AHEAD {
            entrant.score = laws[won].draw(&mut run.stream);
            if entrant.score <= self.clock.threshold {
                break;
            }
            won += 1;
        }
        entrant.law = laws[won];
        if won > 0 {
            run.fulfil(leader, won as u64, states[won - 1]);
        }
        won == AHEAD
    }
}

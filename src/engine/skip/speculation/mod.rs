//! Speculative windows: all jumps of a window at once, for laws that are a centre, a scale and a clip.
//!
//! A single jump spends most of its time waiting on its own arithmetic and on mispredicted branches.
//! Here every random number is drawn first, with vector instructions, and little is left to do in order.

mod contest;
mod points;
mod strata;

use fearless_simd::dispatch;

use super::clock::winner_below;
use super::upcoming::{UpcomingLaws, noise_of};
use crate::choose::Best;
use crate::engine::run::Run;
use crate::law::Law;
use crate::math::simd_level;
use crate::rule::ScoreRule;
use contest::{End, Guesses};
use points::{MOST_EXPECTED, Points};
use strata::Strata;

/// With more points a round, a speculative window would be only a few rounds long.
const MOST_HAZARD: f64 = 8.0;

pub struct Speculation {
    pub leader: usize,
    /// Whether the threshold must be planned again before the next speculative window.
    pub is_stale: bool,
    strata: Strata,
    points: Points,
    guesses: Guesses,
}

impl Speculation {
    pub fn new() -> Self {
        Self {
            leader: 0,
            is_stale: true,
            strata: Strata::default(),
            points: Points::new(),
            guesses: Guesses::new(),
        }
    }

    pub fn threshold(&self) -> f64 {
        self.strata.threshold
    }

    /// Sets the clock against a threshold, above which the challengers have about `hazard`.
    pub fn aim<R: ScoreRule>(
        &mut self,
        rule: &R,
        upcoming: &mut UpcomingLaws,
        run: &Run<R::Statistic>,
        leader: usize,
        threshold: f64,
        hazard: f64,
    ) {
        (self.leader, self.is_stale) = (leader, hazard > MOST_HAZARD);
        upcoming.reserve(run.arms.len());
        self.strata.clear(run.arms.len(), threshold, hazard);
        upcoming.withdraw(leader);
        for arm in (0..run.arms.len()).filter(|&arm| arm != leader) {
            self.follow(rule, upcoming, run, arm);
        }
    }

    /// Brings a challenger's look-ahead and rate slots up to date.
    #[inline(always)]
    fn follow<R: ScoreRule>(
        &mut self,
        rule: &R,
        upcoming: &mut UpcomingLaws,
        run: &Run<R::Statistic>,
        arm: usize,
    ) {
        upcoming.follow(rule, arm, &run.arms[arm]);
        self.is_stale |= !self.strata.cover(noise_of::<R>(), arm, &upcoming.outlines[arm]);
    }

    /// Plays up to `rounds` rounds, in which only the lowest noises, of hazard `dip_hazard` in all, can
    /// put the leader under the threshold. Returns the points that it drew.
    pub fn play<R: ScoreRule>(
        &mut self,
        rule: &R,
        upcoming: &mut UpcomingLaws,
        run: &mut Run<R::Statistic>,
        rounds: u64,
        dip_hazard: f64,
    ) -> usize {
        let (leader, start) = (self.leader, run.recorder.round);
        self.points.slots = self.strata.add_blanks(leader);
        let spots = self.points.slots as f64 + dip_hazard / self.strata.unit;
        let wait = 1.0 / (spots * self.strata.unit);
        let rounds = rounds.min((MOST_EXPECTED * wait) as u64);
        let likely = rule.law(leader, &run.arms[leader]).outline();
        let end = dispatch!(simd_level(), simd => {
            self.points.draw_times(wait, rounds as i64 as f64, &mut run.stream);
            self.points.draw_noises(simd, noise_of::<R>(), &self.strata, spots, &mut run.stream);
            self.points.draw_rewards(simd, &run.bandit.rewards[leader], &mut run.stream);
            self.points.place_dips(simd);
            self.points.set_bars(simd, &likely, self.strata.threshold);
            self.contest(simd, rule, upcoming, run)
        });
        let (stands, (pulls, sum)) = match end {
            End::Whole(pulls, sum) => (self.points.count, (pulls, sum)),
            End::Outgrown(point) => {
                (point + 1, (self.guesses.pulls[point], self.guesses.sums[point]))
            }
            End::Unsettled(point) => (point, (self.guesses.pulls[point], self.guesses.sums[point])),
        };
        self.book(rule, upcoming, run, stands, (pulls - run.arms[leader].pulls) as i64 as u64);
        (run.arms[leader].pulls, run.arms[leader].sum) = (pulls, sum);
        match end {
            End::Whole(..) => run.pull_any(leader, start + rounds - run.recorder.round, |_, _| ()),
            End::Outgrown(_) => {}
            End::Unsettled(point) => self.settle(rule, upcoming, run, point),
        }
        self.points.count
    }

    /// Enters the upsets before point `stands` among the leader's pulls, and takes back the others.
    fn book<R: ScoreRule>(
        &mut self,
        rule: &R,
        upcoming: &mut UpcomingLaws,
        run: &mut Run<R::Statistic>,
        stands: usize,
        leader_pulls: u64,
    ) {
        let start = run.recorder.round;
        let mut kept = self.guesses.count;
        while kept > 0 && self.guesses.upsets[kept - 1].point as usize >= stands {
            kept -= 1;
        }
        let upsets = self.guesses.upsets[..kept].iter().map(|upset| {
            let arm = &mut run.arms[upset.arm as usize];
            (arm.pulls, arm.sum) = (arm.pulls + 1.0, upset.sum);
            (start + self.points.rounds_before(upset.point as usize) + 1, upset.arm as usize)
        });
        run.recorder.record_upsets(
            self.leader,
            upsets,
            start + leader_pulls + kept as u64,
            &run.bandit.gaps,
        );
        for undone in kept..self.guesses.count {
            self.follow(rule, upcoming, run, self.guesses.upsets[undone].arm as usize);
        }
    }

    /// Plays the round of a point by the true scores.
    #[inline(never)]
    fn settle<R: ScoreRule>(
        &mut self,
        rule: &R,
        upcoming: &mut UpcomingLaws,
        run: &mut Run<R::Statistic>,
        point: usize,
    ) {
        let Self { points, leader, .. } = self;
        let (round, mut best) = (points.round_of(point), Best::above(self.strata.threshold));
        for point in round.clone() {
            let (arm, height) = (points.arms[point], points.noises[point]);
            if round
                .clone()
                .all(|other| points.arms[other] != arm || points.noises[other] <= height)
            {
                best.offer(
                    arm as usize,
                    upcoming.outlines[arm as usize].at(height),
                    &mut run.stream,
                );
            }
        }
        let score =
            rule.law(*leader, &run.arms[*leader]).outline().at(points.leader_noises[round.end - 1]);
        best.offer(*leader, score, &mut run.stream);
        let winner = best.arm().unwrap_or_else(|| {
            winner_below(run.arms.len(), self.strata.threshold, &mut run.stream, |arm, stream| {
                if arm == *leader {
                    score
                } else {
                    upcoming.outlines[arm].at(noise_of::<R>().draw(stream))
                }
            })
        });
        run.pull(winner, 1, |_, _| ());
        if winner != self.leader {
            self.follow(rule, upcoming, run, winner);
        }
    }
}

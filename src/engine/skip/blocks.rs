//! Contested rounds, eight at a time: one round in each lane of a vector.
//!
//! All noises are drawn at once and scored by the present laws. A pull then changes one arm's law, so
//! only its scores are found again. That seldom changes who wins a later round.

use fearless_simd::{dispatch, prelude::*};

use super::upcoming::{UpcomingLaws, noise_of};
use crate::choose::{Best, Leaders};
use crate::cost;
use crate::engine::Mode;
use crate::engine::run::Run;
use crate::law::Outline;
use crate::math::{Aligned, Vector, WIDTH, aligned, simd_level};
use crate::random::{OneRun, Stream};
use crate::rule::ScoreRule;

pub struct Blocks {
    /// The noises of each arm that takes part.
    noises: Aligned<[f64; WIDTH]>,
    /// The rounds played, and those that needed every score found again.
    played: u64,
    unsettled: u64,
}

impl Blocks {
    pub fn new() -> Self {
        Self { noises: aligned(std::iter::empty()), played: 0, unsettled: 0 }
    }

    pub fn pays(&self) -> bool {
        cost::blocks_pay(self.played, self.unsettled)
    }

    /// Plays up to `rounds` rounds among `arms`. If it stops short, none of them is above `threshold` in
    /// the next round, and their scores there are returned.
    #[inline(never)]
    pub fn play<R: ScoreRule>(
        &mut self,
        rule: &R,
        upcoming: &mut UpcomingLaws,
        run: &mut Run<R::Statistic>,
        arms: &[usize],
        threshold: f64,
        rounds: u64,
    ) -> Option<Vec<f64>> {
        upcoming.reserve(run.arms.len());
        arms.iter().for_each(|&arm| upcoming.follow(rule, arm, &run.arms[arm]));
        run.recorder.enter(Mode::Block);
        self.played += rounds;
        self.noises.resize(arms.len(), [0.0; WIDTH]);
        let (noises, end) = (&mut self.noises[..arms.len()], run.recorder.round + rounds);
        dispatch!(simd_level(), simd => {
            while run.recorder.round < end {
                let mut leaders = Leaders::above(simd, threshold);
                let mut source = OneRun { reached: None, simd, stream: &mut run.stream, count: WIDTH };
                for (noises, &arm) in noises.iter_mut().zip(arms) {
                    let drawn = noise_of::<R>().draw_lanes(&mut source);
                    leaders.offer(upcoming.outlines[arm].at(drawn));
                    *noises = *drawn;
                }
                // In each lane: the likely winner's place, its score, and a bound on all other scores.
                let Leaders { chunks: likely, mut top, second: mut others, .. } = leaders;
                let rounds = (end - run.recorder.round).min(WIDTH as u64) as usize;
                for (lane, &place) in { *likely }[..rounds].iter().enumerate() {
                    let mut winner = place as usize;
                    if top.simd_gt(others).to_bitmask() & (1 << lane) == 0 {
                        self.unsettled += 1;
                        match settle(&upcoming.outlines, arms, noises, lane, threshold, &mut run.stream) {
                            Ok(place) => winner = place,
                            Err(scores) => return Some(scores),
                        }
                    }
                    let arm = arms[winner];
                    let sum = upcoming.advance(rule, arm, run);
                    run.pull_to(arm, 1, sum);
                    let score = upcoming.outlines[arm].at(Vector::simd_from(simd, noises[winner]));
                    let is_likely = likely.simd_eq(winner as u64);
                    (top, others) = (is_likely.select(score, top), is_likely.select(others, others.max(score)));
                }
            }
            None
        })
    }
}

/// The winner's place by all true scores of a lane, or those scores if none is above `threshold`.
#[cold]
#[inline(never)]
fn settle(
    outlines: &[Outline],
    arms: &[usize],
    noises: &[[f64; WIDTH]],
    lane: usize,
    threshold: f64,
    stream: &mut Stream,
) -> Result<usize, Vec<f64>> {
    let scores = arms.iter().zip(noises).map(|(&arm, noises)| outlines[arm].at(noises[lane]));
    let mut best = Best::above(threshold);
    for (place, score) in scores.clone().enumerate() {
        if score >= best.score {
            best.offer(place, score, stream);
        }
    }
    best.arm().ok_or_else(|| scores.collect())
}

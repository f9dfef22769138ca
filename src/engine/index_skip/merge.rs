//! Indices that read no time term follow from each arm's own rewards, so a run merges the arms' look-aheads.

use fearless_simd::{dispatch, prelude::*};

use super::{INDEX_SEARCH, IndexSkip};
use crate::choose::Chooser;
use crate::engine::look_ahead::{LENGTH, LookAhead};
use crate::engine::run::Run;
use crate::math::{Vector, WIDTH, simd_level};
use crate::rule::IndexRule;

/// Look-aheads that a new leader plays through before windows are tried.
const LOOKS_BEFORE_WINDOWS: usize = 8;

impl<R: IndexRule> IndexSkip<R> {
    pub(super) fn merges(&self, run: &Run) -> bool {
        // Arms with few pulls to come would waste most of their look-aheads.
        let is_long = run.recorder.horizon >= (LENGTH * run.arms.len()) as u64;
        self.ceilings.rule.time_term(1.0).is_none() && run.can_look_ahead() && is_long
    }

    /// Plays until the work reaches `budget`.
    pub(super) fn merge(&mut self, run: &mut Run, budget: f64) {
        self.look_aheads.resize(run.arms.len(), LookAhead::blank(0.0));
        dispatch!(simd_level(), simd => {
            while self.work < budget && run.recorder.rounds_left() > 0 {
                self.work += INDEX_SEARCH;
                let (leader, rival) = self.ceilings.ceilings.pick_with_rival(simd, &mut run.stream);
                let index = self.play_ahead(simd, run, leader, rival);
                if index > rival {
                    self.ceilings.withdraw(leader);
                    self.hold(run, leader, 2.0 * budget);
                    self.ceilings.refresh(&run.arms, leader);
                } else {
                    self.ceilings.ceilings.set(leader, index);
                }
            }
        });
    }

    /// Plays the leader for a few look-aheads, or until its index falls to `rival`. Returns that index.
    #[inline(always)]
    fn play_ahead<S: Simd>(&mut self, simd: S, run: &mut Run, leader: usize, rival: f64) -> f64 {
        let rule = &self.ceilings.rule;
        let look_ahead = &mut self.look_aheads[leader];
        look_ahead.follow(&run.arms[leader]);
        let mut index = f64::INFINITY;
        for _ in 0..LOOKS_BEFORE_WINDOWS {
            if look_ahead.used == LENGTH {
                look_ahead.record(
                    simd,
                    &run.bandit.rewards[leader],
                    &mut run.stream,
                    #[inline(always)]
                    |pulls, sums| *rule.index(sums / pulls, pulls, 0.0),
                );
            }
            let mut falls = 1 << (LENGTH - 1);
            for (chunk, &indices) in look_ahead.entries.as_chunks().0.iter().enumerate() {
                falls |=
                    Vector::simd_from(simd, indices).simd_le(rival).to_bitmask() << (chunk * WIDTH);
            }
            let count = u64::from((falls >> look_ahead.used).trailing_zeros() + 1)
                .min(run.recorder.rounds_left()) as usize;
            look_ahead.used += count;
            let last = (look_ahead.used - 1) % LENGTH;
            run.pull_to(leader, count, look_ahead.sums[last]);
            index = look_ahead.entries[last];
            if index <= rival || run.recorder.rounds_left() == 0 {
                break;
            }
        }
        index
    }
}

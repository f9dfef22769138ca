//! Look-aheads of scaled laws, with each arm's present law at hand.

use std::iter::repeat_n;

use fearless_simd::{dispatch, prelude::*};

use crate::bandit::reward::Reward;
use crate::engine::look_ahead::{LENGTH, LookAhead};
use crate::engine::run::Run;
use crate::law::{Law, Noise, Outline};
use crate::math::{Aligned, Vector, WIDTH, aligned, simd_level};
use crate::random::Stream;
use crate::rule::{Arm, ScoreRule};

/// A law that never scores.
const ABSENT: Outline =
    Outline { centre: 0.0, scale: 1.0, floor: f64::NEG_INFINITY, cap: f64::NEG_INFINITY };

#[inline(always)]
pub fn noise_of<R: ScoreRule>() -> Noise {
    R::Law::NOISE.expect("only scaled laws are looked ahead")
}

/// The centres, scales, floors and caps of eight laws.
#[inline(always)]
pub fn terms_of<S: Simd>(
    rule: &impl ScoreRule,
    pulls: Vector<S>,
    sums: Vector<S>,
) -> [Vector<S>; 4] {
    let [centre, scale, floor, cap, ..] =
        rule.terms(pulls, sums).expect("only rules with a vector formula are looked ahead");
    [centre, scale, floor, cap]
}

pub struct UpcomingLaws {
    /// Each arm's law now.
    pub outlines: Aligned<Outline>,
    look_aheads: Vec<LookAhead<Outline>>,
}

impl UpcomingLaws {
    /// Whether this run's laws can be found in advance: they are scaled, and change with each pull.
    pub fn suit<R: ScoreRule>(rule: &R, run: &Run<R::Statistic>) -> bool {
        R::Law::NOISE.is_some() && rule.terms(2.0, 1.0).is_some() && run.can_look_ahead()
    }

    pub fn new(arms: usize) -> Self {
        Self {
            outlines: aligned(repeat_n(ABSENT, arms)),
            look_aheads: vec![LookAhead::blank(ABSENT); arms],
        }
    }

    /// Makes room for the arms, which many runs never need.
    pub fn reserve(&mut self, arms: usize) {
        if self.look_aheads.is_empty() {
            *self = Self::new(arms);
        }
    }

    /// Drops an arm's look-ahead, unless the arm is where the look-ahead has it.
    #[inline]
    pub fn follow<R: ScoreRule>(&mut self, rule: &R, index: usize, arm: &Arm<R::Statistic>) {
        if !self.look_aheads[index].follow(arm) {
            self.outlines[index] = rule.law(index, arm).outline();
        }
    }

    /// Keeps an arm from scoring, until it is followed again.
    pub fn withdraw(&mut self, index: usize) {
        self.look_aheads[index].forget();
        self.outlines[index] = ABSENT;
    }

    /// Moves an arm on by one reward, and returns its sum.
    #[inline(always)]
    pub fn advance<R: ScoreRule>(
        &mut self,
        rule: &R,
        index: usize,
        run: &mut Run<R::Statistic>,
    ) -> f64 {
        let look_ahead = &mut self.look_aheads[index];
        if look_ahead.used >= LENGTH {
            record(look_ahead, rule, &run.bandit.rewards[index], &mut run.stream);
        }
        let place = look_ahead.used % LENGTH;
        (look_ahead.used, self.outlines[index]) = (place + 1, look_ahead.entries[place]);
        look_ahead.sums[place]
    }
}

#[inline(never)]
fn record(
    look_ahead: &mut LookAhead<Outline>,
    rule: &impl ScoreRule,
    reward: &Reward,
    stream: &mut Stream,
) {
    dispatch!(simd_level(), simd => look_ahead.record(simd, reward, stream, #[inline(always)] |pulls, sums| {
        let [centre, scale, floor, cap] = terms_of(rule, pulls, sums);
        let mut outlines = [ABSENT; WIDTH];
        for (lane, outline) in outlines.iter_mut().enumerate() {
            *outline = Outline { centre: centre[lane], scale: scale[lane], floor: floor[lane], cap: cap[lane] };
        }
        outlines
    }));
}

//! A user's function from an arm's statistics to a score law. It runs under leader stepping.

use std::marker::PhantomData;
use std::mem::transmute;
use std::sync::Arc;

use super::Guard;
use super::laws::{BETA, FARTHEST, NORMAL, Own, UserLaw};
use crate::error::Result;
use crate::law::Clipped;
use crate::math::Lanes;
use crate::rule::setting::Setting;
use crate::rule::{
    Arm, Centring, Definition, Requirements, RuleVisitor, ScoreRule, SquaredDeviations, Statistic,
};

#[derive(Clone)]
pub struct UserScores {
    pub law: usize,
    pub sample: usize,
    pub tail: usize,
    pub reads_variance: bool,
    pub guard: Arc<Guard>,
}

impl Definition for UserScores {
    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let needs = Requirements { centring: Centring::AtOrigin, ..Requirements::default() };
        match self.reads_variance {
            true => visitor.scores(Rule::<SquaredDeviations>::new(self, setting)?, needs),
            false => visitor.scores(Rule::<()>::new(self, setting)?, needs),
        }
    }
}

#[derive(Clone)]
struct Rule<S> {
    code: Arc<UserScores>,
    horizon: f64,
    arms: f64,
    origin: f64,
    statistic: PhantomData<S>,
}

impl<S> Rule<S> {
    fn new(code: &UserScores, setting: &Setting) -> Result<Self> {
        let (code, arms, origin) = (Arc::new(code.clone()), setting.arms as f64, setting.origin);
        Ok(Self { code, horizon: setting.horizon()?, arms, origin, statistic: PhantomData })
    }
}

impl<S: Statistic> ScoreRule for Rule<S> {
    type Law = Clipped<UserLaw>;
    type Statistic = S;
    const SCORES_SHIFT: bool = false;

    #[inline(always)]
    fn law(&self, index: usize, arm: &Arm<S>) -> Self::Law {
        // SAFETY: see the parent module.
        let law: unsafe extern "C" fn(*const f64, *mut f64) -> i32 =
            unsafe { transmute(self.code.law) };
        let ([pulls, sum], mut own) = (read_singly([&arm.pulls, &arm.sum]), arm.own);
        let arm = Arm::<SquaredDeviations>::of(pulls, sum, own.numbers());
        let sum = sum + pulls * self.origin;
        let statistics = [
            arm.mean() + self.origin,
            arm.pulls,
            sum,
            if Arm::<S>::IS_TOTALS { f64::NAN } else { arm.variance() },
            self.horizon,
            self.arms,
            index as i64 as f64,
        ];
        let occasion = move || arm_occasion(pulls, sum);
        let mut returned = [0.0; 5];
        let guard = &self.code.guard;
        let worked =
            guard.attempt(|| unsafe { law(statistics.as_ptr(), returned.as_mut_ptr()) }, occasion);
        let returned = read_singly(returned.each_ref());
        let worked = worked
            && fault(returned)
                .is_none_or(|fault| guard.fail(move || format!("returned {fault} {}", occasion())));
        let [kind, first, second, floor, cap] = if worked { returned } else { [0.0; 5] };
        let law =
            UserLaw(Own { code: Arc::as_ptr(&self.code) as usize, law: [kind, first, second] });
        Clipped { law, floor: floor.at_least(-FARTHEST), cap: cap.at_most(FARTHEST) }
    }
}

#[cold]
fn arm_occasion(pulls: f64, sum: f64) -> String {
    format!("for an arm with mean {:?} and {pulls} pulls", sum / pulls)
}

#[inline(always)]
fn fault([kind, first, second, floor, cap]: [f64; 5]) -> Option<&'static str> {
    let is_shape = |shape| (1e-100..=1e100).contains(&shape);
    if (kind == NORMAL)
        & !first.is_nan()
        & (0.0..=FARTHEST).contains(&second)
        & (floor <= cap)
        & (cap > -FARTHEST)
    {
        None
    } else if first.is_nan() || second.is_nan() {
        Some("a law with a NaN parameter")
    } else if floor.is_nan() || cap.is_nan() {
        Some("a NaN floor or cap")
    } else if floor > cap || cap <= -FARTHEST {
        Some("a cap under its floor, or at −∞")
    } else if kind == NORMAL && !(0.0..=FARTHEST).contains(&second) {
        Some("a negative or infinite standard deviation")
    } else if kind == BETA && !(is_shape(first) && is_shape(second)) {
        Some("a Beta shape that is not positive and finite")
    } else {
        None
    }
}

/// Numbers that were just stored one by one are read so too. A wider load would wait for all
/// earlier work to finish, which halves the speed.
#[inline(always)]
fn read_singly<const N: usize>(numbers: [&f64; N]) -> [f64; N] {
    // SAFETY: references are valid to read.
    numbers.map(|number| unsafe { std::ptr::read_volatile(number) })
}

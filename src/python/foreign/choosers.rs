//! Users' policies that name the arm themselves.

use std::mem::transmute;
use std::sync::Arc;

use super::Guard;
use crate::Result;
use crate::choose::{Arms, Chooser};
use crate::engine::Player;
use crate::policy::Playable;
use crate::random::Stream;
use crate::rule::{Arm, Centring, Requirements, Setting, SquaredDeviations};

/// Mean, pulls, total, variance and 1/√pulls.
const COLUMNS: usize = 5;

fn checked_arm(
    guard: &Guard,
    round: u64,
    arms: usize,
    call: impl FnOnce(&mut i64) -> i32,
) -> usize {
    let mut arm = 0;
    let worked = guard.attempt(|| call(&mut arm), || format!("in round {round}"))
        && ((0..arms as i64).contains(&arm)
            || guard.fail(|| {
                format!("chose arm {arm} in round {round}, not one from 0 to {}", arms - 1)
            }));
    if worked { arm as usize } else { 0 }
}

/// A function of all arms' statistics and the round.
pub struct UserRule {
    pub choose: usize,
    pub guard: Arc<Guard>,
}

impl Playable for UserRule {
    fn play(&self, setting: &Setting, player: Player) -> Result<()> {
        let (horizon, origin, arms) = (setting.horizon()?, setting.origin, setting.arms);
        let columns = || vec![0.0; COLUMNS * arms];
        let new = || RuleChooser { code: self, horizon, origin, columns: columns(), waiting: arms };
        let centring = Centring::AtOrigin;
        player.round_by_round(Requirements { centring, ..Requirements::default() }, new)
    }
}

struct RuleChooser<'a> {
    code: &'a UserRule,
    horizon: f64,
    origin: f64,
    columns: Vec<f64>,
    /// How many arms have no reward yet.
    waiting: usize,
}

impl RuleChooser<'_> {
    fn ask(&self, columns: &[f64], round: u64, stream: &mut Stream) -> usize {
        // SAFETY: see the parent module.
        let choose: unsafe extern "C" fn(*mut Stream, *const f64, i64, i64, i64, *mut i64) -> i32 =
            unsafe { transmute(self.code.choose) };
        let arms = columns.len() / COLUMNS;
        checked_arm(&self.code.guard, round, arms, |arm| unsafe {
            choose(stream, columns.as_ptr(), arms as i64, round as i64, self.horizon as i64, arm)
        })
    }
}

impl Chooser for RuleChooser<'_> {
    type Statistic = SquaredDeviations;

    #[inline(always)]
    fn refresh(&mut self, arms: &Arms<Self>, index: usize) {
        let arm = &arms[index];
        self.waiting += usize::from(arm.pulls == 0.0);
        self.waiting -= usize::from(self.columns[arms.len() + index] == 0.0);
        let (mean, total) = (arm.mean() + self.origin, arm.sum + arm.pulls * self.origin);
        let values = [mean, arm.pulls, total, arm.variance(), 1.0 / arm.pulls.sqrt()];
        for (column, value) in values.into_iter().enumerate() {
            self.columns[column * arms.len() + index] = value;
        }
    }

    #[inline(always)]
    fn choose(&mut self, arms: &Arms<Self>, round: u64, stream: &mut Stream) -> usize {
        if self.waiting == 0 {
            return self.ask(&self.columns, round, stream);
        }
        // The rule never sees an arm without a mean.
        let ready: Vec<usize> = (0..arms.len()).filter(|&index| arms[index].pulls > 0.0).collect();
        let columns = self
            .columns
            .chunks(arms.len())
            .flat_map(|column| ready.iter().map(|&index| column[index]));
        ready[self.ask(&columns.collect::<Vec<_>>(), round, stream)]
    }
}

/// An object that keeps its own statistics.
#[derive(Clone)]
pub struct ObjectChooser {
    pub select: usize,
    pub update: usize,
    pub guard: Arc<Guard>,
}

impl Playable for ObjectChooser {
    fn play(&self, _: &Setting, player: Player) -> Result<()> {
        let (first_pulls, centring) = (0.0, Centring::Never);
        let needs = Requirements { first_pulls, centring, ..Requirements::default() };
        player.round_by_round(needs, || self.clone())
    }
}

impl Chooser for ObjectChooser {
    type Statistic = ();
    const READS_TOTALS: bool = false;

    fn refresh(&mut self, _: &[Arm], _: usize) {}

    fn choose(&mut self, arms: &[Arm], round: u64, _: &mut Stream) -> usize {
        // SAFETY: see the parent module.
        let select: unsafe extern "C" fn(*mut i64) -> i32 = unsafe { transmute(self.select) };
        checked_arm(&self.guard, round, arms.len(), |arm| unsafe { select(arm) })
    }

    fn observe(&mut self, arms: &mut [Arm], index: usize, reward: f64, _: f64) {
        arms[index].observe(reward);
        // SAFETY: see the parent module.
        let update: unsafe extern "C" fn(i64, f64) -> i32 = unsafe { transmute(self.update) };
        self.guard.attempt(
            || unsafe { update(index as i64, reward) },
            || format!("to update arm {index}"),
        );
    }
}

//! Taking rewards in, whenever and in whatever order they come.

use std::array::from_fn;

use fearless_simd::dispatch;

use super::Agent;
use super::weigh::Weighing;
use crate::agent::{Answer, Decider, check_batch, check_propensity};
use crate::choose::boxed::Reads;
use crate::error::{LARGEST, Result, require};
use crate::interrupt::poll;
use crate::math::simd_level;
use crate::rule::{Arm, Centring};
use crate::simulation::LONGEST_HORIZON;
use crate::verdict::{MOST_ARMS, period_length};

/// A weighed reward can move every arm's weighted sum. Among more arms than this, several share one pass.
const ARMS_PER_WEIGHED_REWARD: usize = 64;
const ROWS_PER_POLL: usize = 1 << 14;
/// Summing a history is so quick that the pairs of shorter periods would take much of the time.
const PERIODS_PER_PIECE: usize = 16;

impl Agent {
    /// Reports a reward, for a removed arm too.
    ///
    /// Exp3 and Tsallis-INF divide it by `propensity`. By default that is the chance which the arm's
    /// unanswered selections had. If there are none, the reward counts as history.
    #[inline]
    pub fn update(&mut self, arm: usize, reward: f64, propensity: Option<f64>) -> Result<()> {
        self.common.roster.place(arm)?;
        self.check_reward("reward", reward)?;
        propensity.map_or(Ok(()), check_propensity)?;
        self.weighing(|agent, batch| agent.take(arm, reward, propensity, batch))
    }

    #[inline(always)]
    fn take(
        &mut self,
        arm: usize,
        reward: f64,
        chance: Option<f64>,
        batch: &mut Weighing,
    ) -> Result<()> {
        let (place, answer) = (self.common.roster.place(arm)?, self.common.answer(arm));
        if answer == Answer::Unasked {
            self.before_unasked(place);
        }
        let booked = (answer != Answer::Unasked).then_some(self.state.books[place].weight);
        let weight = chance.map(f64::recip).or(booked);
        let counted = self.state.built.needs.counted(reward, &mut self.common.stream);
        let Answer::Replaces(missing) = answer else {
            return self.add(place, reward, counted, weight, batch);
        };
        self.replace(place, missing, reward, counted, weight.unwrap_or(1.0));
        Ok(())
    }

    /// The same as [`Self::update`] for each pair in turn, but all or nothing. Among K > 64 arms,
    /// Tsallis-INF renews its baselines only after every K/64 rewards, which leaves it unbiased.
    pub fn update_many(
        &mut self,
        arms: &[usize],
        rewards: &[f64],
        propensities: Option<&[f64]>,
    ) -> Result<()> {
        check_batch(arms, rewards, propensities)?;
        let only_totals_matter = self.missing().is_none() && self.state.own.is_empty();
        if only_totals_matter
            && arms.len() > 4 * self.arms_ever()
            && self.add_totals(arms, rewards)?
        {
            return Ok(());
        }
        for (&arm, &reward) in arms.iter().zip(rewards) {
            self.common.roster.place(arm)?;
            self.check_reward("rewards", reward)?;
        }
        let size = match self.weighs_rewards() {
            true => self.arms_ever().div_ceil(ARMS_PER_WEIGHED_REWARD),
            false => ROWS_PER_POLL,
        };
        for first in (0..arms.len()).step_by(size) {
            self.weighing(|agent, batch| {
                (first..arms.len().min(first + size)).try_for_each(|row| {
                    agent.take(arms[row], rewards[row], propensities.map(|all| all[row]), batch)
                })
            })?;
            poll(size * self.steps_per_reward())?;
        }
        Ok(())
    }

    /// Rough steps of arithmetic for one reward of a batch.
    pub(crate) fn steps_per_reward(&self) -> usize {
        if self.weighs_rewards() { 8 * ARMS_PER_WEIGHED_REWARD } else { 16 }
    }

    /// Adds history as (arm, number of rewards, their sum). It answers no selection.
    pub fn warm_start(&mut self, totals: &[(usize, u64, f64)]) -> Result<()> {
        self.require_totals("history as totals")?;
        let mut all = 0_u64;
        for &(arm, count, total) in totals {
            self.common.roster.place(arm)?;
            all = all.saturating_add(count);
            require(count > 0 || total == 0.0, "the total of no rewards", "0", total)?;
            if count > 0 {
                self.check_reward("total / count", total / count as f64)?;
            }
        }
        let received = self.state.received.saturating_add(all);
        require(
            received <= LONGEST_HORIZON,
            "the number of rewards",
            "at most 10^15 in all",
            received,
        )?;

        let placed =
            |&(arm, count, total)| Ok((self.common.roster.place(arm)?, count as f64, total));
        let totals = totals.iter().map(placed).collect::<Result<Vec<_>>>()?;
        self.before_totals(&totals);
        self.weigh_history(-1.0);
        for (place, count, total) in totals {
            if count > 0.0 {
                self.open_book(place, total / count);
            }
            let book = &mut self.state.books[place];
            let total = libm::fma(-count, book.origin, total);
            self.state.arms[place].add(count, total);
            book.total += total;
            book.summed = (book.summed.0 + count, book.summed.1 + total);
            if self.state.built.reads == Reads::WeightedSums {
                book.logged = (book.logged.0 + count, book.logged.1 + total);
            }
        }
        self.weigh_history(1.0);
        self.state.stale = true;
        self.count_rewards(all);
        Ok(())
    }

    /// Adds a reward, which the policy counts as `counted`.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        place: usize,
        reward: f64,
        counted: f64,
        weight: Option<f64>,
        batch: &mut Weighing,
    ) -> Result<()> {
        if self.weighs_rewards() {
            self.weigh(place, reward, weight, batch)?;
        }
        self.open_book(place, reward);
        if self.observes_singly() {
            self.observe(place, counted);
        }
        let book = &mut self.state.books[place];
        let centred = reward - book.origin;
        (book.total, book.squares) = (book.total + centred, book.squares + centred * centred);
        self.state.periods.successes += f64::from(reward != 0.0);
        self.state.arms[place].add(1.0, counted);
        self.refresh(place);
        self.count_rewards(1);
        Ok(())
    }

    /// The statistic is shown rewards less their arm's origin, which never moves.
    fn observe(&mut self, place: usize, reward: f64) {
        let (mut arm, book) = (self.state.arms[place], &self.state.books[place]);
        if self.state.built.needs.centring != Centring::Never {
            arm.sum = book.total;
        }
        let own = self.own_range(place..place + 1);
        self.state.built.rule.observe(arm, &mut self.state.own[own], reward - book.origin);
    }

    /// An arm's first reward sets its origin.
    #[inline]
    fn open_book(&mut self, place: usize, reward: f64) {
        if self.state.arms[place].pulls == 0.0 {
            self.set_origin(place, self.origin_for(reward));
        }
    }

    fn set_origin(&mut self, place: usize, origin: f64) {
        self.state.books[place].origin = origin;
        self.state.stale |= self.state.origin.is_none_or(|highest| origin > highest);
    }

    /// Puts a reward in the place of the one that a selection was counted as.
    fn replace(&mut self, place: usize, missing: f64, reward: f64, counted: f64, weight: f64) {
        let (arm, book) = (&mut self.state.arms[place], &mut self.state.books[place]);
        let (least, greatest) = self.state.built.needs.range;
        arm.sum = (arm.sum + (counted - missing)).clamp(least * arm.pulls, greatest * arm.pulls);
        let (new, old) = (reward - book.origin, missing - book.origin);
        book.total += reward - missing;
        book.squares += new * new - old * old;
        self.state.periods.successes += f64::from(reward != 0.0) - f64::from(missing != 0.0);
        if self.weighs_rewards() {
            self.state.own[place] += (reward - missing) * weight;
            self.state.stale |= reward < missing;
        }
        self.refresh(place);
    }

    /// One pass that checks and sums. Returns false, with nothing changed, if a pair needs more care.
    fn add_totals(&mut self, arms: &[usize], rewards: &[f64]) -> Result<bool> {
        let places: Vec<usize> =
            (0..self.arms_ever()).filter_map(|arm| self.common.roster.place(arm).ok()).collect();
        let start = |&place: &usize| {
            let (Arm { pulls, sum, .. }, book) = (self.state.arms[place], self.state.books[place]);
            [pulls, sum, book.total, book.squares]
        };
        let mut totals: Vec<[f64; 4]> = places.iter().map(start).collect();
        let origins = self.origins_after(&places, arms, rewards);
        let from_zero = origins.iter().all(|&origin| origin == 0.0);
        let (range, binarise) = (self.state.built.needs.range, self.state.built.needs.binarise);
        let (least, greatest) = (range.0.max(-LARGEST), range.1.min(LARGEST));
        let is_plain = |&reward: &f64| {
            (reward >= least) & (reward <= greatest) & (!binarise | (reward * reward == reward))
        };
        // A history is cut where its arm changes, so that the verdict can compare within its pieces.
        let is_history = arms.first().and_then(|&arm| self.common.pending.get(arm)) == Some(&0);
        let is_cut = is_history && places.len() <= MOST_ARMS;
        let length = if is_cut {
            PERIODS_PER_PIECE * period_length(places.len()) as usize
        } else {
            arms.len()
        };
        let (mut pieces, mut first, mut successes) = (Vec::new(), 0, 0);
        while first < arms.len() {
            let last = (first + length).min(arms.len()) - 1;
            let end = last + arms[last..].iter().take_while(|&&arm| arm == arms[last]).count();
            for (arms, rewards) in arms[first..end]
                .chunks(ROWS_PER_POLL)
                .zip(rewards[first..end].chunks(ROWS_PER_POLL))
            {
                let (totals, successes) = (&mut totals, &mut successes);
                let all_plain = match from_zero {
                    true => sum_by_arm(totals, arms, rewards, successes, is_plain, |_| 0.0),
                    false => {
                        sum_by_arm(totals, arms, rewards, successes, is_plain, |arm| origins[arm])
                    }
                };
                if !all_plain {
                    return Ok(false);
                }
                poll(arms.len())?;
            }
            pieces.push((
                first..end,
                if is_cut { totals.clone() } else { std::mem::take(&mut totals) },
            ));
            first = end;
        }
        for (rows, totals) in pieces {
            if is_history {
                self.before_unasked(places[arms[rows.start]]);
                self.state.periods.last_unasked = places[arms[rows.end - 1]];
            }
            for ((&place, [pulls, sum, total, squares]), &origin) in
                places.iter().zip(totals).zip(&origins)
            {
                if self.state.arms[place].pulls == 0.0 && pulls > 0.0 {
                    self.set_origin(place, origin);
                }
                let (arm, book) = (&mut self.state.arms[place], &mut self.state.books[place]);
                let pending = &mut self.common.pending[self.common.roster.number(place)];
                *pending = pending.saturating_sub((pulls - arm.pulls) as u64);
                (arm.pulls, arm.sum, book.total, book.squares) = (pulls, sum, total, squares);
            }
            self.count_rewards(rows.len() as u64);
        }
        places.iter().for_each(|&place| self.refresh(place));
        self.state.periods.successes += successes as f64;
        Ok(true)
    }

    /// The origins that the arms at `places` will have once these rewards are added.
    fn origins_after(&self, places: &[usize], arms: &[usize], rewards: &[f64]) -> Vec<f64> {
        let is_fixed = self.state.built.needs.centring == Centring::Never;
        let known = |&place: &usize| {
            (is_fixed || self.state.arms[place].pulls > 0.0).then(|| self.state.books[place].origin)
        };
        let mut origins: Vec<Option<f64>> = places.iter().map(known).collect();
        let mut unknown = origins.iter().filter(|origin| origin.is_none()).count();
        for (&arm, &reward) in arms.iter().zip(rewards) {
            if unknown == 0 {
                break;
            } else if let Some(origin @ None) = origins.get_mut(arm) {
                (*origin, unknown) = (Some(self.origin_for(reward)), unknown - 1);
            }
        }
        origins.into_iter().map(Option::unwrap_or_default).collect()
    }

    #[inline(always)]
    fn refresh(&mut self, place: usize) {
        self.centre(place);
        if !self.state.stale && place < self.common.roster.active() {
            let own = self.own_range(place..place + 1);
            self.state.built.rule.refresh(place, self.state.arms[place], &self.state.own[own]);
        }
    }

    /// Past its horizon a policy would stop exploring for good, so the horizon doubles.
    #[inline]
    fn count_rewards(&mut self, count: u64) {
        self.state.received += count;
        while let Some(horizon) = &mut self.common.horizon
            && self.state.received >= *horizon
        {
            *horizon *= 2;
            self.state.stale = true;
        }
    }
}

/// Adds to each arm's count, two sums and sum of squares. Stops at a reward that is not plain, or an
/// arm that is unknown.
#[inline(always)]
fn sum_by_arm(
    totals: &mut [[f64; 4]],
    arms: &[usize],
    rewards: &[f64],
    successes: &mut u64,
    is_plain: impl Fn(&f64) -> bool,
    origin: impl Fn(usize) -> f64,
) -> bool {
    dispatch!(simd_level(), _ => {
        arms.chunks(512).zip(rewards.chunks(512)).all(#[inline(always)] |(arms, rewards)| {
            let (mut all_plain, mut nonzero) = (true, 0);
            for reward in rewards {
                (all_plain, nonzero) = (all_plain & is_plain(reward), nonzero + u64::from(*reward != 0.0));
            }
            *successes += nonzero;
            all_plain
                && arms.iter().zip(rewards).all(#[inline(always)] |(&arm, &reward)| {
                    let Some(sums) = totals.get_mut(arm) else { return false };
                    let centred = reward - origin(arm);
                    let terms = [1.0, centred, centred, centred * centred];
                    *sums = from_fn(|place| sums[place] + terms[place]);
                    true
                })
        })
    })
}

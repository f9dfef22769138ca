//! What the rules without contexts add to the live agent.

use serde::Serialize;

use super::{Agent, Book, State};
use crate::agent::{Chances, Choice, Common, Decider};
use crate::bandit::describe_range;
use crate::choose::Best;
use crate::choose::boxed::{BoxedRule, Reads};
use crate::error::{Error, Result, finite};
use crate::interrupt::Pace;
use crate::law::chances::QUADRATURE_ERROR;
use crate::random::Stream;
use crate::rule::Arm;

impl Agent {
    fn choose_among(&mut self, places: &[usize]) -> Result<Choice> {
        let mut best = Best::above(f64::NEG_INFINITY);
        for (position, key) in self.keys((), places)?.into_iter().enumerate() {
            best.offer(position, key, &mut self.common.stream);
        }
        let chance = match self.weighs_rewards() {
            true => self.chances((), places, 1, &mut |_| Ok(()))?.values[best.winner()],
            false => 1.0,
        };
        Ok(Choice { place: places[best.winner()], propensity: Some(chance) })
    }

    /// Asks the rule about the arms at `places`. A rule that reads all arms sees only those.
    fn ask(
        &mut self,
        places: &[usize],
        ask: impl FnOnce(&mut dyn BoxedRule, &[usize], u64, &mut Stream) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let (round, all) = (self.round(), 0..self.arms().len());
        if places.is_empty() {
            return Ok(Vec::new());
        } else if self.state.built.reads == Reads::OwnArm
            || places.len() == all.filter(|&place| self.lacks(place) == 0.0).count()
        {
            return ask(&mut *self.state.built.rule, places, round, &mut self.common.stream);
        }
        let arms: Vec<Arm> = places.iter().map(|&place| self.state.arms[place]).collect();
        let numbers = |&place: &usize| &self.state.own[self.own_range(place..place + 1)];
        let mut own = Vec::from_iter(places.iter().flat_map(numbers).copied());
        if self.weighs_rewards() {
            let best = own.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            own.iter_mut().for_each(|sum| *sum -= best);
        }
        let mut rule = self.build(places.iter().copied())?.rule;
        rule.load(&arms, &own);
        ask(&mut *rule, &Vec::from_iter(0..arms.len()), round, &mut self.common.stream)
    }
}

impl Decider for Agent {
    type Context<'a> = ();
    const READS_CONTEXTS: bool = false;

    #[inline(always)]
    fn prepare(&mut self, (): ()) -> Result<()> {
        if self.state.stale { self.rebuild() } else { Ok(()) }
    }

    #[inline]
    fn lacks(&self, place: usize) -> f64 {
        (self.first_pulls() - self.state.arms[place].pulls).max(0.0)
    }

    fn first_pulls(&self) -> f64 {
        self.state.built.needs.first_pulls
    }

    #[inline]
    fn mixing(&self) -> f64 {
        self.state.built.needs.mixing.at(self.round() as i64 as f64)
    }

    fn weighs_ranks(&self) -> bool {
        self.weighs_rewards()
    }

    #[inline(always)]
    fn choose(&mut self, (): (), places: Option<&[usize]>) -> Result<Choice> {
        let Some(places) = places else {
            let round = self.round();
            let (place, chance) = self.state.built.rule.choose(round, &mut self.common.stream);
            return Ok(Choice { place, propensity: Some(chance) });
        };
        self.choose_among(places)
    }

    fn keys(&mut self, (): (), places: &[usize]) -> Result<Vec<f64>> {
        self.ask(places, |rule, among, round, stream| Ok(rule.keys(among, round, stream)))
    }

    fn chances(&mut self, (): (), places: &[usize], _: usize, _: Pace) -> Result<Chances> {
        let values = self.ask(places, |rule, among, round, _| rule.chances(among, round))?;
        Ok(Chances { values, error: QUADRATURE_ERROR })
    }

    #[inline(always)]
    fn will_select(&mut self) {
        self.end_period_if_due();
    }

    #[inline(always)]
    fn note(&mut self, (): (), Choice { place, propensity }: Choice) -> Result<()> {
        if self.state.built.reads == Reads::Selections {
            self.prepare(())?;
            let State { built, own, .. } = &mut self.state;
            built.rule.note(place, own, &mut self.common.stream);
        } else if let (true, Some(chance)) = (self.weighs_rewards(), propensity) {
            // Most selections are never answered under `missing`, so only the latest is of use.
            let pending = self.common.pending[self.common.roster.number(place)];
            let among = if self.missing().is_some() { 1 } else { pending };
            let weight = &mut self.state.books[place].weight;
            *weight += (chance.recip() - *weight) / among as f64;
        }
        let Some(missing) = self.missing() else { return Ok(()) };
        self.end_piece_if_due();
        let weight = Some(self.state.books[place].weight);
        self.weighing(|agent, batch| agent.add(place, missing, missing, weight, batch))
    }

    #[inline]
    fn check_reward(&self, name: &str, reward: f64) -> Result<()> {
        let range = self.state.built.needs.range;
        finite(name, reward)?;
        if (range.0..=range.1).contains(&reward) {
            return Ok(());
        }
        let (allowed, policy) = (describe_range(range), self.state.policy.name());
        Err(Error::Invalid(format!("{name} must be {allowed} for {policy}, got {reward:?}")))
    }

    #[inline]
    fn learn(&mut self, arm: usize, reward: f64, (): (), propensity: Option<f64>) -> Result<()> {
        self.update(arm, reward, propensity)
    }

    fn will_remove(&mut self, place: usize) -> Result<()> {
        self.stop_comparing(place);
        let (moved, width) = (place..self.arms().len(), self.state.built.blank.len());
        let own = self.own_range(moved.clone());
        self.state.own[own].rotate_left(width);
        self.state.arms[moved.clone()].rotate_left(1);
        self.state.books[moved].rotate_left(1);
        self.begin_period(self.arms().len() - 1);
        self.state.stale = true;
        Ok(())
    }

    fn will_activate(&mut self, place: usize) -> Result<()> {
        self.end_period();
        let (end, weighs) = (self.arms().len(), self.weighs_rewards());
        let swapped = self.own_range(place..place + 1).zip(self.own_range(end..end + 1));
        let State { arms, own, books, built, stale, .. } = &mut self.state;
        if place == arms.len() {
            arms.push(Arm::default());
            own.extend(&built.blank);
            books.push(Book::default());
        }
        if weighs {
            // It starts level with the best, or it would never be tried.
            own[place] = own[..end].iter().copied().fold(f64::NEG_INFINITY, f64::max);
        }
        swapped.for_each(|(one, other)| own.swap(one, other));
        arms.swap(place, end);
        books.swap(place, end);
        *stale = true;
        self.begin_period(end + 1);
        Ok(())
    }

    fn saved(&self) -> impl Serialize {
        self.saved_state()
    }

    fn common_of_version_1(json: &str) -> Result<Common> {
        super::saved::common_of_version_1(json)
    }
}

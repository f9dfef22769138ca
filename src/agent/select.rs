//! Choosing arms, and the chances of each choice.
//!
//! As in the simulator, each arm is selected first, in random order, as often as the policy needs.
//! While it waits for those rewards it gets an even share, and the rule divides the rest.

use super::Agent;
use crate::choose::boxed::Built;
use crate::choose::{Best, Opening};
use crate::error::{Result, require};
use crate::interrupt::{STEPS_PER_CHECK, poll};
use crate::rule::Arm;

impl Agent {
    /// Chooses an arm, from `among` if given, and counts it as selected.
    #[inline]
    pub fn select(&mut self, among: Option<&[usize]>) -> Result<usize> {
        self.prepare()?;
        let (place, chance) = match among {
            None => self.choose_from_all(),
            Some(_) => self.choose_among(&self.state.roster.among(among)?)?,
        };
        self.note_selection(place, chance)?;
        Ok(self.state.roster.number(place))
    }

    /// The same as `count` calls of [`Self::select`].
    pub fn select_many(&mut self, count: usize, among: Option<&[usize]>) -> Result<Vec<usize>> {
        among.map(|_| self.state.roster.among(among)).transpose()?;
        let mut arms = crate::memory::reserve(count, "the selections")?;
        let steps = self.steps_per_selection();
        let piece = (STEPS_PER_CHECK / steps).max(1);
        while arms.len() < count {
            let size = piece.min(count - arms.len());
            for _ in 0..size {
                arms.push(self.select(among)?);
            }
            poll(size * steps)?;
        }
        Ok(arms)
    }

    /// Rough steps of arithmetic.
    pub(crate) fn steps_per_selection(&self) -> usize {
        4 * self.state.roster.active() + 40
    }

    /// Selects an arm, and returns it with the chance that it had.
    pub fn decide(&mut self, among: Option<&[usize]>) -> Result<(usize, f64)> {
        let chances = self.probabilities(among)?;
        let arm = self.select(among)?;
        let position = among.unwrap_or(self.arms()).iter().position(|&other| other == arm);
        // A draw can fall in a tail that the quadrature leaves out.
        Ok((arm, position.map_or(0.0, |position| chances[position]).max(1e-12)))
    }

    /// The chance that each arm of `among`, or of [`Self::arms`], is selected next, to within 10^-6.
    pub fn probabilities(&mut self, among: Option<&[usize]>) -> Result<Vec<f64>> {
        let places = self.state.roster.among(among)?;
        self.prepare()?;
        let owed = self.most_owed(&places);
        let count = places.len() as f64;
        if owed > 0.0 {
            let first = |&place: &usize| f64::from(u8::from(self.owed(place) == owed));
            let firsts: f64 = places.iter().map(first).sum();
            return Ok(places.iter().map(|place| first(place) / firsts).collect());
        }
        let ready = self.ready(&places);
        let mut by_rule = self
            .by_rule(&ready, |built, arms, among, round, _| built.rule.chances(arms, among, round))?
            .into_iter();
        let mixed = self.mixing_chance();
        let rule_share = (1.0 - mixed) * ready.len() as f64 / count;
        let chance = |&place: &usize| match self.waits(place) {
            true => 1.0 / count,
            false => mixed / count + rule_share * by_rule.next().unwrap_or(0.0),
        };
        Ok(places.iter().map(chance).collect())
    }

    /// Up to `count` different arms, best first, from one draw of the scores. Each counts as selected.
    pub fn rank(&mut self, count: usize, among: Option<&[usize]>) -> Result<Vec<usize>> {
        require(count > 0, "k", "at least 1", count)?;
        let left = self.state.roster.among(among)?;
        self.prepare()?;
        let chances = match self.built.weighs_rewards {
            true => self.probabilities(among)?,
            false => vec![1.0; left.len()],
        };
        let chance_at: std::collections::HashMap<usize, f64> =
            left.iter().copied().zip(chances).collect();
        let count = count.min(left.len());
        let ready = self.ready(&left);
        let keys = self.keys(&ready)?;
        let mut keys = keys.into_iter();
        let keyed: Vec<_> = left
            .iter()
            .map(|&place| (place, (!self.waits(place)).then(|| keys.next()).flatten()))
            .collect();
        let owed: Vec<f64> = (0..self.arms().len()).map(|place| self.owed(place)).collect();
        let ranked = Opening::rank(
            count,
            self.mixing_chance(),
            keyed.into_iter(),
            |place| owed[place],
            &mut self.state.stream,
        )?;
        for &place in &ranked {
            poll(self.steps_per_selection())?;
            self.note_selection(place, (count as f64 * chance_at[&place]).min(1.0))?;
        }
        Ok(ranked.into_iter().map(|place| self.state.roster.number(place)).collect())
    }

    /// The place of the chosen arm, and the chance it had where the rule needs that.
    #[inline]
    fn choose_from_all(&mut self) -> (usize, f64) {
        let active = self.state.roster.active();
        let (arms, first_pulls) = (&self.state.arms, self.built.requirements.first_pulls);
        self.opening.lasts(active, |place| arms[place].pulls < first_pulls);
        let opened = self.open(active, |place| place, self.opening.clone());
        let round = self.state.round();
        let arms = &self.state.arms[..active];
        let place =
            opened.unwrap_or_else(|| self.built.rule.choose(arms, round, &mut self.state.stream));
        (place, self.built.rule.chance())
    }

    fn choose_among(&mut self, places: &[usize]) -> Result<(usize, f64)> {
        if let Some(place) = self.open(places.len(), |index| places[index], Opening::UNOWED) {
            return Ok((place, 1.0));
        }
        let ready = self.ready(places);
        let mut best = Best::above(f64::NEG_INFINITY);
        for (position, key) in self.keys(&ready)?.into_iter().enumerate() {
            best.offer(position, key, &mut self.state.stream);
        }
        let chance = match self.built.weighs_rewards {
            true => self.by_rule(&ready, |built, arms, among, round, _| {
                built.rule.chances(arms, among, round)
            })?[best.winner()],
            false => 1.0,
        };
        Ok((ready[best.winner()], chance))
    }

    /// The arm for this selection, unless the rule is to choose.
    fn open(
        &mut self,
        count: usize,
        place: impl Fn(usize) -> usize,
        mut opening: Opening,
    ) -> Option<usize> {
        if opening.lasts(count, |index| self.waits(place(index))) {
            // While most arms have never been selected, a few draws find one without a pass over all.
            for _ in 0..count / 64 {
                let drawn = place(self.state.stream.below(count));
                if self.owed(drawn) == self.built.requirements.first_pulls {
                    return Some(drawn);
                }
            }
            let mut places: Vec<usize> = (0..count).map(&place).collect();
            let owed = self.most_owed(&places);
            if owed > 0.0 {
                places.retain(|&place| self.owed(place) == owed);
                return Some(places[self.state.stream.below(places.len())]);
            }
        }
        let (mixing, first_pulls) = (self.mixing_chance(), self.built.requirements.first_pulls);
        let waits = |index| self.state.arms[place(index)].pulls < first_pulls;
        opening.arm(mixing, count, waits, &mut self.state.stream).map(&place)
    }

    fn keys(&mut self, places: &[usize]) -> Result<Vec<f64>> {
        self.by_rule(places, |built, arms, among, round, stream| {
            Ok(built.rule.keys(arms, among, round, stream))
        })
    }

    /// Asks the rule about the arms at `places`. A rule that reads all arms sees only those.
    fn by_rule(
        &mut self,
        places: &[usize],
        ask: impl FnOnce(
            &mut Built,
            &[Arm],
            &[usize],
            u64,
            &mut crate::random::Stream,
        ) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let (round, active) = (self.state.round(), self.state.roster.active());
        if places.is_empty() {
            return Ok(Vec::new());
        }
        let is_informed = |arm: &&Arm| arm.pulls >= self.built.requirements.first_pulls;
        if !self.built.is_joint
            || places.len() == self.state.active().iter().filter(is_informed).count()
        {
            return ask(
                &mut self.built,
                &self.state.arms[..active],
                places,
                round,
                &mut self.state.stream,
            );
        }
        let mut arms: Vec<Arm> = places.iter().map(|&place| self.state.arms[place]).collect();
        let best = Arm::joining(&arms).weighted_sum;
        arms.iter_mut().for_each(|arm| arm.weighted_sum -= best);
        let mut built = self.state.build(places.iter().copied())?;
        built.rule.refresh_all(&arms);
        ask(&mut built, &arms, &(0..arms.len()).collect::<Vec<_>>(), round, &mut self.state.stream)
    }

    #[inline]
    fn waits(&self, place: usize) -> bool {
        self.state.arms[place].pulls < self.built.requirements.first_pulls
    }

    fn ready(&self, places: &[usize]) -> Vec<usize> {
        places.iter().copied().filter(|&place| !self.waits(place)).collect()
    }

    /// The first selections that an arm has yet to get.
    #[inline]
    fn owed(&self, place: usize) -> f64 {
        let awaited =
            if self.state.missing.is_some() { 0 } else { self.state.books[place].pending };
        (self.built.requirements.first_pulls - self.state.arms[place].pulls - awaited as i64 as f64)
            .max(0.0)
    }

    fn most_owed(&self, places: &[usize]) -> f64 {
        places.iter().map(|&place| self.owed(place)).fold(0.0, f64::max)
    }

    #[inline]
    fn mixing_chance(&self) -> f64 {
        self.built.requirements.mixing.at(self.state.round() as f64)
    }
}

//! Choosing arms, and the chances of each choice.
//!
//! As in the simulator, each arm is selected first, in random order, as often as the policy needs.
//! While it waits for those rewards it gets an even share, and the rule divides the rest.

use super::Agent;
use super::mind::Built;
use crate::choose::Best;
use crate::error::{Result, require};
use crate::interrupt::{STEPS_PER_CHECK, poll};
use crate::policy::rule::Arm;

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
            .by_rule(&ready, |built, arms, among, round, _| built.mind.chances(arms, among, round))?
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
        let mut left = self.state.roster.among(among)?;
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
        // Arms that are owed first pulls lead, then the keys decide, then chance.
        let mut key_of = keys.into_iter();
        let mut order: Vec<(f64, f64, u64, usize)> = Vec::with_capacity(left.len());
        for &place in &left {
            let key = if self.waits(place) { None } else { key_of.next() };
            order.push((
                self.owed(place),
                key.unwrap_or(f64::NEG_INFINITY),
                self.state.stream.bits(),
                place,
            ));
        }
        order.sort_unstable_by(|a, b| {
            b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)).then(b.2.cmp(&a.2))
        });

        let mut taken = std::collections::HashSet::new();
        let mut ranked = Vec::with_capacity(count);
        let mut best = order.iter().map(|entry| entry.3).peekable();
        while ranked.len() < count {
            poll(200)?;
            while best.next_if(|place| taken.contains(place)).is_some() {}
            let drawn = self.state.stream.below(left.len());
            if taken.contains(&left[drawn]) {
                left.swap_remove(drawn);
                continue;
            }
            let next = best.peek().copied().unwrap_or(left[drawn]);
            let at_random = self.owed(next) == 0.0 && (self.mixes() || self.waits(left[drawn]));
            let place = if at_random { left[drawn] } else { next };
            taken.insert(place);
            ranked.push(place);
        }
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
        while self.first_waiting < active && !self.waits(self.first_waiting) {
            self.first_waiting += 1;
        }
        let opened = match self.first_waiting < active {
            true => self.untried().or_else(|| self.open(&(0..active).collect::<Vec<_>>())),
            false => self.mixes().then(|| self.state.stream.below(active)),
        };
        let round = self.state.round();
        let arms = &self.state.arms[..active];
        let place =
            opened.unwrap_or_else(|| self.built.mind.choose(arms, round, &mut self.state.stream));
        (place, self.built.mind.chance())
    }

    fn choose_among(&mut self, places: &[usize]) -> Result<(usize, f64)> {
        if let Some(place) = self.open(places) {
            return Ok((place, 1.0));
        }
        let ready = self.ready(places);
        let mut best = Best::above(f64::NEG_INFINITY);
        for (position, key) in self.keys(&ready)?.into_iter().enumerate() {
            best.offer(position, key, &mut self.state.stream);
        }
        let chance = match self.built.weighs_rewards {
            true => self.by_rule(&ready, |built, arms, among, round, _| {
                built.mind.chances(arms, among, round)
            })?[best.winner()],
            false => 1.0,
        };
        Ok((ready[best.winner()], chance))
    }

    /// While most arms have never been selected, a few draws find one without a pass over all.
    fn untried(&mut self) -> Option<usize> {
        let active = self.state.roster.active();
        (0..active / 64).find_map(|_| {
            let place = self.state.stream.below(active);
            (self.owed(place) == self.built.conduct.warmup).then_some(place)
        })
    }

    /// The arm for this selection, unless the rule is to choose.
    fn open(&mut self, places: &[usize]) -> Option<usize> {
        let owed = self.most_owed(places);
        if owed > 0.0 {
            let first: Vec<usize> =
                places.iter().copied().filter(|&place| self.owed(place) == owed).collect();
            return Some(first[self.state.stream.below(first.len())]);
        }
        let drawn = places[self.state.stream.below(places.len())];
        (self.mixes() || self.waits(drawn)).then_some(drawn)
    }

    fn keys(&mut self, places: &[usize]) -> Result<Vec<f64>> {
        self.by_rule(places, |built, arms, among, round, stream| {
            Ok(built.mind.keys(arms, among, round, stream))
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
        let is_informed = |arm: &&Arm| arm.pulls >= self.built.conduct.warmup;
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
        let best = Arm::joining(&arms).credit;
        arms.iter_mut().for_each(|arm| arm.credit -= best);
        let mut built = self.state.build(places.iter().copied())?;
        built.mind.refresh_all(&arms);
        ask(&mut built, &arms, &(0..arms.len()).collect::<Vec<_>>(), round, &mut self.state.stream)
    }

    #[inline]
    fn waits(&self, place: usize) -> bool {
        self.state.arms[place].pulls < self.built.conduct.warmup
    }

    fn ready(&self, places: &[usize]) -> Vec<usize> {
        places.iter().copied().filter(|&place| !self.waits(place)).collect()
    }

    /// The first selections that an arm has yet to get.
    #[inline]
    fn owed(&self, place: usize) -> f64 {
        let awaited =
            if self.state.missing.is_some() { 0 } else { self.state.books[place].pending };
        (self.built.conduct.warmup - self.state.arms[place].pulls - awaited as i64 as f64).max(0.0)
    }

    fn most_owed(&self, places: &[usize]) -> f64 {
        places.iter().map(|&place| self.owed(place)).fold(0.0, f64::max)
    }

    #[inline]
    fn mixing_chance(&self) -> f64 {
        self.built.conduct.mixing.at(self.state.round() as f64)
    }

    #[inline]
    fn mixes(&mut self) -> bool {
        self.built.conduct.mixing.chance > 0.0 && self.state.stream.uniform() < self.mixing_chance()
    }
}

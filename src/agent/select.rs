//! Choosing arms, and the chances of each choice.
//!
//! As in the simulator, each arm is selected first, in random order, as often as the policy needs.
//! While it waits for those rewards it gets an even share, and the rule divides the rest.

use super::{Decider, LEAST_PROPENSITY, LiveAgent};
use crate::choose::{Opening, mixed_arm};
use crate::error::{Result, require};
use crate::interrupt::{Pace, poll};
use crate::law::chances::QUADRATURE_ERROR;

/// The chances of the next selection.
#[derive(Clone, Debug, PartialEq)]
pub struct Chances {
    /// For each arm that was asked about.
    pub values: Vec<f64>,
    /// 0 for a closed form, 10^-6 for quadrature, and for counted draws the largest standard error.
    pub error: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub place: usize,
    /// The chance that the reward is to be weighed by; none if it is not to be learnt from.
    pub propensity: Option<f64>,
}

type Context<'a, S> = <LiveAgent<S> as Decider>::Context<'a>;

impl<S> LiveAgent<S>
where
    Self: Decider,
{
    /// Chooses an arm, from `among` if given, and counts it as selected.
    #[inline]
    pub(crate) fn select_in(
        &mut self,
        context: Context<S>,
        among: Option<&[usize]>,
    ) -> Result<usize> {
        let choice = match among {
            None => self.propose(context, None)?,
            Some(_) => self.propose_among(context, &self.common.roster.among(among)?)?,
        };
        self.will_select();
        self.book(context, choice)
    }

    /// The same for each context in turn. One takes about so many `steps`.
    pub(crate) fn select_each<'a>(
        &mut self,
        contexts: impl ExactSizeIterator<Item = Context<'a, S>>,
        among: Option<&[usize]>,
        steps: usize,
        pace: &mut impl FnMut(usize) -> Result<()>,
    ) -> Result<Vec<usize>> {
        let places = among.map(|_| self.common.roster.among(among)).transpose()?;
        let mut arms = crate::memory::reserve(contexts.len(), "the selections")?;
        if contexts.len() > 0 {
            self.will_select();
        }
        for context in contexts {
            pace(steps)?;
            let choice = match &places {
                None => self.propose(context, None)?,
                Some(places) => self.propose_among(context, places)?,
            };
            arms.push(self.book(context, choice)?);
        }
        Ok(arms)
    }

    /// The rows of a uniformly random log in which a new agent chooses the logged arm. It learns
    /// from those and never sees the others (Li, Chu, Langford and Wang 2011).
    pub(crate) fn replay<'a>(
        &mut self,
        (arms, rewards): (&[usize], &[f64]),
        contexts: impl ExactSizeIterator<Item = Context<'a, S>>,
        steps: usize,
        pace: &mut impl FnMut(usize) -> Result<()>,
    ) -> Result<Vec<usize>> {
        let lengths = [contexts.len(), arms.len(), rewards.len()];
        require(lengths == [arms.len(); 3], "contexts, arms and rewards", "equally many", lengths)?;
        for (&arm, &reward) in arms.iter().zip(rewards) {
            require(arm < self.arms_ever(), "a logged arm", "below the number of arms", arm)?;
            self.check_reward("rewards", reward)?;
        }
        let (mut kept, mut unplayed) = (Vec::new(), None);
        for (row, context) in contexts.enumerate() {
            pace(steps)?;
            let choice = unplayed.take().map_or_else(|| self.propose(context, None), Ok)?;
            if choice.place == arms[row] {
                self.book(context, choice)?;
                self.learn(arms[row], rewards[row], context, None)?;
                kept.push(row);
            } else if !Self::READS_CONTEXTS {
                unplayed = Some(choice);
            }
        }
        Ok(kept)
    }

    /// Selects an arm, and returns it with the chance that it had. Where that is counted from
    /// `draws`, the selection counts as one more, so the chance is never zero.
    pub(crate) fn decide_in(
        &mut self,
        context: Context<S>,
        among: Option<&[usize]>,
        draws: usize,
        pace: Pace,
    ) -> Result<(usize, f64)> {
        let Chances { values, error } = self.probabilities_in(context, among, draws, pace)?;
        let arm = self.select_in(context, among)?;
        let position = among.unwrap_or(self.arms()).iter().position(|&other| other == arm);
        let chance = position.map_or(0.0, |position| values[position]);
        let one_more = if error > QUADRATURE_ERROR { 1.0 / (draws + 1) as f64 } else { 0.0 };
        // A draw can fall in a tail that the quadrature leaves out.
        Ok((arm, (chance + (1.0 - chance) * one_more).max(LEAST_PROPENSITY)))
    }

    /// The chance that each arm of `among`, or of [`Self::arms`], is selected next.
    pub(crate) fn probabilities_in(
        &mut self,
        context: Context<S>,
        among: Option<&[usize]>,
        draws: usize,
        pace: Pace,
    ) -> Result<Chances> {
        let places = self.common.roster.among(among)?;
        self.prepare(context)?;
        let (owed, count) = (self.most_owed(&places), places.len() as f64);
        if owed > 0.0 {
            let first = |&place: &usize| f64::from(self.owed(place) == owed);
            let firsts: f64 = places.iter().map(first).sum();
            let values = places.iter().map(|place| first(place) / firsts).collect();
            return Ok(Chances { values, error: 0.0 });
        }
        let ready = self.ready(&places);
        let Chances { values, error } = self.chances(context, &ready, draws, pace)?;
        let (mixing, mut by_rule) = (self.mixing(), values.into_iter());
        let rule_share = (1.0 - mixing) * ready.len() as f64 / count;
        let chance = |&place: &usize| match self.lacks(place) > 0.0 {
            true => 1.0 / count,
            false => (mixing / count + rule_share * by_rule.next().unwrap_or(0.0)).min(1.0),
        };
        Ok(Chances { values: places.iter().map(chance).collect(), error })
    }

    /// Up to `count` different arms, best first, from one draw of the scores. Each counts as selected.
    ///
    /// Arms that are owed the most first pulls lead. Then each position goes to the largest key that
    /// is left, unless the opening has an arm for it.
    pub(crate) fn rank_in(
        &mut self,
        count: usize,
        context: Context<S>,
        among: Option<&[usize]>,
    ) -> Result<Vec<usize>> {
        require(count > 0, "k", "at least 1", count)?;
        let places = self.common.roster.among(among)?;
        self.prepare(context)?;
        let chances = match self.weighs_ranks() {
            true => self.probabilities_in(context, among, 1, &mut |_| Ok(()))?.values,
            false => vec![1.0; places.len()],
        };
        let mut keys = self.keys(context, &self.ready(&places))?.into_iter();
        let mut order = Vec::with_capacity(places.len());
        for (&place, chance) in places.iter().zip(chances) {
            let key = (self.lacks(place) == 0.0).then(|| keys.next()).flatten();
            let rank =
                (self.owed(place), key.map(|key| key.max(f64::MIN)), self.common.stream.bits());
            order.push((rank, place, chance));
        }
        order.sort_unstable_by(|a, b| b.0.partial_cmp(&a.0).expect("no key is NaN"));
        let (count, mixing, mut opening) =
            (count.min(order.len()), self.mixing(), Opening::default());
        for position in 0..count {
            let left = &mut order[position..];
            let ((owed, ..), waits) = (left[0].0, |index: usize| left[index].0.1.is_none());
            if owed == 0.0
                && let Some(drawn) = opening.arm(mixing, left.len(), waits, &mut self.common.stream)
            {
                left[..=drawn].rotate_right(1);
                poll(drawn)?;
            }
        }
        // A weighed key is a chance over an exponential draw. Given the other keys, an arm is ranked
        // if its own beats the best that is left out, which makes this weight unbiased.
        let left_out = order.get(count).and_then(|&((_, key, _), ..)| key).unwrap_or(0.0);
        self.will_select();
        let book = |&(_, place, chance): &(_, usize, f64)| {
            poll(places.len())?;
            let share = -libm::expm1(-chance / left_out) / count as f64;
            let propensity = Some(if count == 1 { chance } else { share }.max(LEAST_PROPENSITY));
            self.book(context, Choice { place, propensity })
        };
        order[..count].iter().map(book).collect()
    }

    #[inline(never)]
    fn propose_among(&mut self, context: Context<S>, places: &[usize]) -> Result<Choice> {
        self.propose(context, Some(places))
    }

    /// A choice that does not count as a selection yet.
    #[inline(always)]
    fn propose(&mut self, context: Context<S>, places: Option<&[usize]>) -> Result<Choice> {
        self.prepare(context)?;
        let (active, mixing) = (self.arms().len(), self.mixing());
        let count = places.map_or(active, <[usize]>::len);
        let place = |index: usize| places.map_or(index, |places| places[index]);
        let (opened, ready) = match self.common.opening.has_ended() {
            true => (mixed_arm(mixing, count, &mut self.common.stream), None),
            false => (self.open(count, place), places.map(|places| self.ready(places))),
        };
        match opened {
            Some(index) => Ok(Choice { place: place(index), propensity: Some(1.0 / count as f64) }),
            None => self.choose(context, ready.as_deref().or(places)),
        }
    }

    /// Which of `count` arms has this selection while some may wait, unless the rule is to choose.
    #[inline(never)]
    fn open(&mut self, count: usize, place: impl Fn(usize) -> usize) -> Option<usize> {
        let mut opening = std::mem::take(&mut self.common.opening);
        let lasts = opening.lasts(self.arms().len(), |place| self.lacks(place) > 0.0);
        self.common.opening = opening.clone();
        if lasts && opening.lasts(count, |index| self.lacks(place(index)) > 0.0) {
            // While most arms have never been selected, a few draws find one without a pass over all.
            for _ in 0..count / 64 {
                let drawn = self.common.stream.below(count);
                if self.owed(place(drawn)) == self.first_pulls() {
                    return Some(drawn);
                }
            }
            let owed = self.most_owed(&Vec::from_iter((0..count).map(&place)));
            if owed > 0.0 {
                let first =
                    Vec::from_iter((0..count).filter(|&index| self.owed(place(index)) == owed));
                return Some(first[self.common.stream.below(first.len())]);
            }
        }
        let (mixing, mut stream) = (self.mixing(), self.common.stream.clone());
        let opened =
            opening.arm(mixing, count, |index| self.lacks(place(index)) > 0.0, &mut stream);
        self.common.stream = stream;
        opened
    }

    /// Counts a choice as selected, and returns its arm's number.
    #[inline(always)]
    fn book(&mut self, context: Context<S>, choice: Choice) -> Result<usize> {
        let arm = self.common.roster.number(choice.place);
        self.common.pending[arm] += 1;
        self.note(context, choice).map(|()| arm)
    }

    fn ready(&self, places: &[usize]) -> Vec<usize> {
        places.iter().copied().filter(|&place| self.lacks(place) == 0.0).collect()
    }

    /// The first selections that an arm has yet to get.
    #[inline]
    fn owed(&self, place: usize) -> f64 {
        let pending = self.common.pending[self.common.roster.number(place)];
        let awaited = if self.common.missing.is_some() { 0 } else { pending };
        (self.lacks(place) - awaited as i64 as f64).max(0.0)
    }

    fn most_owed(&self, places: &[usize]) -> f64 {
        places.iter().map(|&place| self.owed(place)).fold(0.0, f64::max)
    }
}

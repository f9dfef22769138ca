//! Choosing arms, and the chances of each choice.

use super::{Agent, pending};
use crate::choose::{Opening, largest, mixed_arm};
use crate::contextual::learner::{Choice, Rule};
use crate::contextual::model::{Need, Observation, Pace, ScoreLaw, paced};
use crate::contextual::rows::Rows;
use crate::error::{Error, Result, require};
use crate::law::chances::winning_chances;
use crate::law::{Law, Normal};
use crate::random::{Purpose, Stream};

const MOST_DRAWS: usize = 1_000_000_000;

/// The chances of the next selection.
#[derive(Clone, Debug, PartialEq)]
pub struct Chances {
    /// For each arm that was asked about.
    pub values: Vec<f64>,
    /// 0 for a closed form, 10^-6 for quadrature, and for counted draws the largest standard error.
    pub error: f64,
}

impl Agent {
    /// Chooses an arm, from `among` if given, and counts it as selected.
    #[inline]
    pub fn select(&mut self, context: Rows, among: Option<&[usize]>) -> Result<usize> {
        let offered = self.offer(context, among)?;
        Ok(self.choose(context, among, &offered)?.1)
    }

    /// The same as [`Self::select`] for each context in turn.
    pub fn select_many(
        &mut self,
        contexts: Rows,
        among: Option<&[usize]>,
        check: impl FnMut() -> Result<()>,
    ) -> Result<Vec<usize>> {
        let (shape, offered) = (self.shape(), self.offered(among)?);
        let count = shape.count("contexts", contexts)?;
        let steps = self.setup.steps(contexts.entries_per_row());
        self.undoably(self.steps(contexts), check, |agent, pace| {
            let choose = |index| {
                pace(steps)?;
                Ok(agent.choose(shape.context(contexts, index), among, &offered)?.1)
            };
            (0..count).map(choose).collect()
        })
    }

    /// Selects an arm, and returns it with the chance that it had. Where that is counted from
    /// `draws`, the selection counts as one more, so the chance is never zero.
    pub fn decide(
        &mut self,
        context: Rows,
        among: Option<&[usize]>,
        draws: usize,
        check: impl FnMut() -> Result<()>,
    ) -> Result<(usize, f64)> {
        let offered = self.offer(context, among)?;
        let (chances, counted) = self.chances(context, &offered, draws, &mut paced(check))?;
        let (place, arm) = self.choose(context, among, &offered)?;
        let chance = chances.values[place];
        // A draw can fall in a tail that the quadrature leaves out.
        Ok((
            arm,
            if counted { chance + (1.0 - chance) / (draws + 1) as f64 } else { chance.max(1e-12) },
        ))
    }

    /// The chance that each arm of `among`, or of [`Self::arms`], is selected next in this context.
    /// Thompson sampling with shared weights has no formula for it, and counts so many `draws`.
    pub fn probabilities(
        &mut self,
        context: Rows,
        among: Option<&[usize]>,
        draws: usize,
        check: impl FnMut() -> Result<()>,
    ) -> Result<Chances> {
        let offered = self.offer(context, among)?;
        let (Chances { values, error }, _) =
            self.chances(context, &offered, draws, &mut paced(check))?;
        let chance = |&arm: &usize| Ok(values[self.place(arm)?]);
        let values = among.unwrap_or(self.arms()).iter().map(chance).collect::<Result<_>>()?;
        Ok(Chances { values, error })
    }

    /// Up to `count` different arms, best first, from one draw of the scores. Each counts as selected.
    pub fn rank(
        &mut self,
        count: usize,
        context: Rows,
        among: Option<&[usize]>,
    ) -> Result<Vec<usize>> {
        require(count > 0, "k", "at least 1", count)?;
        let offered = self.offer(context, among)?;
        let (learner, stream) = (&mut self.learner, &mut self.state.stream);
        match learner.rule {
            Rule::Thompson | Rule::Greedy => learner.score(context, &offered, Need::All, stream)?,
            Rule::SquareCb(_) => {
                // Sorting by these keys draws the arms in proportion, without replacement.
                learner.weigh(context, &offered)?;
                for (score, chance) in learner.scores.iter_mut().zip(&*learner.chances) {
                    *score = chance / stream.exponential();
                }
            }
            Rule::Epochs { .. } | Rule::Exp4(_) => {
                let why = "Exp4 and epoch-greedy weigh one arm a round, and so cannot rank";
                return Err(Error::Invalid(why.into()));
            }
        }
        let places: Vec<usize> = among
            .unwrap_or(self.arms())
            .iter()
            .map(|&arm| self.place(arm))
            .collect::<Result<_>>()?;
        let keyed = places.iter().map(|&place| (place, Some(self.learner.scores[place])));
        let ranked = Opening::rank(
            count,
            self.learner.uniform_share(),
            keyed,
            |_| 0.0,
            &mut self.state.stream,
        )?;
        let choices = ranked.into_iter().map(|arm| Choice { arm, propensity: Some(1.0) });
        choices.map(|choice| self.note(context, choice)).collect()
    }

    /// Checks one context, and marks the learner's places that may be chosen.
    #[inline]
    fn offer(&self, context: Rows, among: Option<&[usize]>) -> Result<Vec<bool>> {
        let shape = self.shape();
        if (context.len(), context.features()) != (shape.rows(), shape.features) {
            return Err(shape.misfit("context", context));
        }
        self.offered(among)
    }

    #[inline]
    fn offered(&self, among: Option<&[usize]>) -> Result<Vec<bool>> {
        let places = self.learner.scores.len();
        if among.is_none() && places == self.arms().len() {
            return Ok(Vec::new());
        }
        let arms = among.unwrap_or(self.arms());
        require(!arms.is_empty(), "among", "at least one arm", arms)?;
        let mut offered = vec![false; places];
        for &arm in arms {
            if std::mem::replace(&mut offered[self.place(arm)?], true) {
                return Err(Error::Invalid("among must not hold a duplicate arm".into()));
            }
        }
        Ok(offered)
    }

    /// The chosen arm's place and number.
    #[inline]
    fn choose(
        &mut self,
        context: Rows,
        among: Option<&[usize]>,
        offered: &[bool],
    ) -> Result<(usize, usize)> {
        let arms = among.unwrap_or(&self.state.arms);
        let choice =
            match mixed_arm(self.learner.uniform_share(), arms.len(), &mut self.state.stream) {
                Some(index) => Choice {
                    arm: self.place(arms[index])?,
                    propensity: Some(1.0 / arms.len() as f64),
                },
                None => self.learner.choose_by_rule(context, offered, &mut self.state.stream)?,
            };
        Ok((choice.arm, self.note(context, choice)?))
    }

    /// Books a selection, and returns the arm's number.
    #[inline]
    fn note(&mut self, context: Rows, choice: Choice) -> Result<usize> {
        let arm = self.number(choice.arm);
        self.learner.pass_round();
        let pending = &mut self.state.books[arm].pending;
        *pending = pending.saturating_add(1);
        if self.learner.rule.remembers_choices() {
            self.state.tickets.issue(pending::key(arm, context.of(choice.arm)), choice.propensity);
        }
        if let Some(reward) = self.state.missing {
            let seen = Observation { context, arm: choice.arm, reward, chance: 1.0 };
            self.learner.model.learn(&[seen], &mut |_| Ok(()))?;
            self.learner.count_round(false);
        }
        Ok(arm)
    }

    /// The chances by place, and whether they were counted.
    fn chances(
        &mut self,
        context: Rows,
        offered: &[bool],
        draws: usize,
        pace: Pace,
    ) -> Result<(Chances, bool)> {
        require((1..=MOST_DRAWS).contains(&draws), "draws", "from 1 to 10^9", draws)?;
        let (mut error, mut counted) = (0.0, false);
        let mut values = match self.learner.rule {
            Rule::Thompson => match self.learner.model.score_law(context, offered) {
                ScoreLaw::Chances(chances) => chances,
                ScoreLaw::Normal(moments) => {
                    error = 1e-6;
                    integrate(&moments, offered)?
                }
                ScoreLaw::Unknown => {
                    (error, counted) = (0.5 / (draws as f64).sqrt(), true);
                    self.count_wins(context, offered, draws, pace)?
                }
            },
            _ => self.learner.weigh(context, offered).map(|()| self.learner.chances.to_vec())?,
        };
        let share = self.learner.uniform_share();
        self.learner.spread_evenly(offered);
        for (value, even) in values.iter_mut().zip(&*self.learner.chances) {
            *value = ((1.0 - share) * *value + share * even).min(1.0);
        }
        Ok((Chances { values, error }, counted))
    }

    fn count_wins(
        &mut self,
        context: Rows,
        offered: &[bool],
        draws: usize,
        pace: Pace,
    ) -> Result<Vec<f64>> {
        // A stream of its own, so that asking changes no later selection.
        let seed = self.state.stream.clone().bits();
        let mut stream = Stream::new(seed.into(), self.learner.clock.rounds, Purpose::Instance);
        let mut wins = vec![0.0; self.learner.scores.len()];
        for _ in 0..draws {
            self.learner.score(context, offered, Need::All, &mut stream)?;
            let winner = largest(&self.learner.scores, &mut stream).min(wins.len() - 1);
            wins[winner] += 1.0;
            pace(self.setup.steps(context.entries_per_row()))?;
        }
        Ok(wins.iter().map(|wins| wins / draws as f64).collect())
    }
}

/// The chance that each offered normal score is the largest.
fn integrate(moments: &[(f64, f64)], offered: &[bool]) -> Result<Vec<f64>> {
    let is_offered = |place: usize| offered.get(place) != Some(&false);
    let law = |(place, &(mean, deviation))| {
        Normal { mean, deviation }.parts().filter(|_| is_offered(place))
    };
    let laws: Vec<_> = moments.iter().enumerate().filter_map(law).collect();
    let mut chances = winning_chances(&laws)?.into_iter();
    let chance = |place| is_offered(place).then(|| chances.next()).flatten().unwrap_or(0.0);
    Ok((0..moments.len()).map(chance).collect())
}

//! What the policies with contexts add to the live agent.

use serde::Serialize;

use super::{Agent, pending};
use crate::agent::{Chances, Choice, Common, Decider};
use crate::choose::largest;
use crate::contextual::learner::Rule;
use crate::contextual::model::{Need, Observation, ScoreLaw};
use crate::contextual::rows::{Rows, Shape};
use crate::error::{Error, Result, require};
use crate::interrupt::Pace;
use crate::law::chances::{QUADRATURE_ERROR, winning_chances};
use crate::law::{Law, Normal};
use crate::random::{Purpose, Stream};

const MOST_DRAWS: usize = 1_000_000_000;

impl Agent {
    /// The learner has a column for each row of a context if weights are shared, and otherwise for
    /// each arm there has been.
    #[inline(always)]
    pub(super) fn column(&self, place: usize) -> usize {
        if self.state.setup.shape.shared { place } else { self.common.roster.number(place) }
    }

    pub(super) fn resize(&mut self, active: usize, ever: usize) -> Result<()> {
        self.state.learner.set_arms(if self.state.setup.shape.shared { active } else { ever })
    }

    /// Marks the columns of `places`, or of all active arms. It is empty if that leaves none out.
    #[inline(always)]
    fn offered(&self, places: Option<&[usize]>) -> Vec<bool> {
        let (columns, active) = (self.state.learner.scores.len(), self.arms().len());
        let count = places.map_or(active, <[usize]>::len);
        if places.is_none() && count == columns {
            return Vec::new();
        }
        let mut offered = vec![false; columns];
        for index in 0..count {
            offered[self.column(places.map_or(index, |places| places[index]))] = true;
        }
        offered
    }

    fn at_places(&self, columns: &[f64], places: &[usize]) -> Vec<f64> {
        places.iter().map(|&place| columns[self.column(place)]).collect()
    }

    fn count_wins(
        &mut self,
        context: Rows,
        offered: &[bool],
        draws: usize,
        pace: Pace,
    ) -> Result<Vec<f64>> {
        // A stream of its own, so that asking changes no later selection.
        let seed = self.common.stream.clone().bits();
        let mut stream =
            Stream::new(seed.into(), self.state.learner.clock.rounds, Purpose::Instance);
        let mut wins = vec![0.0; self.state.learner.scores.len()];
        for _ in 0..draws {
            self.state.learner.score(context, offered, Need::All, &mut stream)?;
            let winner = largest(&self.state.learner.scores, &mut stream).min(wins.len() - 1);
            wins[winner] += 1.0;
            pace(self.state.setup.steps(context.entries_per_row()))?;
        }
        Ok(wins.iter().map(|wins| wins / draws as f64).collect())
    }
}

impl Decider for Agent {
    type Context<'a> = Rows<'a>;
    const READS_CONTEXTS: bool = true;

    #[inline(always)]
    fn prepare(&mut self, context: Rows) -> Result<()> {
        let shape = self.shape();
        let fits = (context.len(), context.features()) == (shape.rows(), shape.features);
        if fits { Ok(()) } else { Err(shape.misfit("context", context)) }
    }

    #[inline(always)]
    fn mixing(&self) -> f64 {
        self.state.learner.uniform_share()
    }

    #[inline(always)]
    fn choose(&mut self, context: Rows, places: Option<&[usize]>) -> Result<Choice> {
        let offered = self.offered(places);
        let choice =
            self.state.learner.choose_by_rule(context, &offered, &mut self.common.stream)?;
        match self.state.setup.shape.shared {
            true => Ok(choice),
            false => Ok(Choice { place: self.common.roster.place(choice.place)?, ..choice }),
        }
    }

    fn keys(&mut self, context: Rows, places: &[usize]) -> Result<Vec<f64>> {
        let offered = self.offered(Some(places));
        let (learner, stream) = (&mut self.state.learner, &mut self.common.stream);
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
        Ok(self.at_places(&self.state.learner.scores, places))
    }

    fn chances(
        &mut self,
        context: Rows,
        places: &[usize],
        draws: usize,
        pace: Pace,
    ) -> Result<Chances> {
        require((1..=MOST_DRAWS).contains(&draws), "draws", "from 1 to 10^9", draws)?;
        let (offered, learner) = (&self.offered(Some(places)), &mut self.state.learner);
        if learner.rule != Rule::Thompson {
            learner.weigh(context, offered)?;
            let values = self.at_places(&self.state.learner.chances, places);
            return Ok(Chances { values, error: 0.0 });
        }
        let (columns, error) = match learner.model.score_law(context, offered) {
            ScoreLaw::Chances(chances) => (chances, 0.0),
            ScoreLaw::Normal(moments) => {
                let law = |(mean, deviation)| Normal { mean, deviation }.parts();
                let laws = places.iter().filter_map(|&place| law(moments[self.column(place)]));
                let values = winning_chances(&Vec::from_iter(laws))?;
                return Ok(Chances { values, error: QUADRATURE_ERROR });
            }
            ScoreLaw::Unknown => {
                (self.count_wins(context, offered, draws, pace)?, 0.5 / (draws as f64).sqrt())
            }
        };
        Ok(Chances { values: self.at_places(&columns, places), error })
    }

    #[inline(always)]
    fn note(&mut self, context: Rows, Choice { place, propensity }: Choice) -> Result<()> {
        let (column, learner) = (self.column(place), &mut self.state.learner);
        learner.pass_round();
        if learner.rule.remembers_choices() {
            let key = pending::key(self.common.roster.number(place), context.of(column));
            self.state.propensities.push(key, propensity);
        }
        if let Some(reward) = self.common.missing {
            let seen = Observation { context, arm: column, reward, chance: 1.0 };
            learner.model.learn(&[seen], &mut |_| Ok(()))?;
            learner.count_round(false);
        }
        Ok(())
    }

    fn check_reward(&self, _: &str, reward: f64) -> Result<()> {
        self.state.setup.blueprint.rewards.check(reward)
    }

    #[inline(always)]
    fn learn(
        &mut self,
        arm: usize,
        reward: f64,
        context: Rows,
        propensity: Option<f64>,
    ) -> Result<()> {
        self.update(arm, reward, context, propensity)
    }

    fn will_remove(&mut self, _: usize) -> Result<()> {
        self.resize(self.arms().len() - 1, self.arms_ever())
    }

    fn will_activate(&mut self, place: usize) -> Result<()> {
        let ever = self.arms_ever().max(place + 1);
        Shape { arms: ever, ..self.shape() }.check()?;
        self.resize(self.arms().len() + 1, ever)?;
        self.state.rewards.resize(ever, 0);
        Ok(())
    }

    fn saved(&self) -> impl Serialize {
        self.saved_state()
    }

    fn common_of_version_1(json: &str) -> Result<Common> {
        super::saved::common_of_version_1(json)
    }
}

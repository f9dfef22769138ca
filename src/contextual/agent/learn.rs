//! Taking rewards in, whenever and in whatever order they come.

use std::collections::HashMap;

use super::{Agent, pending};
use crate::agent::{Answer, check_batch, check_propensity};
use crate::contextual::model::{Observation, Pace};
use crate::contextual::rows::Rows;
use crate::error::{Error, Result};
use crate::memory::reserve;

impl Agent {
    /// Reports a reward with the context of its selection, for a removed arm too. With shared
    /// weights, the arm's own row may stand for the context.
    ///
    /// Exp4 and epoch-greedy look up how the selection was made by its arm and context. A
    /// `propensity` stands in for that, and marks the round as one to learn from.
    #[inline]
    pub fn update(
        &mut self,
        arm: usize,
        reward: f64,
        context: Rows,
        propensity: Option<f64>,
    ) -> Result<()> {
        self.rows_each("context", context, 1)?;
        propensity.map_or(Ok(()), check_propensity)?;
        let mut seen = self.observation(arm, reward, context)?;
        if propensity.is_none() {
            self.check_pending(&[arm], &[seen])?;
        }
        let before = (self.common.pending[arm], self.state.rewards[arm], self.state.learner.clock);
        if !self.settle(arm, &mut seen, propensity) {
            return Ok(());
        }
        // A user's model can fail.
        self.state.learner.model.learn(&[seen], &mut |_| Ok(())).inspect_err(|_| {
            (self.common.pending[arm], self.state.rewards[arm], self.state.learner.clock) = before;
        })
    }

    /// Reports many rewards as one batch: a logistic model is refitted once, and for every other
    /// model it equals [`Self::update`] for each in turn.
    pub fn update_many(
        &mut self,
        arms: &[usize],
        rewards: &[f64],
        contexts: Rows,
        propensities: Option<&[f64]>,
        check: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        check_batch(arms, rewards, propensities)?;
        let each = self.rows_each("contexts", contexts, arms.len())?;
        let mut batch = reserve(arms.len(), "the batch")?;
        for (index, (&arm, &reward)) in arms.iter().zip(rewards).enumerate() {
            batch.push(self.observation(arm, reward, contexts.slice(index * each, each))?);
        }
        if propensities.is_none() {
            self.check_pending(arms, &batch)?;
        }
        let steps = self.learning_steps(contexts, arms.len());
        self.undoably(steps, check, |agent, pace| agent.take(arms, batch, propensities, pace))
    }

    fn take(
        &mut self,
        arms: &[usize],
        mut batch: Vec<Observation>,
        propensities: Option<&[f64]>,
        pace: Pace,
    ) -> Result<()> {
        let mut kept = 0;
        for (index, &arm) in arms.iter().enumerate() {
            if self.settle(arm, &mut batch[index], propensities.map(|all| all[index])) {
                batch[kept] = batch[index];
                kept += 1;
            } else {
                pace(self.state.setup.learning_steps(batch[index].context.entries_per_row()))?;
            }
        }
        self.state.learner.model.learn(&batch[..kept], pace)
    }

    /// The rows that `contexts` has for each of `count` rewards.
    #[inline]
    fn rows_each(&self, name: &str, contexts: Rows, count: usize) -> Result<usize> {
        let shape = self.shape();
        let own_rows = contexts.len() == count && !self.state.setup.blueprint.reads_all_rows;
        let each = if own_rows { 1 } else { shape.rows() };
        if contexts.features() == shape.features && contexts.len() == count * each {
            return Ok(each);
        }
        shape.count(name, contexts)?;
        Err(Error::Invalid(format!(
            "{name} must hold {count} contexts, one for each reward, got {}",
            contexts.len() / each
        )))
    }

    #[inline]
    fn observation<'a>(
        &self,
        arm: usize,
        reward: f64,
        context: Rows<'a>,
    ) -> Result<Observation<'a>> {
        let place = self.common.roster.place(arm)?;
        self.state.setup.blueprint.rewards.check(reward)?;
        let column = match (self.state.setup.shape.shared, context.len()) {
            (false, _) => arm,
            (true, 1) => 0,
            (true, _) if place >= self.arms().len() => {
                return Err(Error::Invalid(
                    "the context of a removed arm must be its own row".into(),
                ));
            }
            (true, _) => place,
        };
        Ok(Observation { context, arm: column, reward, chance: 1.0 })
    }

    /// Exp4 and epoch-greedy can learn nothing from a reward whose selection they do not find.
    #[inline]
    fn check_pending(&self, arms: &[usize], batch: &[Observation]) -> Result<()> {
        if !self.state.learner.rule.remembers_choices() {
            return Ok(());
        }
        let (mut needed, mut unmatched) = (HashMap::new(), 0);
        for (&arm, seen) in arms.iter().zip(batch) {
            let key = pending::key(arm, seen.row());
            let count = *needed.entry(key).and_modify(|count| *count += 1).or_insert(1);
            unmatched += u64::from(count > self.state.propensities.count(key));
        }
        if unmatched > self.state.unlisted {
            let why = "the agent has no unanswered selection of this arm in this context";
            return Err(Error::Invalid(format!("{why}, so this policy needs its propensity")));
        }
        Ok(())
    }

    /// Answers the selection behind an observation, and returns whether that is still to be learnt.
    #[inline]
    fn settle(&mut self, arm: usize, seen: &mut Observation, propensity: Option<f64>) -> bool {
        self.state.rewards[arm] = self.state.rewards[arm].saturating_add(1);
        if let Answer::Replaces(missing) = self.common.answer(arm) {
            self.state.learner.model.revise(seen, missing);
            return false;
        }
        let mut weighed_by = Some(1.0);
        if self.state.learner.rule.remembers_choices() {
            let listed = self.state.propensities.pop(pending::key(arm, seen.row()));
            self.state.unlisted -= u64::from(listed.is_none() && propensity.is_none());
            weighed_by = propensity.or(listed.flatten());
        }
        seen.chance = weighed_by.unwrap_or(1.0);
        self.state.learner.count_round(seen.chance < 1.0);
        weighed_by.is_some()
    }
}

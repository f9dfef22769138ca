//! Taking rewards in, whenever and in whatever order they come.

use std::collections::HashMap;

use super::{Agent, pending};
use crate::agent::{check_batch, check_propensity};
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
            self.check_tickets(&[arm], &[seen])?;
        }
        if self.settle(arm, &mut seen, propensity) {
            self.learner.model.learn(&[seen], &mut |_| Ok(()))?;
        }
        self.count(arm);
        Ok(())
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
            self.check_tickets(arms, &batch)?;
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
                pace(self.setup.learning_steps(batch[index].context.entries_per_row()))?;
            }
            self.count(arm);
        }
        self.learner.model.learn(&batch[..kept], pace)
    }

    /// The rows that `contexts` has for each of `count` rewards.
    #[inline]
    fn rows_each(&self, name: &str, contexts: Rows, count: usize) -> Result<usize> {
        let shape = self.shape();
        let own_rows = contexts.len() == count && !self.setup.blueprint.reads_all_rows;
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
        let removed = self.book(arm)?.removed;
        self.setup.blueprint.rewards.check(reward)?;
        let place = match (self.state.shape.shared, context.len()) {
            (false, _) => arm,
            (true, 1) => 0,
            (true, _) if removed => {
                return Err(Error::Invalid(
                    "the context of a removed arm must be its own row".into(),
                ));
            }
            (true, _) => self.position(arm)?,
        };
        Ok(Observation { context, arm: place, reward, chance: 1.0 })
    }

    /// Exp4 and epoch-greedy can learn nothing from a reward whose selection they do not find.
    #[inline]
    fn check_tickets(&self, arms: &[usize], batch: &[Observation]) -> Result<()> {
        if !self.learner.rule.remembers_choices() {
            return Ok(());
        }
        let (mut needed, mut unmatched) = (HashMap::new(), 0);
        for (&arm, seen) in arms.iter().zip(batch) {
            let key = pending::key(arm, seen.row());
            let count = *needed.entry(key).and_modify(|count| *count += 1).or_insert(1);
            unmatched += u64::from(count > self.state.tickets.count(key));
        }
        if unmatched > self.state.unticketed {
            let why = "the agent has no unanswered selection of this arm in this context";
            return Err(Error::Invalid(format!("{why}, so this policy needs its propensity")));
        }
        Ok(())
    }

    /// Answers the selection behind an observation, and returns whether that is still to be learnt.
    #[inline]
    fn settle(&mut self, arm: usize, seen: &mut Observation, propensity: Option<f64>) -> bool {
        if let Some(missing) = self.state.missing.filter(|_| self.state.books[arm].pending > 0) {
            self.learner.model.revise(seen, missing);
            return false;
        }
        let mut weighed_by = Some(1.0);
        if self.learner.rule.remembers_choices() {
            let ticket = self.state.tickets.redeem(pending::key(arm, seen.row()));
            self.state.unticketed -= u64::from(ticket.is_none() && propensity.is_none());
            weighed_by = propensity.or(ticket.flatten());
        }
        seen.chance = weighed_by.unwrap_or(1.0);
        self.learner.count_round(seen.chance < 1.0);
        weighed_by.is_some()
    }

    #[inline]
    fn count(&mut self, arm: usize) {
        let book = &mut self.state.books[arm];
        (book.rewards, book.pending) =
            (book.rewards.saturating_add(1), book.pending.saturating_sub(1));
    }
}

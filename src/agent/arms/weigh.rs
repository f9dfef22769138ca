//! Rewards under a rule that divides them by their chances.
//!
//! Some of them move every arm's weighted sum. A batch gathers that, and makes one pass over the arms.

use super::{Agent, Book};
use crate::agent::Decider;
use crate::error::Result;

#[derive(Default)]
pub struct Weighing {
    /// The number of rewards whose chances are known.
    weighed: f64,
    /// The places and the rewards of those whose chances are unknown.
    history: Vec<(usize, f64)>,
}

impl Agent {
    /// Lets `take` add rewards as one batch.
    #[inline(always)]
    pub(super) fn weighing(
        &mut self,
        take: impl FnOnce(&mut Self, &mut Weighing) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Weighing::default();
        take(self, &mut batch)?;
        if self.weighs_rewards() {
            self.settle(&batch);
        }
        Ok(())
    }

    /// `weight` is 1/chance.
    pub(super) fn weigh(
        &mut self,
        place: usize,
        reward: f64,
        weight: Option<f64>,
        batch: &mut Weighing,
    ) -> Result<()> {
        let Some(weight) = weight else {
            batch.history.push((place, reward));
            return Ok(());
        };
        if place < self.common.roster.active() {
            if batch.weighed == 0.0 {
                self.prepare(())?;
                let round = self.round();
                self.state.built.rule.begin_weighing(round);
            }
            batch.weighed += 1.0;
            self.state.own[place] += self.state.built.rule.increment(place, reward, weight.recip());
        }
        Ok(())
    }

    fn settle(&mut self, batch: &Weighing) {
        if batch.weighed > 0.0 {
            let active = self.common.roster.active();
            self.state.built.rule.take_baselines(&mut self.state.own[..active], batch.weighed);
        }
        if !batch.history.is_empty() {
            self.weigh_history(-1.0);
            for &(place, reward) in &batch.history {
                let logged = &mut self.state.books[place].logged;
                *logged = (logged.0 + 1.0, logged.1 + reward);
            }
            self.weigh_history(1.0);
        }
    }

    /// Adds, or with `sign` −1 takes back, the weighted sum for rewards whose chances are unknown. As
    /// importance weights would, it treats each arm as if it had been played in all those rounds. An
    /// arm without such rewards keeps level with the best.
    pub(super) fn weigh_history(&mut self, sign: f64) {
        if !self.weighs_rewards() {
            return;
        }
        let mean = |book: &Book| (book.logged.0 > 0.0).then(|| book.logged.1 / book.logged.0);
        let rounds: f64 = self.state.books.iter().map(|book| book.logged.0).sum();
        let best = self.state.books.iter().filter_map(mean).fold(0.0, f64::max);
        for (sum, book) in self.state.own.iter_mut().zip(&self.state.books) {
            *sum -= sign * rounds * (best - mean(book).unwrap_or(best));
        }
        self.state.stale = true;
    }
}
